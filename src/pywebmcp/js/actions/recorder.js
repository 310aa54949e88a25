/**
 * Turns the person's mouse and keys into steps, for `bridge/person/recorder.py`.
 *
 * A step is reported before the page hears its input, since the page may then remove the element or leave.
 * If the input turns out to be something else, such as a drag, a later report `replaces` it.
 */
import { isPartlyDrawn, isPlainField, screenOf, takesText, textIn } from "../dom/editors.js";
import { elements, isTick } from "../dom/forms.js";
import { wrap } from "../dom/hooks.js";
import { matches } from "../dom/members.js";
import { tidy } from "../dom/names.js";
import { ariaRole } from "../dom/roles.js";
import { ancestorsOf } from "../dom/shadow.js";
import { optionName } from "../dom/values.js";
import { isShown } from "../dom/visibility.js";
import { activeElement, PICKED, pointIn } from "../input/ready.js";
import { CLICK, DRAG, findHandlers } from "../outline/handlers.js";
import { numberOf } from "./elements.js";
import locators from "./locators.js";
import { forgetHovers, hiddenNow, hoversFor, onHover } from "./reveals.js";

const { attribution, controls, observer, person } = injected;
/** The id under which the page's work is followed, as an action's is. */
const ID = "person";
const DRAG_PIXELS = 8;
const SMALL_PIXELS = 100;
/** An editor draws its text a little after the key. */
const READS_MS = [0, 60, 300];
const REACTION_MS = 300;
const BUTTONS =
  "a[href], button, summary, input:is([type=submit], [type=button], [type=reset], [type=image])";
const ROLES =
  "button link checkbox radio switch tab option treeitem combobox menuitem menuitemcheckbox menuitemradio";
const CONTROLS = `${BUTTONS}, input, select, textarea, label, canvas, [draggable=true], ${ROLES.replace(/\w+/g, "[role=$&]").replaceAll(" ", ",")}`;
/** What the page does on these events is the step's work too. `attribution.js` hears the rest. */
const OTHER_INPUT = ["input", "change", "paste", "contextmenu"];
const NO_KEY = /^(Shift|Control|Alt|AltGraph|Meta|CapsLock)$/;
const CARET_KEY = /^(Arrow\w+|Home|End|Page\w+|Backspace|Delete|Insert)$/;

/** @typedef {ReturnType<typeof describe>} Target */
/** @type {(() => void)[]} */
let listeners = [];
/** The field that the person is editing. `key` is set while the last step may be a new line in it.
 * @type {{field: any, target: Target, text: string, reads: number, key?: boolean} | undefined} */
let typing;
/** A click in a field, which is a step only if it opens something.
 * @type {{element: Element, target: Target, wasHidden: (each: Element) => boolean} | undefined} */
let focusing;
/** @typedef {{element: Element, target: Target, x: number, y: number, step: number, at: string[], around: Element[], left: number, top: number}} Press */
/** @type {Press | undefined} */
let press;
/** @type {Press | undefined} */
let earlierPress;
/** What the person last pointed at, or pressed a key in. @type {any} */
let touched;
/** Decides whether the last click did anything. @type {(() => void) | undefined} */
let judgeClick;
let steps = 0;

/** @param {any} element */
function describe(element) {
  const number = numberOf(element);
  return {
    number,
    found: locators.describeTarget(number),
    role: matches(element, "[role=listbox] :not(input)") ? "option" : ariaRole(element),
    name: `${element.name ?? ""}`,
  };
}

/** @param {object} step */
function report(step) {
  steps++;
  observer.forget(ID);
  observer.watch(ID);
  person.report(step);
}

/** Reports the field's text, but only just after the person's input. A later change is the page's. */
function readText() {
  if (!typing?.field.isConnected || !typing.reads) return;
  const { field, target, key } = typing;
  const text = textIn(field);
  if (text === typing.text) return;
  // A key that empties the field has sent its text.
  if (key && text.trim().length < typing.text.trim().length) {
    typing = undefined;
    return;
  }
  Object.assign(typing, { text, key: false });
  const password = controls.isPassword(field);
  const [secret, partial] = [controls.isSecret(field), isPartlyDrawn(field)];
  report({ action: "type", target, text, secret, password, partial, replaces: key ? 1 : 0 });
}

/** Ends what the person was doing, and reports the input that made this element show. @param {Element} element */
function lead(element) {
  readText();
  judgeClick?.();
  if (focusing && focusing.element !== element && focusing.wasHidden(element))
    report({ action: "click", target: focusing.target });
  for (const each of hoversFor(element)) report({ action: "hover", target: describe(each) });
  typing = focusing = undefined;
  forgetHovers();
}

