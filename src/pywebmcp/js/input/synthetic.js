/** The best input that a page can make for itself, where no bridge gives the browser's own. */
/** @import {Step} from "./ready.js" */
import { isPlainField, screenOf, takesText } from "../dom/editors.js";
import { ancestorsOf, queryDeep } from "../dom/shadow.js";
import { isShown } from "../dom/visibility.js";
import { pageChord, perform } from "./perform.js";
import { bodyOf, known, nextFrame, pointIn, probe } from "./ready.js";

const BUBBLES = { bubbles: true, cancelable: true, composed: true };
const FOCUSABLE = "a[href], button, input, select, textarea, summary, [tabindex], [contenteditable]";
const PRESSED_BY_KEY = "button, summary, input:is([type=submit], [type=button], [type=reset], [type=image])";
const DRAG_MOVES = 6;
/** Pixels. A page takes a shorter move for a click, and a sortable list waits until the pointer is past the middle. */
const [DRAG_START, DRAG_PAST] = [8, 4];
/** A sortable list ignores the pointer just after it has moved an item. */
const DRAG_REST_FRAMES = 6;
/** The same keys and spellings as in `core/keys.py`. @type {Record<string, number>} */
const KEY_CODES = {
  Enter: 13,
  Space: 32,
  Tab: 9,
  Escape: 27,
  Backspace: 8,
  Delete: 46,
  ArrowLeft: 37,
  ArrowUp: 38,
  ArrowRight: 39,
  ArrowDown: 40,
  PageUp: 33,
  PageDown: 34,
  End: 35,
  Home: 36,
  ...Object.fromEntries(Array.from({ length: 12 }, (_, index) => [`F${index + 1}`, 112 + index])),
};
/** @type {Record<string, string>} */
const CLIPBOARD = { c: "copy", x: "cut", v: "paste" };
/** @type {Record<string, [string, string]>} */
const CARET_MOVES = {
  ArrowLeft: ["left", "character"],
  ArrowRight: ["right", "character"],
  ArrowUp: ["backward", "line"],
  ArrowDown: ["forward", "line"],
  Home: ["backward", "lineboundary"],
  End: ["forward", "lineboundary"],
};

// With every field a secret, no step could copy or select its text.
known.isSecret = (field) =>
  field.matches(
    "[type=password], [autocomplete*=password], [autocomplete*=cc-], [autocomplete*=one-time-code]",
  );

/** @typedef {{target: Element, init: MouseEventInit & {clientX: number, clientY: number}}} Place */

/** The element under the pointer, and those around it. @type {Element[]} */
let hovered = [];
/** What a chord has copied. The person's clipboard is never used. */
let copied = "";

/** @param {string} text such as `Control+Shift` */
const modifiers = (text) => ({
  ctrlKey: /control|ctrl/i.test(text),
  metaKey: /meta|cmd|command/i.test(text),
  altKey: /alt|option/i.test(text),
  shiftKey: /shift/i.test(text),
});

/** @param {string} text such as `Control+s` */
function parseChord(text) {
  const [, held = "", given = text] = /^((?:\w+\+)*)(.+)$/u.exec(text) ?? [];
  const keys = modifiers(held);
  const isCommand = keys.ctrlKey || keys.metaKey;
  const named = Object.keys(KEY_CODES).find(
    (each) => each.toLowerCase() === given.toLowerCase().replace(/^esc$/, "escape"),
  );
  const letter = keys.shiftKey ? given.toUpperCase() : isCommand ? given.toLowerCase() : given;
  const upper = given.toUpperCase();
  const isPlain = /^[A-Z\d]$/.test(upper);
  return {
    ...keys,
    key: named === "Space" ? " " : (named ?? letter),
    code: named ?? (isPlain ? `${/\d/.test(upper) ? "Digit" : "Key"}${upper}` : ""),
    keyCode: named ? KEY_CODES[named] : isPlain ? upper.charCodeAt(0) : 0,
  };
}

/** @param {Element} target @param {number} clientX @param {number} clientY @returns {Place} */
const placeAt = (target, clientX, clientY) => ({
  target,
  init: { ...BUBBLES, view: window, clientX, clientY },
});

/** @param {Element} element @param {string[] | undefined} at */
function aim(element, at) {
  const { x, y } = pointIn(bodyOf(element), at ?? ["50%", "50%"]);
  const { hit, reaches } = probe(bodyOf(element), x, y);
  return placeAt((reaches && hit) || element, x, y);
}

