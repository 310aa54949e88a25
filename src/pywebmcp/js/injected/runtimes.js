/**
 * Finds the `modelContext` objects of a document and gives them one shape.
 *
 * The browser's own, or the polyfill that we supplied in its place, is captured before any script
 * of the page runs, and its `registerTool` is watched: `executeTool` drops what a tool throws, and
 * nothing else ties an error to its call.
 */
import { changed, errorText, resultText } from "./channel.js";

/** @typedef {[kind: string, text?: string | null, idle?: boolean]} Answer How a call ended. `core/events.py` lists the kinds. */

/**
 * @typedef {object} Runtime One `modelContext`, with its differences from the others worked out.
 * @property {ModelContext} context
 * @property {boolean} native
 * @property {() => Promise<ListedTool[]>} tools those that this document registered
 * @property {(tool: ListedTool, input: string, signal: AbortSignal) => Promise<unknown>} execute
 * @property {() => Promise<boolean>} keepsHints
 */

/**
 * @typedef {object} Watched A tool that we saw the page register with the browser's own runtime.
 * @property {ToolDefinition} definition
 * @property {number} entered how often its `execute` has been entered, by anyone
 * @property {Expected[]} expected
 * @property {{trace: Error, exposedTo: unknown}} [made] how it was registered
 * @property {ToolDefinition["execute"]} execute
 */

/**
 * @typedef {object} Expected A call of ours that has not reached `execute` yet.
 * @property {string} input
 * @property {AbortSignal} signal
 * @property {() => boolean} mayStart false once the call's time is up
 * @property {(work: () => unknown) => Promise<unknown>} run runs the tool as this call's work
 * @property {(answer: Answer) => void} end hears how the tool's function ended, and keeps that as `answer`
 * @property {Answer} [answer]
 */

const { parse, stringify } = JSON;
const { apply, defineProperty, getOwnPropertyDescriptor } = Reflect;
const PROBE = "pywebmcp.probe";
const SILENCE_MS = 1000;
const REGISTRATION_LIMIT_MS = 10_000;

// Reading `document.modelContext` this early could cut a frame off from the browser; see `tools`.
const getter = getOwnPropertyDescriptor(Document.prototype, "modelContext")?.get;
const native = `${getter}`.includes("[native code]");
const isBuiltIn = getter !== undefined && (native || settings.first);
/** @returns {ModelContext | undefined} */
export const builtIn = () => (isBuiltIn ? apply(getter, document, []) : undefined);
/** @type {ModelContext | undefined} */
export const prototype = isBuiltIn ? Reflect.get(globalThis, "ModelContext")?.prototype : undefined;
const { registerTool, getTools, executeTool } = prototype ?? /** @type {ModelContext} */ ({});

/** @type {WeakMap<ModelContext, Runtime>} */
const known = new WeakMap();
/** @type {Map<string, Watched>} */
export const watched = new Map();
/** @type {string[]} */
export const failures = [];
/** How many registrations the page has announced and not finished. */
export let registering = 0;
/** @type {{firstAt: number, announced: boolean, removals: Map<string, number>}} */
export const history = { firstAt: 0, announced: false, removals: new Map() };

/** The tools that `first-api.js` hands on, and how it gives up a name and takes it back. */
export const firstApi = {
  /** @type {WeakSet<ToolDefinition>} */
  definitions: new WeakSet(),
  /** @type {(name: string) => void} */
  withdraw() {},
  /** @type {(name: string) => void} */
  restore() {},
};

/** @param {ListedTool[]} tools */
const own = (tools) =>
  [...tools].filter((tool) => (tool.source ?? tool.window ?? window) === window && tool.name !== PROBE);

/** @param {ModelContext} context */
function readsConsequentialHint(context) {
  let read = false;
  const annotations = {
    get consequentialHint() {
      read = true;
      return true;
    },
  };
  // The empty name is refused, but only after every member that the browser knows has been read.
  const refused = { name: "", description: "", annotations, execute() {} };
  (async () => apply(registerTool, context, [refused]))().catch(() => {});
  return read;
}