/** The browser may have filled the password in, so its field need not be among the steps. @param {any} element */
const signsIn = ({ form }) =>
  form instanceof HTMLFormElement &&
  elements(form).some((/** @type {any} */ each) => controls.isPassword(each) && each.value);

/** @param {string} action @param {Element} element @param {object} [more] */
function step(action, element, more) {
  lead(element);
  const isPage = action === "press" && matches(element, "html, body") && !takesText(element);
  const target = describe(element);
  report({ action, target: isPage ? undefined : target, password: signsIn(element), ...more });
  return target;
}

/** The person's input may change this field's text. @param {any} field */
function edit(field, before = textIn(field)) {
  if (typing?.field !== field) {
    lead(field);
    typing = { field, target: describe(field), text: before, reads: 0 };
  }
  const edited = /** @type {NonNullable<typeof typing>} */ (typing);
  edited.reads += READS_MS.length;
  function read() {
    readText();
    edited.reads--;
  }
  for (const delay of READS_MS) setTimeout(read, delay);
}

function onEdit() {
  const field = activeElement();
  if (field && takesText(field)) edit(field);
}

/** The control that a pointer there works. @param {Element} hit @returns {{element: any, isKnown: boolean}} */
function controlAt(hit) {
  const path = ancestorsOf(hit).filter((each) => !matches(each, "html, body") || takesText(each));
  const editor = hit instanceof HTMLElement && hit.isContentEditable && path.findLast(takesText);
  const control = editor || path.find((each) => matches(each, CONTROLS));
  const points = (/** @type {Element} */ each) => getComputedStyle(each).cursor === "pointer";
  // A widget such as a combobox may hold its own options, which then have no role.
  const isWide = control && matches(control, "[role=combobox], [draggable=true]") && control !== hit;
  if (control && !(isWide && points(hit))) {
    const field = control.localName === "label" && control.control;
    return { element: field && (isShown(field) || !isTick(field)) ? field : control, isKnown: true };
  }
  const handlers = findHandlers();
  const isSmall = (/** @type {Element} */ each) => each.getBoundingClientRect().height < SMALL_PIXELS;
  const near = path.slice(0, 4).filter(isSmall);
  const worded = near.find((each) => each.textContent?.trim() && points(each));
  const found = near.find((each) => handlers(each) & (CLICK | DRAG)) ?? worded;
  const isOwn = !!worded && !!found && found !== worded && found.contains(worded);
  return { element: isOwn ? worded : (found ?? hit), isKnown: !!found || points(hit) };
}

/** @param {MouseEvent | KeyboardEvent} event */
const heldKeys = (event) =>
  ["Control", "Alt", "Meta", "Shift"].filter((each) => event.getModifierState(each));

/** @param {Event} event */
const hitOf = (event) =>
  /** @type {Element} */ (event.composedPath().find((each) => each instanceof Element));

/** Takes a click on plain text or a scroll bar back, unless the page reacts to it. */
function watchReaction() {
  const [number, changes] = [steps, new MutationObserver(() => end(true))];
  /** @param {boolean} reacted */
  function end(reacted) {
    changes.disconnect();
    judgeClick = undefined;
    if (!reacted && steps === number) report({ replaces: 1 });
  }
  changes.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
  judgeClick = () => end(false);
}

/** @param {PointerEvent} event */
function onPointerDown(event) {
  [earlierPress, press] = [press, undefined];
  if (event.button > 0) return;
  const { element, isKnown } = controlAt(hitOf(event));
  touched = element;
  const isField = takesText(element) || (!isKnown && getComputedStyle(element).cursor === "text");
  if (matches(element, "select, input[type=file]")) return lead(element);
  if (isField && !element.readOnly) {
    if (typing?.field === element) return;
    lead(element);
    focusing = { element, target: describe(element), wasHidden: hiddenNow() };
    return;
  }
  const { clientX: x, clientY: y } = event;
  const { left, top, height } = element.getBoundingClientRect();
  const at = positionIn(element, x, y);
  const isBackground = !isKnown && !at.length && element.childElementCount > 0 && height > SMALL_PIXELS;
  const text = heldKeys(event).join("+");
  const target = step("click", element, {
    text,
    isBackground,
    at: isBackground ? emptySpot(element, x, y) : at,
  });
  press = { element, target, x, y, step: steps, at, around: ancestorsOf(element), left, top };
  if (!isKnown) watchReaction();
}

/** A click on the background closes a menu. The middle of that background may be a control, and a corner
 * stays empty in a window of another size. @param {Element} element @param {number} x @param {number} y */
function emptySpot(element, x, y) {
  const { left, top } = element.getBoundingClientRect();
  const corner = ["0%,100%", "0%,0%", "100%,100%", "100%,0%"]
    .map((each) => each.split(","))
    .find((at) => {
      const point = pointIn(element, at);
      return document.elementFromPoint(point.x, point.y) === element;
    });
  return corner ?? [x - left, y - top].map((each) => `${Math.round(each)}`);
}

