/** One call's steps, or those of them that fall in this document. @import {Answer, Carrier, Condition, Extract, Link, Place, Plan, Progress, Step, Tool, Write} from "./plan" */
import { beginTrace, endTrace, loadTrace, setTimeout, TIMER_REACH } from "./activity.js";
import { requireShown } from "./conditions.js";
import { encodingFor } from "./encoding.js";
import { extract } from "./extract.js";
import { Drift, errorResult, Fault, quote } from "./faults.js";
import { findAll, isSignIn, textOf } from "./find.js";
import { http, pick } from "./http.js";
import { accepted, inPage, throughBridge } from "./operate.js";
import { evaluate, isTrue } from "./query.js";
import { address, asText, data, lookUp, text } from "./template.js";
import { errorsShown, rejection, requireAccepted } from "./writes.js";

const ENTERS_VALUE = /^(fill|insert|select|check)$/;
const TICK = 20;
const START_LIMIT = 5000;
const START_TIMERS = 300;
const STILL = 100;
const STILL_IF_NOT_REDRAWN = 300;

/** @param {number} ms */
const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));

/** An app keeps its state and its open dialogs while only the fragment changes. @param {URL} url */
function go(url, reload = false) {
  if (!reload || url.href.split("#")[0] !== location.href.split("#")[0]) return location.assign(url);
  history.replaceState(null, "", url);
  location.reload();
}

/** The last result of each tool, with its input. @type {Map<Tool, string>} */
const remembered = new Map();

export class Run {
  trace = loadTrace();
  /** The index of the step that is being done. */ at = 0;
  leaving = false;
  stayed = false;
  gone = false;
  /** Real input is a step's now, and not the person's. */ operating = false;
  /** Milliseconds that the step has taken. A dialog stops this clock. */ spent = 0;

  /**
   * @param {Tool} tool
   * @param {Progress} progress
   * @param {Plan["signIn"]} signIn
   * @param {AbortSignal} signal
   * @param {Link | undefined} link to the bridge, if it made this call
   * @param {Carrier} [carrier] in an exported extension
   */
  constructor(tool, progress, signIn, signal, link, carrier) {
    this.scope = { tool, values: progress.values, signIn, link };
    this.tool = tool;
    this.progress = progress;
    this.signal = signal;
    this.link = link;
    this.carrier = carrier;
    /** The bridge judges the writes of its own calls. */
    this.judgesWrites = !link && (!!carrier?.report || tool.steps.some((step) => step.sends));
  }

  /** @param {Partial<Progress>} change */
  note(change) {
    Object.assign(this.progress, change);
    (this.link ?? this.carrier)?.report?.(this.progress);
  }

  /** @param {boolean} leaving */
  onLeaving(leaving) {
    this.leaving = leaving;
    this.note({ leaving: leaving && this.progress.effects.length > 0 });
  }

  get step() {
    return this.tool.steps[this.at];
  }

  get limit() {
    return 1000 * (this.step.timeout ?? (this.step.kind === "http" ? 30 : 10));
  }

  /** @param {boolean} arrived whether a step of this call loaded the document */
  async toTheEnd(arrived) {
    const { progress, tool } = this;
    try {
      this.at = Math.max(progress.next - 1, 0);
      if (arrived) this.checkArrival();
      if (arrived && !this.link) await this.awaitScripts();
      for (let index = progress.next; index < tool.steps.length; index++) {
        await this.proceed();
        [this.at, this.spent] = [index, 0];
        const { step } = this;
        const skipped = this.skips(step);
        if (!skipped && step.kind === "navigate" && this.carrier?.open)
          return await this.handOver(this.carrier.open);
        // The bridge leaves it to the adapter where a later step checks the result, or this one expects an error.
        const checks =
          step.writes === false ||
          (!step.sends && tool.steps.slice(index + 1).some(({ kind }) => /assert|wait/.test(kind)));
        if (!skipped && /http|click|submit|press|drag|upload/.test(step.kind))
          this.note({ checks, accepts: step.http?.accept });
        const value = skipped ? undefined : await this.perform(step);
        if (step.as && !skipped) progress.values[step.as] = value;
        this.note({ next: index + 1, sending: false, ...(value === undefined ? {} : { last: value }) });
      }
      if (this.judgesWrites) {
        this.spent = 0;
        await this.proceed();
        await this.retry(() => requireAccepted(progress, this.stepsMeant, this.scope.signIn));
      }
      if (tool.output) return pick(progress.values, tool.output);
      return "last" in progress || tool.script ? progress.last : { done: true, url: location.href };
    } catch (error) {
      this.signal.throwIfAborted();
      // A step that waits in vain says less than the write that the site turned away.
      const cause =
        this.judgesWrites &&
        error instanceof Drift &&
        !this.isAtSignIn &&
        rejection(progress, this.stepsMeant, this.scope.signIn);
      return this.failure(cause || error);
    } finally {
      if (this.trace.acted) endTrace(this.trace);
    }
  }

