/** What a call must not show: the tokens that it sends, and its secret values. @import {Plan, Tool, Values} from "./plan" */
import { encodingFor, urlEncoded } from "./encoding.js";

export const MASK = "********";
/** Shorter text turns up by chance. A wrong mask does more harm in an answer than in an error. */
const [SHORTEST_IN_ERROR, SHORTEST_IN_ANSWER] = [3, 8];

/** The ways in which a URL, JSON or HTML writes a text. @param {string} text */
function spellings(text) {
  const [json, escaped] = [JSON.stringify(text).slice(1, -1), encodeURIComponent(text.toWellFormed())];
  const all = [text, json, json.replaceAll("/", "\\/"), text.replaceAll("&", "&amp;")];
  all.push(escaped, escaped.replaceAll("'", "%27"));
  for (const encoding of ["utf-8", encodingFor()]) {
    try {
      all.push(urlEncoded(new URLSearchParams({ "": text }), encoding).slice(1));
    } catch {
      // That encoding cannot write it, so it was never sent that way.
    }
  }
  return [...new Set(all)];
}

/** @param {string[]} secrets @param {number} shortest */
const longestFirst = (secrets, shortest) =>
  secrets
    .filter((each) => each.length >= shortest)
    .flatMap(spellings)
    .sort((a, b) => b.length - a.length);

/** By the values of their call. @type {WeakMap<Values, Secrets>} */
const byValues = new WeakMap();

/** There are none in a frame or popup. What is said there is masked once it reaches the runner.
 * @param {Values} values */
export const secretsOf = (values) => byValues.get(values);

export class Secrets {
  /** @type {string[]} */ tokens = [];
  /** A later step may need one from an answer, so they are masked only in errors. @type {string[]} */
  csrfTokens = [];

  /** @param {Tool} tool @param {Values} values @param {Plan["secret"]} signs */
  constructor(tool, values, signs) {
    this.parameters = tool.definition.inputSchema.properties;
    this.values = values;
    this.signs = signs;
    byValues.set(values, this);
  }

  /** The same rule as in `core/secrets.py`. @param {string} name */
  isSecret(name, inUrl = false) {
    const words =
      name
        .replace(/(?<=[a-z])(?=[A-Z])/g, " ")
        .match(/\d+|\p{L}+/gu)
        ?.join(" ") ?? "";
    const has = (/** @type {string} */ sign) => new RegExp(sign, "i").test(words);
    const { format, writeOnly } = this.parameters[name] ?? {};
    const named = (has(this.signs.name) && !has(this.signs.notName)) || (inUrl && has(this.signs.inUrl));
    return named || format === "password" || writeOnly === true;
  }

  /** @param {unknown} value @returns {string[]} */
  within(value, secret = false) {
    if (value && typeof value === "object")
      return Object.entries(value).flatMap(([key, each]) => this.within(each, secret || this.isSecret(key)));
    return secret && /string|number/.test(typeof value) ? [`${value}`] : [];
  }

  /** A server may repeat the token that it was sent. @param {string} text */
  outOfAnswer(text) {
    return longestFirst(this.tokens, SHORTEST_IN_ANSWER).reduce(
      (rest, each) => rest.replaceAll(each, MASK),
      text,
    );
  }

  /** @param {string} message */
  outOfError(message) {
    let text = message.replace(/(?<=[?&])([^\s=?&#]+)=[^&#\s"]+/g, (pair, name) =>
      this.isSecret(name, true) ? `${name}=${MASK}` : pair,
    );
    const secrets = [...this.tokens, ...this.csrfTokens, ...this.within(this.values)];
    for (const secret of secrets) if (secret) text = text.replaceAll(JSON.stringify(secret), `"${MASK}"`);
    for (const secret of longestFirst(secrets, SHORTEST_IN_ERROR)) {
      text = text.replaceAll(secret, MASK);
      // A long quotation may have been cut in the middle of it.
      for (let length = Math.min(secret.length, 300); length >= SHORTEST_IN_ERROR; length--)
        text = text.replaceAll(`${secret.slice(0, length)}…`, `${MASK}…`);
    }
    return text;
  }
}
