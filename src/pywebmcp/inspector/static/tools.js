// The list of tools. It is one tab stop however long it is.
import { $, badge, h, input } from "./dom.js";

/** @type {Inspector.Tab | undefined} */
let tab;
/** @type {{target: Inspector.Target, node: HTMLElement}[]} */
let rows = [];
/** @type {Inspector.Target | undefined} */
let selected;
let drawn = "";

/** @param {Inspector.Target | undefined} a @param {Inspector.Target | undefined} b */
export const same = (a, b) => a?.tab === b?.tab && a?.name === b?.name && a?.origin === b?.origin;

const position = () => rows.findIndex((row) => same(row.target, selected));

/** @param {Inspector.Target | undefined} target */
export function mark(target) {
  selected = target;
  const [list, row] = [$("tools"), rows[position()]?.node];
  list.querySelector("[aria-selected=true]")?.setAttribute("aria-selected", "false");
  list.setAttribute("aria-activedescendant", row?.id ?? "");
  row?.setAttribute("aria-selected", "true");
}

/** @param {Inspector.Tab | undefined} now */
export function showTools(now) {
  const words = input("filter").value.toLowerCase().split(/\s+/);
  const state = JSON.stringify([now?.id, now?.frames, words]);
  if (state === drawn) return;
  [tab, rows, drawn] = [now, [], state];
  const groups = [];
  let total = 0;
  for (const frame of tab?.frames ?? []) {
    const where = `${frame.top ? "page" : "frame"} · ${frame.origin.replace("http://", "")}`;
    const group = h(
      "div",
      { role: "group", ariaLabel: where },
      h("p", { className: "where", title: where }, where),
    );
    total += frame.tools.length;
    for (const { name, label, origin, description, hints } of frame.tools) {
      const text = `${name} ${description} ${hints} ${origin}`.toLowerCase();
      if (!words.every((word) => text.includes(word))) continue;
      const head = h("div", "head", h("b", {}, label), ...hints.map(badge));
      const node = h(
        "div",
        { role: "option", id: `tool-${rows.length}` },
        head,
        h("p", "quiet", description),
      );
      rows.push({ target: { tab: tab?.id ?? "", name, origin }, node });
      group.append(node);
    }
    if (group.children.length === 1) group.append(h("p", "quiet none", "No match"));
    groups.push(group);
  }
  if (!groups.length) groups.push(h("p", "quiet none", "No tools"));
  $("tools").replaceChildren(...groups);
  $("tool-count").textContent = rows.length === total ? `${total}` : `${rows.length} of ${total}`;
  mark(selected);
}

/** @param {(target: Inspector.Target, enter?: boolean) => void} select */
export function setUpTools(select) {
  const [list, filter] = [$("tools"), input("filter")];
  /** @param {number} to */
  function move(to, enter = false) {
    const row = rows[Math.max(0, Math.min(to, rows.length - 1))];
    if (!row) return;
    row.node.scrollIntoView({ block: "nearest" });
    select(row.target, enter);
  }
  filter.oninput = () => showTools(tab);
  filter.onkeydown = (event) => {
    if (event.isComposing || !["ArrowDown", "Enter"].includes(event.key)) return;
    event.preventDefault();
    list.focus();
    move(0, event.key === "Enter");
  };
  list.onclick = ({ target }) => {
    const at = rows.findIndex((row) => row.node.contains(/** @type {Node} */ (target)));
    if (at >= 0) move(at);
  };
  list.onkeydown = (event) => {
    const steps = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: 10,
      PageUp: -10,
      Home: -Infinity,
      End: Infinity,
      Enter: 0,
    };
    if (!Object.hasOwn(steps, event.key)) return;
    event.preventDefault();
    move(position() + Reflect.get(steps, event.key), event.key === "Enter");
  };
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || /** @type {Element} */ (event.target).matches("input, textarea, select")) return;
    event.preventDefault();
    filter.focus();
    filter.select();
  });
}
