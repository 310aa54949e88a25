/**
 * Watches what the page does, so that a step knows when the work that it set off is over, and stops
 * the writes of a read-only tool. Work that an older timer starts is the page's own, and is left alone.
 * @import {Answer} from "./plan"
 */
import { submitAttribute } from "../dom/forms.js";
import { hookFetch, hookTimers, hookXhr, isWrite, TIMERS, wrap } from "../dom/hooks.js";
import { getAttribute } from "../dom/members.js";
import { Fault } from "./faults.js";
import { errorInJson } from "./writes.js";

export const { fetch, setTimeout } = globalThis;

/** How long after an action a timer may still be part of its work. */
export const TIMER_REACH = 2500;
const LOAD_WATCHED = 10_000;

/** The page's work since it began to load, or since a call first acted on it. */
export class Trace {
  /** @type {Set<{url: string}>} */ requests = new Set();
  /** When each is due. @type {Map<unknown, number>} */ timers = new Map();
  /** @type {Set<Node>} */ changed = new Set();
  /** @type {Set<Node>} */ added = new Set();
  /** @type {{url: string, status: number, writes: boolean}[]} */ failures = [];
  /** @type {Fault | undefined} */ fault;
  acted = false;
  actedAt = performance.now();
  /** What `TIMER_REACH` counts from. */ anchor = this.actedAt;
  /** A request has been answered. */ answered = false;
  /** Some script took notice of the action. */ noticed = false;
  readOnly = false;
  /** Hears of each write, and returns what hears of its answer.
   * @type {((method: string, url: URL, loads?: boolean) => (answer: Answer) => void) | undefined} */
  onWrite;

  onAction() {
    this.acted = true;
    this.actedAt = this.anchor = performance.now();
    this.changed.clear();
    this.added.clear();
    this.noticed = false;
    observer.takeRecords();
    observer.observe(document, EVERYTHING);
  }

  /** @returns {string | undefined} what is still going on */
  busy(reach = TIMER_REACH) {
    for (const { url } of this.requests) return `its request to ${url} has not ended`;
    if ([...this.timers.values()].some((due) => due <= this.anchor + reach)) return "its timers are running";
    return undefined;
  }

  /** @param {Element[]} elements */
  redrew(elements) {
    const [all, changed] = [new Set(/** @type {Node[]} */ (elements)), this.changed];
    /** @param {Node | null} node @param {Set<Node>} among @returns {boolean} */
    const under = (node, among) => !!node && (among.has(node) || under(node.parentNode, among));
    return elements.some((each) => under(each, this.added)) || [...changed].some((each) => under(each, all));
  }
}

const EVERYTHING = { subtree: true, childList: true, characterData: true, attributes: true };
const observer = new MutationObserver((records) => {
  if (!trace) return;
  trace.noticed = true;
  for (const record of records) {
    if (record.type !== "attributes") trace.changed.add(record.target);
    else if (record.attributeName === "hidden") trace.added.add(record.target);
    for (const node of record.addedNodes) trace.added.add(node);
  }
});

/** @type {Trace | undefined} */
let trace;
let inBackground = false;
const current = () => (inBackground ? undefined : trace);

/** The work of the page's load, if that is recent. */
export const loadTrace = () => (trace && !trace.acted ? trace : new Trace());

export function beginTrace() {
  trace = new Trace();
  return trace;
}

/** @param {Trace} ended */
export function endTrace(ended) {
  if (trace !== ended) return;
  trace = undefined;
  observer.disconnect();
}

/** Whether what the page tries must be stopped. @param {string} deed */
function stops(deed) {
  const now = current();
  if (!now?.readOnly) return false;
  now.fault ??= new Fault(
    `the tool is declared read_only, but the page tried to ${deed}, which was stopped. ` +
      "Remove read_only, or put `writes: false` on the step if that changes nothing",
  );
  return true;
}

/** Whether a request must be stopped. @param {string} method @param {string} url */
function forbids(method, url, beacon = false) {
  const target = URL.parse(url, document.baseURI);
  if (!isWrite(method) || (beacon && target?.origin !== location.origin)) return false;
  return stops(`${method.toUpperCase()} to ${target?.pathname}`);
}

/** @param {string} text */
function errorIn(text) {
  try {
    return errorInJson(JSON.parse(text));
  } catch {
    return undefined;
  }
}

/** @param {Trace} owner @param {string} method @param {string} url
 * @returns {(status?: number, redirectedTo?: string, body?: string) => void} */