/** False if the page prevented the default. @param {Place} place @param {string} phase @param {MouseEventInit} [more] */
function point({ target, init }, phase, more) {
  const all = { ...init, ...more, bubbles: !/enter|leave/.test(phase) };
  target.dispatchEvent(
    new PointerEvent(`pointer${phase}`, { ...all, pointerId: 1, pointerType: "mouse", isPrimary: true }),
  );
  return target.dispatchEvent(new MouseEvent(`mouse${phase}`, all));
}

/** @param {Place} place @param {MouseEventInit} [more] */
function moveTo(place, more) {
  const [before, now] = [hovered, [...new Set([place.target, ...ancestorsOf(place.target)])]];
  hovered = now;
  if (before[0] !== now[0]) {
    const [leaving, coming] = [now, before].map(([relatedTarget]) => ({ ...more, relatedTarget }));
    if (before[0]) point({ ...place, target: before[0] }, "out", leaving);
    for (const target of before) if (!now.includes(target)) point({ ...place, target }, "leave", leaving);
    point(place, "over", coming);
    for (const target of now.toReversed())
      if (!before.includes(target)) point({ ...place, target }, "enter", coming);
  }
  point(place, "move", more);
}

/** Pressing a button also moves the focus, which closes menus and commits fields. @param {Place} place @param {MouseEventInit} more */
function pressButton(place, more) {
  if (!point(place, "down", more)) return;
  const control = /** @type {HTMLElement | undefined} */ (hovered.find((each) => each.matches(FOCUSABLE)));
  if (control) control.focus({ preventScroll: true });
  else if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
}

/** @param {Place} from @param {{element: Element, at?: string[]}} drop */
async function drag(from, drop) {
  const [held, dataTransfer] = [{ buttons: 1 }, new DataTransfer()];
  /** @param {Place} place @param {string} type */
  const fire = ({ target, init }, type) =>
    target.dispatchEvent(new DragEvent(type, { ...init, ...held, dataTransfer }));
  pressButton(from, { ...held, detail: 1 });
  await nextFrame();
  // A library may make its item draggable only once the button is down.
  const source = { ...from, target: hovered.find((each) => Reflect.get(each, "draggable")) ?? from.target };
  const isNative = Reflect.get(source.target, "draggable") && fire(source, "dragstart");
  let [at, accepts] = [from, false];
  /** @param {number} x @param {number} y */
  async function go(x, y) {
    const before = at;
    at = placeAt(probe(document.documentElement, x, y).hit ?? drop.element, x, y);
    if (isNative) {
      fire(source, "drag");
      if (at.target !== before.target || before === from) fire(at, "dragenter");
      if (at.target !== before.target) fire(before, "dragleave");
      accepts = !fire(at, "dragover");
    } else moveTo(at, held);
    await nextFrame();
  }
  const { clientX, clientY } = from.init;
  await go(clientX, Math.abs(clientY - DRAG_START));
  bodyOf(drop.element).scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
  const end = aim(drop.element, drop.at).init;
  const [right, down] = [end.clientX - clientX, end.clientY - clientY].map(
    (far) => far + (drop.at ? 0 : Math.sign(far) * DRAG_PAST),
  );
  for (let move = 1; move <= DRAG_MOVES + DRAG_REST_FRAMES; move++) {
    const part = Math.min(move / DRAG_MOVES, 1);
    await go(clientX + right * part, clientY + down * part);
  }
  if (!isNative) return void point(at, "up", { detail: 1 });
  fire(at, accepts ? "drop" : "dragleave");
  fire({ ...at, target: source.target }, "dragend");
}

/** @param {Element} element @param {Step} step @param {{element: Element, at?: string[]}} [drop] */
async function pointerAction(element, { action, at, text }, drop) {
  const place = aim(element, at);
  moveTo(place);
  if (drop) return drag(place, drop);
  const button = action === "right_click" ? 2 : 0;
  const clicks = { hover: 0, double_click: 2 }[action] ?? 1;
  for (let detail = 1; detail <= clicks; detail++) {
    const more = { ...modifiers(action === "click" ? text : ""), button, detail };
    pressButton(place, { ...more, buttons: button || 1 });
    point(place, "up", more);
    place.target.dispatchEvent(
      new PointerEvent(button ? "contextmenu" : "click", { ...place.init, ...more }),
    );
  }
  if (clicks === 2) place.target.dispatchEvent(new MouseEvent("dblclick", { ...place.init, detail: 2 }));
}

