/**
 * Follows the page's requests and socket messages, and reads the site's answers to a call's writes.
 */
/** @import {Initiator} from "./attribution.js" */
import { hookFetch, hookXhr, isWrite, wrap } from "../dom/hooks.js";
import {
  briefly,
  current,
  follow,
  isActive,
  listeners,
  named,
  pending,
  recheck,
  wrote,
} from "./attribution.js";
import * as observer from "./observer.js";

const MAX_BODY = 2_000_000;
const SOCKET_REPLY_MS = 2000;
const { clone, text } = Response.prototype;

/** The writes that wait for a person, by call, or null once that call is over. Each is told whether to go.
 * @type {Map<string, ((approved: boolean) => void)[] | null>} */
const held = new Map();

/**
 * The bridge can hold a request too, but not one that a service worker takes, nor a socket message.
 * @param {Initiator} initiator
 * @param {string} method
 * @param {unknown} url
 * @returns {Promise<boolean> | undefined} whether it may go, if it must wait
 */
function approval(initiator, method, url) {
  const id = initiator.calls.find((each) => held.has(each));
  const target = id && URL.parse(`${url}`, document.baseURI);
  if (!id || !target || (method !== "SOCKET" && target.origin !== origin)) return undefined;
  observer.tell([id], "held", { method: method.toUpperCase(), url: target.href });
  return new Promise((resolve) => (held.get(id) ? held.get(id)?.push(resolve) : resolve(false)));
}

/**
 * @param {Initiator} initiator
 * @param {{url: unknown, finalUrl: string, type: string | null, read: () => string | Promise<string>}} answer
 */
async function inspect(initiator, { url, finalUrl, type, read }) {
  wrote(initiator.calls);
  const sentTo = URL.parse(`${url}`, document.baseURI)?.href.split("#")[0] ?? "";
  const ids = initiator.calls.filter((id) => isActive(id) && (finalUrl !== sentTo || observer.watches(id)));
  if (!ids.length || !/html|json/.test(type ?? "") || /ndjson|stream/.test(type ?? "")) return;
  const done = pending(initiator);
  try {
    const body = await read();
    if (body.length <= MAX_BODY) observer.response(ids, sentTo, finalUrl, body, /html/.test(type ?? ""));
  } catch {
    // A body that cannot be read says nothing, and the status stands.
  } finally {
    done();
  }
}

/** A GraphQL query is left to the bridge, which reads the whole body. @param {unknown} body */
const mayBeQuery = (body) =>
  typeof body === "string" && /"query":\s*"(\s|\\n)*(query\b|\{)/.test(body) && !body.includes("mutation");

hookFetch((send, { method, url }, init) => {
  const initiator = current();
  const writes = initiator.calls.length > 0 && isWrite(method);
  if (writes) observer.beforeWrite(initiator.calls);
  const waits = writes && !mayBeQuery(init?.body) && approval(initiator, method, url);
  const start = () => named(initiator, send);
  // An app that works offline would send a failed request again. It drops a refused one.
  const sent = waits
    ? waits.then((approved) => (approved ? start() : new Response("", { status: 403 })))
    : start();
  // The form that it was held for is submitted only when it has been answered.
  if (waits) waits.then(() => sent.catch(() => {}).then(pending(initiator)));
  // The page cannot read the answer to such a request, so it does not wait for it.
  if (init?.mode === "no-cors") return sent;
  if (!writes) return follow(sent, initiator);
  return follow(sent, initiator).then((/** @type {Response} */ response) => {
    const read = () => text.call(clone.call(response));
    const type = response.headers.get("content-type");
    inspect(initiator, { url, finalUrl: response.url, type, read });
    return response;
  });
});
for (const name of ["arrayBuffer", "blob", "bytes", "formData", "json", "text"])
  wrap(Response.prototype, name, (read) => follow(read(), current()));
wrap(ReadableStreamDefaultReader.prototype, "read", (read) => follow(read(), current()));
wrap(Navigator.prototype, "sendBeacon", (send) => named(current(), send));

hookXhr((send, { method, url, async }, request) => {
  const initiator = current();
  const writes = initiator.calls.length > 0 && isWrite(method);
  if (writes) observer.beforeWrite(initiator.calls);
  const waits = writes && approval(initiator, method, url);
  if (waits && async === false) throw new DOMException("The write needs approval", "NetworkError");
  listeners.set(request, initiator);
  if (!waits) named(initiator, send);
  else {
    waits.then((approved) => {
      request.addEventListener("loadend", pending(initiator), { once: true });
      if (approved) return named(initiator, send);
      for (const type of ["abort", "loadend"]) request.dispatchEvent(new ProgressEvent(type));
    });
  }
  const done = briefly(initiator);
  function onEnd() {
    const read = () =>
      request.responseType === "json" ? JSON.stringify(request.response) : request.responseText;
    const type = request.getResponseHeader("content-type");
    if (writes) inspect(initiator, { url, finalUrl: request.responseURL, type, read });
    done();
  }
  if (request.readyState === request.DONE) onEnd();
  else request.addEventListener("loadend", onEnd, { once: true });
});

wrap(WebSocket.prototype, "send", (send, _, /** @type {WebSocket} */ socket) => {
  const initiator = current();
  const waits = approval(initiator, "SOCKET", socket.url);
  if (!waits) return sendMessage(initiator, socket, send);
  waits.then((approved) => approved && sendMessage(initiator, socket, send));
});

/** @param {Initiator} initiator @param {WebSocket} socket @param {() => void} send */
function sendMessage(initiator, socket, send) {
  if (!initiator.calls.some(isActive)) return send();
  observer.beforeWrite(initiator.calls);
  send();
  observer.tell(initiator.calls, "socket");
  // Nothing ties a reply to its message, so the next one stands for it.
  const done = pending(initiator);
  function onReply() {
    if (listeners.get(socket) === initiator) listeners.delete(socket);
    done();
  }
  listeners.set(socket, initiator);
  socket.addEventListener("message", onReply, { once: true });
  setTimeout(onReply, SOCKET_REPLY_MS);
}

/** Holds back the writes of a call that needs a person's approval. @param {string} id */
export const hold = (id) => void held.set(id, []);

/** @param {string} id */
export function release(id) {
  for (const decide of held.get(id) ?? []) decide(true);
  held.delete(id);
  recheck(id);
}

/** @param {string} id @param {number} milliseconds */
export function drop(id, milliseconds) {
  if (!held.has(id)) return;
  for (const decide of held.get(id) ?? []) decide(false);
  held.set(id, null);
  setTimeout(() => held.delete(id), milliseconds);
}
