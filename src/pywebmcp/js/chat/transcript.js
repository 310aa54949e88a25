// What the panel shows. Only the model's own words are Markdown: all other text becomes a text node.

import { button, element } from "./elements.js";
import { markdown } from "./markdown.js";
import { keepClear } from "./placement.js";

/** @import { Call, Message } from "./conversation.js" */
/** @import { Translate } from "./words.js" */

// Longer than the gap in a slow double click.
const TO_NOTICE_MS = 600;
const LABELS = {
  ok: "Done",
  failed: "Failed",
  refused: "Not run",
  unknown: "Outcome unknown",
  running: "Running…",
  form: "Waiting for you",
  asking: "Needs approval",
};
const MARKS = {
  length: "The answer was cut off at its length limit.",
  interrupted: "The answer was interrupted.",
  empty: "The assistant gave an empty answer.",
};
export const SUBMIT_IT = "The form is filled in. Check it, then submit it in the page.";
const MARGIN_PX = 10;

/** Spells out direction overrides, which could make one value look like another. @param {string} text */
const plain = (text) =>
  text.replace(/[\u202a-\u202e\u2066-\u2069]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`);

/** @param {object} input */
const fields = (input) =>
  element(
    "dl",
    {},
    ...Object.entries(input).flatMap(([name, value]) => [
      element("dt", {}, plain(name)),
      element("dd", {}, plain(JSON.stringify(value))),
    ]),
  );

/** Leaves equal children in place, so that a selection lasts. @param {Element} parent @param {Node[]} children */
function update(parent, children) {
  const same = children.findIndex((child, index) => !child.isEqualNode(parent.childNodes[index] ?? null));
  const kept = same < 0 ? children.length : same;
  for (const old of [...parent.childNodes].slice(kept)) old.remove();
  parent.append(...children.slice(kept));
}

export class Transcript {
  log = element("div", { className: "log", role: "log", tabIndex: 0 });
  /** @type {WeakMap<Call | Message, HTMLElement>} */
  #shown = new WeakMap();
  #panel;
  #translate;
  #refocus;

  /** @param {HTMLElement} panel @param {Translate} translate @param {() => void} refocus */
  constructor(panel, translate, refocus) {
    this.#panel = panel;
    this.#translate = translate;
    this.#refocus = refocus;
    this.log.ariaLabel = translate("Conversation");
    this.log.dataset.hint = translate("Say what you want done on this page. You will see each step.");
  }

  /** @param {Message} message */
  message(message, writing = false) {
    const { role, text, calls, cut } = message;
    if (!text.trim() && calls.length) return this.remove(message);
    const blocks = role === "user" ? [element("p", { dir: "auto" }, text)] : markdown(text);
    const isEmpty = !writing && blocks.every((block) => !block.textContent?.trim());
    const mark = cut ?? (isEmpty && !calls.length && "empty");
    if (mark) blocks.push(element("p", { className: "mark" }, this.#translate(MARKS[mark])));
    const shown = this.#shown.get(message) ?? element("div", {});
    this.#shown.set(message, shown);
    const draw = () => {
      // A screen reader waits until it is no longer busy.
      Object.assign(shown, { className: `message ${writing ? "writing" : role}`, ariaBusy: `${writing}` });
      update(shown, blocks);
    };
    if (shown.parentNode) return this.keepPlace(draw);
    draw();
    this.log.append(shown);
    this.scroll();
  }

  /** @param {Message} message */
  remove(message) {
    this.#shown.get(message)?.remove();
  }

  clear() {
    this.log.replaceChildren();
  }

  /** @param {HTMLFormElement} form */
  reveal(form) {
    return keepClear(this.#panel, form);
  }

  /** Where reading begins: the start of a last answer, or else the end. */
  get #start() {
    const last = /** @type {HTMLElement | null} */ (this.log.lastElementChild);
    return last?.matches(".assistant, .writing") ? last.offsetTop - MARGIN_PX : this.log.scrollHeight;
  }

  scroll() {
    this.log.scrollTop = this.#start;
  }

  /** Makes a change, and follows it only for a reader who was at the end. @param {() => void} change */
  keepPlace(change) {
    const { scrollTop, scrollHeight, clientHeight } = this.log;
    const isPastStart = scrollTop > this.#start + 1;
    change();
    if (scrollHeight - scrollTop - clientHeight > MARGIN_PX) return;
    this.log.scrollTop = isPastStart ? this.log.scrollHeight : this.#start;
  }

  /** @param {Call} call @param {keyof typeof LABELS} [state] @param {Node[]} more */
  call(call, state, ...more) {
    const shown = state ?? call.result?.status ?? "unknown";
    const head = element(
      "summary",
      {},
      element("code", {}, plain(call.name)),
      element("span", {}, this.#translate(LABELS[shown])),
    );
    const text = call.result?.text ?? "";
    if (!state) more.push(element("pre", { tabIndex: 0 }, shown === "ok" ? text : this.#translate(text)));
    if (state === "form") more.push(element("p", {}, this.#translate(SUBMIT_IT)));
    const open = shown !== "ok" && shown !== "running";
    const card = element("details", { className: `call ${shown}`, open }, head, fields(call.input), ...more);
    const earlier = this.#shown.get(call);
    if (earlier) earlier.replaceWith(card);
    else this.log.append(card);
    this.#shown.set(call, card);
    this.scroll();
  }

  /** @param {Call} call @param {ListedTool} tool @param {AbortSignal} signal @returns {Promise<boolean>} */
  approve(call, tool, signal) {
    return new Promise((resolve) => {
      /** @param {boolean} yes */
      const answer = (yes) => (/** @type {MouseEvent} */ event) => {
        if (event.detail > 1) return;
        this.#refocus();
        resolve(yes);
      };
      signal.addEventListener("abort", () => resolve(false));
      const question = this.#translate("Run this on {origin}?", { origin: tool.origin ?? origin });
      const group = element(
        "div",
        { className: "approval", role: "group", ariaLabel: `${plain(call.name)}: ${question}`, tabIndex: -1 },
        element("p", {}, question),
        button(this.#translate("Approve"), answer(true), "primary"),
        button(this.#translate("Decline"), answer(false)),
      );
      this.call(call, "asking", group);
      // The buttons appear where the last ones were, so a click that was meant for those must miss.
      group.animate({ pointerEvents: ["none", "none"], opacity: [0.5, 0.5] }, TO_NOTICE_MS);
      // Not a button, or a key meant for the next message could approve.
      if (this.log.parentElement?.matches(":focus-within")) group.focus();
    });
  }
}
