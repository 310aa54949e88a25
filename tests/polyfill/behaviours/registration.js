const register = (...args) => outcome(document.modelContext.registerTool(...args));
const each = (values, action) => Promise.all(values.map(action));
const circular = () => {
  const value = {};
  value.self = value;
  return value;
};

behaviour("the context is one EventTarget", [true, true, true, "[object ModelContext]", false], () => {
  const context = document.modelContext;
  return [
    context instanceof EventTarget,
    context instanceof ModelContext,
    context === document.modelContext,
    `${context}`,
    "modelContext" in navigator,
  ];
});

behaviour("the getter is configurable and on the prototype", [true, true, "function", "undefined"], () => {
  const { configurable, enumerable, get, set } = Object.getOwnPropertyDescriptor(
    Document.prototype,
    "modelContext",
  );
  return [configurable, enumerable, typeof get, typeof set];
});

const MEMBERS = [
  "executeTool",
  "getTools",
  "ontoolactivated",
  "ontoolcancel",
  "ontoolchange",
  "registerTool",
];
behaviour(
  "members, with waitForToolsUntil",
  [...MEMBERS, "waitForToolsUntil"],
  () => Object.keys(ModelContext.prototype).sort(),
  { native: MEMBERS },
);

behaviour("argument counts", [1, 0, 1], () =>
  ["registerTool", "getTools", "executeTool"].map((name) => document.modelContext[name].length),
);

behaviour("no constructor, and no call without a context", ["TypeError", "TypeError"], () =>
  each([() => new ModelContext(), () => document.modelContext.getTools.call({})], (action) =>
    outcome((async () => action())()),
  ),
);

behaviour("registration resolves to undefined", [true, "undefined"], async () => {
  const promise = document.modelContext.registerTool(tool("a"));
  return [promise instanceof Promise, typeof (await promise)];
});

behaviour("valid names", Array(6).fill("ok"), () =>
  each(["a", "A", "9_.-", "x".repeat(128), 5, "__proto__"], (name) => register(tool(name))),
);

behaviour("invalid names", Array(7).fill("InvalidStateError"), () =>
  each(["", "x".repeat(129), "a b", "a/b", "a:b", "도구", "a\n"], (name) => register(tool(name))),
);

behaviour("a name is taken at once", ["ok", "InvalidStateError"], () =>
  each(["a", "a"], (name) => register(tool(name))),
);

behaviour("descriptions", ["InvalidStateError", "ok", "TypeError", "ok"], () =>
  each(["", " ", undefined, null], (description, index) => register(tool(`t${index}`, { description }))),
);

behaviour("definitions of the wrong type", Array(7).fill("TypeError"), () =>
  each(
    [
      undefined,
      null,
      "a",
      tool(undefined),
      tool(Symbol()),
      tool("a", { execute: {} }),
      tool("a", { annotations: 1 }),
    ],
    (definition) => register(definition),
  ),
);

behaviour("options of the wrong type", Array(5).fill("TypeError"), () =>
  each(
    [1, { signal: null }, { signal: {} }, { exposedTo: "https://a.test" }, { exposedTo: null }],
    (options) => register(tool("a"), options),
  ),
);

behaviour("schemas that are refused", [...Array(5).fill("TypeError"), "RangeError"], () =>
  each(["{}", null, circular(), { toJSON() {} }, { big: 1n }, { toJSON: () => Array(-1) }], (inputSchema) =>
    register(tool("a", { inputSchema })),
  ),
);

behaviour(
  "odd schemas",
  [
    ["array", [1]],
    ["nonsense", { type: 7 }],
  ],
  async () => {
    await register(tool("nonsense", { inputSchema: { type: 7 } }));
    await register(tool("array", { inputSchema: [1] }));
    await register(tool("number", { inputSchema: { toJSON: () => 1 } }));
    return (await document.modelContext.getTools()).map(({ name, inputSchema }) => [name, inputSchema]);
  },
);

behaviour("which fault is reported first", ["InvalidStateError", "TypeError", "AbortError"], () => {
  const options = { signal: AbortSignal.abort(), exposedTo: ["*"] };
  return each(
    [tool("", { inputSchema: circular() }), tool("a", { inputSchema: circular() }), tool("a")],
    (definition) => register(definition, options),
  );
});

behaviour(
  "members are read once, in order, before a name is refused",
  "annotations consequentialHint debugging readOnlyHint untrustedContentHint description execute inputSchema name title exposedTo signal",
  async () => {
    const read = [];
    const spy = (target) => new Proxy(target, { get: (_, key) => read.push(key) && target[key] });
    await register(spy(tool("", { annotations: spy({}) })), spy({}));
    return read.filter((key) => key !== "outputSchema").join(" ");
  },
);

behaviour("origins that a tool may be exposed to", Array(7).fill("ok"), () =>
  each(
    [
      "https://a.test",
      "https://a.test/path?x",
      "http://localhost:1",
      "http://a.localhost",
      "http://127.0.0.2",
      "http://[::1]:1",
      "wss://a.test",
    ],
    (url, index) => register(tool(`t${index}`), { exposedTo: [url] }),
  ),
);

