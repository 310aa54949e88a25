/**
 * Gets an element ready for input, or says why it is not. Actions and adapter steps both use this.
 */
import { isPlainField, screenOf, takesText, textIn } from "../dom/editors.js";
import { formOf, isSubmitter, isTick, objections } from "../dom/forms.js";
import { hasAttribute, matches, tagOf } from "../dom/members.js";
import { shownName } from "../dom/names.js";
import { ancestorsOf } from "../dom/shadow.js";
import { optionsMeant } from "../dom/values.js";
import { isVisible } from "../dom/visibility.js";

/**
 * @typedef {object} Step
 * @property {string} action one of `core/actions.py`, or an adapter's `check` or `submit`
 * @property {string} text
 * @property {string[]} [at] a position in the element: two numbers, each in pixels or with `%`
 * @property {boolean} [framed] the document is a frame's, so what is in its view may be out of the tab's
 * @property {boolean} [scripted] it is an adapter's step, and nobody looks at the page in between
 * @property {string[]} [free] the tools whose forms need nobody's approval
 * @property {"copy" | "cut" | "paste"} [clipboard] what the chord does
 * @property {string} [copied] what the chord pastes
 * @property {number} [files] how many an upload has
 */
/**
 * @typedef {object} Readiness
 * @property {string} [wrong] the action does not fit this kind of element
 * @property {string} [invalid] the element will not take this text
 * @property {string} [unready] that may yet change
 * @property {boolean} [same] the element is as wanted already
 * @property {Element} [element] what the input will reach
 * @property {number} [x]
 * @property {number} [y]
 * @property {boolean} [hovered]
 */

export const PICKED = /^(date|time|month|week|color|range|datetime-local)$/;
const POINTS = /^(click|double_click|right_click|hover|drag|check|upload)$/;
const FRACTIONS = [0.5, 0.25, 0.75, 0.05, 0.95];

/** What only the bridge's own script knows of a page. An exported extension has these defaults. */
export const known = {
  /** @type {(host: Element) => ShadowRoot | null | undefined} */
  shadowOf: (host) => host.shadowRoot,
  /** @type {(field: Element) => boolean} */
  isSecret: () => true,
};

/** A frame that is out of sight gets no animation frames. */
export const nextFrame = () =>
  new Promise((resolve) => {
    requestAnimationFrame(resolve);
    setTimeout(resolve, 100);
  });

/** @param {(root: Document | ShadowRoot) => Element | null} pick */
function innermost(pick) {
  let element = pick(document);
  for (;;) {
    const root = element && known.shadowOf(element);
    const inner = root && pick(root);
    if (!inner || inner === element || inner.getRootNode() !== root) return element;
    element = inner;
  }
}
export const activeElement = () => innermost((root) => root.activeElement);

/** A label in a drawing often lets the pointer through, to the shape that is drawn behind it.
 * @param {Element} element @param {Element | null} hit */
const passesTo = (element, hit) =>
  element instanceof SVGElement &&
  !!hit &&
  !!element.ownerSVGElement?.contains(hit) &&
  !!(element.compareDocumentPosition(hit) & Node.DOCUMENT_POSITION_PRECEDING) &&
  getComputedStyle(element).pointerEvents === "none";

/** What a pointer there would hit, and whether that counts as the element.
 * @param {any} element @param {number} x @param {number} y */
export function probe(element, x, y) {
  const hit = innermost((root) => root.elementFromPoint(x, y));
  const slotted = hit && hit === element.getRootNode().host;
  const reaches = slotted || ancestorsOf(hit).some((each) => each === element || each.control === element);
  return { x, y, hit, reaches: reaches || passesTo(element, hit) };
}

/** @param {Element | null} hit */
export const whyUnreached = (hit) =>
  hit ? `it is covered by: ${tagOf(hit)} ${shownName(hit)}`.trim() : "it is not visible";

/** A position in the root element is one in the viewport. @param {Element} element @param {string[]} at */
export function pointIn(element, at) {
  const isRoot = element === document.documentElement;
  const box = isRoot ? new DOMRect(0, 0, innerWidth, innerHeight) : element.getBoundingClientRect();
  const [x, y] = [box.width, box.height].map(
    (size, axis) => Number.parseFloat(at[axis]) * (at[axis].endsWith("%") ? Math.max(size - 1, 0) / 100 : 1),
  );
  return { x: box.left + x, y: box.top + y };
}

