import { nextTask, Set } from "../shared.js";
import { isForm } from "../../dom/members.js";
import { afterEach, isTool } from "./dom.js";

const BURST = 8;
const REST_MS = 250;

/**
 * Reports the document's tool forms after it changes.
 *
 * An observer costs the page something for every mutation, so this one stops at the first and starts
 * again with the next scan. After a burst of scans, a page that keeps changing is left to rest between them.
 *
 * @param {(forms: Set<HTMLFormElement>) => void} report
 */
export function watchDocument(report) {
  /** Closed roots cannot be reached from their hosts. @type {WeakMap<Node, ShadowRoot>} */
  const shadows = new WeakMap();
  const observer = new MutationObserver(invalidate);
  /** Unset while a scan is due. @type {Document | undefined} */
  let scanned = document;
  let scannedAt = 0;
  let streak = 0;

  function invalidate() {
    if (!scanned) return;
    scanned = undefined;
    observer.disconnect();
    streak = performance.now() - scannedAt < REST_MS ? streak + 1 : 0;
    if (streak > BURST) setTimeout(scan, REST_MS);
    else nextTask().then(scan);
  }

  function scan() {
    // Reading it has the context drop the tools of an earlier document now, and not ours later.
    void document.modelContext;
    if (scanned === document && !observer.takeRecords().length) return;
    /** @type {Set<HTMLFormElement>} */
    const forms = new Set();
    /** @type {Node[]} */
    const roots = [document];
    for (const root of roots) {
      const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT);
      let hasTools = false;
      for (let node = walker.nextNode(); node; node = walker.nextNode()) {
        const element = /** @type {Element} */ (node);
        const shadow = !isForm(element) && (element.shadowRoot ?? shadows.get(element));
        if (shadow) roots.push(shadow);
        if (isForm(element) && isTool(element)) hasTools = !!forms.add(element);
      }
      // Labels and controls with a `form` attribute can be anywhere in a form's tree.
      const detail = hasTools
        ? { attributes: true, characterData: true }
        : { attributeFilter: ["toolname", "tooldescription"] };
      observer.observe(root, { subtree: true, childList: true, ...detail });
    }
    scanned = document;
    scannedAt = performance.now();
    report(forms);
  }

  afterEach(Element.prototype, "attachShadow", (host, root) => {
    shadows.set(host, root);
    invalidate();
  });
  // A frame's first real document can take over the window of its initial one, scripts and all.
  for (const type of ["pagehide", "load"]) addEventListener(type, invalidate);
  invalidate();
  return {
    invalidate,
    flush() {
      // An agent is at work, and what it causes next should show without delay.
      streak = 0;
      scan();
    },
  };
}