behaviour("origins that are refused", Array(16).fill("SecurityError"), async () => {
  const urls = [
    "*",
    "",
    "/",
    "http://a.test",
    "http://localhost.a.test",
    "http://127.0.0.1.a.test",
    "data:,",
    "about:blank",
  ];
  return [
    ...(await each(urls, (url) => register(tool("a"), { exposedTo: [url] }))),
    ...(await each(urls, (url) => outcome(document.modelContext.getTools({ fromOrigins: [url] })))),
  ];
});

behaviour(
  "a listed tool",
  { name: "a", title: "", description: "A tool", origin: true, window: true },
  async () => {
    const { source, ...listed } = await offer("a");
    return { ...listed, origin: listed.origin === origin, window: listed.window === window };
  },
);

behaviour("source is the window", true, async () => (await offer("a")).source === window, { native: false });

behaviour("titles", ["Fine", "null", "a\ufffd😀"], () =>
  each(["Fine", null, "a\ud800😀"], async (title, index) => (await offer(`t${index}`, { title })).title),
);

const NO_HINTS = {
  consequentialHint: false,
  debugging: false,
  readOnlyHint: false,
  untrustedContentHint: false,
};
behaviour(
  "the four annotations",
  [
    NO_HINTS,
    NO_HINTS,
    { consequentialHint: true, debugging: true, readOnlyHint: true, untrustedContentHint: true },
  ],
  () =>
    each(
      [
        null,
        { destructiveHint: true },
        { consequentialHint: 1, debugging: "x", readOnlyHint: true, untrustedContentHint: {} },
      ],
      async (annotations, index) => (await offer(`t${index}`, { annotations })).annotations,
    ),
);

behaviour(
  "outputSchema is listed",
  { type: "string" },
  async () => (await offer("a", { outputSchema: { type: "string" } })).outputSchema ?? null,
  { native: null },
);

behaviour("schemas are copied in and out", { type: "object" }, async () => {
  const inputSchema = { type: "object" };
  const offered = offer("a", { inputSchema });
  inputSchema.type = "changed";
  (await offered).inputSchema.type = "changed";
  return (await document.modelContext.getTools())[0].inputSchema;
});

behaviour("the list is sorted by code unit", ["10", "9", "B", "_", "a", "b"], async () => {
  await each(["b", "a", "_", "B", "9", "10"], (name) => register(tool(name)));
  return names();
});

behaviour("aborting frees the name at once", ["ok", ["second"]], async () => {
  const controller = new AbortController();
  await register(tool("a"), controller);
  controller.abort();
  const again = await register(tool("a", { description: "second" }));
  return [again, (await document.modelContext.getTools()).map((listed) => listed.description)];
});

behaviour("aborting early rejects with the reason", ["before", "during", []], async () => {
  const controller = new AbortController();
  const during = register(tool("a"), controller);
  controller.abort("during");
  return [await register(tool("b"), { signal: AbortSignal.abort("before") }), await during, await names()];
});

behaviour("a refused registration's signal removes nothing", ["a"], async () => {
  const controller = new AbortController();
  await register(tool("a"));
  await register(tool("a"), controller);
  controller.abort();
  return names();
});

behaviour("a listener cannot stop removal by signal", [], async () => {
  const controller = new AbortController();
  controller.signal.addEventListener("abort", (event) => event.stopImmediatePropagation());
  await register(tool("a"), controller);
  controller.abort();
  return names();
});

behaviour("an abort event is not an abort", ["a"], async () => {
  const controller = new AbortController();
  await register(tool("a"), controller);
  controller.signal.dispatchEvent(new Event("abort"));
  return names();
});

behaviour(
  "toolchange comes once a change, before the promise",
  ["returned", "change", "resolved", "aborted", "change"],
  async () => {
    const log = [];
    const controller = new AbortController();
    document.modelContext.addEventListener("toolchange", () => log.push("change"));
    const registered = register(tool("a"), controller);
    log.push("returned");
    await registered;
    log.push("resolved");
    controller.abort();
    log.push("aborted");
    await next(document.modelContext, "toolchange");
    await names();
    return log;
  },
);

behaviour("toolchange is a plain event", ["[object Event]", false, false], async () => {
  register(tool("a"));
  const event = await next(document.modelContext, "toolchange");
  return [`${event}`, event.bubbles, event.cancelable];
});

behaviour("handler attributes", [null, "second", null], async () => {
  const context = document.modelContext;
  const log = [context.ontoolchange];
  context.ontoolchange = () => log.push("first");
  context.ontoolchange = function () {
    log.push(this === context && "second");
  };
  await register(tool("a"));
  context.ontoolchange = "no function";
  await register(tool("b"));
  return [...log, context.ontoolchange];
});

behaviour("getTools does not wait for waitForToolsUntil", [], () => {
  document.modelContext.waitForToolsUntil?.(new Promise(() => {}));
  return names();
});

behaviour("a listener of the signal finds the name free", "ok", async () => {
  const controller = new AbortController();
  const again = new Promise((resolve) => {
    controller.signal.onabort = () => resolve(register(tool("a")));
  });
  await register(tool("a"), controller);
  controller.abort();
  return again;
});

behaviour("tools outlive document.open()", ["a", "b"], async () => {
  await register(tool("a"));
  document.open();
  document.close();
  await register(tool("b"));
  return names();
});

behaviour("2,000 tools", 2000, async () => {
  await each([...Array(2000).keys()], (index) => register(tool(`t${index}`)));
  return (await names()).length;
});
