import "./remote.js";
import { showCalls, showQuestions } from "./activity.js";
import { focusForm, setUpBench, showTool } from "./bench.js";
import { showTask } from "./builder.js";
import { $, button, code, h, input } from "./dom.js";
import { setUpDrafts } from "./drafts.js";
import { examine } from "./findings.js";
import { ask, connect } from "./link.js";
import { takePicture } from "./picture.js";
import { currentTab, showTabs } from "./tabs.js";
import { mark, same, setUpTools, showTools } from "./tools.js";

/** @type {Inspector.Tab[]} */
let tabs = [];
/** @type {Inspector.Question[]} */
let questions = [];
/** The person's last choice. It is shown again whenever the page has it. @type {Inspector.Target | undefined} */
let chosen = JSON.parse(sessionStorage.getItem("tool") ?? "null") ?? undefined;
/** @type {Inspector.Target | undefined} */
let shown;
let kept = 0;
let suggestions = 0;

/** @param {string} mode "tool" or "page" */
function showMode(mode) {
  sessionStorage.setItem("mode", mode);
  input(`mode-${mode}`).checked = true;
  $("page").hidden = $("build").hidden = mode !== "page";
  $("bench").hidden = $("preview").hidden = mode === "page";
  takePicture();
}

/** @param {string} [values] */
function showChosen(values) {
  const tab = currentTab();
  const offered = (tab?.frames ?? []).flatMap(({ tools }) =>
    tools.map(({ name, origin }) => ({ tab: tab?.id ?? "", name, origin })),
  );
  const target = offered.find((each) => same(each, chosen));
  shown = target ?? offered.find((each) => same(each, shown)) ?? offered[0];
  mark(shown);
  return showTool(shown, target && values);
}

/** @param {Inspector.Target | undefined} target */
function keepChoice(target) {
  chosen = target;
  sessionStorage.setItem("tool", JSON.stringify(target ?? null));
}

/** @param {Inspector.Target} target @param {string} [values] */
async function choose(target, enter = false, values = undefined) {
  keepChoice(target);
  if ($("bench").hidden) showMode("tool");
  await showChosen(values);
  if (enter) focusForm();
}

/** @param {Inspector.Browser} browser */
function onTabs(browser) {
  const before = currentTab();
  tabs = browser.tabs;
  showTabs(browser);
  const tab = currentTab();
  if (tab?.id !== before?.id || tab?.url !== before?.url) {
    suggestions++;
    $("choices").replaceChildren();
    $("options").replaceChildren();
  }
  showTools(tab);
  showChosen();
  takePicture();
  examine();
}

$("call").addEventListener("input", () => keepChoice(shown));
$("modes").onchange = ({ target }) => showMode(/** @type {HTMLInputElement} */ (target).value);
for (const id of ["enlarge", "use-page"])
  $(id).onclick = () => {
    showMode("page");
    $("mode-page").focus();
  };
$("refresh").onclick = () => {
  takePicture();
  examine();
};

$("ask").onsubmit = async (event) => {
  event.preventDefault();
  const [tab, mine] = [currentTab()?.id ?? "", ++suggestions];
  $("choices").replaceChildren(h("p", "quiet", "Choosing…"));
  const asking = ask("suggest", { tab, request: input("request").value });
  const { label, choices } = await asking.catch((error) => ({ label: error.message, choices: [] }));
  if (mine !== suggestions) return;
  $("choices").replaceChildren(h("p", "quiet", label));
  for (const { name, label, origin, note, values } of choices) {
    const use = button(label, () => choose({ tab, name, origin }, true, values));
    $("choices").append(h("div", "choice", use, note && h("span", "quiet", note), values && code(values)));
  }
};

setUpTools(choose);
setUpBench();
showMode(sessionStorage.getItem("mode") ?? "tool");
connect((news) => {
  if (news.hello) {
    kept = news.hello.kept;
    setUpDrafts(news.hello.drafts);
    if (news.hello.model) $("suggest").textContent = "Ask the model";
  }
  if (news.tabs) onTabs(news);
  if ("task" in news) showTask(news.task);
  if (news.calls) {
    questions = news.questions;
    showCalls(news.calls, kept);
  }
  if (news.calls?.length || news.task) takePicture();
  showQuestions(questions, tabs);
});
