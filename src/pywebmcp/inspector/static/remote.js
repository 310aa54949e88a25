// Passes the person's mouse and keys on, from the picture to the page.
import { $, button, complain, input } from "./dom.js";
import { ask } from "./link.js";
import { pointAt, takePicture } from "./picture.js";
import { currentTab } from "./tabs.js";

const DRAG_PIXELS = 8;
const LINE_PIXELS = 40;
const NAMED_KEY = /^(Enter|Tab|Escape|Backspace|Delete|Arrow\w+|Page(Up|Down)|Home|End)$/;
const [picture, keys] = [$("picture"), input("keys")];

/** @type {{event: PointerEvent, last: PointerEvent, moved: boolean} | undefined} */
let press;
let wasDrag = true;
/** Moves and scrolls that have not been sent yet. They are merged, so that they never queue up.
 * @type {{move?: object, scroll?: {x: number, y: number, right: number, down: number}}} */
let unsent = {};
let sending = 0;
let isComposing = false;
let wasEscape = false;

/** @param {string} kind @param {object} details */
async function send(kind, details) {
  const tab = currentTab()?.id;
  if (!tab) return;
  if (kind !== "move") $("options").replaceChildren();
  sending++;
  const reply = await ask("input", { tab, kind, details }).catch((error) =>
    complain("picture-problem", error),
  );
  if (!--sending) sendUnsent();
  takePicture();
  return reply;
}

function sendUnsent() {
  const waiting = Object.entries(unsent);
  unsent = {};
  for (const [kind, details] of waiting) send(kind, details);
}

/** @param {string} kind @param {object} details */
function give(kind, details) {
  sendUnsent();
  return send(kind, details);
}

/** @param {MouseEvent} event @param {number} right @param {number} down */
function scroll(event, right, down) {
  const [at, before] = [pointAt(event), unsent.scroll ?? { right: 0, down: 0 }];
  if (at) unsent.scroll = { ...at, right: before.right + right, down: before.down + down };
  if (!sending) sendUnsent();
}

/** @param {MouseEvent | KeyboardEvent} event */
const heldKeys = (event) =>
  ["Control", "Alt", "Meta", "Shift"].filter((each) => event.getModifierState(each));

/** @param {MouseEvent} event @param {string} side */
async function click(event, side) {
  const at = pointAt(event);
  if (!at) return;
  const count = Math.max(event.detail, 1);
  /** @type {string[]} */
  const options = (await give("click", { ...at, button: side, count, held: heldKeys(event) })) ?? [];
  /** @param {number} index */
  function choose(index) {
    keys.focus({ preventScroll: true });
    give("choose", { index });
  }
  $("options").replaceChildren(
    ...options.map((label, index) => button(label || "(empty)", () => choose(index), "choice-button")),
  );
  const frame = $("screen").getBoundingClientRect();
  $("options").style.left =
    `${Math.max(0, Math.min(event.clientX - frame.left, frame.width - $("options").offsetWidth))}px`;
  $("options").style.top = `${event.clientY - frame.top + DRAG_PIXELS}px`;
}

picture.onmousedown = (event) => event.preventDefault();
picture.onpointerdown = (event) => {
  keys.blur(); // this ends a syllable that is half composed, before the click moves the page's focus
  if (event.pointerType !== "touch") keys.focus({ preventScroll: true });
  press = event.button ? undefined : { event, last: event, moved: false };
  if (press) picture.setPointerCapture(event.pointerId);
};
picture.onpointermove = (event) => {
  const [from, to] = [press && pointAt(press.last), pointAt(event)];
  if (press && from && to) {
    const { clientX, clientY } = press.event;
    press.moved ||= Math.hypot(event.clientX - clientX, event.clientY - clientY) > DRAG_PIXELS;
    press.last = event;
    if (press.moved && event.pointerType === "touch") scroll(press.event, from.x - to.x, from.y - to.y);
  } else if (to && !$("options").children.length) {
    unsent.move = to;
    if (!sending) sendUnsent();
  }
};
picture.onpointerup = (event) => {
  const [from, to] = [press && pointAt(press.event), pointAt(event)];
  wasDrag = press?.moved ?? true;
  if (wasDrag && from && to && event.pointerType !== "touch") give("drag", { ...from, to: [to.x, to.y] });
  press = undefined;
};
picture.onpointercancel = () => {
  press = undefined;
};
picture.onclick = (event) => wasDrag || click(event, "left");
picture.oncontextmenu = (event) => {
  event.preventDefault();
  click(event, "right");
};
picture.addEventListener(
  "wheel",
  (event) => {
    if (event.ctrlKey) return;
    event.preventDefault();
    const unit = event.deltaMode ? LINE_PIXELS : 1;
    scroll(event, event.deltaX * unit, event.deltaY * unit);
  },
  { passive: false },
);

keys.onkeydown = (event) => {
  const leaves = wasEscape && event.key === "Tab";
  if (event.key !== "Shift") wasEscape = event.key === "Escape";
  if (leaves || event.isComposing || event.keyCode === 229) return;
  const isCommand = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  // With a Korean layout, Control+a has a Korean letter as its key.
  const letter = /^[ -~]$/.test(event.key) ? event.key : event.code.replace(/^Key/, "").toLowerCase();
  let key;
  if (NAMED_KEY.test(event.key)) key = [...heldKeys(event), event.key].join("+");
  else if (isCommand && /^[ayz]$/i.test(letter)) key = [...heldKeys(event), letter].join("+");
  else if (!isCommand && /^[ -~]$/.test(event.key)) key = event.key.replace(" ", "Space");
  else return; // other text comes as input, and other chords are the browser's
  event.preventDefault();
  give("press", { key });
};
keys.onbeforeinput = (event) => {
  if (event.isComposing || /Composition/.test(event.inputType)) return;
  event.preventDefault();
  if (event.inputType === "deleteContentBackward") give("press", { key: "Backspace" });
  else if (event.data) give("type", { text: event.data });
};
keys.onpaste = (event) => {
  event.preventDefault();
  const text = event.clipboardData?.getData("text/plain");
  if (text) give("type", { text });
};
keys.addEventListener("compositionstart", () => {
  isComposing = true;
});
keys.addEventListener("compositionend", ({ data }) => {
  isComposing = false;
  if (data) give("type", { text: data });
  // Korean input begins the next syllable at once, and emptying the field would cut that off.
  setTimeout(() => {
    if (!isComposing) keys.value = "";
  });
});
