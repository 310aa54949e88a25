/**
 * Does an action on an element that is ready.
 *
 * It asks for each piece of input by yielding its name. The bridge answers with the browser's real input, and
 * `synthetic.js` with the best that a page can make. So the order of the pieces is written only here.
 * @import {Step} from "./ready.js"
 */
import { drawnLines, isPlainField, screenOf, takesText, textIn } from "../dom/editors.js";
import { formOf, isSubmitter } from "../dom/forms.js";
import { member } from "../dom/members.js";
import { ancestorsOf } from "../dom/shadow.js";
import { optionsMeant, selectOptions, setValue } from "../dom/values.js";
import { isScrollable, isVisible } from "../dom/visibility.js";
import { readBack } from "./read-back.js";
import { activeElement, bodyOf, known, nextFrame, PICKED, pointIn, wantedOptions } from "./ready.js";

/**
 * `keys` types the step's text key by key, and `insert` in one piece. `sweep` selects from one point to another.
 * @typedef {{input: "pointer" | "press" | "keys" | "insert" | "select_all" | "delete" | "collapse" | "wheel" | "sweep",
 *   points?: {x: number, y: number}[], mac?: boolean}} Request
 * @typedef {{refused?: string, failed?: string, copied?: string}} Result
 * @typedef {AsyncGenerator<Request, Result | undefined>} Performance
 */

const KEY_BY_KEY = 200;
const FRAMES_TO_SHOW = 20;
const LOST_FOCUS = { refused: "it does not keep the focus" };
export const mac = /^Mac/.test(navigator.platform);

/** Each field's text before the last input. @type {WeakMap<Element, string>} */
const earlier = new WeakMap();

/** Says what went wrong with the last input, or "". @param {Element} element @param {Step} step */
export const check = (element, step) => readBack(element, step, earlier.get(element) ?? "");

/** An editor draws its text a little later. @param {Element} element @param {Step} step */
async function checkSoon(element, step) {
  for (let frames = 0; frames < FRAMES_TO_SHOW && check(element, step); frames++) await nextFrame();
  return check(element, step);
}

/** A frame's body is its active element even while the keys go to another frame. @param {any} element */
async function focus(element) {
  const has = () => activeElement() === element && (window === top || document.hasFocus());
  if (has()) return true;
  if (window !== top) window.focus();
  element.focus({ preventScroll: true });
  await nextFrame();
  return has();
}

/** A clipboard event that carries our own text, and never touches the person's clipboard.
 * @param {Element} element @param {string} type @param {string} [text] */
function clipboardEvent(element, type, text) {
  const clipboardData = new DataTransfer();
  if (text !== undefined) clipboardData.setData("text/plain", text);
  const event = new ClipboardEvent(type, { clipboardData, bubbles: true, cancelable: true, composed: true });
  return { handled: !element.dispatchEvent(event), text: clipboardData.getData("text/plain") };
}

/** True if the page took the chord for itself. @param {Element} element @param {string} key */
export function pageChord(element, key, shiftKey = false) {
  const keyCode = key.toUpperCase().charCodeAt(0);
  const init = { key, code: `Key${key.toUpperCase()}`, keyCode, shiftKey, ctrlKey: !mac, metaKey: mac };
  const [down] = ["keydown", "keyup"].map((type) =>
    element.dispatchEvent(
      new KeyboardEvent(type, { ...init, bubbles: true, cancelable: true, composed: true }),
    ),
  );
  return !down;
}

/** @param {any} field @returns {Performance} */
async function* selectAll(field) {
  if (isPlainField(field) && !screenOf(field)) return void field.select();
  yield { input: "select_all", mac };
  if (!screenOf(field)) field.editContext?.updateSelection(0, field.editContext.text.length);
  await nextFrame();
}

/** A field that has never had the focus has its caret at the start. @param {any} field */
function moveCaretToEnd(field) {
  if (isPlainField(field) && field.selectionEnd === 0 && !screenOf(field))
    field.setSelectionRange(field.value.length, field.value.length);
  else if (field.isContentEditable) {
    getSelection()?.selectAllChildren(field);
    getSelection()?.collapseToEnd();
  }
}

/** The browser sends `change` when the focus leaves. An adapter's next step may not move the focus.
 * @param {HTMLInputElement} field */
