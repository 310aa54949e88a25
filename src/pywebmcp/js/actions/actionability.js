/**
 * Gets an element ready for input, or says why it is not. The input itself comes from the browser.
 */
import { elements, submitButton } from "../dom/forms.js";
import { getAttribute, matches, querySelectorAll } from "../dom/members.js";
import { tidy } from "../dom/names.js";
import { ancestorsOf } from "../dom/shadow.js";
import { enabledOptions, selectOptions, setValue } from "../dom/values.js";
import { isScrollable, isVisible } from "../dom/visibility.js";
import * as outline from "./snapshot.js";

/**
 * @typedef {object} Step
 * @property {"click" | "type" | "select" | "press" | "scroll"} action
 * @property {string} text
 * @property {boolean} framed the document is a frame's, so what is in its view may be out of the tab's
 * @property {string[]} free the tools whose forms need nobody's approval
 */

const { shadowOf, valuesOf } = injected.controls;
const PICKED = /^(date|time|month|week|color|range|datetime-local)$/;
const CONTROLS = "a, button, summary, label, [role=button], [role=link], [role=menuitem], [onclick]";
const FIELDS = "select, textarea, input:not([type=submit], [type=button], [type=image])";
const CARD = /cc-(number|csc)|card[-_ ]?(num|no\b)|credit[-_ ]?card|\bcv[cv]\b|카드 ?번호/i;
const UNTYPED = /^(checkbox|radio|submit|reset|button|image|file)$/;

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
    const root = element && shadowOf(element);
    const inner = root && pick(root);
    if (!inner || inner === element || inner.getRootNode() !== root) return element;
    element = inner;
  }
}
const activeElement = () => innermost((root) => root.activeElement);

/** What a pointer there would hit, and whether that counts as the element.
 * @param {any} element @param {number} x @param {number} y */
function probe(element, x, y) {
  const hit = innermost((root) => root.elementFromPoint(x, y));
  const slotted = hit && hit === element.getRootNode().host;
  const reaches = slotted || ancestorsOf(hit).some((each) => each === element || each.control === element);
  return { x, y, hit, reaches };
}

/** @param {Element} element */
function spotOn(element) {
  const spots = [...element.getClientRects()]
    .filter((box) => box.width && box.height)
    .map((box) => {
      const x = (Math.max(box.left, 0) + Math.min(box.right, innerWidth)) / 2;
      return probe(element, x, (Math.max(box.top, 0) + Math.min(box.bottom, innerHeight)) / 2);
    });
  return spots.find((each) => each.reaches) ?? spots[0];
}

/** The link or button that this input would set off. @param {any} element @param {Step} step */
export function triggerOf(element, { action, text }) {
  const key = action === "press" ? text.replace("Shift+", "") : "";
  if (action !== "click" && key !== "Enter" && key !== "Space") return {};
  const path = ancestorsOf(element);
  const link = key === "Space" ? undefined : path.find((each) => matches(each, "a[href], area[href]"));
  const button = path
    .map((each) => (each instanceof HTMLLabelElement && each.control) || each)
    .find((each) => matches(each, "button, input") && /^(submit|image|button)$/.test(each.type));
  const implicit = !button && key === "Enter" && element.localName === "input" && element.type !== "reset";
  const form = button?.form ?? (implicit ? element.form : null);
  return {
    link: link && (URL.parse(link.getAttribute("href"), link.baseURI)?.href ?? "about:invalid"),
    form,
    button: button ?? (form && submitButton(form)),
  };
}

/** What the control that this input would set off says, with its form. `core/words.py` weighs that.
 * @param {any} element @param {Step} step */
export function controlOf(element, step) {
  const trigger = triggerOf(element, step);
  if (!("link" in trigger)) return undefined;
  const path = ancestorsOf(element);
  const control = trigger.button ?? path.find((each) => matches(each, CONTROLS)) ?? element;
  const isField = matches(control, FIELDS) || control.isContentEditable || control.control;
  const form = trigger.button?.type === "button" ? null : trigger.form;
  const dialog = path.find((each) => matches(each, "dialog, [role=dialog], [role=alertdialog]"));
  /** @param {string} name */
  const ofForm = (name) => (form && getAttribute(form, name)) ?? "";
  const action = trigger.button?.getAttribute("formaction") ?? ofForm("action");
  const fields = trigger.button?.form ? elements(trigger.button.form) : [];
  const chosen = fields.flatMap((each) =>
    each instanceof HTMLSelectElement ? [...each.selectedOptions] : [],
  );
  const headings = form ? [...querySelectorAll(form, "h1, h2, h3, h4, legend")] : [];
  const context = [ofForm("toolname"), ...[...headings, ...chosen, dialog].map((each) => each?.textContent)];
  return {
    label: isField ? "" : outline.nameOf(control),
    isLink: !!trigger.link && !trigger.button && !/^javascript:|#$/.test(trigger.link),
    form: [ofForm("aria-label"), /\/([a-z_-]+)\/?(\?|$)/i.exec(action)?.[1]].join(" "),
    context: context.join(" ").slice(0, 1000),
    takesCard: fields.some((each) =>
      CARD.test(`${each.getAttribute("autocomplete")} ${each.name} ${each.id} ${outline.nameOf(each)}`),
    ),
    values: form ? valuesOf(form) : {},
  };
}

