/**
 * A step's way to the input engine: through the bridge if that made the call, and otherwise in the page.
 * @import {Link, Reply, Step, Values} from "./plan"
 */
import { check } from "../input/perform.js";
import { ready } from "../input/ready.js";
import { performInPage } from "../input/synthetic.js";
import { Drift, Fault } from "./faults.js";
import { describe, findOne, isPlace } from "./find.js";

/**
 * @typedef {object} Operator
 * @property {() => Promise<Reply>} ready finds the element, and has no effects
 * @property {() => Promise<Reply>} perform
 * @property {() => Promise<Reply>} check reads the value back
 */

/** Throws what went wrong. @param {Reply} reply @param {Step} step */
export function accepted(reply, step) {
  if (reply.drift) throw new Drift(reply.drift);
  if (reply.fault) throw new Fault(reply.fault);
  const about = (/** @type {string} */ problem) => {
    const subject = describe(step[step.kind], reply.values ?? {}) || "the element with the focus";
    return /^it /.test(problem) ? `${subject} ${problem.slice(3)}` : `${subject}: ${problem}`;
  };
  const drift = reply.wrong ?? reply.unready;
  if (drift) throw new Drift(about(drift));
  const fault = reply.invalid ?? reply.refused ?? reply.failed;
  if (fault) throw new Fault(about(fault));
  return reply;
}

/** @param {Link} link @param {number} at the step's index @param {string} text @returns {Operator} */
export const throughBridge = (link, at, text) => ({
  ready: () => link.ask({ at, wants: "ready", text }),
  perform: () => link.ask({ at, wants: "perform" }),
  check: () => link.ask({ at, wants: "check" }),
});

/** @param {Step} step @param {string} text @param {Values} values @returns {Operator} */
export function inPage(step, text, values) {
  const spec = step[step.kind];
  if (step.frame || step.popup || step.kind === "upload")
    throw new Fault("only the pywebmcp bridge can reach files, frames and popups");
  const action = {
    action: step.kind === "fill" ? "type" : step.kind,
    text,
    at: spec.at?.split(","),
    scripted: true,
  };
  /** @type {Element} */
  let element;
  /** @type {{element: Element, at?: string[]} | undefined} */
  let drop;
  return {
    async ready() {
      element = isPlace(spec) ? findOne(spec, document, values) : (document.activeElement ?? document.body);
      drop = spec.to && { element: findOne(spec.to, document, values), at: spec.to.at?.split(",") };
      return { ...(await ready(element, action, false)), values };
    },
    perform: async () => ({ ...(await performInPage(element, action, drop)), values }),
    check: async () => ({ failed: check(element, action), values }),
  };
}
