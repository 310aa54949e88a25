// Makes elements with no HTML parsing, so that a string only ever becomes a text node.

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {object} properties @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[T]}
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {string} label @param {(event: MouseEvent) => void} onclick */
export const button = (label, onclick, className = "") =>
  element("button", { type: "button", onclick, className }, label);
