/** Messages from this document to the bridge. */

const { stringify } = JSON;
/** @type {(payload: string) => void} */
export const send = Reflect.get(globalThis, settings.channel);
const hideChannel = () => Reflect.deleteProperty(globalThis, settings.channel);
hideChannel();
addEventListener("pageshow", hideChannel);

/** @param {string} id @param {string} event @param {object} [values] */
export const report = (id, event, values = {}) => send(stringify({ id, event, values }));

/** Whether the tools may have changed since they were listed. The bridge lists every new document unasked. */
export let stale = true;

export function noteListed() {
  stale = false;
}

export function changed() {
  if (!stale) send("changed");
  stale = true;
}

/** A tool's return value as the text that the browser would give. @param {unknown} value @returns {string | null} */
export const resultText = (value) =>
  ["undefined", "object", "function"].includes(typeof value) ? (stringify(value) ?? null) : String(value);

/** Whatever was thrown, as a message. @param {any} error */
export function errorText(error) {
  try {
    const named = typeof error?.stack === "string" || error instanceof DOMException;
    if (named) return error.name === "Error" ? `${error.message}` : `${error.name}: ${error.message}`;
    return resultText(error) ?? "";
  } catch {
    return "";
  }
}
