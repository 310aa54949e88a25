/** What an action's input would set off, so that the bridge can ask for approval first. */
/** @import {Step} from "../input/ready.js" */
import { elements, formOf, submitButton } from "../dom/forms.js";
import { getAttribute, matches, querySelectorAll } from "../dom/members.js";
import { shownName } from "../dom/names.js";
import { ancestorsOf } from "../dom/shadow.js";

const { valuesOf } = injected.controls;
/** A drag that ends where it began is a click too. */
const CLICKS = /^(click|double_click|drag|upload)$/;
const CONTROLS = "a, button, summary, label, [role=button], [role=link], [role=menuitem], [onclick]";
const FIELDS = "select, textarea, input:not([type=submit], [type=button], [type=image])";
const CARD = /cc-(number|csc)|card[-_ ]?(num|no\b)|credit[-_ ]?card|\bcv[cv]\b|카드 ?번호/i;

/** The link or button that this input would set off. @param {any} element @param {Step} step */
export function triggerOf(element, { action, text }) {
  const key = action === "press" ? text.split("+").at(-1) : "";
  if (!CLICKS.test(action) && key !== "Enter" && key !== "Space") return {};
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
    label: isField ? "" : shownName(control),
    isLink: !!trigger.link && !trigger.button && !/^javascript:|#$/.test(trigger.link),
    form: [ofForm("aria-label"), /\/([a-z_-]+)\/?(\?|$)/i.exec(action)?.[1]].join(" "),
    context: context.join(" ").slice(0, 1000),
    takesCard: fields.some((each) =>
      CARD.test(`${each.getAttribute("autocomplete")} ${each.name} ${each.id} ${shownName(each)}`),
    ),
    values: form ? valuesOf(form) : {},
  };
}

/** The form whose field, or other part, an element is. @param {any} element */
export const formAround = (element) =>
  ancestorsOf(element)
    .map(formOf)
    .find((each) => each instanceof HTMLFormElement);
