/**
 * Describes a document as lines, and numbers the elements that can be acted on.
 */
import { getAttribute, hasAttribute, matches, tagOf } from "../dom/members.js";
import { labelOf, tidy } from "../dom/names.js";
import { ACTIVE, outlineRole } from "../dom/roles.js";
import { optionName } from "../dom/values.js";
import { numberOf } from "./elements.js";

/** `number` is 0 for what cannot be acted on, and `role` is empty for plain text.
 * @typedef {[depth: number, number: number, role: string, name: string, details: string]} Line */

const { shadowOf, isPassword, isSecret } = injected.controls;
const MAX_DEPTH = 1000;
const MAX_LINES = 100_000;
const MAX_URL = 200;
const MAX_MERGED = 8;
const TOO_DEEP = "(left out: nested deeper than 1,000 levels)";
const TOO_MANY = "(left out: the rest, past 100,000 lines)";
const CELL = "\0";
const UNREAD = /^(canvas|video|audio|object|embed)$/;
const SVG_PARTS = ":is(text, a[href], foreignObject):not(:scope :is(a[href], foreignObject, defs, symbol) *)";
const STATES = ["checked", "selected", "expanded", "pressed", "invalid", "current", "valuenow"];

/** @type {Set<HTMLInputElement>} */
const passwords = new Set();

