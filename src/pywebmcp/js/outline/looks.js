/** What an element looks like, for when its words do not tell it from others. */
import { getAttribute, matches, querySelector, querySelectorAll } from "../dom/members.js";
import { clip } from "../dom/names.js";

const MAX_HINT = 60;
const MAX_PARTS = 8;
const MAX_ICON = 48;
const MIN_ICON = 6;
const ICON_CLASS = /icon|^(fa|bi|mdi|pi|ti|ri)-./i;
const STATE_CLASS =
  /(?:^|[-_])(?<!(?:not|no|non|un)[-_])(selected|checked|active|current|expanded|collapsed|open|pressed)$/i;
const PASSING_CLASS = /hover|focus|ripple/i;
export const SHAPES = "circle, ellipse, rect, polygon, polyline, line, path, image, use, text";

/** @param {Element} element */
const classesOf = (element) => getAttribute(element, "class")?.split(/\s+/).filter(Boolean) ?? [];

/** @param {Element} element */
export const boxOf = (element) => Element.prototype.getBoundingClientRect.call(element);

/** The element and the first few in it. @param {Element} element */
function partsOf(element) {
  const parts = [element];
  for (let at = 0; at < parts.length; at++) {
    let child = parts[at] instanceof HTMLFormElement ? null : parts[at].firstElementChild;
    for (; child && parts.length < MAX_PARTS; child = child.nextElementSibling) parts.push(child);
  }
  return parts;
}

