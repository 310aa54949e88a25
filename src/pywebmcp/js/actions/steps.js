/** The parts of an adapter's step that the bridge runs in whichever document the step is for. */
/** @import {Condition, Extract, Place, Values} from "../adapter/plan" */
import { requireShown } from "../adapter/conditions.js";
import { extract } from "../adapter/extract.js";
import { Drift, Fault } from "../adapter/faults.js";
import { findOne } from "../adapter/find.js";
import { numberOf } from "./elements.js";

/** @param {() => unknown} work */
function attempt(work) {
  try {
    return { value: work() };
  } catch (error) {
    if (error instanceof Fault) return { [error instanceof Drift ? "drift" : "fault"]: error.message };
    throw error;
  }
}

export default {
  /** @param {Place} place @param {Values} values @param {boolean} hidden */
  locate: (place, values, hidden) => attempt(() => numberOf(findOne(place, document, values, hidden))),

  /** @param {string} kind @param {Condition & Extract} spec @param {Values} values */
  observe: (kind, spec, values) =>
    attempt(() =>
      kind === "extract"
        ? extract(spec, document, { values, base: document.baseURI, seen: [] })
        : requireShown(kind, spec, values),
    ),
};
