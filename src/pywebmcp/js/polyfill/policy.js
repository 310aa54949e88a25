// The `tools` permission, as far as `allow` attributes tell it.

import { originOf } from "./idl.js";
import { ask } from "./messages.js";
import { origin, parent } from "./shared.js";
import { peerOf } from "./tree.js";

// The parent may be busy, or load its polyfill after we do.
const TRIES = 5;

/** True once this document is known to have the permission. */
export let granted = window === top;

/** @param {ParentNode} root @param {Window} child @returns {HTMLIFrameElement | undefined} */
function frameOf(root, child) {
  for (const element of /** @type {NodeListOf<HTMLIFrameElement>} */ (root.querySelectorAll("*"))) {
    const frame =
      element.contentWindow === child ? element : element.shadowRoot && frameOf(element.shadowRoot, child);
    if (frame) return frame;
  }
}

/** Whether `holder`, a window of our origin, passes the permission on. @type {(holder: Window, child: Window, childOrigin: string) => boolean} */
export const delegates = (holder, child, childOrigin) => {
  const isOurs = peerOf(child) !== undefined;
  const frame = /** @type {HTMLIFrameElement | undefined} */ (
    isOurs ? child.frameElement : frameOf(holder.document, child)
  );
  const rule = frame?.getAttribute("allow")?.match(/(?:^|;)\s*tools(\s[^;]*)?(;|$)/);
  if (!frame || !rule) return isOurs;
  const declared =
    frame.sandbox?.value && !frame.sandbox.contains("allow-same-origin")
      ? "null"
      : frame.src && !frame.srcdoc && !/^about:/.test(frame.src)
        ? originOf(frame.src)
        : origin;
  return (rule[1]?.match(/\S+/g) ?? ["'src'"]).some(
    (entry) =>
      entry === "*" ||
      (entry === "'src'"
        ? declared === childOrigin
        : entry === "'self'"
          ? isOurs
          : childOrigin !== "null" && originOf(entry) === childOrigin),
  );
};

/**
 * Asks each ancestor about its own child only, so that no frame can vouch for itself.
 * @param {Window} target
 * @param {string} targetOrigin
 * @returns {Promise<boolean>}
 */
export async function isAllowed(target, targetOrigin) {
  const isSelf = target === window;
  if (target === top || (isSelf && granted)) return true;
  const holder = isSelf ? parent : target.parent;
  if (!holder || holder === target) return false;
  let [answer, holderOrigin] =
    peerOf(holder) === undefined ? [] : [delegates(holder, target, targetOrigin), origin];
  for (let tries = isSelf ? TRIES : 1; tries-- && !holderOrigin; ) {
    const about = isSelf || [
      [].indexOf.call(
        Array.from({ length: holder.length }, (_, index) => holder[index]),
        /** @type {never} */ (target),
      ),
      targetOrigin,
    ];
    [answer, holderOrigin] = await ask(holder, "allows", about);
  }
  const allowed = answer === true && (await isAllowed(holder, /** @type {string} */ (holderOrigin)));
  granted ||= isSelf && allowed;
  return allowed;
}
