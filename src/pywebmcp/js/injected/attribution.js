/**
 * Tells which of our calls the running script works for, and when a call's work is over.
 *
 * Each task has an initiator, which it hands on to the timers, requests and messages that it starts.
 * A request is sent from a function that is named after its initiator. DevTools reports that name
 * in the request's stack, and `core/attribution.py` reads it there.
 */
import { hookTimers, TIMERS, wrap } from "../dom/hooks.js";
import { report } from "./channel.js";

/**
 * @typedef {object} Initiator Who began the work that a task carries on.
 * @property {string[]} calls the ids of our calls that it works for
 * @property {number} since when that work began, as `Date.now()`
 * @property {number} [timersSince] when the first of the timers that led to this task was set
 * @property {boolean} [person] the person's key or pointer began it
 */

/** A longer timer is seldom part of the work. It hides a notice, or gives up on a request. */
const TIMER_LIMIT_MS = 2000;
const TIMER_LIMIT_AFTER_RESULT_MS = 500;
/** Timers that follow each other for longer are an endless animation or a poll. */
const ANIMATION_LIMIT_MS = 1000;
/** After this, only the bridge knows whether a request is worth the wait. */
const REQUEST_LIMIT_MS = 300;
const INPUT_EVENTS =
  "pointerdown mousedown pointerup mouseup click drop dragend keydown keyup beforeinput".split(" ");

const { apply, get, set } = Reflect;
const { now } = Date;
const { then } = Promise.prototype;
const readEvent = Reflect.getOwnPropertyDescriptor(globalThis, "event")?.get;
export const currentEvent = () =>
  /** @type {Event | undefined} */ (readEvent && apply(readEvent, globalThis, []));
// A page that was loaded before we came may have a `scheduler` of its own.
const { scheduler } = /** @type {any} */ (globalThis);
const isNative = `${scheduler?.postTask}`.includes("[native code]");
/** @type {(task: () => unknown, options?: {priority: string}) => void} */
export const postTask = isNative ? scheduler.postTask.bind(scheduler) : (task) => setTimeout(task);

/**
 * @typedef {object} Work
 * @property {number} since
 * @property {Set<{delay: number}>} pending its timers, messages and requests
 * @property {number} timerLimit
 * @property {boolean} adopts whether work of unknown origin that began after it counts too
 * @property {boolean} answered
 * @property {boolean} idle what the bridge was last told
 * @property {() => void} [onDrained]
 */
/** @type {Map<string, Work>} */
const calls = new Map();
/** Who waits for the next event of a request, a socket or a worker. @type {WeakMap<object, Initiator>} */
export const listeners = new WeakMap();
/** @type {Initiator | undefined} */
let running;
/** The action whose input the browser is delivering. */
let acting = "";
/** @type {Initiator | undefined} */
let router;

/** @param {Initiator} initiator of the rest of this task, with its microtasks */
export function enter(initiator) {
  if (!running) postTask(() => (running = undefined), { priority: "user-blocking" });
  running = initiator;
  return initiator;
}

/** @param {string[]} ids @param {Partial<Initiator>} [more] @returns {Initiator} */
const initiatorFor = (ids, more) => ({ calls: ids, since: now(), ...more });

/** The engine keeps a waiting function in the stack, also across an `await` that we cannot follow. */
function callInStack() {
  const limit = get(Error, "stackTraceLimit");
  set(Error, "stackTraceLimit", 200);
  const { stack } = new Error();
  set(Error, "stackTraceLimit", limit);
  return /webmcpCall<([\w-]+)/.exec(`${stack}`)?.[1];
}

/** @param {boolean} [quick] whether to spare the stack where the task's initiator is known */
export function current(quick) {
  const id = calls.size && !(quick && running) ? callInStack() : undefined;
  if (id && !running?.calls.includes(id)) return initiatorFor([id]);
  if (running) return running;
  const source = currentEvent()?.target;
  const pushed = source instanceof WebSocket || source instanceof EventSource;
  return enter((source && listeners.get(source)) || initiatorFor([], pushed ? { since: 0 } : {}));
}

