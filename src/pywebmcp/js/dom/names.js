/** What elements are called. */
import { getAttribute, matches } from "./members.js";

/** @param {unknown} text */
export const tidy = (text) =>
  text === "" || text === null ? "" : `${text ?? ""}`.trim().replace(/\s{2,}|[^\S ]/g, " ");

/** @param {unknown} text @param {number} length */
export const clip = (text, length) => tidy(text).slice(0, length).toWellFormed();

/** A label's own words, without those of the control that it wraps.
 * @param {Node} node @param {string} [skip] a selector of more elements to leave out @returns {string} */
export function wordsOf(node, skip) {
  if (skip && node instanceof Element && matches(node, skip)) return "";
  if (node instanceof Text) return node.data;
  if (/^(select|textarea|script|style|#comment)$/i.test(node.nodeName)) return "";
  if (node instanceof HTMLImageElement) return ` ${node.alt} `;
  const root = node instanceof Element ? (node.shadowRoot ?? node) : node;
  const slotted = node instanceof HTMLSlotElement ? node.assignedNodes({ flatten: true }) : undefined;
  return [...(slotted ?? root.childNodes)].map((child) => partOf(child, skip)).join("");
}

/** What a node adds to the words of its parent. @param {Node} node @param {string} [skip] */
function partOf(node, skip) {
  if (!(node instanceof Element)) return wordsOf(node);
  const { display } = getComputedStyle(node);
  if (display === "none" || (skip && matches(node, skip)) || matches(node, "[hidden], [aria-hidden=true]"))
    return "";
  const words =
    (!matches(node, "input, select, textarea") && getAttribute(node, "aria-label")) || wordsOf(node, skip);
  return node.localName === "br" || /^(block|flex|grid|table|list)/.test(display) ? ` ${words} ` : words;
}

/** @type {Map<ParentNode, Map<Element | null, HTMLLabelElement[]>>} */
const indexes = new Map();

/** `element.labels` walks the whole document for each control, and slows every later change to it.
 * @param {Element} element */
function labelsOf(element) {
  const root = /** @type {ParentNode} */ (Node.prototype.getRootNode.call(element));
  if (!indexes.has(root)) {
    indexes.set(
      root,
      Map.groupBy(root.querySelectorAll("label"), (label) => label.control),
    );
    queueMicrotask(() => indexes.clear());
  }
  return indexes.get(root)?.get(element) ?? [];
}

/** The words of the elements whose ids an attribute lists. @param {Element} element @param {string} name */
export function referencedText(element, name) {
  const ids = getAttribute(element, name)?.split(/\s+/);
  if (!ids) return "";
  const parts = ids.map((id) =>
    /** @type {Document} */ (Node.prototype.getRootNode.call(element)).getElementById(id),
  );
  return tidy(parts.map((each) => (each ? wordsOf(each) : "")).join(" "));
}

/** @param {Element} element */
export const ariaName = (element) =>
  referencedText(element, "aria-labelledby") || tidy(getAttribute(element, "aria-label"));

/** The name that does not come from the element's content. @param {any} element */
export function labelOf(element) {
  const pressed = element.localName === "input" && /^(submit|reset|button)$/.test(element.type);
  return (
    ariaName(element) ||
    tidy(
      labelsOf(element)
        .map((label) => wordsOf(label))
        .join(" "),
    ) ||
    tidy(pressed ? element.value || element.type : "") ||
    tidy(getAttribute(element, "alt") ?? getAttribute(element, "placeholder")) ||
    tidy(element.localName === "svg" ? element.querySelector("title")?.textContent : "")
  );
}

/** The name, or else the words, that a person knows a control by. @param {Element} element */
export const shownName = (element) =>
  labelOf(element) || tidy(wordsOf(element)).slice(0, 300) || tidy(getAttribute(element, "title"));

/** Text as it is compared: case, spacing and a label's last colon or star do not count. @param {string} words */
export const plain = (words) =>
  words
    .normalize()
    .replace(/\s+/g, " ")
    .replace(/[\s:*]+$/, "")
    .trim()
    .toLowerCase();
