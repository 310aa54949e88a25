// The conversation lives in the tab. The server only relays one step at a time.

import { currentOwner, ENDPOINT, nextStep } from "./endpoint.js";
import { describe, discover, execute, isSame, manualForm, needsApproval } from "./tools.js";
import { Notice } from "./words.js";

/**
 * @typedef {import("./tools.js").Result} Result
 * @typedef {{id: string, name: string, input: object, result?: Result}} Call
 * @typedef {{role: "user" | "assistant", text: string, calls: Call[], cut?: "length" | "interrupted"}} Message
 * @typedef {object} View
 * @property {() => void} clear
 * @property {(message: Message, writing?: boolean) => void} message Shows it, or shows it anew.
 * @property {(message: Message) => void} remove
 * @property {(form: HTMLFormElement) => () => void} reveal Keeps it in view until the result is called.
 * @property {(call: Call, state?: "running" | "form") => void} call
 * @property {(call: Call, tool: ListedTool, signal: AbortSignal) => Promise<boolean>} approve
 */

const STORAGE = `webmcp-chat-1 ${ENDPOINT}`;
const MAX_CALLS = 20;
const MAX_TOOLS = 120;
const MAX_MESSAGES = 100;
const MAX_HISTORY_BYTES = 200_000;

/** @param {string} text @returns {Result} */
const refused = (text) => ({ status: "refused", text });

/** Whether the error says that the conversation's user is no longer signed in. @param {any} error */
export const userLeft = (error) => ["other_user", "sign_in_required"].includes(error?.cause);

/** One user's conversation, for as long as the page is shown. */
export class Conversation {
  /** @type {Message[]} */
  messages = [];
  /** It is empty until the server has named the user. */
  owner = "";
  #closed = false;
  #view;

  /** @param {View} view */
  constructor(view) {
    this.#view = view;
  }

  get unfinished() {
    const last = this.messages.at(-1);
    return (
      last !== undefined && (last.role === "user" || last.calls.length > 0 || last.cut === "interrupted")
    );
  }

  /** Takes up what this user said on the tab's earlier pages. */
  async restore() {
    this.owner = await currentOwner();
    try {
      const { owner, messages } = JSON.parse(sessionStorage[STORAGE]);
      if (owner === this.owner) this.messages = messages;
    } catch {
      // Nothing is stored, or storage is blocked.
    }
    this.#save();
    for (const message of this.messages) {
      this.#view.message(message);
      for (const call of message.calls) this.#view.call(call);
    }
  }

  /** Throws unless the same user is still signed in. */
  async checkUser() {
    if ((await currentOwner()) !== this.owner)
      throw new Error("Someone else has signed in since this chat began, so it has ended.", {
        cause: "other_user",
      });
  }

  /** From now on nothing is stored, so that late work cannot overwrite a newer conversation. */
  close() {
    this.#closed = true;
  }

  clear() {
    this.messages = [];
    this.#save();
    this.#view.clear();
  }

  /** @param {Message} message */
  add(message) {
    this.messages.push(message);
    this.#save();
    this.#view.message(message);
  }

  /** Runs until the model answers. Throws what the person should be told.
   * @param {string[]} origins @param {AbortSignal} signal */
  async run(origins, signal) {
    // A model cannot take up half an answer, so it writes that one again.
    if (this.messages.at(-1)?.cut === "interrupted") this.#view.remove(this.messages.splice(-1)[0]);
    for (let made = 0; made < MAX_CALLS; ) {
      const tools = await discover(origins);
      this.#trim();
      const reply = await this.#ask(tools, signal);
      const { calls } = reply;
      const runnable = calls.filter((call) => !call.result);
      // Each call always holds what is true of it, should the tab leave the page at that moment.
      for (const call of runnable) call.result = refused("It was not run.");
      this.add(reply);
      if (!calls.length) return;
      for (const call of calls) {
        const tool = tools.get(call.name);
        try {
          if (made++ < MAX_CALLS && tool && runnable.includes(call) && !signal.aborted)
            call.result = await this.#perform(call, tool, origins, signal);
        } finally {
          this.#save();
          this.#view.call(call);
        }
      }
      signal.throwIfAborted();
    }
    throw new Notice("Paused after {count} steps.", { count: MAX_CALLS });
  }

  /** Shows the reply as it is written, and keeps what came of one that breaks off.
   * @param {Map<string, ListedTool>} tools @param {AbortSignal} signal @returns {Promise<Message>} */
  async #ask(tools, signal) {
    const offered = [...tools].slice(0, MAX_TOOLS).map(([name, tool]) => ({ name, ...describe(tool) }));
    const { messages, owner } = this;
    const asked = { messages, owner, tools: offered, unsent: tools.size - offered.length, markdown: true };
    /** @type {Message} */
    const reply = { role: "assistant", text: "", calls: [] };
    const show = (/** @type {string} */ more) => {
      reply.text += more;
      if (reply.text.trim()) this.#view.message(reply, true);
    };
    try {
      const { text, calls, cut } = await nextStep(asked, show, signal);
      return Object.assign(reply, { text, calls, cut: cut ? "length" : undefined });
    } catch (error) {
      if (reply.text.trim()) this.add(Object.assign(reply, { cut: "interrupted" }));
      throw error;
    }
  }

  /** @param {Call} call @param {ListedTool} tool @param {string[]} origins @param {AbortSignal} signal */
  async #perform(call, tool, origins, signal) {
    if (needsApproval(tool) && !(await this.#view.approve(call, tool, signal)))
      return refused("The person did not approve it.");
    // The model or the person may have taken a long time.
    await this.checkUser();
    const current = [...(await discover(origins)).values()].find((each) => isSame(each, tool));
    signal.throwIfAborted();
    if (!current) return refused("The tool has changed or gone, so nothing ran.");
    call.result = { status: "unknown", text: "The page was left during the call. It may have taken effect." };
    this.#save();
    const form = manualForm(current);
    this.#view.call(call, form ? "form" : "running");
    const release = form && this.#view.reveal(form);
    return execute(current, call.input, signal).finally(release);
  }

  /** Forgets the oldest exchanges, but never the one under way. */
  #trim() {
    const size = () => new Blob([JSON.stringify(this.messages)]).size;
    while (this.messages.length > MAX_MESSAGES || size() > MAX_HISTORY_BYTES) {
      const next = this.messages.findIndex(({ role }, index) => index > 0 && role === "user");
      if (next < 0) return;
      this.messages.splice(0, next);
    }
  }

  #save() {
    if (this.#closed || !this.owner) return;
    try {
      sessionStorage[STORAGE] = JSON.stringify({ owner: this.owner, messages: this.messages });
    } catch {
      // Where storage is blocked or full, the conversation lasts as long as the page.
    }
  }
}