/** @param {ModelContext} context @returns {Runtime} */
function browserRuntime(context) {
  // Arguments were required JSON text before they became an optional object.
  const takesText = executeTool.length > 1;
  /** @type {boolean | undefined} */
  let keepsHints;
  // Chromium up to 156 now and then connects a frame's context to the frame's previous document,
  // and then never answers it. Until it does, we go by the registrations that we saw.
  let cutOff = false;
  const seen = () => [...watched.values()].map((tool) => tool.definition);
  return {
    context,
    native,
    tools() {
      if (cutOff) return Promise.resolve(seen());
      return new Promise((resolve, reject) => {
        const silence = setTimeout(() => {
          cutOff = true;
          resolve(seen());
        }, SILENCE_MS);
        apply(getTools, context, [])
          .then((/** @type {ListedTool[]} */ tools) => resolve(own(tools)), reject)
          .finally(() => {
            clearTimeout(silence);
            if (cutOff) changed();
            cutOff = false;
          });
      });
    },
    async execute(tool, input, signal) {
      // `executeTool` also refuses an opaque origin, such as a sandboxed frame's.
      const direct = ("execute" in tool || origin === "null") && watched.get(tool.name);
      if (direct) return resultText(await direct.execute(parse(input), { signal }));
      return apply(executeTool, context, [tool, takesText ? input : parse(input), { signal }]);
    },
    async keepsHints() {
      keepsHints ??= readsConsequentialHint(context);
      return keepsHints;
    },
  };
}

/**
 * A context that the page brought. A tool of our own shows how it takes arguments, because
 * trying both ways on the page's tool could run that twice.
 * @param {ModelContext} context @returns {Runtime}
 */
function pageRuntime(context) {
  async function probe() {
    const traits = { takesText: false, keepsHints: false };
    const registration = new AbortController();
    try {
      traits.takesText = (await context.getTools()).some((tool) => typeof tool.inputSchema === "string");
      let received = false;
      /** @param {Record<string, unknown>} input */
      function execute(input) {
        received = input?.probe === true;
      }
      const tool = { name: PROBE, description: PROBE, annotations: { consequentialHint: true }, execute };
      await context.registerTool(tool, { signal: registration.signal });
      const listed = (await context.getTools()).find(({ name }) => name === PROBE);
      if (listed) {
        traits.keepsHints = listed.annotations?.consequentialHint === true;
        await (async () => context.executeTool(listed, { probe: true }))().catch(() => {});
        traits.takesText = !received;
      }
    } catch {
      // A context that takes no new tool is judged by its schemas alone.
    }
    registration.abort();
    return traits;
  }
  /** @type {ReturnType<typeof probe> | undefined} */
  let probed;
  function traits() {
    probed ??= probe();
    return probed;
  }
  honourWaits(context);
  return {
    context,
    native: false,
    tools: async () => own(await context.getTools()),
    async execute(tool, input, signal) {
      const { takesText } = await traits();
      return context.executeTool(tool, takesText ? input : parse(input), { signal });
    },
    keepsHints: async () => (await traits()).keepsHints,
  };
}

/** No script can read what `waitForToolsUntil` records, so we listen in. @param {ModelContext} holder */
function honourWaits(holder) {
  let inner = holder.waitForToolsUntil;
  /** @this {ModelContext} @param {Promise<unknown>} promise */
  function waitForToolsUntil(promise) {
    inner?.call(this, promise);
    function done() {
      registering--;
      changed();
    }
    registering++;
    history.announced = true;
    changed();
    Promise.race([promise, new Promise((end) => setTimeout(end, REGISTRATION_LIMIT_MS))]).then(done, done);
  }
  defineProperty(holder, "waitForToolsUntil", {
    configurable: true,
    get: () => waitForToolsUntil,
    // A replacement may itself call what it replaces.
    set(replacement) {
      inner = /** @this {ModelContext} */ function (promise) {
        const outer = inner;
        inner = undefined;
        try {
          replacement.call(this, promise);
        } finally {
          inner = outer;
        }
      };
    },
  });
}