/** `#ff0000` for `rgb(255, 0, 0)`, and nothing for what cannot be seen. @param {string} color */
function colorName(color) {
  if (/^(none|rgba\(.*, 0\))$/.test(color)) return "";
  const channels = /^rgba?\((\d+), (\d+), (\d+)/.exec(color)?.slice(1);
  return channels ? `#${channels.map((each) => Number(each).toString(16).padStart(2, "0")).join("")}` : color;
}

/** @param {string | null | undefined} url */
const fileName = (url) =>
  !url || /^(data|blob):/.test(url) ? "" : (url.split("?")[0].split(/[/#]/).at(-1) ?? "");

/** @param {Element} element */
const stylesOf = (element) => [null, "::before", "::after"].map((part) => getComputedStyle(element, part));

/** @param {CSSStyleDeclaration} style */
const imageIn = (style) =>
  /url\("(.*?)"\)/.exec(`${style.content} ${style.backgroundImage} ${style.maskImage}`)?.[1];

/** @param {Element} element */
function iconName(element) {
  const source = matches(element, "img, use, image, input")
    ? (getAttribute(element, "src") ?? getAttribute(element, "href") ?? getAttribute(element, "xlink:href"))
    : "";
  const classes = classesOf(element).filter(
    (each) => ICON_CLASS.test(each) && !/^(svg-?)?icons?$/i.test(each),
  );
  return fileName(source) || getAttribute(element, "data-icon") || classes.slice(-2).join(" ");
}

/** @param {Element} element */
function drawnName(element) {
  const styles = stylesOf(element);
  const words = styles.map((each) => /^"([^\p{Co}]+)"$/u.exec(each.content)?.[1].trim());
  return styles.map((each) => fileName(imageIn(each))).find(Boolean) ?? words.find(Boolean);
}

/** Such as `(icon: trash.png)`, for an element that has no name. @param {Element} element */
export function hintOf(element) {
  const parts = partsOf(element);
  const first = (/** @type {(part: Element) => string | null | undefined} */ name) =>
    parts.map(name).find(Boolean);
  const icon =
    first((part) => (part.localName === "title" ? part.textContent : getAttribute(part, "title"))) ??
    first(iconName) ??
    first(drawnName);
  const id = getAttribute(element, "id");
  const color = !icon && colorName(getComputedStyle(element).backgroundColor);
  const classes = !icon && !id && first((part) => classesOf(part).slice(0, 3).join(" "));
  const hints = Object.entries({ icon, id: !icon && id, class: classes, color }).filter(([, value]) => value);
  return hints.length
    ? `(${hints.map(([kind, value]) => `${kind}: ${clip(value, MAX_HINT)}`).join(", ")})`
    : "";
}

/** @param {Element} element */
export function isSmall(element) {
  const { width, height } = boxOf(element);
  return Math.min(width, height) >= MIN_ICON && Math.max(width, height) <= MAX_ICON;
}

/** @param {Element} element */
export const isEmpty = (element) =>
  !(element instanceof HTMLFormElement || element.firstElementChild || element.textContent.trim());

/** @param {Element} element */
export function isIcon(element) {
  if (matches(element, "svg, img")) return isSmall(element);
  if (!isEmpty(element) || !isSmall(element)) return false;
  return stylesOf(element).some((each) => imageIn(each) || /^".+"$/.test(each.content));
}

/** A small empty box of one colour. @param {Element} element @param {CSSStyleDeclaration} style */
export const isSwatch = (element, style) =>
  matches(element, ":is(div, span):empty") && !!colorName(style.backgroundColor) && isSmall(element);

/** Such as `class=selected`, where a class names a state. @param {Element} element */
export function stateByClass(element) {
  const states = classesOf(element).flatMap(
    (each) => (!each.includes(":") && STATE_CLASS.exec(each)?.[1]) || [],
  );
  return states.length ? `class=${[...new Set(states)].join(",").toLowerCase()}` : "";
}

/** A text that changes when the element's classes or icons do. @param {Element} element */
export function lookOf(element) {
  let look = "";
  for (const part of partsOf(element)) {
    for (const each of classesOf(part)) if (!PASSING_CLASS.test(each)) look += ` ${each}`;
    if (/^(img|use|path)$/.test(part.localName))
      for (const name of ["src", "href", "xlink:href", "d"])
        look += getAttribute(part, name)?.slice(-40) ?? "";
  }
  return look;
}

/** @param {Element} element */
export function sizeOf(element) {
  const { width, height } = boxOf(element);
  return `size=${Math.round(width)}x${Math.round(height)}`;
}

/** Whether an `<svg>` is more than an icon. @param {Element} svg */
export function isDrawing(svg) {
  const { width, height } = boxOf(svg);
  return Math.min(width, height) > MAX_ICON && !!querySelector(svg, SHAPES);
}

/** @param {Element} svg */
export const countShapes = (svg) => querySelectorAll(svg, SHAPES).length;

/** Its kind, colour and place. Positions count from the top left of the drawing.
 * @param {Element} shape @param {CSSStyleDeclaration} style @param {Element} drawing */
export function describeShape(shape, style, drawing) {
  const [box, origin] = [boxOf(shape), boxOf(drawing)];
  const point = (/** @type {number} */ x, /** @type {number} */ y) =>
    `${Math.round(x - origin.left)},${Math.round(y - origin.top)}`;
  const paint = shape.localName === "line" || style.fill === "none" ? "stroke" : "fill";
  const written = getAttribute(shape, paint) ?? "";
  const isWord =
    /^(?!none|currentcolor|inherit)[a-z]+$/i.test(written) && !getAttribute(shape, "style")?.includes(paint);
  const color = isWord ? written : colorName(style[paint]);
  const kind =
    shape instanceof SVGPolygonElement ? `polygon corners=${shape.points.length}` : shape.localName;
  let place = `center=${point(box.left + box.width / 2, box.top + box.height / 2)} ${sizeOf(shape)}`;
  if (shape instanceof SVGLineElement) {
    const [from, to] = [0, shape.getTotalLength()]
      .map((length) => shape.getPointAtLength(length).matrixTransform(shape.getScreenCTM() ?? undefined))
      .map(({ x, y }) => point(x, y));
    place = `from=${from} to=${to}`;
  }
  return `${kind}${color && matches(shape, SHAPES) ? ` ${paint}=${clip(color, MAX_HINT)}` : ""} ${place}`;
}
