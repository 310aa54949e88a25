/**
 * Asks the person before a consequential tool of an exported extension runs, since few agents do.
 *
 * It does not use `confirm()`, which browser agents are told of and invited to accept. The question is
 * in a closed shadow tree, and takes only real input.
 */

// MCP clients give up after 60 s, and a call must not run once its caller thinks that it failed.
const TO_ANSWER_MS = 50_000;
// A click or a key that was meant for the page, or for the last question, must not answer. A press that
// begins in this time misses the button, so it does not count when it ends later.
const TO_NOTICE_MS = 600;
const STYLE = `
  dialog { display: flex; flex-direction: column; box-sizing: border-box; width: 34em; padding: 1.5em;
    border: 1px solid GrayText; border-radius: 8px;
    font: 15px/1.4 system-ui, sans-serif; color-scheme: light dark; overflow-wrap: anywhere }
  dialog::backdrop { background: #0008 }
  h1 { margin: 0; font-size: 1.15em }
  pre { min-height: 4em; margin-top: 0; overflow: auto; padding: .75em; background: #8882; white-space: pre-wrap }
  footer { display: flex; gap: .75em; justify-content: end }
  button { padding: .4em 1.2em; font: inherit }
  button:disabled { pointer-events: none }`;
const { setTimeout, clearTimeout } = globalThis;
const { attachShadow } = Element.prototype;
const { stringify } = JSON;

/** @param {string} tag @param {(Node | string)[]} children @returns {any} */
function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

/** Characters that are not drawn, or that turn text around, are spelled out. @param {unknown} input */
const spelled = (input) =>
  stringify(input, null, 2).replace(
    /(?!\n)[\p{Cc}\p{Cf}]/gu,
    (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`,
  );

/** One question at a time, or a double click would also answer the one beneath. @type {Promise<unknown>} */
let earlier = Promise.resolve();

/** @type {import("../adapter/plan").Guards["approve"]} */
export async function approve({ name, description }, input, signal) {
  signal?.throwIfAborted();
  const [asked, host, sheet] = [location.href, make("div"), new CSSStyleSheet()];
  const [no, yes] = [make("button", "Decline"), make("button", "Approve")];
  const dialog = make(
    "dialog",
    make("h1", `Run ${name} on ${location.origin} with this input?`),
    make("p", description),
    make("pre", spelled(input)),
    make("footer", no, yes),
  );
  const root = attachShadow.call(host, { mode: "closed" });
  sheet.replaceSync(STYLE);
  root.adoptedStyleSheets = [sheet];
  root.append(dialog);
  host.style.cssText = "all: initial !important";
  [no.autofocus, yes.disabled] = [true, true];
  // The page would take these for its own shortcuts, or for a click outside its menus.
  for (const type of ["click", "pointerdown", "mousedown", "keydown"])
    host.addEventListener(type, (/** @type {Event} */ event) => event.stopPropagation());
  // A held key or a double click gives one answer.
  dialog.onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.repeat && ["Enter", " ", "Escape"].includes(event.key)) event.preventDefault();
  };
  dialog.addEventListener(
    "click",
    (/** @type {MouseEvent} */ event) => event.detail > 1 && event.stopPropagation(),
    true,
  );

  /** @type {PromiseWithResolvers<string | undefined>} */
  const { promise, resolve } = Promise.withResolvers();
  const declined = () => resolve("The person did not approve it. Do not try again unless they ask you to.");
  no.onclick = dialog.onclose = declined;
  yes.onclick = (/** @type {Event} */ event) => {
    if (event.isTrusted)
      resolve(
        location.href === asked ? undefined : "The page changed, so the approval is void. Call it anew.",
      );
  };
  signal?.addEventListener("abort", declined);
  // Back and Forward can bring this document back, long after its caller has gone.
  addEventListener("pagehide", declined);
  const unanswered = "It needs the person's approval in this tab, and nobody answered. Tell them.";
  const timer = setTimeout(resolve, TO_ANSWER_MS, unanswered);
  const hasTurn = Promise.race([promise.then(() => false), earlier.then(() => true)]);
  earlier = Promise.allSettled([earlier, promise]);
  if (await hasTurn) {
    document.documentElement.append(host);
    dialog.showModal();
    setTimeout(() => (yes.disabled = false), TO_NOTICE_MS);
  }
  const objection = await promise;
  clearTimeout(timer);
  removeEventListener("pagehide", declined);
  dialog.close();
  host.remove();
  return objection && `Nothing ran. ${objection}`;
}
