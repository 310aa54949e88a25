/** Notes which elements listen to the pointer, since no script can ask the browser for that. */
import { wrap } from "../dom/hooks.js";

const POINTER = /^(mouse|pointer|dr[ao]|contextmenu)|click$/;

/** The types of event that each target has asked for. @type {WeakMap<object, string>} */
export const listeners = new WeakMap();

wrap(EventTarget.prototype, "addEventListener", (add, [type], target) => {
  add();
  if (!target || typeof type !== "string" || !POINTER.test(type)) return;
  const known = listeners.get(target) ?? " ";
  if (!known.includes(` ${type} `)) listeners.set(target, `${known}${type} `);
});
