/** The HTTP step. @import {Fetched, Http, Query, Scope, Values} from "./plan" */
import { fetch } from "./activity.js";
import { encodingFor, percentDecoded, urlEncoded } from "./encoding.js";
import { extract } from "./extract.js";
import { Drift, Fault, quote } from "./faults.js";
import { findAll, isSignIn, textOf } from "./find.js";
import { evaluate } from "./query.js";
import { overlay, submission } from "./submission.js";
import { address, data } from "./template.js";

const MAX_BYTES = 32_000_000;

/** Unlike DOMParser, this is no Trusted Types sink. It drops scripts, frames and event handlers.
 * @param {string} html @returns {Document} */
function parse(html) {
  return Reflect.get(Document, "parseHTML").call(Document, html, { sanitizer: {} });
}

/** @param {Document} page */
const mainText = (page) => textOf(page.querySelector("main, [role=main]") ?? page.body);

/** Counts on a copy. A body that is itself read as a stream can look aborted to DevTools, and Playwright
 * MCP then waits 5 s for its end. @param {Response} response */
async function bounded(response) {
  let size = 0;
  for await (const chunk of response.clone().body ?? []) {
    size += chunk.length;
    if (size <= MAX_BYTES) continue;
    response.body?.cancel();
    throw new Fault(`the answer is past the limit of ${MAX_BYTES} bytes`);
  }
  return response.arrayBuffer();
}

/** @param {Response} response */
async function decode(response) {
  const bytes = await bounded(response);
  const type = response.headers.get("content-type") ?? "";
  const head = type.includes("html") ? new TextDecoder().decode(bytes.slice(0, 1024)) : "";
  const decoder = new TextDecoder(/charset=["']?([\w-]+)/i.exec(`${type} ${head}`)?.[1]);
  return { text: decoder.decode(bytes), encoding: decoder.encoding };
}

/** @param {URL} url @param {RequestInit} init @param {Scope} scope @param {Http} [spec] @returns {Promise<Fetched>} */
async function send(url, init, scope, spec) {
  const writes = !/^(GET|HEAD)$/.test(init.method ?? "GET");
  const request = `${init.method ?? "GET"} ${url.pathname}`;
  let response;
  let text;
  let encoding;
  try {
    response = await fetch(url, { ...init, mode: "same-origin", cache: "no-cache" });
    ({ text, encoding } = await decode(response));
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
  return { url: response.url, base: base?.href ?? response.url, text, encoding, page };
}

/** @param {Fetched} answer */
const pageOf = (answer) => answer.page ?? parse(answer.text);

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

/** `url.searchParams` would write the whole query again as UTF-8, so the other pairs are kept as they are.
 * @param {Http} spec @param {Scope} scope @param {string} encoding */
function addressOf(spec, scope, encoding) {
  const [url, given] = [address(spec.url, scope, encoding), data(spec.query, scope.values)];
  if (given == null) return url;
  const pairs = new URLSearchParams();
  overlay(pairs, given);
  const kept = url.search
    .slice(1)
    .split("&")
    .filter(
      (pair) => !Object.hasOwn(given, percentDecoded(pair.split("=")[0].replaceAll("+", " "), encoding)),
    );
  url.search = [...kept, urlEncoded(pairs, encoding)].filter(Boolean).join("&");
  return url;
}

/** The encoding of a JSON API, or of another answer that is in the page's. @param {Fetched} answer */
function shownBy({ encoding, page, text }) {
  if (encoding === encodingFor()) return encoding;
  return !page && /^\s*[[{]/.test(text) ? encodingFor(encoding) : undefined;
}

/** A page's links and forms use its encoding, and its scripts call a JSON API in UTF-8.
 * @param {Http} spec @param {Scope} scope @param {AbortSignal} signal @param {() => void} onSend
 * @param {string} [chosen] the step's own encoding */
export async function http(spec, scope, signal, onSend, chosen) {
  const isApi = !spec.submit && (spec.json !== undefined || (spec.pick && !spec.extract));
  const encoding = encodingFor(chosen ?? (isApi ? "utf-8" : undefined));
  let answer = await request(spec, scope, signal, onSend, encoding, chosen);
  const guessed = !chosen && !spec.submit && !spec.method && encodingFor() !== "utf-8";
  const shown = guessed && shownBy(answer);
  if (shown && addressOf(spec, scope, shown).href !== addressOf(spec, scope, encoding).href) {
    // The server most likely read other text than was meant. Only a read is safe to repeat.
    if (!scope.tool.definition.annotations?.readOnlyHint) {
      throw new Fault(
        `the query was sent as ${encoding}, but the answer is ${shown}. ` +
          `Put the one that the server reads beside the step, as in \`encoding: ${shown}\``,
      );
    }
    answer = await request(spec, scope, signal, onSend, shown);
  }
  return valueOf(spec, answer, scope.values);
}

/** @param {Http} spec @param {Scope} scope @param {AbortSignal} signal @param {() => void} onSend
 * @param {string} encoding @param {string} [chosen] */
async function request(spec, scope, signal, onSend, encoding, chosen) {
  const { values } = scope;
  const headers = new Headers(data(spec.headers, values));
  let url = addressOf(spec, scope, encoding);
  /** @type {URLSearchParams | FormData | undefined} */
  let form;
  let json = data(spec.json, values);
  if (spec.submit) {
    const answer = await send(url, { signal }, scope);
    ({ url, body: form, encoding } = submission(spec, pageOf(answer), answer, scope, chosen));
  } else if (spec.form) {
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
  const type = `application/x-www-form-urlencoded;charset=${encoding}`;
  const body =
    form instanceof URLSearchParams
      ? new Blob([urlEncoded(form, encoding)], { type })
      : (form ?? JSON.stringify(json));
  onSend();
  return send(url, { method: spec.method, headers, body, signal }, scope, spec);
}

/** @param {Http} spec @param {Fetched} answer @param {Values} values */
function valueOf(spec, answer, values) {
  let value;
  if (spec.extract)
    value = extract(spec.extract, pageOf(answer), {
      values,
      base: answer.base,
      encoding: answer.encoding,
      seen: [],
    });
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
