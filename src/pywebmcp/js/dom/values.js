/** Sets controls so that frameworks see the change. @import {Control} from "./forms.js" */
import { isTick } from "./forms.js";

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
export const enabledOptions = (select) => [...select.options].filter((each) => !each.matches(":disabled"));

/** @param {HTMLSelectElement} select @param {(option: HTMLOptionElement) => boolean} isChosen */
export function selectOptions(select, isChosen) {
  select.selectedIndex = -1;
  for (const option of select.options) if (isChosen(option)) option.selected = true;
  announce(select);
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