/** Only a drawing needs one. @param {Element} element @param {number} x @param {number} y */
function positionIn(element, x, y) {
  const { left, top, width } = element.getBoundingClientRect();
  const isDrawing = element.localName === "canvas" || (element.localName === "svg" && width > 100);
  return isDrawing ? [x - left, y - top].map((each) => `${Math.round(each)}`) : [];
}

/** Where something is dropped, by words that are not its own. @param {Element} under @param {string} moved its text */
function describeDrop(under, moved) {
  /** @type {(place: any) => boolean} */
  const quotes = ({ label, text = label, within }) =>
    (!!text && (moved.includes(text.replaceAll("$$", "$")) || (!!moved && text.includes(moved)))) ||
    (!!within && quotes(within));
  const targets = ancestorsOf(under).slice(0, 3).map(describe);
  for (const { found } of targets) found.places = found.places.filter((each) => !quotes(each));
  return targets.find(({ found }) => found.places.length) ?? targets[0];
}

/** @param {MouseEvent} event */
function drop({ clientX: x, clientY: y }) {
  if (!press || press.step !== steps) return;
  const { element, target, at, around } = press;
  // A sortable list has moved the whole item by now, and a page may draw a copy of it under the pointer.
  const parted = ancestorsOf(element).findIndex((each, level) => each !== around[level]);
  const item = around[parted - 1] ?? element;
  const moved = tidy(item.textContent);
  const isCopy = (/** @type {Element} */ each) =>
    !!moved && tidy(each.textContent) === moved && !each.contains(item);
  const isDragged = (/** @type {Element} */ each) =>
    ancestorsOf(each).some((one) => one === item || isCopy(one));
  const under = at.length ? element : document.elementsFromPoint(x, y).find((each) => !isDragged(each));
  press = undefined;
  if (!under) return;
  const dropAt = positionIn(under, x, y);
  const place = dropAt.length ? describe(under) : describeDrop(under, moved);
  report({ action: "drag", target, at, drop: place, dropAt, replaces: 1 });
}

/** @param {PointerEvent} event */
function onPointerUp(event) {
  const judge = judgeClick;
  if (judge) setTimeout(() => judge === judgeClick && judge(), REACTION_MS);
  if (!press || judge || Math.hypot(event.clientX - press.x, event.clientY - press.y) < DRAG_PIXELS) return;
  const { left, top } = press.element.getBoundingClientRect();
  const hasMoved = Math.hypot(left - press.left, top - press.top) >= DRAG_PIXELS;
  if (hasMoved || press.at.length || !ancestorsOf(hitOf(event)).includes(press.element)) drop(event);
}

function onDoubleClick() {
  if (!press || !earlierPress || press.element !== earlierPress.element || press.step !== steps) return;
  // The first click was taken back if it did nothing by itself.
  const replaces = press.step === earlierPress.step + 1 ? 2 : 1;
  const wasIdle = !!judgeClick;
  report({ action: "double_click", target: earlierPress.target, at: press.at, replaces });
  if (!wasIdle) return;
  watchReaction();
  const judge = judgeClick;
  setTimeout(() => judge === judgeClick && judge?.(), REACTION_MS);
}

/** The browser's own menu is no step. @param {MouseEvent} event */
function onContextMenu(event) {
  const { element } = controlAt(hitOf(event));
  step("right_click", element, { at: positionIn(element, event.clientX, event.clientY) });
  const number = steps;
  setTimeout(() => event.defaultPrevented || steps !== number || report({ replaces: 1 }));
}

/** @param {KeyboardEvent} event */
function onKeyDown(event) {
  /** @type {any} */
  const element = activeElement() ?? document.documentElement;
  if (NO_KEY.test(event.key)) return;
  touched = element;
  const held = heldKeys(event);
  const isCommand = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  // With a Korean layout, Control+s has a Korean letter as its key.
  const latin =
    isCommand && /^[^ -~]$/.test(event.key) ? event.code.replace(/^Key/, "").toLowerCase() : event.key;
  const key = latin === " " ? "Space" : latin;
  const text = [...held, key].join("+");
  if (takesText(element)) {
    const hasLines = element.localName !== "input";
    const picks =
      /^Arrow(Up|Down)$/.test(key) && !hasLines && !PICKED.test(element.type) && element.type !== "number";
    const isChord = isCommand && !CARET_KEY.test(key) && !/^[acvxyz]$/i.test(key);
    const isStep = picks || isChord || /^(Enter|Escape|F\d+)$/.test(key);
    if (!isStep || event.isComposing || event.keyCode === 229) return edit(element);
    const earlier = typing?.field === element ? typing : undefined;
    const target = step("press", element, { text });
    if (key !== "Enter" || isCommand || !hasLines) return;
    typing = {
      field: element,
      target: earlier?.target ?? target,
      text: textIn(element),
      reads: 0,
      key: true,
    };
    return edit(element);
  }
  if (key === "Tab" || matches(element, "select, input[type=file]")) return;
  const clicks =
    key === "Enter" ? BUTTONS : key === "Space" && `:is(${BUTTONS}):not(a), [type=checkbox], [type=radio]`;
  if (clicks && !held.length && matches(element, clicks)) return void step("click", element);
  const scrolls = /^(Arrow\w+|Home|End|Page\w+|Space)$/.test(key);
  if (scrolls && matches(element, "html, body, a:not([role]), input[type=radio]")) return;
  // These belong to the browser: copying, finding, zooming, and its tabs and address bar.
  if (!(isCommand && /^[cflrt0=+-]$/.test(key))) step("press", element, { text });
}

