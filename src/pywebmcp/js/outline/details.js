/** What follows an element's name in the outline: its value, its state and where it leads. */
import { isPartlyDrawn, takesText, textIn } from "../dom/editors.js";
import { getAttribute, hasAttribute, matches, tagOf } from "../dom/members.js";
import { tidy } from "../dom/names.js";
import { optionName } from "../dom/values.js";
import { sizeOf } from "./looks.js";

const { isPassword, isSecret } = injected.controls;
const MAX_URL = 200;
const MAX_ADDRESSES = 50_000;
const UNREAD = /^(canvas|video|audio|object|embed)$/;
const STATES = ["checked", "selected", "expanded", "pressed", "invalid", "current", "valuenow"];
const HAS_STATE = `:disabled, :user-invalid, [aria-disabled], ${STATES.map((state) => `[aria-${state}]`)}`;

/** A value is a JSON string where its spaces or line breaks would otherwise be lost. @param {string} value */
function exact(value) {
  if (value === tidy(value) && !/^"|\x85/.test(value)) return value;
  const escaped = (/** @type {string} */ each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value).replace(/[^\S ]|\x85/g, escaped);
}

/** @type {Set<HTMLInputElement>} */
export const passwords = new Set();

/** A text field or a whole editor, and not a part of an editor. @param {any} element */
export const isField = (element) =>
  !(element instanceof HTMLFormElement) &&
  takesText(element) &&
  (matches(element, "input, textarea, body") || !element.parentElement?.isContentEditable);

/** What each `href` gave, for as long as the document keeps its address and its base. */
let addresses = { here: "", base: "", shown: /** @type {Map<string, string>} */ (new Map()) };

/** Call it before each walk. Resolving an address takes longer than all the rest of a link's line. */
export function checkAddresses() {
  const [here, base] = [location.href.split("#")[0], document.baseURI];
  if (here !== addresses.here || base !== addresses.base || addresses.shown.size > MAX_ADDRESSES)
    addresses = { here, base, shown: new Map() };
}

/** @param {any} link */
function resolved(link) {
  // In SVG, `href` is an object.
  const whole = (link.href && URL.parse(link.href.baseVal ?? link.href, addresses.base)?.href) || "";
  const url = whole.replace(`${addresses.here}#`, "#").replace(`${location.origin}/`, "/");
  if (!/^(https?:|[/#])/.test(url)) return "";
  return url.length > MAX_URL ? "(left out: a long address)" : url;
}

/** Where a link leads, or "". @param {Element} link */
function addressOf(link) {
  const written = link instanceof HTMLAnchorElement ? getAttribute(link, "href") : null;
  if (written === null) return resolved(link);
  const shown = addresses.shown.get(written) ?? resolved(link);
  addresses.shown.set(written, shown);
  return shown;
}

/** @param {any} element @param {string} role @param {string} label */
export function detailsOf(element, role, label) {
  const details = [];
  const tag = tagOf(element);
  if (tag === "select") {
    const options = [...element.options].filter((each) => !each.hidden);
    const name = optionName(element);
    const shown = options.map((each) => `${each.selected ? "*" : ""}${name(each)}`);
    details.push(`options: ${shown.join(" | ")}`);
  } else if (tag === "input" && /^(checkbox|radio)$/.test(element.type)) {
    if (element.checked) details.push("checked");
  } else if (isSecret(element, label)) {
    passwords.add(element);
    details.push(`${isPassword(element) ? "password" : "secret"}${element.value ? ", filled" : ""}`);
  } else if (isField(element)) {
    if (isPartlyDrawn(element)) details.push("(partly drawn: read this ref for all its text)");
    const value = textIn(element);
    if (value) details.push(`= ${exact(value)}`);
  } else if (/^(input|textarea|progress|meter)$/.test(tag) && role !== "button" && element.value) {
    details.push(`= ${exact(`${element.value}`)}`);
  }
  const address = role === "link" && addressOf(element);
  if (address) details.push(address);
  if (tag === "canvas") details.push(sizeOf(element));
  if (UNREAD.test(tag)) details.push("(left out: what it shows)");
  if (tag === "form" && hasAttribute(element, "toolname"))
    details.push(`tool=${tidy(getAttribute(element, "toolname"))}`);
  if (tag === "label" && element.control?.checked) details.push("checked");
  if (tag === "summary") details.push(`expanded=${!!element.parentNode.open}`);
  if (!matches(element, HAS_STATE)) return details.join(" ");
  for (const state of STATES) {
    const value = getAttribute(element, `aria-${state}`);
    if (value && (value !== "false" || state === "expanded")) details.push(`${state}=${tidy(value)}`);
  }
  if (matches(element, ":disabled, [aria-disabled=true]")) details.push("disabled");
  if (matches(element, ":user-invalid") && !passwords.has(element) && element.validationMessage)
    details.push(`(${tidy(element.validationMessage)})`);
  return details.join(" ");
}
