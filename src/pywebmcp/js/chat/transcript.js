// What the panel shows. Text from the model or a tool only ever becomes a text node.

/** @typedef {import("./conversation.js").Call} Call */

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

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {object} properties @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[T]}
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {string} label @param {(event: MouseEvent) => void} onclick */
export const button = (label, onclick, className = "") =>
  element("button", { type: "button", onclick, className }, label);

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

export class Transcript {
  log = element("div", { className: "log", role: "log", ariaLabel: "Conversation", tabIndex: 0 });
  /** @type {WeakMap<Call, HTMLElement>} */
  #cards = new WeakMap();
  #refocus;

  /** @param {() => void} refocus */
  constructor(refocus) {
    this.#refocus = refocus;
  }

  /** @param {import("./conversation.js").Message} message */
  message({ role, text, calls }) {
    if (text || !calls.length) this.log.append(element("p", { className: role, dir: "auto" }, text || "…"));
    this.scroll();
  }

  clear() {
    this.log.replaceChildren();
  }

  scroll() {
    this.log.scrollTop = this.log.scrollHeight;
  }

  /** @param {Call} call @param {keyof typeof LABELS} [state] @param {Node[]} more */
  call(call, state, ...more) {
    const shown = state ?? call.result?.status ?? "unknown";
    const head = element(
      "summary",
      {},
      element("code", {}, plain(call.name)),
      element("span", {}, LABELS[shown]),
    );
    if (!state) more.push(element("pre", { tabIndex: 0 }, call.result?.text ?? ""));
    if (state === "form")
      more.push(element("p", {}, "The form is filled in. Check it, then submit it in the page."));
    const open = shown !== "ok" && shown !== "running";
    const card = element("details", { className: `call ${shown}`, open }, head, fields(call.input), ...more);
    const earlier = this.#cards.get(call);
    if (earlier) earlier.replaceWith(card);
    else this.log.append(card);
    this.#cards.set(call, card);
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
      const question = `Run this on ${tool.origin ?? origin}?`;
      const group = element(
        "div",
        { className: "approval", role: "group", ariaLabel: `${plain(call.name)}: ${question}`, tabIndex: -1 },
        element("p", {}, question),
        button("Approve", answer(true), "primary"),
        button("Decline", answer(false)),
      );
      this.call(call, "asking", group);
      // The buttons appear where the last ones were, so a click that was meant for those must miss.
      group.animate({ pointerEvents: ["none", "none"], opacity: [0.5, 0.5] }, TO_NOTICE_MS);
      // Not a button, or a key meant for the next message could approve.
      if (this.log.parentElement?.matches(":focus-within")) group.focus();
    });
  }
}
