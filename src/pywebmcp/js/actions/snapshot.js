/**
 * Describes a document as lines, and numbers the elements that can be acted on or read by themselves.
 */
/** @import {Scope, Why} from "../outline/targets.js" */
import { screenOf } from "../dom/editors.js";
import { childNodes, getAttribute, matches, querySelectorAll } from "../dom/members.js";
import { labelOf, tidy } from "../dom/names.js";
import { ACTIVE, outlineRole } from "../dom/roles.js";
import { hasVisibleLabel, isScrollable } from "../dom/visibility.js";
import { checkAddresses, detailsOf, isField, passwords } from "../outline/details.js";
import { CLICK, DRAG, DROP, findHandlers } from "../outline/handlers.js";
import { missingRows } from "../outline/lists.js";
import * as looks from "../outline/looks.js";
import { abilities, FAR, isBackdrop, whyTarget, withCursor } from "../outline/targets.js";
import { numberOf } from "./elements.js";

/**
 * @typedef {object} Line
 * @property {number} depth
 * @property {string} role empty for plain text
 * @property {string} name
 * @property {string} details
 * @property {Element} [element] if the line has a ref
 * @property {boolean} [isRegion] the ref is only for reading
 * @property {Why} [why] the reason for the ref, if the role is none
 */

const { shadowOf, isPassword } = injected.controls;
const MAX_DEPTH = 1000;
const MAX_LINES = 100_000;
const MAX_MERGED = 8;
const MAX_SHAPES = 60;
const MAX_ROW_HEIGHT = 120;
const TOO_DEEP = "(left out: nested deeper than 1,000 levels)";
const TOO_MANY = "(left out: the rest, past 100,000 lines)";
const CELL = "\0";
const REGIONS =
  /^(main|form|search|(alert)?dialog|table|(tree)?grid|tree|listbox|menu|tabpanel|region|navigation|banner|contentinfo|complementary)$/;
const LISTS = /^(table|(tree)?grid|tree|listbox|feed)$/;
const ROWS = /^(clickable|row|item|listitem|tab|treeitem)$/;
const UNDRAWN =
  /^(defs|symbol|clipPath|mask|marker|pattern|filter|title|desc|metadata|style|script|\w+Gradient)$/;
const WIDGETS = "[contenteditable=false], a[href], img, input, button, select, textarea, iframe";

/** @param {any} element @returns {Iterable<Node>} */
function childrenOf(element) {
  if (element instanceof HTMLFormElement) return childNodes(element);
  if (/^(select|textarea|iframe|video|audio)$/.test(element.localName)) return [];
  if (element.localName === "details" && !element.open) return element.querySelectorAll(":scope > summary");
  const assigned = element.localName === "slot" ? element.assignedNodes() : [];
  return assigned.length ? assigned : childNodes(shadowOf(element) ?? element);
}

/** What an editor holds besides its text. @param {Element} editor */
const widgetsIn = (editor) => querySelectorAll(editor, `:is(${WIDGETS}):not(:scope :is(${WIDGETS}) *)`);

/** The hidden fields of editors, by the element that draws their text. */
function findScreens() {
  const fields = [...document.querySelectorAll("textarea, [role=textbox]")];
  return new Map(fields.map((field) => [screenOf(field)?.screen, field]));
}

/** @param {number} depth @param {string} name @returns {Line} */
const textLine = (depth, name) => ({ depth, role: "", name, details: "" });

/** @param {string[]} parts */
const joined = (...parts) => parts.filter(Boolean).join(" ");

