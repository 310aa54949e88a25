// This document's own tools: keeping, describing and running them.

import { AbortController, DOMException, failure, NAVIGATED, origin, parse, stringify } from "./shared.js";

/** @typedef {import("./shared.js").Tool} Tool */
/** @typedef {Omit<Tool, "run" | "signal">} Description */
/**
 * The result's text, or null after a navigation. Without either, the call was cut short.
 * @typedef {[text?: string | null, error?: DOMException]} Answer
 */

/** @type {Map<string, Tool>} */
export const tools = new Map();

/** What must end when this document goes away. @type {Set<() => void>} */
export const unfinished = new Set();

/** @param {Tool} tool @param {string} caller */
const isExposed = (tool, caller) => caller === origin || tool.exposedTo?.includes(caller);

/** @param {string} caller @returns {Description[]} */
export const describe = (caller) =>
  [...tools.values()]
    .filter((tool) => isExposed(tool, caller))
    .map(({ run, signal, exposedTo, ...rest }) => rest);

/** @param {unknown} value @param {boolean} [isForm] */
function asText(value, isForm) {
  if (value === NAVIGATED) return null;
  return String(Object(value) === value ? stringify(value) : value) || (isForm ? "" : "Operation succeeded");
}

/**
 * Answers through a callback, because the promises of a frame that is removed never settle.
 * @param {string} name
 * @param {string} input
 * @param {string} caller
 * @param {(answer: Answer) => void} answer
 * @param {(type: string, name: string) => void} fire
 * @param {unknown} [id] Without it, the call is for whichever tool has the name.
 * @returns {() => void} Cancels the call.
 */
export function run(name, input, caller, answer, fire, id) {
  const tool = tools.get(name);
  const controller = new AbortController();
  /** @param {Answer} outcome */
  function end(outcome = []) {
    if (unfinished.delete(end)) answer(outcome);
  }
  unfinished.add(end);
  (async () => {
    try {
      if (!tool || !isExposed(tool, caller) || (id && id !== tool.id))
        return end([undefined, failure("NotFound")]);
      const value = parse(input);
      if (Object(value) !== value) return end([undefined, failure("Data")]);
      const result = (async () => tool.run(value, controller.signal))();
      if (!tool.form) fire("toolactivated", name);
      end([asText(await result, tool.form)]);
    } catch (cause) {
      const isRefusal = tool?.form && cause instanceof DOMException;
      end([undefined, isRefusal ? cause : Object.assign(failure("Operation"), { cause })]);
    }
  })();
  return () => {
    if (!unfinished.has(end)) return;
    end();
    controller.abort();
    fire("toolcancel", name);
  };
}
