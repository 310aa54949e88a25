const call = (...args) => document.modelContext.executeTool(...args);
const never = () => new Promise(() => {});
const results = (values) =>
  Promise.all(
    values.map(async (value, index) =>
      call(await offer(`t${index}`, { execute: () => value })).catch((error) => error.name),
    ),
  );

behaviour("text is returned as it is", ["hi", "12345678901234567890", '"a"', " "], () =>
  results(["hi", "12345678901234567890", '"a"', " "]),
);

behaviour("the empty string", ["Operation succeeded"], () => results([""]));

behaviour("primitive results", ["undefined", "null", "false", "42", "1", "NaN", "0"], () =>
  results([undefined, null, false, 42, 1n, Number.NaN, -0]),
);

behaviour(
  "object results",
  ['{"a":[1]}', "[]", "{}", "{}", '"1970-01-01T00:00:00.000Z"', "undefined", "undefined"],
  () => results([{ a: [1] }, [], new Map(), new Error("x"), new Date(0), () => {}, { toJSON() {} }]),
);

behaviour("results that cannot be written", ["<OperationError>", "<OperationError>"], () =>
  results([{ big: 1n }, window]),
);

behaviour(
  "execute gets a copy and a signal",
  [{ at: "1970-01-01T00:00:00.000Z", list: [null] }, 2, ["signal"], true, true],
  async () => {
    function execute(...args) {
      return [
        args[0],
        args.length,
        Object.keys(args[1]),
        args[1].signal instanceof AbortSignal,
        this === window,
      ];
    }
    return JSON.parse(
      await call(await offer("a", { execute }), { at: new Date(0), gone: undefined, list: [undefined] }),
    );
  },
);

behaviour(
  "inputs",
  ["{}", "[1]", '{"n":"x"}', "TypeError", "TypeError", "TypeError", "TypeError", "TypeError", "<DataError>"],
  async () => {
    const inputSchema = { type: "object", properties: { n: { type: "number" } }, required: ["n"] };
    const listed = await offer("a", { inputSchema, execute: (input) => input });
    const inputs = [undefined, [1], { n: "x" }, "{}", null, 1, { big: 1n }, () => {}, new Date(0)];
    return Promise.all(inputs.map((input) => call(listed, input).catch((error) => error.name)));
  },
);

behaviour(
  "descriptors",
  [
    "ok",
    ...Array(5).fill("TypeError"),
    "<NotFoundError>",
    "<NotFoundError>",
    "NotSupportedError",
    "NotSupportedError",
  ],
  async () => {
    const listed = { name: "a", description: "Another", origin, window };
    await offer("a");
    const changes = [
      { name: undefined },
      { description: undefined },
      { origin: undefined },
      { window: {} },
      { name: "b" },
      { origin: "https://a.test" },
      { origin: "null" },
      { origin: "data:," },
    ];
    return Promise.all(
      [listed, "a", ...changes.map((change) => ({ ...listed, ...change }))].map((each) =>
        outcome(call(each)),
      ),
    );
  },
);

behaviour("throwing and rejecting", Array(3).fill([true, "<OperationError>", false]), () => {
  const ways = [
    () => JSON.parse("secret"),
    () => Promise.reject("secret"),
    () => Promise.reject(new DOMException("secret", "DataError")),
  ];
  return Promise.all(
    ways.map(async (execute, index) => {
      const error = await call(await offer(`t${index}`, { execute })).catch((error) => error);
      return [error instanceof DOMException, error.name, error.message.includes("secret")];
    }),
  );
});

behaviour(
  "what a tool throws is the cause",
  "taken",
  async () =>
    call(await offer("a", { execute: () => Promise.reject("taken") })).catch((error) => error.cause ?? null),
  { native: null },
);

behaviour("a removed tool", "<NotFoundError>", async () => {
  const controller = new AbortController();
  const listed = await offer("a", {}, controller);
  controller.abort();
  return outcome(call(listed));
});