/** An arrow key moves to another radio button, and clicks it. @param {MouseEvent} event */
function onClick(event) {
  const element = hitOf(event);
  const isRadio = (/** @type {any} */ each) => each?.type === "radio";
  if (!event.detail && isRadio(element) && isRadio(touched) && element !== touched) step("click", element);
}

/** A script can cause a trusted `input` too, so the person must have been at that control. @param {Event} event */
function onInput(event) {
  /** @type {any} */
  const field = hitOf(event);
  if (field.type === "file") {
    const text = [...field.files].map((each) => each.name).join("\n");
    if (text && touched === field) step("upload", field, { text });
    else if (text) report({ action: "upload", text });
  } else if (field.localName === "select" && touched === field) {
    step("select", field, { text: [...field.selectedOptions].map(optionName(field)).join("\n") });
  } else if (isPlainField(field) && takesText(field) && !screenOf(field)) {
    // The browser's own pickers and its autofill send no key.
    const isPicked = /^(insertReplacementText|)$/.test(Reflect.get(event, "inputType") ?? "");
    if (isPicked && (touched === field || (field.form && field.form === touched?.form))) edit(field, "\0");
    if (typing?.field === field) readText();
  }
}

/** @param {DragEvent} event */
function onDrop(event) {
  const names = [...(event.dataTransfer?.files ?? [])].map((each) => each.name);
  if (press?.step === steps) drop(event);
  else if (names.length) report({ action: "upload", text: names.join("\n"), dropped: true });
}

const HANDLERS = Object.entries({
  pointerover: (/** @type {PointerEvent} */ event) =>
    event.buttons || onHover(controlAt(hitOf(event)).element),
  pointerdown: onPointerDown,
  pointerup: onPointerUp,
  click: onClick,
  dblclick: onDoubleClick,
  contextmenu: onContextMenu,
  drop: onDrop,
  dragend: () => press?.step === steps && report({ replaces: 1 }),
  keydown: onKeyDown,
  beforeinput: (/** @type {InputEvent} */ event) => {
    const isNewLine = /^insert(LineBreak|Paragraph)$/.test(event.inputType);
    if (!(isNewLine && activeElement()?.localName === "input")) onEdit();
  },
  paste: onEdit,
  compositionupdate: onEdit,
  input: onInput,
});

function listen() {
  for (const stop of listeners) stop();
  listeners = HANDLERS.map(([type, handler]) => person.listen(window, type, handler));
  const claim = () => attribution.within(ID, () => {});
  listeners.push(...OTHER_INPUT.map((type) => person.listen(window, type, claim)));
  const onNavigate = (/** @type {any} */ { userInitiated, navigationType, destination }) =>
    userInitiated && navigationType === "traverse" && destination.sameDocument && report({ action: "back" });
  if (navigation) listeners.push(person.listen(navigation, "navigate", onNavigate));
}

/** `document.open`, which editors use in their frames, removes every listener. */
const reopening = new MutationObserver(listen);
let isHooked = false;

/** A file field that is not in the document sends its events to nobody else. */
function hookChoosers() {
  isHooked = true;
  wrap(HTMLElement.prototype, "click", (click, _, field) => {
    if (listeners.length && field.type === "file" && !field.isConnected)
      listeners.push(person.listen(field, "input", onInput));
    return click();
  });
}

export default {
  startRecording() {
    if (!isHooked) hookChoosers();
    if (!attribution.isActive(ID)) attribution.begin(ID, false);
    attribution.act(ID);
    listen();
    reopening.observe(document, { childList: true });
    forgetHovers(0);
  },

  stopRecording() {
    readText();
    judgeClick?.();
    typing = focusing = press = undefined;
    reopening.disconnect();
    for (const stop of listeners.splice(0)) stop();
    attribution.act("");
    attribution.end(ID);
    observer.forget(ID);
  },
};
