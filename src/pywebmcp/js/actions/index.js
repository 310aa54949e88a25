/** What `fallback(method, …)` can call. This bundle is sent only to a document that is read or acted on. */
import * as elements from "./elements.js";
import engine from "./engine.js";
import locators from "./locators.js";
import picker from "./picker.js";
import recorder from "./recorder.js";
import results from "./results.js";
import * as snapshot from "./snapshot.js";
import steps from "./steps.js";
import guarded from "./submit-guard.js";

export default {
  ...elements,
  ...snapshot,
  ...engine,
  ...steps,
  ...locators,
  ...results,
  ...guarded,
  ...recorder,
  ...picker,
};
