/**
 * Captures the browser's globals before the page can declare its own `JSON`, `Map` or `Text`.
 * `js.with_builtins` puts them in the scope of each of our scripts.
 *
 * @param {string[]} names
 */
export default function builtins(names) {
  const { parse, stringify } = JSON;
  const { isArray } = Array;
  const { defineProperty, fromEntries, hasOwn } = Object;

  /** Prototype.js gives every array a `toJSON`, which turns it into a string. */
  const arraysAreBent = () => "toJSON" in [];

  /** @this {any} @param {string} key @param {unknown} value */
  function unbent(key, value) {
    return isArray(this[key]) && !hasOwn(this[key], "toJSON") ? this[key] : value;
  }

  /** The browser may serialize what we parse. @param {string} _ @param {unknown} value */
  const shielded = (_, value) => (isArray(value) ? defineProperty(value, "toJSON", { value: null }) : value);

  return {
    ...fromEntries(names.map((name) => [name, Reflect.get(globalThis, name)])),
    JSON: {
      /** @type {JSON["parse"]} */
      parse: (text, reviver) => parse(text, reviver ?? (arraysAreBent() ? shielded : undefined)),
      /** @param {unknown} value @param {any} [replacer] @param {number} [space] */
      stringify: (value, replacer, space) =>
        stringify(value, replacer ?? (arraysAreBent() ? unbent : undefined), space),
    },
  };
}
