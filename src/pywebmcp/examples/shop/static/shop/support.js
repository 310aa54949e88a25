// Tells the person when an agent has filled in the support form, and when it has withdrawn.

const form = /** @type {HTMLFormElement} */ (document.getElementById("support"));
const note = /** @type {HTMLElement} */ (document.getElementById("agent-note"));

/** @param {string} type @param {string} state @param {string} text */
function show(type, state, text) {
  // Chromium 150 fires these on the window.
  for (const target of [document.modelContext, window])
    target?.addEventListener(type, (event) => {
      if (Reflect.get(event, "toolName") !== form.getAttribute("toolname")) return;
      form.dataset.agent = state;
      note.textContent = text;
    });
}

// Where the browser has no WebMCP, there is a modelContext only once tools.js has loaded the polyfill.
if (!document.modelContext) await import(`${note.dataset.tools}`);

show(
  "toolactivated",
  "waiting",
  "An agent filled in this form. Check it: nothing is sent until you press Send.",
);
show(
  "toolcancel",
  "cancelled",
  "An agent filled in this form, then withdrew. You can still edit it and send it.",
);

export {};
