/** The adapters' runner. @import {Guards, Link, Plan, Progress, Reply, Tool, Values} from "./plan" */
import { watchPage } from "./activity.js";
import { errorResult, withErrorText } from "./faults.js";
import { register } from "./registration.js";
import { Run } from "./run.js";
import { Secrets } from "./secrets.js";

const { parse, stringify } = JSON;

/** @typedef {typeof import("../injected/main.js").adapters} Bridge */

/**
 * The runner leaves a page alone until a plan has tools for its origin.
 * @param {Bridge} [bridge]
 * @param {Guards} [guards] where there is no bridge
 */
export default function install(bridge, guards) {
  if (window !== top) return undefined;
  /** @type {Plan | undefined} */
  let plan;
  /** @type {(() => void) | undefined} */
  let update;
  const runner = {
    /** Takes the place of the last plan. A tool that has not changed stays registered. @param {string} json */
    load(json) {
      /** @type {Plan} */
      const next = parse(json);
      next.tools = next.tools.map((tool) => plan?.tools.find(({ id }) => id === tool.id) ?? tool);
      plan = Object.assign(plan ?? next, next);
      const sites = new Set([...plan.tools, ...plan.retired].flatMap((tool) => tool.sites));
      if (update) update();
      else if ([...sites].some((each) => new RegExp(each).test(origin))) {
        const started = serve(plan, bridge, guards);
        update = started.update;
        Object.assign(runner, started.commands);
      }
    },
    /** @param {number} id @param {Tool["script"]} script */
    define(id, script) {
      for (const tool of plan?.tools ?? []) if (tool.id === id) tool.script = script;
    },
  };
  return runner;
}

