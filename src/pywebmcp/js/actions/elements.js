/** The numbers by which the bridge knows this document's elements. */

/** @type {WeakMap<Element, number>} */
const numbers = new WeakMap();
/** @type {WeakRef<Element>[]} */
const elements = [];

/** @param {Element} element */
export function numberOf(element) {
  const number = numbers.get(element) ?? elements.push(new WeakRef(element));
  numbers.set(element, number);
  return number;
}

/** Also one that has left the document. @param {number} number */
export const anyElement = (number) => elements[number - 1]?.deref();

/** @param {number} number */
export function element(number) {
  const found = anyElement(number);
  return found?.isConnected && found.ownerDocument === document ? found : undefined;
}