function commit(field) {
  const { value } = field;
  field.dispatchEvent(new Event("change", { bubbles: true }));
  /** @param {Event} event */
  function dropRepeat(event) {
    if (event.target !== field) return;
    if (event.isTrusted && field.value === value) event.stopImmediatePropagation();
    removeEventListener("change", dropRepeat, true);
  }
  addEventListener("change", dropRepeat, true);
}

/** An editor would indent and close brackets as a person types, so it gets code and several lines as a paste.
 * @param {any} field @param {Step} step @returns {Performance} */
async function* write(field, step) {
  const { action, text, scripted } = step;
  const hadCaret = activeElement() === field || field.contains(getSelection()?.anchorNode ?? null);
  if (!(await focus(field))) return LOST_FOCUS;
  earlier.set(field, textIn(field));
  if (PICKED.test(field.type)) return void setValue(field, text);
  if (action === "insert" && !hadCaret) {
    moveCaretToEnd(field);
    await nextFrame();
  }
  // Text that replaces the same text changes nothing, which would look like a failure.
  const selected = isPlainField(field)
    ? field.value.slice(field.selectionStart ?? 0, field.selectionEnd ?? 0)
    : `${getSelection()}`;
  if (action === "insert" && selected === text) earlier.set(field, "\0");
  const isEditor = !isPlainField(field) || !!screenOf(field);
  const isCode = isEditor && (!!screenOf(field) || /mono/.test(getComputedStyle(field).fontFamily));
  const byKey = !scripted && text.length <= KEY_BY_KEY && !/\p{Cc}/u.test(text);
  const typing = byKey ? "keys" : "insert";
  const pastes = isCode || (isEditor && text.includes("\n"));
  const ways = pastes ? ["paste", "insert"] : isEditor ? [typing, "paste"] : [typing, "keys"];
  for (const way of text ? new Set(ways) : ["delete"]) {
    if (activeElement() !== field) break;
    if (way === "keys" && /\p{Cc}/u.test(text)) continue;
    if (action === "type") yield* selectAll(field);
    if (way !== "paste") yield { input: /** @type {Request["input"]} */ (way) };
    else if (!clipboardEvent(field, "paste", text).handled) continue;
    // Text that was inserted in part cannot be inserted again.
    if (!(await checkSoon(field, step)) || (action === "insert" && textIn(field) !== earlier.get(field)))
      break;
  }
  if (scripted && !isEditor) commit(field);
}

/** @param {any} element @param {Step} step @returns {Performance} */
async function* clipboardChord(element, { clipboard = "copy", copied = "", text }) {
  if (
    pageChord(
      element,
      { copy: "c", cut: "x", paste: "v" }[clipboard],
      text.includes("Shift+") && !text.endsWith("Delete"),
    )
  )
    return;
  if (clipboard === "paste") {
    const isTaken = !copied || clipboardEvent(element, "paste", copied).handled;
    if (!isTaken && takesText(element)) yield { input: "insert" };
    return;
  }
  if (isPlainField(element) && known.isSecret(element)) return { refused: "a secret cannot be copied" };
  const selected = `${getSelection()}`;
  const event = clipboardEvent(element, clipboard);
  if (!event.handled && clipboard === "cut" && selected && takesText(element)) yield { input: "delete" };
  return { copied: event.text || selected };
}

/** Where some words are among text nodes. Spacing does not count. @param {Text[]} nodes @param {string} words */
function rangesOf(nodes, words) {
  const escaped = [...words.replace(/\s+/g, "")].map((each) => `\\u{${each.codePointAt(0)?.toString(16)}}`);
  const pattern = new RegExp(words ? escaped.join("\\s*") : "\\S[^]*\\S|\\S", "gu");
  /** @param {number} at @param {boolean} isEnd @returns {[Text, number]} */
  function place(at, isEnd) {
    for (const node of nodes) {
      if (at < node.length + Number(isEnd)) return [node, at];
      at -= node.length;
    }
    return [nodes[0], 0];
  }
  const [match] = nodes
    .map((each) => each.data)
    .join("")
    .matchAll(pattern);
  if (!match) return undefined;
  const range = document.createRange();
  range.setStart(...place(match.index, false));
  range.setEnd(...place(match.index + match[0].length, true));
  return range;
}

/** Selects the first place that has the text, or with no text all of the element's.
 * @param {any} element @param {Step} step @returns {Performance} */
