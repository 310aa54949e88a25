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

/** @param {number} number */
export function element(number) {
  const found = elements[number - 1]?.deref();
  return found?.isConnected && found.ownerDocument === document ? found : undefined;
}
