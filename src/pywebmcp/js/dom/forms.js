/** A form's controls, and what they hold. */
import { getAttribute, matches, member } from "./members.js";

/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control */

export const TOOL_FORMS = "form[toolname][tooldescription]";
/** The forms that their author meant to be tools. */
export const INTENDED_TOOL_FORMS =
  "form:is([toolname], [tooldescription], [toolautosubmit], :has([toolparamdescription]))";

/** @param {Element} element @returns {element is HTMLButtonElement} */
export const isSubmitter = (element) =>
  matches(element, "button, input") && /^(submit|image)$/.test(Reflect.get(element, "type"));

/** A button's `formaction`, `formmethod` or `formenctype` overrides the form's attribute.
 * @param {Element} form @param {Element | null | undefined} button @param {string} name */
export const submitAttribute = (form, button, name) =>
  button?.getAttribute(`form${name}`) ?? getAttribute(form, name);

/** A control's value, tick or selection, as text. @param {Control} control */
export function stateOf(control) {
  if (control instanceof HTMLSelectElement)
    return JSON.stringify([...control.selectedOptions].map((o) => o.value));
  return isTick(control) ? String(control.checked) : /** @type {Control} */ (control).value;
}

/** @param {HTMLFormElement} form @returns {any[]} */
export const elements = (form) => [...member(form, "elements")];
/** @param {HTMLFormElement} form @returns {Control[]} */
export const fieldsOf = (form) =>
  elements(form).filter(
    (each) =>
      each.name &&
      /^(input|select|textarea)$/.test(each.localName) &&
      !/^(submit|reset|button|image|file)$/.test(each.type),
  );
/** @param {any} control @returns {control is HTMLInputElement} */
export const isTick = (control) => control.type === "checkbox" || control.type === "radio";
/** @param {Control} control */
export const nameOf = (control) => control.name.trim();

/** @param {HTMLFormElement} form */
export const violations = (form) =>
  elements(form)
    .filter((each) => each.willValidate && !each.validity.valid)
    .map((each) => `${each.name || each.id}: ${each.validationMessage}`)
    .join(" ");

/** The first button that Enter could press. `form.elements` leaves image buttons out.
 * @param {HTMLFormElement} form */
export function submitButton(form) {
  const root = /** @type {ParentNode} */ (member(form, "getRootNode"));
  return /** @type {HTMLButtonElement[]} */ ([...root.querySelectorAll("button, input")]).find(
    (each) => each.form === form && isSubmitter(each) && !each.matches(":disabled"),
  );
}

/** All that an approval of a submission covers. @param {HTMLFormElement} form @param {HTMLButtonElement} [button] */
export const fingerprint = (form, button) =>
  JSON.stringify([
    submitAttribute(form, button, "action"),
    button?.name ? [button.name, button.value] : [],
    fieldsOf(form).map((each) => [each.name, stateOf(each)]),
  ]);

/** @param {any} each */
export const isButton = (each) =>
  each.localName === "button" || /^(submit|image|button|reset)$/.test(each.type);

/** Why the browser would not submit the form with that button, or "".
 * @param {HTMLFormElement} form @param {Element | null | undefined} button */
export const objections = (form, button) =>
  member(form, "noValidate") || button?.hasAttribute("formnovalidate") ? "" : violations(form);

/** The form itself, or the form of a control. @param {any} element @returns {HTMLFormElement | null | undefined} */
export const formOf = (element) => (element instanceof HTMLFormElement ? element : element.form);

/** @param {HTMLFormElement} form @returns {HTMLInputElement[]} */
export const fileFieldsOf = (form) =>
  elements(form).filter((each) => each.name && each.type === "file" && !matches(each, ":disabled"));
