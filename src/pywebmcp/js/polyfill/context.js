// `ModelContext` and its events: the part that a page sees.

import { announce, callAcross, listIn } from "./frames.js";
import {
  check,
  checkSignal,
  dictionary,
  fail,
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
import { tools, unfinished, unknownError } from "./tools.js";
import { peerOf, windows } from "./tree.js";

/** @typedef {import("./shared.js").Tool} Tool */

/** Set by the entry: `refresh` catches up with the document, and `freed` hears that a name is free. */
export const hooks = { refresh() {}, freed() {} };

/** @type {WeakMap<Document, ModelContext>} */
const contexts = new WeakMap();

/** @param {Document} owner */
export function contextOf(owner) {
  if (!contexts.has(owner)) contexts.set(owner, Reflect.construct(EventTarget, [], ModelContext));
  return /** @type {ModelContext} */ (contexts.get(owner));
}

/** @param {string} name */
const isFree = (name) => /^[\w.-]{1,128}$/.test(name) && !tools.has(name);

/** @param {Tool} tool */
const changed = (tool) => nextTask().then(() => announce(tool.exposedTo));

/** @param {Tool} tool */
export const add = (tool) => isFree(tool.name) && !!(tools.set(tool.name, tool), changed(tool));

/** @param {Tool} tool */
export function remove(tool) {
  if (tools.get(tool.name) !== tool) return;
  tools.delete(tool.name);
  changed(tool);
  hooks.freed();
}

/** Returns a promise only while the permission is unknown, so that a top page registers at once. @param {ModelContext} context */
function enter(context) {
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
    const { exposedTo, signal } = dictionary(options, "options");
    const urls = strings(exposedTo, "exposedTo");
    checkSignal(signal);

    const permission = enter(this);
    if (permission) await permission;
    if (!isFree(name)) fail("InvalidStateError", `The name "${name}" is invalid or taken`);
    if (!description) fail("InvalidStateError", "The description is empty");
    const inputSchema = input && json(input, "inputSchema");
    const outputSchema = output && json(output, "outputSchema");
    signal?.throwIfAborted();
    /** @type {Tool} */
    const tool = {
      name,
      title: `${title}`.replace(/\p{Cs}/gu, "\ufffd"),
      description,
      inputSchema,
      outputSchema,
      annotations,
      exposedTo: trustworthy(urls),
      run: (input, signal) => execute(input, { signal }),
    };
    add(tool);
    return new Promise((resolve, reject) => {
      signal?.addEventListener("abort", () => {
        remove(tool);
        reject(signal.reason);
      });
      nextTask().then(() => resolve());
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
    const { signal } = dictionary(options, "options");
    checkSignal(signal);

    const permission = enter(this);
    if (permission) await permission;
    if (owner === "null") fail("NotSupportedError", "The tool's origin is opaque");
    signal?.throwIfAborted();
    return new Promise((resolve, reject) => {
      /** @type {(() => void) | undefined} */
      let cancel;
      const leave = () => cancel?.();
      const abort = () => {
        reject(signal.reason);
        nextTask().then(leave);
      };
      /** @param {import("./tools.js").Answer} answer */
      const answer = ([result, error]) => {
        unfinished.delete(leave);
        signal?.removeEventListener("abort", abort);
        if (result === undefined) reject((target === window && error) || unknownError());
        else resolve(result);
      };
      unfinished.add(leave);
      signal?.addEventListener("abort", abort);
      nextTask().then(async () => {
        const peer = peerOf(target);
        // Listing first shows that someone is there to answer, since a call itself has no time limit.
        const reachable =
          target.top === top &&
          (peer
            ? owner === origin && (await isAllowed(target, owner))
            : (await listIn(target, [owner])).length && !signal?.aborted);
        if (!reachable) answer([]);
        else
          cancel = peer
            ? peer.run(name, text, origin, answer)
            : callAcross(target, owner, name, text, answer);
      });
    });
  }

  /** Only a browser's own agent waits for it; `getTools` does not. @param {unknown} promise */
  waitForToolsUntil(promise) {
    Promise.resolve(promise).catch(() => {});
  }
}
