/** What a browser would send for a form in a fetched page. @import {Fetched, Http, Scope, Values} from "./plan" */
import { elements, formOf, isSubmitter, submitAttribute } from "../dom/forms.js";
import { getAttribute } from "../dom/members.js";
import { optionsMeant } from "../dom/values.js";
import { encodingFor, linked, urlEncoded } from "./encoding.js";
import { Drift, Fault, quote } from "./faults.js";
import { findOne } from "./find.js";
import { asText, data, reachable } from "./template.js";

/** @param {URLSearchParams | FormData} target @param {Values | undefined} values */
export function overlay(target, values) {
  if (values != null && (typeof values !== "object" || Array.isArray(values)))
    throw new Fault("query and form must be objects");
  for (const [name, value] of Object.entries(values ?? {})) {
    target.delete(name);
    for (const each of [value].flat()) if (each != null) target.append(name, asText(each));
  }
}

/** @param {HTMLSelectElement} select @param {unknown} value */
function optionValues(select, value) {
  const wanted = [value].flat().map(asText);
  if (!select.multiple && wanted.length !== 1) throw new Fault("that list takes exactly one choice");
  return wanted.map((text) => {
    const found = optionsMeant(select, text);
    if (found.length === 1) return found[0].value;
    const labels = [...select.options].map((each) => each.label);
    throw new Drift(`${quote(text)} matches ${found.length} of the options ${quote(labels)}`);
  });
}

/** What a browser would send for a field that was given this value.
 * @param {Element[]} controls those with one name @param {unknown} value */
function entered(controls, value) {
  if (controls[0] instanceof HTMLSelectElement) return optionValues(controls[0], value ?? "");
  const boxes = /** @type {HTMLInputElement[]} */ (controls).filter((each) =>
    /checkbox|radio/.test(each.type),
  );
  if (!boxes.length) return value ?? "";
  if (typeof value === "boolean" && boxes[0].type === "checkbox") {
    // Some frameworks pair a checkbox with a hidden field for "off".
    const hidden = /** @type {HTMLInputElement[]} */ (controls).filter((each) => each.type === "hidden");
    return [...hidden, ...(value ? [boxes[0]] : [])].map((each) => each.value);
  }
  const choices = boxes.map((each) => each.value);
  const wrong = [value].flat().find((each) => !choices.includes(asText(each)));
  if (wrong !== undefined) throw new Drift(`${quote(wrong)} is not among ${quote(choices)}`);
  return value;
}

/** @param {Http} spec @param {Document} page @param {Fetched} answer @param {Scope} scope
 * @param {string} [chosen] the step's own encoding */
export function submission(spec, page, answer, { tool, values, link }, chosen) {
  const element = findOne(spec.submit ?? {}, page, values);
  const [form, button] = [formOf(element), isSubmitter(element) ? element : null];
  if (!form) throw new Drift(`it found <${element.localName}>, which is not a form or in one`);
  /** @param {string} name */
  const setting = (name) => submitAttribute(form, button, name);
  const method = /^post$/i.test(setting("method") ?? "") ? "POST" : "GET";
  if (method !== (spec.method ?? "GET"))
    throw new Drift(`the form's method is ${method}, and the step's is not`);
  const controls = elements(form);
  const given = Object.entries(data(spec.form, values) ?? {}).map(([name, value]) => {
    const named = controls.filter(
      (each) =>
        each.getAttribute("name") === name && !each.matches(":disabled, [type=file]") && !isSubmitter(each),
    );
    if (!named.length) throw new Drift(`the form has no field ${quote(name)}`);
    return [name, entered(named, value)];
  });
  link?.beforeSubmit(form, /** @type {HTMLButtonElement} */ (button) ?? undefined, answer.url);
  const fields = new FormData(form, button);
  overlay(fields, Object.fromEntries(given));
  const action = setting("action");
  const target = action ? linked(action, answer.base, encodingFor(answer.encoding)) : new URL(answer.url);
  if (!target) throw new Drift(`the form's action ${quote(action)} is no URL`);
  const url = reachable(target, tool);
  const wanted = getAttribute(form, "accept-charset")?.match(/[\w-]+/)?.[0] ?? answer.encoding;
  const encoding = encodingFor(chosen ?? wanted);
  if (method === "POST" && /multipart/i.test(setting("enctype") ?? "")) {
    if (encoding !== "utf-8" && /\P{ASCII}/u.test([...fields].join()))
      throw new Fault(`a multipart form cannot be sent as ${encoding}. Use fill and submit steps`);
    return { url, body: fields, encoding };
  }
  const pairs = new URLSearchParams(
    [...fields].map(([name, value]) => [
      name,
      typeof value === "string" ? value.replace(/\r?\n/g, "\r\n") : "",
    ]),
  );
  if (method === "GET") url.search = urlEncoded(pairs, encoding);
  return { url, body: method === "POST" ? pairs : undefined, encoding };
}
