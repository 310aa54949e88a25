// The panel's words in the page's language. As in gettext, the English text is the key.

import korean from "./ko.json";

/** @typedef {(english: string, values?: Record<string, unknown>) => string} Translate */

/** What a person is told. `message` is English, with a `{name}` for each of `values`. */
export class Notice extends Error {
  /** @param {string} message @param {Record<string, unknown>} values */
  constructor(message, values) {
    super(message);
    this.values = values;
  }
}

/** @param {Element} host @returns {[string, string][]} */
function sitesWords(host) {
  try {
    const words = JSON.parse(host.getAttribute("words") ?? "{}");
    if (words?.constructor === Object && Object.values(words).every((each) => typeof each === "string"))
      return Object.entries(words);
  } catch {
    // Reported below.
  }
  console.error(
    '<webmcp-chat> ignores its "words". Give it a JSON object of texts, like {"Send": "Senden"}.',
  );
  return [];
}

/** @param {Element} host @returns {Translate} */
export function translator(host) {
  const language = (host.closest("[lang]") ?? document.documentElement).getAttribute("lang") ?? "";
  const words = new Map([...Object.entries(/^ko\b/i.test(language) ? korean : {}), ...sitesWords(host)]);
  return (english, values = {}) =>
    (words.get(english) || english).replace(/\{(\w+)\}/g, (whole, name) =>
      Object.hasOwn(values, name) ? `${values[name]}` : whole,
    );
}
