// Listing, calling and announcing tools across the frames of a tab.

import { hints } from "./idl.js";
import { ask, exchanges, post } from "./messages.js";
import { delegates, isAllowed } from "./policy.js";
import { clearInterval, origin, parse, setInterval } from "./shared.js";
import { guests, peerOf, windows } from "./tree.js";

/** @typedef {import("./tools.js").Answer} Answer */

const REMOVAL_CHECK_MS = 250;

/**
 * The tools that one window offers us. Nothing from it is taken on trust.
 * @param {Window} target
 * @param {string[]} fromOrigins
 * @returns {Promise<ListedTool[]>}
 */
export async function listIn(target, fromOrigins) {
  const peer = peerOf(target);
  const [found, owner = origin] =
    peer === undefined && fromOrigins.some((each) => each !== origin)
      ? await ask(target, "list")
      : [peer?.list(origin)];
  try {
    if (found.length && (peer || fromOrigins.includes(owner)) && (await isAllowed(target, owner)))
      return [...found].map(({ name, title, description, inputSchema, outputSchema, annotations }) => ({
        ...(annotations && { annotations: hints(annotations) }),
        description: `${description}`,
        ...(inputSchema && { inputSchema: parse(inputSchema) }),
        name: `${name}`,
        origin: owner,
        ...(outputSchema && { outputSchema: parse(outputSchema) }),
        source: target,
        title: `${title}`,
        window: target,
      }));
  } catch {
    // A window that is silent or talks nonsense has no tools.
  }
  return [];
}

/**
 * @param {Window} target
 * @param {string} owner
 * @param {string} name
 * @param {string} input
 * @param {(answer: Answer) => void} answer
 * @returns {() => void} Cancels the call.
 */
export function callAcross(target, owner, name, input, answer) {
  const id = crypto.randomUUID();
  /** @param {unknown} [text] */
  const end = (text) => {
    clearInterval(timer);
    exchanges.delete(id);
    answer(text === null || typeof text === "string" ? [text] : []);
  };
  const timer = setInterval(() => target.closed && end(), REMOVAL_CHECK_MS);
  // A document that is going away is no longer the source of what it sends, so it can only fail the call.
  exchanges.set(
    id,
    (event, text) => event.origin === owner && end(event.source === target ? text : undefined),
  );
  post(target, owner, "call", id, [name, input]);
  return () => {
    post(target, owner, "reply", id);
    end();
  };
}

/** Tells every window that may see a tool that it came or went. @param {string[]} exposedTo */
export function announce(exposedTo = []) {
  for (const target of windows()) {
    const peer = peerOf(target);
    if (peer) isAllowed(target, origin).then((allowed) => allowed && peer.fire("toolchange"));
    else for (const each of exposedTo) post(target, each, "changed");
  }
}

/**
 * Answers another origin's frame.
 * @type {(source: Window, caller: string, kind: unknown, id: string, body: any) => Promise<void>}
 */
export const serve = async (source, caller, kind, id, body) => {
  const self = /** @type {import("./tree.js").Peer} */ (peerOf(window));
  /** @param {unknown} [answer] */
  const reply = (answer) => post(source, caller, "reply", id, answer);
  if (kind === "allows") {
    const [child, childOrigin] = body === true ? [source, caller] : [window[body?.[0] >>> 0], body?.[1]];
    if (source.parent === window) guests.add(source);
    return reply(!!child && delegates(window, child, childOrigin));
  }
  let cancelled = false;
  let cancel = () => {
    cancelled = true;
  };
  // The cancellation can arrive while we are still asking about the permission.
  if (kind === "call") exchanges.set(id, (event) => event.origin === caller && cancel());
  /** @param {Answer} answer */
  const finish = ([text]) => {
    exchanges.delete(id);
    reply(text);
  };
  const allowed = caller !== "null" && (await isAllowed(source, caller)) && (await isAllowed(window, origin));
  if (kind === "list") reply(allowed && self.list(caller));
  if (kind === "changed" && allowed) self.fire("toolchange");
  if (kind === "call") {
    if (allowed && !cancelled && typeof body?.[1] === "string")
      cancel = self.run(body[0], body[1], caller, finish);
    else finish([]);
  }
};
