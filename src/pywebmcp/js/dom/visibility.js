/** Whether a person can see an element. */
import { checkVisibility, matches } from "./members.js";

export const UNRENDERED = "script, style, template, noscript, [hidden]";

/** @param {Element} element */
export const isLive = (element) => element.ownerDocument === document;

/** @param {Element} element */
export const isVisible = (element) => checkVisibility(element, { visibilityProperty: true });

/** A styled control often hides behind its label. @param {any} control */
export const hasVisibleLabel = (control) =>
  [...(control.labels ?? [])].some((label) => label.checkVisibility());

/** Also for an element with no box of its own, and for one in HTML that was fetched.
 * @param {Element} element @returns {boolean} */
export function isShown(element) {
  if (!isLive(element)) return !element.closest(`${UNRENDERED}, head, input[type=hidden]`);
  if (isVisible(element)) return true;
  if (element instanceof HTMLInputElement && /checkbox|radio/.test(element.type))
    return hasVisibleLabel(element);
  const boxless = matches(element, "option, optgroup") || getComputedStyle(element).display === "contents";
  return boxless && !!element.parentElement && isShown(element.parentElement);
}

/** @param {Element} element */
export const isScrollable = (element, style = getComputedStyle(element)) =>
  /auto|scroll/.test(style.overflowY) && element.scrollHeight > element.clientHeight + 1;
