// Listing and announcing tools across the frames of a tab, and answering those of other origins.

import { hints, required } from "./idl.js";
import { ask, expect, post } from "./messages.js";
import { delegates, isAllowed } from "./policy.js";
import { failure, origin, parse, Set } from "./shared.js";
import { framesOf, guests, isWithin, PEER, peerOf, windows } from "./tree.js";

/** @typedef {import("./tools.js").Answer} Answer */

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
      return /** @type {import("./tools.js").Description[]} */ (found)
        .map(({ id, name, title, description, inputSchema, outputSchema, annotations }) => ({
          ...(annotations && { annotations: hints(annotations) }),
          description: required(description, "description"),
          ...(inputSchema && { inputSchema: parse(inputSchema) }),
          name: required(name, "name"),
          origin: owner,
          ...(outputSchema && { outputSchema: parse(outputSchema) }),
          source: target,
          title: `${title}`,
          window: target,
          [PEER]: id,
        }))
        .filter(({ inputSchema = {} }) => Object(inputSchema) === inputSchema);
  } catch {
    // A window that is silent or talks nonsense has no tools.
  }
  return [];
}

/** Tells every window that may see a tool that it came or went. @param {string[]} exposedTo */
export function announce(exposedTo = []) {
  for (const target of windows()) {
    const peer = peerOf(target);
    if (peer) isAllowed(target, origin).then((allowed) => allowed && peer.fire("toolchange"));
    else for (const each of new Set(exposedTo)) post(target, each, "changed");
  }
}

/**
 * Answers another origin's frame.
 * @type {(source: Window, caller: string, kind: unknown, id: string, body: any) => Promise<void>}
 */
export const serve = async (source, caller, kind, id, body) => {
  const self = /** @type {import("./tree.js").Peer} */ (peerOf(window));
  const [first, second, third] = Array.isArray(body) ? body : [];
  /** @param {unknown} [answer] */
  const reply = (answer) => post(source, caller, "reply", id, answer);
  const mayShare = async () =>
    caller !== "null" && (await isAllowed(source, caller)) && isAllowed(window, origin);

  if (kind === "allows") {
    const [child, childOrigin] =
      typeof first === "number" ? [framesOf(window)[first], second] : [source, caller];
    if (source.parent === window) guests.add(source);
    // A frame without the permission, such as an advert, must not learn what else is embedded.
    const mayAsk = child && (isWithin(source, child) || (await isAllowed(source, caller)));
    reply(!!mayAsk && delegates(window, child, childOrigin));
  }
  if (kind === "list") reply((await mayShare()) && self.list(caller));
  if (kind === "changed" && (await mayShare())) self.fire("toolchange");
  if (kind === "call") {
    // The cancellation can arrive while we are still asking about the permission.
    let wanted = typeof second === "string";
    let cancel = () => {
      wanted = false;
    };
    const stop = expect(
      id,
      (event) => event.origin === caller && cancel(),
      () => source.closed && cancel(),
    );
    /** @param {Answer} answer */
    const finish = ([text, error]) => {
      stop();
      if (!source.closed) reply(error ? [error.name] : text);
    };
    if ((await mayShare()) && wanted) cancel = self.run(first, second, caller, finish, third);
    else finish([undefined, failure("NotFound")]);
  }
};
