/**
 * Describes what a page tells its user, before a write and after it. `core/feedback.py` compares the two.
 */
import { fieldsOf, nameOf, submitButton } from "../dom/forms.js";
import { closest, getAttribute, matches, member } from "../dom/members.js";
import { clip } from "../dom/names.js";
import { isVisible } from "../dom/visibility.js";
import { report } from "./channel.js";
import * as controls from "./controls.js";

const MAX_TEXTS = 20_000;
const MAX_MESSAGE = 500;
const MAX_MARKS = 200;
const MAX_JSON = 100_000;
const ERROR = /(^|[-_])(errors?|errorlist|errornote|invalid|danger|negative|failure)([-_]|$)/;
const SUCCESS = /(^|[-_])(success|saved|positive)([-_]|$)/;
const MESSAGE = /alert|message|flash|toast|notif|notice|banner|snackbar|errorlist|errornote/;
/** Utility variants, Angular's running state, and classes that only say where an error would go. */
const NO_MARK = /:|^ng-|^no-|boundary|btn|button/;
const DATA = /badge|label|tag|pill|chip|status|^text-(danger|negative|success)$/;
const UNREAD = /^(script|style|template|noscript|textarea|select|head)$/;

/** @param {Element} element @param {string} name */
const attribute = (element, name) => getAttribute(element, name) ?? "";
/** @param {unknown} text */
const brief = (text) => clip(text, MAX_MESSAGE);

/** The calls that are judged by the page, and whether it has been described for them. @type {Map<string, boolean>} */
const watched = new Map();

/** @param {Element} element @returns {string[]} */
const classesOf = (element) =>
  attribute(element, "class")
    .replace(/(?<=[a-z])(?=[A-Z])/g, "-")
    .toLowerCase()
    .split(/\s+/)
    .filter((each) => !NO_MARK.test(each));

/** @param {HTMLFormElement} form @param {string} url of its page @param {Element | null} [button] */
function identify(form, url, button) {
  const action = (button && attribute(button, "formaction")) || attribute(form, "action");
  const fields = fieldsOf(form).filter((each) => each.type !== "hidden");
  return {
    action: URL.parse(action, url)?.pathname ?? "",
    tool: attribute(form, "toolname"),
    names: [...new Set(fields.map(nameOf))],
  };
}

