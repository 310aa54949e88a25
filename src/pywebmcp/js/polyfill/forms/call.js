import { AbortController, failure, NAVIGATED, nextTask, Promise, Set } from "../shared.js";
import { member } from "../../dom/members.js";
import { isTool } from "./dom.js";
import { nameOf } from "./parameters.js";

/**
 * @typedef {object} Call A filled form that waits to be submitted and answered.
 * @property {Promise<unknown>} answer
 * @property {(event: Event) => void} notice Takes a submit or reset event that is being dispatched.
 * @property {(method: string) => void} after Takes the name of a method of the form that has just run.
 * @property {(message: string) => boolean} cancel True if that ended the call.
 * @property {() => void} giveWay Frees the form for a new call. One that was submitted still gets its answer.
 */

/** @type {WeakMap<EventTarget, Call>} */
export const calls = new WeakMap();

/** The submit events of calls, with what `respondWith` was given. @type {WeakMap<Event, Promise<unknown> | undefined>} */
export const responses = new WeakMap();

/** @param {any} element @param {HTMLFormElement} form */
export const submits = (element, form) =>
  element.form === form && /submit|image/.test(element.type) && !element.matches(":disabled");

/** @param {HTMLFormElement} form */
const violationsOf = (form) =>
  [...member(form, "elements")]
    .filter((control) => control.willValidate && !control.validity.valid)
    .map((control) => `${nameOf(control)}: ${control.validationMessage}. `)
    .join("");

/**
 * No hook runs at the end of an event's dispatch. So each event is kept, and `review` draws the
 * conclusions in the next task, or sooner if something else is about to decide the call.
 *
 * @param {HTMLFormElement} form
 * @param {HTMLElement | undefined} button
 * @param {AbortSignal} signal
 * @returns {Call}
 */
export function begin(form, button, signal) {
  const { promise: answer, resolve, reject } = Promise.withResolvers();
  const listening = new AbortController();
  const options = { capture: true, signal: listening.signal };
  /** @type {Set<Event>} */
  const unreviewed = new Set();
  let submitted = false;

  /** @param {boolean} active */
  function mark(active) {
    member(form, "toggleAttribute", "data-tool-form-active", active);
    button?.toggleAttribute("data-tool-submit-active", active);
  }

  /** From here on, nothing that happens to the form concerns this call. */
  function release() {
    if (listening.signal.aborted) return;
    listening.abort();
    calls.delete(form);
    mark(false);
  }

  /** @param {(outcome: unknown) => void} settle @param {unknown} outcome */
  function end(settle, outcome) {
    release();
    settle(outcome);
  }

  /** @param {string} message @param {import("../shared.js").Failure} kind */
  const fail = (message, kind = "Operation") => end(reject, failure(kind, message));

  const isGone = () => !member(form, "isConnected") || !isTool(form);

  /** @param {Event} submit */
  function conclude(submit) {
    const response = responses.get(submit);
    // A handler may take its form away and still answer.
    if (isGone()) release();
    if (response) {
      response.then(
        (value) => end(resolve, value),
        (error) => {
          reportError(error);
          fail("respondWith promise was rejected");
        },
      );
    } else if (submit.defaultPrevented) {
      fail(
        "The site has a programming error: it called preventDefault() on the 'submit' event, without also calling respondWith() with the tool result",
      );
    } else end(resolve, NAVIGATED);
  }

  function review() {
    for (const event of unreviewed) {
      if (event.eventPhase) continue;
      unreviewed.delete(event);
      if (event.type === "submit") conclude(event);
      else if (!event.defaultPrevented) fail("Tool execution cancelled by a form reset", "Abort");
    }
  }

  /** `invalid` events cannot tell us this, since `checkValidity` fires them too. */
  function reviewAttempt() {
    const violations = !submitted && violationsOf(form);
    if (violations) fail(`Form validation failed: ${violations}`);
  }

  /** @param {Event} event */
  function notice(event) {
    if (!event.isTrusted || event.target !== form) return;
    review();
    if (listening.signal.aborted || responses.has(event)) return;
    if (event.type === "submit") {
      submitted = true;
      responses.set(event, undefined);
    }
    unreviewed.add(event);
    nextTask().then(review);
  }

  /** @param {Event} click */
  async function onClick(click) {
    if (!click.composedPath().some((target) => submits(target, form))) return;
    await nextTask();
    if (!click.defaultPrevented) reviewAttempt();
  }

  // Listeners last for one call, as `document.open()` would erase permanent ones.
  const root = member(form, "getRootNode");
  const events = root === document ? window : root;
  events.addEventListener("submit", notice, options);
  events.addEventListener("reset", notice, options);
  events.addEventListener("click", onClick, options);
  signal.addEventListener("abort", () => end(reject, signal.reason), options);
  mark(true);

  /** @type {Call} */
  const call = {
    answer,
    notice,
    after(method) {
      review();
      if (method === "submit") end(resolve, NAVIGATED);
      if (method === "requestSubmit") reviewAttempt();
    },
    cancel(message) {
      review();
      if (listening.signal.aborted || unreviewed.size) return false;
      const isAnswering = submitted && isGone();
      if (isAnswering) release();
      else fail(message, "Abort");
      return !isAnswering;
    },
    giveWay() {
      review();
      if (submitted) release();
      else fail("Tool execution cancelled by another call", "Abort");
    },
  };
  calls.set(form, call);
  return call;
}
