// A held key or a double click does one thing, even if another control has moved under the pointer since.

/** Longer than the gap in a slow double click. */
export const TO_NOTICE_MS = 600;
const SAME_SPOT_PIXELS = 8;

/** The last click, if it was on a button. @type {MouseEvent | undefined} */
let last;

/** @param {Event} event */
function swallow(event) {
  event.preventDefault();
  event.stopPropagation();
}

/** @param {MouseEvent} event */
const repeats = (event) =>
  !!last &&
  (event.detail > 1 || event.timeStamp - last.timeStamp < TO_NOTICE_MS) &&
  Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY) < SAME_SPOT_PIXELS;

/** @param {MouseEvent} event */
function onClick(event) {
  if (!event.detail) return; // it came from a key
  if (repeats(event)) return swallow(event);
  const button = /** @type {Element} */ (event.target).closest("button");
  last = button && !button.matches(".repeats") ? event : undefined;
}

/** @param {KeyboardEvent} event */
function onKeyDown(event) {
  const inEditor = /** @type {Element} */ (event.target).matches("textarea:not(.line)");
  const isNewLine = inEditor && !event.ctrlKey && !event.metaKey;
  if (event.repeat && event.key === "Enter" && !isNewLine) swallow(event);
}

addEventListener("click", onClick, true);
addEventListener("pointerdown", (event) => repeats(event) && swallow(event), true);
addEventListener("keydown", onKeyDown, true);
