import { member } from "../../dom/members.js";

/**
 * @typedef {HTMLInputElement & Pick<HTMLSelectElement, "options">} Control
 *   An input, select or textarea; `kind` says which members apply.
 * @typedef {object} Parameter The controls that share a name.
 * @property {string} kind Their `type`, or "" when together they make no parameter.
 * @property {Control[]} controls
 * @property {(Control | HTMLOptionElement)[]} [choices] What there is to pick from, if the values are listed.
 * @property {boolean} many Whether the value is a list of choices.
 */

/** Chromium's white space: unlike `trim`, it keeps no-break spaces. @param {string} text */
export const strip = (text) =>
  text.replace(/^[^\S\xa0\u2029\u202f\ufeff]+|[^\S\xa0\u2029\u202f\ufeff]+$/g, "");

/** @param {Element} control */
export const nameOf = (control) => strip(control.getAttribute("name") ?? "");

/** @param {Control} control */
function kindOf(control) {
  if (!control.matches("input,select,textarea")) return "";
  // Firefox and Safari report these two as text.
  if (control.matches("input[type=month],input[type=week]")) {
    return `${control.getAttribute("type")}`.toLowerCase();
  }
  if (control.type === "hidden" && !control.getAttribute("toolparamdescription")) return "";
  return /submit|reset|button|image|file/.test(control.type) ? "" : control.type;
}

/** @param {Control} control */
const isLocked = (control) =>
  control.matches(":disabled:not(fieldset),object") ||
  (control.readOnly &&
    !/checkbox|radio|range|color|hidden|submit|reset|button|image|file/.test(control.type));

/** @param {HTMLFormElement} form @returns {Map<string, Parameter>} */
export function parametersOf(form) {
  /** @type {Map<string, Control[]>} */
  const groups = new Map();
  // `elements` leaves out image buttons, whose names count all the same.
  const images = [...member(form, "getRootNode").querySelectorAll("input[type=image]")];
  for (const control of [...member(form, "elements"), ...images.filter((image) => image.form === form)]) {
    const name = nameOf(control);
    if (!isLocked(control)) groups.get(name)?.push(control) ?? groups.set(name, [control]);
  }
  return new Map([...groups].map(([name, controls]) => [name, parameter(controls)]));
}

/** @param {Control[]} controls @returns {Parameter} */
function parameter(controls) {
  const [first, second] = controls;
  const kind = kindOf(first);
  const ticks = /checkbox|radio/.test(kind) && controls.every((each) => each.type === kind);
  const many = kind === "select-multiple" || (kind === "checkbox" && !!second);
  const choices = /select/.test(kind) ? [...first.options] : many || kind === "radio" ? controls : undefined;
  return { kind: ticks || !second ? kind : "", controls, choices, many };
}
