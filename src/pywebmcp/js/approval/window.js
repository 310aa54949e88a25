/**
 * The page of the approval window.
 *
 * The window opens over whatever the person is doing, so input that was meant for another window may land
 * here. Approving therefore takes two separate acts: ticking a box, and then pressing the button.
 */

const TO_NOTICE_MS = 600;
const DELIBERATE_KEYS = ["Tab", "Shift", " ", "Enter"];
const STYLE = `
  :root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif; overflow-wrap: anywhere }
  body { display: flex; flex-direction: column; gap: .75em; box-sizing: border-box; height: 100vh; margin: 0;
    padding: 1.25em }
  h1, dl, pre { margin: 0 }
  h1 { font-size: 1.15em }
  h1, dl { flex: none; max-height: 6em; overflow: auto }
  dl { display: grid; grid-template-columns: max-content 1fr; gap: .15em 1em }
  dt { opacity: .7 }
  dd { margin: 0; font-weight: 600 }
  pre { flex: 1; padding: .75em; overflow: auto; border-radius: 6px; background: #8882; white-space: pre-wrap }
  footer { display: flex; gap: .75em; align-items: center }
  label { flex: 1 }
  button { padding: .4em 1.2em; font: inherit }
  :disabled { pointer-events: none }`;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {(Node | string)[]} children
 */
function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

/**
 * @param {{question: string, origin: string, tool: string, input: string}} request
 * @returns {Promise<boolean>}
 */
export default function ask({ question, origin, tool, input }) {
  const [box, no, yes] = [make("input"), make("button", "Decline"), make("button", "Approve")];
  const shown = Object.assign(make("pre", input), { tabIndex: 0 });
  box.type = "checkbox";
  document.documentElement.lang = "en";
  document.title = "An agent needs your approval";
  document.head.append(make("style", STYLE));
  document.body.append(
    make("h1", question),
    make("dl", make("dt", "Site"), make("dd", origin), make("dt", "Tool"), make("dd", tool)),
    shown,
    make("footer", make("label", box, " I have checked this"), no, yes),
  );
  shown.focus();

  let timer = 0;
  /** @param {{disabled: boolean}[]} controls */
  const enableSoon = (...controls) => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      for (const control of controls) control.disabled = false;
    }, TO_NOTICE_MS);
  };
  const startOver = () => {
    [box.checked, box.disabled, no.disabled, yes.disabled] = [false, true, true, true];
    enableSoon(box, no);
  };
  startOver();
  box.onchange = () => (box.checked ? enableSoon(yes) : startOver());
  addEventListener("blur", startOver);

  return new Promise((resolve) => {
    no.onclick = () => resolve(false);
    yes.onclick = () => resolve(true);
    addEventListener("keydown", (event) => {
      if (event.key === "Escape") resolve(false);
      else if (event.repeat || !DELIBERATE_KEYS.includes(event.key)) startOver();
    });
  });
}