/** @returns {Line[]} */
function walk() {
  /** @type {Line[]} */
  const lines = [];
  const [handlersOf, screens] = [findHandlers(), findScreens()];
  let text = "";
  let full = false;
  checkAddresses();

  /** @param {number} depth */
  function flush(depth) {
    const words = text.includes(CELL) ? rowText() : tidy(text);
    if (words) lines.push(textLine(depth, words));
    text = "";
  }

  function rowText() {
    const cells = text.split(CELL).map(tidy);
    // Empty cells that begin a row say which column the next is in.
    const start = lines.at(-1)?.role === "row" && !lines.at(-1)?.name ? 0 : cells.findIndex(Boolean);
    return cells
      .slice(start, cells.findLastIndex(Boolean) + 1)
      .join(" | ")
      .trim();
  }

  /** The line of an element, before what it holds is known.
   * @param {Element} element @param {CSSStyleDeclaration} style @param {number} kinds
   * @param {number} depth @param {Scope} scope @returns {Line | undefined} */
  function begin(element, style, kinds, depth, scope) {
    let role = outlineRole(element, style, scope.cursor === "pointer");
    const isControl =
      ACTIVE.has(role) ||
      (!!role && (matches(element, "input, select, button, textarea, a[href]") || isField(element)));
    const why = isControl ? "" : whyTarget(element, kinds, style.display, scope);
    const isShape = !!scope.drawing && element instanceof SVGGraphicsElement && role !== "link";
    const isListed =
      isShape && !!scope.allShapes && scope.within !== "control" && matches(element, looks.SHAPES);
    const isDrawing = element.localName === "svg" && scope.within !== "control" && looks.isDrawing(element);
    const isSwatch = !role && !why && !scope.within && looks.isSwatch(element, style);
    role ||= why ? "clickable" : isListed || isSwatch ? "img" : "";
    if (!role) return undefined;
    const name = labelOf(element);
    const scrolls = role === "scrollable" || (role !== "textbox" && isScrollable(element, style));
    const acts = isControl || !!why || isListed || isDrawing || scrolls || role === "canvas";
    const isRegion = !acts && REGIONS.test(role);
    const details = joined(
      isShape && scope.drawing ? looks.describeShape(element, style, scope.drawing) : "",
      isDrawing ? looks.sizeOf(element) : "",
      isSwatch ? looks.hintOf(element) : "",
      detailsOf(element, role, name),
      scrolls || LISTS.test(role) ? missingRows(element, scrolls) : "",
      ...(kinds && acts ? abilities(element, kinds, role) : []),
    );
    return { depth, role, name, details, element: acts || isRegion ? element : undefined, isRegion, why };
  }

  /** Shortens the lines of an element, now that what it holds is known.
   * @param {Element} element @param {number} start @param {number} kinds */
  function end(element, start, kinds) {
    const line = lines[start];
    const count = lines.length - start - 1;
    const acts = !!line.element && !line.isRegion;
    // An icon that is all of a control is not a second control.
    if (count === 1 && acts && lines[start + 1].why === "icon") {
      line.name ||= lines[start + 1].name;
      lines.pop();
    }
    // An element that holds nothing but one run of text, or a control's words, takes one line.
    const brief = count === 1 || (count <= MAX_MERGED && acts && line.role !== "scrollable");
    const inside = brief ? lines.slice(start + 1) : [];
    if (
      inside.length &&
      inside.every((each) => !each.element && !each.details && /^(img)?$/.test(each.role))
    ) {
      const words = inside.map((each) => each.name).join(" ");
      line.name = line.name.includes(words) ? line.name : tidy(`${line.name} ${words}`);
      lines.length = start + 1;
    }
    const isLeaf = lines.length === start + 1;
    if (acts && line.why && !line.name && !isLeaf && !(kinds & (DRAG | DROP)) && onlyWraps(start)) {
      if (line.role !== "clickable") {
        line.isRegion = REGIONS.test(line.role);
        if (!line.isRegion && !line.details) line.element = undefined;
        return;
      }
      lines.splice(start, 1);
      for (let at = start; at < lines.length; at++) lines[at].depth--;
    } else if (acts) {
      line.name ||= tidy(getAttribute(element, "title") ?? getAttribute(element, "name"));
      const needsHint =
        !line.name && isLeaf && !matches(element, "input:not([type=image]), select, textarea, iframe");
      const hint =
        needsHint && !isField(element) && !/\b(center|from)=/.test(line.details) ? looks.hintOf(element) : "";
      const byClass =
        /\b(checked|selected|expanded|pressed|current)\b/.test(line.details) || isField(element);
      line.details = joined(line.details, hint, byClass ? "" : looks.stateByClass(element));
    } else if (!line.name && !line.details && isLeaf) lines.pop();
  }

  /** Whether all in it is one control, or rows, so that a ref of its own would add nothing. @param {number} start */
  function onlyWraps(start) {
    // A slider's track is much wider than its handle, and a click on it does something else.
    const widthOf = (/** @type {Line} */ { element }) => (element ? looks.boxOf(element).width : 0);
    const fills = (/** @type {Line} */ line) =>
      line.role !== "clickable" || !!line.name || 3 * widthOf(line) > widthOf(lines[start]);
    const own = lines.slice(start + 1).filter((each) => each.depth === lines[start].depth + 1);
    return own.every((each) => each.element && (each.why === "row" || (own.length === 1 && fills(each))));
  }

  /** @param {Element} element @param {Line | undefined} line @param {number} kinds @param {string} cursor
   * @param {Scope} scope @returns {Scope} */
  function scopeIn(element, line, kinds, cursor, scope) {
    const acts = !!line?.element && !line.isRegion;
    const role = line?.role ?? "";
    const listens = kinds & CLICK ? matches(element, "ul, ol, table, tbody") || !isBackdrop(element) : false;
    const delegates = listens || (role === "clickable" && cursor === "pointer" && !line?.why);
    const distance = delegates ? 1 : line?.why === "row" && role !== "row" ? FAR : scope.distance + 1;
    if (!acts && scope.distance >= FAR && !delegates && cursor === scope.cursor) return scope;
    const inner = { ...scope, cursor, distance };
    if (acts && ROWS.test(role)) {
      // A panel that listens to clicks is not a row, and its icons are not controls.
      const isRow = scope.within !== "control" && looks.boxOf(element).height <= MAX_ROW_HEIGHT;
      inner.within = isRow ? "row" : scope.within;
    } else if (acts && ACTIVE.has(role) && role !== "scrollable") inner.within = "control";
    if (acts && element.localName === "svg" && !scope.drawing && looks.isDrawing(element)) {
      const shapes = looks.countShapes(element);
      Object.assign(inner, { drawing: element, allShapes: shapes <= MAX_SHAPES });
      if (line && !inner.allShapes) line.details += " (left out: the shapes that take no input)";
    }
    return inner;
  }

  /** `upload` needs no button. @param {Element} element @param {number} depth */
  function addHiddenFileField(element, depth) {
    if (!matches(element, "input[type=file]:enabled") || hasVisibleLabel(element)) return;
    flush(depth);
    const name = labelOf(element) || tidy(getAttribute(element, "name"));
    lines.push({
      depth,
      role: "file",
      name,
      details: joined("hidden", detailsOf(element, "file", name)),
      element,
    });
  }

  /** @param {Element} element @param {number} depth @param {number} level @param {Scope} scope
   * @returns {void} */
  function visit(element, depth, level, scope) {
    // The last few lines may yet be merged into one.
    full ||= lines.length > MAX_LINES + MAX_MERGED;
    if (full || (element instanceof SVGElement && UNDRAWN.test(element.localName))) return;
    if (isPassword(element)) passwords.add(/** @type {HTMLInputElement} */ (element));
    const style = getComputedStyle(element);
    const { display } = style;
    if (display === "none") return addHiddenFileField(element, depth);
    const { cursor } = style;
    const kinds = withCursor(handlersOf(element), cursor, scope);
    if (matches(element, "[aria-hidden=true], [inert], [hidden=until-found], noscript")) {
      // An icon is often hidden from screen readers, although it can be clicked.
      const points = kinds & CLICK || (cursor === "pointer" && scope.cursor !== cursor);
      if (!points || matches(element, "[inert]") || !looks.isIcon(element)) return;
    }
    if (level > MAX_DEPTH) {
      flush(depth);
      if (lines.at(-1)?.name !== TOO_DEEP) lines.push(textLine(depth, TOO_DEEP));
      return;
    }
    const field = screens.get(element);
    if (field) return element.contains(field) ? visit(field, depth, level + 1, scope) : undefined;
    const visible = style.visibility === "visible";
    if (!visible) addHiddenFileField(element, depth);
    const line = visible ? begin(element, style, kinds, depth, scope) : undefined;
    const isCell = display === "table-cell";
    const breaks = line || element.localName === "br" || !(isCell || /^(inline|contents|ruby)/.test(display));
    if (breaks) flush(depth);
    else if (isCell && element.previousElementSibling) text += CELL;
    const start = lines.length;
    if (line) lines.push(line);
    const inner = line ? depth + 1 : depth;
    /** It may measure the element, and most elements hold no other. @type {Scope | undefined} */
    let innerScope;
    const repeated = element instanceof HTMLLabelElement && !line && element.control?.checkVisibility();
    const isEditor = !!line && isField(element);
    for (const child of isEditor ? widgetsIn(element) : childrenOf(element)) {
      if (child instanceof Element) {
        innerScope ??= scopeIn(element, line, kinds, cursor, scope);
        visit(child, inner, level + 1, innerScope);
      } else if (visible && !repeated && !full && child instanceof Text) text += child.data;
    }
    if (breaks) flush(inner);
    if (line) end(element, start, kinds);
  }

  if (document.documentElement)
    visit(document.documentElement, 0, 0, { cursor: "auto", distance: FAR, within: "" });
  flush(0);
  if (full || lines.length > MAX_LINES) lines.splice(MAX_LINES, Infinity, textLine(0, TOO_MANY));
  return lines;
}

