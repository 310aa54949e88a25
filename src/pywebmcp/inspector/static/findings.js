// What is wrong with the current page, which is also why it has no tools.
import { $, badge, h } from "./dom.js";
import { ask } from "./link.js";
import { currentTab } from "./tabs.js";

const BETWEEN_LOOKS_MS = 300;
const SHOWN_FINDINGS = 200;

/** The page that the findings are about. Each has its own turn, so a stuck one holds up no other.
 * @type {{page?: string, busy?: boolean, wanted?: boolean, shown?: string}} */
let subject = {};

/** @param {Inspector.Finding} finding */
function findingRow({ source, level, id, place, reason, fix }) {
  const summary = h("summary", {}, badge(level), h("b", {}, id), h("span", "quiet", place || source));
  const more = h("div", "more", h("p", {}, reason), h("p", "quiet", `${fix} (webmcp ${source})`));
  return h("details", { open: source === "doctor" }, summary, more);
}

/** @param {string} text */
function say(text) {
  $("finding-count").textContent = "";
  $("findings").replaceChildren(h("p", "quiet", text));
  $("why").textContent = text;
}

/** @param {Inspector.Finding[]} findings */
function show(findings) {
  const why = findings.find((each) => each.source === "doctor");
  $("why").textContent = why ? `${why.reason} ${why.fix}` : "Looking at the page…";
  $("finding-count").textContent = findings.length ? `${findings.length}` : "";
  $("findings").replaceChildren(...findings.slice(0, SHOWN_FINDINGS).map(findingRow));
  if (!findings.length)
    $("findings").append(h("p", "head quiet", badge("ok"), "Doctor and check found nothing."));
  if (findings.length > SHOWN_FINDINGS)
    $("findings").append(h("p", "quiet", "“webmcp check” lists the rest."));
}

/** Looks at the current tab, and once more afterwards if that was asked for meanwhile. */
export async function examine() {
  const tab = currentTab();
  const page = tab ? `${tab.id} ${tab.url}` : "";
  if (page !== subject.page) {
    subject = { page };
    say(tab ? "Looking at the page…" : "No page is open.");
  }
  const mine = subject;
  mine.wanted = true;
  if (!tab || mine.busy) return;
  for (mine.busy = true; mine.wanted && mine === subject; ) {
    mine.wanted = false;
    const found = await ask("findings", { tab: tab.id }).catch((error) => error.message);
    if (mine === subject && JSON.stringify(found) !== mine.shown) {
      mine.shown = JSON.stringify(found);
      if (Array.isArray(found)) show(found);
      else say(found);
    }
    await new Promise((resolve) => setTimeout(resolve, BETWEEN_LOOKS_MS));
  }
  mine.busy = false;
}