/** The middle of the element. With `anywhere`, another point will do if the middle is covered or hollow.
 * @param {Element} element @param {Step} step @param {boolean} anywhere */
function spotOn(element, { at }, anywhere) {
  const points = at ? [pointIn(element, at)] : [];
  const fractions = anywhere ? FRACTIONS : [0.5];
  const boxes = at ? [] : [...element.getClientRects()].filter((box) => box.width && box.height);
  for (const [down, across] of fractions.flatMap((one) => fractions.map((other) => [one, other]))) {
    for (const box of boxes) {
      const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
      const [right, bottom] = [Math.min(box.right, innerWidth), Math.min(box.bottom, innerHeight)];
      points.push({ x: left + (right - left) * across, y: top + (bottom - top) * down });
    }
  }
  if (anywhere && !at && element instanceof SVGGeometryElement) {
    const middle = element.getPointAtLength(element.getTotalLength() / 2);
    points.push(middle.matrixTransform(element.getScreenCTM() ?? undefined));
  }
  let first;
  for (const { x, y } of points) {
    const spot = probe(element, x, y);
    if (spot.reaches) return spot;
    first ??= spot;
  }
  return first;
}

/** A bar that stays in view may cover one part of the viewport and not another.
 * @param {Element} element @param {Step} step */
function scrollToReach(element, step) {
  if (element === document.documentElement) return;
  /** @type {ScrollLogicalPosition[]} */
  const places = step.at ? ["nearest", "start", "end"] : ["center", "end", "start"];
  for (const block of [...places, places[0]]) {
    element.scrollIntoView({ block, inline: places[0], behavior: "instant" });
    if (spotOn(element, step, true)?.reaches) return;
  }
}

/** What a person sees of an element: an editor's box, or the label that a styled control hides behind.
 * @param {any} element @returns {Element} */
export function bodyOf(element) {
  const box = screenOf(element)?.box;
  if (box) return box;
  const { width, height } = Element.prototype.getBoundingClientRect.call(element);
  if (isTick(element) && (!isVisible(element) || Math.min(width, height) <= 1))
    return [...(element.labels ?? [])].find(isVisible) ?? element;
  const isBoxless = !width && getComputedStyle(element).display === "contents";
  return isBoxless && element.firstElementChild ? bodyOf(element.firstElementChild) : element;
}

/** @param {any} element @returns {HTMLInputElement | undefined} */
export const fileFieldOf = (element) => [element, element.control].find((each) => each?.type === "file");

/** @param {HTMLSelectElement} select @param {string} text */
export const wantedOptions = (select, text) => (select.multiple ? text.split("\n").filter(Boolean) : [text]);

/** @param {any} element */
export const isChecked = (element) => (isTick(element) ? element.checked : element.ariaChecked === "true");

/** @param {HTMLInputElement} field @param {Step} step @returns {string | undefined} */
function invalidText(field, { action, text }) {
  const { type, maxLength } = field;
  if (field.localName === "input" && /[\r\n]/.test(text))
    return "the field does not take that value, since it has one line. Type that, then press Enter";
  if (action === "insert") return PICKED.test(type) ? `use type for this ${type} field` : undefined;
  if (maxLength >= 0 && text.length > maxLength) return `the field takes at most ${maxLength} characters`;
  if (!text || !(PICKED.test(type) || type === "number")) return undefined;
  const trial = /** @type {HTMLInputElement} */ (field.cloneNode());
  trial.value = text;
  const isSame = type === "range" ? Number(trial.value) === Number(text) : !!trial.value;
  if (isSame && (type !== "color" || trial.value === text.toLowerCase())) return undefined;
  return `the ${type} field does not take that value. Write it like 12, 2027-01-31 or 09:30`;
}

