import { member } from "../../dom/members.js";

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
