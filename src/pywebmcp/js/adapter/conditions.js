/** What a `wait` or an `assert` step asks of a document. @import {Condition, Values} from "./plan" */
import { Drift, Fault, quote } from "./faults.js";
import { describe, findAll, isPlace, textOf } from "./find.js";
import { shown, text } from "./template.js";

/** @param {string} kind @param {Condition} condition @param {Values} values */
export function requireShown(kind, condition, values) {
  const found = isPlace(condition) ? findAll(condition, document, values) : undefined;
  const atUrl = !condition.url || location.href.includes(text(condition.url, values, encodeURIComponent));
  if ((atUrl && found?.length !== 0) !== !!condition.absent) return undefined;
  const what = [
    found && describe(condition, values),
    condition.url && `url ${quote(shown(condition.url, values))}`,
  ]
    .filter(Boolean)
    .join(" at ");
  const seen = condition.absent && found ? `: ${quote(found.map(textOf).join(" "))}` : "";
  const lead = condition.message
    ? text(condition.message, values)
    : `${what} is ${condition.absent ? "" : "not "}there`;
  throw new (kind === "assert" && (condition.message || condition.absent) ? Fault : Drift)(lead + seen);
}
