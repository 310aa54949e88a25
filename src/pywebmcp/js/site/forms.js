// Answers an agent that submits one of `site.form`'s forms, without leaving the page.

import { getAttribute, hasAttribute } from "../dom/members.js";
import { conclude, userKnown } from "./list.js";
import { finishUpdate } from "./page.js";
import { KEY, post, STATUS } from "./request.js";
import { USER, user } from "./user.js";

/** @param {HTMLFormElement} form */
async function send(form) {
  const field = /** @type {HTMLInputElement | null} */ (form.querySelector(`[name=${KEY}]`));
  if (field) field.value ||= crypto.randomUUID();
  const key = field?.value;
  const body = new URLSearchParams(/** @type {any} */ (new FormData(form)));
  body.delete(USER);
  await userKnown();
  // Attributes, since a field called `action` hides the property.
  const reply = await post(`${getAttribute(form, "action")}`, body, key);
  if (field && reply.error?._meta[STATUS] !== "unknown") field.value = crypto.randomUUID();
  form.querySelector("[role=status]")?.replaceChildren(reply.error?.content[0].text ?? "Done.");
  const name = `${getAttribute(form, "toolname")}`;
  const answer = await conclude(name, Object.fromEntries(body), reply, key, form);
  finishUpdate();
  return answer;
}

export function answerForms() {
  // The browser itself sends a person's submission, so that cannot have the header.
  addEventListener("formdata", (event) => {
    if (user && hasAttribute(/** @type {Element} */ (event.target), "data-webmcp-form"))
      /** @type {FormDataEvent} */ (event).formData.set(USER, user);
  });
  addEventListener("submit", (event) => {
    const form = /** @type {HTMLFormElement} */ (event.target);
    if (!event.agentInvoked || event.defaultPrevented || !hasAttribute(form, "data-webmcp-form")) return;
    event.preventDefault();
    event.respondWith?.(send(form));
  });
}
