/**
 * Tells which of our calls the running script belongs to.
 *
 * A call runs under a function that is named after it. The engine keeps that name in the stack
 * across `await`s, and we carry it into the timers that the call sets.
 *
 * @returns {Lineage}
 */
function lineage() {
  const { Error, Promise, Proxy } = globalThis;
  const { apply, set } = Reflect;
  let running = 0;

  function current() {
    const limit = Reflect.get(Error, "stackTraceLimit");
    set(Error, "stackTraceLimit", 200);
    const { stack } = new Error();
    set(Error, "stackTraceLimit", limit);
    return /webmcpCall<([\w-]+)>/.exec(`${stack}`)?.[1] ?? "";
  }

  /** @type {Lineage["within"]} */
  function within(id, work) {
    const name = `webmcpCall<${id}>`;
    return { [name]: async () => await work() }[name]();
  }

  /** Unlike `within`, this lets what a callback throws reach `onerror`. @param {string} id @param {Function} callback */
  function inherit(id, callback) {
    const name = `webmcpCall<${id}>`;
    return {
      /** @param {unknown[]} args */
      [name](...args) {
        const result = apply(callback, this, args);
        if (result instanceof Promise) within(id, () => result);
      },
    }[name];
  }

  /** @type {ProxyHandler<Function>} */
  const handOn = {
    apply(schedule, self, args) {
      const id = running && typeof args[0] === "function" && current();
      if (id) args[0] = inherit(id, args[0]);
      return apply(schedule, self, args);
    },
  };
  const timers = ["setTimeout", "setInterval", "requestAnimationFrame"].map((name) => {
    const plain = Reflect.get(globalThis, name);
    return { name, plain, watcher: new Proxy(plain, handOn) };
  });

  /** Puts one function in another's place, unless the page has put its own there. @param {"plain" | "watcher"} from @param {"plain" | "watcher"} to */
  function swap(from, to) {
    for (const timer of timers) {
      if (Reflect.get(globalThis, timer.name) === timer[from]) set(globalThis, timer.name, timer[to]);
    }
  }

  return {
    current,
    within,
    begin() {
      running++;
      swap("plain", "watcher");
    },
    end() {
      if (!--running) swap("watcher", "plain");
    },
  };
}
