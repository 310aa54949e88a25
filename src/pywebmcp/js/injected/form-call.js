/**
 * Calls form tools for the bridge. The runtime fills and submits; we watch the form itself,
 * because the runtime reports a failure for several submissions that did go through.
 */
/** @import {Answer, Runtime} from "./runtimes.js" */
import {
  elements,
  fieldsOf,
  fileFieldsOf,
  fingerprint,
  nameOf,
  submitAttribute,
  submitButton,
  TOOL_FORMS,
  violations,
} from "../dom/forms.js";
import { wrap } from "../dom/hooks.js";
import { closest, getAttribute, hasAttribute, isForm, matches, member, querySelector } from "../dom/members.js";
import { labelOf } from "../dom/names.js";
import { setFiles } from "../dom/values.js";
import { errorText, report, resultText } from "./channel.js";
import * as attribution from "./attribution.js";
import * as observer from "./observer.js";
import * as controls from "./controls.js";
import { original, restore, shadowOf, valuesOf } from "./controls.js";
import * as requests from "./requests.js";

/** Says whether a form may be submitted. `bare` means by `form.submit()`.
 * @typedef {(form: HTMLFormElement, button: HTMLButtonElement | undefined, bare: boolean) => boolean} SubmitGuard */

const { parse } = JSON;
const DROP_WRITES_MS = 10_000;
const HELD_WORK_MS = 2000;
const TOOL_FORM = "form[toolname]";

/** Each may stop a submission before the page hears of it. @type {Set<SubmitGuard>} */
export const guards = new Set();
/** @type {SubmitGuard} */
const maySubmit = (form, button, bare) => [...guards].every((guard) => guard(form, button, bare));
/** The calls of form tools, and how each is told of a `form.submit()`. @type {Map<string, (form: Element) => void>} */
const formCalls = new Map();

/** @param {HTMLFormElement} form @param {HTMLButtonElement} [button] */
function observeSubmit(form, button) {
  const ids = attribution.current().calls.filter((id) => observer.watches(id) && !formCalls.has(id));
  observer.beforeSubmit(ids, form, button);
  // They may come back in the next page's URL, whoever submits them.
  const fields = fieldsOf(form).filter((each) => each.value && controls.isSecret(each));
  const action = submitAttribute(form, button, "action") ?? "";
  const url = URL.parse(action, document.baseURI)?.href;
  if (fields.length)
    observer.tell([""], "secrets", { url, fields: fields.map((each) => [each.name, each.value]) });
}

/** A capturing listener for `submit`, which applies the guards. @param {Event} event */
export function guardSubmit(event) {
  const { target, submitter } = /** @type {SubmitEvent & {target: HTMLFormElement, submitter: HTMLButtonElement}} */ (event);
  if (!isForm(target)) return;
  if (maySubmit(target, submitter ?? undefined, false)) return observeSubmit(target, submitter ?? undefined);
  event.preventDefault();
  event.stopImmediatePropagation();
}

addEventListener("submit", guardSubmit, true);
wrap(HTMLFormElement.prototype, "submit", (submit, _, form) => {
  if (!maySubmit(form, undefined, true)) return;
  observeSubmit(form);
  for (const onBareSubmit of formCalls.values()) onBareSubmit(form);
  submit();
});
// A submit event that is stopped ends a call that waits on the form, so none is let start here.
wrap(HTMLFormElement.prototype, "requestSubmit", (submit, [button], form) => {
  if (maySubmit(form, button ?? undefined, false)) submit();
});

/** @param {MutationRecord} record */
function touchesTool({ target, attributeName, addedNodes, removedNodes }) {
  if (attributeName === "toolname") return true;
  if (target instanceof Element && closest(target, TOOL_FORM)) return true;
  return [...addedNodes, ...removedNodes].some(
    (node) => node instanceof Element && (matches(node, TOOL_FORM) || querySelector(node, TOOL_FORM)),
  );
}

/**
 * A runtime tells of a change to a form tool only some tasks later, when the call has been answered.
 * @returns {() => boolean} stops, and says whether a tool's form was added, changed or removed
 */
export function watchMarkup() {
  let touched = false;
  const observer = new MutationObserver((records) => {
    touched ||= records.some(touchesTool);
  });
  observer.observe(document, { subtree: true, childList: true, attributes: true });
  return () => {
    touched ||= observer.takeRecords().some(touchesTool);
    observer.disconnect();
    return touched;
  };
}

/** Unlike a timer, this is not slowed in a background tab. @param {() => void} task */
function afterThisTask(task) {
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = () => {
    port1.close();
    task();
  };
  port2.postMessage(0);
}

