// The caller's side of `executeTool`.

import { listIn } from "./frames.js";
import { expect, post } from "./messages.js";
import { isAllowed } from "./policy.js";
import { DOMException, FAILURES, failure, nextTask, origin, Promise } from "./shared.js";
import { unfinished } from "./tools.js";
import { peerOf } from "./tree.js";

/** @typedef {import("./tools.js").Answer} Answer */

/**
 * @param {Window} target
 * @param {string} owner
 * @param {string} name
 * @param {string} input
 * @param {(answer: Answer) => void} answer
 * @param {unknown} toolId
 * @returns {() => void} Cancels the call.
 */
function callAcross(target, owner, name, input, answer, toolId) {
  const id = crypto.randomUUID();
  /** @param {any} [text] Or the name of an error, in a list. */
  function end(text) {
    stop();
    const kinds = /** @type {import("./shared.js").Failure[]} */ (Object.keys(FAILURES));
    const kind = kinds.find((each) => text?.[0] === `${each}Error`);
    answer(text === null || typeof text === "string" ? [text] : [undefined, kind && failure(kind)]);
  }
  const stop = expect(
    id,
    // A document that is going away is no longer the source of what it sends, so it can only fail the call.
    (event, text) => event.origin === owner && end(event.source === target ? text : undefined),
    () => target.closed && end(),
  );
  post(target, owner, "call", id, [name, input, toolId]);
  return () => {
    post(target, owner, "reply", id);
    end();
  };
}

/** @type {(target: Window, owner: string, name: string, input: string, signal: AbortSignal, id: unknown) => Promise<string | null>} */
export const call = (target, owner, name, input, signal, id) =>
  new Promise((resolve, reject) => {
    /** @type {(() => void) | undefined} */
    let cancel;
    const leave = () => cancel?.();
    /** @param {Answer} answer */
    function answer([text, error = failure("Abort")]) {
      unfinished.delete(leave);
      signal.onabort = null;
      if (text !== undefined) resolve(text);
      else reject(target === window ? error : new DOMException(error.message, error.name));
    }
    async function start() {
      const peer = peerOf(target);
      if (target.top !== top) answer([undefined, failure("InvalidState")]);
      else if (peer && owner === origin && (await isAllowed(target, owner)))
        cancel = peer.run(name, input, origin, answer, id);
      // Listing first shows that someone is there to answer, since a call itself has no time limit.
      else if (!peer && (await listIn(target, [owner])).length && !signal.aborted)
        cancel = callAcross(target, owner, name, input, answer, id);
      else answer([undefined, failure("NotFound")]);
    }
    unfinished.add(leave);
    signal.onabort = () => {
      reject(signal.reason);
      nextTask().then(leave);
    };
    nextTask().then(start);
  });
