// The entry of /webmcp/tools.js. `scripts/build-js` bundles it into ../dist/tools.js.

import { answerForms } from "./forms.js";
import { follow, register, sync } from "./list.js";
import { options } from "./options.js";
import { announce } from "./page.js";
import { base, failure } from "./request.js";

export { sync };

/** @type {typeof import("./tools.js").configure} */
export function configure(given) {
  if (given.headers && typeof given.headers !== "function")
    throw new TypeError("headers must be a function, as in configure({ headers: () => ({ ... }) }).");
  Object.assign(options, given);
  return sync();
}

/**
 * Registers a tool that runs in the browser alone.
 * @param {ToolDefinition} definition
 * @param {{signal?: AbortSignal, exposedTo?: string[]}} [registration]
 */
export function tool(definition, registration) {
  /** @type {ToolDefinition["execute"]} */
  async function execute(input, call) {
    try {
      const result = await definition.execute(input, call ?? { signal: new AbortController().signal });
      announce(definition.name, input, result);
      return result;
    } catch (/** @type {any} */ error) {
      return failure("failed", "tool_error", `${error?.message || error}`);
    }
  }
  return register({ ...definition, execute }, registration);
}

// A dynamic import inherits this script's nonce, and is no Trusted Types sink.
if (isSecureContext && !document.modelContext) await import(`${base}polyfill.js`);
if (document.modelContext) {
  answerForms();
  follow();
}
