/**
 * The bridge's end in a document: lists its tools and runs calls.
 *
 * It lives in the page's own world, where polyfills are, under a name that the page cannot list.
 * It has no power that the page lacks: the origin of all that it says comes from the browser.
 */
/** @import {Answer, Expected, Runtime, Watched} from "./runtimes.js" */
import { getAttribute, hasAttribute } from "../dom/members.js";
import { changed, errorText, noteListed, report, resultText, send, stale } from "./channel.js";
import "./prompts.js";
import * as attribution from "./attribution.js";
import * as observer from "./observer.js";
import * as controls from "./controls.js";
import { listeners } from "./listeners.js";
import * as person from "./person.js";
import * as forms from "./form-call.js";
import * as requests from "./requests.js";
import * as runtimes from "./runtimes.js";
import "./first-api.js";

/** @typedef {ReturnType<typeof forms.call>} FormCall */

/** How long the next page waits for a tool that has navigated and is still at work. */
const ANSWER_AFTER_NAVIGATION_MS = 500;
const { maxTools, maxSchema, maxResult } = settings;
const { parse, stringify } = JSON;
const { now } = Date;
/**
 * @typedef {object} Offer
 * @property {ListedTool} tool
 * @property {Runtime} runtime
 * @property {Watched} [watched]
 * @property {HTMLFormElement} [form]
 * @property {string} fingerprint
 * @property {{version: number, serial: number}} listing
 */
/** @type {Map<string, Offer>} */
let offers = new Map();
/** @type {Map<string, Pick<FormCall, "cancel"> & Partial<FormCall>>} */
const calls = new Map();
let counter = 0;
let navigations = 0;
let denial = "";
let cut = false;
/** @type {Promise<void> | undefined} */
let reading;

/** The `actions` bundle, which is sent only to a document that is read. @type {any} */
let fallback;
/** The calls whose tool is running. @type {Set<string>} */
const executing = new Set();

/** @param {EventTarget | null} [form] */
function nameLeader(form) {
  const { calls: ids, person: byPerson } = attribution.current();
  const id = ids[0] ?? [...calls].find(([, call]) => form && call.form === form)?.[0];
  report(id ?? (byPerson ? "person" : ""), "leads");
  return id ?? "";
}

/** What this document says is lost once the next one is ready, so the bridge holds that back until now.
 * @param {string} leader */
async function leave(leader) {
  const late = new Promise((resolve) => setTimeout(resolve, ANSWER_AFTER_NAVIGATION_MS));
  if (executing.has(leader)) await Promise.race([attribution.drained(leader), late]);
  setTimeout(() => report("", "leaving"));
}

// A form's `navigate` comes in a later task, when the script that submitted it has left the stack.
addEventListener("formdata", (event) => nameLeader(event.target), true);
navigation?.addEventListener?.("navigate", (/** @type {any} */ event) => {
  if (event.downloadRequest !== null) observer.tell(attribution.current().calls, "download");
  else if (!event.destination.sameDocument) {
    navigations++;
    leave(nameLeader());
  }
  // DevTools reports the person's click on a link just as it does a script's.
  const isOurs = attribution.isActing();
  if (calls.size && !isOurs && event.userInitiated && event.sourceElement?.matches("a, area")) {
    send(stringify({ clicked: event.destination.url }));
  }
});

/** @param {unknown} schema @returns {string | null} null for none, "" for one that is too large */
function schemaText(schema) {
  try {
    const text = schema == null ? null : typeof schema === "string" ? schema || null : stringify(schema);
    return text && text.length > maxSchema ? "" : text;
  } catch {
    return null;
  }
}

/**
 * @param {[ListedTool, Runtime][]} listings of one name; the first is the one that we call
 * @param {boolean} hintsKept
 * @param {HTMLFormElement} [form]
 */
function offer(listings, hintsKept, form) {
  const [[tool, runtime]] = listings;
  const watched = runtimes.watched.get(tool.name);
  const accounts = [watched?.definition, ...listings.map(([each]) => each)];
  /** @param {keyof ToolAnnotations} hint */
  const anyHas = (hint) => accounts.some((each) => each?.annotations?.[hint]);
  const shown = {
    name: `${tool.name}`,
    title: `${tool.title ?? ""}`,
    description: `${tool.description ?? ""}`,
    input: schemaText(tool.inputSchema),
    output: schemaText(tool.outputSchema ?? watched?.definition.outputSchema),
    readOnly: !!tool.annotations?.readOnlyHint,
    consequential: anyHas("consequentialHint"),
    untrusted: anyHas("untrustedContentHint"),
    debugging: anyHas("debugging"),
    hintsKept,
    form: form && (hasAttribute(form, "toolautosubmit") ? "auto" : "manual"),
    passwords: form && forms.passwords(form),
    files: form && forms.files(form),
  };
  const fingerprint = stringify(shown) + (form ? getAttribute(form, "action") : "");
  const old = offers.get(tool.name);
  const version = old?.fingerprint === fingerprint ? old.listing.version : ++counter;
  const same = old?.listing.version === version && old.watched === watched && old.form === form;
  const listing = { ...shown, version, serial: same ? old.listing.serial : ++counter };
  return { tool, runtime, watched, form, fingerprint, listing };
}

