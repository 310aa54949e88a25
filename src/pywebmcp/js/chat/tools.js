// The tab's tools, through the standard page API alone.

import { getAttribute, hasAttribute, member } from "../dom/members.js";

/** @typedef {{status: "ok" | "failed" | "refused" | "unknown", text: string}} Result */

const MAX_RESULT = 24_000;

/** @param {string} text */
const cut = (text) => (text.length > MAX_RESULT ? `${text.slice(0, MAX_RESULT)}… [CUT]` : text);

/** The newer draft calls it `source`, which is null once the tool's document has gone. @param {ListedTool} tool */
const windowOf = (tool) => (tool.source === undefined ? tool.window : tool.source);

/** The tools by a name that is unique, since frames may repeat one. @param {string[]} fromOrigins */
export async function discover(fromOrigins) {
  const polyfill = new URL("../polyfill.js", import.meta.url).href;
  if (isSecureContext && !document.modelContext) await import(polyfill);
  if (!document.modelContext) throw new Error("WebMCP needs https or localhost.");
  const listed = await document.modelContext.getTools(fromOrigins.length ? { fromOrigins } : {});
  const isOwn = (/** @type {ListedTool} */ tool) => Number(windowOf(tool) === window);
  const wanted = listed.filter((tool) => !tool.annotations?.debugging).sort((a, b) => isOwn(b) - isOwn(a));
  /** @type {Map<string, ListedTool>} */
  const tools = new Map();
  for (const tool of wanted) {
    let name = tool.name;
    for (let n = 2; tools.has(name); n++) name = `${tool.name}_${n}`;
    tools.set(name, tool);
  }
  return tools;
}

/** @param {string} text */
function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** @param {ListedTool} tool */
export function describe({ description, inputSchema }) {
  const schema = typeof inputSchema === "string" ? parsed(inputSchema) : inputSchema;
  return { description, schema: schema?.constructor === Array || typeof schema !== "object" ? null : schema };
}

/** @param {ListedTool} a @param {ListedTool} b */
export function isSame(a, b) {
  const shown = (/** @type {ListedTool} */ tool) =>
    JSON.stringify([tool.name, tool.origin, tool.annotations, describe(tool), !manualForm(tool)]);
  return windowOf(a) !== null && windowOf(a) === windowOf(b) && shown(a) === shown(b);
}

/** The tool's form, if only the person can submit it. @param {ListedTool} tool */
export function manualForm(tool) {
  if (tool.origin !== origin || windowOf(tool) === null) return undefined;
  const forms = (windowOf(tool) ?? window).document.querySelectorAll("form[toolname][tooldescription]");
  const form = [...forms].find((each) => getAttribute(each, "toolname") === tool.name);
  // A script's tool may hold the form's name, but a form's tool has no annotations.
  if (!form || hasAttribute(form, "toolautosubmit") || tool.annotations) return undefined;
  return /** @type {HTMLFormElement} */ (form);
}

/** Gives a function that says whether the form may have been sent since. A page's script may do so on a click.
 * @param {HTMLFormElement} form @param {AbortSignal} signal */
function watchSubmission(form, signal) {
  let sent = false;
  const notice = (/** @type {Event} */ event) => {
    const isButton = (/** @type {any} */ node) => node.form === form && /submit|image/.test(node.type);
    sent ||= event.type === "submit" ? event.target === form : event.composedPath().some(isButton);
  };
  const view = member(form, "ownerDocument").defaultView;
  for (const type of ["submit", "click"]) view.addEventListener(type, notice, { capture: true, signal });
  return () => sent;
}

/** A runtime that drops `consequentialHint` leaves it undefined, so only `false` spares the question.
 * @param {ListedTool} tool */
export function needsApproval(tool) {
  const { consequentialHint, readOnlyHint } = tool.annotations ?? {};
  return consequentialHint ?? !(readOnlyHint || manualForm(tool));
}

/** @param {ListedTool} tool @param {object} input @param {AbortSignal} signal @returns {Promise<Result>} */
export async function execute(tool, input, signal) {
  const context = /** @type {ModelContext} */ (document.modelContext);
  // Arguments were required JSON text before they became an optional object.
  const takesText = context.executeTool.length > 1 || typeof tool.inputSchema === "string";
  const form = manualForm(tool);
  const watching = new AbortController();
  const mayHaveActed = form ? watchSubmission(form, watching.signal) : () => true;
  try {
    const value = await context.executeTool(tool, takesText ? JSON.stringify(input) : input, { signal });
    const text = typeof value === "string" ? value : JSON.stringify(value ?? "The page has moved on.");
    const result = parsed(text);
    if (result?.isError !== true || !Array.isArray(result.content)) return { status: "ok", text: cut(text) };
    const claim = result._meta?.["pywebmcp/status"];
    const words = result.content.map((/** @type {any} */ part) => part?.text ?? "").join("\n");
    return {
      status: ["refused", "unknown"].includes(claim) ? claim : "failed",
      text: cut(words),
    };
  } catch (/** @type {any} */ error) {
    if (signal.aborted && !mayHaveActed())
      return { status: "refused", text: "It was stopped before the form was submitted." };
    if (signal.aborted) return { status: "unknown", text: "It was stopped, and may have taken effect." };
    return { status: "failed", text: cut(`${error?.message ?? error}`) };
  } finally {
    watching.abort();
  }
}
