/**
 * Describes a page's forms, and its fields outside any form. It dispatches no event, and gives
 * no field's value: only the fixed values of options, ticks and buttons, and hidden words of command.
 */
import { elements, isButton, isTick } from "../dom/forms.js";
import { closest, getAttribute } from "../dom/members.js";
import { ariaName, clip, referencedText, wordsOf } from "../dom/names.js";
import { attributeSelector, queryAll, selectorOf } from "../dom/selectors.js";
import { hasVisibleLabel } from "../dom/visibility.js";

/** @typedef {(target: EventTarget) => Record<string, unknown[]>} ListenersOf */

const MAX_FORMS = 50;
const MAX_FIELDS = 500;
const MAX_OPTIONS = 500;
const MAX_TEXT = 200;
const CONTROLS = "input, select, textarea, button";
const HEADINGS = "h1, h2, h3, h4, legend, caption";
const MAIN = ["main", "[role=main]", "#content", "#main", "#main-content", ".content"];
const ERRORS = [".errorlist", ".alert-danger", ".error-message", "#warning", "[aria-invalid=true]"];
const COMMAND = /^_?(action|act|do|op|cmd|command|task|mode|method)$/i;
const TO_DRAW = 2000;

/** @param {unknown} text */
const brief = (text) => clip(text, MAX_TEXT);
/** @param {any} each */
const isShown = (each) => each.checkVisibility() || hasVisibleLabel(each);
/** @param {Node | null | undefined} node */
const words = (node) => (node ? wordsOf(node, "form, output, svg, [aria-hidden=true]") : "");
/** @param {Element} element */
const givenName = (element) => brief(ariaName(element));

/** Old pages label a field by the text or the table cell beside it. @param {any} control */
function neighbour(control) {
  const side = isTick(control) ? "nextSibling" : "previousSibling";
  for (
    let node = control[side];
    node && !node.matches?.(`${CONTROLS}, :has(${CONTROLS}), label[for], br`);
    node = node[side]
  )
    if (brief(words(node))) return brief(words(node));
  return brief(words(control.closest("td, dd")?.previousElementSibling));
}

/** @param {any} control */
const labelOf = (control) =>
  givenName(control) ||
  brief(words(control.labels[0])) ||
  brief(control.placeholder || control.title) ||
  neighbour(control);

/** @param {any[]} group controls of one name @param {string} within @param {any[]} sent */
function describeField(group, within, sent) {
  const [first] = group;
  const original = sent.find((each) => each.name && each.name === first.name);
  // A widget may have moved the options elsewhere.
  const options = original?.options?.length > first.options?.length ? original.options : first.options;
  const grouped = first.type === "radio" || group.length > 1;
  const choices = grouped ? group : [...(options ?? [])].filter((each) => !each.matches(":disabled"));
  const box = first.closest("fieldset, [role=radiogroup], [role=group]");
  const alone = box && queryAll(box, CONTROLS).every((each) => group.includes(each));
  const limits = ["min", "max", "step", "minlength", "maxlength", "pattern"];
  return {
    name: first.name,
    type: first.type,
    served: !!original,
    shown: isShown(first),
    selector:
      first.type === "radio" && first.name
        ? `${within} input${attributeSelector("name", first.name)}`.trim()
        : selectorOf(first, within),
    label: grouped
      ? (alone && (givenName(box) || brief(words(queryAll(box, "legend")[0])))) || ""
      : labelOf(first),
    help: brief(referencedText(first, "aria-describedby")) || brief(first.placeholder),
    autocomplete: getAttribute(first, "autocomplete") ?? "",
    required: group.some((each) => each.required || each.ariaRequired === "true"),
    filled: isTick(first) ? group.some((each) => each.checked) : first.value !== "",
    multiple: first.type === "select-multiple" || (first.type === "checkbox" && grouped),
    limits: Object.fromEntries(
      limits.filter((name) => first.hasAttribute(name)).map((name) => [name, getAttribute(first, name)]),
    ),
    options: (first.type === "checkbox" ? group : choices).slice(0, MAX_OPTIONS).map((each) => ({
      value: each.value,
      label: isTick(each) ? labelOf(each) : brief(each.label),
      selector: isTick(each) ? selectorOf(each, within) : "",
    })),
  };
}

/** The controls of each field. @param {any[]} controls @param {any[]} sent as the server's HTML has them */
function groupsOf(controls, sent) {
  /** An editor or a picker stands in for it. @param {any} each */
  const isReplaced = (each) =>
    each.localName !== "input" &&
    each.nextElementSibling?.matches("div, span") &&
    each.nextElementSibling.checkVisibility() &&
    sent.some((other) => other.name === each.name);
  const usable = controls.filter(
    (each) => !isButton(each) && each.type !== "hidden" && !each.readOnly && !each.matches(":disabled"),
  );
  // A field that is hidden by itself in a visible form is a trap for robots, or belongs to a script.
  const shown = usable.filter(
    (each) => isShown(each) || isReplaced(each) || each.closest("details") || each.type === "password",
  );
  return [...Map.groupBy(shown, (each) => (isTick(each) && each.name ? each.name : each)).values()];
}

/** @param {ListenersOf} listenersOf @param {any} element @param {string[]} types */
const listens = (listenersOf, element, ...types) =>
  types.some((type) => listenersOf(element)[type]?.length) ||
  // React listens at the root, and keeps each element's handlers on the element.
  Object.keys(element).some((key) => key.startsWith("__reactProps") && element[key].onSubmit);

