// Questions and answers between frames of different origins.

import { clearInterval, Promise, setInterval } from "./shared.js";

const TAG = "pywebmcp/1";
const PATIENCE_MS = 1000;

/** @type {Map<unknown, (event: MessageEvent, body: any) => void>} */
const exchanges = new Map();

/** @type {(target: Window, origin: string, kind: string, id?: string, body?: unknown) => void} */
export const post = (target, origin, kind, id, body) =>
  target.postMessage([TAG, kind, id, body], origin === "null" ? "*" : origin);

/**
 * Hears the replies that carry `id`, and ticks meanwhile, as a frame that is removed sends no word.
 * @param {string} id
 * @param {(event: MessageEvent, body: any) => void} hear
 * @param {() => void} tick
 * @returns {() => void} Stops both.
 */
export function expect(id, hear, tick) {
  const timer = setInterval(tick, PATIENCE_MS);
  exchanges.set(id, hear);
  return () => {
    clearInterval(timer);
    exchanges.delete(id);
  };
}

/**
 * Resolves to the answer and its real origin, or to nothing if the window is silent.
 * @type {(target: Window, kind: string, body?: unknown) => Promise<[body?: any, origin?: string]>}
 */
export const ask = (target, kind, body) =>
  new Promise((resolve) => {
    const id = crypto.randomUUID();
    /** @param {[body?: any, origin?: string]} answer */
    function end(answer = []) {
      stop();
      resolve(answer);
    }
    const stop = expect(
      id,
      (event, answer) => event.source === target && end([answer, event.origin]),
      () => end(),
    );
    post(target, "*", kind, id, body);
  });

/**
 * Makes the listener that takes our messages, and keeps them from the page's later listeners.
 * @param {(source: Window, origin: string, kind: unknown, id: string, body: any) => void} serve
 * @returns {(event: MessageEvent) => void}
 */
export const receiver = (serve) => (event) => {
  if (!event.isTrusted || !Array.isArray(event.data) || event.data[0] !== TAG) return;
  event.stopImmediatePropagation();
  const [, kind, id, body] = event.data;
  const source = /** @type {Window | null} */ (event.source);
  if (kind === "reply") exchanges.get(id)?.(event, body);
  else if (source?.top === top) serve(source, event.origin, kind, id, body);
};