behaviour("a tool that removes itself finishes", "false", async () => {
  const controller = new AbortController();
  async function execute(_, { signal }) {
    controller.abort();
    await names();
    return signal.aborted;
  }
  return call(await offer("a", { execute }, controller));
});

behaviour(
  "toolactivated follows the start of execute",
  ["returned", "execute", "[object ToolActivatedEvent] a false", "done"],
  async () => {
    const log = [];
    const listed = await offer("a", { execute: () => log.push("execute") });
    document.modelContext.ontoolactivated = (event) =>
      log.push(`${event} ${event.toolName} ${event.cancelable}`);
    addEventListener("toolactivated", () => log.push("window"));
    const done = call(listed);
    log.push("returned");
    await done;
    return [...log, "done"];
  },
);

behaviour("toolactivated when execute throws at once", 1, async () => {
  let count = 0;
  document.modelContext.ontoolactivated = () => count++;
  await outcome(call(await offer("a", { execute: () => JSON.parse("") })));
  return count;
});

behaviour("the events can be constructed", ["a", "", true, "ToolCancelEvent", false], () => [
  new ToolActivatedEvent("x", { toolName: "a" }).toolName,
  new ToolCancelEvent("x").toolName,
  new ToolCancelEvent("x", { bubbles: true }).bubbles,
  ToolCancelEvent.name,
  new ToolCancelEvent("x") instanceof ToolActivatedEvent,
]);

behaviour(
  "cancelling",
  ["rejected: enough", "signal: AbortError", "[object ToolCancelEvent] a"],
  async () => {
    const log = [];
    const controller = new AbortController();
    function execute(_, { signal }) {
      signal.onabort = () => log.push(`signal: ${signal.reason.name}`);
      return never();
    }
    call(await offer("a", { execute }), {}, controller).catch((reason) => log.push(`rejected: ${reason}`));
    await next(document.modelContext, "toolactivated");
    controller.abort("enough");
    const event = await next(document.modelContext, "toolcancel");
    return [...log, `${event} ${event.toolName}`];
  },
);

behaviour("a signal that is already aborted runs nothing", ["early", 0], async () => {
  let runs = 0;
  const listed = await offer("a", { execute: () => runs++ });
  const result = await outcome(call(listed, {}, { signal: AbortSignal.abort("early") }));
  await names();
  return [result, runs];
});

behaviour("cancelling straight after the call", ["AbortError", 1], async () => {
  let runs = 0;
  const controller = new AbortController();
  const result = outcome(call(await offer("a", { execute: () => never(runs++) }), {}, controller));
  controller.abort();
  await next(document.modelContext, "toolcancel");
  return [await result, runs];
});

behaviour("cancelling after the result does nothing", [false, 0], async () => {
  const controller = new AbortController();
  let signal;
  let cancels = 0;
  document.modelContext.ontoolcancel = () => cancels++;
  await call(await offer("a", { execute: (_, options) => ({ signal } = options) }), {}, controller);
  controller.abort();
  await names();
  return [signal.aborted, cancels];
});

behaviour("calls overlap", ["second", "first"], async () => {
  const { promise, resolve } = Promise.withResolvers();
  const listed = await offer("a", { execute: ({ wait }) => (wait ? promise : "second") });
  const first = call(listed, { wait: true });
  const second = await call(listed);
  resolve("first");
  return [second, await first];
});

behaviour("the page replaces built-ins", [{ type: "object" }, '{"n":1}'], async () => {
  const kept = { Promise, JSON, AbortController, MessageChannel, URL, Map, Set, DOMException };
  const { parse, stringify } = JSON;
  JSON.parse = JSON.stringify = null;
  for (const name in kept) window[name] = null;
  try {
    const listed = await offer("a", { inputSchema: { type: "object" }, execute: (input) => input });
    return [listed.inputSchema, await call(listed, { n: 1 })];
  } finally {
    Object.assign(window, kept);
    Object.assign(JSON, { parse, stringify });
  }
});
