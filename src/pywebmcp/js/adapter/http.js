/** The HTTP step. @import {Fetched, Http, Query, Scope, Values} from "./plan" */
import { fetch } from "./activity.js";
import { encodingFor, percentDecoded, urlEncoded } from "./encoding.js";
import { extract } from "./extract.js";
import { Drift, Fault, quote } from "./faults.js";
import { findAll, isSignIn, textOf } from "./find.js";
import { evaluate } from "./query.js";
import { secretsOf } from "./secrets.js";
import { overlay, submission } from "./submission.js";
import { address, data, isOwn, reachable, shown, shownUrl } from "./template.js";
import { cookieValue, pageToken } from "./tokens.js";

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
  const request = `${init.method ?? "GET"} ${shownUrl(url)}`;
  const hide = (/** @type {string} */ said) => secretsOf(scope.values)?.outOfAnswer(said) ?? said;
  let response;
  let text;
  let encoding;
  try {
    // A page cannot see where a redirect leads before it is followed, so only its own origin's are.
    /** @type {RequestInit} */
    const reach = isOwn(url) ? { mode: "same-origin" } : { mode: "cors", redirect: "manual" };
    response = await fetch(url, { ...init, ...reach, cache: "no-cache" });
    if (response.type === "opaqueredirect") {
      throw new Fault(
        `${request} was answered with a redirect, which is followed only on the page's own origin. ` +
          "Give the final URL, or sign in if the site asks for that",
        { unknown: writes },
      );
    }
    ({ text, encoding } = await decode(response));
    text = hide(text);
  } catch (error) {
    if (error instanceof Fault) throw error;
    if (init.signal?.aborted) throw new Fault(`${request} got no answer in time`, { unknown: writes });
    if (!isOwn(url)) {
      throw new Fault(
        `${request} got no answer that the page may read. That server must allow ${location.origin}` +
          `${init.credentials === "include" ? " and its cookies" : ""} by CORS, and the page's CSP must allow that server`,
        { unknown: writes },
      );
    }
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
  return { url: hide(response.url), base: hide(base?.href ?? response.url), text, encoding, page };
}

/** @param {Fetched} answer */
const pageOf = (answer) => answer.page ?? parse(answer.text);

/** @param {NonNullable<Http["csrf"]>} source @param {Scope} scope @param {RequestInit} init */
async function csrfToken({ cookie, css = "", attribute, url }, scope, init) {
  const page = url ? pageOf(await send(address(url, scope, undefined, reachable), init, scope)) : document;
  if (cookie) {
    const value = cookieValue(cookie);
    if (value === undefined)
      throw new Drift(`there is no cookie ${quote(cookie)} to take the CSRF token from`);
    return value;
  }
  // Each form of a page may carry the token, and any will do.
  const [element] = findAll({ css }, page, scope.values, true);
  const value = attribute
    ? element?.getAttribute(attribute)
    : (element?.getAttribute("content") ?? element?.getAttribute("value"));
  if (!value) throw new Drift(`css ${quote(shown(css, scope.values))} gives no CSRF token`);
  return value;
}

/** `url.searchParams` would write the whole query again as UTF-8, so the other pairs are kept as they are.
 * @param {Http} spec @param {Scope} scope @param {string} encoding */
function addressOf(spec, scope, encoding) {
  const [url, given] = [address(spec.url, scope, encoding, reachable), data(spec.query, scope.values)];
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
  const other = guessed && shownBy(answer);
  if (other && addressOf(spec, scope, other).href !== addressOf(spec, scope, encoding).href) {
    // The server most likely read other text than was meant. Only a read is safe to repeat.
    if (!scope.tool.definition.annotations?.readOnlyHint) {
      throw new Fault(
        `the query was sent as ${encoding}, but the answer is ${other}. ` +
          `Put the one that the server reads beside the step, as in \`encoding: ${other}\``,
      );
    }
    answer = await request(spec, scope, signal, onSend, other);
  }
  return valueOf(spec, answer, scope.values);
}

/** The header that carries the page's token. @param {Http} spec @param {Values} values @returns {Record<string, string>} */
function authorization({ token: source }, values) {
  if (!source) return {};
  const { header = "Authorization", scheme = /^authorization$/i.test(header) ? "Bearer" : "" } = source;
  const kept = pageToken(source);
  // Some apps keep the scheme with the token.
  const token =
    scheme && kept.toLowerCase().startsWith(`${scheme.toLowerCase()} `)
      ? kept.slice(scheme.length + 1)
      : kept;
  secretsOf(values)?.tokens.push(token);
  return { [header]: `${scheme} ${token}`.trim() };
}

/** @param {Http} spec @param {Scope} scope @param {AbortSignal} signal @param {() => void} onSend
 * @param {string} encoding @param {string} [chosen] */
async function request(spec, scope, signal, onSend, encoding, chosen) {
  const { values } = scope;
  const headers = new Headers(data(spec.headers, values));
  let url = addressOf(spec, scope, encoding);
  const signed = authorization(spec, values);
  for (const [name, value] of Object.entries(signed)) headers.set(name, value);
  /** @type {RequestInit} */
  const init = { signal, headers: signed, credentials: spec.cookies ? "include" : "same-origin" };
  /** @type {URLSearchParams | FormData | undefined} */
  let form;
  let json = data(spec.json, values);
  if (spec.submit) {
    const answer = await send(url, init, scope);
    ({ url, body: form, encoding } = submission(spec, pageOf(answer), answer, scope, chosen));
  } else if (spec.form) {
    form = new URLSearchParams();
    overlay(form, data(spec.form, values));
  }
  if (spec.csrf) {
    const [{ header, field = "" }, secret] = [spec.csrf, await csrfToken(spec.csrf, scope, init)];
    secretsOf(values)?.csrfTokens.push(secret);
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
  return send(url, { ...init, method: spec.method, headers, body }, scope, spec);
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
