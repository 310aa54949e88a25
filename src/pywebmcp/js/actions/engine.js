/** The input engine's end in a document. `bridge/actions/engine.py` calls it with elements' numbers. */
/** @import {Performance} from "../input/perform.js" */
/** @import {Step} from "../input/ready.js" */
import { isPartlyDrawn, takesText } from "../dom/editors.js";
import { matches } from "../dom/members.js";
import { setFiles } from "../dom/values.js";
import * as input from "../input/perform.js";
import {
  activeElement,
  bodyOf,
  fileFieldOf,
  known,
  nextFrame,
  pointIn,
  probe,
  whyUnreached,
} from "../input/ready.js";
import { anyElement, element as numbered, numberOf } from "./elements.js";

const SETTLE_LIMIT_MS = 2500;
const { attribution, controls } = injected;
Object.assign(known, { shadowOf: controls.shadowOf, isSecret: controls.isSecret });

/** @type {Performance | undefined} */
let performance;
/** The editors whose whole text the agent has read or written. @type {WeakSet<Element>} */
const seen = new WeakSet();
/** The field whose chooser opened last. It need not be in the document. @type {HTMLInputElement | undefined} */
let chooser;

/** Whether typing would replace text that the agent has not seen. @param {Element} element */
export const hidesText = (element) => takesText(element) && !seen.has(element) && isPartlyDrawn(element);

/** The top left corner of a frame's document, and its scale. @param {HTMLElement} frame */
function cornerOf(frame) {
  const [box, style] = [frame.getBoundingClientRect(), getComputedStyle(frame)];
  const scale = box.width / frame.offsetWidth || 1;
  const left = box.left + (frame.clientLeft + Number.parseFloat(style.paddingLeft)) * scale;
  return { left, top: box.top + (frame.clientTop + Number.parseFloat(style.paddingTop)) * scale, scale };
}

export default {
  /** The number of the element that has the focus. */
  focused: () => numberOf(activeElement() ?? document.documentElement),

  /** Waits for the timers and requests that the call's input started here. @param {string} id */
  async settle(id) {
    await nextFrame();
    await Promise.race([
      attribution.drained(id),
      new Promise((resume) => setTimeout(resume, SETTLE_LIMIT_MS)),
    ]);
  },

  root: () => numberOf(document.documentElement),

  /** A point of a frame's, in this document. @param {number} number @param {number} x @param {number} y */
  through(number, x, y) {
    const frame = /** @type {HTMLElement | undefined} */ (numbered(number));
    if (!frame) return { stale: true };
    const { left, top, scale } = cornerOf(frame);
    const spot = probe(frame, left + x * scale, top + y * scale);
    return spot.reaches ? { x: spot.x, y: spot.y } : { unready: whyUnreached(spot.hit) };
  },

  /** A point of the screenshot in this document, or in the frame that is there. @param {string[]} at */
  descend(at) {
    const ratio = window === top ? devicePixelRatio : 1;
    const given = pointIn(document.documentElement, at);
    const [x, y] = [given.x, given.y].map((each, axis) => (at[axis].endsWith("%") ? each : each / ratio));
    const { hit } = probe(document.documentElement, x, y);
    if (!hit) return { size: [innerWidth * ratio, innerHeight * ratio] };
    if (!matches(hit, "iframe, frame")) return { number: numberOf(document.documentElement), x, y };
    const corner = cornerOf(/** @type {HTMLElement} */ (hit));
    return { frame: numberOf(hit), x: (x - corner.left) / corner.scale, y: (y - corner.top) / corner.scale };
  },

  /** Where to drop. What is dragged may cover it. @param {number} number @param {string[] | null} at
   * @param {boolean} scrolls */
  dropPoint(number, at, scrolls) {
    const element = numbered(number);
    if (!element) return { stale: true };
    const body = bodyOf(element);
    if (scrolls) body.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
    const box = body.getBoundingClientRect();
    const point = pointIn(body, at ?? ["50%", "50%"]);
    // The middle of a large area may be far out of view.
    if (!at && box.width > innerWidth)
      point.x = (Math.max(box.left, 0) + Math.min(box.right, innerWidth)) / 2;
    if (!at && box.height > innerHeight)
      point.y = (Math.max(box.top, 0) + Math.min(box.bottom, innerHeight)) / 2;
    const there = document.elementsFromPoint(point.x, point.y);
    const isShown =
      scrolls || at
        ? there.length && body.getClientRects().length
        : there.some((each) => body.contains(each));
    return isShown ? point : { unready: "the place to drop it is not in view" };
  },

  /** Real input is that call's from now on, and with "" the person's again. @param {string} id */
  actFor(id) {
    if (id && !attribution.isActive(id)) attribution.begin(id, false);
    attribution.act(id);
  },

  /** Begins an action if a step is given, and runs it until it needs input.
   * @param {string} id @param {number} [number] @param {Step} [step] */
  async perform(id, number, step) {
    if (step) {
      const element = number ? numbered(number) : document.scrollingElement;
      if (!element) return { refused: "it has gone" };
      // A read that searches for some text shows only a few lines.
      if (step.action === "type" || (step.action === "copy_all" && !step.text.trim())) seen.add(element);
      performance = input.perform(element, step);
    }
    const next = () => performance?.next();
    return /** @type {any} */ (await (id ? attribution.within(id, next) : next())).value ?? {};
  },

  /** @param {number} number @param {Step} step */
  readBack(number, step) {
    const element = anyElement(number);
    return element ? input.check(element, step) : "";
  },

  /** @param {number} number */
  isPartlyDrawn(number) {
    const element = numbered(number);
    return !!element && takesText(element) && isPartlyDrawn(element);
  },

  /** @param {HTMLInputElement} field */
  onChooser(field) {
    chooser = field;
  },

  /** Gives the files that were sent ahead to a field, or with 0 to the chooser. Says what went wrong, or "".
   * @param {string} id @param {number} number */
  chooseFiles(id, number) {
    const field = number ? fileFieldOf(numbered(number) ?? {}) : chooser;
    const files = controls.filesOf(id, "");
    controls.dropFiles(id);
    if (!field) return "the file field has gone";
    if (files.length > 1 && !field.multiple) return "the file chooser takes one file";
    attribution.within(id, () => setFiles(field, files));
    return "";
  },
};
