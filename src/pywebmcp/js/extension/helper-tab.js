/**
 * The page's end of a call that runs in a helper tab. `relay.js` takes its events to `worker.js`.
 * @import {Guards, Progress} from "../adapter/plan"
 */
const { parse, stringify } = JSON;
const { CustomEvent } = globalThis;

/** @param {string} channel differs between exports, so that two extensions keep apart @returns {Guards["tabs"]} */
export function helperTabs(channel) {
  let calls = 0;
  /** @param {object} message */
  const post = (message) => dispatchEvent(new CustomEvent(`${channel}:out`, { detail: stringify(message) }));
  /** @param {number} id @param {(message: any) => void} listener @param {AbortSignal} [signal] */
  function listen(id, listener, signal) {
    const hear = (/** @type {any} */ event) => {
      const message = parse(event.detail);
      if (message.id === id) listener(message);
    };
    addEventListener(`${channel}:in`, hear, { signal });
  }

  return {
    open(url, progress, signal) {
      const [id, over] = [++calls, new AbortController()];
      return new Promise((resolve, reject) => {
        listen(
          id,
          (message) => resolve(message.closed ? { lost: "the extension stopped" } : message),
          over.signal,
        );
        signal.addEventListener("abort", () => reject(signal.reason), { signal: over.signal });
        post({ id, open: url, progress });
      }).finally(() => {
        over.abort();
        post({ id, close: true });
      });
    },
    serve(resume) {
      const id = 0;
      listen(id, async (/** @type {{progress?: Progress}} */ message) => {
        if (message.progress)
          post({ id, ...(await resume(message.progress, (progress) => post({ id, progress }))) });
      });
      addEventListener("DOMContentLoaded", () => post({ id, arrived: true }), { once: true });
    },
  };
}
