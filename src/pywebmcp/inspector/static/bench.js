// The selected tool: its form, its call and the outcome.
import { $, attempt, badge, button, code, complain, h, input } from "./dom.js";
import { draftOf, keepDraft } from "./drafts.js";
import { isObject, parse } from "./exact.js";
import { FieldError, formFor } from "./fields.js";
import { ask } from "./link.js";
import { showOutcome } from "./outcome.js";
import { same } from "./tools.js";

const form = /** @type {HTMLFormElement} */ ($("call"));
const radios = /** @type {RadioNodeList} */ (form.elements.namedItem("view"));
/** @type {{target: Inspector.Target, tool: Inspector.Loose, form: Inspector.Field} | undefined} */
let open;
let view = "form";
let loads = 0;

const typed = () =>
  view === "json" ? input("json").value : JSON.stringify(open?.form.read() ?? {}, null, 2);

/** @param {Inspector.Target} target */
const draftKey = ({ origin, name }) => `${origin} ${name}`;

function remember() {
  if (!open) return;
  const draft = view === "json" ? { text: input("json").value } : { values: open.form.read(true) };
  keepDraft(draftKey(open.target), draft);
}

/** @param {string} next */
function showView(next) {
  radios.value = view = next;
  for (const [name, id] of Object.entries({ form: "fields", json: "json", schema: "schema" }))
    $(id).hidden = name !== view;
}

/** @param {unknown} [values] */
function fillForm(values) {
  if (!open) return;
  open.form = formFor(parse(open.tool.schema), open.tool.secrets, values);
  $("fields").replaceChildren(open.form.node);
  input("json").value = JSON.stringify(open.form.read(true), null, 2);
}

/** @param {string} text */
function fill(text) {
  let values;
  try {
    values = parse(text.trim() || "{}");
  } catch (error) {
    throw new Error(`The input is not JSON: ${/** @type {Error} */ (error).message}`);
  }
  if (!isObject(values)) throw new Error('The input must be a JSON object, like {"capacity": 4}.');
  fillForm(values);
  input("json").value = text;
}

/** A draft comes back in the view that it was typed in, since it may be half done.
 * @param {{text?: string, values?: unknown} | null} draft */
function restore(draft) {
  fillForm(draft?.values);
  if (draft?.text !== undefined) input("json").value = draft.text;
  if (draft) showView(draft.text === undefined ? "form" : "json");
}

/** Show a tool. If it is shown as it is already, the form is left alone.
 * @param {Inspector.Target | undefined} target @param {string} [values] */
export async function showTool(target, values) {
  const load = ++loads;
  const tool = target && (await ask("tool", target));
  if (load !== loads) return;
  $("tool").hidden = !tool;
  $("no-tool").hidden = !!tool;
  if (!values && same(target, open?.target) && JSON.stringify(tool) === JSON.stringify(open?.tool)) return;
  // A key that was meant for a tool which has gone must not call the next one.
  if (form.contains(document.activeElement) && !same(target, open?.target)) $("tool").focus();
  open = target && tool ? { target, tool, form: formFor({}, [], {}) } : undefined;
  if (!open) return;
  $("about").replaceChildren(
    h(
      "div",
      "head",
      h("h2", { id: "name" }, tool.label),
      ...tool.hints.map(badge),
      h("span", "quiet origin", tool.origin),
    ),
    h("p", "description", tool.title && h("b", {}, `${tool.title}. `), tool.description),
  );
  $("schema").textContent = tool.schema + (tool.output ? `\n\nOutput:\n${tool.output}` : "");
  $("snippet").replaceChildren();
  complain("problem");
  if (!values?.startsWith("{")) return restore(draftOf(draftKey(open.target)));
  fill(values);
  remember();
}

export function focusForm() {
  const first = view === "form" ? $("fields").querySelector("input, select, textarea, button") : $(view);
  /** @type {HTMLElement} */ (first ?? $("call").querySelector(".primary")).focus();
}

/** A field's own problem is shown at that field. @param {() => unknown} work */
const withInput = (work) =>
  attempt("problem", async () => {
    try {
      await work();
    } catch (error) {
      if (!(error instanceof FieldError)) throw error;
      error.show();
    }
  });

function call() {
  return open && showOutcome($("outcome"), open.tool.label, ask("call", { ...open.target, input: typed() }));
}

/** @param {string} kind */
async function copy(kind) {
  const request = input("request").value;
  const snippet = await ask("snippet", { ...open?.target, kind, input: typed(), request });
  const secret = snippet.shown === snippet.text ? "" : " The copy holds the secrets that are masked here.";
  const [note, text] = await navigator.clipboard.writeText(snippet.text).then(
    () => [`Copied.${secret}`, snippet.shown],
    () => ["The browser kept us from the clipboard. Copy it from here.", snippet.text],
  );
  const needs = snippet.notes.map((/** @type {string} */ each) => h("p", "need", each));
  $("snippet").replaceChildren(h("p", "quiet", note), ...needs, code(text));
  if (!snippet.command) return;
  const copyCommand = () => attempt("problem", () => navigator.clipboard.writeText(snippet.command));
  $("snippet").append(
    h(
      "div",
      "bar",
      h("p", "quiet", "Save it as case.json, and run:"),
      button("Copy the command", copyCommand, "plain"),
    ),
    code(snippet.shownCommand),
  );
}

export function setUpBench() {
  $("schema").tabIndex = 0;
  form.onsubmit = (event) => {
    event.preventDefault();
    withInput(call);
  };
  form.onkeydown = (event) => {
    const inLine = /** @type {Element} */ (event.target).matches(".line") && !event.shiftKey;
    if (event.key !== "Enter" || event.isComposing || !(inLine || event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    form.requestSubmit();
  };
  $("json").oninput = remember;
  for (const type of ["input", "change", "click"]) $("fields").addEventListener(type, remember);
  for (const each of $("copy").querySelectorAll("button"))
    each.onclick = () => withInput(() => copy(each.value));
  $("views").onchange = () => {
    const next = radios.value;
    radios.value = view;
    withInput(() => {
      fill(typed());
      showView(next);
      remember();
    });
  };
}
