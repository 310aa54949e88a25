import { showCalls, showQuestions } from "./activity.js";
import { focusForm, setUpBench, showTool } from "./bench.js";
import { $, badge, button, code, complain, h, input } from "./dom.js";
import { ask, connect } from "./link.js";
import { mark, setUpTools, showTools } from "./tools.js";

const BETWEEN_LOOKS_MS = 300;
const SHOWN_FINDINGS = 200;

/** @type {Inspector.Tab[]} */
let tabs = [];
/** @type {Inspector.Question[]} */
let questions = [];
/** @type {Inspector.Target | undefined} */
let selected;
let kept = 0;
let lastFindings = "";

const currentTab = () => tabs.find((tab) => tab.id === selected?.tab) ?? tabs[0];

/** Runs work on the current tab, once more afterwards if it was asked for meanwhile.
 * @param {string} place where a failure shows @param {(tab: string) => Promise<void>} work */
function coalesced(place, work) {
  let [busy, wanted] = [false, false];
  return async () => {
    wanted = true;
    if (busy) return;
    for (busy = true; wanted && currentTab(); ) {
      wanted = false;
      await work(currentTab().id).catch((error) => {
        lastFindings = "";
        $(place).replaceChildren(h("p", "quiet", error.message));
      });
      await new Promise((resolve) => setTimeout(resolve, BETWEEN_LOOKS_MS));
    }
    busy = false;
  };
}

const zoom = button("", () => /** @type {HTMLDialogElement} */ ($("large")).showModal());
zoom.title = "Enlarge";

const takePicture = coalesced("picture", async (tab) => {
  if (currentTab().dialog) return;
  const image = h("img", { src: await ask("picture", { tab }), alt: "The page as it looks now" });
  await image.decode();
  if (!zoom.isConnected) $("picture").replaceChildren(zoom);
  zoom.replaceChildren(image);
  $("large").querySelector("img")?.setAttribute("src", image.src);
});

/** @param {Inspector.Finding} finding */
function findingRow({ source, level, id, place, reason, fix }) {
  const summary = h("summary", {}, badge(level), h("b", {}, id), h("span", "quiet", place || source));
  const more = h("div", "more", h("p", {}, reason), h("p", "quiet", `${fix} (webmcp ${source})`));
  return h("details", { open: source === "doctor" }, summary, more);
}

const examine = coalesced("findings", async (tab) => {
  /** @type {Inspector.Finding[]} */
  const findings = await ask("findings", { tab });
  if (JSON.stringify(findings) === lastFindings) return;
  lastFindings = JSON.stringify(findings);
  $("finding-count").textContent = findings.length ? `${findings.length}` : "";
  $("findings").replaceChildren(...findings.slice(0, SHOWN_FINDINGS).map(findingRow));
  if (!findings.length)
    $("findings").append(h("p", "head quiet", badge("ok"), "Doctor and check found nothing."));
  if (findings.length > SHOWN_FINDINGS)
    $("findings").append(h("p", "quiet", "“webmcp check” lists the rest."));
});

function showPage() {
  if (document.activeElement !== $("url")) input("url").value = currentTab()?.url ?? "";
  takePicture();
  examine();
}

/** @param {Inspector.Target | undefined} target @param {string} [values] */
async function select(target, enter = false, values = undefined) {
  const before = currentTab();
  selected = target;
  mark(target);
  if (currentTab() !== before) showPage();
  await showTool(target, values);
  if (enter) focusForm();
}

function onTabs() {
  showTools(tabs);
  const first = tabs.find((tab) => tab.frames.length);
  const tool = first?.frames[0].tools[0];
  const stays = tabs.some((tab) => tab.id === selected?.tab);
  select(stays ? selected : first && tool && { tab: first.id, name: tool.name, origin: tool.origin });
  showPage();
}

$("refresh").onclick = showPage;

$("address").onsubmit = (event) => {
  event.preventDefault();
  complain("trouble");
  ask("go", { tab: currentTab()?.id ?? null, url: input("url").value }).then(
    () => {
      selected = undefined;
      $("tools").focus();
      onTabs();
    },
    (error) => complain("trouble", error),
  );
};

$("ask").onsubmit = async (event) => {
  event.preventDefault();
  const tab = currentTab()?.id ?? "";
  $("choices").replaceChildren(h("p", "quiet", "Choosing…"));
  const { label, choices } = await ask("suggest", { tab, request: input("request").value }).catch(
    (error) => ({
      label: error.message,
      choices: [],
    }),
  );
  $("choices").replaceChildren(h("p", "quiet", label));
  for (const { name, label, origin, note, values } of choices) {
    const use = button(label, () => select({ tab, name, origin }, true, values));
    $("choices").append(h("div", "choice", use, note && h("span", "quiet", note), values && code(values)));
  }
};

setUpTools(select);
setUpBench();
connect((news) => {
  if (news.hello) {
    kept = news.hello.kept;
    if (news.hello.model) $("suggest").textContent = "Ask the model";
  }
  if (news.tabs) {
    tabs = news.tabs;
    onTabs();
  }
  if (news.calls) {
    questions = news.questions;
    showCalls(news.calls, kept);
    if (news.calls.length) takePicture();
  }
  showQuestions(questions, tabs);
});
