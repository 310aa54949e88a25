/** Putting arguments into a step, as data. @import {Scope, Tool, Values} from "./plan" */
import { encodingFor, withQueryIn } from "./encoding.js";
import { Fault, quote } from "./faults.js";
import { MASK, secretsOf } from "./secrets.js";

const PLACEHOLDER = /\$(?:\$|([A-Za-z_]\w*)|\{([A-Za-z_]\w*(?:\.\w+)*)\})/g;
const ALONE = /^\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*(?:\.\w+)*)\})$/;
/** What `adapters/yaml_source.py` puts before the JSON of a value that has the tag `!json`. */
const JSON_TAG = "\0json";

/** @param {string} path @param {Values} values @returns {any} */
export const lookUp = (path, values) =>
  path.split(".").reduce((at, key) => (at != null && Object.hasOwn(at, key) ? at[key] : undefined), values);

/** @param {unknown} value */
export const asText = (value) => (typeof value === "object" ? JSON.stringify(value) : String(value));

/** @param {string} template @param {Values} values @returns {string | undefined} */
const jsonText = (template, values) =>
  JSON.stringify(data(JSON.parse(template.slice(JSON_TAG.length)), values));

/** For an error: the template with the values that are no secret. @param {string} template @param {Values} values */
export const shown = (template, values) =>
  template.replace(JSON_TAG, "").replace(PLACEHOLDER, (all, bare, braced) => {
    if (all === "$$") return "$";
    /** @type {string} */
    const path = bare ?? braced;
    if (path.split(".").some((name) => secretsOf(values)?.isSecret(name))) return MASK;
    return asText(lookUp(path, values) ?? all);
  });

/** @param {string} template @param {Values} values @param {(text: string) => string} [encode] */
export function text(template, values, encode = String) {
  if (template.startsWith(JSON_TAG)) return encode(jsonText(template, values) ?? "null");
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
    if (template.startsWith(JSON_TAG)) return jsonText(template, values);
    const alone = ALONE.exec(template);
    return alone ? lookUp(alone[1] ?? alone[2], values) : text(template, values);
  }
  if (Array.isArray(template))
    return template.map((each) => data(each, values)).filter((each) => each !== undefined);
  if (template === null || typeof template !== "object") return template;
  const entries = Object.entries(template).map(([key, each]) => [key, data(each, values)]);
  return Object.fromEntries(entries.filter(([, each]) => each !== undefined));
}

/** @param {string} template @param {Scope} scope @param {(url: URL, tool: Tool) => URL} check */
export function address(template, { tool, values }, encoding = encodingFor(), check = sameOrigin) {
  const alone = ALONE.exec(template);
  const name = alone && (alone[1] ?? alone[2]).split(".")[0];
  const kept = name && !Object.hasOwn(tool.definition.inputSchema.properties, name);
  if (name && tool.base && tool.definition.inputSchema.properties[name]?.format === "uri-reference") {
    const url = URL.parse(withQueryIn(text(template, values), encoding), tool.base);
    if (url?.href.startsWith(tool.base) && !/%2f|%5c/i.test(url.pathname)) return check(url, tool);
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
  const base = tool.base?.startsWith(`${location.origin}/`) ? tool.base : location.href;
  const url = URL.parse(written, base);
  if (!url) throw new Fault(`${quote(shown(template, values))} is not a URL`);
  return check(url, tool);
}

/** @param {URL} url */
export const isOwn = (url) => url.origin === location.origin && url.protocol === location.protocol;

/** For an error. @param {URL} url */
export const shownUrl = (url) =>
  (isOwn(url) ? "" : `${url.protocol}//${url.host}`) + url.pathname + url.search;

/** @param {URL} url */
function sameOrigin(url) {
  if (isOwn(url)) return url;
  throw new Fault(
    `${quote(shownUrl(url))} is not on ${location.origin}, and steps stay on the page's origin`,
  );
}

/** Where a request may go. @param {URL} url @param {Tool} tool */
export function reachable(url, { origins, barred }) {
  if (isOwn(url)) return url;
  if (!/^https?:$/.test(url.protocol) || !origins.includes(url.origin))
    throw new Fault(
      `${quote(shownUrl(url))} is not on ${location.origin}, nor on an origin under \`origins\` in the adapter`,
    );
  if (barred?.includes(url.origin))
    throw new Fault(`the person's settings do not let it reach ${url.origin}`);
  return url;
}
