/** Reading values out of a document. @import {Extract, Values} from "./plan" */
import { isShown } from "../dom/visibility.js";
import { encodingFor, linked, percentDecoded } from "./encoding.js";
import { Drift, quote } from "./faults.js";
import { describe, findAll, findOne, isPlace, textOf } from "./find.js";

/**
 * @typedef {object} Reading
 * @property {Values} values
 * @property {string} base what links are relative to
 * @property {string} [encoding] that of a fetched page
 * @property {Element[]} seen gets the elements that the result came from
 */

// A hyphen or a point that follows a letter or a digit is not the number's own.
const NUMBER = /(?:(?<![\p{L}\d])-\p{Sc}?)?(?:\d+(?:,\d{3}(?!\d))*(?:\.\d+)?|(?<![\p{L}\d.])\.\d+)/gu;

/** @param {unknown} value @returns {boolean} */
const isBlank = (value) =>
  value === null || value === "" || (typeof value === "object" && Object.values(value).every(isBlank));

/** @param {Extract} spec @param {Document} page @param {Reading} reading */
export function extract(spec, page, reading) {
  const value = read(spec, page, reading);
  if (!spec.optional && !Array.isArray(value) && isBlank(value))
    throw new Drift("what it found has no content");
  return value;
}

/** @param {Extract} spec @param {Document | Element} root @param {Reading} reading @returns {unknown} */
function read(spec, root, reading) {
  const { values } = reading;
  if (isPlace(spec)) {
    if (spec.optional && !findAll(spec, root, values, !!spec.attribute).length)
      return spec.list || spec.table ? [] : null;
    root = findOne(spec, root, values, !!spec.attribute);
  } else if (spec.within) root = findOne(spec.within, root, values);
  if (spec.list || spec.table) return rows(spec, root, reading);
  return item(spec, root, reading);
}

/** @param {Extract} spec @param {Document | Element} root @param {Reading} reading @returns {unknown} */
function item(spec, root, reading) {
  if (spec.fields) {
    return Object.fromEntries(
      Object.entries(spec.fields).map(([name, field]) => [name, read(field, root, reading)]),
    );
  }
  const element = root instanceof Document ? root.body : root;
  reading.seen.push(element);
  const whole = spec.attribute ? attribute(spec, element, reading) : content(element);
  const value = spec.pattern && whole !== null ? part(spec, `${whole}`, reading) : whole;
  if (!spec.number || value === null) return value;
  const numbers = `${value}`.replace("−", "-").match(NUMBER);
  const digits = numbers?.length === 1 && numbers[0].replace(/[^-.\d]/g, "");
  if (digits) return Math.abs(+digits) > Number.MAX_SAFE_INTEGER ? digits : +digits;
  if (spec.optional && !numbers) return null;
  throw new Drift(`${quote(value)} does not hold exactly one number`);
}