/** @param {string} id @param {HTMLFormElement} form @param {Runtime} runtime @param {ListedTool} tool @param {string} inputText */
export function call(id, form, runtime, tool, inputText) {
  const input = parse(inputText);
  const fields = fieldsOf(form);
  const given = fields.filter((field) => Object.hasOwn(input, nameOf(field)));
  const uploads = fileFieldsOf(form).filter((field) => Object.hasOwn(input, nameOf(field)));
  const automatic = hasAttribute(form, "toolautosubmit");
  const execution = new AbortController();
  const listening = new AbortController();
  const listen = { capture: true, signal: listening.signal };
  const { promise: answer, resolve } = /** @type {PromiseWithResolvers<Answer>} */ (Promise.withResolvers());
  let [filled, submitted, pressed] = [false, false, false];
  let [stamp, reviewed] = [0, ""];
  /** The person has pressed a button of the form, or has approved its values. */
  let [approved, clickedForPerson] = [false, false];
  const since = Date.now();

  /** @param {Answer} result */
  function finish(...result) {
    if (listening.signal.aborted) return;
    listening.abort();
    // The page may answer the values that we take back with another attempt to submit.
    setTimeout(() => guards.delete(guard), approved || automatic ? 0 : DROP_WRITES_MS);
    // A later call must not send a file that was approved only for this one.
    if (/^(not_submitted|returned)$/.test(result[0])) for (const field of uploads) field.value = "";
    if (result[0] === "not_submitted") attribution.within(id, () => restore(given));
    // What the person had typed comes back once the form has been sent and answered.
    else if (result[0] === "returned") restore(given.filter((field) => typed.has(field)));
    resolve(result);
  }

  /** Stops what our filling would make the page submit too early. @type {SubmitGuard} */
  function guard(target) {
    if (approved || submitted) return true;
    if (automatic) return target !== form || !/^(input|change)$/.test(attribution.currentEvent()?.type ?? "");
    const { calls, person, since: began } = attribution.current();
    return !!person || (calls.length ? calls.some((each) => each !== id) : began < since || target !== form);
  }

  /** @param {HTMLButtonElement} [button] */
  function noteSubmit(button) {
    observer.beforeSubmit([id], form, button);
    report(id, "submitted", valuesOf(form));
    requests.release(id);
  }

  guards.add(guard);
  if (!automatic) requests.hold(id);
  formCalls.set(id, (target) => {
    if (target === form && filled && !submitted) noteSubmit();
  });
  answer.then(() => formCalls.delete(id));
  attribution.join(id);
  restore(fields.filter((field) => !Object.hasOwn(input, nameOf(field))));
  const before = given.map(original);
  const typed = new Set(given.filter((field, index) => controls.isTyped(field, before[index])));

  function noteFill() {
    if (filled) return;
    filled = true;
    for (const [index, field] of given.entries()) controls.noteWritten(field, before[index]);
  }

  /** @param {Event} event */
  function onActivated(event) {
    if (Reflect.get(event, "toolName") !== tool.name || filled) return;
    noteFill();
    if (!automatic && !submitted) report(id, "filled", valuesOf(form));
  }

  /** @param {SubmitEvent} event */
  function onSubmit(event) {
    if (event.target !== form || submitted) return;
    if (!filled && event.agentInvoked === false) {
      pressed = true; // by a change handler, perhaps with some of our values
      return;
    }
    noteFill();
    submitted = true;
    attribution.join(id);
    if (!clickedForPerson) noteSubmit(/** @type {HTMLButtonElement} */ (event.submitter) ?? undefined);
    /** @type {Promise<unknown> | undefined} */
    let response = event.defaultPrevented ? running.catch(() => undefined) : undefined;
    const { respondWith } = event;
    event.respondWith = (promise) => {
      respondWith?.call(event, promise);
      response = Promise.resolve(promise);
    };
    const method = submitAttribute(form, event.submitter, "method");
    afterThisTask(() => {
      if (response) {
        response
          .then(
            async (value) => finish("returned", resultText(value)),
            (error) => finish("threw", errorText(error)),
          )
          .catch(() => finish("unreadable"));
      } else if (event.defaultPrevented) finish("handled");
      else if (method?.toLowerCase() === "dialog")
        finish("closed", member(form, "closest", "dialog")?.returnValue);
      else finish("navigates");
    });
  }

  /** A button's own handler can do the form's work with no submit event. @param {Event} event */
  function onClick(event) {
    const button = /** @type {Element} */ (event.target).closest?.("button, [type=button], [type=submit]");
    if (!button || !elements(form).some((each) => each === button)) return;
    const type = button.getAttribute("type");
    if (type === "reset") return;
    if (!guard(form, undefined, false)) return event.preventDefault();
    pressed ||= type === "button" || !violations(form);
    attribution.join(id);
    if (!pressed || approved || automatic) return;
    approved = true;
    report(id, "pressed");
    requests.release(id);
  }

  /** What the page does about a change to a field is this call's work. @param {Event} event */
  function onEdit({ target }) {
    if (fields.some((each) => each === target)) attribution.join(id);
  }

  const root = member(form, "getRootNode");
  const events = root === document ? window : root;
  events.addEventListener("submit", guardSubmit, true);
  events.addEventListener("submit", /** @type {EventListener} */ (onSubmit), listen);
  events.addEventListener("click", onClick, listen);
  for (const type of ["input", "change"]) events.addEventListener(type, onEdit, listen);
  for (const target of [runtime.context, window])
    target.addEventListener?.("toolactivated", onActivated, listen);

  const problem = controls.disabledChoice(fields, input);
  for (const field of problem ? [] : uploads) setFiles(field, controls.filesOf(id, nameOf(field)));
  for (const field of uploads) delete input[nameOf(field)];
  const others = uploads.length ? JSON.stringify(input) : inputText;
  const rest = runtime.native && !problem ? controls.prefill(given, input) : others;
  const running = problem ? Promise.reject(problem) : runtime.execute(tool, rest, execution.signal);
  running.then(
    // `form.submit()` completes the call with no submit event.
    (result) => submitted || (result == null ? finish("navigates") : finish("returned", resultText(result))),
    (error) => {
      if (submitted) return;
      noteFill();
      finish(pressed ? "interrupted" : "not_submitted", `${error?.message ?? error}`.replace(/\.*\s*$/, "."));
    },
  );

  /** The person approves the button too, since its value may say "save" or "delete". */
  function review() {
    const button = submitButton(form);
    const pressing = button?.name ? { [button.name]: button.value } : {};
    const now = fingerprint(form, button);
    if (now !== reviewed) [stamp, reviewed] = [stamp + 1, now];
    return { values: { ...valuesOf(form), ...pressing }, stamp };
  }

  /** @param {string} why */
  function withdraw(why) {
    finish(filled && !automatic && !submitted && !pressed ? "not_submitted" : "interrupted", why);
    execution.abort();
  }

  return {
    form,
    answer,
    review,
    cancel: () => withdraw("the call was cancelled."),
    /** @param {number} approval the stamp that was approved */
    async submit(approval) {
      if (submitted) return;
      const changed = "it changed after the person approved it.";
      if (review().stamp !== approval) return withdraw(changed);
      // What was held may fetch a token, or a check that enables the button.
      const values = JSON.stringify(valuesOf(form));
      report(id, "pressed");
      requests.release(id);
      const late = new Promise((resume) => setTimeout(resume, HELD_WORK_MS));
      await Promise.race([attribution.drained(id), late]);
      if (submitted || listening.signal.aborted) return;
      if (JSON.stringify(valuesOf(form)) !== values) return withdraw(changed);
      const button = submitButton(form);
      if (!button) return withdraw("its submit button is disabled.");
      const invalid = hasAttribute(form, "novalidate") || button.formNoValidate ? "" : violations(form);
      if (invalid) return withdraw(invalid);
      approved = clickedForPerson = true;
      noteSubmit(button);
      attribution.within(id, () => button.click());
      if (!submitted) {
        finish("handled");
        execution.abort();
      }
    },
  };
}

/** @param {HTMLFormElement} form */
export const passwords = (form) =>
  fieldsOf(form)
    .filter((each) => controls.isSecret(each))
    .map(nameOf);

/** The browser leaves these out of a tool's schema. @param {HTMLFormElement} form */
export const files = (form) =>
  fileFieldsOf(form).map((each) => ({
    name: nameOf(each),
    description: each.getAttribute("toolparamdescription") ?? labelOf(each),
    multiple: each.multiple,
    required: each.required,
  }));

/** The forms of these tools. @param {string[]} names */
export function find(names) {
  const wanted = new Set(names);
  /** @type {Map<string, HTMLFormElement>} */
  const found = new Map();
  /** @type {ParentNode[]} */
  const roots = wanted.size ? [document] : [];
  for (const root of roots) {
    for (const form of root.querySelectorAll(TOOL_FORMS)) {
      const name = getAttribute(form, "toolname") ?? "";
      if (wanted.delete(name)) found.set(name, /** @type {HTMLFormElement} */ (form));
    }
    if (!wanted.size) break;
    for (const element of root.querySelectorAll("*")) {
      const shadow = shadowOf(element);
      if (shadow) roots.push(shadow);
    }
  }
  return found;
}
