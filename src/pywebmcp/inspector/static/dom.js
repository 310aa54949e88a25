/**
 * An element. Strings become text nodes, so nothing from a page is ever parsed as HTML.
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]> | string} properties or a class name
 * @param {(Node | string | false | null | undefined)[]} children
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  element.append(...children.flatMap((child) => (child ? [child] : [])));
  return element;
}

/** @param {string} id */
export const $ = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const input = (id) => /** @type {HTMLInputElement} */ ($(id));

/** @param {string} text @param {() => unknown} onclick */
export const button = (text, onclick, className = "") =>
  h("button", { type: "button", onclick, className }, text);

/** @param {string} word one of our own, which also picks the colour */
export const badge = (word) => h("span", `badge ${word.replace(" ", "-")}`, word);

/** Text that may scroll, and so takes the focus. @param {string} text */
export const code = (text) => h("pre", { tabIndex: 0 }, text);

/** @param {string} id @param {unknown} error or nothing, to clear it */
export function complain(id, error = "") {
  $(id).textContent = error instanceof Error ? error.message : `${error}`;
  $(id).hidden = !error;
}

/** Does the work, and shows its error if it has one. @param {string} id where @param {() => unknown} work */
export async function attempt(id, work) {
  complain(id);
  try {
    await work();
  } catch (error) {
    complain(id, error);
    $(id).scrollIntoView({ block: "nearest" });
  }
}
