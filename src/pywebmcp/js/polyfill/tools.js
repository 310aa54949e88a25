// This document's own tools: keeping, describing and running them.

import { AbortController, DOMException, NAVIGATED, origin, parse, stringify } from "./shared.js";

/** @typedef {import("./shared.js").Tool} Tool */
/** @typedef {Omit<Tool, "run">} Description */
/** The result's text, null after a navigation, or else the failure. @typedef {[text?: string | null, error?: unknown]} Answer */

/** @type {Map<string, Tool>} */
export const tools = new Map();

/** What must end when this document goes away. @type {Set<() => void>} */
export const unfinished = new Set();

/** @param {Tool} tool @param {string} caller */
const isExposed = (tool, caller) => caller === origin || tool.exposedTo?.includes(caller);

/** @param {string} caller @returns {Description[]} */
export const describe = (caller) =>
  [...tools.values()].filter((tool) => isExposed(tool, caller)).map(({ run, exposedTo, ...rest }) => rest);

/** @param {unknown} value */
const asText = (value) =>
  value === NAVIGATED
    ? null
    : `${Object(value) === value ? stringify(value) : String(value)}` || "Operation succeeded";

/** @param {unknown} [cause] */
export const unknownError = (cause) =>
  Object.assign(
    new DOMException("The tool failed or is gone", "UnknownError"),
    cause === undefined || { cause },
  );

/**
 * Answers through a callback, because the promises of a frame that is removed never settle.
 * @param {string} name
 * @param {string} input
 * @param {string} caller
 * @param {(answer: Answer) => void} answer
 * @param {(type: string, name: string) => void} fire
 * @returns {() => void} Cancels the call.
 */
export function run(name, input, caller, answer, fire) {
  const tool = tools.get(name);
  const controller = new AbortController();
  /** @param {Answer} outcome */
  const end = (outcome = []) => unfinished.delete(end) && (answer(outcome), true);
  unfinished.add(end);
  (async () => {
    try {
      const value = parse(input);
      if (!tool || !isExposed(tool, caller) || Object(value) !== value) return end();
      const result = (async () => tool.run(value, controller.signal))();
      if (!tool.form) fire("toolactivated", name);
      end([asText(await result)]);
    } catch (error) {
      end([undefined, tool?.form && error instanceof DOMException ? error : unknownError(error)]);
    }
  })();
  return () => {
    if (end()) {
      controller.abort();
      fire("toolcancel", name);
    }
  };
}