  /** @param {Step} step */
  skips(step) {
    return !!step.if && (lookUp(step.if, this.progress.values) ?? false) === false;
  }

  /** A step that is skipped owes no write. */
  get stepsMeant() {
    return this.tool.steps.map((step) =>
      step.sends && this.skips(step) ? { ...step, sends: undefined } : step,
    );
  }

  get isAtSignIn() {
    return isSignIn(document, location.href, false, this.scope.signIn);
  }

  /** This document must stay to give the answer, so another tab does the rest. @param {NonNullable<Carrier["open"]>} open */
  async handOver(open) {
    const url = address(this.step.navigate, this.scope, encodingFor(this.step.encoding));
    this.effect("navigate");
    const { result, lost, progress } = await open(url.href, { ...this.progress, leaving: true }, this.signal);
    if (!lost) return result;
    this.at = Object.assign(this.progress, progress).next - 1;
    return this.failure(new Fault(lost, { unknown: !this.tool.definition.annotations?.readOnlyHint }));
  }

  /** @param {string} method @param {URL} url @param {boolean} [loads] */
  noteWrite(method, url, loads) {
    const { writes = [], effects } = this.progress;
    /** @type {Write} */
    const write = {
      method,
      path: url.pathname,
      sameOrigin: url.origin === location.origin,
      step: this.at,
      effects: effects.length,
      page: location.pathname,
      errors: errorsShown(),
      loads,
    };
    this.note({ writes: [...writes, write] });
    return (/** @type {Answer} */ answer) => {
      Object.assign(write, answer);
      this.note({});
    };
  }

  /** @param {any} error */
  failure(error) {
    const { effects } = this.progress;
    const traits = error instanceof Fault ? error.traits : {};
    const walled = error instanceof Drift && this.isAtSignIn;
    const drift =
      error instanceof Drift && !walled && !traits.unknown
        ? " If the input is right, the site may have changed since the adapter was written."
        : "";
    const said = walled ? "the tab is at a sign-in page" : `${error?.message ?? error}`.replace(/\.$/, "");
    const done = effects.length ? `Steps with effects: ${effects.join(", ")}.` : "No step had effects.";
    const where = `Step ${this.at + 1} (${this.step.kind}) of ${this.tool.definition.name}, in the adapter ${this.tool.adapter}`;
    const status = traits.unknown ? "unknown" : effects.length ? "failed" : "refused";
    return errorResult(`${where}: ${said}.${drift} ${done}`, status, walled || traits.signIn);
  }

  checkArrival() {
    const [entry] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
    const status = entry?.responseStatus ?? 0;
    const posted = this.progress.writes?.findLast((write) => write.loads && write.status === undefined);
    if (posted) {
      const cameBack = !entry?.redirectCount && location.pathname === posted.page;
      Object.assign(posted, { status, cameBack });
    }
    const sent = entry?.redirectCount > 0 || status >= 400;
    if (
      status === 401 ||
      (sent && isSignIn(document, location.href, entry.redirectCount > 0, this.scope.signIn))
    ) {
      throw new Fault("the site sent the tab to its sign-in page", { signIn: true });
    }
    if (status >= 400)
      throw new Fault(`${location.pathname} came with HTTP ${status}: ${quote(textOf(document.body))}`);
  }

  /** A new page's scripts may yet move the focus, or attach their listeners. */
  async awaitScripts() {
    const isStarting = () => document.readyState !== "complete" || this.trace.busy(START_TIMERS);
    while (this.at + 1 < this.tool.steps.length && this.spent < START_LIMIT && isStarting())
      await this.tick();
  }