/** @param {ToolDefinition} definition @returns {Watched} */
function watch(definition) {
  const { execute } = definition;
  /** @param {Expected} call @param {Record<string, unknown>} input @param {{signal: AbortSignal} | undefined} options */
  async function executeForBridge(call, input, options) {
    if (!call.mayStart()) return call.end(["late"]);
    let returned = false;
    try {
      const value = await call.run(() => execute(input, options ?? { signal: call.signal }));
      returned = true;
      const result = resultText(value);
      call.end(["returned", result]);
      return result ?? undefined;
    } catch (error) {
      call.end(returned ? ["unreadable"] : ["threw", errorText(error)]);
      throw error;
    }
  }
  /** @type {Watched} */
  const tool = {
    definition,
    entered: 0,
    expected: [],
    execute(...args) {
      tool.entered++;
      const input = tool.expected.length ? stringify(args[0]) : "";
      const index = tool.expected.findIndex((call) => call.input === input);
      return index < 0 ? execute(...args) : executeForBridge(tool.expected.splice(index, 1)[0], ...args);
    },
  };
  return tool;
}

/** @type {ProxyHandler<ModelContext["registerTool"]>} */
const watchRegistration = {
  apply(register, context, args) {
    const [definition, options] = args;
    const name = definition?.name;
    const isHandedOn = firstApi.definitions.has(definition);
    if (!isHandedOn && !options?.signal?.aborted) firstApi.withdraw(name);
    const isSecond = isHandedOn && watched.has(name);
    const tool = typeof definition?.execute === "function" && !watched.has(name) && watch(definition);
    function forget() {
      if (watched.get(name) === tool) watched.delete(name);
      // By then the browser has freed the name too.
      if (!isHandedOn) Promise.resolve().then(() => watched.has(name) || firstApi.restore(name));
    }
    /** @param {any} error */
    function fail(error) {
      forget();
      const isFault = error?.name !== "AbortError" && !isSecond;
      if (isFault && failures.length < 10) failures.push(`${name}: ${errorText(error)}`);
      throw error;
    }
    if (tool && !options?.signal?.aborted) {
      watched.set(name, tool);
      tool.made = { trace: new Error(), exposedTo: options?.exposedTo };
      history.firstAt ||= performance.now();
      const count = () => history.removals.set(name, (history.removals.get(name) ?? 0) + 1);
      options?.signal?.addEventListener?.("abort", count, { once: true });
      options?.signal?.addEventListener?.("abort", forget, { once: true });
      options?.signal?.addEventListener?.("abort", changed, { once: true });
      const { execute } = tool;
      /** @param {string | symbol} key */
      function member(key) {
        const value = key === "execute" ? execute : definition[key];
        // The browser would apply a page's `Array.prototype.toJSON` to the schema.
        return key === "inputSchema" && value && "toJSON" in [] ? parse(stringify(value)) : value;
      }
      args[0] = new Proxy({}, { get: (_, key) => member(key) });
    }
    changed();
    try {
      return apply(register, context, args)?.catch(fail);
    } catch (error) {
      return fail(error);
    }
  },
};

export function all() {
  const browsers = builtIn();
  return [...new Set([browsers, document.modelContext])].flatMap((context) => {
    if (typeof context?.getTools !== "function") return [];
    let runtime = known.get(context);
    if (!runtime) {
      runtime = context === browsers ? browserRuntime(context) : pageRuntime(context);
      known.set(context, runtime);
      context.addEventListener?.("toolchange", changed);
      changed();
    }
    return [runtime];
  });
}

if (prototype?.registerTool) {
  prototype.registerTool = new Proxy(registerTool, watchRegistration);
  honourWaits(prototype);
}
// A page's own context can appear at any time, and announces itself to nobody.
addEventListener("load", all);