/** Runs work under the name that DevTools reports.
 * @template T @param {Initiator} initiator @param {() => T} work */
export function named({ calls: ids, person, since }, work) {
  const name = ids.length ? `webmcpCall<${ids}>` : person ? "webmcpPerson<>" : `webmcpSince<${since}>`;
  return { [name]: () => work() }[name]();
}

/** Runs work for that call alone. @param {string} id @param {() => unknown} work */
export function within(id, work) {
  enter(initiatorFor([id]));
  return awaitAs(id, work);
}

/** @param {string} id @param {() => unknown} work */
function awaitAs(id, work) {
  const name = `webmcpCall<${id}>`;
  return { [name]: async () => await work() }[name]();
}

/** @param {Work} work */
function isBusy({ pending, timerLimit }) {
  for (const { delay } of pending) if (delay <= timerLimit) return true;
  return false;
}

/** The task that ends one piece of work may start the next, so we look after it. @param {string} id */
function review(id) {
  postTask(() => {
    const work = calls.get(id);
    if (!work || isBusy(work)) return;
    work.onDrained?.();
    if (work.answered && !work.idle) report(id, "idle");
    work.idle = work.answered;
  });
}

/** Counts a piece of work, until the returned function is called. @param {Initiator} initiator */
export function pending({ calls: ids, since, person }, delay = 0) {
  const piece = { delay };
  const owners = [...calls].filter(([id, work]) =>
    ids.length ? ids.includes(id) : work.adopts && !person && since >= work.since,
  );
  for (const [id, work] of owners) {
    work.pending.add(piece);
    if (!work.idle || delay > work.timerLimit) continue;
    work.idle = false;
    report(id, "busy");
  }
  return () => {
    for (const [id, work] of owners) if (work.pending.delete(piece)) review(id);
  };
}

/** Counts a request as work, but only for a moment. @param {Initiator} initiator */
export function briefly(initiator) {
  if (!calls.size) return () => {};
  const done = pending(initiator);
  const limit = setTimeout(done, REQUEST_LIMIT_MS);
  return () => {
    clearTimeout(limit);
    done();
    // The bridge may have been told that the call is idle, and its answer may start more work.
    pending(initiator)();
  };
}

/** Counts a promise as work, and hands the initiator on to whoever waits for it.
 * @template T @param {Promise<T>} promise @param {Initiator} initiator @returns {Promise<T>} */
export function follow(promise, initiator) {
  const done = briefly(initiator);
  const resume = () => {
    enter({ ...initiator, timersSince: undefined });
    done();
  };
  /** @type {any} */
  const followed = apply(then, promise, [
    (/** @type {unknown} */ value) => {
      resume();
      return value;
    },
    (/** @type {unknown} */ error) => {
      resume();
      throw error;
    },
  ]);
  return followed;
}

/** @param {Record<string, string>} names */
function followTimers(names) {
  /** @type {Map<unknown, () => void>} */
  const counted = new Map();
  /** @param {unknown} id */
  function forget(id) {
    counted.get(id)?.();
    counted.delete(id);
  }
  /** @type {Parameters<typeof hookTimers>[1]} */
  function onStart(schedule, delay, repeats) {
    const parent = current(true);
    const initiator = parent.timersSince ? parent : { ...parent, timersSince: now() };
    const isYoung = () => now() - (initiator.timersSince ?? 0) < ANIMATION_LIMIT_MS;
    const [call] = initiator.calls;
    const id = schedule((callback) => {
      enter(initiator);
      if (!(repeats && delay <= 100 && isYoung())) forget(id);
      if (!call) return callback();
      const result = named(initiator, callback);
      if (result instanceof Promise) awaitAs(call, () => result);
    });
    if (calls.size && isYoung()) counted.set(id, pending(initiator, delay));
    return id;
  }
  hookTimers(names, onStart, forget);
}

