/**
 * Fields and editors, and the text that they show.
 *
 * A code editor often takes its keys in a hidden field, and draws the text elsewhere. That place is its screen.
 */
import { matches } from "./members.js";
import { isVisible } from "./visibility.js";

const UNTYPED = /^(checkbox|radio|submit|reset|button|image|file|hidden)$/;
const SCREEN_LEVELS = 3;
const SCREEN_CANDIDATES = 3000;
const SPACER_HEIGHT = 60;
const FEW_LINES = 5;

/** An `<input>` or a `<textarea>`. @param {Element} element @returns {element is HTMLInputElement} */
export const isPlainField = (element) => element.localName === "input" || element.localName === "textarea";

/** Whether it takes typed text. @param {any} element */
export const takesText = (element) =>
  isPlainField(element) ? !UNTYPED.test(element.type) : !!(element.isContentEditable || element.editContext);

/** @param {Element} field */
function isHidden(field) {
  const { position, opacity, zIndex } = getComputedStyle(field);
  const thin = (/** @type {any} */ each) => Math.min(each.offsetWidth, each.offsetHeight) <= 3;
  const placed = /absolute|fixed/.test(position);
  return placed && (opacity === "0" || Number(zIndex) < 0 || thin(field) || thin(field.parentElement));
}

/** Where a hidden field's text is drawn, and the box around both. The page gives that place a text cursor.
 * @param {any} field @returns {{screen: Element, box: Element} | undefined} */
export function screenOf(field) {
  if (!(field.localName === "textarea" || field.editContext) || !field.parentElement || !isHidden(field))
    return undefined;
  let box = field.parentElement;
  for (let level = 0; box && box !== document.body && level < SCREEN_LEVELS; level++) {
    const screen = [box, ...box.querySelectorAll("div, pre")]
      .slice(0, SCREEN_CANDIDATES)
      .find((each) => getComputedStyle(each).cursor === "text" && !takesText(each) && each.offsetHeight > 3);
    if (screen) return { screen, box };
    box = box.parentElement;
  }
  return undefined;
}

/** The lines on a screen from top to bottom, which need not be their order in the document.
 * @param {Element} screen @returns {{top: number, height: number, nodes: Text[]}[]} */
export function drawnLines(screen) {
  const [walker, range] = [document.createTreeWalker(screen, NodeFilter.SHOW_TEXT), document.createRange()];
  const pieces = [];
  while (walker.nextNode()) {
    const node = /** @type {Text} */ (walker.currentNode);
    const parent = /** @type {Element} */ (node.parentElement);
    const hidden = parent.closest("[aria-hidden=true]");
    const isLineNumber =
      hidden && hidden !== screen && screen.contains(hidden) && /^\d+$/.test(hidden.textContent);
    range.selectNodeContents(node);
    const [{ top, height } = { top: 0, height: 0 }] = range.getClientRects();
    if (height && !isLineNumber && isVisible(parent)) pieces.push({ top, height, node });
  }
  /** @type {ReturnType<typeof drawnLines>} */
  const lines = [];
  for (const { top, height, node } of pieces) {
    const line = lines.findLast((each) => Math.abs(each.top - top) < height / 2);
    if (line) line.nodes.push(node);
    else lines.push({ top, height, nodes: [node] });
  }
  return lines.sort((one, other) => one.top - other.top);
}

/** @param {Element} screen */
function screenText(screen) {
  const lines = drawnLines(screen);
  const pitch = Number.parseFloat(getComputedStyle(lines[0]?.nodes[0].parentElement ?? screen).lineHeight);
  return lines
    .map(({ top, height, nodes }, index) => {
      const below = index ? Math.max(Math.round((top - lines[index - 1].top) / (pitch || height)), 1) : 0;
      return "\n".repeat(Math.min(below, 100)) + nodes.map((each) => each.data).join("");
    })
    .join("");
}

/** One line for each block. `innerText` would add empty lines between paragraphs. @param {Element} editor */
function editorText(editor) {
  const lines = [""];
  const endLine = () => lines.at(-1) && lines.push("");
  /** @param {Element} element */
  function add(element) {
    const keepsSpace = /^(preserve|break-spaces)$/.test(
      getComputedStyle(element).getPropertyValue("white-space-collapse"),
    );
    for (const node of element.childNodes) {
      if (node instanceof Text) {
        const text = keepsSpace ? node.data : node.data.replace(/[ \t\r\n]+/g, " ");
        if (!keepsSpace && text === " " && !lines.at(-1)) continue;
        const [first, ...rest] = text.split("\n");
        lines[lines.length - 1] += first;
        lines.push(...rest);
      } else if (node instanceof Element && node.localName === "br") lines.push("");
      else if (node instanceof Element && !matches(node, "[aria-hidden=true]")) {
        const { display } = getComputedStyle(node);
        const isBlock = !/^(inline|contents|ruby)/.test(display);
        if (display === "none") continue;
        if (isBlock) endLine();
        add(node);
        if (isBlock) endLine();
      }
    }
  }
  add(editor);
  return lines.join("\n").replace(/\n$/, "");
}

/** The text of a field or an editor, as far as it is drawn. @param {any} field @returns {string} */
export function textIn(field) {
  const screen = screenOf(field)?.screen;
  if (!screen && isPlainField(field)) return field.value;
  if (!screen && field.localName === "canvas") return field.editContext.text;
  return (screen ? screenText(screen) : editorText(field))
    .replaceAll("\xa0", " ")
    .replace(/[\u200b\ufeff]/g, "");
}

/** Whether an editor may hold more text than it draws. @param {any} field */
export function isPartlyDrawn(field) {
  const place = screenOf(field);
  if (!place) {
    // An empty block stands in for the lines that are left out.
    const spacers = isPlainField(field) ? [] : [...field.querySelectorAll("div:empty")];
    return spacers.some((each) => each.offsetHeight > SPACER_HEIGHT);
  }
  const [lines, box] = [drawnLines(place.screen), place.box.getBoundingClientRect()];
  const isScrolled = place.screen.getBoundingClientRect().top < box.top - 1;
  const last = lines.at(-1);
  return isScrolled || (!!last && lines.length >= FEW_LINES && last.top + 4 * last.height > box.bottom);
}