/** The legend or heading that belongs to this form and to no other. @param {Element} root @param {any[]} controls */
function headingOf(root, controls) {
  // One that repeats a field's value names the person's record, not the form.
  const values = controls.filter((each) => !isButton(each) && !isTick(each)).map((each) => brief(each.value));
  const before = queryAll(document, HEADINGS).filter(
    (each) =>
      each.checkVisibility() &&
      each.compareDocumentPosition(controls[0]) & Node.DOCUMENT_POSITION_FOLLOWING &&
      !values.some((value) => value.length > 1 && brief(words(each)).includes(value)),
  );
  const last = before.findLast(
    (each) => each.localName !== "legend" || queryAll(root, "legend").length === 1,
  );
  if (!last) return "";
  const between = new Range();
  between.setStartAfter(last);
  between.setEndBefore(controls[0]);
  const taken = queryAll(document, "form").some((other) => other !== root && between.intersectsNode(other));
  return taken || between.toString().replace(/\s+/g, "").length > MAX_TEXT ? "" : brief(words(last));
}

/** @param {Element} root @param {any[]} controls @param {Document} served @param {ListenersOf} listenersOf */
function describe(root, controls, served, listenersOf) {
  const isForm = root instanceof HTMLFormElement;
  const lasting = selectorOf(root, "", served);
  const twin = isForm && queryAll(served, lasting).find((each) => each instanceof HTMLFormElement);
  const selector = twin ? lasting : selectorOf(root);
  const inside = new Set(queryAll(root, CONTROLS));
  const within = controls.every((each) => inside.has(each)) ? selector : "";
  const buttons = controls.filter((each) => isButton(each) && each.type !== "reset" && isShown(each));
  const sent = twin ? elements(twin) : [];
  const groups = groupsOf(controls, sent);
  const fields = groups.slice(0, MAX_FIELDS).map((group) => describeField(group, within, sent));
  const hidden = controls.filter((each) => each.type === "hidden");
  const action = getAttribute(root, "action") ?? "";
  const target = URL.parse(action || location.href, document.baseURI);
  const visible = controls.filter(isShown);
  return {
    selector,
    is_form: isForm,
    tool_name: getAttribute(root, "toolname") ?? "",
    label: givenName(root) || brief(getAttribute(root, "title")),
    heading: visible.length ? headingOf(root, visible) : "",
    search: !!closest(root, "search, [role=search]"),
    method: (getAttribute(root, "method") ?? "get").toLowerCase(),
    action: target && /^https?:$/.test(target.protocol) ? target.origin + target.pathname.split(";")[0] : "",
    has_action: !/^\s*(#|$)/.test(action),
    hidden: hidden.map((each) => each.name),
    commands: hidden.filter((each) => COMMAND.test(each.name)).map((each) => brief(each.value)),
    served: !!twin && fields.every((each) => each.served || !each.required),
    handled:
      listens(listenersOf, root, "submit") ||
      (!isForm && listens(listenersOf, root, "click")) ||
      buttons.some((each) => listens(listenersOf, each, "click")),
    fields,
    more_fields: groups.length - fields.length,
    buttons: buttons.map((each) => ({
      name: each.name,
      label:
        givenName(each) ||
        brief(each.localName === "input" ? each.value || each.alt : words(each) || each.title),
      selector: selectorOf(each, within, twin ? served : document),
      submits: isForm && each.type !== "button",
      method: (getAttribute(each, "formmethod") ?? "").toLowerCase(),
    })),
  };
}

/** Fields outside any form belong to the nearest box that also has a button. @param {any} field */
function boxOf(field) {
  for (let box = field.parentElement; box && !queryAll(box, "form").length; box = box.parentElement)
    if (queryAll(box, CONTROLS).some(isButton)) return box;
  return field.parentElement;
}

/** @param {ListenersOf} listenersOf */
export default async function survey(listenersOf) {
  // An app may draw its first form after the page has loaded.
  await new Promise((resolve) => {
    const watcher = new MutationObserver(look);
    const finish = () => resolve(watcher.disconnect());
    function look() {
      if (queryAll(document, CONTROLS).some((each) => !isButton(each) || each.form)) finish();
    }
    watcher.observe(document, { childList: true, subtree: true });
    setTimeout(finish, TO_DRAW);
    look();
  });
  const served = await fetch(location.href, { mode: "same-origin", signal: AbortSignal.timeout(10_000) })
    .then((response) => response.arrayBuffer())
    .then((bytes) => Document.parseHTMLUnsafe(new TextDecoder(document.characterSet).decode(bytes)))
    .catch(() => document.implementation.createHTMLDocument());
  const controls = queryAll(document, CONTROLS);
  const loose = controls.filter((each) => !each.form);
  const boxes = Map.groupBy(
    loose.filter((each) => !isButton(each) && isShown(each)),
    boxOf,
  );
  const groups = [
    ...queryAll(document, "form").map((form) => [form, controls.filter((each) => each.form === form)]),
    ...[...boxes].map(([box, fields]) => [
      box,
      [...fields, ...queryAll(box, CONTROLS).filter((each) => isButton(each) && !each.form)],
    ]),
  ];
  return {
    url: location.href,
    errors: ERRORS.filter((each) => !queryAll(document, each).length && !queryAll(served, each).length).join(
      ", ",
    ),
    main: MAIN.find((each) => queryAll(document, each).length === 1) ?? "body",
    frames: queryAll(document, "iframe, frame").length,
    forms: groups.slice(0, MAX_FORMS).map(([root, own]) => describe(root, own, served, listenersOf)),
    more_forms: Math.max(groups.length - MAX_FORMS, 0),
  };
}
