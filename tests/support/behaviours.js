// What the files in tests/polyfill/behaviours are written with. Each case gets a fresh page.

const behaviours = new Map();

/**
 * Registers a case: `observe` must return `expected`, compared as JSON. `differences` gives what a runner
 * returns instead, on purpose, under `native`, `chromium` or `firefox`. List each one in the docs.
 * `<DataError>` in an expected text is that name for the polyfill, and `UnknownError` for Chromium 156.
 * Node reads the names, so touch the page only inside `observe`.
 */
globalThis.behaviour = (name, expected, observe, differences = {}) => {
  if (behaviours.has(name)) throw new Error(`Two behaviours are called "${name}"`);
  behaviours.set(name, { expected, observe, differences });
};

globalThis.behaviourNames = () => [...behaviours.keys()];

globalThis.runBehaviour = async (name, runner, limit) => {
  const { expected, observe, differences } = behaviours.get(name);
  const late = new Promise((resolve) => setTimeout(resolve, limit, "no answer in time"));
  const observed = await Promise.race([(async () => observe())().catch((error) => `threw ${error}`), late]);
  function expectedOf(each) {
    const text = JSON.stringify(each in differences ? differences[each] : expected);
    return text && JSON.parse(text.replace(/<(\w+Error)>/g, each === "native" ? "UnknownError" : "$1"));
  }
  return { observed, expected: expectedOf(runner), native: expectedOf("native") };
};

/** Resolves to the next event of a type. */
globalThis.next = (target, type) =>
  new Promise((resolve) => target.addEventListener(type, resolve, { once: true }));

/** The name of the error that a promise rejects with, or "ok". */
globalThis.outcome = (promise) =>
  Promise.resolve(promise).then(
    () => "ok",
    (error) => error?.name ?? error,
  );

/** A valid definition, with any members replaced. */
globalThis.tool = (name, more) => ({ name, description: "A tool", execute: () => name, ...more });

globalThis.names = async (options) => (await document.modelContext.getTools(options)).map(({ name }) => name);

/** Registers a tool, and resolves to it as listed. */
globalThis.offer = async (name, more, options) => {
  await document.modelContext.registerTool(tool(name, more), options);
  return (await document.modelContext.getTools()).find(
    (each) => each.name === name && each.window === window,
  );
};

/** The test server under its other name, which is another site. */
globalThis.otherOrigin = () =>
  `http://${location.hostname === "localhost" ? "127.0.0.1" : "localhost"}:${location.port}`;

/** Adds a frame, and resolves to its element once it has loaded. */
globalThis.embed = async (src, attributes = {}, container = document.body) => {
  const frame = document.createElement("iframe");
  for (const [name, value] of Object.entries({ ...attributes, ...(src && { src }) }))
    frame.setAttribute(name, value);
  container.append(frame);
  await next(frame, "load");
  return frame;
};

/** Runs a function in the window of a frame of any origin. It sees these helpers, but no closure. */
globalThis.inside = async (frame, action, ...args) => {
  const { port1, port2 } = new MessageChannel();
  (frame.window ?? frame.contentWindow).postMessage({ action: `${action}`, args }, "*", [port2]);
  port1.start();
  const { data } = await next(port1, "message");
  port1.close();
  return data;
};

globalThis.addEventListener?.("message", async ({ data, ports }) => {
  if (!data?.action) return;
  const result = (async () => new Function(`return ${data.action}`)()(...data.args))();
  ports[0].postMessage(await result.catch((error) => error.name));
});
