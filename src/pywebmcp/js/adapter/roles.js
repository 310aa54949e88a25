/** The ARIA role that an element has, given or by its tag. */

// A field can hide its form's methods.
const { getAttribute, matches } = Element.prototype;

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
export const roleOf = (element) =>
  getAttribute.call(element, "role")?.trim().toLowerCase().split(/\s+/)[0] ||
  (IMPLIED.find(([, css]) => matches.call(element, css))?.[0] ??
    AS_TAGGED.exec(element.localName)?.[0] ??
    "");