function track(owner, method, url) {
  const target = URL.parse(url, document.baseURI);
  const request = { url: target?.pathname ?? url };
  const early = performance.now() <= owner.actedAt + TIMER_REACH;
  owner.requests.add(request);
  const onAnswer = target && isWrite(method) ? owner.onWrite?.(method.toUpperCase(), target) : undefined;
  return (status, redirectedTo, body = "") => {
    owner.requests.delete(request);
    onAnswer?.({
      status: status ?? 0,
      redirectedTo: URL.parse(redirectedTo ?? "")?.pathname,
      error: errorIn(body),
    });
    if (status === undefined) return;
    if (early) owner.anchor = performance.now();
    if (status && status < 400) owner.answered = true;
    else if (target?.origin === location.origin)
      owner.failures.push({ ...request, status, writes: isWrite(method) });
  };
}

function watchRequests() {
  hookFetch((call, { method, url }, init) => {
    const beacon = init?.keepalive || init?.mode === "no-cors";
    if (forbids(method, url, beacon)) return Promise.reject(new TypeError("Failed to fetch"));
    const owner = current();
    if (!owner) return call();
    const end = track(owner, method, url);
    /** @param {Error} error */
    const lost = (error) => end(error?.name === "AbortError" ? undefined : 0);
    return call().then(
      (/** @type {Response} */ response) => {
        const endless = response.headers.get("content-type")?.includes("event-stream");
        const copy = endless ? undefined : response.clone();
        const body =
          owner.onWrite && isWrite(method) ? copy?.text() : copy?.body?.pipeTo(new WritableStream());
        const status = response.type === "opaque" ? undefined : response.status;
        Promise.resolve(body).then(
          (text) => end(status, response.redirected ? response.url : undefined, text ?? ""),
          lost,
        );
        return response;
      },
      (/** @type {Error} */ error) => {
        lost(error);
        throw error;
      },
    );
  });

  hookXhr((call, { method, url }, request) => {
    const owner = current();
    if (!owner || url === undefined) return call();
    if (forbids(method, url)) throw new DOMException("The tool is read-only", "NetworkError");
    const end = track(owner, method, url);
    let aborted = false;
    request.addEventListener("abort", () => (aborted = true), { once: true });
    function ended() {
      const { status, response, responseURL } = request;
      const moved = responseURL !== URL.parse(url ?? "", document.baseURI)?.href;
      const body = !owner?.onWrite
        ? ""
        : request.responseType === "json"
          ? JSON.stringify(response)
          : `${response}`;
      end(aborted ? undefined : status, moved ? responseURL : undefined, body);
    }
    request.addEventListener("loadend", ended, { once: true });
    return call();
  });
  wrap(Navigator.prototype, "sendBeacon", (call, [url]) => !forbids("POST", `${url}`, true) && call());

  wrap(WebSocket.prototype, "send", (call, _, socket) => {
    // A greeting, or the answer to the server's ping, is the page's own work.
    if (window.event?.target !== socket && stops("send on a WebSocket")) return undefined;
    // A message may or may not be answered, so it is waited for like a timer.
    const timers = current()?.timers;
    timers?.set(socket, performance.now());
    const forget = () => timers?.delete(socket);
    if (timers) socket.addEventListener("message", forget, { once: true });
    if (timers) setTimeout(forget, TIMER_REACH);
    return call();
  });
}

/** @type {Parameters<typeof hookTimers>[1]} */
function onTimer(schedule, delay) {
  const owner = current();
  const id = schedule((callback) => {
    owner?.timers.delete(id);
    if (owner) owner.noticed = true;
    inBackground = owner !== trace;
    try {
      callback();
    } finally {
      inBackground = false;
    }
  });
  owner?.timers.set(id, performance.now() + delay);
  return id;
}

function watchForms() {
  /** @param {Element} form @param {Element | null} [button] */
  function forbidden(form, button) {
    const method = submitAttribute(form, button, "method") ?? "";
    return /^post$/i.test(method) && forbids("POST", getAttribute(form, "action") ?? "");
  }
  addEventListener("submit", (event) => {
    if (trace) trace.noticed = true;
    if (!event.defaultPrevented && forbidden(/** @type {Element} */ (event.target), event.submitter))
      event.preventDefault();
  });
  wrap(HTMLFormElement.prototype, "submit", (call, _, form) => (forbidden(form) ? undefined : call()));
  // For a submission whose event never reached the window.
  navigation.addEventListener("navigate", (event) => {
    if (event.formData && forbids("POST", event.destination.url)) event.preventDefault();
    else if (event.formData) trace?.onWrite?.("POST", new URL(event.destination.url), true);
  });
  for (const name of ["confirm", "prompt"]) {
    wrap(globalThis, name, (call) => {
      const answer = call();
      if (trace?.acted && (answer === false || answer === null))
        trace.fault ??= new Fault("the page's question was answered with no");
      return answer;
    });
  }
}

export function watchPage() {
  watchRequests();
  hookTimers(TIMERS, onTimer, (id) => trace?.timers.delete(id));
  watchForms();
  const load = beginTrace();
  addEventListener("DOMContentLoaded", () => {
    load.actedAt = load.anchor = performance.now();
  });
  addEventListener("load", () => setTimeout(() => endTrace(load), LOAD_WATCHED));
}
