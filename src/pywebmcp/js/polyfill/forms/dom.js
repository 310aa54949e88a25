/**
 * Reads a form's property, or calls its method, through the prototype: a field named `elements` or
 * `getAttribute` hides the member of that name on the form itself.
 *
 * @param {Element} form
 * @param {keyof HTMLFormElement} key
 * @param {...unknown} args
 * @returns {any}
 */
export function member(form, key, ...args) {
  const value = Reflect.get(HTMLFormElement.prototype, key, form);
  return typeof value === "function" ? value.apply(form, args) : value;
}

/** @param {Element} form @returns {boolean} */
export const isTool = (form) => member(form, "matches", "form[toolname][tooldescription]");

/**
 * Runs `after` whenever the method has returned.
 *
 * @param {any} prototype
 * @param {string} key
 * @param {(target: any, result: any) => void} after
 */
export function afterEach(prototype, key, after) {
  prototype[key] = new Proxy(prototype[key], {
    apply(method, target, args) {
      const result = Reflect.apply(method, target, args);
      after(target, result);
      return result;
    },
  });
}
