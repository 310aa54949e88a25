// One call to the server, and how its answer is put to an agent.

import { appHeaders, credentials } from "./options.js";
import { USER, user } from "./user.js";

export const base = new URL(".", import.meta.url).href;
export const crossOrigin = !base.startsWith(`${location.origin}/`);
export const KEY = "idempotency_key";
export const STATUS = "pywebmcp/status";
const JSON_TYPE = "application/json";

/** @typedef {ReturnType<typeof failure>} Failure */
/** @typedef {{refresh?: string[], push?: string, navigate?: string}} Effects */
/** @typedef {{error?: Failure, text?: string, result?: unknown, effects?: Effects}} Reply */

/**
 * An MCP-style result, because a browser drops the message of anything that a tool throws.
 * @param {string} status @param {string} reason @param {string} text
 */
export const failure = (status, reason, text) => ({
  content: [{ type: "text", text }],
  isError: true,
  _meta: { [STATUS]: status, "pywebmcp/reason": reason },
});

let visitor = "";

function visitorId() {
  visitor ||= crypto.randomUUID();
  try {
    visitor = localStorage["webmcp-visitor-1"] ||= visitor;
  } catch {
    // Where storage is blocked, it lasts as long as the page.
  }
  return visitor;
}

/** Our routes never redirect a script, so a redirect is the site's login. @param {Response} response */
export const asksSignIn = (response) => response.type === "opaqueredirect" || response.status === 401;

/**
 * One of our response headers. Across origins it is a parameter of `Content-Type`: site/_cors.py says why.
 * @param {Response} response @param {string} name
 */
export const ownHeader = ({ headers }, name) =>
  headers.get(name) ?? decodeURIComponent(headers.get("Content-Type")?.match(`${name}=([^;]*)`)?.[1] ?? "");

/**
 * @param {string} url
 * @param {string | URLSearchParams} body
 * @param {unknown} key A write's idempotency key.
 * @param {AbortSignal} [signal]
 * @returns {Promise<Reply>}
 */
export async function post(url, body, key, signal) {
  /** @type {Record<string, string>} */
  const headers = { accept: JSON_TYPE, "webmcp-visitor": visitorId() };
  if (typeof body === "string") headers["content-type"] = JSON_TYPE;
  let cause = "The site's answer did not arrive.";
  try {
    const madeFor = { [USER]: user };
    // A form may name any address, and the app's token is for this site alone.
    const ours = new URL(url, document.baseURI).href.startsWith(base);
    /** @param {string | URL} url @param {RequestInit} request */
    const send = async (url, request) => {
      const headers = new Headers(ours ? await appHeaders() : {});
      const inAccept = ours && crossOrigin;
      for (const [name, value] of new Headers({ ...request.headers, ...madeFor }))
        if (!(inAccept && name.startsWith("webmcp-"))) headers.set(name, value);
      // The names are short, because CORS lets this header through unasked only up to 128 bytes.
      if (inAccept) headers.set("accept", `${JSON_TYPE};u=${madeFor[USER] ?? ""};v=${visitorId()}`);
      const cookies = ours ? credentials() : undefined;
      return fetch(url, { ...request, headers, signal, credentials: cookies, redirect: "manual" });
    };
    let response = await send(url, { method: "POST", body, headers });
    if (response.status === 300) {
      // A published route is called at its own address, so that whatever guards that address has its say.
      const request = await response.json();
      response = await send(new URL(request.url, response.url), request);
    }
    const text = await response.text();
    const { ok, status } = response;
    if (response.headers.get("Content-Type")?.startsWith(JSON_TYPE)) {
      const result = JSON.parse(text);
      if (ok) return { text, result, effects: JSON.parse(ownHeader(response, "webmcp-page") || "{}") };
      if (result?._meta?.[STATUS]) return { error: result };
    }
    if (asksSignIn(response))
      return { error: failure("refused", "sign_in_required", "This site needs a sign-in first.") };
    cause = `The site answered HTTP ${status} with no result.`;
    if (status >= 400 && status < 500) return { error: failure("refused", "http_error", cause) };
  } catch {
    // The cause is set above.
  }
  const retry = `${cause} It may have taken effect. To retry safely, repeat the call with ${KEY} "${key}".`;
  return { error: failure(key ? "unknown" : "failed", "no_response", key ? retry : cause) };
}