/** @param {Extract} spec @param {string} whole @param {Reading} reading */
function part({ pattern = "", attribute, optional }, whole, { encoding }) {
  const match = new RegExp(pattern, "ud").exec(whole);
  if (!match && !optional) throw new Drift(`${quote(whole)} does not match ${quote(pattern)}`);
  const found = match && (match[1] ?? match[0]);
  if (!found || attribute?.toLowerCase() !== "href") return found;
  // It is encoded again when it goes into a URL.
  const [start] = match?.indices?.[1] ?? [match?.index];
  const inQuery = /^[^#]*\?[^#]*$/.test(whole.slice(0, start));
  const wanted = inQuery ? encodingFor(encoding) : "utf-8";
  return wanted === "utf-8" ? decodeURIComponent(found) : percentDecoded(found, wanted);
}

/** @param {Extract} spec @param {Element} element @param {Reading} reading */
function attribute({ attribute: name = "", optional }, element, { base, encoding }) {
  if (name.toLowerCase() === "value" && element.matches("input[type=password]")) return null;
  const value = element.getAttribute(name);
  if (value === null && !optional) throw new Drift(`<${element.localName}> has no attribute ${quote(name)}`);
  return value !== null && /^(href|src|action)$/i.test(name)
    ? (linked(value, base, encodingFor(encoding))?.href ?? value)
    : value;
}

/** @param {Element} element */
function content(element) {
  if (element instanceof HTMLSelectElement)
    return [...element.selectedOptions].map((each) => each.text).join(", ");
  if (element instanceof HTMLTextAreaElement) return element.value;
  if (!(element instanceof HTMLInputElement)) return textOf(element);
  if (element.type === "password") return null;
  return /checkbox|radio/.test(element.type) ? element.checked : element.value;
}

/** @param {Extract} spec @param {Document | Element} root @param {Reading} reading */
function rows(spec, root, reading) {
  const { values, seen } = reading;
  const place = spec.list ?? spec.table ?? {};
  const signs = spec.empty ? findAll(spec.empty, root, values) : [];
  const absent = place.within && signs.length && !findAll(place.within, root, values).length;
  const matches = absent ? [] : findAll(place, root, values, !!spec.attribute);
  const table = spec.table && matches.length ? layout(findOne(place, root, values)) : undefined;
  const found = table?.rows ?? matches;
  // "No results" is often drawn as the only row.
  if (signs.length && found.length <= 1 && found.every((row) => signs.some((sign) => row.contains(sign)))) {
    seen.push(...signs);
    return [];
  }
  if (!found.length && !spec.optional) {
    const sign = spec.empty
      ? `nothing matches ${describe(spec.empty, values)} either`
      : "the step has no `empty` to tell that from no results";
    throw new Drift(`${describe(place, values)} gives no rows, and ${sign}`);
  }
  const kept = found.slice(0, spec.limit);
  seen.push(...kept);
  const result = kept.map((row) => (table ? table.read(row) : item(spec, row, reading)));
  if (result.some(isBlank) && root instanceof Document && (root === document || result.every(isBlank))) {
    throw new Drift(`${describe(place, values)} gives rows with no content`);
  }
  return result;
}

/** The cell at each column of each row, with spans written out. @param {HTMLTableElement} table */
function grid(table) {
  /** @type {Map<Element, Element[]>} */
  const rows = new Map([...table.rows].map((row) => [row, []]));
  for (const row of table.rows) {
    let column = 0;
    for (const cell of row.cells) {
      while (rows.get(row)?.[column]) column++;
      /** @type {Element | null} */
      let below = row;
      for (let left = cell.rowSpan || Infinity; left && below; left--, below = below.nextElementSibling) {
        const cells = rows.get(below) ?? [];
        for (let span = 0; span < cell.colSpan; span++) cells[column + span] = cell;
      }
    }
  }
  return rows;
}

/** @param {Element} table */
function layout(table) {
  if (!(table instanceof HTMLTableElement)) throw new Drift(`<${table.localName}> is not a table. Use list`);
  const places = grid(table);
  /** @param {Element} row */
  const cells = (row) => Array.from(places.get(row) ?? [], (cell) => (cell ? textOf(cell) : ""));
  const first = table.rows[0];
  const head = [...(table.tHead?.rows ?? [])].at(-1) ?? (first?.querySelector("td") ? undefined : first);
  const names = head ? cells(head) : [];
  /** @param {number} index */
  const key = (index) =>
    names[index] && names.indexOf(names[index]) === index
      ? names[index]
      : `${names[index] || "column"} ${index + 1}`;
  return {
    rows: [...table.tBodies].flatMap((body) => [...body.rows]).filter((row) => row !== head && isShown(row)),
    /** @param {Element} row */
    read: (row) =>
      Object.fromEntries(
        cells(row).flatMap((text, index) => (text || names[index] || !head ? [[key(index), text]] : [])),
      ),
  };
}