async function read() {
  const all = runtimes.all();
  noteListed();
  /** @type {Map<string, [ListedTool, Runtime][]>} */
  const found = new Map();
  for (const runtime of all) {
    const listed = await runtime.tools().catch((error) => {
      denial = `${error?.name}`;
      return [];
    });
    for (const tool of listed) found.set(tool.name, [...(found.get(tool.name) ?? []), [tool, runtime]]);
  }
  // A page's context may hand its tools on to the browser's and lose a hint on the way.
  let hintsKept = true;
  for (const runtime of found.size ? all : []) hintsKept &&= await runtime.keepsHints();
  const names = [...found.keys()].slice(0, maxTools);
  cut = found.size > maxTools;
  const elements = forms.find(names.filter((name) => !runtimes.watched.get(name)));
  offers = new Map(names.map((name) => [name, offer(found.get(name) ?? [], hintsKept, elements.get(name))]));
}

/** The tools that are registered only through `navigator.modelContext`. */
const firstApiNames = () =>
  [...offers]
    .filter(([, { watched }]) => watched && runtimes.firstApi.definitions.has(watched.definition))
    .map(([name]) => name);

/** Reads happen one after another, so that an older list never replaces a newer one. */
function refresh() {
  const mine = (reading ? reading.then(read, read) : read()).finally(() => {
    if (reading === mine) reading = undefined;
  });
  reading = mine;
  return mine;
}

/**
 * @param {string} id
 * @param {Offer} offer
 * @param {string} input
 * @param {AbortSignal} signal
 * @param {number} deadline
 * @returns {Promise<Answer>}
 */
async function runScript(id, { tool, runtime, watched }, input, signal, deadline) {
  const navigationsBefore = navigations;
  /** @type {PromiseWithResolvers<unknown>} */
  const { promise: ended, resolve, reject } = Promise.withResolvers();
  /** @type {Expected} */
  const call = {
    input: watched ? stringify(parse(input)) : "",
    signal,
    mayStart: () => now() < deadline && !signal.aborted,
    run: (work) => attribution.within(id, work),
    // The browser passes a result through another process, which is slow, and where a navigation can
    // overtake it. We only let the tasks that the tool queued run first: they may add tools or navigate.
    end(answer) {
      call.answer = answer;
      executing.delete(id);
      if (navigations !== navigationsBefore) resolve(null);
      else attribution.postTask(() => resolve(null), { priority: "background" });
    },
  };
  const entered = watched?.entered;
  watched?.expected.push(call);
  const formsChanged = forms.watchMarkup();
  executing.add(id);
  try {
    // A polyfill ends before the tool's timers have run, and a busy page never runs a background task.
    const end = (/** @type {unknown} */ text) => (call.answer ? setTimeout(resolve) : resolve(text));
    const execute = () => runtime.execute(tool, input, signal);
    (watched ? execute() : call.run(execute)).then(end, reject);
    const text = await ended;
    return call.answer ?? ["returned", resultText(text)];
  } catch (error) {
    if (signal.aborted) {
      // The abort travels through the browser; once this is back, the tool has heard it.
      await runtime.tools();
      return ["interrupted"];
    }
    if (call.answer) return call.answer;
    const { name, cause } = /** @type {Error} */ (error ?? {});
    // An older runtime runs whichever tool has taken the name.
    const noOtherRan = runtimes.watched.get(tool.name) === watched || name === "NotFoundError";
    if (watched && watched.entered === entered && noOtherRan) return ["not_run", errorText(error)];
    // A polyfill rejects its calls as the page unloads. If that is why, we never get past this.
    await new Promise((resume) => setTimeout(resume));
    if (watched) return ["interrupted"];
    // For a tool registered before we came, the browser gives the message only to its log.
    return ["threw", runtime.native && /^(Unknown|Operation)Error$/.test(name) ? null : errorText(cause ?? error)];
  } finally {
    executing.delete(id);
    if (formsChanged()) changed();
    const index = watched?.expected.indexOf(call) ?? -1;
    if (index >= 0) watched?.expected.splice(index, 1);
  }
}

