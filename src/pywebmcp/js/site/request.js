// One call to the server, and how its answer is put to an agent.

import { USER, user } from "./user.js";

export const base = new URL(".", import.meta.url).href;
export const KEY = "idempotency_key";
export const STATUS = "pywebmcp/status";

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
 * @param {string} url
 * @param {string | URLSearchParams} body
 * @param {unknown} key A write's idempotency key.
 * @param {AbortSignal} [signal]
 * @returns {Promise<Reply>}
 */
export async function post(url, body, key, signal) {
  /** @type {Record<string, string>} */
  const headers = { Accept: "application/json", "WebMCP-Visitor": visitorId() };
  if (typeof body === "string") headers["Content-Type"] = headers.Accept;
  let cause = "The site's answer did not arrive.";
  try {
    const madeFor = { [USER]: user };
    /** @param {string | URL} url @param {RequestInit} request */
    const send = (url, request) =>
      fetch(url, { ...request, headers: { ...request.headers, ...madeFor }, signal, redirect: "manual" });
    let response = await send(url, { method: "POST", body, headers });
    if (response.status === 300) {
      // A published route is called at its own address, so that whatever guards that address has its say.
      const request = await response.json();
      response = await send(new URL(request.url, response.url), request);
    }
    const text = await response.text();
    const { ok, status } = response;
    if (response.headers.get("Content-Type")?.startsWith(headers.Accept)) {
      const result = JSON.parse(text);
      if (ok) return { text, result, effects: JSON.parse(response.headers.get("WebMCP-Page") ?? "{}") };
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