/** React and other frameworks schedule their rendering by posting to a port of their own. */
function followPorts() {
  /** @type {WeakMap<MessagePort, {peer: MessagePort, queue: (() => void)[]}>} */
  const ports = new WeakMap();
  /** @param {MessagePort} port @param {MessagePort} peer */
  function pair(port, peer) {
    /** @type {(() => void)[]} */
    const queue = [];
    ports.set(port, { peer, queue });
    peer.addEventListener("message", () => queue.shift()?.());
  }
  /** @type {ProxyHandler<typeof MessageChannel>} */
  const pairing = {
    construct(...args) {
      const channel = Reflect.construct(...args);
      pair(channel.port1, channel.port2);
      pair(channel.port2, channel.port1);
      return channel;
    },
  };
  const channel = new Proxy(MessageChannel, pairing);
  set(globalThis, "MessageChannel", channel);
  set(channel.prototype, "constructor", channel);
  wrap(MessagePort.prototype, "postMessage", (post, _, port) => {
    post();
    const route = ports.get(port);
    if (!route?.peer.onmessage) return;
    const initiator = current();
    const done = pending(initiator);
    route.queue.push(() => {
      enter(initiator);
      done();
    });
  });
}

/** @param {Event} event */
function onInput({ isTrusted }) {
  if (isTrusted) enter(acting ? initiatorFor([acting]) : initiatorFor([], { person: true }));
}

function onRouteChange(/** @type {any} */ { from }) {
  if (from?.url === location.href) return;
  router = current();
  for (const id of router.calls) {
    const work = calls.get(id);
    if (!work) continue;
    work.adopts = true;
    report(id, "routed");
  }
}

followTimers(TIMERS);
followTimers({ requestAnimationFrame: "cancelAnimationFrame" });
followPorts();
wrap(Worker.prototype, "postMessage", (post, _, worker) => {
  listeners.set(worker, current());
  return post();
});
wrap(Element.prototype, "animate", (animate) => {
  const [animation, initiator] = [animate(), current(true)];
  const duration = animation.effect?.getComputedTiming().endTime;
  if (!initiator.calls.length || !(duration <= ANIMATION_LIMIT_MS)) return animation;
  const done = pending(initiator, duration);
  animation.finished
    .then(
      () => enter(initiator),
      () => {},
    )
    .then(done);
  setTimeout(done, duration + REQUEST_LIMIT_MS);
  return animation;
});
for (const type of INPUT_EVENTS) addEventListener(type, onInput, true);
navigation?.addEventListener?.("currententrychange", onRouteChange);
addEventListener("hashchange", () => router && enter(router), true);

/** @param {string} id */
export const isActive = (id) => calls.has(id);

/** @param {string} id @param {boolean} isScript */
export function begin(id, isScript) {
  const timerLimit = isScript ? TIMER_LIMIT_AFTER_RESULT_MS : TIMER_LIMIT_MS;
  const state = { adopts: !isScript, answered: false, idle: false };
  calls.set(id, { since: now(), pending: new Set(), timerLimit, ...state });
}

/** Makes the rest of this task work for that call too. @param {string} id */
export function join(id) {
  const initiator = current();
  if (!initiator.calls.includes(id)) enter({ ...initiator, calls: [...initiator.calls, id] });
}

/** Real input is this action's from now on. With "", it is the person's again. @param {string} id */
export function act(id) {
  acting = id;
}

export const isActing = () => !!acting;

/** A write of these calls has been answered. @param {string[]} ids */
export function wrote(ids) {
  for (const work of ids.map((id) => calls.get(id))) if (work) work.timerLimit = TIMER_LIMIT_AFTER_RESULT_MS;
}

/** @param {string} id @returns {Promise<void>} */
export const drained = (id) =>
  new Promise((resolve) => {
    const work = calls.get(id);
    if (!work) return resolve();
    work.onDrained = resolve;
    review(id);
  });

/** True if the call has left no work. Otherwise the bridge is told when it is idle. @param {string} id */
export function answer(id) {
  const work = calls.get(id);
  if (!work || !(work.adopts || isBusy(work))) {
    calls.delete(id);
    return true;
  }
  work.answered = true;
  review(id);
  return false;
}

/** Tells the bridge anew when the call is idle. @param {string} id */
export function recheck(id) {
  const work = calls.get(id);
  if (work) work.idle = false;
  review(id);
}

/** @param {string} id */
export const end = (id) => void calls.delete(id);