/** Adds whether the call has left no work behind. @param {string} id @param {Answer} answer @returns {Answer} */
function conclude(id, [kind, text]) {
  const idle = attribution.answer(id);
  if (idle) observer.forget(id);
  return (text?.length ?? 0) > maxResult ? ["oversized", null, idle] : [kind, text ?? null, idle];
}

/** What the adapters' runner gets from this bundle. */
export const adapters = {
  /** @param {string} id @param {object} progress */
  report(id, progress) {
    if (attribution.isActive(id) && !attribution.current().calls.includes(id))
      attribution.within(id, () => {});
    observer.watch(id);
    report(id, "progress", progress);
  },
  /** A step needs the bridge's input engine. @param {string} id @param {object} request */
  ask: (id, request) => report(id, "asks", request),
  /** A step is about to send a form of a page that it has fetched.
   * @param {string} id @param {HTMLFormElement} form @param {HTMLButtonElement | undefined} button @param {string} url */
  beforeSubmit: (id, form, button, url) => observer.beforeSubmit([id], form, button, url),
  /** Runs the steps that are left after a page load. @param {string} id @param {() => Promise<Answer>} steps */
  async resume(id, steps) {
    attribution.begin(id, true);
    return conclude(id, /** @type {Answer} */ (await attribution.within(id, steps)));
  },
};

/** The modules with state, which the `actions` bundle must use and not copy. */
export const shared = { attribution, controls, forms, listeners, observer, person, requests };

export default {
  builtins: builtIns,
  async list() {
    await refresh();
    return {
      tools: [...offers.values()].map(({ listing }) => listing),
      registering: runtimes.registering > 0,
      cut,
      firstApi: firstApiNames(),
      now: now(),
    };
  },

  /**
   * @param {string} id
   * @param {string} name
   * @param {"version" | "serial"} match what must be unchanged since the bridge resolved the tool
   * @param {number} expected
   * @param {string} input
   * @param {number} deadline by this document's clock
   * @returns {Promise<Answer>}
   */
  async call(id, name, match, expected, input, deadline) {
    const controller = new AbortController();
    calls.set(id, { cancel: () => controller.abort() });
    try {
      if (stale || reading || offers.get(name)?.form) {
        const unheard = stale;
        await refresh();
        if (unheard) changed();
      }
      const offer = offers.get(name);
      if (offer?.listing[match] !== expected) return ["stale"];
      if (controller.signal.aborted) return ["not_run", "the call was cancelled", true];
      if (now() >= deadline) return ["late"];
      attribution.begin(id, !offer.form);
      if (!offer.form) return conclude(id, await runScript(id, offer, input, controller.signal, deadline));
      const { form, runtime, tool } = offer;
      fallback?.onCall(form);
      observer.watch(id);
      const call = forms.call(id, form, runtime, tool, input);
      calls.set(id, call);
      return conclude(id, await call.answer);
    } finally {
      calls.delete(id);
      controls.dropFiles(id);
    }
  },

  /** The call is over. Writes that it still holds are dropped for that long. @param {string} id @param {number} dropFor */
  end(id, dropFor) {
    attribution.end(id);
    requests.drop(id, dropFor);
    observer.forget(id);
  },
  release: requests.release,
  stageFile: controls.stageFile,
  describePage: observer.page,

  adapters,
  cancel: (/** @type {string} */ id) => calls.get(id)?.cancel(),
  review: (/** @type {string} */ id) => calls.get(id)?.review?.(),
  /** @param {string} id @param {number} stamp */
  submit(id, stamp) {
    fallback?.onCall(calls.get(id)?.form);
    calls.get(id)?.submit?.(stamp);
  },
  /** @param {(modules: typeof shared) => object} load */
  equip(load) {
    fallback ??= load(shared);
  },
  fallback: (/** @type {string} */ method, /** @type {unknown[]} */ ...args) => fallback[method](...args),
  history: () => ({
    first_at: runtimes.history.announced ? 0 : runtimes.history.firstAt,
    failures: runtimes.failures,
    removals: [...runtimes.history.removals].map(([name, times]) => [`${name}`, times]),
    made: [...offers].map(([name, { watched }]) => ({
      name,
      scripts: `${watched?.made?.trace.stack}`.match(/https?:\/\/\S+(?=:\d+:\d+)/g) ?? [],
      exposed_to: Array.isArray(watched?.made?.exposedTo) ? watched.made.exposedTo.map(String) : [],
      hinted: !watched || watched.definition.annotations?.readOnlyHint !== undefined,
    })),
  }),
  troubles: () => ({
    supported: runtimes.all().length > 0,
    native: runtimes.all().some((each) => each.native),
    denial,
    firstApi: firstApiNames(),
    failures: runtimes.failures,
  }),
};
