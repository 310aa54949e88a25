/** What an action's input would set off, so that the bridge can ask for approval first. */
/** @import {Step} from "../input/ready.js" */
import { elements, formOf, submitButton } from "../dom/forms.js";
import { getAttribute, matches, member, querySelectorAll } from "../dom/members.js";
import { shownName } from "../dom/names.js";
import { ancestorsOf } from "../dom/shadow.js";

const { valuesOf } = injected.controls;
/** A drag that ends where it began is a click too. */
const CLICKS = /^(click|double_click|drag|upload)$/;
const CONTROLS = "a, button, summary, label, [role=button], [role=link], [role=menuitem], [onclick]";
const FIELDS = "select, textarea, input:not([type=submit], [type=button], [type=image])";
const DIALOGS = "dialog, [role=dialog], [role=alertdialog], [aria-modal=true], .modal";
const HEADINGS = "h1, h2, h3, h4, h5, h6, legend, [role=heading]";
/** Attributes with which a library sends a request for an element. */
const SENDS = /^(?:data-)?(?:(?:hx|ic)-(post|put|patch|delete)|(?:turbo-|up-)?method)$/;
const COMMAND = /^_?(action|op|cmd|task|method|intent)$/i;
const CARD = /cc-(number|csc)|card[-_ ]?(num|no\b)|credit[-_ ]?card(?![-_ ]?[a-z])|\bcv[cv]\b|카드 ?번호/i;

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

/** The nearest heading that is shown before a control. @param {Element} control */
function headingBefore(control) {
  const root = /** @type {Element} */ (control.getRootNode());
  const headings = /** @type {Element[]} */ ([...root.querySelectorAll(HEADINGS)]);
  return headings.findLast(
    (each) =>
      each.compareDocumentPosition(control) & Node.DOCUMENT_POSITION_FOLLOWING && each.checkVisibility(),
  );
}

/** The request that markup such as `hx-delete` or `data-method` declares. @param {Element} element */
function declaredRequest(element) {
  for (const { name, value } of /** @type {Iterable<Attr>} */ (member(element, "attributes"))) {
    const found = name !== "method" && SENDS.exec(name);
    if (!found) continue;
    const method = found[1] ?? value.toLowerCase();
    if (method !== "get") return { method, url: found[1] ? value : getAttribute(element, "href") };
  }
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
  /** @param {string} name */
  const ofForm = (name) => (form && getAttribute(form, name)) ?? "";
  /** @param {string} name */
  const ofSubmission = (name) => trigger.button?.getAttribute(`form${name}`) ?? ofForm(name);
  const declared = declaredRequest(control) ?? (form ? declaredRequest(form) : undefined);
  const action = declared?.url ?? (form ? ofSubmission("action") || location.href : "");
  const isLink = !!trigger.link && !trigger.button && !declared && !/^javascript:|#$/.test(trigger.link);
  /** @type {any[]} */
  const fields = trigger.button?.form ? elements(trigger.button.form) : [];
  const choices = fields.flatMap((each) => {
    if (each instanceof HTMLSelectElement) return each.multiple ? [] : [each.selectedOptions[0]?.text ?? ""];
    return each.type === "hidden" && COMMAND.test(each.name) ? [each.value] : [];
  });
  const around = [
    path.find((each) => matches(each, DIALOGS)),
    isLink || (isField && !form) ? undefined : headingBefore(control),
    ...(form ? querySelectorAll(form, HEADINGS) : []),
  ];
  const icons = [control, ...querySelectorAll(control, "i, svg, span:empty")].slice(0, 5);
  return {
    words: {
      label: isField ? "" : shownName(control),
      link: isLink ? trigger.link : "",
      method: declared?.method ?? ofSubmission("method").toLowerCase(),
      action: (action && URL.parse(action, document.baseURI)?.href) || "",
      form: ofForm("aria-label"),
      in_search: !!form && ancestorsOf(form).some((each) => matches(each, "search, [role=search]")),
      icon: isField ? "" : icons.map((each) => getAttribute(each, "class") ?? "").join(" "),
      context: [ofForm("toolname"), ...around.map((each) => each?.textContent?.trim().slice(0, 1000) ?? "")],
      choices,
    },
    takesCard: fields.some((each) =>
      [each.getAttribute("autocomplete"), each.name, each.id, shownName(each)].some((name) =>
        CARD.test(name),
      ),
    ),
    values: form ? valuesOf(form) : {},
  };
}

/** The form whose field, or other part, an element is. @param {any} element */
export const formAround = (element) =>
  ancestorsOf(element)
    .map(formOf)
    .find((each) => each instanceof HTMLFormElement);
