/**
 * The steps that act on the page. Each checks all that it can, then returns the deed, so that a
 * refusal has no effects.
 * @import {Values} from "./plan"
 */
import { isSubmitter, violations } from "../dom/forms.js";
import { hasAttribute, member } from "../dom/members.js";
import { enabledOptions, selectOptions, setValue } from "../dom/values.js";
import { Drift, Fault, quote } from "./faults.js";
import { plain } from "./find.js";
import { asText } from "./template.js";

/** @param {Element} element @param {string} wanted */
const wrongKind = (element, wanted) => new Drift(`it found <${element.localName}>, which is not ${wanted}`);

/** @param {HTMLSelectElement} select @param {unknown} value */
export function optionsFor(select, value) {
  const options = enabledOptions(select);
  const wanted = [value].flat().map(asText);
  if (!select.multiple && wanted.length !== 1) throw new Fault("that list takes exactly one choice");
  return wanted.map((text) => {
    const byValue = options.find((each) => each.value === text);
    const found = byValue ? [byValue] : options.filter((each) => plain(each.text) === plain(text));
    if (found.length === 1) return found[0];
    throw new Drift(
      `${quote(text)} matches ${found.length} of the options ${quote(options.map((each) => each.text))}`,
    );
  });
}

/** @param {HTMLFormElement} form @param {Element | null} button */
function requireValid(form, button) {
  if (hasAttribute(form, "novalidate") || button?.hasAttribute("formnovalidate")) return;
  const problems = violations(form);
  if (problems) throw new Fault(`the form is not valid. ${problems}`);
}

/** @param {Element} element */
export function formOf(element) {
  const form = element instanceof HTMLFormElement ? element : /** @type {HTMLInputElement} */ (element).form;
  if (!form) throw wrongKind(element, "a form or in one");
  return form;
}

/** These types write a value that they take in their own way. @param {HTMLInputElement} input */
const isRespelt = ({ type, multiple, value }) => !!value && (type === "datetime-local" || multiple);

/** @param {Element} element */
function press(element) {
  const options = { bubbles: true, cancelable: true, composed: true, view: window };
  for (const phase of ["down", "up"]) {
    element.dispatchEvent(
      new PointerEvent(`pointer${phase}`, { ...options, pointerType: "mouse", isPrimary: true }),
    );
    element.dispatchEvent(new MouseEvent(`mouse${phase}`, options));
  }
  element.dispatchEvent(new PointerEvent("click", options));
}

/** No deed means that the page is already as wanted.
 * @type {Record<string, (element: Element, value: any) => (() => void) | undefined>} */
export const actions = {
  fill(element, value) {
    const text = asText(value);
    if (element instanceof HTMLElement && element.isContentEditable) {
      return () => {
        element.focus();
        getSelection()?.selectAllChildren(element);
        document.execCommand("insertText", false, text);
      };
    }
    const typed =
      element instanceof HTMLInputElement &&
      !/checkbox|radio|file|submit|button|image|reset/.test(element.type);
    if (!(typed || element instanceof HTMLTextAreaElement)) throw wrongKind(element, "a text field");
    if (element.readOnly) throw new Drift("the field is read-only");
    const trial = /** @type {HTMLInputElement} */ (element.cloneNode());
    trial.value = text;
    const altered = /range/.test(element.type)
      ? Number(trial.value) !== Number(text)
      : typed && trial.value.trim().toLowerCase() !== text.trim().toLowerCase() && !isRespelt(trial);
    if (altered || (element.maxLength >= 0 && text.length > element.maxLength))
      throw new Fault(`the ${element.type} field does not take that value`);
    if (element.value === trial.value) return undefined;
    return () => {
      element.focus();
      setValue(element, text);
      element.dispatchEvent(new KeyboardEvent("keyup", { bubbles: true, composed: true }));
    };
  },

  select(element, value) {
    if (!(element instanceof HTMLSelectElement)) throw wrongKind(element, "a <select>");
    const chosen = optionsFor(element, value);
    if ([...element.options].every((each) => each.selected === chosen.includes(each))) return undefined;
    return () => selectOptions(element, (option) => chosen.includes(option));
  },

  check(element, value) {
    const box =
      element instanceof HTMLInputElement && /checkbox|radio/.test(element.type) ? element : undefined;
    if (!box && !element.hasAttribute("aria-checked")) throw wrongKind(element, "a checkbox or radio button");
    if (typeof value !== "boolean") throw new Fault("its value must be true or false");
    if ((box ? box.checked : element.ariaChecked === "true") === value) return undefined;
    if (box?.type === "radio" && !value) throw new Fault("a radio button cannot be cleared. Check another");
    return () => {
      press(element);
      if (box && box.checked !== value) throw new Fault("the page did not let it change");
    };
  },

  click(element) {
    if (isSubmitter(element) && element.form) requireValid(element.form, element);
    return () => press(element);
  },

  submit(element) {
    const form = formOf(element);
    const button = isSubmitter(element) ? element : null;
    requireValid(form, button);
    return () => member(form, "requestSubmit", button);
  },
};
