// <webmcp-chat>, the entry of /webmcp/chat/panel.js.

import { Conversation } from "./conversation.js";
import { button, element, Transcript } from "./transcript.js";

const MAX_MESSAGE = 8000;

// A constructed sheet needs no `style-src`.
const sheet = new CSSStyleSheet();
sheet.replaceSync(await (await fetch(new URL("panel.css", import.meta.url))).text());

class ChatPanel extends HTMLElement {
  #field = element("textarea", { rows: 1, ariaLabel: "Message", placeholder: "Ask for something…" });
  #transcript = new Transcript(() => this.#field.focus());
  #conversation = new Conversation(this.#transcript);
  #status = element("span", { role: "status" });
  #continue = button("Continue", () => this.#run());
  #send = button("Send", () => this.#submit(), "primary");
  #stop = button("Stop", () => this.#running?.abort());
  #clear = button("New chat", () => this.#startOver(), "quiet");
  #launcher = button("", () => this.#show(true), "launcher primary");
  #panel = element("section", {});
  /** @type {AbortController | undefined} */
  #running;
  /** @type {Promise<void> | undefined} */
  #restored;

  connectedCallback() {
    if (this.shadowRoot) return;
    const label = this.getAttribute("label") ?? "Assistant";
    const close = button("Close", () => this.#show(false), "quiet close");
    this.#launcher.append(label);
    this.#panel.ariaLabel = label;
    this.#panel.append(
      element("header", {}, element("h2", {}, label), this.#clear, close),
      this.#transcript.log,
      element("div", { className: "status" }, this.#status, this.#continue),
      element("footer", {}, this.#field, this.#send, this.#stop),
    );
    this.#field.onkeydown = (event) => {
      // Enter also ends a composition, as in Korean.
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      this.#submit();
    };
    this.#panel.onkeydown = (event) => {
      if (event.key !== "Escape" || event.isComposing) return;
      if (this.#running) this.#running.abort();
      else if (!this.hasAttribute("inline")) this.#show(false);
    };
    const root = this.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [sheet];
    root.append(this.#launcher, this.#panel);
    this.#settle("");
    this.#restored = this.#conversation.restore().then(
      () => {
        if (this.#conversation.unfinished) this.toggleAttribute("open", true);
        this.#settle("");
      },
      (error) => this.#settle(error.message),
    );
  }

  disconnectedCallback() {
    this.#running?.abort();
  }

  /** @param {boolean} open */
  #show(open) {
    this.toggleAttribute("open", open);
    (open ? this.#field : this.#launcher).focus();
    this.#transcript.scroll();
  }

  /** @param {string} status */
  #settle(status) {
    const busy = this.#running !== undefined;
    const focused = this.shadowRoot?.activeElement;
    this.#status.textContent = status;
    this.#send.hidden = this.#clear.hidden = busy;
    this.#stop.hidden = !busy;
    this.#continue.hidden = busy || !this.#conversation.unfinished;
    if (focused instanceof HTMLElement && focused.hidden) this.#field.focus();
    this.#transcript.scroll();
  }

  #startOver() {
    this.#conversation.clear();
    this.#settle("");
    this.#field.focus();
  }

  async #submit() {
    await this.#restored;
    const text = this.#field.value.trim();
    if (!text || this.#running) return;
    // `maxLength` would cut a pasted text without a word.
    if (text.length > MAX_MESSAGE)
      return this.#settle(`This message has ${text.length} characters. Shorten it to ${MAX_MESSAGE}.`);
    this.#field.value = "";
    this.#conversation.add({ role: "user", text, calls: [] });
    this.#run();
  }

  async #run() {
    this.#running = new AbortController();
    const { signal } = this.#running;
    this.#settle("Working…");
    let status = "";
    try {
      await this.#conversation.run(this.getAttribute("from-origins")?.match(/[^\s,]+/g) ?? [], signal);
    } catch (/** @type {any} */ error) {
      status = signal.aborted ? "Stopped." : error.message;
      if (error instanceof DOMException && !signal.aborted)
        status = `The page's tools are out of reach: ${status}`;
    }
    const focused = this.#panel.matches(":focus-within");
    this.#running = undefined;
    this.#settle(status);
    if (signal.aborted && !focused) this.#field.focus();
  }
}

if (!customElements.get("webmcp-chat")) customElements.define("webmcp-chat", ChatPanel);
