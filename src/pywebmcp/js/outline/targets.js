/** Decides which elements a person could point at, beyond those whose role says so. */
import { getAttribute, matches } from "../dom/members.js";
import { isRow } from "./lists.js";
import { DRAG, DROP, HOVER } from "./handlers.js";
import { boxOf, isIcon } from "./looks.js";

/**
 * What an element takes over from those around it.
 * @typedef {object} Scope
 * @property {string} cursor its parent's
 * @property {number} distance how many levels up something listens to clicks
 * @property {"" | "row" | "control"} within a row may hold controls of its own, and a button or a link does not
 * @property {Element} [drawing] the large `<svg>` that it is in
 * @property {boolean} [allShapes] the drawing has so few shapes that each is listed
 */
/** @typedef {"" | "handler" | "row" | "icon"} Why */

export const FAR = 99;
const MAX_DISTANCE = 3;
const MOVES = /^(move|grab|all-scroll|\w+-resize)$/;

/** Adds what the cursor tells. @param {number} kinds @param {string} cursor @param {Scope} scope */
export const withCursor = (kinds, cursor, scope) =>
  cursor === scope.cursor ? kinds : kinds | (MOVES.test(cursor) ? DRAG : 0);

/** A listener on most of the page is there for what is in it. @param {Element} element */
export function isBackdrop(element) {
  const { width, height } = boxOf(element);
  return width > 0.8 * innerWidth && height > 0.8 * innerHeight;
}

/** @param {any} element @param {number} kinds @param {string} display @param {Scope} scope @returns {Why} */
export function whyTarget(element, kinds, display, scope) {
  if (kinds & (scope.within ? ~HOVER : ~0)) {
    if (element.localName === "label" && element.control?.checkVisibility()) return "";
    const { width, height } = boxOf(element);
    const isSeen = width || height || display === "contents";
    const isEmptyBox = !(width && height) && !(element instanceof SVGElement) && !element.innerText?.trim?.();
    if (isSeen && !isEmptyBox && (kinds & DROP || element.childElementCount === 0 || !isBackdrop(element)))
      return "handler";
  }
  if (scope.within === "control" || scope.drawing) return "";
  if (scope.distance <= MAX_DISTANCE && isRow(element, display, scope.distance)) return "row";
  return scope.within === "row" && isIcon(element) ? "icon" : "";
}

/** What the pointer can do there, where the role does not say it.
 * @param {Element} element @param {number} kinds @param {string} role */
export function abilities(element, kinds, role) {
  const isPlain = role === "clickable" || matches(element, "a[href], button, input, select, textarea");
  const drags = kinds & DRAG && (role !== "link" || getAttribute(element, "draggable"));
  return [
    drags ? "draggable" : "",
    kinds & DROP && role !== "textbox" ? "takes drops" : "",
    kinds === HOVER && (role === "clickable" || !isPlain) ? "reacts to hover" : "",
  ];
}
