// <webmcp-chat>, the entry of /webmcp/chat/panel.js.

import { Conversation, userLeft } from "./conversation.js";
import { button, element } from "./elements.js";
import { SUBMIT_IT, Transcript } from "./transcript.js";
import { translator } from "./words.js";

const MAX_MESSAGE = 8000;

// A constructed sheet needs no `style-src`.
const sheet = new CSSStyleSheet();
sheet.replaceSync(await (await fetch(new URL("panel.css", import.meta.url))).text());

class ChatPanel extends HTMLElement {
  static observedAttributes = ["label", "lang", "words"];

  /** @type {import("./words.js").Translate} */
  #translate = (english) => english;
  #field = element("textarea", { rows: 1, autocomplete: "off" });
  #transcript = this.#newTranscript();
  #conversation = new Conversation(this.#transcript);
  #title = element("h2", {});
  #status = element("span", { role: "status" });
  #submitIt = element("p", { className: "submit-it" });
  #continue = button("", () => this.#run());
  #send = button("", () => this.#submit(), "primary send");
  #stop = button("", () => this.#running?.abort());
  #clear = button("", () => this.#startOver(), "quiet");
  #close = button("", () => this.#show(false), "quiet close");
  #launcher = button("", () => this.#show(true), "launcher primary");
  #panel = element("section", {});
  #language = new MutationObserver(() => this.attributeChangedCallback());
  /** @type {AbortController | undefined} */
  #running;
  /** @type {Promise<void> | undefined} */
  #restored;
  /** What was typed and not sent, and by whom. */
  #draft = { owner: "", text: "" };
  /** @type {AbortController | undefined} */
  #connection;