/** The form whose field, or other part, an element is. @param {any} element */
export const formOf = (element) =>
  ancestorsOf(element)
    .map((each) => (each instanceof HTMLFormElement ? each : each.form))
    .find((each) => each instanceof HTMLFormElement);

/** @param {HTMLSelectElement} select @param {string} text */
const optionsFor = (select, text) =>
  (select.multiple ? text.split("\n").filter(Boolean) : [text]).map((wanted) => {
    const enabled = enabledOptions(select);
    const labelled = enabled.find((each) => tidy(each.label) === wanted.trim());
    return labelled ?? enabled.find((each) => each.value === wanted);
  });

/** @param {any} element @param {Step} step */
function misfit(element, { action, text }) {
  const input = element.localName === "input";
  if (input && element.type === "file") return "Files cannot be chosen";
  if (action === "select" && element.localName !== "select") return "It is not a select: click it";
  if (action !== "type") return;
  if (input ? UNTYPED.test(element.type) : element.localName !== "textarea" && !element.isContentEditable)
    return "It takes no text: use click or select";
  if (input && /[\r\n]/.test(text)) return "It takes one line: type that, then press Enter";
  if (input && text && (PICKED.test(element.type) || element.type === "number")) {
    const trial = element.cloneNode();
    trial.value = text;
    if (trial.value !== text.toLowerCase() && trial.value !== text)
      return `That is no value for this ${element.type} field. Write it like 12, 2027-01-31 or 09:30`;
  }
}

/** @param {number} number @param {Step} step @param {boolean} glance a second look follows */
export async function ready(number, step, glance) {
  /** @type {any} */
  const element = outline.element(number);
  if (!element) return { stale: true };
  const { action, text } = step;
  const wrong = misfit(element, step);
  if (wrong) return { wrong };
  if (!isVisible(element)) return { unready: "it is not visible" };
  if (action === "scroll") return {};
  if (
    ancestorsOf(element).some((each) => matches(each, "[aria-disabled=true]")) ||
    matches(element, ":disabled")
  )
    return { unready: "it is disabled" };
  if (action === "type" && element.readOnly) return { unready: "it is read-only" };
  if (action === "select" && optionsFor(element, text).includes(undefined))
    return { unready: "it has no such option that is enabled" };
  const hasKeys = action === "press" && activeElement() === element;
  const scrolls = !hasKeys && (step.framed || !spotOn(element)?.reaches);
  if (scrolls) element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
  const before = JSON.stringify(element.getBoundingClientRect());
  if (scrolls || !glance) await nextFrame();
  if (hasKeys) return { element };
  const spot = spotOn(element);
  if (!spot?.hit) return { unready: "it is not visible" };
  if (!spot.reaches) return { unready: `it is covered by: ${outline.describe(spot.hit)}` };
  if (before !== JSON.stringify(element.getBoundingClientRect())) return { unready: "it keeps moving" };
  // In quirks mode, a bare :hover matches only links.
  const hovered = matches(spot.hit, ":not(_):hover");
  return { x: spot.x, y: spot.y, hovered, element: action === "click" ? spot.hit : element };
}

/** The number of the element that has the focus. */
export const focused = () => outline.numberOf(activeElement() ?? document.documentElement);

/** A point of a frame's, in this document. @param {number} number @param {number} x @param {number} y */
export function through(number, x, y) {
  const frame = /** @type {HTMLElement | undefined} */ (outline.element(number));
  if (!frame) return { stale: true };
  const [box, style] = [frame.getBoundingClientRect(), getComputedStyle(frame)];
  const scale = box.width / frame.offsetWidth || 1;
  const spot = probe(
    frame,
    box.left + (frame.clientLeft + Number.parseFloat(style.paddingLeft) + x) * scale,
    box.top + (frame.clientTop + Number.parseFloat(style.paddingTop) + y) * scale,
  );
  if (spot.reaches) return { x: spot.x, y: spot.y };
  return { unready: spot.hit ? `it is covered by: ${outline.describe(spot.hit)}` : "it is not visible" };
}

/** Does the part of a step that has no input event, and says what is left: keys, or nothing.
 * @param {number} number @param {Step} step */
export async function begin(number, { action, text }) {
  /** @type {any} */
  const element = number ? outline.element(number) : document.scrollingElement;
  if (!element) return "lost";
  if (action === "scroll") {
    if (!text) element.scrollIntoView({ block: "center", behavior: "instant" });
    const area = ancestorsOf(element).find((each) => isScrollable(each)) ?? document.scrollingElement;
    const far = /top|bottom/.test(text) ? area.scrollHeight : Math.min(area.clientHeight, innerHeight) * 0.8;
    if (text) area.scrollBy({ top: /up|top/.test(text) ? -far : far, behavior: "instant" });
    return "done";
  }
  if (activeElement() !== element) element.focus({ preventScroll: true });
  if (action === "select") {
    const chosen = optionsFor(element, text);
    selectOptions(element, (option) => chosen.includes(option));
    return "done";
  }
  if (action === "type" && PICKED.test(element.type)) {
    setValue(element, text);
    return "done";
  }
  await nextFrame();
  if (activeElement() !== element) return "lost";
  if (action === "type" && element.select) element.select();
  else if (action === "type") getSelection()?.selectAllChildren(element);
  return "keys";
}
