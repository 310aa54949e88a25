/** A step could not be done. */
export class Fault extends Error {
  /** @param {string} message @param {{unknown?: boolean, signIn?: boolean}} [traits] */
  constructor(message, traits = {}) {
    super(message);
    this.traits = traits;
  }
}

/** The page is not as the adapter expects, or not yet. */
export class Drift extends Fault {}

/** @param {unknown} value */
export function quote(value) {
  const text = JSON.stringify(value) ?? "";
  return text.length > 300 ? `${text.slice(0, 300).toWellFormed()}…` : text;
}

/** Our own error results, as opposed to values that look like one. */
const errors = new WeakSet();

/** @param {any} result @param {(text: string) => string} change */
export const withErrorText = (result, change) =>
  errors.has(result)
    ? { ...result, content: [{ type: "text", text: change(result.content[0].text) }] }
    : result;

/** @param {string} text @param {string} status @param {boolean} [signIn] */
export function errorResult(text, status, signIn) {
  const reason = signIn ? { "pywebmcp/reason": "sign_in_required" } : {};
  const result = {
    content: [{ type: "text", text }],
    isError: true,
    _meta: { "pywebmcp/status": status, ...reason },
  };
  errors.add(result);
  return result;
}
