// The timeline, and the questions that wait for the person.
import { $, badge, button, code, h } from "./dom.js";
import { ask } from "./link.js";
import { TO_NOTICE_MS } from "./presses.js";

/** @type {Map<number, HTMLDetailsElement>} */
const rows = new Map();
/** @type {Map<string, HTMLElement>} */
const cards = new Map();
/** @type {Element | null} */
let cameFrom = null;

/** @param {Inspector.Call[]} calls those that are new or changed @param {number} kept */
export function showCalls(calls, kept) {
  for (const call of calls) {
    let row = rows.get(call.id);
    if (!row) {
      row = h("details", {}, h("summary"), h("div", "more"));
      const later = [...rows.keys()].filter((id) => id > call.id);
      const item = h("li", {}, row);
      if (later.length) rows.get(Math.min(...later))?.parentElement?.after(item);
      else $("timeline").prepend(item);
      rows.set(call.id, row);
    }
    const time = new Date(call.at).toLocaleTimeString([], { hourCycle: "h23" });
    const by = call.ours ? "you" : "page or agent";
    row.children[0].replaceChildren(
      badge(call.status),
      h("b", {}, call.tool),
      h("span", "quiet", `${by} · ${time}`),
    );
    const over = typeof call.ms === "number";
    const facts = [call.tab, call.origin, call.reason, over && `${call.ms} ms`].filter(Boolean).join(" · ");
    row.children[1].replaceChildren(
      h("p", "quiet", facts),
      code(call.input),
      call.result ? code(call.result) : "",
    );
    row.nextElementSibling?.remove();
    if (call.ours && call.reason && !over)
      row.after(button("Cancel call", () => ask("cancel", { id: call.id }), "plain"));
  }
  for (const id of [...rows.keys()].sort((a, b) => b - a).slice(kept)) {
    rows.get(id)?.parentElement?.remove();
    rows.delete(id);
  }
  $("call-count").textContent = rows.size ? `${rows.size}` : "";
}

/** @param {string} title @param {(Node | false)[]} content */
const card = (title, ...content) =>
  h(
    "div",
    { className: "card question", role: "group", ariaLabel: title, tabIndex: -1 },
    h("b", {}, title),
    ...content,
  );

/** @param {Inspector.Question} question */
function approval({ id, text, input }) {
  const decline = button("Decline", () => ask("answer", { id, approved: false }));
  const approve = button("Approve", () => ask("answer", { id, approved: true }), "primary");
  return card(text, code(input), h("div", "row", decline, approve));
}

/** @param {string} tab @param {Inspector.Dialog} dialog */
function pageDialog(tab, { id, type, origin, message, default: value }) {
  const field = type === "prompt" && h("input", { value, ariaLabel: "Your answer" });
  /** @param {boolean} accept */
  const answer = (accept) => () => ask("dialog", { tab, id, accept, text: field ? field.value : null });
  const buttons = h(
    "div",
    "row",
    type !== "alert" && button("Dismiss", answer(false)),
    button("OK", answer(true), "primary"),
  );
  return card(
    `${origin} ${type === "alert" ? "says" : "asks"} this in tab ${tab}`,
    code(message || "Leave the page?"),
    field,
    buttons,
  );
}

/** @param {Inspector.Question[]} questions @param {Inspector.Tab[]} tabs */
export function showQuestions(questions, tabs) {
  const now = new Map(questions.map((question) => [question.id, () => approval(question)]));
  for (const { id, dialog } of tabs) if (dialog) now.set(dialog.id, () => pageDialog(id, dialog));
  // Other buttons now move under the pointer, so a click that was meant for the last ones must miss.
  if (now.size !== cards.size || [...now.keys()].some((id) => !cards.has(id)))
    $("questions").animate({ pointerEvents: ["none", "none"] }, TO_NOTICE_MS);
  for (const [id, node] of cards) {
    if (now.has(id)) continue;
    if (node.contains(document.activeElement) && cameFrom instanceof HTMLElement) cameFrom.focus();
    node.remove();
    cards.delete(id);
  }
  for (const [id, make] of now) {
    if (cards.has(id)) continue;
    const node = make();
    cards.set(id, node);
    $("questions").append(node);
    if ($("questions").contains(document.activeElement)) continue;
    cameFrom = document.activeElement;
    node.focus(); // the card and not a button, so that a key meant for the form approves nothing
  }
}
