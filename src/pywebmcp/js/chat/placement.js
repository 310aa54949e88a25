// Keeps the floating panel off a form that the person is asked to submit.

/** @param {Element} target */
const boxOf = (target) => Element.prototype.getBoundingClientRect.call(target); // a field may hide a form's own

/** @param {DOMRect} a @param {DOMRect} b */
const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

/** The form, or else the frame of this document that holds it. @param {Element | null | undefined} target
 * @returns {Element | undefined} */
function inThisDocument(target) {
  if (!target) return undefined;
  return target.ownerDocument === document
    ? target
    : inThisDocument(target.ownerDocument.defaultView?.frameElement);
}

/** Shows the form, and shrinks the panel to a bar if they meet. Returns a function that ends this.
 * @param {HTMLElement} panel @param {HTMLFormElement} form */
export function keepClear(panel, form) {
  Element.prototype.scrollIntoView.call(form, { block: "nearest", behavior: "instant" });
  const target = inThisDocument(form);
  if (!target || panel.hasAttribute("inline")) return () => {};

  const place = () => {
    const box = boxOf(target);
    if (!panel.dataset.bar && !overlap(boxOf(panel), box)) return;
    panel.dataset.bar = "bottom";
    // The page may scroll no further than the form's end, where its button is.
    if (overlap(boxOf(panel), box) && box.bottom <= innerHeight + 1) panel.dataset.bar = "top";
  };
  const watching = new AbortController();
  for (const type of ["scroll", "resize"])
    addEventListener(type, place, { capture: true, signal: watching.signal });
  const sizes = new ResizeObserver(place);
  for (const each of [target, document.documentElement]) sizes.observe(each);
  panel.addEventListener("click", place, { signal: watching.signal }); // it may have been opened
  place();
  return () => {
    watching.abort();
    sizes.disconnect();
    delete panel.dataset.bar;
  };
}