  /** Nothing may be done in a document that is on its way out: the call goes on in the next one. */
  async proceed() {
    while (this.gone || this.leaving) {
      this.signal.throwIfAborted();
      if (!this.link && !this.carrier?.report)
        throw new Fault("the page is loading another, which only the pywebmcp bridge can follow", {
          unknown: true,
        });
      await pause(TICK);
    }
    this.signal.throwIfAborted();
    if (this.trace.fault) throw this.trace.fault;
  }

  async tick() {
    const before = performance.now();
    await pause(TICK);
    this.spent += Math.min(performance.now() - before, 1100);
    await this.proceed();
  }

  /** Try until there is no drift, or the step's time is up. @template T @param {() => T} attempt */
  async retry(attempt) {
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        if (!(error instanceof Drift) || this.spent >= this.limit) throw error;
      }
      await this.tick();
    }
  }

  /** @param {string} what */
  effect(what) {
    this.note({ next: this.at + 1, effects: [...this.progress.effects, `${this.at + 1} (${what})`] });
  }

  /** The bridge hears of an action before it is done, so that it is never done again. @template T @param {() => T} deed */
  act(deed) {
    if (!this.trace.acted) this.trace = beginTrace();
    this.trace.onAction();
    this.trace.readOnly = !!this.tool.definition.annotations?.readOnlyHint && this.step.writes !== false;
    this.trace.onWrite =
      this.judgesWrites && this.step.writes !== false ? this.noteWrite.bind(this) : undefined;
    this.effect(this.step.kind);
    return deed();
  }

  /** @param {Step} step @returns {Promise<unknown>} */
  async perform(step) {
    const spec = step[step.kind];
    switch (step.kind) {
      case "script":
        return this.script();
      case "http": {
        const signal = AbortSignal.any([this.signal, AbortSignal.timeout(this.limit)]);
        const writes = spec.method && !/^(GET|HEAD)$/.test(spec.method) && step.writes !== false;
        this.note({ sending: true });
        return http(
          spec,
          this.scope,
          signal,
          () => writes && this.effect(`sent a ${spec.method}`),
          step.encoding,
        );
      }
      case "extract":
        if (!this.isElsewhere) return this.fresh(spec);
        await this.settle();
        return this.retry(() => this.observe());
      case "wait":
        return this.retry(async () => {
          try {
            return await this.require(spec);
          } catch (error) {
            // A write that has failed will bring no sign of success.
            if (this.tool.steps[this.at - 1]?.sends) this.checkRequests(true);
            throw error;
          }
        });
      case "assert":
        if (!spec.that) await this.settle();
        return this.require(spec);
      case "navigate": {
        const url = address(spec, this.scope, encodingFor(step.encoding));
        this.stayed = false;
        this.act(() => go(url, step.reload));
        await this.tick();
        if (this.stayed) throw new Fault(`${url.pathname} gave no page, or the open one would not be left`);
        return undefined;
      }
    }
    return this.operate(step);
  }

  /** A step that uses the mouse or the keyboard. @param {Step} step */
  async operate(step) {
    const { values } = this.progress;
    const value = data(step[step.kind].value ?? (step.kind === "check" ? true : ""), values);
    if (value == null || (step.optional && !(await this.shows(step.click)))) return undefined;
    if (step.kind === "check" && typeof value !== "boolean")
      throw new Fault("its value must be true or false");
    const given = step.kind === "select" ? [value].flat().map(asText).join("\n") : asText(value);
    const operator = this.link ? throughBridge(this.link, this.at, given) : inPage(step, given, values);
    if ((await this.retry(async () => accepted(await operator.ready(), step))).same) return undefined;
    this.operating = true;
    const done = await this.act(operator.perform).finally(() => {
      this.operating = false;
    });
    // A form's navigation begins in a later task.
    const next = this.tool.steps[this.at + 1]?.kind;
    if (!(step.kind === "fill" && next === "fill")) await this.tick();
    accepted(done, step);
    // The page may store a value some time after it shows it, so what could save it waits for that.
    const entersValue = ENTERS_VALUE.test(step.kind);
    if (!next || !(/extract|wait/.test(next) || (entersValue && ENTERS_VALUE.test(next))))
      await this.settle();
    if (entersValue) accepted(await operator.check(), step);
    return undefined;
  }

  /** Whether the page has that element, once it has finished its work. @param {Place} place */
  async shows(place) {
    await this.settle();
    try {
      return findAll(place, document, this.progress.values).length > 0;
    } catch (error) {
      if (error instanceof Drift) return false;
      throw error;
    }
  }

  async script() {
    const { script } = this.tool;
    if (!script) throw new Fault("its script has a syntax error");
    const result = await this.act(() => script(this.progress.values, { signal: this.signal })).catch(
      (/** @type {unknown} */ error) => {
        throw this.trace.fault ?? error;
      },
    );
    if (this.trace.fault) throw this.trace.fault;
    return result;
  }

  /** @param {Condition} condition */
  require(condition) {
    const { values } = this.progress;
    if (condition.that) {
      if (isTrue(evaluate(condition.that.tree, values))) return undefined;
      throw condition.message
        ? new Fault(text(condition.message, values))
        : new Drift(`${quote(condition.that.text)} is not true`);
    }
    return this.isElsewhere ? this.observe() : requireShown(this.step.kind, condition, values);
  }

  /** Whether the step is for a frame or a popup. */
  get isElsewhere() {
    return !!(this.step.frame || this.step.popup);
  }

  /** Has the bridge check or extract in another document. */
  async observe() {
    if (!this.link) throw new Fault("only the pywebmcp bridge can reach frames and popups");
    return accepted(await this.link.ask({ at: this.at, wants: "observe" }), this.step).value;
  }

  /** Wait for the page's work to end. */
  async settle() {
    for (let calm = 0; calm < 3 && this.step.fresh !== false; ) {
      await this.tick();
      const busy = this.trace.busy();
      calm = busy ? 0 : calm + 1;
      if (busy && this.spent >= this.limit) {
        if (!this.trace.acted || !this.trace.requests.size) break;
        throw new Fault(`the page is still at work: ${busy}`, { unknown: !this.trace.readOnly });
      }
    }
    this.checkRequests(true);
  }

  /** @param {boolean} redrawn whether the page made something of its answers, a 404 included */
  checkRequests(redrawn) {
    if (!this.trace.acted) return;
    for (const { url, status, writes } of this.trace.failures) {
      if (redrawn && !writes && status === 404) continue;
      const traits = { signIn: status === 401, unknown: writes && !status };
      throw new Fault(
        `the page's request to ${url} ${status ? `was answered with HTTP ${status}` : "got no answer"}`,
        traits,
      );
    }
  }

  /** What the page shows once it is the answer to this call, and whole. @param {Extract} spec */
  async fresh(spec) {
    const { trace, tool, progress } = this;
    const read = (/** @type {Element[]} */ seen) =>
      extract(spec, document, { values: progress.values, base: document.baseURI, seen });
    if (this.step.fresh === false) return this.retry(() => read([]));
    let [last, since] = ["", 0];
    return this.retry(() => {
      /** @type {Element[]} */
      const seen = [];
      const late = this.spent >= this.limit;
      let value;
      try {
        value = read(seen);
      } catch (error) {
        last = "";
        if (!trace.busy()) this.checkRequests(!late);
        throw error;
      }
      const result = JSON.stringify([this.at, progress.values, value]);
      if (result !== last) [last, since] = [result, this.spent];
      const redrawn = !trace.acted || !seen.length || trace.redrew(seen);
      const loading = seen.some((each) => each.closest("[aria-busy=true]")) && "it is marked aria-busy";
      const busy = loading || trace.busy(redrawn || trace.answered ? TIMER_REACH : this.limit);
      // A request from the page's load that never ends is no reason to hold back what is there.
      if (busy && !(late && !loading && !trace.acted)) throw new Drift(`the page has not finished: ${busy}`);
      this.checkRequests(redrawn);
      if (this.spent - since < (redrawn ? STILL : STILL_IF_NOT_REDRAWN))
        throw new Drift("the result keeps changing");
      // Frameworks leave equal results untouched, so other signs must show that the action was answered.
      const answered =
        trace.answered ||
        remembered.get(tool) === result ||
        (trace.noticed && this.spent - since >= TIMER_REACH);
      if (!redrawn && !answered)
        throw new Drift("the page did not answer the action, so what it shows is old");
      remembered.set(tool, result);
      return value;
    });
  }
}
