/** What elements are called, for the outline and the adapters' runner alike. */
function labels() {
  // A field can hide its form's methods.
  const { getAttribute, matches } = Element.prototype;

  /** @param {unknown} text */
  const tidy = (text) => `${text ?? ""}`.replace(/\s+/g, " ").trim();

  /** A label's own words, without those of the control that it wraps. @param {Node} node @returns {string} */
  function wordsOf(node) {
    if (node instanceof Text) return node.data;
    if (/^(select|textarea|script|style|#comment)$/i.test(node.nodeName)) return "";
    if (node instanceof HTMLImageElement) return ` ${node.alt} `;
    const root = node instanceof Element ? (node.shadowRoot ?? node) : node;
    const slotted = node instanceof HTMLSlotElement ? node.assignedNodes({ flatten: true }) : undefined;
    return [...(slotted ?? root.childNodes)].map(partOf).join("");
  }

  /** What a node adds to the words of its parent. @param {Node} node */
  function partOf(node) {
    if (!(node instanceof Element)) return wordsOf(node);
    const { display } = getComputedStyle(node);
    if (display === "none" || matches.call(node, "[hidden], [aria-hidden=true]")) return "";
    const words =
      (!matches.call(node, "input, select, textarea") && getAttribute.call(node, "aria-label")) ||
      wordsOf(node);
    return node.localName === "br" || /^(block|flex|grid|table|list)/.test(display) ? ` ${words} ` : words;
  }

  /** @type {Map<ParentNode, Map<Element | null, HTMLLabelElement[]>>} */
  const indexes = new Map();

  /** `element.labels` walks the whole document for each control, and slows every later change to it.
   * @param {Element} element */
  function labelsOf(element) {
    const root = /** @type {ParentNode} */ (Node.prototype.getRootNode.call(element));
    if (!indexes.has(root)) {
      indexes.set(
        root,
        Map.groupBy(root.querySelectorAll("label"), (label) => label.control),
      );
      queueMicrotask(() => indexes.clear());
    }
    return indexes.get(root)?.get(element) ?? [];
  }

  /** The name that does not come from the element's content. @param {any} element */
  function labelOf(element) {
    const ids = getAttribute.call(element, "aria-labelledby")?.split(/\s+/) ?? [];
    const named = ids.map((/** @type {string} */ id) => element.getRootNode().getElementById(id));
    const pressed = element.localName === "input" && /^(submit|reset|button)$/.test(element.type);
    return (
      tidy(named.filter(Boolean).map(wordsOf).join(" ")) ||
      tidy(getAttribute.call(element, "aria-label")) ||
      tidy(labelsOf(element).map(wordsOf).join(" ")) ||
      tidy(pressed ? element.value || element.type : "") ||
      tidy(getAttribute.call(element, "alt") ?? getAttribute.call(element, "placeholder")) ||
      tidy(element.localName === "svg" ? element.querySelector("title")?.textContent : "")
    );
  }

  return { tidy, wordsOf, labelOf };
}
