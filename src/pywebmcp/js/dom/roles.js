/**
 * The two roles of an element: its ARIA role, such as `spinbutton`, and the word that the outline
 * prints, such as `number`. An adapter may use either, and `adapters/roles.py` lists both kinds.
 */
import { getAttribute, hasAttribute, matches, tagOf } from "./members.js";
import { ancestorsOf } from "./shadow.js";
import { isScrollable } from "./visibility.js";

/** The first selector that matches decides. */
const IMPLIED = Object.entries({
  button: "button, summary, input:is([type=button], [type=submit], [type=reset], [type=image])",
  link: ":is(a, area)[href]",
  checkbox: "input[type=checkbox]",
  radio: "input[type=radio]",
  slider: "input[type=range]",
  spinbutton: "input[type=number]",
  listbox: "datalist, select[multiple], select[size]:not([size='0'], [size='1'])",
  combobox: "select, input[list]",
  searchbox: "input[type=search]",
  textbox: "textarea, input:not([type=hidden], [type=file]), [contenteditable]:read-write",
  heading: "h1, h2, h3, h4, h5, h6",
  list: "ul, ol, menu",
  listitem: "li",
  row: "tr",
  rowgroup: "thead, tbody, tfoot",
  rowheader: "th[scope^=row]",
  columnheader: "th",
  cell: "td",
  group: "fieldset, details, optgroup",
  img: "img:not([alt=''])",
  navigation: "nav",
  complementary: "aside",
  banner: "header:not(:is(main, article, aside, nav, section) *)",
  contentinfo: "footer:not(:is(main, article, aside, nav, section) *)",
  region: "section",
  paragraph: "p",
  term: "dt, dfn",
  definition: "dd",
  separator: "hr",
  status: "output",
  progressbar: "progress",
});
const AS_TAGGED = /^(article|caption|dialog|figure|form|main|math|meter|option|search|table)$/;

/** @param {Element} element */
export const ariaRole = (element) =>
  getAttribute(element, "role")?.trim().toLowerCase().split(/\s+/)[0] ||
  (IMPLIED.find(([, css]) => matches(element, css))?.[0] ?? AS_TAGGED.exec(element.localName)?.[0] ?? "");

/** Whether some tag has this ARIA role by itself. @param {string} role */
export const isImpliedRole = (role) => AS_TAGGED.test(role) || IMPLIED.some(([name]) => name === role);

/** @param {string} text */
const pairs = (text) =>
  new Map(text.split(/\s+/).map((each) => [each.split(":")[0], each.split(":").at(-1) ?? ""]));
const TAGS = pairs(`button summary:button select textarea:textbox iframe:frame frame form dialog main
  nav:navigation aside:complementary table tr:row li:item fieldset:group img svg:img
  h1 h2 h3 h4 h5 h6 progress:progressbar meter s:struck del:struck canvas video audio object embed`);
const INPUTS = pairs(`checkbox radio range:slider submit:button reset:button button image:button file
  number date time month week color datetime-local search:searchbox`);
export const ACTIVE =
  pairs(`link button select textbox searchbox checkbox radio switch slider spinbutton combobox
  option tab menuitem menuitemcheckbox menuitemradio treeitem clickable scrollable frame`);
const LANDMARK = /^(banner|contentinfo)$/;
const SILENT = /^(none|presentation|generic|list|paragraph|rowgroup|cell|doc-.*)$/;

/** @param {any} element @param {CSSStyleDeclaration} style @param {boolean} pointed its parent has a pointer cursor
 * @returns {string} */
export function outlineRole(element, style, pointed) {
  const tag = tagOf(element);
  const given = getAttribute(element, "role")?.trim().split(" ")[0];
  if (given && !SILENT.test(given) && TAGS.get(tag) !== "frame") return given;
  if (tag === "input") return INPUTS.get(element.type) ?? "textbox";
  if (tag === "a" && hasAttribute(element, "href")) return "link";
  const mayEdit = tag === "body" || hasAttribute(element, "contenteditable");
  if (tag !== "form" && (element.editContext || (mayEdit && element.isContentEditable))) return "textbox";
  const role =
    TAGS.get(tag) ??
    (tag === "header" || tag === "footer" ? (LANDMARK.exec(ariaRole(element))?.[0] ?? "") : "");
  if (ACTIVE.has(role)) return role;
  const points = style.cursor === "pointer" && !pointed && !element.control?.checkVisibility?.();
  if (points || hasAttribute(element, "onclick") || getAttribute(element, "tabindex") === "0")
    return "clickable";
  return isScrollable(element, style) ? "scrollable" : role;
}

/** For one element, outside a walk of the document. @param {Element} element @param {string} role */
export function hasOutlineRole(element, role) {
  const parent = ancestorsOf(element)[1];
  const pointed = !!parent && getComputedStyle(parent).cursor === "pointer";
  return outlineRole(element, getComputedStyle(element), pointed).toLowerCase() === role;
}
