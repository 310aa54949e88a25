/** The best input that a page can make for itself, where no bridge gives the browser's own. */
/** @import {Step} from "./ready.js" */
import { isPlainField, screenOf } from "../dom/editors.js";
import { pageChord, perform } from "./perform.js";
import { bodyOf, nextFrame, pointIn, probe } from "./ready.js";

const BUBBLES = { bubbles: true, cancelable: true, composed: true };

/** @param {Element} element @param {string[] | undefined} at */
function aim(element, at) {
  const { x, y } = pointIn(bodyOf(element), at ?? ["50%", "50%"]);
  const { hit, reaches } = probe(bodyOf(element), x, y);
  return { target: (reaches && hit) || element, init: { ...BUBBLES, view: window, clientX: x, clientY: y } };
}

/** @param {ReturnType<typeof aim>} place @param {string} phases @param {MouseEventInit} [more] */
function point({ target, init }, phases, more) {
  for (const phase of phases.split(" ")) {
    const all = { ...init, ...more, bubbles: phase !== "enter" };
    target.dispatchEvent(
      new PointerEvent(`pointer${phase}`, { ...all, pointerType: "mouse", isPrimary: true }),
    );
    target.dispatchEvent(new MouseEvent(`mouse${phase}`, all));
  }
}

/** @param {Element} element @param {ReturnType<typeof aim>} from @param {ReturnType<typeof aim>} to */
async function drag(element, from, to) {
  point(from, "down", { buttons: 1 });
  if (element.closest("[draggable=true]")) {
    const dataTransfer = new DataTransfer();
    for (const type of ["dragstart", "dragenter", "dragover", "drop", "dragend"]) {
      const { target, init } = /start|end/.test(type) ? from : to;
      target.dispatchEvent(new DragEvent(type, { ...init, dataTransfer }));
      await nextFrame();
    }
    return;
  }
  for (const place of [from, to, to]) {
    point(place, "move", { buttons: 1 });
    await nextFrame();
  }
  point(to, "up");
}

/** @param {Element} element @param {Step} step @param {{element: Element, at?: string[]}} [drop] */
async function pointerAction(element, { action, at }, drop) {
  const place = aim(element, at);
  point(place, "over enter move");
  if (drop) return drag(element, place, aim(drop.element, drop.at));
  const button = action === "right_click" ? 2 : 0;
  const clicks = { hover: 0, double_click: 2 }[action] ?? 1;
  for (let detail = 1; detail <= clicks; detail++) {
    point(place, "down up", { button, detail });
    place.target.dispatchEvent(
      new PointerEvent(button ? "contextmenu" : "click", { ...place.init, button, detail }),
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
  field.dispatchEvent(new KeyboardEvent("keyup", BUBBLES));
}

/** Only the page's own handlers hear it, and Enter submits a form. @param {any} element @param {string} chord */
function press(element, chord) {
  const name = chord.replace(/^(\w+\+)+/, "");
  const key = name === "Space" ? " " : name;
  const [ctrlKey, metaKey, altKey, shiftKey] = ["Control", "Meta", "Alt", "Shift"].map((each) =>
    chord.includes(`${each}+`),
  );
  const keyCode =
    { Enter: 13, Tab: 9, Escape: 27 }[key] ?? (key.length > 1 ? 0 : key.toUpperCase().charCodeAt(0));
  const init = { ...BUBBLES, key, keyCode, ctrlKey, metaKey, altKey, shiftKey };
  const goesOn = element.dispatchEvent(new KeyboardEvent("keydown", init));
  if (goesOn && chord === "Enter" && element.localName === "input") element.form?.requestSubmit();
  element.dispatchEvent(new KeyboardEvent("keyup", init));
}

/** @param {Element} element @param {Step} step @param {{element: Element, at?: string[]}} [drop] */
export async function performInPage(element, step, drop) {
  const performance = perform(element, step);
  for (;;) {
    const next = await performance.next();
    if (next.done) return next.value;
    const { input } = next.value;
    if (input === "pointer") await pointerAction(element, step, drop);
    else if (input === "press") press(element, step.text);
    else if (input === "keys" || input === "insert") insert(element, step.text);
    else if (input === "delete") insert(element, "");
    else if (input === "select_all" && !pageChord(element, "a") && !screenOf(element))
      getSelection()?.selectAllChildren(element);
    else if (input !== "select_all") return { refused: "only the pywebmcp bridge can do that" };
  }
}
