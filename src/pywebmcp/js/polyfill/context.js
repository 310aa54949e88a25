// `ModelContext` and its events: the part that a page sees.

import { call } from "./call.js";
import { announce, listIn } from "./frames.js";
import {
  check,
  dictionary,
  fail,
  follow,
  hints,
  json,
  object,
  originOf,
  required,
  strings,
  trustworthy,
} from "./idl.js";
import { granted, isAllowed } from "./policy.js";
import { nextTask, origin, Promise } from "./shared.js";
import { tools } from "./tools.js";
import { PEER, windows } from "./tree.js";

/** @typedef {import("./shared.js").Tool} Tool */

/** The entry's `refresh` catches up with the document, and the forms' `freed` hears that a name is free. */
export const hooks = { refresh() {}, freed() {} };

const { construct } = Reflect;

/** @type {WeakMap<Document, ModelContext>} */
const contexts = new WeakMap();

/** @param {Document} owner */
export function contextOf(owner) {
  if (!contexts.has(owner))
    contexts.set(owner, /** @type {ModelContext} */ (construct(EventTarget, [], ModelContext)));
  return /** @type {ModelContext} */ (contexts.get(owner));
}

/** @param {string} name */
function isFree(name) {
  const holder = tools.get(name);
  // The page's abort listeners run before ours, and may register the name again.
  if (holder?.signal?.aborted) remove(holder);
  return /^[\w.-]{1,128}$/.test(name) && !tools.has(name);
}

/** @param {Tool} tool */
const changed = (tool) => nextTask().then(() => announce(tool.exposedTo));

/** False if the name is taken or invalid. @param {Tool} tool */
export function add(tool) {
  if (!isFree(tool.name)) return false;
  tool.id = crypto.randomUUID();
  tools.set(tool.name, tool);
  changed(tool);
  return true;
}

/** @param {Tool} tool */
export function remove(tool) {
  if (tools.get(tool.name) !== tool) return;
  tools.delete(tool.name);
  changed(tool);
  hooks.freed();
}

/** Returns a promise only while the permission is unknown, so that a top page registers at once. @param {ModelContext} context */
function enter(context) {
  check(context instanceof ModelContext, "context");
  if (context !== contextOf(document) || !document.defaultView)
    fail("InvalidStateError", "The document is not active");
  hooks.refresh();
  return (
    !granted &&
    isAllowed(window, origin).then(
      (allowed) => allowed || fail("NotAllowedError", 'The frame needs allow="tools"'),
    )
  );
}

export class ModelContext extends EventTarget {
  constructor() {
    super();
    check(false, "constructor");
  }

  /** @param {any} definition @param {any} options @returns {Promise<void>} */
  async registerTool(definition, options = {}) {
    const given = dictionary(definition, "tool");
    const annotations = hints(given.annotations);
    const description = required(given.description, "description");
    const { execute } = given;
    check(typeof execute === "function", "execute");
    const input = object(given.inputSchema, "inputSchema");
    const name = required(given.name, "name");
    const output = object(given.outputSchema, "outputSchema");
    const { title = "" } = given;
    const { exposedTo, signal: lifetime } = dictionary(options, "options");
    const urls = strings(exposedTo, "exposedTo");
    const signal = follow(lifetime);

    const permission = enter(this);
    if (permission) await permission;
    const refuseName = () => fail("InvalidStateError", `The name "${name}" is invalid or taken`);
    if (!isFree(name)) refuseName();
    if (!description) fail("InvalidStateError", "The description is empty");
    const inputSchema = input && json(input, "inputSchema");
    const outputSchema = output && json(output, "outputSchema");
    signal.throwIfAborted();
    /** @type {Tool} */
    const tool = {
      name,
      title: `${title}`.replace(/\p{Cs}/gu, "\ufffd"),
      description,
      inputSchema,
      outputSchema,
      annotations,
      exposedTo: trustworthy(urls),
      signal,
      run: (input, signal) => execute(input, { signal }),
    };
    // A schema's `toJSON` may have registered the name meanwhile.
    if (!add(tool)) refuseName();
    return new Promise((resolve, reject) => {
      signal.onabort = () => {
        remove(tool);
        reject(signal.reason);
      };
      nextTask().then(resolve);
    });
  }

  /** @param {any} options */
  async getTools(options = {}) {
    const urls = strings(dictionary(options, "options").fromOrigins, "fromOrigins");
    await enter(this);
    const fromOrigins = trustworthy(urls);
    const lists = Promise.all(windows().map((target) => listIn(target, fromOrigins)));
    await nextTask();
    return (await lists).flat().sort((a, b) => +(a.name > b.name) - +(a.name < b.name));
  }

  /** @param {any} listed @param {any} input @param {any} options @returns {Promise<string | null>} */
  async executeTool(listed, input = {}, options = {}) {
    const given = dictionary(listed, "tool");
    required(given.description, "description");
    const name = required(given.name, "name");
    const owner = originOf(required(given.origin, "origin"));
    const target = given.window ?? given.source;
    check(target && target.window === target, "window");
    const text = json(object(input, "input"), "input");
    const signal = follow(dictionary(options, "options").signal);

    const permission = enter(this);
    if (permission) await permission;
    if (target.closed) fail("InvalidStateError", "The document is not active");
    if (owner === "null") fail("NotSupportedError", "The tool's origin is opaque");
    signal.throwIfAborted();
    return call(target, owner, name, text, signal, given[PEER]);
  }

  /** Only a browser's own agent waits for it; `getTools` does not. @param {unknown} promise */
  waitForToolsUntil(promise) {
    Promise.resolve(promise).catch(() => {});
  }
}