/** Registers the plan's tools and runs their calls. @param {Plan} plan @param {Bridge} [bridge] @param {Guards} [guards] */
function serve(plan, bridge, guards) {
  /** The bridge's calls. @type {Map<string, {name?: string, input?: string, stop: AbortController, run?: Run}>} */
  const calls = new Map();
  /** Who waits for the bridge's input engine, by the call's id. @type {Map<string, (reply: Reply) => void>} */
  const replies = new Map();
  /** The run whose turn it is to use the page. @type {Run | undefined} */
  let holder;
  /** @type {Promise<unknown>} */
  let turns = Promise.resolve();
  /** @type {Set<Run>} */
  const runs = new Set();

  /** @param {Progress} progress @param {AbortSignal | undefined} signal @param {string} [id]
   * @param {Link["report"]} [report] in an extension's helper tab */
  async function start(progress, signal, id, report) {
    const tool = [...plan.tools, ...plan.retired].find((each) => each.id === progress.tool);
    if (!tool) throw new Error("The adapter no longer has this tool");
    const [call, secrets] = [calls.get(id ?? ""), new Secrets(tool, progress.values, plan.secret)];
    const stop = AbortSignal.any([signal, call?.stop.signal].filter((each) => each !== undefined));
    const link =
      id && bridge && tool.steps[0].kind !== "script"
        ? {
            report: bridge.report.bind(null, id),
            beforeSubmit: bridge.beforeSubmit.bind(null, id),
            ask: (/** @type {object} */ request) =>
              new Promise((resolve, reject) => {
                stop.throwIfAborted();
                const giveUp = () => reject(stop.reason);
                stop.addEventListener("abort", giveUp, { once: true });
                replies.set(id, (reply) => {
                  stop.removeEventListener("abort", giveUp);
                  resolve({ ...reply, values: progress.values });
                });
                bridge.ask(id, request);
              }),
          }
        : undefined;
    const carrier = report ? { report } : guards && { open: guards.tabs.open };
    const run = new Run(tool, progress, plan.signIn, stop, link, carrier);
    const arrived = !!progress.leaving;
    if (call) call.run = run;
    runs.add(run);
    run.note({ leaving: false });
    async function inTurn() {
      holder = run;
      run.note({});
      try {
        return await run.toTheEnd(arrived);
      } finally {
        holder = undefined;
      }
    }
    const usesPage = tool.steps.some((step) => step.kind !== "http");
    const result = usesPage ? turns.then(inTurn) : run.toTheEnd(false);
    if (usesPage) turns = result.catch(() => {});
    return result
      .then((value) => withErrorText(value, (text) => secrets.outOfError(text)))
      .finally(() => runs.delete(run));
  }

  /** @param {Tool} tool @param {Values} input @param {AbortSignal} [signal] */
  async function execute(tool, input, signal) {
    const { name, inputSchema, annotations } = tool.definition;
    // A tool stays registered for as long as a call of it runs.
    if (!plan.tools.includes(tool))
      return errorResult(
        `The adapter has changed, and an earlier call of ${name} is not over. Call again when it is.`,
        "refused",
      );
    const problem = guards?.check(inputSchema, input);
    if (problem) return errorResult(problem, "refused");
    const [id, call] =
      [...calls].find(([, each]) => each.name === name && each.input === stringify(input)) ?? [];
    if (call) call.name = undefined;
    const defaults = Object.entries(inputSchema.properties).filter(([, each]) => each?.default !== undefined);
    const values = { ...Object.fromEntries(defaults.map(([key, each]) => [key, each.default])), ...input };
    // Scripts of the page can call under the bridge too, and an argument must not pose as a kept value.
    const missing = inputSchema.required?.find((key) => values[key] === undefined);
    const extra = tool.script
      ? undefined
      : Object.keys(values).find((key) => !Object.hasOwn(inputSchema.properties, key));
    if (missing || extra)
      return errorResult(missing ? `${missing} is required.` : `There is no parameter ${extra}.`, "refused");
    const objection =
      guards && annotations?.consequentialHint && (await guards.approve(tool.definition, values, signal));
    if (objection) return errorResult(objection, "refused");
    return start({ tool: tool.id, next: 0, steps: tool.steps.length, values, effects: [] }, signal, id);
  }

  watchPage();
  let touchedAt = 0;
  for (const name of ["pointerdown", "keydown"]) {
    addEventListener(
      name,
      (event) => {
        if (event.isTrusted && !holder?.operating) touchedAt = performance.now();
      },
      true,
    );
  }
  /** The last navigation to another document. @type {Event | undefined} */
  let departure;
  let isLatest = false;
  navigation.addEventListener("navigate", (event) => {
    // Chromium also calls a form's submission the user's when a step clicked its button.
    const byPerson =
      event.userInitiated &&
      !holder?.operating &&
      (!event.sourceElement || touchedAt > (holder?.trace.actedAt ?? 0));
    const leaves =
      !event.destination.sameDocument && event.downloadRequest === null && !event.defaultPrevented;
    if (leaves && !byPerson && /^(http|about:|blob:)/.test(event.destination.url)) holder?.onLeaving(true);
    if (leaves) departure = event;
    isLatest = leaves;
  });
  // A router took the navigation over, or it was called off. A page that only rewrites its address still leaves.
  navigation.addEventListener(
    "currententrychange",
    () => isLatest && holder?.leaving && holder.onLeaving(false),
  );
  navigation.addEventListener(
    "navigateerror",
    () => departure?.defaultPrevented && holder?.leaving && holder.onLeaving(false),
  );
  // A page that comes back from the back-forward cache must not take up its steps again.
  addEventListener("pagehide", () => {
    for (const run of runs) run.gone = true;
  });
  addEventListener("pageshow", (event) => {
    if (!event.persisted) return;
    for (const call of calls.values()) call.stop.abort();
    calls.clear();
  });
  const update = register(() => plan.tools, execute);
  guards?.tabs.serve(async (progress, report) => {
    /** @type {any} */
    const result = await start(progress, undefined, undefined, report);
    const status = result?._meta?.["pywebmcp/status"];
    const hasOutput =
      "last" in progress || plan.tools.some(({ id, output }) => id === progress.tool && output);
    // A tool that neither wrote nor read has only its page to show, such as a form that it has filled in.
    const keep = status ? status === "unknown" : !(hasOutput || progress.writes?.length);
    return { result, keep };
  });

  const commands = {
    /** The bridge is about to make this call. @param {string} id @param {string} name @param {string} input */
    expect(id, name, input) {
      calls.set(id, { name, input: stringify(parse(input)), stop: new AbortController() });
    },
    /** @param {string} id @param {string} progress */
    resume(id, progress) {
      calls.set(id, { stop: new AbortController() });
      return bridge?.resume(id, () =>
        start(parse(progress), undefined, id).then(
          (value) => ["returned", typeof value === "object" ? stringify(value) : String(value)],
          () => ["interrupted"],
        ),
      );
    },
    /** @param {string} id @param {Reply} reply */
    reply(id, reply) {
      replies.get(id)?.(reply);
      replies.delete(id);
    },
    /** The navigation brought no new document. @param {string} id */
    stayed(id) {
      const run = calls.get(id)?.run;
      if (!run) return;
      run.stayed = true;
      run.onLeaving(false);
    },
    /** @param {string} id */
    drop(id) {
      calls.get(id)?.stop.abort();
      calls.delete(id);
      replies.delete(id);
    },
  };
  return { update, commands };
}
