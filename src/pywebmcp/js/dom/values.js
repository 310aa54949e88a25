/** Sets controls so that frameworks see the change. @import {Control} from "./forms.js" */
import { isTick } from "./forms.js";
import { plain, tidy } from "./names.js";

/** @param {Element} control */
function announce(control) {
  control.dispatchEvent(new InputEvent("input", { bubbles: true, composed: true }));
  control.dispatchEvent(new Event("change", { bubbles: true }));
}

/** @param {Control} control @param {string | boolean} value */
export function setValue(control, value, key = "value") {
  // React watches the element's own setter, and would take the event for an echo.
  Reflect.set(Object.getPrototypeOf(control), key, value, control);
  announce(control);
}

/** @param {HTMLSelectElement} select */
const enabledOptions = (select) => [...select.options].filter((each) => !each.matches(":disabled"));

/** The enabled options that a text means: by value, else by label. After `label=`, only by label.
 * @param {HTMLSelectElement} select @param {string} text */
export function optionsMeant(select, text) {
  const options = enabledOptions(select);
  const byValue = options.find((each) => each.value === text);
  if (byValue) return [byValue];
  for (const label of [text, text.replace(/^label=/, "")]) {
    const exact = options.filter((each) => tidy(each.label) === tidy(label));
    const found = exact.length ? exact : options.filter((each) => plain(each.label) === plain(label));
    if (found.length) return [...new Map(found.map((each) => [each.value, each])).values()];
  }
  return [];
}

/** Gives the text that chooses an option. Its label will not do where that is another option's value.
 * @param {HTMLSelectElement} select @returns {(option: HTMLOptionElement) => string} */
export function optionName(select) {
  const values = new Set([...select.options].map((each) => each.value));
  return (option) => {
    const label = tidy(option.label);
    return label && label !== option.value && values.has(label) ? `label=${label}` : label;
  };
}

/** @param {HTMLSelectElement} select @param {(option: HTMLOptionElement) => boolean} isChosen */
export function selectOptions(select, isChosen) {
  select.selectedIndex = -1;
  for (const option of select.options) if (isChosen(option)) option.selected = true;
  announce(select);
}

/** @param {HTMLInputElement} input @param {File[]} files */
export function setFiles(input, files) {
  const transfer = new DataTransfer();
  for (const file of files) transfer.items.add(file);
  input.files = transfer.files;
  announce(input);
}

/** @param {Control} control @param {string} state as `stateOf` gives it */
export function setState(control, state) {
  if (control instanceof HTMLSelectElement) {
    const chosen = JSON.parse(state);
    selectOptions(control, (option) => chosen.includes(option.value));
  } else if (!isTick(control)) setValue(control, state);
  else if (control.type === "checkbox" || state === "true") control.click();
  else setValue(control, false, "checked");
}
