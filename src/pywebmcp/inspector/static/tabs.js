// The browser's tabs, the address of the current one, and whether that browser still runs.
import { $, attempt, button, h, input } from "./dom.js";
import { ask } from "./link.js";

/** @type {Inspector.Browser} */
let browser = { tabs: [], current: null, lost: false, notices: [] };
/** The address that is being opened. @type {{url: string} | undefined} */
let opening;
let isEdited = false;
/** A row lasts as long as its tab, so that a redraw cannot take a button from under a press.
 * @type {Map<string, HTMLElement>} */
const rows = new Map();

export const currentTab = () => browser.tabs.find((tab) => tab.id === browser.current);

function showStatus() {
  const isLoading = opening || currentTab()?.loading;
  $("link").textContent = browser.lost && !opening ? "Browser stopped" : isLoading ? "Opening…" : "Live";
  $("link").className = isLoading ? "busy" : browser.lost ? "" : "live";
  $("lost").hidden = !browser.lost;
  if (!isEdited && !opening && !browser.lost)
    input("url").value = currentTab()?.url.replace(/^about:blank$/, "") ?? "";
}

/** A newer address takes the place of one that is still being opened.
 * @param {string} url @param {() => Promise<unknown>} work */
function open(url, work) {
  if (opening?.url === url) return;
  const mine = { url };
  opening = mine;
  showStatus();
  return attempt("trouble", async () => {
    try {
      await work();
      if (opening === mine && input("url").value === url) isEdited = false;
    } catch (error) {
      if (opening === mine) throw error;
    } finally {
      if (opening === mine) opening = undefined;
      if ($("app").inert === false) showStatus();
    }
  });
}

/** @param {string} tab */
function addRow(tab) {
  /** @param {string} text @param {string} name */
  const asking = (text, name) =>
    button(text, () => attempt("trouble", () => ask(name, { tab })), "tab-button");
  const [select, close] = [asking("", "select"), asking("×", "close")];
  select.append(h("b", {}, tab), " ", h("span"));
  close.ariaLabel = `Close ${tab}`;
  const row = h("li", "tab", select, close);
  rows.set(tab, row);
  $("tabs").append(row);
  return row;
}

/** @param {Inspector.Browser} now */
export function showTabs(now) {
  if (now.current !== browser.current && document.activeElement !== $("url")) isEdited = false;
  browser = now;
  showStatus();
  $("notices").textContent = now.notices.join(" ");
  for (const [id, row] of rows) {
    if (now.tabs.some((tab) => tab.id === id)) continue;
    if (row.contains(document.activeElement)) $("new-tab").focus();
    row.remove();
    rows.delete(id);
  }
  for (const { id, url } of now.tabs) {
    const [select] = (rows.get(id) ?? addRow(id)).children;
    Object.assign(select, { title: url, ariaCurrent: `${id === now.current}` });
    select.children[1].textContent = url === "about:blank" ? "New tab" : url.replace(/^https?:\/\//, "");
  }
}

$("url").oninput = () => {
  isEdited = true;
};
$("url").onkeydown = ({ key }) => {
  if (key !== "Escape") return;
  isEdited = false;
  showStatus();
};
$("address").onsubmit = (event) => {
  event.preventDefault();
  const url = input("url").value;
  open(url, () => ask("go", { tab: currentTab()?.id ?? null, url }));
};
$("new-tab").onclick = () => {
  isEdited = false;
  $("url").focus();
  open("about:blank", () => ask("go", { tab: null, url: "about:blank" }));
};
$("restart").onclick = () => open(input("url").value, () => ask("restart", {}));
