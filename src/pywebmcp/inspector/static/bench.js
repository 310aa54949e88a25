// The selected tool: its form, its call and the outcome.
import { $, badge, code, complain, h, input } from "./dom.js";
import { isObject, parse } from "./exact.js";
import { formFor } from "./fields.js";
import { ask } from "./link.js";
import { same } from "./tools.js";

/** @type {{target: Inspector.Target, tool: Inspector.Loose, form: Inspector.Field} | undefined} */
let open;
/** What was typed for each tool. @type {Map<string, string>} */
const drafts = new Map();
let view = "form";
let loads = 0;
let calls = 0;

const typed = () =>
  view === "json" ? input("json").value : JSON.stringify(open?.form.read() ?? {}, null, 2);

/** @param {string} text */
function fill(text) {
  if (!open) return;
  let values;
  try {
    values = parse(text.trim() || "{}");
  } catch (error) {
    throw new Error(`The input is not JSON: ${/** @type {Error} */ (error).message}`);
  }
  if (!isObject(values)) throw new Error('The input must be a JSON object, like {"capacity": 4}.');
  open.form = formFor(parse(open.tool.schema), open.tool.secrets, values);
  $("fields").replaceChildren(open.form.node);
  input("json").value = text;
}

/** Show a tool. If it is shown as it is already, the form is left alone.
 * @param {Inspector.Target | undefined} target @param {string} [values] */
export async function showTool(target, values) {
  const load = ++loads;
  const tool = target && (await ask("tool", target));
  if (load !== loads) return;
  if (!values && same(target, open?.target) && JSON.stringify(tool) === JSON.stringify(open?.tool)) return;
  try {
    if (open) drafts.set(JSON.stringify(open.target), JSON.stringify(parse(typed()), null, 2));
  } catch {
    // A half-typed value gives way to the last whole one.
  }
  $("tool").hidden = !tool;
  $("no-tool").hidden = !!tool;
  $("no-tool").textContent = target
    ? "That tool is no longer on the page."
    : "No tools here. The findings say why.";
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
  const draft = values ?? drafts.get(JSON.stringify(target)) ?? "{}";
  fill(draft.startsWith("{") ? draft : "{}");
}

export function focusForm() {
  const first = view === "form" ? $("fields").querySelector("input, select, textarea, button") : $(view);
  /** @type {HTMLElement} */ (first ?? $("call").querySelector(".primary")).focus();
}

/** @param {() => unknown} work */
async function attempt(work) {
  complain("problem");
  try {
    await work();
  } catch (error) {
    complain("problem", error);
  }
}

async function call() {
  if (!open) return;
  const [details, name, mine] = [{ ...open.target, input: typed() }, open.tool.label, ++calls];
  /** @param {string} status */
  const head = (status, note = "") =>
    h(
      "div",
      "head",
      h("h3", {}, "Outcome"),
      badge(status),
      h("span", "quiet", [name, note].filter(Boolean).join(" · ")),
    );
  $("outcome").replaceChildren(head("running"));
  const outcome = await ask("call", details).catch((error) => {
    $("outcome").replaceChildren();
    throw error;
  });
  if (mine !== calls) return;
  $("outcome").replaceChildren(head(outcome.status, outcome.reason));
  for (const note of outcome.notes) $("outcome").append(h("p", {}, note));
  for (const [title, text] of outcome.parts) $("outcome").append(title && h("h3", {}, title), code(text));
  for (const src of outcome.images) $("outcome").append(h("img", { src, alt: "An image from the tool" }));
  $("outcome").scrollIntoView({ block: "nearest" });
}

/** @param {string} kind */
async function copy(kind) {
  const snippet = await ask("snippet", {
    ...open?.target,
    kind,
    input: typed(),
    request: input("request").value,
  });
  const secret = snippet.shown === snippet.text ? "" : " The copy holds the secrets that are masked here.";
  const [note, text] = await navigator.clipboard.writeText(snippet.text).then(
    () => [`Copied.${secret}`, snippet.shown],
    () => ["The browser kept us from the clipboard. Copy it from here.", snippet.text],
  );
  $("snippet").replaceChildren(h("p", "quiet", note), code(text));
}

export function setUpBench() {
  const form = /** @type {HTMLFormElement} */ ($("call"));
  $("schema").tabIndex = 0;
  form.onsubmit = (event) => {
    event.preventDefault();
    attempt(call);
  };
  form.onkeydown = (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    form.requestSubmit();
  };
  for (const each of $("copy").querySelectorAll("button"))
    each.onclick = () => attempt(() => copy(each.value));
  $("views").onchange = async () => {
    const radios = /** @type {RadioNodeList} */ (form.elements.namedItem("view"));
    await attempt(() => {
      fill(typed());
      view = radios.value;
    });
    radios.value = view;
    for (const [name, id] of Object.entries({ form: "fields", json: "json", schema: "schema" }))
      $(id).hidden = name !== view;
  };
}
