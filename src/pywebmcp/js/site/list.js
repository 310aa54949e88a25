// Keeps the registered tools equal to the server's list for this page and this user.

import { getAttribute, removeAttribute, setAttribute } from "../dom/members.js";
import { appHeaders, credentials, options } from "./options.js";
import { announce, update } from "./page.js";
import { asksSignIn, base, crossOrigin, KEY, ownHeader, post } from "./request.js";
import { listedFor, noteUser, USER } from "./user.js";

const BURST_MS = 100;

/** @type {{tools: ToolDefinition[], exposedTo?: string[]}} */
let list = { tools: [] };
let listText = "";
let page = "";
/** @type {Promise<void>} */
let latest;
/** @type {Map<string, {text: string, registration: AbortController}>} */
const registered = new Map();
/** How often the page has requested each path since the list last changed. @type {Map<string, number>} */
const requests = new Map();
/** Whether this page has done something that may have signed someone in, since the list was last read. */
let acted = false;
/** Whether the person may have been in another tab, since the list was last read. */
let away = false;
/** The app's headers when the list was last read, as JSON. */
let listedWith = "{}";
/** Whether this page has changed those headers itself, since the list was last read. */
let newToken = false;
/** Whether another tab has written to the storage, since those headers were taken. */
let storedElsewhere = false;
/** Across origins, a request made before the importing script has called `configure` may fail CORS. */
const configured = new Promise((resolve) => (crossOrigin ? setTimeout(resolve) : resolve(0)));

/** Chromium 150 throws where later versions reject.
 * @param {ToolDefinition} tool @param {{signal?: AbortSignal, exposedTo?: string[]}} [how] */
export const register = async (tool, how) => document.modelContext?.registerTool(tool, how);

/**
 * Chromium passes a result through another process, where a navigation can overtake it, so there we
 * wait for a later message to make the same trip. `waitForToolsUntil` comes with our polyfill and our
 * bridge, which take a result straight from the tool, and should see the navigation as the call's own.
 * @param {string} url
 */
function leave(url) {
  const context = document.modelContext;
  const go = () => location.assign(url);
  if (context?.waitForToolsUntil) go();
  else setTimeout(() => context?.getTools().then(go, go));
}

/**
 * Updates the page, and gives what the agent is to get.
 * @param {string} name @param {unknown} input @param {import("./request.js").Reply} reply
 * @param {unknown} wrote @param {Element} [form]
 */
export async function conclude(name, input, { error, text, result, effects }, wrote, form) {
  if (effects?.navigate) {
    announce(name, input, result);
    leave(effects.navigate);
  } else if (effects) {
    await update(effects, form).catch(reportError);
    // A write may have signed someone in or changed their rights.
    await (wrote ? sync() : latest);
    announce(name, input, result);
  } else read();
  // As text, since parsing would round big integers.
  return error ?? (typeof result === "string" ? result : text);
}

/** Waits until it is known whom a call is for. */
export const userKnown = () => (acted || listedFor === undefined) && read();

/** @param {ToolDefinition} tool @returns {ToolDefinition["execute"]} */
const caller = (tool) => async (input, call) => {
  const key = tool.annotations?.readOnlyHint ? undefined : input?.[KEY] || crypto.randomUUID();
  const body = JSON.stringify(key ? { ...input, [KEY]: key } : input);
  await userKnown();
  return conclude(tool.name, input, await post(`${base}call/${tool.name}`, body, key, call?.signal), key);
};

function reconcile() {
  const wanted = new Map(list.tools.map((tool) => [tool.name, tool]));
  for (const form of document.querySelectorAll("form[toolname][tooldescription]")) {
    const name = `${getAttribute(form, "toolname")}`;
    wanted.delete(name);
    if (!registered.has(name)) continue;
    registered.get(name)?.registration.abort();
    registered.delete(name);
    // Chromium does not try again by itself for a form whose name was taken.
    removeAttribute(form, "toolname");
    setAttribute(form, "toolname", name);
  }
  for (const [name, { text, registration }] of registered) {
    if (text === JSON.stringify(wanted.get(name))) wanted.delete(name);
    else {
      registration.abort();
      registered.delete(name);
    }
  }
  return Promise.all(
    [...wanted].map(([name, tool]) => {
      const registration = new AbortController();
      const { signal } = registration;
      registered.set(name, { text: JSON.stringify(tool), registration });
      return register({ ...tool, execute: caller(tool) }, { signal, exposedTo: list.exposedTo }).catch(
        (error) => signal.aborted || console.warn(name, error),
      );
    }),
  );
}

