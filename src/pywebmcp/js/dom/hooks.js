/** Hooks on the browser's functions, timers and requests. */

const { apply, set } = Reflect;

/** Runs `around` in place of a method, if the browser has it. `inner` calls the method with `args`.
 * @param {any} owner @param {string} name @param {(inner: () => any, args: any[], self: any) => unknown} around */
export function wrap(owner, name, around) {
  if (typeof owner?.[name] !== "function") return;
  /** @type {ProxyHandler<Function>} */
  const handler = { apply: (inner, self, args) => around(() => apply(inner, self, args), args, self) };
  set(owner, name, new Proxy(owner[name], handler));
}

export const TIMERS = { setTimeout: "clearTimeout", setInterval: "clearInterval" };

/**
 * `onStart` must call `schedule` and return the id that it gives. When the timer fires, `around` runs.
 * @param {Record<string, string>} names the function that stops a timer, by the one that starts it
 * @param {(schedule: (around: (callback: () => unknown) => void) => unknown, delay: number, repeats: boolean) => unknown} onStart
 * @param {(id: unknown) => void} onStop
 */
export function hookTimers(names, onStart, onStop) {
  for (const [start, stop] of Object.entries(names)) {
    wrap(globalThis, start, (inner, args) => {
      const [callback, delay] = args;
      if (typeof callback !== "function") return inner();
      /** @param {(callback: () => unknown) => void} around */
      function schedule(around) {
        args[0] = /** @this {unknown} @param {unknown[]} given */ function (...given) {
          around(() => apply(callback, this, given));
        };
        return inner();
      }
      return onStart(schedule, +delay || 0, start === "setInterval");
    });
    wrap(globalThis, stop, (inner, [id]) => {
      onStop(id);
      return inner();
    });
  }
}

/** @typedef {{method: string, url?: string, async?: boolean}} Target */

/** @param {string} method */
export const isWrite = (method) => !/^(GET|HEAD|OPTIONS)$/i.test(method);

/** @param {(send: () => Promise<Response>, target: Target & {url: string}, init?: RequestInit) => unknown} around */
export function hookFetch(around) {
  wrap(globalThis, "fetch", (send, [input, init]) => {
    const given = input instanceof Request ? input : undefined;
    return around(
      send,
      { method: `${init?.method ?? given?.method ?? "GET"}`, url: given?.url ?? `${input}` },
      init,
    );
  });
}

/** A request that was opened before the hook has no `url`.
 * @param {(send: () => void, target: Target, request: XMLHttpRequest) => unknown} around */
export function hookXhr(around) {
  /** @type {WeakMap<XMLHttpRequest, Target>} */
  const opened = new WeakMap();
  wrap(XMLHttpRequest.prototype, "open", (open, [method, url, async], request) => {
    open();
    opened.set(request, { method: `${method}`, url: `${url}`, async });
  });
  wrap(XMLHttpRequest.prototype, "send", (send, _, request) =>
    around(send, opened.get(request) ?? { method: "GET" }, request),
  );
}
