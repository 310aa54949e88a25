/** Finding elements, in the page or in HTML that was fetched. @import {Place, Plan, Values} from "./plan" */
import { Drift, Fault, quote } from "./faults.js";
import { roleOf } from "./roles.js";
import { text } from "./template.js";

// A field can hide its form's methods.
const { getAttribute, matches } = Element.prototype;

const SILENT = "script, style, template, noscript, [hidden]";
const BLOCKS =
  "p, div, li, tr, br, pre, dt, dd, h1, h2, h3, h4, h5, h6, section, article, header, footer, ul, ol, table, form";
const NAMED_BY_CONTENT =
  /^(button|link|heading|cell|gridcell|row|rowheader|columnheader|option|tab|menuitem\w*|treeitem|checkbox|radio|switch|tooltip)$/;
const { labelOf, wordsOf } = labels();

/** @param {Element} element */
const isLive = (element) => element.ownerDocument === document;
/** @param {string} words */
export const plain = (words) =>
  words
    .normalize()
    .replace(/\s+/g, " ")
    .replace(/[\s:*]+$/, "")
    .trim()
    .toLowerCase();

/** @param {Element} element @returns {boolean} */
export function isShown(element) {
  if (!isLive(element)) return !element.closest(`${SILENT}, head, input[type=hidden]`);
  if (element.checkVisibility({ visibilityProperty: true })) return true;
  // A styled checkbox hides behind its label.
  if (element instanceof HTMLInputElement && /checkbox|radio/.test(element.type)) {
    return [...(element.labels ?? [])].some((label) => label.checkVisibility());
  }
  const boxless =
    matches.call(element, "option, optgroup") || getComputedStyle(element).display === "contents";
  return boxless && !!element.parentElement && isShown(element.parentElement);
}

/** @param {Node} node @returns {string} */
function unrendered(node) {
  if (node instanceof Text)
    return node.parentElement?.closest("pre") ? node.data : node.data.replace(/\s+/g, " ");
  if (!(node instanceof Element) || matches.call(node, SILENT)) return "";
  if (node instanceof HTMLImageElement) return node.alt;
  const inner = [...node.childNodes].map(unrendered).join("");
  return matches.call(node, BLOCKS)
    ? `\n${inner}\n`
    : matches.call(node, "td, th, option")
      ? `${inner} `
      : inner;
}

/** @param {Element} element */
export function textOf(element) {
  const shown = isLive(element) && element instanceof HTMLElement ? element.innerText : unrendered(element);
  return (
    element.querySelector("pre") || matches.call(element, "pre")
      ? shown.replace(/\n\s*\n/g, "\n")
      : shown.replace(/\s*\n\s*/g, "\n")
  ).trim();
}

/** @param {ParentNode} root @param {string} css @returns {Element[]} */
function query(root, css) {
  const hosts = [root, ...root.querySelectorAll("*")].flatMap(
    (each) => (each instanceof Element && each.shadowRoot) || [],
  );
  return [...root.querySelectorAll(css), ...hosts.flatMap((shadow) => query(shadow, css))];
}

/** @param {Element} element */
function nameOf(element) {
  const caption = matches.call(element, "fieldset, table, figure")
    ? element.querySelector(":scope > :is(legend, caption, figcaption)")
    : NAMED_BY_CONTENT.test(roleOf(element)) && element;
  return (
    labelOf(element) || (caption && wordsOf(caption).trim()) || (getAttribute.call(element, "title") ?? "")
  );
}

/** @param {Place} place */
export const isPlace = (place) => !!(place.css || place.role || place.label || place.text);

/** @param {Place} place @returns {string} */
export function describe({ css, role, label, text, within }) {
  const parts = Object.entries({ css, role, label, text }).filter(([, value]) => value);
  return (
    parts.map(([key, value]) => `${key} ${quote(value)}`).join(", ") +
    (within ? ` within ${describe(within)}` : "")
  );
}

/** With `hidden`, hidden elements count where no visible one matches.
 * @param {Place} place @param {ParentNode} root @param {Values} values @returns {Element[]} */
export function findAll(place, root, values, hidden = false) {
  const scope = place.within ? findOne(place.within, root, values) : root;
  const css = text(place.css ?? "*", values, CSS.escape);
  let found;
  try {
    found = query(scope, css);
  } catch {
    throw new Fault(`${quote(place.css)} is not a CSS selector`);
  }
  const [role, label, words] = [place.role, place.label, place.text].map(
    (each) => each && plain(text(each, values)),
  );
  if (place.role) found = found.filter((each) => roleOf(each) === role);
  if (place.text)
    found = found.filter(
      (each) => plain(each.textContent).includes(words ?? "") && plain(textOf(each)).includes(words ?? ""),
    );
  const shown = found.filter(isShown);
  found = hidden && !shown.length ? found : shown;
  if (place.label)
    found = found.filter((each) => !matches.call(each, "label, legend") && plain(nameOf(each)) === label);
  if (place.css || place.role) return found;
  // A cell or heading takes its name from the control or label inside it.
  const controls = place.label
    ? found.filter((each) => matches.call(each, "input, select, textarea, button, a"))
    : [];
  const all = controls.length ? controls : found;
  // In document order, whatever an element holds comes right after it.
  return all.filter((each, index) => !each.contains(all[index + 1] ?? null));
}

/** @param {Place} place @param {ParentNode} root @param {Values} values @returns {Element} */
export function findOne(place, root, values, hidden = false) {
  const found = findAll(place, root, values, hidden);
  if (found.length === 1) return found[0];
  throw new Drift(`${describe(place)} matches ${found.length} visible elements, and must match exactly one`);
}

/** The same signs as in `core/verdict.py`.
 * @param {Document} page @param {string} url @param {boolean} redirected @param {Plan["signIn"]} signs */
export function isSignIn(page, url, redirected, signs) {
  const atPath = new RegExp(signs.path, "i").test(new URL(url).pathname);
  const titled = new RegExp(signs.title, "i").test(`${page.title}\n${page.querySelector("h1")?.textContent}`);
  const boxes = findAll({ css: "input[type=password]:not([autocomplete=new-password])" }, page, {});
  return boxes.length === 1 ? atPath || titled : atPath && (redirected || titled);
}
