/** The choices of the `<select>` whose list is open, in the order of the arrow keys. No screenshot shows that list. */
export default function dropdown() {
  let element = document.activeElement;
  while (element?.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
  if (!(element instanceof HTMLSelectElement && element.matches(":open"))) return [];
  if (getComputedStyle(element, "::picker(select)").appearance === "base-select") return [];
  return [...element.options]
    .filter((each) => !each.matches(":disabled") && getComputedStyle(each).display !== "none")
    .map((each) => each.label);
}
