/**
 * The extension's service worker. It opens a call's helper tab, and gives the call's progress to each document there.
 *
 * A frame would not do, because many sites forbid framing. `window.open` needs a click of the person's.
 * @import {Chrome, Port} from "./chrome"
 * @import {Progress} from "../adapter/plan"
 */

/** Seconds for which no step may run, in a tab that has finished loading and in one that has not. */
const [IDLE_LIMIT, LOAD_LIMIT] = [5, 45];

/** @typedef {{caller: Port, progress: Progress, runner?: Port, end(answer: object, keep?: boolean): void}} Call */

/** @param {Chrome} chrome */
export default function serve({ runtime, tabs }) {
  /** By the id of the helper tab. @type {Map<number, Call>} */
  const calls = new Map();

  /** @param {Port} caller @param {string} url @param {Progress} progress */
  async function open(caller, url, progress) {
    const { origin, tab } = caller.sender;
    if (URL.parse(url)?.origin !== origin) return caller.disconnect();
    // It is in front, because a hidden tab draws no frames and delays its timers.
    const opening = tabs.create({ url, openerTabId: tab.id, windowId: tab.windowId, index: tab.index + 1 });
    let waits = true;
    caller.onDisconnect.addListener(async () => {
      waits = false;
      calls.get((await opening).id)?.end({});
    });
    const { id } = await opening;
    /** @type {Call} */
    const call = { caller, progress, end };
    calls.set(id, call);

    /** @param {object} answer */
    async function end(answer, keep = false) {
      if (!calls.delete(id)) return;
      clearInterval(watch);
      if (!keep) await tabs.remove(id).catch(() => {});
      if (waits) caller.postMessage({ ...answer, progress: call.progress });
    }

    let [idle, stopped] = [0, 0];
    // These calls of the API also keep the worker alive.
    const watch = setInterval(async () => {
      const now = await tabs.get(id).catch(() => undefined);
      if (!now) return end({ lost: "its tab was closed" });
      stopped = call.runner && !call.progress.leaving ? 0 : stopped + 1;
      idle = stopped && now.status === "complete" ? idle + 1 : 0;
      if (idle >= IDLE_LIMIT || stopped >= LOAD_LIMIT)
        end(
          { lost: "no page of this site arrived. The new tab stays open, and may ask for a sign-in" },
          true,
        );
    }, 1000);
  }

  /** @param {Port} runner */
  function arrive(runner) {
    const call = calls.get(runner.sender.tab.id);
    if (call?.caller.sender.origin !== runner.sender.origin) return runner.disconnect();
    if (!call.progress.leaving)
      return call.end({ lost: "its tab went to a page that no step asked for" }, true);
    call.runner = runner;
    runner.onDisconnect.addListener(() => {
      if (call.runner === runner) call.runner = undefined;
    });
    runner.onMessage.addListener(({ progress, keep, result }) => {
      if (call.runner !== runner) return;
      if (progress) call.progress = progress;
      else call.end({ result }, keep);
    });
    runner.postMessage({ progress: call.progress });
  }

  runtime.onConnect.addListener((port) =>
    port.onMessage.addListener((message) => {
      if (message.open) open(port, message.open, message.progress).catch(() => port.disconnect());
      else if (message.arrived) arrive(port);
    }),
  );
}
