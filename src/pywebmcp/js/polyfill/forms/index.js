import { add, hooks, remove } from "../context.js";
import { fire } from "../events.js";
import { failure, nextTask, Set } from "../shared.js";
import { begin, calls, submits } from "./call.js";
import { member } from "../../dom/members.js";
import { fill } from "./fill.js";
import { schemaOf } from "./schema.js";
import { extendSubmission } from "./submission.js";
import { watchDocument } from "./watch.js";

/** @import { Tool } from "../shared.js" */

const UPDATED = "Tool execution cancelled, since tool definition was updated";

/** All that makes a form the tool it is. @param {HTMLFormElement} form @returns {(string | null)[]} */
const definitionOf = (form) => [
  ...["name", "title", "description"].map((key) => member(form, "getAttribute", `tool${key}`)),
  schemaOf(form),
  member(form, "hasAttribute", "toolautosubmit"),
];

/**
 * Keeps the context's tools in step with the document's forms.
 *
 * @returns {() => void} Takes in at once any change that has not been looked at yet.
 */
export function watchForms() {
  /** @type {Map<HTMLFormElement, {tool: Tool, definition: unknown[]}>} */
  const published = new Map();
  let someRefused = false;

  /** @param {HTMLFormElement} form @param {Tool} tool @param {object} input @param {AbortSignal} signal */
  async function run(form, tool, input, signal) {
    function checkStillWanted() {
      signal.throwIfAborted();
      if (published.get(form)?.tool !== tool || !member(form, "isConnected")) throw failure("Abort", UPDATED);
    }
    // Filling takes several microtasks, so calls made together would otherwise mix their values.
    await nextTask();
    checkStillWanted();
    try {
      const automatic = member(form, "hasAttribute", "toolautosubmit");
      const candidates = member(form, "getRootNode").querySelectorAll("button,input");
      const button = [...candidates].find((each) => submits(each, form));
      if (!button && !automatic) {
        throw failure(
"Operation",
          "No submit button was found, but for a form without `toolautosubmit`, there must be a submit button",
        );
      }
      await fill(form, input);
      checkStillWanted();
      calls.get(form)?.giveWay();
      const { answer } = begin(form, button, signal);
      // Filling can make a framework replace the button.
      if (automatic) member(form, "requestSubmit", button?.form === form ? button : undefined);
      else button.focus();
      return answer;
    } finally {
      fire("toolactivated", tool.name);
    }
  }

  /** @param {HTMLFormElement} form @param {any[]} definition */
  function publish(form, definition) {
    const [name, title, description, inputSchema] = definition;
    /** @type {Tool} */
    const tool = {
      name,
      title: title ?? "",
      description,
      inputSchema,
      form: true,
      run: (input, signal) => run(form, tool, input, signal),
    };
    if (add(tool)) published.set(form, { tool, definition });
    else someRefused = true;
  }

  const { flush, invalidate } = watchDocument((forms) => {
    someRefused = false;
    // Those already published go first: they keep their names, or free them for the rest.
    for (const form of new Set([...published.keys(), ...forms])) {
      const old = published.get(form);
      const definition = forms.has(form) ? definitionOf(form) : undefined;
      if (old) {
        if (definition?.every((part, index) => part === old.definition[index])) continue;
        published.delete(form);
        if (calls.get(form)?.cancel(UPDATED) && !definition) nextTask().then(() => fire("toolcancel", old.tool.name));
        remove(old.tool);
      }
      if (definition) publish(form, definition);
    }
  });

  extendSubmission();
  hooks.freed = () => someRefused && invalidate();
  return flush;
}