/** @param {any} element @param {string} role @param {string} label */
function detailsOf(element, role, label) {
  const details = [];
  const tag = tagOf(element);
  if (tag === "select") {
    const options = [...element.options].filter((each) => !each.hidden);
    const name = optionName(element);
    const shown = options.map((each) => `${each.selected ? "*" : ""}${name(each)}`);
    details.push(`options: ${shown.join(" | ")}`);
  } else if (tag === "input" && /^(checkbox|radio)$/.test(element.type)) {
    if (element.checked) details.push("checked");
  } else if (isSecret(element, label)) {
    passwords.add(element);
    details.push(`${isPassword(element) ? "password" : "secret"}${element.value ? ", filled" : ""}`);
  } else if (/^(input|textarea|progress|meter)$/.test(tag) && role !== "button" && element.value) {
    details.push(`= ${tidy(element.value)}`);
  }
  if (role === "link" && element.href) {
    const here = location.href.split("#")[0];
    // In SVG, `href` is an object.
    const whole = URL.parse(element.href.baseVal ?? element.href, document.baseURI)?.href ?? "";
    const url = whole.replace(`${here}#`, "#").replace(`${location.origin}/`, "/");
    if (/^(https?:|[/#])/.test(url)) details.push(url.length > MAX_URL ? "(left out: a long address)" : url);
  }
  if (UNREAD.test(tag)) details.push("(left out: what it shows)");
  if (tag === "form" && hasAttribute(element, "toolname"))
    details.push(`tool=${tidy(getAttribute(element, "toolname"))}`);
  if (tag === "label" && element.control?.checked) details.push("checked");
  if (tag === "summary") details.push(`expanded=${!!element.parentNode.open}`);
  for (const state of STATES) {
    const value = getAttribute(element, `aria-${state}`);
    if (value && (value !== "false" || state === "expanded")) details.push(`${state}=${tidy(value)}`);
  }
  if (matches(element, ":disabled, [aria-disabled=true]")) details.push("disabled");
  if (matches(element, ":user-invalid") && !passwords.has(element) && element.validationMessage)
    details.push(`(${tidy(element.validationMessage)})`);
  return details.join(" ");
}

/** @param {any} element @returns {Iterable<Node>} */
function childrenOf(element) {
  if (element instanceof HTMLFormElement) return Reflect.get(Node.prototype, "childNodes", element);
  if (/^(select|textarea|iframe|video|audio)$/.test(element.localName)) return [];
  if (element.localName === "svg") return element.querySelectorAll(SVG_PARTS);
  if (element.localName === "details" && !element.open) return element.querySelectorAll(":scope > summary");
  const assigned = element.localName === "slot" ? element.assignedNodes() : [];
  return assigned.length ? assigned : (shadowOf(element) ?? element).childNodes;
}

export function read() {
  /** @type {Line[]} */
  const lines = [];
  let text = "";
  let full = false;

  /** @param {number} depth */
  function flush(depth) {
    if (!text) return;
    const cells = text.split(CELL).map(tidy);
    // Empty cells that begin a row say which column the next is in.
    const start = lines.at(-1)?.[2] === "row" && !lines.at(-1)?.[3] ? 0 : cells.findIndex(Boolean);
    const words = cells
      .slice(start, cells.findLastIndex(Boolean) + 1)
      .join(" | ")
      .trim();
    if (words) lines.push([depth, 0, "", words, ""]);
    text = "";
  }

  /** @param {Element} element @param {number} depth @param {number} level @param {boolean} pointed */
  function visit(element, depth, level, pointed) {
    // The last few lines may yet be merged into one.
    full ||= lines.length > MAX_LINES + MAX_MERGED;
    if (full) return;
    if (isPassword(element)) passwords.add(/** @type {HTMLInputElement} */ (element));
    const style = getComputedStyle(element);
    const { display } = style;
    if (display === "none" || matches(element, "[aria-hidden=true], [inert], [hidden=until-found], noscript"))
      return;
    if (level > MAX_DEPTH) {
      flush(depth);
      if (lines.at(-1)?.[3] !== TOO_DEEP) lines.push([depth, 0, "", TOO_DEEP, ""]);
      return;
    }
    const visible = style.visibility === "visible";
    const role = visible ? outlineRole(element, style, pointed) : "";
    const isCell = display === "table-cell";
    const breaks = role || element.localName === "br" || !(isCell || /^(inline|contents|ruby)/.test(display));
    if (breaks) flush(depth);
    else if (isCell && element.previousElementSibling) text += CELL;
    const start = lines.length;
    const active = ACTIVE.has(role) || (role && matches(element, "input, select, button, textarea, a[href]"));
    const label = role && labelOf(element);
    /** @type {Line | undefined} */
    const line = role
      ? [depth, active ? numberOf(element) : 0, role, label, detailsOf(element, role, label)]
      : undefined;
    if (line) lines.push(line);
    const inner = line ? depth + 1 : depth;
    const points = style.cursor === "pointer";
    const repeated = element instanceof HTMLLabelElement && !role && element.control?.checkVisibility();
    for (const child of childrenOf(element)) {
      if (child instanceof Element) visit(child, inner, level + 1, points);
      else if (visible && !repeated && !full && child instanceof Text) text += child.data;
    }
    if (breaks) flush(inner);
    if (!line) return;
    // An element that holds nothing but one run of text, or a control's words, takes one line.
    const count = lines.length - start - 1;
    const brief = count === 1 || (count <= MAX_MERGED && active && role !== "scrollable");
    const inside = brief ? lines.slice(start + 1) : [];
    if (inside.length && inside.every((each) => !each[1] && /^(img)?$/.test(each[2]))) {
      const words = inside.map((each) => each[3]).join(" ");
      line[3] = line[3].includes(words) ? line[3] : tidy(`${line[3]} ${words}`);
      lines.length = start + 1;
    }
    if (!line[3] && active) line[3] = tidy(getAttribute(element, "title") ?? getAttribute(element, "name"));
    if (!active && !line[3] && !line[4] && lines.length === start + 1) lines.pop();
  }

  if (document.documentElement) visit(document.documentElement, 0, 0, false);
  flush(0);
  if (full || lines.length > MAX_LINES) lines.splice(MAX_LINES, Infinity, [0, 0, "", TOO_MANY, ""]);
  const secrets = [...passwords]
    .filter((each) => each.isConnected && each.value)
    .map((each) => [each.name, each.value]);
  return JSON.stringify({ title: tidy(document.title), lines, secrets });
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
