/** Lets the person point at the part of the page that is a tool's result. The page gets none of that input. */
import { getAttribute, matches } from "../dom/members.js";
import { ancestorsOf } from "../dom/shadow.js";
import { numberOf } from "./elements.js";

const HINT = "Click the tool's result. \u2191 takes more of the page, \u2193 takes less, and Esc takes none.";
const LISTS = "table, ul, ol, [role=list], [role=grid], [role=table]";
const SWALLOWED = "pointerdown mousedown pointerup mouseup dblclick contextmenu keyup".split(" ");
const FLOATS = "all:initial;position:fixed;pointer-events:none;box-sizing:border-box;";

/** @type {((number: number) => void) | undefined} */
let finish;

/** @param {Element} element */
function hasLikeRows({ children, clientWidth }) {
  const kinds = [...children].map((each) => getAttribute(each, "class"));
  // Two like parts side by side are a layout's columns.
  const least = children[0]?.clientWidth > clientWidth / 2 ? 2 : 3;
  return kinds.length >= least && !!kinds[0] && kinds.every((each) => each === kinds[0]);
}

/** A popover is drawn above the page's own dialogs. @param {string} style */
function float(style, text = "") {
  const element = Object.assign(document.createElement("div"), { popover: "manual", textContent: text });
  element.style.cssText = FLOATS + style;
  document.documentElement.append(element);
  element.showPopover();
  return element;
}

export default {
  /** Gives the element's number, or 0 for none. @returns {Promise<number>} */
  pickResult() {
    finish?.(0);
    const box = float("border:2px solid #1a63d8;background:#1a63d822;border-radius:3px");
    const hint = float(
      "bottom:16px;left:50%;translate:-50%;width:max-content;max-width:90vw;padding:10px 16px;border-radius:8px;" +
        "background:#16181d;color:#fff;font:15px system-ui,sans-serif;box-shadow:0 0 0 1px #fff8",
      HINT,
    );
    /** @type {Element[]} */
    let path = [];
    let level = 0;
    function draw() {
      if (!path[level]) return;
      const { left, top, width, height } = path[level].getBoundingClientRect();
      for (const [name, size] of Object.entries({ left, top, width, height }))
        box.style.setProperty(name, `${size}px`);
    }
    /** @param {Event} event */
    function aim(event) {
      const [hit] = event.composedPath();
      if (hit === path[0]) return;
      path = ancestorsOf(hit);
      const list = path.slice(0, 8).findIndex((each) => matches(each, LISTS) || hasLikeRows(each));
      level = Math.max(list, 0);
      draw();
    }
    /** @param {Event} event */
    function swallow(event) {
      event.preventDefault();
      event.stopImmediatePropagation();
    }
    const take = () => path[level] && finish?.(numberOf(path[level]));
    /** @param {KeyboardEvent} event */
    function onKey(event) {
      swallow(event);
      const by = { ArrowUp: 1, ArrowDown: -1 }[event.key] ?? 0;
      level = Math.max(Math.min(level + by, path.length - 2), 0);
      draw();
      if (event.key === "Escape") finish?.(0);
      if (event.key === "Enter") take();
    }
    /** @param {Event} event */
    function onClick(event) {
      swallow(event);
      aim(event);
      take();
    }
    const handlers = {
      ...Object.fromEntries(SWALLOWED.map((type) => [type, swallow])),
      pointermove: aim,
      scroll: draw,
      keydown: onKey,
      click: onClick,
    };
    const stops = Object.entries(handlers).map(([type, each]) => injected.person.listen(window, type, each));
    return new Promise((resolve) => {
      finish = (number) => {
        finish = undefined;
        for (const stop of stops) stop();
        for (const each of [box, hint]) each.remove();
        resolve(number);
      };
    });
  },

  cancelPick: () => finish?.(0),
};
