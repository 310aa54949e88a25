/**
 * What is wrong with a call's input, if anything. In an exported extension no bridge has checked it.
 * `adapters/extension.py` refuses a schema with a keyword that is not checked here.
 */

const MAX_CHARS = 1_000_000;

/** @param {any} value @returns {string} */
const canonical = (value) =>
  JSON.stringify(value, (_, each) =>
    typeOf(each) === "object"
      ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1)))
      : each,
  );

/** @param {unknown} value */
const typeOf = (value) => (value === null ? "null" : Array.isArray(value) ? "array" : typeof value);

/** @type {Record<string, Record<string, (value: any, rule: any) => boolean>>} */
const rules = {
  any: {
    type: (value, rule) =>
      [rule]
        .flat()
        .some((type) => (type === "integer" ? Number.isSafeInteger(value) : type === typeOf(value))),
    enum: (value, rule) => rule.map(canonical).includes(canonical(value)),
    const: (value, rule) => canonical(value) === canonical(rule),
  },
  number: {
    minimum: (value, rule) => value >= rule,
    maximum: (value, rule) => value <= rule,
    exclusiveMinimum: (value, rule) => value > rule,
    exclusiveMaximum: (value, rule) => value < rule,
    multipleOf: (value, rule) => Number((Math.round(value / rule) * rule).toPrecision(15)) === value,
  },
  string: {
    minLength: (value, rule) => [...value].length >= rule,
    maxLength: (value, rule) => [...value].length <= rule,
    pattern: (value, rule) => new RegExp(rule, /\\[pP]\{/.test(rule) ? "u" : "").test(value),
  },
  array: {
    minItems: (value, rule) => value.length >= rule,
    maxItems: (value, rule) => value.length <= rule,
    uniqueItems: (value, rule) => !rule || new Set(value.map(canonical)).size === value.length,
  },
};

/** @param {any} value @param {any} schema @param {string} where @returns {string[]} */
function problems(value, schema, where) {
  if (typeof schema !== "object") return schema === false ? [`${where} is not allowed`] : [];
  const found = Object.entries({ ...rules.any, ...rules[typeOf(value)] })
    .filter(([keyword, holds]) => keyword in schema && !holds(value, schema[keyword]))
    .map(([keyword]) => `${where} breaks the rule ${keyword}: ${JSON.stringify(schema[keyword])}`);
  if (Array.isArray(value))
    return found.concat(value.flatMap((each, i) => problems(each, schema.items, `${where}.${i}`)));
  if (typeOf(value) !== "object") return found;
  const { properties = {}, required = [], additionalProperties: others } = schema;
  for (const key of required) if (!Object.hasOwn(value, key)) found.push(`${where}.${key} is required`);
  return found.concat(
    Object.keys(value).flatMap((key) =>
      problems(value[key], Object.hasOwn(properties, key) ? properties[key] : others, `${where}.${key}`),
    ),
  );
}

/** @param {object} inputSchema @param {unknown} input */
export function check(inputSchema, input) {
  const tooLong = JSON.stringify(input).length > MAX_CHARS;
  const found = tooLong
    ? [`it is past the limit of ${MAX_CHARS} characters`]
    : problems(input, inputSchema, "input");
  const shown = found.slice(0, 20).map((each) => each.slice(0, 300));
  return shown.length
    ? `Invalid input: ${shown.join("; ")}. Nothing ran. Fix the input and call again.`
    : undefined;
}
