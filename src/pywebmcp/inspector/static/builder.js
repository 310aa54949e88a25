// Building a tool: record a task, review its steps, try it and save it.
import { $, attempt, h, input } from "./dom.js";
import { draftOf, keepDraft } from "./drafts.js";
import { ask } from "./link.js";
import { showOutcome } from "./outcome.js";
import { currentTab } from "./tabs.js";

const form = /** @type {HTMLFormElement} */ ($("review"));
const HINTS = {
  idle: "Do a task once in the picture, and keep it as a tool. A sign-in is never saved.",
  recording: "Do the task in the picture, then stop.",
  review: "Untick a step to leave it out.",
  picking: "Click the result in the picture. ↑ takes more of the page, and ↓ takes less.",
};

/** @type {Inspector.Task | null} */
let task = null;
/** What the person has typed, by the name of its field. @type {Record<string, string>} */
let typed = {};
/** @type {Record<string, string>} */
const drawn = {};

/** @param {string} name */
const request = (name, details = {}) => attempt("build-problem", () => ask(name, details));

/** @param {string} name */
const field = (name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));

/** Draws a list if it has changed, and keeps the focus.
 * @template T @param {string} id @param {T[]} items @param {(item: T, index: number) => Node} draw */
function list(id, items, draw, phase = "") {
  const state = JSON.stringify([task?.id, phase, items]);
  if (state === drawn[id]) return;
  drawn[id] = state;
  const focused = $(id).contains(document.activeElement) && document.activeElement?.id;
  $(id).replaceChildren(...items.map(draw));
  if (focused) $(focused)?.focus();
}

/** @param {Inspector.Step} step @param {number} index */
function stepRow({ text, kept, savable }, index) {
  const box = h("input", { type: "checkbox", id: `step-${index}`, checked: kept, disabled: !savable });
  box.onchange = () => request("keep_step", { number: index + 1, kept: box.checked });
  return h("li", kept ? "" : "dropped", h("label", "check", task?.phase !== "recording" && box, text));
}

/** @param {Inspector.Parameter} parameter */
function parameterRow({ key, name, step, value, secret }) {
  /** @param {string} kind @param {Partial<HTMLInputElement>} more */
  const box = (kind, more) =>
    h("input", {
      id: `${kind}-${key}`,
      name: `${kind}-${key}`,
      autocomplete: "off",
      spellcheck: false,
      ...more,
    });
  return h(
    "div",
    "parameter",
    h("p", "quiet value", `${step ? `Step ${step}: ` : ""}“${value}”`),
    box("name", {
      value: typed[`name-${key}`] ?? name,
      ariaLabel: `Name for ${value}`,
      placeholder: "(constant)",
    }),
    box("try", {
      value: typed[`try-${key}`] ?? "",
      ariaLabel: `Try in place of ${value}`,
      placeholder: "(as recorded)",
      type: secret ? "password" : "text",
    }),
  );
}

function showDefaults() {
  if (!("tool" in typed)) field("tool").value = task?.name ?? "";
  const words = field("tool").value.replaceAll("_", " ").trim();
  if (!("description" in typed))
    field("description").value = words && `${words[0].toUpperCase()}${words.slice(1)}.`;
}

/** @param {Inspector.Task | null} now */
export function showTask(now) {
  if (now && now.id !== task?.id) {
    const draft = draftOf("task");
    typed = draft?.id === now.id ? draft.typed : {};
    form.reset();
    for (const name of ["tool", "description", "file"]) field(name).value = typed[name] ?? "";
    $("built").replaceChildren();
  }
  task = now;
  const phase = task?.phase ?? "idle";
  document.body.dataset.phase = phase;
  $("build-hint").textContent = task?.busy ? `${task.busy}…` : HINTS[phase];
  $("record").hidden = !!task;
  $("stop").hidden = phase !== "recording";
  $("discard").hidden = !task;
  form.hidden = !task?.parameters;
  list("steps", task?.steps ?? [], stepRow, `${phase === "recording"}`);
  list("parameters", task?.parameters ?? [], parameterRow);
  $("columns").hidden = !task?.parameters?.length;
  $("result").textContent = task?.result ?? "";
  $("unpick").hidden = !task?.result && phase !== "picking";
  $("writes").hidden = !task?.writes;
  showDefaults();
}

/** @param {"try" | "save"} what */
function build(what) {
  if ($("built").querySelector("[aria-busy]")) return;
  /** @param {string} kind */
  const byKey = (kind) =>
    Object.fromEntries((task?.parameters ?? []).map(({ key }) => [key, field(`${kind}-${key}`).value]));
  const answers = {
    name: field("tool").value,
    description: field("description").value,
    file: field("file").value,
    replace: field("replace").checked,
    names: byKey("name"),
    tries: byKey("try"),
  };
  attempt("build-problem", () => showOutcome($("built"), answers.name, ask(what, { answers })));
}

form.oninput = ({ target }) => {
  const { name, value } = /** @type {HTMLInputElement} */ (target);
  typed[name] = value;
  keepDraft("task", { id: task?.id, typed });
  showDefaults();
};
form.onsubmit = (event) => event.preventDefault();
$("record").onclick = () => request("record", { tab: currentTab()?.id ?? "" });
for (const name of ["stop", "discard", "unpick"]) $(name).onclick = () => request(name);
$("pick").onclick = () => {
  $("picture").scrollIntoView({ block: "nearest" });
  $("keys").focus({ preventScroll: true });
  request("pick");
};
$("add-parameter").onclick = () => {
  request("add_parameter", { value: input("clicked").value });
  input("clicked").value = "";
};
$("try").onclick = () => build("try");
$("save").onclick = () => build("save");
