/** Keeps adapters' tools registered where their URLs match, and out of the way of the site's own. @import {Tool, Values} from "./plan" */
import { TOOL_FORMS } from "../dom/forms.js";
import { wrap } from "../dom/hooks.js";
import { getAttribute, removeAttribute, setAttribute } from "../dom/members.js";
import { setTimeout } from "./activity.js";

/** Returns what to call when the tools have changed.
 * @param {() => Tool[]} tools @param {(tool: Tool, input: Values, signal?: AbortSignal) => Promise<unknown>} execute */
export function register(tools, execute) {
  /** @type {Map<string, {tool: Tool, registration: AbortController, calls: number}>} */
  const ours = new Map();
  /** The site's script tools. @type {Set<{name: string}>} */
  const theirs = new Set();
  const watched = new WeakSet();
  let registering = false;

  /** @param {string} name */
  const isOurs = (name) => tools().some((tool) => tool.definition.name === name);

  /** @param {string} name */
  function withdraw(name) {
    ours.get(name)?.registration.abort();
    return ours.delete(name);
  }

  /** @param {any} holder */
  function giveWay(holder) {
    while (holder && !Object.hasOwn(holder, "registerTool")) holder = Object.getPrototypeOf(holder);
    if (!holder || watched.has(holder)) return;
    watched.add(holder);
    wrap(holder, "registerTool", (call, [definition, options]) => {
      const claim = { name: definition?.name };
      if (registering || !isOurs(claim.name)) return call();
      function release() {
        theirs.delete(claim);
        setTimeout(update);
      }
      theirs.add(claim);
      withdraw(claim.name);
      options?.signal?.addEventListener("abort", release, { once: true });
      return (async () => call())().catch((error) => {
        release();
        throw error;
      });
    });
  }

  /** @param {ModelContext} context @param {Tool} tool */
  function add(context, tool) {
    const { name } = tool.definition;
    const entry = { tool, registration: new AbortController(), calls: 0 };
    /** @type {ToolDefinition["execute"]} */
    async function call(input, options) {
      entry.calls++;
      try {
        return await execute(tool, input, options?.signal);
      } finally {
        entry.calls--;
        setTimeout(update);
      }
    }
    ours.set(name, entry);
    registering = true;
    (async () =>
      context.registerTool({ ...tool.definition, execute: call }, { signal: entry.registration.signal }))()
      // The name was taken before we came.
      .catch(() => ours.get(name) === entry && ours.delete(name));
    registering = false;
  }

  function update() {
    const context = document.readyState === "loading" ? undefined : document.modelContext;
    if (!context) return;
    giveWay(context);
    const url = location.origin + location.pathname + location.search + location.hash;
    const here = tools().filter((tool) =>
      tool.match.every((some) => some.some((each) => new RegExp(each).test(url))),
    );
    const taken = new Set([...theirs].map(({ name }) => name));
    for (const form of forms()) {
      const name = getAttribute(form, "toolname") ?? "";
      taken.add(name);
      if (withdraw(name)) {
        // The form may have lost the name to us already, and tries again only when it changes.
        removeAttribute(form, "toolname");
        setAttribute(form, "toolname", name);
      }
    }
    for (const [name, { tool, calls }] of ours) {
      if (!calls && here.find((each) => each.definition.name === name) !== tool) withdraw(name);
    }
    for (const tool of here)
      if (!ours.has(tool.definition.name) && !taken.has(tool.definition.name)) add(context, tool);
  }

  const forms = () => [...document.querySelectorAll(TOOL_FORMS)];
  let formNames = "";
  const observer = new MutationObserver(() => {
    const before = formNames;
    formNames = `${forms().map((form) => getAttribute(form, "toolname"))}`;
    if (formNames !== before) update();
  });
  function start() {
    formNames = `${forms().map((form) => getAttribute(form, "toolname"))}`;
    observer.observe(document, {
      subtree: true,
      childList: true,
      attributeFilter: ["toolname", "tooldescription"],
    });
    navigation.addEventListener("currententrychange", update);
    update();
  }

  giveWay(Reflect.get(globalThis, "ModelContext")?.prototype);
  addEventListener("DOMContentLoaded", start, true);
  addEventListener("load", update);
  if (document.readyState !== "loading") start();
  return update;
}
