/** Reading the token that a page keeps for its own requests. @import {Token} from "./plan" */
import { Drift, Fault, quote } from "./faults.js";
import { evaluate } from "./query.js";

/** @param {string} name */
export function cookieValue(name) {
  const pair = document.cookie.split("; ").find((each) => each.startsWith(`${name}=`));
  const value = pair?.slice(name.length + 1);
  try {
    return value && decodeURIComponent(value);
  } catch {
    return value;
  }
}

/** @param {Token} source */
function kept({ local_storage, session_storage, cookie, css = "", attribute }) {
  if (local_storage) return localStorage.getItem(local_storage);
  if (session_storage) return sessionStorage.getItem(session_storage);
  if (cookie) return cookieValue(cookie);
  const element = document.querySelector(css);
  if (attribute) return element?.getAttribute(attribute);
  return element?.getAttribute("content") ?? element?.getAttribute("value") ?? element?.textContent;
}

/** The parser's own error would quote the text. @param {string} text */
function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** No error quotes what the page keeps. @param {Token} source @returns {string} */
export function pageToken(source) {
  const where = Object.entries(source)
    .filter(([key]) => /storage|cookie|css/.test(key))
    .map(([key, name]) => `${key} ${quote(name)}`);
  const text = kept(source)?.trim() ?? "";
  const json = parsed(text);
  if (text && source.pick && json === undefined) throw new Drift(`${where} does not hold JSON`);
  const inJson = /^(["[{]|null$)/.test(text) && json !== undefined;
  const token = source.pick ? evaluate(source.pick.tree, json ?? null) : inJson ? json : text;
  // An app that signs out by storing `undefined` leaves that word behind.
  if (!token || token === "undefined") {
    const at = source.pick ? ` at ${quote(source.pick.text)}` : "";
    throw new Fault(`${where} holds no token${at}, so the site needs a sign-in`, { signIn: true });
  }
  if (typeof token !== "string" || !/^[ -~]+$/.test(token))
    throw new Drift(
      `${where} holds something other than a token. If it is JSON, \`pick\` must find the token`,
    );
  return token;
}
