/**
 * Knows which controls hold secrets, and fills and restores controls for a call.
 */
import { fieldsOf, fileFieldsOf, isTick, nameOf, stateOf } from "../dom/forms.js";
import { watchShadowRoots } from "../dom/shadow.js";
import { setState } from "../dom/values.js";
/** @import {Control} from "../dom/forms.js" */

const { parse, stringify } = JSON;
const MASK = "********";
const [SECRET_NAME, NOT_SECRET_NAME, SECRET_AUTOCOMPLETE] = settings.secrets.map(
  (each) => new RegExp(each, "i"),
);

/** What our calls wrote over. @type {WeakMap<Control, {before: string, after: string}>} */
const written = new WeakMap();

/** A "show password" switch changes a field's type, but not what it holds. @type {WeakSet<object>} */
const passwords = new WeakSet();
const switches = new MutationObserver((records) => {
  for (const { target, oldValue } of records) if (oldValue === "password") passwords.add(target);
});
/** @param {Node} root */
const watchPasswords = (root) =>
  switches.observe(root, { subtree: true, attributeFilter: ["type"], attributeOldValue: true });
watchPasswords(document);

export const shadowOf = watchShadowRoots(watchPasswords);

/** @param {Element} element */
export function isPassword(element) {
  if (!(element instanceof HTMLInputElement)) return false;
  if (element.type === "password" || element.autocomplete.includes("password")) passwords.add(element);
  return passwords.has(element);
}

/** @param {string} name */
function isSecretName(name) {
  return name.split(/[():,\n]|\. | - /).some((clause) => {
    const words =
      clause
        .replace(/(?<=[a-z])(?=[A-Z])/g, " ")
        .match(/\d+|\p{L}+/gu)
        ?.join(" ") ?? "";
    return SECRET_NAME.test(words) && !NOT_SECRET_NAME.test(words);
  });
}

/** Whether it has a number with a card issuer's prefix and length, and a right Luhn digit. @param {string} text */
export function hasCardNumber(text) {
  return (text.match(/(?<![\w.])(\d{14,16}|\d{4}([ -]\d{4,6}){2,3})(?!\w|\.\d)/g) ?? []).some((number) => {
    const digits = number.replace(/\D/g, "");
    const sum = [...digits].reverse().reduce((total, digit, at) => {
      const value = Number(digit) * (1 + (at % 2));
      return total + (value > 9 ? value - 9 : value);
    }, 0);
    return sum % 10 === 0 && /^((4\d|5[1-5]|2[2-7]|35|6\d)\d{14}|3[47]\d{13}|3[0689]\d{12})$/.test(digits);
  });
}

/** What names a field that has no label of its own: the cell before it, or its legend. @param {Element} field */
function namesAround(field) {
  const cell = field.closest("td, dd")?.previousElementSibling;
  const legend = field.closest("fieldset")?.querySelector(":scope > legend");
  return [cell, legend].map((each) => each?.textContent?.trim() ?? "").filter((text) => text.length < 100);
}

/** Whether it takes a password, a key, a code or a card's details. @param {Element} element @param {string} [label] */
export function isSecret(element, label) {
  if (isPassword(element)) return true;
  if (!(element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement)) return false;
  if (/^(text|textarea|tel|number|search)$/.test(element.type) && hasCardNumber(element.value)) return true;
  if (!/^(text|textarea|tel|number)$/.test(element.type)) return false;
  const own = element.ariaLabel ?? element.labels?.[0]?.textContent ?? "";
  // "Digit 1" is only a part of what the legend names.
  const unnamed = /^\W*((digit|character|part|box)\b.*|\d*)$/i.test(own) || element.maxLength === 1;
  const names = [element.name, element.id, label ?? own, ...(unnamed ? namesAround(element) : [])];
  return SECRET_AUTOCOMPLETE.test(element.autocomplete) || names.some(isSecretName);
}

/** What the control held before a call of ours, unless someone has changed it since. @param {Control} control */
export function original(control) {
  const state = stateOf(control);
  const record = written.get(control);
  return record?.after === state ? record.before : state;
}

/** @param {Control[]} some */
export function restore(some) {
  const states = some.map(original);
  some.forEach((control, index) => {
    written.delete(control);
    if (stateOf(control) !== states[index]) setState(control, states[index]);
  });
}