/** Reads the list again, after the page may have signed someone in. Resolves once the tools are registered. */
export function sync() {
  acted = true;
  return read();
}

/** @returns {Promise<void>} */
function read() {
  page = location.pathname;
  /** @type {Promise<void>} */
  const mine = configured
    .then(appHeaders)
    .then(async (headers) => {
      if (mine !== latest) return latest;
      const now = JSON.stringify(headers);
      away ||= storedElsewhere;
      newToken ||= now !== listedWith && !away;
      [listedWith, storedElsewhere] = [now, false];
      const response = await fetch(`${base}tools?page=${encodeURIComponent(page)}`, {
        headers,
        credentials: credentials(),
        redirect: "manual",
      });
      const forbidden = response.status === 403;
      if (forbidden && crossOrigin) console.warn(`${base}tools`, await response.text());
      const text = asksSignIn(response) || forbidden ? '{"tools":[]}' : await response.text();
      if (mine !== latest) return latest;
      const fresh = JSON.parse(text);
      if (!fresh.tools) throw text;
      noteUser(ownHeader(response, USER), acted, newToken);
      acted = newToken = false;
      away = !document.hasFocus();
      if (text === listText) return;
      [list, listText] = [fresh, text];
      requests.clear();
      await reconcile();
    })
    .catch((error) => {
      acted = newToken = false;
      console.warn(`${base}tools`, error);
    });
  latest = mine;
  document.modelContext?.waitForToolsUntil?.(mine);
  return mine;
}

/** A function that does `work` once for a burst of calls. @param {() => unknown} work */
function batched(work) {
  // biome-ignore lint/correctness/noUnusedVariables: `||=` reads it
  let timer = 0;
  return () => {
    timer ||= setTimeout(() => {
      timer = 0;
      work();
    }, BURST_MS);
  };
}

/** Counts an event, and says whether it is the 1st, 2nd, 4th, 8th... of its kind. @param {string} kind */
function isDue(kind) {
  const count = requests.get(kind) ?? 0;
  requests.set(kind, count + 1);
  return !(count & (count + 1));
}

/** Dropping a token takes no request, so the app's headers are compared when the page may show a change. */
async function compareHeaders() {
  const headers = await appHeaders();
  // A header may be new each time, as a request id is. A sign-in or a sign-out also changes the lengths.
  const shape = `${Object.entries(headers).map(([name, value]) => name + value.length)}`;
  if (JSON.stringify(headers) !== listedWith && isDue(shape)) read();
}

export function follow() {
  const syncSoon = batched(read);
  const compareSoon = batched(compareHeaders);
  const pageChanged = () => options.headers && compareSoon();
  const moved = () => page === location.pathname || read();

  // No script sees an HttpOnly cookie change, but it takes a request to change one. A path that keeps
  // leaving the list as it was is followed ever less: after its 1st, 2nd, 4th, 8th... request.
  new PerformanceObserver((entries) => {
    for (const { name, initiatorType } of /** @type {PerformanceResourceTiming[]} */ (entries.getEntries())) {
      if (name.startsWith(base) || !/^(fetch|xml)/.test(initiatorType)) continue;
      const path = name.replace(/[?#].*|[\da-f-]*\d[\da-f-]*/g, "");
      // A repeated request is taken for polling, which also goes on while someone signs in elsewhere.
      acted ||= !requests.has(path) && !away;
      if (isDue(path)) syncSoon();
    }
  }).observe({ type: "resource" });
  // A sign-in can succeed at any attempt.
  addEventListener("submit", () => requests.clear(), true);

  // The person may have signed in or out in another tab, or on a page that they came back from.
  addEventListener("blur", () => (away = true));
  addEventListener("focus", syncSoon);
  addEventListener("visibilitychange", () => {
    away = true;
    if (!document.hidden) syncSoon();
  });
  addEventListener("storage", ({ key }) => {
    if (!options.headers || key?.startsWith("webmcp-")) return;
    [storedElsewhere, newToken] = [true, false];
    compareSoon();
  });
  addEventListener("click", pageChanged, true);
  Reflect.get(window, "navigation")?.addEventListener("currententrychange", moved);
  addEventListener("popstate", moved);

  /** @type {string | undefined} */
  let forms;
  new MutationObserver(() => {
    moved();
    pageChanged();
    const now = `${[...document.forms].map((form) => getAttribute(form, "toolname"))}`;
    if (now !== forms) reconcile();
    forms = now;
  }).observe(document, {
    subtree: true,
    childList: true,
    characterData: true,
    attributeFilter: ["toolname"],
  });
  read();
}
