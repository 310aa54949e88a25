/** Whether an element took the value that it was given, by what it shows. @import {Step} from "./ready.js" */
import { isPartlyDrawn, isPlainField, screenOf, textIn } from "../dom/editors.js";
import { ancestorsOf } from "../dom/shadow.js";
import { optionsMeant } from "../dom/values.js";
import { isChecked, known, PICKED, wantedOptions } from "./ready.js";

/** An editor lays out spaces and empty lines in its own way. @param {string} text */
const dense = (text) => text.normalize().replace(/[\s\u200b\ufeff]+/g, "");

/** A field may format its text, as a phone number or an amount. It may not change what the text says.
 * @param {string} text */
const unformatted = (text) =>
  text
    .normalize()
    .toLowerCase()
    .replace(/,(?=\d{3}(?!\d))|(?<=\.\d*[1-9])0+$|(?<=\d)\.0+$/g, "")
    .replace(/[\s()_/%\p{Sc}]|(?<=[\p{L}\d)] ?)-|^\+/gu, "");

/** @param {Element} field @param {string} text */
const isDrawnNear = (field, text) =>
  ancestorsOf(field)
    .slice(1, 3)
    .some((each) => each !== document.body && dense(each.innerText ?? "").includes(dense(text)));

/** @param {any} field @param {Step} step @param {string} before */
function holdsText(field, { action, text }, before) {
  const shown = textIn(field);
  if (isPlainField(field) && !screenOf(field)) {
    const wanted = text.replace(/\r\n?/g, "\n");
    // A terminal takes each key out of an invisible field, and draws it nearby.
    if (text && getComputedStyle(field).opacity === "0" && isDrawnNear(field, text)) return true;
    if (action === "insert")
      return unformatted(shown).includes(unformatted(wanted)) && (shown !== before || !text);
    if (shown === wanted) return true;
    if (PICKED.test(field.type) || field.type === "number") {
      const trial = /** @type {HTMLInputElement} */ (field.cloneNode());
      trial.value = text;
      return shown === trial.value || (shown !== "" && Number(shown) === Number(text));
    }
    // A field that completes a word selects what it added.
    const typed =
      field.selectionEnd === shown.length ? shown.slice(0, field.selectionStart ?? undefined) : shown;
    return [shown, typed].some((each) => unformatted(each) === unformatted(wanted) && !!each === !!wanted);
  }
  const [has, wanted] = [dense(shown), dense(text)];
  if (action === "type") return has === wanted || (isPartlyDrawn(field) && !!has && isPartOf(shown, wanted));
  const end = isPartlyDrawn(field) ? dense(text.trimEnd().split("\n").at(-1) ?? "") : wanted;
  return !wanted || (has.includes(end) && shown !== before);
}

/** The drawn lines need not follow each other: an editor also keeps the line with the caret.
 * @param {string} shown @param {string} wanted */
function isPartOf(shown, wanted) {
  let at = 0;
  return shown.split("\n").every((line) => {
    at = wanted.indexOf(dense(line), at);
    return at >= 0;
  });
}

/** Says what went wrong, or "" if the element holds the value.
 * @param {any} element @param {Step} step @param {string} before the field's text before the input */
export function readBack(element, step, before) {
  const { action, text } = step;
  if (!element.isConnected) {
    // A page that draws its field anew keeps the text in the new one. The old one shows how much it got.
    const twin = element.id
      ? document.getElementById(element.id)
      : document.getElementsByName(element.name)[0];
    if (twin?.localName === element.localName) element = twin;
    else if (!isPlainField(element)) return "";
  }
  if (action === "check") return `${isChecked(element)}` === text ? "" : "the page did not let it change";
  if (action === "select") {
    const wanted = wantedOptions(element, text).flatMap((each) => optionsMeant(element, each).slice(0, 1));
    const selected = [...element.selectedOptions];
    if (wanted.length === selected.length && wanted.every((each) => each.selected)) return "";
    return `the list did not keep the choice, and shows ${JSON.stringify(selected.map((each) => each.label))}`;
  }
  if ((action !== "type" && action !== "insert") || holdsText(element, step, before)) return "";
  const shown = known.isSecret(element) ? "" : `, and shows ${JSON.stringify(textIn(element).slice(0, 200))}`;
  return `the field did not keep the text${shown}`;
}
