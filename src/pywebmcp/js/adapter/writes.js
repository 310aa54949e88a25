/**
 * Judges a call's writes where no bridge does. It follows the rules of `core/verdict.py`, with what a page can see.
 * @import {Plan, Progress, Step, Write} from "./plan"
 */
import { getAttribute, matches } from "../dom/members.js";
import { queryDeep } from "../dom/shadow.js";
import { isShown } from "../dom/visibility.js";
import { Drift, Fault, quote } from "./faults.js";
import { isSignIn, textOf } from "./find.js";

const ERROR =
  /(^|[-_\s])(?<!(ng|no)-)(errors?|errorlist|errornote|invalid|danger|negative|failure)([-_\s]|$)/i;
const SIGNS_OUT = /(log|sign)[-_]?(out|off)/i;
const IN_MESSAGE = "form, [role=alert], [class*=alert], [class*=message], [class*=flash], [class*=toast]";

/** The texts that the page marks as errors now. */
export function errorsShown() {
  return queryDeep(document, "[class]:not(a, button, form, tr, input, select, textarea), [aria-invalid=true]")
    .filter((each) =>
      matches(each, "[aria-invalid=true]")
        ? Reflect.get(each, "value") !== ""
        : ERROR.test((getAttribute(each, "class") ?? "").replace(/\S*(:|btn|button|badge)\S*/g, "")) &&
          each.closest(IN_MESSAGE),
    )
    .filter(isShown)
    .map((each) =>
      matches(each, "[aria-invalid=true]")
        ? `${getAttribute(each, "name") ?? "a field"} is marked as invalid`
        : textOf(each),
    )
    .filter(Boolean);
}

/** The error of an API that answers HTTP 200 to everything. @param {any} body */
export function errorInJson(body) {
  if (!body || typeof body !== "object") return undefined;
  const isSet = (/** @type {any} */ each) =>
    each && typeof each === "object" ? Object.keys(each).length : each;
  const results =
    body.data?.constructor === Object ? Object.values(body.data) : [body.data, body.result, body.id];
  const denies =
    body.ok === false ||
    body.success === false ||
    ("jsonrpc" in body && "error" in body) ||
    results.some((each) => isSet(each?.errors) || isSet(each?.userErrors));
  const complains = isSet(body.errors) || isSet(body.error) || ["error", "fail"].includes(body.status);
  return denies || (complains && !results.some(isSet)) ? quote(body) : undefined;
}

/** @param {Write} write @param {string} sends */
function isMeant({ method, path }, sends) {
  const pattern = sends.replace(/[^\w*]/g, "\\$&").replaceAll("*", "[^/]*");
  return new RegExp(`^${pattern}$`).test(`${method} ${path}`);
}

/** The writes that decide the status. Of a repeated one, the last counts. @param {Progress} progress @param {Step[]} steps */
function deciding({ writes = [] }, steps) {
  const named = steps.flatMap((step) => step.sends ?? []);
  const own = writes.filter((write) =>
    named.length ? named.some((each) => isMeant(write, each)) : write.sameOrigin,
  );
  return [...new Map(own.map((write) => [`${write.step} ${write.method} ${write.path}`, write])).values()];
}

/** Why the site did not accept a write, if it has said so.
 * @param {Progress} progress @param {Step[]} steps @param {Plan["signIn"]} signs */
export function rejection(progress, steps, signs) {
  const writes = deciding(progress, steps);
  for (const { method, path, status = -1, redirectedTo, error } of writes) {
    const request = `${method} ${path}`;
    if (status === 401 || new RegExp(signs.path, "i").test(redirectedTo ?? ""))
      return new Fault(`the site wants a sign-in for ${request}`, { signIn: true });
    if (status >= 400) return new Fault(`the site answered HTTP ${status} to ${request}`);
    if (error) return new Fault(`the site answered ${request} with an error: ${error}`);
    if (!status) return new Fault(`${request} got no answer`, { unknown: true });
  }
  const last = writes.at(-1);
  if (!last?.status || last.effects !== progress.effects.length) return undefined;
  if (
    location.pathname !== last.page &&
    !SIGNS_OUT.test(last.path) &&
    isSignIn(document, location.href, true, signs)
  )
    return new Fault("the site sent the tab to its sign-in page", { signIn: true });
  // Another page may have error messages of its own. There, a later `wait` or `assert` is the better sign.
  if (isChecked(last, steps) && ![last.page, last.path].includes(location.pathname)) return undefined;
  const errors = new Set(errorsShown().filter((each) => !last.errors.includes(each)));
  return errors.size ? new Fault(`the site did not accept it: ${quote([...errors].join(" | "))}`) : undefined;
}

/** @param {Write} write @param {Step[]} steps */
const isChecked = (write, steps) => steps.slice(write.step + 1).some(({ kind }) => /assert|wait/.test(kind));

/** Throws unless each write was accepted, and each step that names one has caused it.
 * @param {Progress} progress @param {Step[]} steps those that were skipped have no `sends` @param {Plan["signIn"]} signs */
export function requireAccepted(progress, steps, signs) {
  const fault = rejection(progress, steps, signs);
  if (fault) throw fault;
  const writes = deciding(progress, steps);
  for (const write of writes) {
    const request = `${write.method} ${write.path}`;
    if (!write.status) throw new Drift(`${request} got no answer`, { unknown: true });
    if (write.cameBack && !isChecked(write, steps))
      throw new Fault(
        `the site answered ${request} with the same page, and no step checks that it was saved`,
        {
          unknown: true,
        },
      );
  }
  for (const [index, { kind, sends }] of steps.entries()) {
    // An `http` step has judged its own request.
    if (sends && kind !== "http" && !writes.some((write) => isMeant(write, sends)))
      throw new Drift(
        `step ${index + 1} (${kind}) should cause ${sends}, but the site accepted no such request`,
      );
  }
}
