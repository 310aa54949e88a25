/** The person's own input. A page can neither call these listeners nor send this message. */
import { send } from "./channel.js";

const { apply } = Reflect;
const { stringify } = JSON;
const { addEventListener: add, removeEventListener: remove } = EventTarget.prototype;

/** Hears only trusted events, until the returned function is called.
 * @param {EventTarget} target @param {string} type @param {(event: any) => unknown} listener */
export function listen(target, type, listener) {
  const heard = (/** @type {Event} */ event) => void (event.isTrusted && listener(event));
  apply(add, target, [type, heard, true]);
  return () => apply(remove, target, [type, heard, true]);
}

/** The message is not JSON, so a page's `toJSON` cannot turn another message into it. @param {object} step */
export const report = (step) => send(`input ${stringify(step)}`);