/** The lines that were sent last. @type {{version: number, rows: unknown[][]}} */
let sent = { version: 0, rows: [] };

/** @param {unknown[]} one @param {unknown[]} other */
const isSame = (one, other) => one.every((each, at) => each === other[at]);

/**
 * The page is always walked in full, since nothing announces a change of style or of a field's value.
 * But the lines at the start and at the end that the bridge has already are only counted, in `kept`.
 * @param {number} known the version that the bridge has
 */
export function read(known) {
  const lines = walk();
  const secrets = [...passwords]
    .filter((each) => each.isConnected && each.value)
    .map((each) => [each.name, each.value]);
  // Controls get the low numbers.
  for (const { element, isRegion } of lines) if (element && !isRegion) numberOf(element);
  const rows = lines.map(({ depth, element, role, name, details, isRegion }) => [
    depth,
    element ? numberOf(element) : 0,
    role,
    name,
    details,
    isRegion ? null : element ? looks.lookOf(element) : "",
  ]);
  const old = known === sent.version ? sent.rows : [];
  const most = Math.min(old.length, rows.length);
  let [start, end] = [0, 0];
  while (start < most && isSame(rows[start], old[start])) start++;
  while (start + end < most && isSame(rows[rows.length - 1 - end], old[old.length - 1 - end])) end++;
  sent = { version: sent.version + 1, rows };
  return JSON.stringify({
    title: tidy(document.title),
    version: sent.version,
    kept: [start, end],
    lines: rows.slice(start, rows.length - end),
    frames: [...lines.keys()].filter((at) => lines[at].role === "frame").map((at) => [at, rows[at][1]]),
    secrets,
  });
}

/** @type {(() => void)[]} */
let veils = [];

/** Draws dots in the password fields that have been switched to plain text. @param {boolean} on */
export function veil(on) {
  for (const lift of veils) lift();
  const shown = on ? [...passwords].filter((each) => each.type !== "password") : [];
  veils = shown.map(({ style }) => {
    const before = style.getPropertyValue("-webkit-text-security");
    style.setProperty("-webkit-text-security", "disc", "important");
    return () => style.setProperty("-webkit-text-security", before);
  });
}
