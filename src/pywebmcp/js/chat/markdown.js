// A model's Markdown as elements. A page's text can steer the model, so nothing here loads or runs anything.

import { Lexer } from "marked";
import { element } from "./elements.js";

/** @import { MarkedToken, Token, Tokens } from "marked" */

const SCHEMES = ["http:", "https:", "mailto:"];
/** @type {Record<string, string>} */
const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\u00a0" };
// CommonMark ends no bold between punctuation and a letter, which is where a Korean particle follows.
const BOLD_BEFORE_CJK = /\*\*([^*\s][^*]*)\*\*(?=[\p{sc=Hangul}\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])/u;

/** @param {string} text */
const decoded = (text) => text.replace(/&(amp|lt|gt|quot|apos|nbsp);/g, (_, name) => ENTITIES[name]);

/** @param {string} text */
const words = (text) =>
  decoded(text)
    .split(BOLD_BEFORE_CJK)
    .map((part, index) => (index % 2 ? element("strong", {}, part) : part));

/** @param {Tokens.Link} token */
function link({ href, tokens, autolink }) {
  const anchor = element("a", { href: autolink ? href : decoded(href) }, ...nodes(tokens));
  if (!SCHEMES.includes(anchor.protocol) || anchor.username || anchor.password) return [...anchor.childNodes];
  if (anchor.origin === origin) return [anchor];
  Object.assign(anchor, { target: "_blank", rel: "noopener noreferrer" });
  // The words of a link can claim any destination.
  const destination = anchor.host || anchor.pathname;
  const isPlain = autolink && anchor.textContent.includes(destination);
  return isPlain ? [anchor] : [anchor, element("small", {}, ` (${destination})`)];
}

/** @param {Tokens.TableCell[]} cells */
const row = (cells) =>
  element(
    "tr",
    {},
    ...cells.map(({ header, align, tokens }) =>
      element(header ? "th" : "td", { className: align ?? "" }, ...nodes(tokens)),
    ),
  );

/** @param {MarkedToken} token @returns {Node | string | (Node | string)[]} */
function node(token) {
  switch (token.type) {
    case "space":
    case "def":
      return [];
    case "text":
      return token.tokens ? nodes(token.tokens) : words(token.text);
    case "escape":
    case "image":
      return token.text;
    case "paragraph":
      return element("p", { dir: "auto" }, ...nodes(token.tokens));
    case "heading": // below the panel's own title
      return element(token.depth < 3 ? "h3" : "h4", { dir: "auto" }, ...nodes(token.tokens));
    case "blockquote":
    case "strong":
    case "em":
      return element(token.type, {}, ...nodes(token.tokens));
    case "del": // a single tilde marks a range, as in 10~11
      return token.raw.startsWith("~~")
        ? element("del", {}, ...nodes(token.tokens))
        : ["~", ...nodes(token.tokens), "~"];
    case "br":
    case "hr":
      return element(token.type, {});
    case "codespan":
      return element("code", {}, token.text);
    case "code":
      return element("pre", {}, token.text);
    case "list":
      return token.ordered
        ? element("ol", { start: token.start, dir: "auto" }, ...nodes(token.items))
        : element("ul", { dir: "auto" }, ...nodes(token.items));
    case "list_item":
      return element("li", {}, ...nodes(token.tokens));
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return element("table", {}, row(token.header), ...token.rows.map(row));
    case "link":
      return link(token);
    default: // HTML is shown as it was written
      return token.block ? element("p", {}, token.raw.trim()) : token.raw;
  }
}

/** @param {Token[]} tokens @returns {(Node | string)[]} */
const nodes = (tokens) => tokens.flatMap((token) => node(/** @type {MarkedToken} */ (token)));

/** The blocks of a text, which may end anywhere. @param {string} text @returns {Node[]} */
export function markdown(text) {
  try {
    return [...element("div", {}, ...nodes(Lexer.lex(text, { gfm: true, breaks: true }))).childNodes];
  } catch {
    // It is nested too deeply for the stack.
    return [element("p", {}, text)];
  }
}