/** @param {HTMLSelectElement} select @param {Step} step @returns {Readiness | undefined} */
function choiceProblem(select, { text, scripted }) {
  const chosen = wantedOptions(select, text).map((each) => ({ each, found: optionsMeant(select, each) }));
  const unclear = chosen.find(({ found }) => found.length !== 1);
  if (unclear) {
    const labels = JSON.stringify([...select.options].map((each) => each.label)).slice(0, 300);
    const { each, found } = unclear;
    return {
      unready: `${JSON.stringify(each)} matches ${found.length} of the options ${labels} that are enabled`,
    };
  }
  const isWanted = (/** @type {HTMLOptionElement} */ option) =>
    chosen.some(({ found }) => found[0] === option);
  return scripted && [...select.options].every((each) => each.selected === isWanted(each))
    ? { same: true }
    : undefined;
}

/** All that can be told without looking at where the element is.
 * @param {any} element @param {Step} step @returns {Readiness | undefined} */
function problem(element, step) {
  const { action, text, scripted } = step;
  const wrong = (/** @type {string} */ kind) => ({
    wrong: `it is <${tagOf(element)}>, which is not ${kind}`,
  });
  const types = action === "type" || action === "insert";
  if (types && !takesText(element)) return wrong("a text field");
  if (action === "select" && tagOf(element) !== "select") return wrong("a <select>");
  if (action === "check" && !isTick(element) && !hasAttribute(element, "aria-checked"))
    return wrong("a checkbox or radio button");
  if (action === "submit" && !formOf(element)) return wrong("a form or in one");
  const invalid = types && isPlainField(element) && !screenOf(element) && invalidText(element, step);
  if (invalid) return { invalid };
  if (action === "upload" && (step.files ?? 0) > 1 && fileFieldOf(element)?.multiple === false)
    return { invalid: "the field takes one file" };
  if (/^(scroll|hover|select_text)$/.test(action)) return undefined;
  const isOff = ancestorsOf(element).some((each) => matches(each, "[aria-disabled=true]"));
  if (isOff || matches(element, ":disabled")) return { unready: "it is disabled" };
  if (types && (element.readOnly || element.ariaReadOnly === "true")) return { unready: "it is read-only" };
  if (action === "select") return choiceProblem(element, step);
  if (!scripted) return undefined;
  if (action === "type" && isPlainField(element) && textIn(element) === text) return { same: true };
  if (action === "check" && `${isChecked(element)}` === text) return { same: true };
  if (action === "check" && element.type === "radio" && text === "false")
    return { invalid: "a radio button cannot be cleared. Check another" };
  const button = isSubmitter(element) ? element : null;
  const form = action === "submit" ? formOf(element) : action === "click" && button?.form;
  const violated = form && objections(form, button);
  return violated ? { invalid: `the form is not valid. ${violated}` } : undefined;
}

/** @param {any} element @param {Step} step @param {boolean} glance a second look follows
 * @returns {Promise<Readiness>} */
export async function ready(element, step, glance) {
  const { action } = step;
  const found = problem(element, step);
  if (found) return found;
  // A file field is often hidden behind a button.
  if (action === "upload" && fileFieldOf(element)) return { element };
  const body = bodyOf(element);
  if (!isVisible(body) && !(body === document.body && takesText(body)))
    return { unready: "it is not visible" };
  if (/^(scroll|select_text|submit)$/.test(action)) return { element };
  const hasKeys = /^(press|insert)$/.test(action) && activeElement() === element;
  const scrolls = !hasKeys && (step.framed || !spotOn(body, step, false)?.reaches);
  if (scrolls) scrollToReach(body, step);
  const before = JSON.stringify(body.getBoundingClientRect());
  const points = POINTS.test(action);
  if (scrolls || (points && !glance && action !== "hover")) await nextFrame();
  if (hasKeys) return { element };
  const spot = spotOn(body, step, true);
  // The body of an empty editor in a frame is a thin strip, or has no height at all.
  if (!points && body === document.body) return { element };
  if (!spot?.hit || !spot.reaches) return { unready: whyUnreached(spot?.hit ?? null) };
  if (!points) return { x: spot.x, y: spot.y, element };
  if (matches(spot.hit, "iframe, frame") && action !== "hover")
    return { wrong: "it is a frame. Use a ref inside it, or a position in the screenshot" };
  if (!step.at && action !== "hover" && before !== JSON.stringify(body.getBoundingClientRect()))
    return { unready: "it keeps moving" };
  // In quirks mode, a bare :hover matches only links.
  return { x: spot.x, y: spot.y, hovered: matches(spot.hit, ":not(_):hover"), element: spot.hit };
}