/** @param {any} field @param {string} data */
function insert(field, data) {
  const inputType = data ? "insertText" : "deleteContentBackward";
  if (field.dispatchEvent(new InputEvent("beforeinput", { ...BUBBLES, inputType, data: data || null }))) {
    // A document without the focus takes no editing command.
    const isDone = document.execCommand(data ? "insertText" : "delete", false, data);
    if (!isDone && isPlainField(field)) {
      const { value, selectionStart, selectionEnd } = field;
      const text = value.slice(0, selectionStart ?? 0) + data + value.slice(selectionEnd ?? value.length);
      Reflect.set(Object.getPrototypeOf(field), "value", text, field);
      field.dispatchEvent(new InputEvent("input", { ...BUBBLES, inputType, data }));
    }
  }
}

/** What the browser does for a key that the page leaves to it. @param {any} element @param {ReturnType<typeof parseChord>} chord */
function doDefault(element, { key, ctrlKey, metaKey, altKey, shiftKey }) {
  if (ctrlKey || metaKey) {
    const command = { a: "selectAll", z: "undo", Z: "redo" }[key];
    if (command) document.execCommand(command);
  } else if (altKey) return;
  else if (key === "Tab") {
    const stops = /** @type {any[]} */ (queryDeep(document, FOCUSABLE)).filter(
      (each) => each === element || (each.tabIndex >= 0 && !each.disabled && isShown(each)),
    );
    stops.at((stops.indexOf(element) + (shiftKey ? -1 : 1)) % stops.length)?.focus();
  } else if (key === "Enter" && element.matches(`a[href], ${PRESSED_BY_KEY}`)) element.click();
  else if (key === " " && element.matches(`[type=checkbox], [type=radio], ${PRESSED_BY_KEY}`))
    element.click();
  else if (key === "Enter" && element.localName === "input") {
    const button = [...(element.form?.elements ?? [])].find((each) => each.type === "submit");
    if (button) button.click();
    else element.form?.requestSubmit();
  } else if (!takesText(element)) return;
  else if (key === "Enter" || [...key].length === 1) insert(element, key === "Enter" ? "\n" : key);
  else if (key === "Backspace") insert(element, "");
  else if (key === "Delete") document.execCommand("forwardDelete");
  else if (key in CARET_MOVES) getSelection()?.modify(shiftKey ? "extend" : "move", ...CARET_MOVES[key]);
}

/** @param {Element} element @param {ReturnType<typeof parseChord>} chord */
function press(element, chord) {
  /** @param {string} type @param {object} [more] */
  const fire = (type, more) =>
    element.dispatchEvent(new KeyboardEvent(type, { ...BUBBLES, ...chord, ...more }));
  const charCode = chord.key === "Enter" ? 13 : chord.key.length === 1 ? chord.key.charCodeAt(0) : 0;
  const types = charCode && !(chord.ctrlKey || chord.metaKey || chord.altKey);
  if (fire("keydown") && (!types || fire("keypress", { charCode, keyCode: charCode })))
    doDefault(element, chord);
  fire("keyup");
}

/** @param {Element} element @param {Step} step @param {{element: Element, at?: string[]}} [drop] */
export async function performInPage(element, step, drop) {
  const chord = parseChord(step.action === "press" ? step.text : "");
  const clipboard = /** @type {Step["clipboard"]} */ (
    chord.ctrlKey || chord.metaKey ? CLIPBOARD[chord.key.toLowerCase()] : undefined
  );
  const performance = perform(element, { ...step, clipboard, copied });
  for (;;) {
    const next = await performance.next();
    if (next.done) {
      copied = next.value?.copied || copied;
      return next.value;
    }
    const { input } = next.value;
    if (input === "pointer") await pointerAction(element, step, drop);
    else if (input === "press") press(element, chord);
    else if (input === "keys" || input === "insert" || input === "delete") {
      insert(element, input === "delete" ? "" : clipboard ? copied : step.text);
      element.dispatchEvent(new KeyboardEvent("keyup", BUBBLES));
    } else if (input === "select_all" && !pageChord(element, "a") && !screenOf(element))
      getSelection()?.selectAllChildren(element);
    else if (input !== "select_all") return { refused: "only the pywebmcp bridge can do that" };
  }
}
