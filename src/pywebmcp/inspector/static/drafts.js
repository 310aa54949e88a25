// What is typed in each form. The inspector's process keeps it, so it outlasts a reload.
import { parse } from "./exact.js";
import { ask } from "./link.js";

/** @type {Map<string, string>} */
let drafts = new Map();

/** @param {Record<string, string>} kept */
export function setUpDrafts(kept) {
  drafts = new Map(Object.entries(kept));
}

/** @param {string} key @returns {Inspector.Loose} */
export const draftOf = (key) => parse(drafts.get(key) ?? "null");

/** @param {string} key @param {object} draft */
export function keepDraft(key, draft) {
  const input = JSON.stringify(draft);
  drafts.set(key, input);
  ask("draft", { key, input }).catch(() => {}); // one that is too large lasts until a reload
}
