/** JMESPath, run from the tree that Python's `jmespath` parsed. @import {Tree} from "./plan" */
import { Drift, quote } from "./faults.js";

/** @param {unknown} value */
function kind(value) {
  if (value == null) return "null";
  return Array.isArray(value) ? "array" : typeof value;
}

/** @param {any} value */
export const isTrue = (value) =>
  value === 0 || (!!value && (typeof value !== "object" || Object.keys(value).length > 0));

/** @param {any} a @param {any} b @returns {boolean} */
function same(a, b) {
  if (kind(a) !== kind(b)) return false;
  if (!a || typeof a !== "object") return a === b;
  const keys = Object.keys(a);
  return (
    keys.length === Object.keys(b).length &&
    keys.every((key) => Object.hasOwn(b, key) && same(a[key], b[key]))
  );
}

/** Text goes by code point, where JavaScript's own order is by UTF-16 unit. @param {any} a @param {any} b */
function order(a, b) {
  if (typeof a === "number") return a - b;
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}

/** Gives `value`, if it is of one of these kinds. @param {string} kinds @param {any} value @returns {any} */
function need(kinds, value) {
  if (kinds.includes(kind(value))) return value;
  throw new Drift(`JMESPath expected ${kinds}, and got ${quote(value)}`);
}

/** @param {string} kinds @param {unknown} list @returns {any[]} */
const needAll = (kinds, list) => need("array", list).map((/** @type {any} */ each) => need(kinds, each));

/** @param {unknown} list @param {unknown} key @param {number} direction @returns {any[]} */
function ranked(list, key = (/** @type {unknown} */ each) => each, direction = 1) {
  const items = need("array", list);
  const keys = needAll("number or string", items.map(need("function", key)));
  needAll(kind(keys[0]), keys);
  return [...keys.keys()].sort((a, b) => direction * order(keys[a], keys[b])).map((at) => items[at]);
}

/** @param {unknown} list */
const sum = (list) => needAll("number", list).reduce((total, each) => total + each, 0);

/** The loader has checked the names and the numbers of arguments. @type {Record<string, (...args: any[]) => unknown>} */
const FUNCTIONS = {
  abs: (a) => Math.abs(need("number", a)),
  avg: (a) => (need("array", a).length ? sum(a) / a.length : null),
  ceil: (a) => Math.ceil(need("number", a)),
  contains: (a, b) =>
    Array.isArray(a)
      ? a.some((each) => same(each, b))
      : need("array or string", a).includes(need("string", b)),
  ends_with: (a, b) => need("string", a).endsWith(need("string", b)),
  floor: (a) => Math.floor(need("number", a)),
  join: (a, b) => needAll("string", b).join(need("string", a)),
  keys: (a) => Object.keys(need("object", a)),
  length: (a) => (kind(a) === "object" ? Object.keys(a) : [...need("array, object or string", a)]).length,
  map: (a, b) => need("array", b).map(need("function", a)),
  max: (a) => ranked(a, undefined, -1)[0],
  max_by: (a, b) => ranked(a, b, -1)[0],
  merge: (...all) => Object.fromEntries(needAll("object", all).flatMap(Object.entries)),
  min: (a) => ranked(a)[0],
  min_by: (a, b) => ranked(a, b)[0],
  not_null: (...all) => all.find((each) => each !== null),
  reverse: (a) =>
    typeof a === "string" ? [...a].reverse().join("") : [...need("array or string", a)].reverse(),
  sort: (a) => ranked(a),
  sort_by: ranked,
  starts_with: (a, b) => need("string", a).startsWith(need("string", b)),
  sum,
  to_array: (a) => (Array.isArray(a) ? a : [a]),
  to_number(a) {
    if (typeof a === "number") return a;
    return typeof a === "string" && /^[-+]?[\d.][-+\d.e]*$/i.test(a.trim()) && Number.isFinite(+a)
      ? +a
      : null;
  },
  to_string: (a) => (typeof a === "string" ? a : JSON.stringify(a)),
  type: kind,
  values: (a) => Object.values(need("object", a)),
};

/** @param {string} operator @param {unknown} a @param {unknown} b */
function compare(operator, a, b) {
  if (operator === "eq" || operator === "ne") return same(a, b) === (operator === "eq");
  if (kind(a) !== kind(b) || !/number|string/.test(kind(a))) return null;
  const sign = order(a, b);
  return sign ? sign < 0 === operator.startsWith("lt") : operator.endsWith("e");
}

/** @param {unknown[]} list @param {(number | null)[]} bounds */
function slice(list, [start, stop, stride]) {
  const step = stride ?? 1;
  if (!step) throw new RangeError("a JMESPath slice cannot have a step of 0");
  const ahead = step > 0;
  const flip = (/** @type {number | null} */ bound) => (bound === null ? undefined : ahead ? bound : ~bound);
  return (ahead ? list : [...list].reverse())
    .slice(flip(start), flip(stop))
    .filter((_, at) => at % step === 0);
}

/** @param {Tree} tree @param {any} value @returns {any} */
export const evaluate = (tree, value) => apply(tree, value ?? null) ?? null;

/** @param {Tree} tree @param {any} value @returns {unknown} */
function apply({ type, value: own, children }, value) {
  const part = (/** @type {number} */ at, on = value) => evaluate(children[at], on);
  const parts = () => children.map((each) => evaluate(each, value));
  /** @param {unknown} list */
  const project = (list) =>
    Array.isArray(list)
      ? list
          .filter((each) => !children[2] || isTrue(evaluate(children[2], each)))
          .map((each) => evaluate(children[1], each))
          .filter((each) => each !== null)
      : null;
  switch (type) {
    case "current":
    case "identity":
      return value;
    case "literal":
      return own;
    case "field":
      return kind(value) === "object" && Object.hasOwn(value, own) ? value[own] : null;
    case "index":
      return Array.isArray(value) ? value.at(own) : null;
    case "slice":
      return Array.isArray(value) ? slice(value, children) : null;
    case "subexpression":
    case "index_expression":
    case "pipe":
      return children.reduce((on, each) => evaluate(each, on), value);
    case "projection":
    case "filter_projection":
      return project(part(0));
    case "value_projection": {
      const object = part(0);
      return kind(object) === "object" ? project(Object.values(object)) : null;
    }
    case "flatten": {
      const list = part(0);
      return Array.isArray(list) ? list.flat() : null;
    }
    case "multi_select_list":
      return value === null ? null : parts();
    case "multi_select_dict":
      return value === null ? null : Object.fromEntries(parts());
    case "key_val_pair":
      return [own, part(0)];
    case "and_expression":
    case "or_expression": {
      const first = part(0);
      return isTrue(first) === (type === "or_expression") ? first : part(1);
    }
    case "not_expression":
      return !isTrue(part(0));
    case "comparator":
      return compare(own, part(0), part(1));
    case "expref":
      return (/** @type {unknown} */ on) => evaluate(children[0], on);
    case "function_expression":
      return FUNCTIONS[own](...parts());
  }
  throw new TypeError(`JMESPath's ${type} is not supported`);
}
