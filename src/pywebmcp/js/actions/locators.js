/**
 * Describes an element so that a saved tool finds it again: by role, name and nearby text, and only then by
 * its markup. Every locator is tried here, and is kept only if it finds this element and no other.
 * @import {Place} from "../adapter/plan"
 */
import { findAll, withoutTotal } from "../adapter/find.js";
import { isTick } from "../dom/forms.js";
import { getAttribute, matches, tagOf } from "../dom/members.js";
import { labelOf, shownName, tidy } from "../dom/names.js";
import { ariaRole } from "../dom/roles.js";
import { selectorOf } from "../dom/selectors.js";
import { ancestorsOf } from "../dom/shadow.js";
import { isShown } from "../dom/visibility.js";
import { element as numbered } from "./elements.js";

const MAX_NAME = 200;
const ROW_TEXTS = 6;
const MAX_OPTIONS = 200;
/** Every action is described, so a huge page must not make it slow. On other pages, a busy machine must not change the result. */
const HUGE_PAGE = { elements: 5000, ms: 60 };
const TIME_LIMIT_MS = 2000;
export const ROWS = "tr, li, article, [role=row], [role=listitem], [role=option], [role=treeitem]";
const SWITCHED_ON = ["[aria-pressed=true]", "[aria-checked=true]:not([role$=radio])", ".checked"];
const REGIONS =
  /^(dialog|alertdialog|menu|listbox|form|search|navigation|toolbar|tablist|tabpanel|region|group|main)$/;
const LIMITS = ["min", "max", "step", "minlength", "maxlength", "pattern"];

const isCount = (text = "") => /^\(?[\d,.]+\+?\)?$/.test(text);

/** In a locator, a dollar sign would begin a parameter. @param {string} text */
const literal = (text) => text.replaceAll("$", "$$$$");

/** The separate texts in an element. @param {Element} element */
function textsIn(element) {
  const [walker, texts] = [document.createTreeWalker(element, NodeFilter.SHOW_TEXT), new Set()];
  while (texts.size < ROW_TEXTS && walker.nextNode()) {
    const [text, parent] = [tidy(walker.currentNode.textContent), walker.currentNode.parentElement];
    const isValue = parent?.isContentEditable || parent?.closest("textarea, select");
    if (text && text.length <= MAX_NAME && parent && !isValue && isShown(parent)) texts.add(text);
  }
  return [...texts].map(literal);
}

/** Its first classes that a person has named, and that are no state. @param {Element} element @param {number} count */
function withClasses(element, count) {
  const names = getAttribute(element, "class")?.trim().split(/\s+/) ?? [];
  const isStable = (/** @type {string} */ name) =>
    /^[a-z][a-z_-]+$/i.test(name) &&
    !/^(css|sc)-|active|select|focus|hover|open|check|current|odd|even|first|last/i.test(name);
  return [CSS.escape(tagOf(element)), ...names.filter(isStable).slice(0, count)].join(".");
}

export const kindOf = (/** @type {Element} */ element) => withClasses(element, 1);

/** One of several like things, or what is made to be one. @param {Element} element */
export const isRow = (element) =>
  matches(element, ROWS) ||
  (kindOf(element).includes(".") &&
    [element.previousElementSibling, element.nextElementSibling].some(
      (each) => each && kindOf(each) === kindOf(element),
    ));

/** What an element is by itself. @param {Element} element @param {boolean} byContent @returns {Place[]} */
function ownPlaces(element, byContent) {
  const role = ariaRole(element).replace(/^(presentation|none|generic)$/, "");
  const kind = role ? { role } : { css: kindOf(element) };
  const isField = matches(element, "input, select, textarea, :read-write");
  const name =
    byContent && !isField ? shownName(element) : labelOf(element) || tidy(getAttribute(element, "title"));
  const texts = byContent && !isField ? textsIn(element) : [];
  const named = name && name.length <= MAX_NAME ? [{ ...kind, label: literal(name) }] : [];
  const worded = texts.map((text) => ({ ...kind, text, exact: true }));
  // A name such as "Issues 5" has a count that will change.
  const counts = texts.length > 1 && texts.some(isCount);
  const beforeTotal = texts.length && withoutTotal(name) !== name && withoutTotal(name);
  return [
    ...(beforeTotal ? [{ ...kind, text: literal(beforeTotal), exact: true, total: true }] : []),
    ...(counts ? worded.filter(({ text }) => !isCount(text)) : []),
    ...named,
    ...(counts ? [] : worded),
  ];
}

/** @param {Place[]} places @param {Element} row @returns {Generator<Place>} */
function* withinRow(places, row) {
  const role = matches(row, ROWS) && ariaRole(row);
  const kinds = role ? [{ role }] : [...new Set([kindOf(row), withClasses(row, 3)])].map((css) => ({ css }));
  const cells = role === "row" ? [...row.children] : [];
  for (const text of textsIn(row)) {
    // Another row may have the same words in another column, such as its owner's name.
    const column = cells.findIndex((cell) => textsIn(cell).includes(text)) + 1;
    for (const kind of kinds)
      for (const each of places)
        yield { ...each, within: { ...kind, text, exact: true, ...(column && { column }) } };
  }
}

