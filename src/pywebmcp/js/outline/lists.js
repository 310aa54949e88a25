/** Recognises the rows of a list, and a list that draws only some of its rows. */
import { getAttribute, matches, querySelector, querySelectorAll } from "../dom/members.js";
import { boxOf } from "./looks.js";

const MAX_NODES = 3000;
const MIN_TEXTS = 5;
const REST = "scroll it for the rest";

/** @param {Element} element */
const firstClass = (element) => getAttribute(element, "class")?.trim().split(/\s/)[0] ?? "";

/** Whether it is one of several alike, for which a listener further out may stand.
 * @param {Element} element @param {string} display @param {number} distance levels below that listener */
export function isRow(element, display, distance) {
  if (matches(element, "li, tr, [role=row], [role=listitem], [role=gridcell]")) return true;
  const parent = element.parentElement;
  if (!parent || element instanceof HTMLFormElement || parent instanceof HTMLFormElement) return false;
  if (element.localName === "td") return !parent.textContent.trim();
  if (distance > 2 || !matches(element, "div, span, a, img")) return false;
  const name = firstClass(element);
  const [first, last] = [parent.firstElementChild, parent.lastElementChild];
  if (first === last || (!name && (display === "inline" || first?.nextElementSibling === last))) return false;
  return [first, last].every((each) => each?.localName === element.localName && firstClass(each) === name);
}

/** Whether it scrolls much further than its content reaches. @param {Element} list */
function scrollsPastContent(list) {
  if (list.scrollHeight < 3 * list.clientHeight) return false;
  const walker = document.createTreeWalker(list, NodeFilter.SHOW_TEXT | NodeFilter.SHOW_ELEMENT);
  const drawn = [];
  for (let count = 0; walker.nextNode(); count++) {
    const node = walker.currentNode;
    if (count > MAX_NODES) return false;
    if (
      node instanceof Text
        ? node.data.trim()
        : /^(img|svg|canvas|video|iframe|textarea)$/i.test(node.nodeName)
    )
      drawn.push(node);
  }
  const range = document.createRange();
  const boxes = drawn
    .map((node) => {
      range.selectNode(node);
      return range.getBoundingClientRect();
    })
    .filter((box) => box.height);
  const reach = Math.max(...boxes.map((box) => box.bottom)) - Math.min(...boxes.map((box) => box.top));
  return boxes.length >= MIN_TEXTS && reach > boxOf(list).height / 2 && reach < list.scrollHeight / 2;
}

/** Says so if a virtual list has more rows than it draws. @param {Element} list @param {boolean} scrolls */
export function missingRows(list, scrolls) {
  const counted = getAttribute(list, "aria-rowcount");
  const item = counted ? null : querySelector(list, "[aria-setsize]");
  const total = Number(counted ?? (item && getAttribute(item, "aria-setsize")));
  if (total) {
    const drawn = querySelectorAll(list, counted ? "tr, [role=row]" : "[aria-setsize]").length;
    if (total > drawn) return `(partly drawn: ${drawn} of ${total} rows; ${REST})`;
    if (total < 0) return `(partly drawn: ${drawn} rows of more; ${REST})`;
  }
  return scrolls && scrollsPastContent(list) ? `(partly drawn: ${REST})` : "";
}
