// The `tools` permission, as far as `allow` attributes tell it.

import { originOf } from "./idl.js";
import { ask } from "./messages.js";
import { origin } from "./shared.js";
import { framesOf, parentOf, peerOf } from "./tree.js";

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

/** The origin that `'src'` stands for. @param {HTMLIFrameElement} frame */
function declaredOrigin({ sandbox, src, srcdoc }) {
  if (sandbox.length && !sandbox.contains("allow-same-origin")) return "null";
  return srcdoc || /^(about:|$)/.test(src) ? origin : originOf(src);
}

/**
 * Whether `holder`, a window of our origin, passes the permission on to its child.
 * @param {Window} holder
 * @param {Window} child
 * @param {unknown} childOrigin
 */
export function delegates(holder, child, childOrigin) {
  const isOurs = peerOf(child) !== undefined;
  const frame = isOurs
    ? /** @type {HTMLIFrameElement | null} */ (child.frameElement)
    : frameOf(holder.document, child);
  const rule = frame?.allow?.match(/(?:^|;)\s*tools(\s[^;]*)?(;|$)/);
  if (!frame || !rule) return isOurs;
  return (rule[1]?.toLowerCase().match(/\S+/g) ?? ["'src'"]).some((entry) => {
    if (entry === "'src'") return declaredOrigin(frame) === childOrigin;
    if (entry === "'self'") return isOurs;
    return entry === "*" || (childOrigin !== "null" && originOf(entry) === childOrigin);
  });
}

/**
 * Asks each ancestor about its own child only, so that no frame can vouch for itself.
 * @param {Window} target
 * @param {string} targetOrigin
 * @returns {Promise<boolean>}
 */
export async function isAllowed(target, targetOrigin) {
  const isSelf = target === window;
  if (target === top || (isSelf && granted)) return true;
  const holder = parentOf(target);
  if (!holder || holder === target) return false;
  let [answer, holderOrigin] =
    peerOf(holder) === undefined ? [] : [delegates(holder, target, targetOrigin), origin];
  for (let tries = isSelf ? TRIES : 1; tries-- && !holderOrigin; ) {
    const about = isSelf || [framesOf(holder).indexOf(target), targetOrigin];
    [answer, holderOrigin] = await ask(holder, "allows", about);
  }
  const allowed = answer === true && (await isAllowed(holder, /** @type {string} */ (holderOrigin)));
  granted ||= isSelf && allowed;
  return allowed;
}