/** @param {Element} element @param {boolean} byContent @returns {Generator<Place>} */
function* candidates(element, byContent) {
  const own = ownPlaces(element, byContent);
  yield* own;
  const around = ancestorsOf(element).slice(1, -2);
  const role = ariaRole(element);
  const byRole = role ? [{ role }] : [];
  const below = element.parentElement
    ? [`${withClasses(element.parentElement, 3)} > ${kindOf(element)}`]
    : [];
  const byClass = [...new Set([kindOf(element), withClasses(element, 3), ...below])].map((css) => ({ css }));
  // A name with a number in it, such as "Move item 3", is another in each row.
  const named = own.slice(0, 1);
  const varies = /\d/.test(own[0]?.label ?? own[0]?.text ?? "");
  const inRow = varies ? [...byRole, ...byClass, ...named] : [...named, ...byRole, ...byClass];
  const rows = byContent ? around.slice(0, 8).filter(isRow).slice(0, 2) : [];
  // What only looks like a row may be any part of the layout, so a region says more.
  if (rows[0] && matches(rows[0], ROWS)) yield* withinRow(inRow, /** @type {Element} */ (rows.shift()));
  for (const region of around.filter((each) => REGIONS.test(ariaRole(each))).slice(0, 3)) {
    const label = literal(labelOf(region));
    for (const each of [...own, ...byRole])
      yield { ...each, within: { role: ariaRole(region), ...(label && { label }) } };
  }
  for (const row of rows) yield* withinRow(inRow, row);
  for (const parent of around.slice(0, 6).filter((each) => kindOf(each).includes(".")))
    for (const each of own.slice(0, 2)) yield { ...each, within: { css: kindOf(parent) } };
  if (!own.length) yield* byRole;
}

/** The best first. @param {Element} element @param {boolean} byContent whether its text tells it from others */
export function placesOf(element, byContent) {
  /** @param {Place} place */
  function finds(place) {
    try {
      const found = findAll(place, document, {}, !isShown(element));
      return found.length === 1 && found[0] === element;
    } catch {
      return false;
    }
  }
  const isHuge = document.getElementsByTagName("*").length > HUGE_PAGE.elements;
  const start = performance.now();
  /** One locator for each set of words is enough. @type {Map<string, Place>} */
  const kept = new Map();
  for (const place of candidates(element, byContent)) {
    const words = place.within?.text ?? place.label ?? place.text ?? "";
    if (!kept.has(words) && finds(place)) kept.set(words, place);
    if (performance.now() - start > (isHuge ? HUGE_PAGE.ms * (kept.size ? 1 : 5) : TIME_LIMIT_MS)) break;
  }
  // A number or a sign beside an element is more often a line or a count than its name.
  const isWeak = (/** @type {string} */ words) => +/^\P{L}+$/u.test(words);
  if (kept.size)
    return [...kept].sort(([one], [other]) => isWeak(one) - isWeak(other)).map(([, place]) => place);
  const css = element.getRootNode() === document ? [literal(selectorOf(element))] : [];
  const byMarkup = [...css.filter((each) => !each.includes(":nth")), kindOf(element), ...css];
  return [byMarkup.map((each) => ({ css: each })).find(finds)].filter((each) => each !== undefined);
}

/** The selector by which a toggle shows that it is on. @param {Element | undefined} element */
const switchedOn = (element) => (element && SWITCHED_ON.find((css) => matches(element, css))) ?? "";

/** A dialog or a banner. @param {Element} element */
const isOverlay = (element) =>
  /dialog$/.test(ariaRole(element)) || getComputedStyle(element).position === "fixed";

/** The one around the element that was described last. @type {{number: number, element?: Element} | undefined} */
let overlay;

/** What a parameter needs to know of its control. @param {any} element */
const fieldOf = (element) => ({
  type: typeof element.type === "string" ? element.type : "text",
  label: labelOf(element),
  one_line: element.localName === "input" && /^(text|search|email|url)$/.test(element.type),
  multiple: element.type === "select-multiple",
  limits: Object.fromEntries(
    LIMITS.map((name) => [name, getAttribute(element, name)]).filter(([, value]) => value),
  ),
  options: [...(element.localName === "select" ? element.options : [])]
    .filter((each) => !each.disabled)
    .slice(0, MAX_OPTIONS)
    .map((each) => [each.value, tidy(each.label)]),
});

export default {
  hasCardNumber: injected.controls.hasCardNumber,

  /** @param {number} number */
  describeTarget(number) {
    /** @type {any} */
    const element = numbered(number);
    if (!element) return { places: [] };
    overlay = { number, element: ancestorsOf(element).slice(1).find(isOverlay) };
    const box = [element, element.control].find((each) => each && isTick(each));
    return {
      places: placesOf(element, true),
      field: fieldOf(element),
      on: switchedOn(element),
      checks: box && (box.type === "radio" || !box.checked),
    };
  },

  /** What a click has done to the element that was described last. @param {number} number */
  afterClick: (number) => ({
    on: switchedOn(numbered(number)),
    dismissed: overlay?.number === number && !!overlay.element && !isShown(overlay.element),
  }),

  /** Changes when the page stores something in the browser, which is a write that no request shows. */
  storageDigest() {
    let digest = 0;
    try {
      // Analytics rewrite their cookies on every page, and begin their names with an underscore.
      const cookies = document.cookie.split("; ").filter((each) => !each.startsWith("_"));
      const text = JSON.stringify([cookies.sort(), Object.entries(localStorage).sort()]);
      for (let at = 0; at < text.length; at++) digest = (digest * 31 + text.charCodeAt(at)) | 0;
    } catch {}
    return digest;
  },
};
