/**
 * Runs an action, and holds back a tool's form that its input would submit unapproved.
 */
/** @import {Step} from "../input/ready.js" */
import { fingerprint, objections, violations } from "../dom/forms.js";
import { getAttribute, member } from "../dom/members.js";
import { fileFieldOf, nextFrame, ready } from "../input/ready.js";
import { element as numbered } from "./elements.js";
import { hidesText } from "./engine.js";
import { controlOf, formAround, triggerOf } from "./trigger.js";

const GUARD_LASTS_MS = 30_000;
const { attribution, controls, forms, observer, requests } = injected;
const { submit, requestSubmit } = HTMLFormElement.prototype;

/** @typedef {{form: HTMLFormElement, button?: any, state: string, sent?: boolean, bare?: boolean}} Submission */
/** @type {Submission | undefined} */
let reviewed;
/** @type {Submission | undefined} */
let approved;
/** @type {Submission | undefined} */
let held;
/** The tools whose forms need nobody's approval. @type {string[]} */
let free = [];
/** @type {Set<HTMLFormElement>} */
const called = new Set();
let [stamp, guardUntil] = [0, 0];
/** The id of the action whose input is under way. */
let acting = "";
/** Whether the last action needs approval for whatever it writes. */
let holding = false;
/** A form that the browser will not submit, though the action presses its button. @type {HTMLFormElement | undefined} */
let invalid;

/** @param {string} id */
function beginAction(id) {
  acting = id;
  attribution.begin(id, false);
  attribution.act(id);
  observer.watch(id);
}

/** @param {HTMLFormElement} form */
function needsApproval(form) {
  const tool = getAttribute(form, "toolname");
  // The bridge holds this tab's requests, but a new tab sends its first one before the bridge is there.
  if (tool === null && holding) return /^post$/i.test(member(form, "method")) && !!member(form, "target");
  return tool !== null && !(free.includes(tool) && getAttribute(form, "toolautosubmit") !== null);
}

/** @param {HTMLFormElement} form @param {HTMLButtonElement} [button] */
function review(form, button) {
  const state = fingerprint(form, button);
  if (reviewed?.form !== form || reviewed.button !== button || reviewed.state !== state) stamp++;
  reviewed = { form, button, state };
  const values = { ...controls.valuesOf(form), ...(button?.name ? { [button.name]: button.value } : {}) };
  return { tool: getAttribute(form, "toolname"), url: member(form, "action"), values, stamp };
}

/** @param {HTMLFormElement} form @param {any} button @param {boolean} bare by `form.submit()` */
function mayGo(form, button, bare) {
  if (!(acting || performance.now() < guardUntil) || called.has(form) || !needsApproval(form)) return true;
  if (approved?.form === form) {
    const same = approved.state === fingerprint(form, button ?? approved.button);
    // A submit handler may add a token and then send the form itself.
    if (same || (bare && approved.sent)) {
      approved.sent = true;
      return true;
    }
  }
  held = { form, button, state: "", bare };
  return false;
}

forms.guards.add(mayGo);
for (const type of ["pointerdown", "keydown"]) {
  const onPerson = (/** @type {Event} */ event) => {
    if (event.isTrusted && !acting) guardUntil = 0;
  };
  addEventListener(type, onPerson, true);
}

export default {
  /** A call of a form's tool has its own approval. @param {HTMLFormElement} [form] */
  onCall: (form) => form && called.add(form),

  /** @param {number} number @param {Step} step @param {boolean} glance */
  async ready(number, step, glance) {
    const target = numbered(number);
    if (!target) return { stale: true };
    const { element, ...state } = await ready(target, step, glance);
    if (step.action === "upload" && fileFieldOf(target)) Object.assign(state, { takesFiles: true });
    if (!element || step.scripted) return state;
    if (step.action === "type" && hidesText(target)) return { hidesText: true };
    [free, holding] = [step.free ?? [], false];
    const { link, form, button } = triggerOf(element, step);
    const owner = formAround(element);
    return {
      ...state,
      link,
      form: form && needsApproval(form) ? review(form, button) : undefined,
      control: controlOf(element, step),
      partOf: owner && getAttribute(owner, "toolname"),
    };
  },

  /** @param {string} id @param {number} number @param {Step} step @param {number | null} approval the stamp that was approved
   * @param {boolean} holdsWrites */
  arm(id, number, step, approval, holdsWrites) {
    holding = holdsWrites;
    if (holding) requests.hold(id);
    [free, held, approved] = [step.free ?? [], undefined, approval === stamp ? reviewed : undefined];
    called.clear();
    const element = numbered(number);
    // A submit event does not leave its shadow tree.
    for (let node = element; node; node = Reflect.get(node.getRootNode(), "host"))
      if (node.getRootNode() !== document)
        node.getRootNode().addEventListener("submit", forms.guardSubmit, true);
    const { form, button } = element ? triggerOf(element, step) : { form: null, button: null };
    const submits = form && button?.type !== "button" && /^(click|double_click|press)$/.test(step.action);
    invalid = submits && objections(form, button) ? form : undefined;
    beginAction(id);
  },

  /** Ends our input. Gives the browser's objections to the form that it was to submit. @param {string} id */
  async finish(id) {
    [acting, guardUntil] = ["", performance.now() + GUARD_LASTS_MS];
    attribution.act("");
    const violated = invalid ? violations(invalid) : "";
    invalid = undefined;
    await nextFrame();
    attribution.answer(id);
    return violated;
  },

  held: () => held && review(held.form, held.button),

  /** Sends the form that was held back. @param {string} id @param {number} approval */
  release(id, approval) {
    if (!held || review(held.form, held.button).stamp !== approval) return false;
    const { form, button, bare } = held;
    [held, approved] = [undefined, reviewed];
    beginAction(id);
    attribution.within(id, () => (bare ? submit.call(form) : requestSubmit.call(form, button)));
    return true;
  },
};
