// The entry of /webmcp/form.js. It keeps what a tool's form tells the person true.

import { getAttribute, querySelector, removeAttribute, setAttribute } from "../dom/members.js";

const STATE = "data-webmcp-agent";
const NOTICES = {
  waiting: "An agent filled in this form. Check it: nothing is sent until you send it.",
  // Some agents take their values back and some leave them, so this says nothing of the values.
  cancelled: "The agent withdrew. Nothing was sent.",
};

/** @param {Element} form @param {keyof typeof NOTICES} [state] */
function show(form, state) {
  if (state) setAttribute(form, STATE, state);
  else removeAttribute(form, STATE);
  const notice = querySelector(form, "[data-webmcp-notice]");
  notice?.replaceChildren(state ? (notice.getAttribute(`data-${state}`) ?? NOTICES[state]) : "");
}

/** An error is about the value that was sent, so it goes when that value changes.
 * @param {Element} form @param {Element} control */
function dropErrors(form, control) {
  const invalid = control.closest("[aria-invalid=true]");
  if (!invalid) return;
  invalid.removeAttribute("aria-invalid");
  // A group of boxes is described as a whole.
  const described = control.closest("[aria-describedby]") ?? control;
  const ids = described.getAttribute("aria-describedby")?.split(/\s+/) ?? [];
  for (const id of ids) if (/[-_]error$/.test(id)) document.getElementById(id)?.remove();
  const item = querySelector(form, `.webmcp-alert li:has([href="#${CSS.escape(described.id)}"])`);
  (item?.matches(":only-child") ? item.closest(".webmcp-alert") : item)?.remove();
}

addEventListener("input", ({ target }) => {
  const form = target instanceof Element && target.closest("form[toolname]");
  if (!form) return;
  dropErrors(form, target);
  if (getAttribute(form, STATE) === "cancelled") show(form);
});

for (const type of ["submit", "reset"])
  addEventListener(type, ({ target }) => target instanceof HTMLFormElement && show(target));

if (isSecureContext && !document.modelContext) await import(new URL("polyfill.js", import.meta.url).href);

/** @param {Event} event */
function onAgent(event) {
  const name = CSS.escape(Reflect.get(event, "toolName"));
  const form = document.querySelector(`form[toolname="${name}"]:not([toolautosubmit])`);
  if (!form) return;
  if (event.type === "toolactivated") show(form, "waiting");
  else if (getAttribute(form, STATE)) show(form, "cancelled");
}

// Chromium 150 fires these on the window.
for (const target of [document.modelContext, window])
  for (const type of ["toolactivated", "toolcancel"]) target?.addEventListener(type, onAgent);