/** The values that a submission sends, as a person would read them. @param {HTMLFormElement} form */
export function valuesOf(form) {
  /** @type {Map<string, Control[]>} */
  const groups = new Map();
  for (const control of fieldsOf(form)) {
    const hidden = control.type === "hidden" && !control.hasAttribute("toolparamdescription");
    if (hidden || control.matches(":disabled")) continue;
    const name = nameOf(control);
    groups.get(name)?.push(control) ?? groups.set(name, [control]);
  }
  /** @param {Control[]} group */
  function valueOf(group) {
    const [first] = group;
    if (group.some((each) => isSecret(each))) return first.value && MASK;
    if (first.type === "select-multiple") return parse(stateOf(first));
    if (first.type === "checkbox" && group.length === 1) return stateOf(first) === "true";
    const sent = group.filter((each) => !isTick(each) || each.checked).map((each) => each.value);
    return first.type === "radio" || group.length === 1 ? (sent[0] ?? null) : sent;
  }
  const files = fileFieldsOf(form).filter((each) => each.files?.length);
  return Object.fromEntries([
    ...[...groups].map(([name, group]) => [name, valueOf(group)]),
    ...files.map((each) => [nameOf(each), [...(each.files ?? [])].map((file) => file.name).join("\n")]),
  ]);
}

/** The runtime selects a disabled option, and the form then leaves it out.
 * @param {Control[]} fields @param {Record<string, unknown>} input */
export function disabledChoice(fields, input) {
  for (const field of fields) {
    if (!(field instanceof HTMLSelectElement) || !Object.hasOwn(input, nameOf(field))) continue;
    const wanted = [input[nameOf(field)]].flat().map(String);
    const option = [...field.options].find(
      (each) => each.matches(":disabled") && wanted.includes(each.value),
    );
    if (option) return `${nameOf(field)}: the option ${stringify(option.value)} is disabled.`;
  }
}

/**
 * Fills in what Chromium would get wrong, and returns the input that is left to it. It rounds
 * numbers to six digits, miscounts the options of a multiple select that has groups, and ticks
 * boxes without the click that React listens for.
 * @param {Control[]} given @param {Record<string, unknown>} input
 */
export function prefill(given, input) {
  const rest = new Map(Object.entries(input));
  for (const field of given) {
    const value = input[nameOf(field)];
    const wanted = [value].flat().map(String);
    if (field.matches(":disabled")) continue;
    if (field.type === "select-multiple") {
      setState(field, stringify(wanted));
      rest.delete(nameOf(field));
    } else if (isTick(field)) {
      const lone = field.type === "checkbox" && !Array.isArray(value);
      const ticked = lone ? /^(true|1)$/i.test(wanted[0]) : wanted.includes(field.value);
      if (ticked !== field.checked && (ticked || field.type === "checkbox")) field.click();
    } else if (typeof value === "number") {
      rest.set(nameOf(field), wanted[0]);
    }
  }
  return stringify(Object.fromEntries(rest));
}

/** @param {Control} control @param {string} before */
export const noteWritten = (control, before) =>
  void written.set(control, { before, after: stateOf(control) });

/** @param {Control} control @param {string} state */
export const isTyped = (control, state) =>
  !isTick(control) && "defaultValue" in control && state !== control.defaultValue;

/** The files that the bridge has sent ahead, by call and then by field. @type {Map<string, Map<string, File[]>>} */
const staged = new Map();

/** @param {string} id @param {string} field */
export const filesOf = (id, field) => staged.get(id)?.get(field) ?? [];

/** @param {string} id */
export const dropFiles = (id) => void staged.delete(id);

/** Takes one piece of a file.
 * @param {string} id @param {string} field @param {number} index of the file, among its field's
 * @param {{name: string, type: string, lastModified: number, first: boolean}} about @param {string} base64 */
export function stageFile(id, field, index, about, base64) {
  const files = about.first && !index ? [] : filesOf(id, field);
  const bytes = /** @type {any} */ (Uint8Array).fromBase64(base64);
  files[index] = new File(about.first ? [bytes] : [files[index], bytes], about.name, about);
  staged.set(id, (staged.get(id) ?? new Map()).set(field, files));
}
