/** JSON whose numbers keep their digits. @param {string} text @returns {Inspector.Loose} */
export function parse(text) {
  /** @type {(key: string, value: unknown, context?: {source: string}) => unknown} */
  const keep = (_, value, context) =>
    typeof value === "number" && context && `${value}` !== context.source
      ? JSON.rawJSON(context.source)
      : value;
  return JSON.parse(text, keep);
}

/** @param {unknown} value @returns {value is Record<string, Inspector.Loose>} */
export const isObject = (value) =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !JSON.isRawJSON(value);

/** @param {unknown} value */
export const isNumber = (value) => typeof value === "number" || JSON.isRawJSON(value);
