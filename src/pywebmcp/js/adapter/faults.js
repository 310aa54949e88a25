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

/** @param {string} text @param {string} status @param {boolean} [signIn] */
export function errorResult(text, status, signIn) {
  const reason = signIn ? { "pywebmcp/reason": "sign_in_required" } : {};
  return {
    content: [{ type: "text", text }],
    isError: true,
    _meta: { "pywebmcp/status": status, ...reason },
  };
}