async function* selectText(element, { text }) {
  const [screen, missing] = [screenOf(element)?.screen, { refused: "it does not show that text" }];
  if (takesText(element) && !(await focus(element))) return LOST_FOCUS;
  if (takesText(element) && !text) return yield* selectAll(element);
  if (isPlainField(element) && !screen) {
    const at = known.isSecret(element) ? -1 : element.value.indexOf(text);
    return at < 0 || element.selectionStart === null
      ? missing
      : void element.setSelectionRange(at, at + text.length);
  }
  const nodes = screen ? drawnLines(screen).flatMap((line) => line.nodes) : [];
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (!screen && walker.nextNode()) {
    const node = /** @type {Text} */ (walker.currentNode);
    if (node.parentElement && isVisible(node.parentElement)) nodes.push(node);
  }
  const range = rangesOf(nodes, text);
  if (!range) return missing;
  if (screen) {
    const [first, last] = [range.cloneRange(), range.cloneRange()];
    first.collapse(true);
    last.collapse(false);
    const boxes = [first, last].map((each) => each.getBoundingClientRect());
    yield { input: "sweep", points: boxes.map((box) => ({ x: box.left, y: box.top + box.height / 2 })) };
    return;
  }
  const { startContainer, startOffset, endContainer, endOffset } = range;
  getSelection()?.setBaseAndExtent(startContainer, startOffset, endContainer, endOffset);
  await nextFrame();
}

/** What draws its own content has no scroll bar to move, and gets the wheel.
 * @param {any} element @param {Step} step @returns {Performance} */
async function* scroll(element, { text, at }) {
  const body = bodyOf(element);
  if (!text) return void body.scrollIntoView({ block: "center", behavior: "instant" });
  if (at || screenOf(element) || element.localName === "canvas") {
    if (!at) body.scrollIntoView({ block: "nearest", behavior: "instant" });
    yield { input: "wheel", points: [pointIn(body, at ?? ["50%", "50%"])] };
    return void (await nextFrame());
  }
  const sideways = /left|right/.test(text);
  /** @param {Element} each */
  const scrolls = (each) =>
    sideways
      ? /auto|scroll/.test(getComputedStyle(each).overflowX) && each.scrollWidth > each.clientWidth + 1
      : isScrollable(each);
  const area = ancestorsOf(element).find(scrolls) ?? document.scrollingElement;
  const page = sideways ? Math.min(area.clientWidth, innerWidth) : Math.min(area.clientHeight, innerHeight);
  const far = /top|bottom/.test(text) ? area.scrollHeight : page * 0.8;
  area.scrollBy({ [sideways ? "left" : "top"]: /up|top|left/.test(text) ? -far : far, behavior: "instant" });
}

/** All the text of an editor that draws only some. An editor gives that to whoever copies it.
 * @param {any} field @returns {Performance} */
async function* copyAll(field) {
  if (!(await focus(field))) return LOST_FOCUS;
  yield* selectAll(field);
  const { text } = clipboardEvent(field, "copy");
  yield { input: "collapse" };
  return { copied: text };
}

/** @param {any} element @param {Step} step @returns {Performance} */
export async function* perform(element, step) {
  switch (step.action) {
    case "type":
    case "insert":
      return yield* write(element, step);
    case "press":
      if (!(await focus(element)) && element !== document.body) return LOST_FOCUS;
      if (step.clipboard) return yield* clipboardChord(element, step);
      return void (yield { input: "press" });
    case "select": {
      const chosen = wantedOptions(element, step.text).flatMap((each) => optionsMeant(element, each));
      element.focus({ preventScroll: true });
      return void selectOptions(element, (option) => chosen.includes(option));
    }
    case "submit":
      return void member(formOf(element) ?? element, "requestSubmit", isSubmitter(element) ? element : null);
    case "select_text":
      return yield* selectText(element, step);
    case "scroll":
      return yield* scroll(element, step);
    case "copy_all":
      return yield* copyAll(element);
    case "right_click": {
      // The browser's own menu would stay open, and it offers to paste the person's clipboard.
      const noMenu = (/** @type {Event} */ event) => event.preventDefault();
      addEventListener("contextmenu", noMenu);
      yield { input: "pointer" };
      return void removeEventListener("contextmenu", noMenu);
    }
  }
  yield { input: "pointer" };
  if (step.action === "check") await checkSoon(element, step);
}
