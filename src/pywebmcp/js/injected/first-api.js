/**
 * Serves pages that were written for `navigator.modelContext`, the first form of WebMCP.
 *
 * Their tools are handed on to the document's own context, where a tool that the page registers
 * under the same name goes first. Nothing here throws, since the page would not have met this API.
 */
import { wrap } from "../dom/hooks.js";
import { TOOL_FORMS } from "../dom/forms.js";
import { getAttribute } from "../dom/members.js";
import { builtIn, firstApi, prototype } from "./runtimes.js";

/** @typedef {{signal?: AbortSignal, exposedTo?: string[]}} Options */
/** @typedef {{definition: ToolDefinition, exposedTo?: string[], registration?: AbortController}} Entry */

const { apply, defineProperty, get, has, set } = Reflect;
const KEY = "modelContext";

/** @type {Map<string, Entry>} */
const entries = new Map();
const followed = new WeakSet();

/** @param {string} name */
const withdraw = (name) => entries.get(name)?.registration?.abort();

/** @param {string} name */
async function handOn(name) {
  const entry = entries.get(name);
  if (!entry || [...document.querySelectorAll(TOOL_FORMS)].some((f) => getAttribute(f, "toolname") === name))
    return;
  withdraw(name);
  entry.registration = new AbortController();
  const options = { signal: entry.registration.signal, exposedTo: entry.exposedTo };
  try {
    await apply(/** @type {ModelContext} */ (prototype).registerTool, builtIn(), [entry.definition, options]);
  } catch {
    // `runtimes.failures` has it, for the diagnosis.
  }
}

/** @param {string} name */
function remove(name) {
  withdraw(name);
  entries.delete(name);
}

/** @param {any} tool @returns {ToolDefinition} */
function definitionOf(tool) {
  const { name, title, description, inputSchema, outputSchema, annotations, execute } = tool ?? {};
  /** @param {() => unknown} interact */
  const requestUserInteraction = async (interact) => interact();
  return {
    name: name == null ? name : `${name}`,
    title,
    description: description || name,
    inputSchema: inputSchema ?? undefined,
    outputSchema: outputSchema ?? undefined,
    annotations,
    execute:
      typeof execute === "function"
        ? (input, options) => apply(execute, tool, [input, { ...options, requestUserInteraction }])
        : execute,
  };
}

const methods = {
  /** Later drafts return a promise, and early polyfills an object with `unregister`.
   * @param {unknown} tool @param {Options} [options] */
  registerTool(tool, options) {
    const entry = { definition: definitionOf(tool), exposedTo: options?.exposedTo };
    const { name } = entry.definition;
    const unregister = () => void (entries.get(name) === entry && remove(name));
    if (!options?.signal?.aborted) {
      remove(name);
      entries.set(name, entry);
      firstApi.definitions.add(entry.definition);
      options?.signal?.addEventListener?.("abort", unregister, { once: true });
    }
    const registered = entries.get(name) === entry ? handOn(name) : Promise.resolve();
    return Object.assign(registered, { unregister });
  },
  /** @param {any} tool or its name */
  unregisterTool(tool) {
    remove(`${tool?.name ?? tool}`);
  },
  /** @param {{tools?: unknown[]}} [context] */
  provideContext(context) {
    ours.clearContext();
    for (const tool of context?.tools ?? []) ours.registerTool(tool);
  },
  clearContext() {
    for (const name of [...entries.keys()]) remove(name);
  },
};
/** As they were before the page could replace one. */
const ours = { ...methods };

/** A page that falls back on `document.modelContext` expects the rest of that API here too. */
const context = new Proxy(methods, {
  getPrototypeOf: () => prototype ?? null,
  has: (own, key) => has(own, key) || has(prototype ?? {}, key),
  get(own, key) {
    if (Object.hasOwn(own, key)) return get(own, key);
    const standard = /** @type {ModelContext} */ (builtIn());
    const value = get(standard, key);
    return typeof value === "function" && !/^(on|constructor$)/.test(String(key))
      ? value.bind(standard)
      : value;
  },
  set: (own, key, value) => set(/^on/.test(String(key)) ? (builtIn() ?? own) : own, key, value),
});

/** The page has put its own polyfill in our place. We repeat what it is told. */
function follow() {
  const theirs = get(navigator, KEY);
  const isStandard = () => theirs === document.modelContext || theirs === builtIn();
  if (Object(theirs) !== theirs || theirs === context || followed.has(theirs) || isStandard()) return;
  followed.add(theirs);
  for (const [name, method] of Object.entries(ours)) {
    wrap(theirs, name, (inner, args) => {
      const result = inner();
      if (isStandard()) return result;
      const repeated = /** @type {any} */ (apply(method, ours, args));
      if (repeated) wrap(result, "unregister", (unregister) => [unregister(), repeated.unregister()][0]);
      return result;
    });
  }
}

if (prototype) {
  firstApi.withdraw = withdraw;
  firstApi.restore = handOn;
  defineProperty(Navigator.prototype, KEY, {
    configurable: true,
    enumerable: true,
    get: () => context,
    set(value) {
      defineProperty(navigator, KEY, { value, configurable: true, enumerable: true, writable: true });
      follow();
    },
  });
  // A definition passes by the setter, and the page's tools can follow in the same script.
  // This runs on every page, also while a shim replaces the arrays' iterator, so it iterates nothing.
  wrap(Object, "defineProperty", (define, { 0: target, 1: key }) => {
    const result = define();
    if (key === KEY && (target === navigator || target === Navigator.prototype)) {
      try {
        follow();
      } catch {
        // The page's getter is not ready to be read.
      }
    }
    return result;
  });
  follow();
}
