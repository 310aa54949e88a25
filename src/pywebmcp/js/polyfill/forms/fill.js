import { failure, Set } from "../shared.js";
import { parametersOf } from "./parameters.js";
import { formatOf } from "./schema.js";

/** @import { Control, Parameter } from "./parameters.js" */

/** @param {unknown} value */
const textOf = (value) => (typeof value === "object" ? undefined : `${value}`);

/** @param {Control} control @param {string} type */
const fire = (control, type) =>
  control.dispatchEvent(new Event(type, { bubbles: true, composed: type === "input" }));

/** Whether the browser keeps any of the text, tried on a spare input. @param {string} kind @param {Control} control @param {string} text */
function survives(kind, control, text) {
  if (kind === "textarea") return true;
  if (kind !== control.type) return RegExp(`${formatOf(kind, control)}`).test(text);
  return Object.assign(document.createElement("input"), {
    type: kind,
    multiple: control.multiple,
    value: text,
  }).value;
}

/**
 * @param {Parameter} parameter
 * @param {unknown} value
 * @returns {string[] | undefined} The text to enter or the values to choose; nothing if `value` is unusable.
 */
function interpret({ kind, controls: [control], choices, many }, value) {
  const text = textOf(value);
  if (!kind) return;
  if (choices) {
    const unused = new Set(choices.map((choice) => choice.value));
    const texts = /** @type {string[]} */ ([value].flat().map(textOf));
    if (Array.isArray(value) === many && texts.every((each) => unused.delete(each))) return texts;
  } else if (kind === "checkbox") {
    if (/^(false|0)$/i.test(`${text}`)) return [];
    if (/^(true|1)$/i.test(`${text}`) || value === (Number(text) | 0)) return [control.value];
  } else if (text ? survives(kind, control, text) : text === "" && !/number|range/.test(kind)) {
    return [`${text}`];
  }
}

/** @param {string} kind @param {Control} control @param {string[]} texts */
function enter(kind, control, texts) {
  if (/checkbox|radio/.test(kind)) {
    const wanted = texts.includes(control.value);
    if (kind === "radio" && !wanted) return;
    // React learns of a tick only from a click.
    if (control.checked !== wanted) control.click();
    else fire(control, "change");
    return;
  }
  // React wraps `value` on the element, and ignores an event for a value that came through there.
  const prototype = Object.getPrototypeOf(control);
  const state = () =>
    `${control.options ? [...control.options].map((each) => each.selected) : Reflect.get(prototype, "value", control)}`;
  const before = state();
  if (kind === "select-multiple") {
    for (const option of control.options) option.selected = texts.includes(option.value);
  } else {
    Reflect.set(prototype, "value", texts[0], control);
  }
  if (kind !== "hidden" && state() !== before) {
    fire(control, "input");
    fire(control, "change");
  }
}

/**
 * Enters all of the input, or rejects having entered none of it.
 *
 * @param {HTMLFormElement} form
 * @param {object} input
 */
export async function fill(form, input) {
  if (Array.isArray(input)) throw failure("Data", "JSON input arguments must be an object");
  const parameters = parametersOf(form);
  const entries = Object.entries(input).map(([name, value]) => {
    const parameter = parameters.get(name);
    if (!parameter) {
      throw failure("Data", `Input contains a parameter "${name}" but there is no such parameter for the tool`);
    }
    const texts = interpret(parameter, value);
    if (texts) return { ...parameter, texts };
    throw failure("Data", `Invalid value ${textOf(value) === undefined ? "" : `"${value}" `}for parameter ${name}`);
  });
  for (const { kind, controls, texts } of entries) {
    for (const control of controls) {
      // Vue renders in a microtask, and until then builds on its old list of ticked boxes.
      await enter(kind, control, texts);
    }
  }
}
