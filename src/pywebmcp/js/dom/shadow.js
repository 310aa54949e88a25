/** Walking through shadow trees. */
import { wrap } from "./hooks.js";
import { member } from "./members.js";

/** @param {any} node */
const parentOf = (node) =>
  node instanceof HTMLFormElement
    ? (member(node, "assignedSlot") ?? member(node, "parentNode"))
    : (node.assignedSlot ?? node.parentNode ?? node.host);

/** The element and those around it, as they are drawn. @param {any} element @returns {any[]} */
export function ancestorsOf(element) {
  const all = [];
  for (let node = element; node; node = parentOf(node)) {
    if (node instanceof Element) all.push(node);
    if (node === document) break;
  }
  return all;
}

/** @param {ParentNode} root @param {string} css @returns {Element[]} */
export function queryDeep(root, css) {
  const hosts = [root, ...root.querySelectorAll("*")].flatMap(
    (each) => (each instanceof Element && each.shadowRoot) || [],
  );
  return [...root.querySelectorAll(css), ...hosts.flatMap((shadow) => queryDeep(shadow, css))];
}

/** Keeps closed shadow roots, which no script can reach later.
 * @param {(root: ShadowRoot) => void} onAttach @returns {(host: Element) => ShadowRoot | undefined} */
export function watchShadowRoots(onAttach) {
  /** @type {WeakMap<Element, ShadowRoot>} */
  const roots = new WeakMap();
  wrap(Element.prototype, "attachShadow", (attach, _, host) => {
    const root = attach();
    roots.set(host, root);
    onAttach(root);
    return root;
  });
  return (host) => host.shadowRoot ?? roots.get(host);
}
