// Requests to the site's chat endpoint. What they throw is for the person to read.

import { Notice } from "./words.js";

export const ENDPOINT = new URL("../chat", import.meta.url).href;
const EVENTS = "text/event-stream";

/** Cutting text can split a character. @param {string} _ @param {unknown} value */
const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);

/** @param {RequestInit} [options] */
async function send(options) {
  const response = await fetch(ENDPOINT, { ...options, redirect: "manual" }).catch(() => {
    throw new Error("The site could not be reached. Check your connection.");
  });
  if (response.type === "opaqueredirect")
    throw new Error("Sign in to use the assistant.", { cause: "sign_in_required" });
  return response;
}

/** @param {Response} response @param {any} body */
function checked({ ok, status, headers }, body) {
  if (ok && body && !body.isError) return body;
  const wait = Number(headers.get("Retry-After"));
  if (status === 429 && wait) {
    const time = new Date(Date.now() + wait * 1000).toTimeString().slice(0, 8);
    throw new Notice("You have reached the limit. Try again after {time}.", { time });
  }
  const text = body?.content?.[0]?.text;
  if (!text) throw new Notice("The site answered HTTP {status}. Try again later.", { status });
  throw new Error(text, { cause: body._meta?.["pywebmcp/reason"] });
}

/** @param {Response} response */
const whole = async (response) => checked(response, await response.json().catch(() => null));

/** @param {Response} response @param {(more: string) => void} onText */
async function streamed(response, onText) {
  const reader = /** @type {ReadableStream} */ (response.body)
    .pipeThrough(new TextDecoderStream())
    .getReader();
  for (let unread = ""; ; ) {
    const { value } = await reader.read().catch(() => ({ value: undefined }));
    if (value === undefined) throw new Error("The connection was lost before the answer was complete.");
    const lines = (unread + value).split("\n");
    unread = lines.pop() ?? "";
    const events = lines.filter((line) => line.startsWith("data:")).map((line) => JSON.parse(line.slice(5)));
    const more = events.map((event) => event.delta ?? "").join("");
    if (more) onText(more);
    const last = events.find((event) => event.delta === undefined);
    if (last) return checked(response, last);
  }
}

/** The server's name for whoever is signed in. @returns {Promise<string>} */
export const currentOwner = async () => (await whole(await send())).owner;

/** The model's next step. Its text goes to `onText` as it is written.
 * @param {object} asked @param {(more: string) => void} onText @param {AbortSignal} signal
 * @returns {Promise<{text: string, calls: import("./conversation.js").Call[], cut?: boolean}>} */
export async function nextStep(asked, onText, signal) {
  const headers = { "Content-Type": "application/json", Accept: `${EVENTS}, application/json` };
  const response = await send({ method: "POST", headers, body: JSON.stringify(asked, wellFormed), signal });
  return response.headers.get("Content-Type")?.startsWith(EVENTS)
    ? streamed(response, onText)
    : whole(response);
}
