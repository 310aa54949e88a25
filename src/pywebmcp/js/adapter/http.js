/** The HTTP step. @import {Http, Query, Scope, Values} from "./plan" */
import { formOf, isSubmitter, optionsFor } from "./actions.js";
import { fetch } from "./activity.js";
import { extract } from "./extract.js";
import { Drift, Fault, quote } from "./faults.js";
import { findAll, findOne, isSignIn, textOf } from "./find.js";
import { evaluate } from "./query.js";
import { address, asText, data, sameOrigin } from "./template.js";

// A field can hide its form's methods.
const { getAttribute } = Element.prototype;

const MAX_BYTES = 32_000_000;

/** @typedef {{url: string, base: string, text: string, page?: Document}} Answer */

/** Unlike DOMParser, this is no Trusted Types sink. It drops scripts, frames and event handlers.
 * @param {string} html @returns {Document} */
function parse(html) {
  return Reflect.get(Document, "parseHTML").call(Document, html, { sanitizer: {} });
}

/** @param {Document} page */
const mainText = (page) => textOf(page.querySelector("main, [role=main]") ?? page.body);

/** @param {Response} response */
async function decode(response) {
  let size = 0;
  const bounded = new TransformStream({
    transform(chunk, controller) {
      size += chunk.length;
      if (size > MAX_BYTES) throw new RangeError();
      controller.enqueue(chunk);
    },
  });
  const bytes = await new Response(response.body?.pipeThrough(bounded)).arrayBuffer().catch((error) => {
    throw size > MAX_BYTES ? new Fault(`the answer is past the limit of ${MAX_BYTES} bytes`) : error;
  });
  const type = response.headers.get("content-type") ?? "";
  const head = type.includes("html") ? new TextDecoder().decode(bytes.slice(0, 1024)) : "";
  return new TextDecoder(/charset=["']?([\w-]+)/i.exec(`${type} ${head}`)?.[1]).decode(bytes);
}

/** @param {URL} url @param {RequestInit} init @param {Scope} scope @param {Http} [spec] @returns {Promise<Answer>} */
async function send(url, init, scope, spec) {
  const writes = !/^(GET|HEAD)$/.test(init.method ?? "GET");
  const request = `${init.method ?? "GET"} ${url.pathname}`;
  let response;
  let text;
  try {
    response = await fetch(url, { ...init, mode: "same-origin", cache: "no-cache" });
    text = await decode(response);
  } catch (error) {
    if (error instanceof Fault) throw error;
    if (init.signal?.aborted) throw new Fault(`${request} got no answer in time`, { unknown: writes });
    // The error does not say whether a redirect was refused.
    const again =
      writes || response ? undefined : await fetch(url, { ...init, redirect: "manual" }).catch(() => {});
    if (again?.type === "opaqueredirect") {
      throw new Fault(`${request} was redirected off the origin, most likely to a sign-in page`, {
        signIn: true,
      });
    }
    throw new Fault(
      `${request} got no answer, was redirected off the origin, or is barred by the page's CSP`,
      { unknown: writes },
    );
  }
  const { status, redirected } = response;
  const page = response.headers.get("content-type")?.includes("html") ? parse(text) : undefined;
  const walled =
    page && (redirected || !response.ok) && isSignIn(page, response.url, redirected, scope.signIn);
  const accepted = response.ok || spec?.accept?.includes(status);
  if (walled || (status === 401 && !accepted))
    throw new Fault(`${request} needs a sign-in`, { signIn: true });
  const complaints = page && spec?.error ? findAll(spec.error, page, scope.values) : [];
  if (complaints.length) throw new Fault(`the site said ${quote(complaints.map(textOf).join(" "))}`);
  if (!accepted)
    throw new Fault(`${request} was answered with HTTP ${status}: ${quote(page ? mainText(page) : text)}`);
  const base = URL.parse(page?.querySelector("base[href]")?.getAttribute("href") ?? "", response.url);
  return { url: response.url, base: base?.href ?? response.url, text, page };
}

/** @param {Answer} answer */
const pageOf = (answer) => answer.page ?? parse(answer.text);

/** @param {URLSearchParams | FormData} target @param {Values | undefined} values */
function overlay(target, values) {
  if (values != null && (typeof values !== "object" || Array.isArray(values)))
    throw new Fault("query and form must be objects");
  for (const [name, value] of Object.entries(values ?? {})) {
    target.delete(name);
    for (const each of [value].flat()) if (each != null) target.append(name, asText(each));
  }
}

/** What a browser would send for a field that was given this value.
 * @param {Element[]} controls those with one name @param {unknown} value */
function entered(controls, value) {
  if (controls[0] instanceof HTMLSelectElement)
    return optionsFor(controls[0], value ?? "").map((each) => each.value);
  const boxes = /** @type {HTMLInputElement[]} */ (controls).filter((each) =>
    /checkbox|radio/.test(each.type),
  );
  if (!boxes.length) return value ?? "";
  if (typeof value === "boolean" && boxes[0].type === "checkbox") {
    // Some frameworks pair a checkbox with a hidden field for "off".
    const hidden = /** @type {HTMLInputElement[]} */ (controls).filter((each) => each.type === "hidden");
    return [...hidden, ...(value ? [boxes[0]] : [])].map((each) => each.value);
  }
  const choices = boxes.map((each) => each.value);
  const wrong = [value].flat().find((each) => !choices.includes(asText(each)));
  if (wrong !== undefined) throw new Drift(`${quote(wrong)} is not among ${quote(choices)}`);
  return value;
}

/** @param {Http} spec @param {Answer} answer @param {Values} values */
function submission(spec, answer, values) {
  const element = findOne(spec.submit ?? {}, pageOf(answer), values);
  const [form, button] = [formOf(element), isSubmitter(element) ? element : null];
  /** @param {string} name */
  const setting = (name) => button?.getAttribute(`form${name}`) ?? getAttribute.call(form, name);
  const method = /^post$/i.test(setting("method") ?? "") ? "POST" : "GET";
  if (method !== (spec.method ?? "GET"))
    throw new Drift(`the form's method is ${method}, and the step's is not`);
  const controls = [...Reflect.get(HTMLFormElement.prototype, "elements", form)];
  const given = Object.entries(data(spec.form, values) ?? {}).map(([name, value]) => {
    const named = controls.filter(
      (each) =>
        each.getAttribute("name") === name && !each.matches(":disabled, [type=file]") && !isSubmitter(each),
    );
    if (!named.length) throw new Drift(`the form has no field ${quote(name)}`);
    return [name, entered(named, value)];
  });
  const fields = new FormData(form, button);
  overlay(fields, Object.fromEntries(given));
  const action = setting("action");
  const url = sameOrigin(action ? new URL(action, answer.base) : new URL(answer.url));
  if (method === "POST" && /multipart/i.test(setting("enctype") ?? "")) return { url, body: fields };
  const pairs = new URLSearchParams(
    [...fields].map(([name, value]) => [
      name,
      typeof value === "string" ? value.replace(/\r?\n/g, "\r\n") : "",
    ]),
  );
  if (method === "GET") url.search = `${pairs}`;
  return { url, body: method === "POST" ? pairs : undefined };
}

/** @param {NonNullable<Http["csrf"]>} source @param {Scope} scope @param {AbortSignal} signal */
async function token({ cookie, css, attribute, url }, scope, signal) {
  const page = url ? pageOf(await send(address(url, scope), { signal }, scope)) : document;
  if (cookie) {
    const pair = document.cookie.split("; ").find((each) => each.startsWith(`${cookie}=`));
    if (!pair) throw new Drift(`there is no cookie ${quote(cookie)} to take the CSRF token from`);
    return decodeURIComponent(pair.slice(cookie.length + 1));
  }
  // Each form of a page may carry the token, and any will do.
  const [element] = findAll({ css }, page, scope.values, true);
  const value = attribute
    ? element?.getAttribute(attribute)
    : (element?.getAttribute("content") ?? element?.getAttribute("value"));
  if (!value) throw new Drift(`css ${quote(css)} gives no CSRF token`);
  return value;
}

/** @param {Http} spec @param {Scope} scope @param {AbortSignal} signal @param {() => void} onSend */
export async function http(spec, scope, signal, onSend) {
  const { values } = scope;
  const headers = new Headers(data(spec.headers, values));
  let url = address(spec.url, scope);
  overlay(url.searchParams, data(spec.query, values));
  /** @type {URLSearchParams | FormData | undefined} */
  let form;
  let json = data(spec.json, values);
  if (spec.submit) ({ url, body: form } = submission(spec, await send(url, { signal }, scope), values));
  else if (spec.form) {
    form = new URLSearchParams();
    overlay(form, data(spec.form, values));
  }
  if (spec.csrf) {
    const [{ header, field = "" }, secret] = [spec.csrf, await token(spec.csrf, scope, signal)];
    if (header) headers.set(header, secret);
    else if (json) json = { ...json, [field]: secret };
    else {
      form ??= new URLSearchParams();
      form.set(field, secret);
    }
  }
  if (json !== undefined && !headers.has("content-type")) headers.set("content-type", "application/json");
  onSend();
  const body = form ?? JSON.stringify(json);
  return valueOf(spec, await send(url, { method: spec.method, headers, body, signal }, scope, spec), values);
}

/** @param {Http} spec @param {Answer} answer @param {Values} values */
function valueOf(spec, answer, values) {
  let value;
  if (spec.extract) value = extract(spec.extract, pageOf(answer), { values, base: answer.base, seen: [] });
  else {
    try {
      value = JSON.parse(answer.text, exactly);
    } catch {
      if (spec.pick) throw new Drift(`the answer is not JSON: ${quote(answer.text)}`);
      return answer.page ? mainText(answer.page) : answer.text;
    }
  }
  return spec.pick ? pick(value, spec.pick, spec.optional) : value;
}

/** An id past 2^53 becomes text, not a wrong number.
 * @param {string} _ @param {unknown} value @param {{source?: string}} [context] */
const exactly = (_, value, context) =>
  typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source ?? "")
    ? context?.source
    : value;

/** @param {unknown} value @param {Query} query */
export function pick(value, query, optional = false) {
  const picked = evaluate(query.tree, value);
  /** @param {unknown} each @returns {boolean} */
  const hollow = (each) =>
    each === null ||
    (typeof each === "object" && Object.keys(each).length > 0 && Object.values(each).every(hollow));
  if (!optional && hollow(picked)) throw new Drift(`${quote(query.text)} finds nothing in ${quote(value)}`);
  return picked;
}
