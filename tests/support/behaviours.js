// What the files in tests/polyfill/behaviours are written with. Each case gets a fresh page.

const behaviours = new Map();

/**
 * Registers a case: `observe` must return `expected`, compared as JSON. `differences` gives what a runner
 * returns instead, on purpose, under `native`, `chromium` or `firefox`. List each one in the docs.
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
  return { observed, expected: runner in differences ? differences[runner] : expected, common: expected };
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
