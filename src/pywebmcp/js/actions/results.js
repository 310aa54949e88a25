/** Describes the part of a page that a saved tool returns: as records if it is a list or a table, or else as text.
 * @import {Extract} from "../adapter/plan" */
import { textOf } from "../adapter/find.js";
import { matches } from "../dom/members.js";
import { plain, tidy } from "../dom/names.js";
import { isShown } from "../dom/visibility.js";
import { element as numbered } from "./elements.js";
import { isRow, kindOf, placesOf, ROWS } from "./locators.js";

/** A class of a utility framework says how a part looks, so it is no name for it. */
const STYLE_CLASS = /\.(tw|text|font|bg|flex|truncate|block|inline|d)(-|$)/;
const MAX_FIELDS = 8;
const MAX_CHILDREN = 30;
const CONTROLS =
  "nav, select, [role=navigation], [role=menu], [role=toolbar], [role=tablist], [role=combobox]";

/** Each set of like children, in an element or below it. @param {Element} element @returns {Generator<Element[]>} */
function* listsIn(element) {
  const children = [...element.children].filter((each) => isShown(each) && tidy(each.textContent));
  const shape = (/** @type {Element} */ row) => row.firstElementChild && kindOf(row.firstElementChild);
  for (const rows of Map.groupBy(children, kindOf).values())
    if (matches(rows[0], ROWS) || (isRow(rows[0]) && rows.length > 1 && new Set(rows.map(shape)).size === 1))
      yield rows;
  for (const child of children.slice(0, MAX_CHILDREN)) if (!matches(child, CONTROLS)) yield* listsIn(child);
}

/** The list with the most text. One that shows a value in each row comes first, and any other must be much of the element.
 * @param {Element} element @param {string[]} values */
function rowsIn(element, values) {
  const size = (/** @type {Element[]} */ parts) => parts.reduce((sum, each) => sum + textOf(each).length, 0);
  const hasValue = (/** @type {Element} */ row) =>
    values.some((each) => plain(textOf(row)).includes(plain(each)));
  const lists = [...listsIn(element)]
    .map((rows) => ({ rows, size: size(rows) }))
    .sort((one, other) => other.size - one.size);
  const least = size([element]) / 3;
  return (
    lists.find(({ rows }) => rows.length > 1 && rows.every(hasValue)) ??
    lists.find((each) => each.size >= least)
  )?.rows;
}

/** The named parts that no row has twice. @param {Element[]} rows @returns {Record<string, Extract>} */
function fieldsOf(rows) {
  const parts = [...rows[0].querySelectorAll("[class]")].filter(
    (each) => !each.children.length && tidy(each.textContent),
  );
  const once = (/** @type {string} */ css) => rows.every((row) => row.querySelectorAll(css).length <= 1);
  const named = parts.map(kindOf).filter((css) => css.includes(".") && !STYLE_CLASS.test(css) && once(css));
  const link = ["a[href]", ...[...rows[0].querySelectorAll("a[href]")].map(kindOf)].find(
    (css) => rows[0].querySelector(css) && once(css),
  );
  return {
    ...Object.fromEntries(
      named.slice(0, MAX_FIELDS).map((css) => [css.split(".")[1], { css, optional: true }]),
    ),
    text: {},
    ...(link && { url: { css: link, attribute: "href", optional: true } }),
  };
}

export default {
  /** The steps that read an element as a tool's result. The list must be there, and may have no rows.
   * @param {number} number 0 for the page's main part @param {string[]} values those of the parameters */
  describeResult(number, values) {
    const element = number
      ? numbered(number)
      : (document.querySelector("main, [role=main]") ?? document.body);
    if (!element) return [];
    const tables = matches(element, "table")
      ? [element]
      : [...element.querySelectorAll("table")].filter(isShown);
    const table = number && tables.length === 1 ? tables[0] : undefined;
    const rows = number && !table ? rowsIn(element, values) : undefined;
    const [place] = placesOf(table ?? rows?.[0].parentElement ?? element, false);
    if (!place || !(table || rows)) return place ? [{ extract: place }] : [];
    // With any child as a row, a class that is renamed cannot look like an empty list.
    const isAll = rows?.length === [...(rows?.[0].parentElement?.children ?? [])].filter(isShown).length;
    const list = rows && {
      list: { css: `:scope > ${isAll ? "*" : kindOf(rows[0])}`, within: place },
      fields: fieldsOf(rows),
    };
    return [
      { extract: { ...(list ?? { table: place }), optional: true } },
      ...(table ? [{ wait: place }] : []),
    ].reverse();
  },
};
