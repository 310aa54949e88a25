import { fail } from "../idl.js";
import { Promise } from "../shared.js";
import { calls, responses } from "./call.js";
import { afterEach } from "./dom.js";

/** The page's listener may run before the call's own, so asking is enough to be noticed. @param {SubmitEvent} event */
function isAgents(event) {
  if (event.eventPhase && event.target) calls.get(event.target)?.notice(event);
  return responses.has(event);
}

const additions = {
  get agentInvoked() {
    return isAgents(/** @type {any} */ (this));
  },

  /** @this {SubmitEvent} @param {unknown[]} response */
  respondWith(...response) {
    const prefix = "Failed to execute 'respondWith' on 'SubmitEvent': ";
    if (!response.length) throw TypeError(`${prefix}1 argument required, but only 0 present.`);
    const problem = !isAgents(this)
      ? "You can only call respondWith on an submit event that has agentInvoked == true."
      : !this.defaultPrevented
        ? "To call respondWith, you must first call preventDefault."
        : !this.eventPhase && "To call respondWith, the event must be currently being dispatched.";
    if (problem) fail("InvalidStateError", prefix + problem);
    const promise = Promise.resolve(response[0]);
    // The call looks at it a task later, by when a rejection would count as unhandled.
    promise.catch(() => {});
    responses.set(this, promise);
  },
};

/** Lets the page answer a call from its submit handler, and lets calls see what scripts do to their forms. */
export function extendSubmission() {
  Object.defineProperties(SubmitEvent.prototype, Object.getOwnPropertyDescriptors(additions));
  for (const method of ["submit", "requestSubmit", "reset"]) {
    afterEach(HTMLFormElement.prototype, method, (form) => calls.get(form)?.after(method));
  }
}
