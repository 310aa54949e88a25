/**
 * A tool as this document keeps it. Schemas are JSON text, so that every listing is a fresh copy.
 * @typedef {object} Tool
 * @property {string} [id] Tells this registration from a later one of the same name.
 * @property {string} name
 * @property {string} title
 * @property {string} description
 * @property {string} [inputSchema]
 * @property {string} [outputSchema]
 * @property {ToolAnnotations} [annotations]
 * @property {string[]} [exposedTo]
 * @property {AbortSignal} [signal]
 * @property {boolean} [form]
 * @property {(input: any, signal: AbortSignal) => unknown} run
 */

/** The ways in which a call can fail, by the start of the error's name. */
export const FAILURES = {
  Abort: "The call was cancelled",
  Data: "The input is not usable",
  InvalidState: "The tool's document is gone",
  NotFound: "The tool is gone",
  Operation: "The tool failed",
};

/** @typedef {keyof typeof FAILURES} Failure */

/** @param {Failure} kind */
export const failure = (kind, message = FAILURES[kind]) => new DOMException(message, `${kind}Error`);

/** What a form tool resolves to when its submission loads another page. */
export const NAVIGATED = Symbol();

// Captured now, because the page may replace them later.
export const {
  AbortController,
  AbortSignal,
  DOMException,
  MessageChannel,
  Promise,
  Set,
  URL,
  clearInterval,
  parent,
  setInterval,
} = window;
export const { parse, stringify } = JSON;

/** A local file's origin is opaque to scripts, yet Chromium lists and calls its tools under this name. */
export const origin = location.protocol === "file:" ? "file://" : window.origin;

/** @type {(() => void)[]} */
const waiting = [];
/** @type {MessageChannel | undefined} */
let channel;

/** Resolves in a later task. A timer would take a second in a background tab. @returns {Promise<void>} */
export const nextTask = () =>
  new Promise((resolve) => {
    channel ??= new MessageChannel();
    channel.port1.onmessage = () => waiting.shift()?.();
    waiting.push(resolve);
    channel.port2.postMessage(0);
  });
