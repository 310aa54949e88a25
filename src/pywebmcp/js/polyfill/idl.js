// The conversions that WebIDL and the draft apply to arguments.

import { AbortSignal, DOMException, stringify, URL } from "./shared.js";

/** @type {(name: string, message: string) => never} */
export const fail = (name, message) => {
  throw new DOMException(message, name);
};

/** @type {(ok: unknown, member: string) => void} */
export const check = (ok, member) => {
  if (!ok) throw TypeError(`Invalid ${member}`);
};

/** @type {<T>(value: T, member: string) => T} */
export const object = (value, member) => {
  check(value === undefined || Object(value) === value, member);
  return value;
};

/** @type {(value: any, member: string) => any} */
export const dictionary = (value, member) => object(value ?? {}, member);

/** @type {(value: unknown, member: string) => string} */
export const required = (value, member) => {
  check(value !== undefined, member);
  return `${value}`;
};

/** @type {(value: any, member: string) => string[]} */
export const strings = (value = [], member) => [...object(value, member)].map((each) => `${each}`);

/** @type {(value: unknown, member: string) => string} */
export const json = (value, member) => required(stringify(value), member);

/** @type {(value: any) => ToolAnnotations | undefined} */
export const hints = (value) => {
  if (value === undefined) return;
  const given = dictionary(value, "annotations");
  const keys = ["consequentialHint", "debugging", "readOnlyHint", "untrustedContentHint"];
  return Object.fromEntries(keys.map((key) => [key, !!given[key]]));
};

/**
 * A private follower of the signal, whose event the page can neither stop nor fake.
 * @param {AbortSignal} [signal]
 */
export const follow = (signal) => AbortSignal.any(signal === undefined ? [] : [signal]);

/** "null" for an opaque origin and for what is no URL. @param {string} url */
export const originOf = (url) => {
  try {
    const { protocol, origin } = new URL(url);
    return protocol === "file:" ? "file://" : origin;
  } catch {
    return "null";
  }
};

const TRUSTWORTHY = /^(https|wss|file|.+-extension):|\/\/(127(\.\d+){3}|\[::1]|(.+\.)?localhost\.?)(:\d+)?$/;

/** @param {string[]} urls */
export const trustworthy = (urls) =>
  urls
    .map(originOf)
    .map((each) => (TRUSTWORTHY.test(each) ? each : fail("SecurityError", "Insecure origin")));
