/** Finding elements, in the page or in HTML that was fetched. @import {Place, Plan, Values} from "./plan" */
import { getAttribute, matches } from "../dom/members.js";
import { labelOf, plain, wordsOf } from "../dom/names.js";
import { ariaRole, hasOutlineRole, isImpliedRole, selectorForRole } from "../dom/roles.js";
import { queryDeep } from "../dom/shadow.js";
import { isLive, isShown, UNRENDERED } from "../dom/visibility.js";
import { Drift, Fault, quote } from "./faults.js";
import { shown, text } from "./template.js";

const BLOCKS =
  "p, div, li, tr, br, pre, dt, dd, h1, h2, h3, h4, h5, h6, section, article, header, footer, ul, ol, table, form";
const NAMED_BY_CONTENT =
  /^(button|link|heading|cell|gridcell|row|rowheader|columnheader|option|tab|menuitem\w*|treeitem|checkbox|radio|switch|tooltip)$/;

/** @param {Node} node @returns {string} */
function unrendered(node) {
  if (node instanceof Text)
    return node.parentElement?.closest("pre") ? node.data : node.data.replace(/\s+/g, " ");
  if (!(node instanceof Element) || matches(node, UNRENDERED)) return "";
  if (node instanceof HTMLImageElement) return node.alt;
  const inner = [...node.childNodes].map(unrendered).join("");
  return matches(node, BLOCKS) ? `\n${inner}\n` : matches(node, "td, th, option") ? `${inner} ` : inner;
}

/** @param {Element} element */
export function textOf(element) {
  const shown = isLive(element) && element instanceof HTMLElement ? element.innerText : unrendered(element);
  return (
    element.querySelector("pre") || matches(element, "pre")
      ? shown.replace(/\n\s*\n/g, "\n")
      : shown.replace(/\s*\n\s*/g, "\n")
  ).trim();
}

/** @param {Element} element */
function nameOf(element) {
  const caption = matches(element, "fieldset, table, figure")
    ? element.querySelector(":scope > :is(legend, caption, figcaption)")
    : NAMED_BY_CONTENT.test(ariaRole(element)) && element;
  return labelOf(element) || (caption && wordsOf(caption).trim()) || (getAttribute(element, "title") ?? "");
}

/** The outline names any element by its content. @param {Element} element */
const outlineName = (element) =>
  nameOf(element) || wordsOf(element).trim() || (getAttribute(element, "name") ?? "");

/** @param {Place} place */
export const isPlace = (place) => !!(place.css || place.role || place.label || place.text);

/** @param {Place} place @param {Values} values @returns {string} */
export function describe({ css, role, label, text, within }, values) {
  const parts = Object.entries({ css, role, label, text }).filter(([, value]) => value);
  return (
    parts.map(([key, value = ""]) => `${key} ${quote(shown(value, values))}`).join(", ") +
    (within ? ` within ${describe(within, values)}` : "")
  );
}

/** "Inbox (3)" gives "Inbox", and "Item 1 of 3" gives "Item 1 of". @param {string} text */
export const withoutTotal = (text) => text.replace(/\s*\(\d+\+?\)$|(?<=\d of) \d+$/, "");

/** Whether the words are all the text of the element, or of one visible piece of it.
 * @param {Element} row @param {string} words @param {Place} place */
function hasWholeText(row, words, { total, column }) {
  const element = column ? row.children[column - 1] : row;
  if (!element || !plain(element.textContent).includes(words)) return false;
  const walker = element.ownerDocument.createTreeWalker(
    element,
    NodeFilter.SHOW_TEXT | NodeFilter.SHOW_ELEMENT,
  );
  for (let node = /** @type {Node | null} */ (element); node; node = walker.nextNode()) {
    const holder = node instanceof Element ? node : node.parentElement;
    const own = plain(node.textContent ?? "");
    if ((own === words || (total && withoutTotal(own) === words)) && holder && isShown(holder)) return true;
  }
  return false;
}

/** Several rows may have the same words, as a room has in a list of rooms and in a list of bookings.
 * @param {Place} place @param {Place} within @param {ParentNode} root @param {Values} values @param {boolean} hidden
 * @returns {Element} the only one that holds what is looked for */
function scopeOf(place, within, root, values, hidden) {
  const all = findAll(within, root, values);
  const holds = (/** @type {Element} */ each) =>
    findAll({ ...place, within: undefined }, each, values, hidden).length > 0;
  const holders = all.length > 1 && place.label ? all.filter(holds) : all;
  return holders.length === 1 ? holders[0] : findOne(within, root, values);
}

/** With `hidden`, hidden elements count where no visible one matches.
 * @param {Place} place @param {ParentNode} root @param {Values} values @returns {Element[]} */
export function findAll(place, root, values, hidden = false) {
  const scope = place.within ? scopeOf(place, place.within, root, values, hidden) : root;
  const css = text(place.css ?? "*", values, CSS.escape);
  /** @type {Element[]} */
  let candidates;
  try {
    candidates = queryDeep(scope, css);
  } catch {
    throw new Fault(`${quote(shown(place.css ?? "", values))} is not a CSS selector`);
  }
  const [role, label, words] = [place.role, place.label, place.text].map(
    (each) => each && plain(text(each, values)),
  );
  /** @param {(element: Element) => boolean} hasRole @param {(element: Element) => string} name */
  function narrow(hasRole, name) {
    let found = place.role ? candidates.filter(hasRole) : candidates;
    if (place.exact) found = found.filter((each) => hasWholeText(each, words ?? "", place));
    else if (place.text)
      found = found.filter(
        (each) => plain(each.textContent).includes(words ?? "") && plain(textOf(each)).includes(words ?? ""),
      );
    const visible = found.filter(isShown);
    found = hidden && !visible.length ? found : visible;
    if (place.label)
      found = found.filter((each) => !matches(each, "label, legend") && plain(name(each)) === label);
    return found;
  }
  const mayHave = role ? selectorForRole(role) : "*";
  let found = narrow((each) => matches(each, mayHave) && ariaRole(each) === role, nameOf);
  // ARIA's meaning comes first. The outline's `img` also covers every icon, so such a word needs a label.
  if (role && !found.length && (label || !isImpliedRole(role)))
    found = narrow((each) => hasOutlineRole(each, role), outlineName);
  if ((place.css || place.role) && !place.exact) return found;
  // A cell or heading takes its name from the control or label inside it.
  const controls = place.label
    ? found.filter((each) => matches(each, "input, select, textarea, button, a"))
    : [];
  const all = controls.length ? controls : found;
  // In document order, whatever an element holds comes right after it.
  return all.filter((each, index) => !each.contains(all[index + 1] ?? null));
}

/** @param {Place} place @param {ParentNode} root @param {Values} values @returns {Element} */
export function findOne(place, root, values, hidden = false) {
  const found = findAll(place, root, values, hidden);
  if (found.length === 1) return found[0];
  throw new Drift(
    `${describe(place, values)} matches ${found.length} visible elements, and must match exactly one`,
  );
}

/** The same signs as in `core/verdict.py`.
 * @param {Document} page @param {string} url @param {boolean} redirected @param {Plan["signIn"]} signs */
export function isSignIn(page, url, redirected, signs) {
  const atPath = new RegExp(signs.path, "i").test(new URL(url).pathname);
  const titled = new RegExp(signs.title, "i").test(`${page.title}\n${page.querySelector("h1")?.textContent}`);
  const boxes = findAll({ css: "input[type=password]:not([autocomplete=new-password])" }, page, {});
  return boxes.length === 1 ? atPath || titled : atPath && (redirected || titled);
}
