/** What `fallback(method, …)` can call. This bundle is sent only to a document that is read. */
import * as actionability from "./actionability.js";
import * as snapshot from "./snapshot.js";
import guarded from "./submit-guard.js";

export default { ...snapshot, ...actionability, ...guarded };
