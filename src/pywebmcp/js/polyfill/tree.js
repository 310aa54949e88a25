// The windows of this tab, and the copies of the polyfill in those of our own origin.

import { Set } from "./shared.js";

/**
 * What one copy of the polyfill offers to the copies in same-origin frames.
 * @typedef {object} Peer
 * @property {(caller: string) => import("./tools.js").Description[]} list
 * @property {(name: string, input: string, caller: string, answer: (answer: import("./tools.js").Answer) => void, id?: unknown) => () => void} run
 * @property {(type: string) => void} fire
 * @property {Set<Window>} guests
 * @property {Window} parent As it was before a page's `var parent` could hide it.
 */

export const PEER = Symbol.for("pywebmcp/1");

/** Child frames that have made themselves known: `window.frames` omits those in shadow trees. @type {Set<Window>} */
export const guests = new Set();

/** Undefined for another origin's window, null for one of ours with no polyfill. @type {(target: any) => Peer | null | undefined} */
export const peerOf = (target) => {
  try {
    return target[PEER] ?? null;
  } catch {}
};

/** @param {Window} target @returns {Window | null} */
export const parentOf = (target) => (peerOf(target) ?? target).parent;

/** @type {(target: Window | null, root: Window) => boolean} */
export const isWithin = (target, root) =>
  target === root || (!!target && target !== top && isWithin(parentOf(target), root));

/** @param {Window} root */
export function framesOf(root) {
  const frames = [];
  // By index, since a page's `var length` hides the count. Past the end, another origin's window throws.
  try {
    while (root[frames.length]) frames.push(root[frames.length]);
  } catch {}
  return frames;
}

/** @param {Window} root @returns {Window[]} */
function descend(root) {
  const known = peerOf(root)?.guests ?? new Set();
  for (const guest of known) if (guest.closed) known.delete(guest);
  return [root, ...[...new Set([...framesOf(root), ...known])].flatMap(descend)];
}

/** In tree order. */
export const windows = () => [...new Set([...descend(top ?? window), window])];
