import { stringify } from "../shared.js";
import { member } from "../../dom/members.js";
import { parametersOf, strip } from "./parameters.js";

/** @import { Control, Parameter } from "./parameters.js" */

const MONTH = "^[0-9]{4}-(0[1-9]|1[0-2])";
const DATE_HINT = "Dates MUST be provided in 'YYYY-MM-DD' format.";

/** An attribute as HTML reads a number, which is stricter than `Number`. @param {Control} control @param {string} name */
function numberIn(control, name) {
  const text = `${control.getAttribute(name)}`;
  return /^-?(\d*\.)?\d+(e[-+]?\d+)?$/i.test(text) && Number.isFinite(+text) ? +text : undefined;
}

/** @param {Control} control @param {number} otherwise */
const stepOf = (control, otherwise) => Math.max(numberIn(control, "step") ?? 0, 0) || otherwise;

/** @param {string} kind @param {Control} control @returns {string | undefined} */
export function formatOf(kind, control) {
  const milliseconds = Math.round(stepOf(control, 60) * 1000);
  const seconds =
    milliseconds < 60_000 ? `(:[0-5][0-9]${milliseconds < 1000 ? "(\\.[0-9]{1,3})?" : ""})?` : "";
  const time = `([01][0-9]|2[0-3]):[0-5][0-9]${seconds}$`;
  return {
    date: "date",
    time: `^${time}`,
    "datetime-local": `${MONTH}-[0-9]{2}T${time}`,
    month: `${MONTH}$`,
    week: "^[0-9]{4}-W(0[1-9]|[1-4][0-9]|5[0-3])$",
    color: "^#[0-9a-zA-Z]{6}$",
  }[kind];
}

/** @param {Control} control @param {boolean} isRange */
function numberSchema(control, isRange) {
  let [minimum, maximum] = [numberIn(control, "min"), numberIn(control, "max")];
  const step = stepOf(control, 1);
  // Rounded, because in binary 0.3 is no multiple of 0.1.
  const stepsToBase = +((minimum ?? numberIn(control, "value") ?? 0) / step).toPrecision(15);
  const stepped = (isRange || !/^any$/i.test(control.step)) && stepsToBase % 1 === 0;
  if (isRange) {
    minimum ??= 0;
    maximum = Math.max(minimum, maximum ?? 100);
  }
  return { type: "number", minimum, maximum, multipleOf: stepped ? step : undefined };
}

/** @param {Control} control */
function patternOf(control) {
  const pattern = control.getAttribute("pattern");
  try {
    if (pattern !== null && RegExp(pattern, "v")) return pattern;
  } catch {
    // The browser does not enforce a pattern that it cannot compile.
  }
}

/** A label's own words, without those of the controls inside it. @param {Node} node @returns {string} */
const wordsOf = (node) =>
  node.nodeType === 3 ? `${node.nodeValue}` : "labels" in node ? "" : [...node.childNodes].map(wordsOf).join("");

/** @param {Control} control */
const labelOf = (control) => [...(control.labels ?? [])].map((label) => strip(wordsOf(label))).join("; ");

/** @param {HTMLFormElement} form @param {Control[]} controls */
function descriptionOf(form, controls) {
  const [first, second] = controls;
  if (!second) {
    return (
      first.getAttribute("toolparamdescription") || labelOf(first) || first.getAttribute("aria-description")
    );
  }
  for (let node = first.parentElement; node; node = member(node, "parentElement")) {
    if (!controls.every((control) => member(node, "contains", control))) continue;
    if (node === form) return;
    if (member(node, "matches", "fieldset")) return node.getAttribute("toolparamdescription");
  }
}

/** @param {Parameter} parameter */
function valueSchema({ kind, controls: [control], choices, many }) {
  if (choices) {
    const anyOf = choices.map((choice) => ({
      type: "string",
      const: choice.value,
      title: choice.matches("option") ? choice.textContent : labelOf(/** @type {Control} */ (choice)) || undefined,
    }));
    const items = { type: "string", anyOf, enum: anyOf.map((choice) => choice.const) };
    return many ? { type: "array", items, uniqueItems: true } : items;
  }
  if (kind === "checkbox") return { type: "boolean" };
  const format = formatOf(kind, control);
  return {
    ...(/number|range/.test(kind) ? numberSchema(control, kind === "range") : { type: "string", format }),
    pattern: format || /range|textarea/.test(kind) ? undefined : patternOf(control),
  };
}

/** @param {HTMLFormElement} form @returns {string} JSON text, in which whatever is undefined drops out. */
export function schemaOf(form) {
  const properties = Object.create(null);
  const required = [];
  for (const [name, parameter] of parametersOf(form)) {
    const { kind, controls } = parameter;
    if (!kind) continue;
    let description = descriptionOf(form, controls) || undefined;
    if (kind === "date") description = description ? `${description} (${DATE_HINT})` : DATE_HINT;
    properties[name] = { ...valueSchema(parameter), description };
    if (controls.some((control) => control.required)) required.push(name);
  }
  return stringify({ type: "object", properties, required });
}
