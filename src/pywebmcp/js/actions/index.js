/** What `fallback(method, …)` can call. This bundle is sent only to a document that is read or acted on. */
import * as elements from "./elements.js";
import engine from "./engine.js";
import locators from "./locators.js";
import * as snapshot from "./snapshot.js";
import results from "./results.js";
import steps from "./steps.js";
import guarded from "./submit-guard.js";

export default { ...elements, ...snapshot, ...engine, ...steps, ...locators, ...results, ...guarded };