  connectedCallback() {
    if (!this.shadowRoot) this.#build();
    this.#connection = new AbortController();
    const { signal } = this.#connection;
    // The back/forward cache keeps the page as it is now, and may show it to another user.
    addEventListener("pagehide", () => this.#unload(), { signal });
    addEventListener("pageshow", (event) => event.persisted && this.#load(), { signal });
    for (const type of ["focus", "visibilitychange", "webmcp:user"])
      addEventListener(type, () => this.#checkUser(), { signal });
    this.#language.observe(document.documentElement, { attributeFilter: ["lang"] });
    this.#label();
    this.#load();
  }

  disconnectedCallback() {
    this.#connection?.abort();
    this.#connection = undefined;
    this.#language.disconnect();
    this.#unload();
  }

  attributeChangedCallback() {
    if (!this.#connection) return;
    this.#label();
    // Drawing the transcript anew would end a run.
    if (!this.#running) this.#load();
  }

  #label() {
    const translate = translator(this);
    this.#translate = translate;
    const label = this.getAttribute("label") ?? translate("Assistant");
    this.#title.textContent = this.#launcher.textContent = this.#panel.ariaLabel = label;
    this.#field.ariaLabel = translate("Message");
    this.#field.placeholder = translate("Ask for something…");
    this.#submitIt.textContent = translate(SUBMIT_IT);
    this.#continue.textContent = translate("Continue");
    this.#send.textContent = translate("Send");
    this.#stop.textContent = translate("Stop");
    this.#clear.textContent = translate("New chat");
    this.#close.textContent = translate("Close");
  }

  #newTranscript() {
    return new Transcript(
      this,
      (english, values) => this.#translate(english, values),
      () => this.#field.focus(),
    );
  }

  #build() {
    this.#panel.append(
      element("header", {}, this.#title, this.#clear, this.#close),
      this.#transcript.log,
      element("div", { className: "status" }, this.#status, this.#continue),
      // Stop never takes the place of Send, so no double click reaches both.
      element("footer", {}, this.#submitIt, this.#field, this.#stop, this.#send),
    );
    this.#field.onkeydown = (event) => {
      // Enter also ends a composition, as in Korean.
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      if (!event.repeat) this.#submit();
    };
    this.#panel.onkeydown = (event) => {
      if (event.key !== "Escape" || event.isComposing) return;
      if (this.#running) this.#running.abort();
      else if (!this.hasAttribute("inline")) this.#show(false);
    };
    const root = this.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [sheet];
    root.append(this.#launcher, this.#panel);
  }

  /** Stops the run, which voids an open approval, and takes everything of the user's out of the page. */
  #unload() {
    const { owner } = this.#conversation;
    if (owner) {
      this.#draft = { owner, text: this.#field.value };
      this.#field.value = "";
    }
    this.#conversation.close();
    this.#running?.abort();
    this.#running = undefined;
    // Work that ends late writes to the old transcript, which is no longer in the page.
    const { log } = this.#transcript;
    this.#transcript = this.#newTranscript();
    this.#conversation = new Conversation(this.#transcript);
    log.replaceWith(this.#transcript.log);
    this.#settle("");
  }

  /** Shows the stored conversation, if it belongs to the user who is signed in now. */
  #load(status = "") {
    this.#unload();
    const conversation = this.#conversation;
    this.#restored = conversation.restore().then(
      () => {
        if (conversation !== this.#conversation) return;
        if (conversation.owner === this.#draft.owner) this.#field.value ||= this.#draft.text;
        if (conversation.unfinished) this.toggleAttribute("open", true);
        this.#settle(status);
        this.#transcript.scroll();
      },
      (error) => {
        if (conversation === this.#conversation) this.#settle(error.message, error.values);
      },
    );
  }

  /** Someone may sign in while the tab is hidden, so the transcript stays hidden until that is known. */
  async #checkUser() {
    const [conversation, { log }] = [this.#conversation, this.#transcript];
    if (document.hidden) {
      log.style.opacity = "0";
      return;
    }
    await this.#restored;
    const error = await conversation.checkUser().catch((error) => error);
    if (conversation !== this.#conversation) return;
    if (userLeft(error))
      this.#load(conversation.messages.length && error.cause === "other_user" ? error.message : "");
    else if (!document.hidden) log.style.opacity = "";
  }

  /** @param {boolean} open */
  #show(open) {
    this.toggleAttribute("open", open);
    (open ? this.#field : this.#launcher).focus();
    this.#transcript.scroll();
  }

  /** @param {string} status In English. @param {Record<string, unknown>} [values] */
  #settle(status, values) {
    const busy = this.#running !== undefined;
    const focused = this.shadowRoot?.activeElement;
    this.#transcript.keepPlace(() => {
      this.#status.textContent = this.#translate(status, values);
      this.#send.ariaDisabled = `${busy}`;
      this.#clear.hidden = busy;
      this.#stop.hidden = !busy;
      this.#continue.hidden = busy || !this.#conversation.unfinished;
    });
    if (focused instanceof HTMLElement && focused.hidden) this.#field.focus();
  }

  #startOver() {
    this.#conversation.clear();
    this.#settle("");
    this.#field.focus();
  }

  async #submit() {
    this.#field.focus();
    await this.#restored;
    if (!this.#conversation.owner) this.#load();
    await this.#restored;
    const text = this.#field.value.trim();
    if (!text || this.#running || !this.#conversation.owner) return;
    // `maxLength` would cut a pasted text without a word.
    if (text.length > MAX_MESSAGE)
      return this.#settle("This message has {length} characters. Shorten it to {limit}.", {
        length: text.length,
        limit: MAX_MESSAGE,
      });
    this.#field.value = "";
    this.#conversation.add({ role: "user", text, calls: [] });
    this.#run();
  }

  async #run() {
    this.#running = new AbortController();
    const { signal } = this.#running;
    this.#settle("Working…");
    const conversation = this.#conversation;
    let [status, values] = ["", {}];
    try {
      await conversation.run(this.getAttribute("from-origins")?.match(/[^\s,]+/g) ?? [], signal);
    } catch (/** @type {any} */ error) {
      if (userLeft(error) && conversation === this.#conversation) return this.#load(error.message);
      if (signal.aborted) status = "Stopped.";
      else if (error instanceof DOMException)
        [status, values] = ["The page's tools are out of reach: {cause}", { cause: error.message }];
      else [status, values] = [error.message, error.values];
    }
    if (conversation !== this.#conversation) return;
    const focused = this.#panel.matches(":focus-within");
    this.#running = undefined;
    this.#settle(status, values);
    if (signal.aborted && !focused) this.#field.focus();
  }
}

if (!customElements.get("webmcp-chat")) customElements.define("webmcp-chat", ChatPanel);
