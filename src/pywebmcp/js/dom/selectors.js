/** Makes CSS selectors that still find their element after the page is loaded again. */
import { isButton, isTick } from "./forms.js";
import { getAttribute, tagOf } from "./members.js";

/** @param {ParentNode} root @param {string} selector @returns {any[]} */
export const queryAll = (root, selector) => [
  ...(root instanceof Element ? Element : Document).prototype.querySelectorAll.call(root, selector),
];

/** @param {string} name @param {string | null} value */
export const attributeSelector = (name, value) =>
  `[${name}="${value?.replace(/["\\{\p{Cc}]/gu, (char) => `\\${char.charCodeAt(0).toString(16)} `)}"]`;
/** An id or action with a long number in it is likely to be made anew, or to be a token. @param {string | null} text */
const isStable = (text) => text && !/\d{4}|[\da-f]{8}|[\w-]{41}|[:;?«]|^_r_/i.test(text);

/** A selector that finds only this element, here and in `copy`.
 * @param {Element} element @param {string} [within] @param {Document} [copy] @returns {string} */
export function selectorOf(element, within = "", copy = document) {
  const tag = CSS.escape(tagOf(element));
  if (tag === "body" || tag === "html") return tag;
  const id = getAttribute(element, "id");
  const own = ["name", "action", "role", "aria-label", "placeholder", "type", "method", "class"]
    .filter((name) => isStable(getAttribute(element, name)))
    .map((name) => tag + attributeSelector(name, getAttribute(element, name)));
  const fixed = isTick(element) || isButton(element) ? getAttribute(element, "value") : null;
  const candidates = [
    ...(isStable(id) ? [`#${CSS.escape(id ?? "")}`] : []),
    ...[...own, ...(fixed ? own.map((each) => each + attributeSelector("value", fixed)) : []), tag].map(
      (each) => `${within} ${each}`.trim(),
    ),
  ];
  const found = candidates.find(
    (each) =>
      queryAll(document, each)[0] === element &&
      [document, copy].every((d) => queryAll(d, each).length === 1),
  );
  if (found) return found;
  const parent = /** @type {Element} */ (Reflect.get(Node.prototype, "parentElement", element));
  return `${selectorOf(parent, "", copy)} > ${tag}:nth-of-type(${queryAll(parent, `:scope > ${tag}`).indexOf(element) + 1})`;
}
