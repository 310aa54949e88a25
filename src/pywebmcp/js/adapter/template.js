/** Putting arguments into a step, as data. @import {Scope, Values} from "./plan" */
import { encodingFor, withQueryIn } from "./encoding.js";
import { Fault, quote } from "./faults.js";

const PLACEHOLDER = /\$(?:\$|([A-Za-z_]\w*)|\{([A-Za-z_]\w*(?:\.\w+)*)\})/g;
const ALONE = /^\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*(?:\.\w+)*)\})$/;

/** @param {string} path @param {Values} values @returns {any} */
export const lookUp = (path, values) =>
  path.split(".").reduce((at, key) => (at != null && Object.hasOwn(at, key) ? at[key] : undefined), values);

/** @param {unknown} value */
export const asText = (value) => (typeof value === "object" ? JSON.stringify(value) : String(value));

/** @param {string} template @param {Values} values @param {(text: string) => string} [encode] */
export function text(template, values, encode = String) {
  return template.replace(PLACEHOLDER, (all, bare, braced) => {
    if (all === "$$") return "$";
    const value = lookUp(bare ?? braced, values);
    if (value == null) throw new Fault(`${all} has no value`);
    return encode(asText(value));
  });
}

/** A placeholder alone keeps its type, and one with no value leaves its key out.
 * @param {any} template @param {Values} values @returns {any} */
export function data(template, values) {
  if (typeof template === "string") {
    const alone = ALONE.exec(template);
    return alone ? lookUp(alone[1] ?? alone[2], values) : text(template, values);
  }
  if (Array.isArray(template))
    return template.map((each) => data(each, values)).filter((each) => each !== undefined);
  if (template === null || typeof template !== "object") return template;
  const entries = Object.entries(template).map(([key, each]) => [key, data(each, values)]);
  return Object.fromEntries(entries.filter(([, each]) => each !== undefined));
}

/** @param {string} template @param {Scope} scope */
export function address(template, { tool, values }, encoding = encodingFor()) {
  const alone = ALONE.exec(template);
  const name = alone && (alone[1] ?? alone[2]).split(".")[0];
  const kept = name && !Object.hasOwn(tool.definition.inputSchema.properties, name);
  if (name && tool.base && tool.definition.inputSchema.properties[name]?.format === "uri-reference") {
    const url = URL.parse(withQueryIn(text(template, values), encoding), tool.base);
    if (url?.href.startsWith(tool.base) && !/%2f|%5c/i.test(url.pathname)) return sameOrigin(url);
    throw new Fault(`${name} must be a URL below ${tool.base}`);
  }
  /** @param {string} each */
  const escaped = (each) => each.replace(/\p{ASCII}+/gu, encodeURIComponent);
  const written = withQueryIn(text(template, values, kept ? String : escaped), encoding);
  // No encoding keeps "." and ".." from climbing the path, or an empty segment from naming its parent.
  const odd = (/** @type {string} */ url) =>
    url
      .split(/[?#]/)[0]
      .split("/")
      .filter((each) => /^\.{0,2}$/.test(each)).length;
  if (!kept && odd(written) > odd(template))
    throw new Fault('an argument in a URL\'s path cannot be empty, "." or ".."');
  return sameOrigin(
    new URL(written, tool.base?.startsWith(`${location.origin}/`) ? tool.base : location.href),
  );
}

/** @param {URL} url */
export function sameOrigin(url) {
  if (url.origin === location.origin && url.protocol === location.protocol) return url;
  throw new Fault(`${quote(url.href)} is not on ${location.origin}, and steps stay on the page's origin`);
}
