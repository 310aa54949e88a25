/** Queries and forms in a page's encoding, such as EUC-KR. */
import { Fault, quote } from "./faults.js";

/** @type {Map<string, Map<string, string>>} */
const tables = new Map();

/** The encoding in which a page of this one sends text. @param {string} [label] */
export function encodingFor(label = document.characterSet) {
  if (/^(utf-?(8|16)|unknown)/i.test(label)) return "utf-8";
  try {
    return new TextDecoder(label).encoding;
  } catch {
    throw new Fault(`${quote(label)} is no encoding. Give one such as utf-8 or euc-kr`);
  }
}

/** `TextEncoder` knows only UTF-8, so the decoder is asked what each byte and each pair of bytes means.
 * @param {string} encoding */
function escapes(encoding) {
  const [decoder, found] = [new TextDecoder(encoding), new Map()];
  for (let code = 0; code <= 0xffff; code = code === 0xff ? 0x8000 : code + 1) {
    const bytes = code > 0xff ? [code >> 8, code & 0xff] : [code];
    const char = decoder.decode(Uint8Array.from(bytes));
    if (!found.has(char))
      found.set(char, bytes.map((byte) => `%${byte.toString(16).padStart(2, "0")}`).join(""));
  }
  found.delete("\ufffd");
  return found;
}

/** @param {string} char @param {string} encoding */
function escaped(char, encoding) {
  if (!tables.has(encoding)) tables.set(encoding, escapes(encoding));
  return tables.get(encoding)?.get(char);
}

/** A browser would send `&#127861;` for such a character, which is other text than was given.
 * @param {string} char @param {string} encoding @returns {never} */
function refuse(char, encoding) {
  throw new Fault(
    `the text is sent as ${encoding}, which has no ${quote(char)}. ` +
      "If the server reads UTF-8, put `encoding: utf-8` beside the step",
  );
}

/** @param {URLSearchParams} pairs @param {string} encoding */
export function urlEncoded(pairs, encoding) {
  if (encoding === "utf-8") return `${pairs}`;
  /** @param {string} text */
  const encode = (text) =>
    text.replace(/[^\w.*-]/gu, (char) => escaped(char, encoding) ?? refuse(char, encoding));
  return [...pairs].map((pair) => pair.map(encode).join("=")).join("&");
}

/** Escapes a URL's query. Its path and fragment are always UTF-8, which `URL` sees to.
 * @param {string} url @param {string} encoding @param {(char: string, encoding: string) => string} [missing] */
export function withQueryIn(url, encoding, missing = refuse) {
  if (encoding === "utf-8") return url;
  return url.replace(
    /^([^?#]*\?)([^#]*)/,
    (_, path, /** @type {string} */ query) =>
      path + query.replace(/\P{ASCII}/gu, (char) => escaped(char, encoding) ?? missing(char, encoding)),
  );
}

/** A URL in a page's markup, as the browser resolves it.
 * @param {string} url @param {string} base @param {string} encoding */
export const linked = (url, base, encoding) =>
  URL.parse(
    withQueryIn(url, encoding, (char) => `%26%23${char.codePointAt(0)}%3B`),
    base,
  );

/** @param {string} text @param {string} encoding */
export function percentDecoded(text, encoding) {
  // A character's second byte may be written as a letter, so the text is decoded as a whole.
  const bytes = (text.match(/%[\da-f]{2}|./gis) ?? []).map((each) =>
    each.length > 1 ? Number.parseInt(each.slice(1), 16) : each.charCodeAt(0),
  );
  return new TextDecoder(encoding).decode(Uint8Array.from(bytes));
}
