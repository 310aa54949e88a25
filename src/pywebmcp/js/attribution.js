/**
 * Tells which of our calls the running script works for, and when a call's work is over.
 *
 * Each task has an initiator, which it hands on to the timers, requests and messages that it starts.
 * A request is sent from a function that is named after its initiator. DevTools reports that name
 * in the request's stack, and `core/attribution.py` reads it there.
 *
 * @param {(id: string, event: string) => void} report
 * @returns {Attribution}
 */
function attribution(report) {
  /** A longer timer is seldom part of the work. It hides a notice, or gives up on a request. */
  const TIMER_LIMIT_MS = 2000;
  const TIMER_LIMIT_AFTER_RESULT_MS = 500;
  /** Timers that follow each other for longer are an endless animation or a poll. */
  const ANIMATION_LIMIT_MS = 1000;
  /** After this, only the bridge knows whether a request is worth the wait. */
  const REQUEST_LIMIT_MS = 300;
  const INPUT_EVENTS = "pointerdown mousedown pointerup mouseup click keydown keyup beforeinput".split(" ");

  const { apply, get, set } = Reflect;
  const { now } = Date;
  const { then } = Promise.prototype;
  const readEvent = Reflect.getOwnPropertyDescriptor(globalThis, "event")?.get;
  const currentEvent = () => /** @type {Event | undefined} */ (readEvent && apply(readEvent, globalThis, []));
  // A page that was loaded before we came may have a `scheduler` of its own.
  const { scheduler } = /** @type {any} */ (globalThis);
  const isNative = `${scheduler?.postTask}`.includes("[native code]");
  /** @type {Attribution["postTask"]} */
  const postTask = isNative ? scheduler.postTask.bind(scheduler) : (task) => setTimeout(task);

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
  const listeners = new WeakMap();
  /** @type {Initiator | undefined} */
  let running;
  /** The action whose input the browser is delivering. */
  let acting = "";
  /** @type {Initiator | undefined} */
  let router;

  /** @param {Initiator} initiator of the rest of this task, with its microtasks */
  function enter(initiator) {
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
  function current(quick) {
    const id = calls.size && !(quick && running) ? callInStack() : undefined;
    if (id && !running?.calls.includes(id)) return initiatorFor([id]);
    if (running) return running;
    const source = currentEvent()?.target;
    const pushed = source instanceof WebSocket || source instanceof EventSource;
    return enter((source && listeners.get(source)) || initiatorFor([], pushed ? { since: 0 } : {}));
  }

  /** @type {Attribution["named"]} */
  function named({ calls: ids, person, since }, work) {
    const name = ids.length ? `webmcpCall<${ids}>` : person ? "webmcpPerson<>" : `webmcpSince<${since}>`;
    return { [name]: () => work() }[name]();
  }

  /** @type {Attribution["within"]} */
  function within(id, work) {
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

  /** @type {Attribution["pending"]} */
  function pending({ calls: ids, since, person }, delay = 0) {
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

  /** @type {Attribution["briefly"]} */
  function briefly(initiator) {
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

  /** @type {Attribution["follow"]} */
  function follow(promise, initiator) {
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

  /** @type {Attribution["wrap"]} */
  function wrap(owner, name, around) {
    if (typeof owner?.[name] !== "function") return;
    const handler = /** @type {ProxyHandler<Function>} */ ({
      apply: (inner, self, args) => around(() => apply(inner, self, args), args, self),
    });
    set(owner, name, new Proxy(owner[name], handler));
  }

  /** @param {string[]} starts @param {string[]} stops */
  function followTimers(starts, stops) {
    /** @type {Map<unknown, () => void>} */
    const counted = new Map();
    /** @param {unknown} id */
    function forget(id) {
      counted.get(id)?.();
      counted.delete(id);
    }
    /** @param {() => unknown} schedule @param {any[]} args @param {boolean} repeats */
    function onStart(schedule, args, repeats) {
      const [callback, delay] = args;
      if (typeof callback !== "function") return schedule();
      const parent = current(true);
      const initiator = parent.timersSince ? parent : { ...parent, timersSince: now() };
      const isYoung = () => now() - (initiator.timersSince ?? 0) < ANIMATION_LIMIT_MS;
      const [call] = initiator.calls;
      args[0] = /** @this {unknown} @param {unknown[]} given */ function (...given) {
        enter(initiator);
        if (!(repeats && delay <= 100 && isYoung())) forget(id);
        if (!call) return apply(callback, this, given);
        const result = named(initiator, () => apply(callback, this, given));
        if (result instanceof Promise) awaitAs(call, () => result);
      };
      const id = schedule();
      if (calls.size && isYoung()) counted.set(id, pending(initiator, +delay || 0));
      return id;
    }
    for (const start of starts)
      wrap(globalThis, start, (schedule, args) => onStart(schedule, args, start === "setInterval"));
    for (const stop of stops) {
      wrap(globalThis, stop, (cancel, [id]) => {
        forget(id);
        return cancel();
      });
    }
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

  followTimers(["setTimeout", "setInterval"], ["clearTimeout", "clearInterval"]);
  followTimers(["requestAnimationFrame"], ["cancelAnimationFrame"]);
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

  return {
    briefly,
    current,
    enter,
    follow,
    listeners,
    named,
    pending,
    postTask,
    within,
    wrap,
    currentEvent,
    isActive: (id) => calls.has(id),
    begin(id, isScript) {
      const timerLimit = isScript ? TIMER_LIMIT_AFTER_RESULT_MS : TIMER_LIMIT_MS;
      const state = { adopts: !isScript, answered: false, idle: false };
      calls.set(id, { since: now(), pending: new Set(), timerLimit, ...state });
    },
    join(id) {
      const initiator = current();
      if (!initiator.calls.includes(id)) enter({ ...initiator, calls: [...initiator.calls, id] });
    },
    act(id) {
      acting = id;
    },
    wrote(ids) {
      for (const work of ids.map((id) => calls.get(id)))
        if (work) work.timerLimit = TIMER_LIMIT_AFTER_RESULT_MS;
    },
    drained: (id) =>
      new Promise((resolve) => {
        const work = calls.get(id);
        if (!work) return resolve();
        work.onDrained = resolve;
        review(id);
      }),
    answer(id) {
      const work = calls.get(id);
      if (!work || !(work.adopts || isBusy(work))) {
        calls.delete(id);
        return true;
      }
      work.answered = true;
      review(id);
      return false;
    },
    recheck(id) {
      const work = calls.get(id);
      if (work) work.idle = false;
      review(id);
    },
    end: (id) => void calls.delete(id),
  };
}
