/** Notes what a hover or a click in a field has revealed, since a later step there needs that input first. */
import { matches } from "../dom/members.js";
import { ancestorsOf, queryDeep } from "../dom/shadow.js";

const MAX_ELEMENTS = 10_000;
/** When to look after the pointer has entered an element. A menu may wait before it opens. */
const LOOKS_MS = [0, 150, 450];
/** What appears this soon after a step is that step's work. */
const AFTER_STEP_MS = 500;

/** Gives a test of whether an element was hidden or absent at this moment. */
export function hiddenNow() {
  const all = queryDeep(document, "*");
  if (all.length > MAX_ELEMENTS) return () => false;
  const options = { visibilityProperty: true, opacityProperty: true };
  const shown = new WeakSet(all.filter((each) => Element.prototype.checkVisibility.call(each, options)));
  return (/** @type {Element} */ element) => !shown.has(element);
}

/** Each hover since the last step, with what was hidden before it and after it.
 * @type {{element: Element, before: (each: Element) => boolean, after: (each: Element) => boolean}[]} */
let hovers = [];
/** @type {(element: Element) => boolean} */
let wasHidden = () => false;
/** @type {ReturnType<typeof setTimeout>[]} */
let timers = [];

/** @param {(() => void)[]} looks @param {number[]} delays */
function schedule(looks, delays) {
  for (const timer of timers) clearTimeout(timer);
  timers = looks.map((look, at) => setTimeout(look, delays[at]));
}

let quietAt = 0;

/** A step was taken, or with 0 the recording has begun. */
export function forgetHovers(wait = AFTER_STEP_MS) {
  [hovers, wasHidden, quietAt] = [[], () => false, performance.now() + wait];
  const look = () => {
    wasHidden = hiddenNow();
  };
  schedule([look], [wait]);
  if (!wait) look();
}

/** @param {Element} element */
export function onHover(element) {
  if (performance.now() < quietAt) return;
  const hover = { element, before: wasHidden, after: wasHidden };
  hovers = [...hovers.slice(-30), hover];
  const look = () => {
    hover.after = wasHidden = hiddenNow();
  };
  schedule(
    LOOKS_MS.map(() => look),
    LOOKS_MS,
  );
}

/** The elements to hover over, in turn, so that this one shows. @param {Element} element @returns {Element[]} */
export function hoversFor(element, among = hovers) {
  const at = among.findLastIndex(({ before, after }) => before(element) && !after(element));
  if (at < 0 || among[at].before(among[at].element)) return [];
  const [opener, around] = [among[at].element, ancestorsOf(element)];
  const isNear = ancestorsOf(opener)
    .slice(0, 3)
    .some((each) => around.includes(each) && !matches(each, "html, body, main"));
  const opens = isNear || matches(opener, "[aria-haspopup], [aria-expanded]");
  return opens && opener.isConnected ? [...hoversFor(opener, among.slice(0, at)), opener] : [];
}
