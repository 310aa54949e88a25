/**
 * Members of an element that are safe to use on a form.
 *
 * A field hides the member of its form that has its name: with `<input name="matches">`,
 * `form.matches` is that field. These functions go through the prototype.
 */

/** Reads a form's property, or calls its method.
 * @param {Element} form @param {keyof HTMLFormElement} key @param {...unknown} args @returns {any} */
export function member(form, key, ...args) {
  const value = Reflect.get(HTMLFormElement.prototype, key, form);
  return typeof value === "function" ? value.apply(form, args) : value;
}

/**
 * @template {keyof Element} K @param {K} name
 * @returns {Element[K] extends (...args: infer A) => infer R ? (element: Element, ...args: A) => R : never}
 * @__NO_SIDE_EFFECTS__
 */
function method(name) {
  /** @type {any} */
  const inner = Element.prototype[name];
  return inner.call.bind(inner);
}

export const getAttribute = method("getAttribute");
export const hasAttribute = method("hasAttribute");
export const setAttribute = method("setAttribute");
export const removeAttribute = method("removeAttribute");
export const matches = method("matches");
export const closest = method("closest");
export const querySelector = method("querySelector");
export const querySelectorAll = method("querySelectorAll");
export const checkVisibility = method("checkVisibility");

/** @param {"firstChild" | "nextSibling"} name @returns {(node: Node) => Node | null} @__NO_SIDE_EFFECTS__ */
function getter(name) {
  /** @type {any} */
  const inner = Object.getOwnPropertyDescriptor(Node.prototype, name)?.get;
  return inner.call.bind(inner);
}

const firstChild = getter("firstChild");
const nextSibling = getter("nextSibling");

/** It takes a third of the time of a loop over `node.childNodes`. @param {Node} node */
export function childNodes(node) {
  const nodes = [];
  for (let child = firstChild(node); child; child = nextSibling(child)) nodes.push(child);
  return nodes;
}

/** A form that was adopted from another frame is no instance of this window's classes.
 * @param {EventTarget} node @returns {node is HTMLFormElement} */
export const isForm = (node) =>
  node instanceof HTMLFormElement ||
  (!(node instanceof EventTarget) && member(/** @type {Element} */ (node), "matches", "form"));

/** @param {Element} element */
export const tagOf = (element) => (element instanceof HTMLFormElement ? "form" : element.localName);