/** @param {ParentNode} root @param {string} url */
function describe(root, url) {
  const live = root === document;
  /** @type {Record<"shown" | "hidden", string[]>} */
  const texts = { shown: [], hidden: [] };
  /** @type {{kind: string, text: string, shown: boolean, prominent: boolean, emptyField: string}[]} */
  const marks = [];
  /** @type {ReturnType<typeof identify>[]} */
  const forms = [];
  let passwords = 0;

  /** @param {Element} element */
  const isShown = (element) => (live ? isVisible(element) : !closest(element, "[hidden]"));

  /** @param {Element} element @param {string[]} classes */
  function kindOf(element, classes) {
    if (matches(element, "a, button, html, body, form, tr")) return "";
    if (attribute(element, "aria-invalid") === "true" || classes.some((each) => ERROR.test(each)))
      return "error";
    if (classes.some((each) => SUCCESS.test(each))) return "success";
    return { alert: "alert", status: "status" }[attribute(element, "role")] ?? "";
  }

  /** @param {Element} element @param {boolean} prominent it is in a form, or in a message to the user */
  function visit(element, prominent) {
    const isForm = element instanceof HTMLFormElement;
    if (!isForm && UNREAD.test(element.localName) && !attribute(element, "aria-invalid")) return;
    if (isForm) forms.push(identify(element, url));
    const isField = element instanceof HTMLInputElement;
    if (isField && element.type === "password" && element.autocomplete !== "new-password")
      passwords += +isShown(element);
    const classes = attribute(element, "class") ? classesOf(element) : [];
    const isMessage = attribute(element, "role") === "alert" || classes.some((each) => MESSAGE.test(each));
    const inner = prominent || isForm || isMessage;
    const [kind, count] = [kindOf(element, classes), marks.length];
    if (isForm || !UNREAD.test(element.localName)) visitChildren(element, element, inner);
    const shadow = live && controls.shadowOf(element);
    if (shadow) visitChildren(shadow, element, inner);
    // A mark around another mark adds nothing.
    if (!kind || marks.length > count || count >= MAX_MARKS) return;
    const name = matches(element, "input, select, textarea") && attribute(element, "name");
    const emptyField = name && live && !Reflect.get(element, "value") ? name : "";
    // Outside a form or a message, a badge or a cell only colours some data.
    if (!inner && (closest(element, "tr") || classes.some((each) => DATA.test(each)))) return;
    const text = name
      ? `${name} is marked as ${kind === "error" ? "invalid" : "valid"}`
      : element.textContent;
    if ((!name || kind === "error") && /\p{L}/u.test(text))
      marks.push({ kind, text: brief(text), shown: isShown(element), prominent: inner, emptyField });
  }

  /** @param {Node} parent @param {Element | null} owner @param {boolean} prominent */
  function visitChildren(parent, owner, prominent) {
    const first = parent instanceof HTMLFormElement ? member(parent, "firstChild") : parent.firstChild;
    for (let node = first; node; node = Reflect.get(Node.prototype, "nextSibling", node)) {
      if (node instanceof Element) visit(node, prominent);
      else if (node instanceof Text && texts.shown.length < MAX_TEXTS && /\S/.test(node.data))
        texts[!owner || isShown(owner) ? "shown" : "hidden"].push(brief(node.data));
    }
  }

  visitChildren(root, null, false);
  const headings = ["title", "h1"].map((tag) => brief(root.querySelector(tag)?.textContent)).join("\n");
  const [shown, hidden] = [texts.shown.join("\n"), texts.hidden.slice(0, MAX_TEXTS).join("\n")];
  return { url, live, shown, hidden, marks, forms, headings, asksPassword: passwords === 1 };
}

/** It runs no script and loads nothing, and Trusted Types allows it. @param {string} html */
function parse(html) {
  /** @type {any} */
  const template = document.createElement("template");
  template.setHTML(html, { sanitizer: {} });
  return template.content;
}

/** @param {string[]} ids @param {string} event @param {object} [values] */
export function tell(ids, event, values) {
  for (const id of ids) report(id, event, values);
}

/** This call has no answer of its own, so the page's feedback will judge it. @param {string} id */
export const watch = (id) => void (watched.has(id) || watched.set(id, false));

/** @param {string} id */
export const watches = (id) => watched.has(id);

/** @param {string} id */
export const forget = (id) => void watched.delete(id);

/** The document as it is now. */
export const page = () => describe(document, location.href);

/** @param {string[]} ids */
export function beforeWrite(ids) {
  const first = ids.filter((id) => watched.get(id) === false);
  for (const id of first) watched.set(id, true);
  if (first.length) tell(first, "observed", { page: describe(document, location.href) });
}

/** @param {string[]} ids @param {HTMLFormElement} form @param {HTMLButtonElement} [button] */
export function beforeSubmit(ids, form, button, url = location.href) {
  if (!ids.length) return;
  for (const id of ids) watched.set(id, true);
  const pressed = button ?? submitButton(form);
  const shown = fieldsOf(form).filter((each) => each.type !== "hidden");
  const facts = {
    ...identify(form, url, button),
    method: ((button && attribute(button, "formmethod")) || attribute(form, "method")).toLowerCase(),
    values: controls.valuesOf(form),
    button: brief(pressed && (attribute(pressed, "aria-label") || pressed.textContent || pressed.value)),
    isSearch: !!closest(form, "search, [role=search]") || (shown.length === 1 && shown[0].type === "search"),
  };
  tell(ids, "observed", { page: describe(member(form, "ownerDocument"), url), form: facts });
}

/** @param {string[]} ids @param {string} url @param {string} finalUrl @param {string} body @param {boolean} isHtml */
export function response(ids, url, finalUrl, body, isHtml) {
  if (isHtml) tell(ids, "response", { url, page: describe(parse(body), finalUrl) });
  else if (body.length <= MAX_JSON) tell(ids, "response", { url, json: body });
}
