/**
 * Describes a page's forms, and its fields outside any form. It dispatches no event, and gives
 * no field's value: only the fixed values of options, ticks and buttons, and hidden words of command.
 *
 * @param {(target: EventTarget) => Record<string, unknown[]>} listenersOf
 */
async function survey(listenersOf) {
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

  // A field named `id` or `matches` hides its form's property, so forms are read through the prototype.
  /** @param {Element} element @param {string} name */
  const attribute = (element, name) => Element.prototype.getAttribute.call(element, name);
  /** @param {ParentNode} root @param {string} selector @returns {any[]} */
  const all = (root, selector) => [
    ...(root instanceof Element ? Element : Document).prototype.querySelectorAll.call(root, selector),
  ];
  /** @param {string | null | undefined} text */
  const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim().slice(0, MAX_TEXT).toWellFormed();
  /** @param {any} each */
  const isButton = (each) => each.localName === "button" || /^(submit|image|button|reset)$/.test(each.type);
  /** @param {any} each */
  const isTick = (each) => each.type === "checkbox" || each.type === "radio";
  /** Styled controls often hide behind their labels. @param {any} each */
  const isShown = (each) => [each, ...(each.labels ?? [])].some((part) => part.checkVisibility());

  /** A node's words, without the contents of controls inside it. @param {Node | null | undefined} node @returns {string} */
  function words(node) {
    if (node instanceof Text) return node.data;
    if (!(node instanceof Element) || node instanceof HTMLFormElement) return "";
    if (node.matches("select, textarea, output, script, style, svg, [aria-hidden=true]")) return "";
    return attribute(node, "alt") ?? [...node.childNodes].map(words).join("");
  }

  /** @param {Element} element @param {string} name */
  const referenced = (element, name) =>
    tidy(
      (attribute(element, name) ?? "")
        .split(/\s+/)
        .map((id) => words(document.getElementById(id)))
        .join(" "),
    );
  /** @param {Element} element */
  const ariaName = (element) =>
    referenced(element, "aria-labelledby") || tidy(attribute(element, "aria-label"));

  /** Old pages label a field by the text or the table cell beside it. @param {any} control */
  function neighbour(control) {
    const side = isTick(control) ? "nextSibling" : "previousSibling";
    for (
      let node = control[side];
      node && !node.matches?.(`${CONTROLS}, :has(${CONTROLS}), label[for], br`);
      node = node[side]
    )
      if (tidy(words(node))) return tidy(words(node));
    return tidy(words(control.closest("td, dd")?.previousElementSibling));
  }

  /** @param {any} control */
  const labelOf = (control) =>
    ariaName(control) ||
    tidy(words(control.labels[0])) ||
    tidy(control.placeholder || control.title) ||
    neighbour(control);

  /** @param {string} name @param {string | null} value */
  const where = (name, value) =>
    `[${name}="${value?.replace(/["\\{\p{Cc}]/gu, (char) => `\\${char.charCodeAt(0).toString(16)} `)}"]`;
  /** An id or action with a long number in it is likely to be made anew, or to be a token. @param {string | null} text */
  const isStable = (text) => text && !/\d{4}|[\da-f]{8}|[\w-]{41}|[:;?«]|^_r_/i.test(text);

  /** A selector that finds only this element, here and in `copy`.
   * @param {Element} element @param {string} [within] @param {Document} [copy] @returns {string} */
  function selectorOf(element, within = "", copy = document) {
    const tag = CSS.escape(Reflect.get(Element.prototype, "localName", element));
    if (tag === "body" || tag === "html") return tag;
    const id = attribute(element, "id");
    const own = ["name", "action", "role", "aria-label", "placeholder", "type", "method", "class"]
      .filter((name) => isStable(attribute(element, name)))
      .map((name) => tag + where(name, attribute(element, name)));
    const fixed = isTick(element) || isButton(element) ? attribute(element, "value") : null;
    const candidates = [
      ...(isStable(id) ? [`#${CSS.escape(id ?? "")}`] : []),
      ...[...own, ...(fixed ? own.map((each) => each + where("value", fixed)) : []), tag].map((each) =>
        `${within} ${each}`.trim(),
      ),
    ];
    const found = candidates.find(
      (each) =>
        all(document, each)[0] === element && [document, copy].every((d) => all(d, each).length === 1),
    );
    if (found) return found;
    const parent = /** @type {Element} */ (Reflect.get(Node.prototype, "parentElement", element));
    return `${selectorOf(parent, "", copy)} > ${tag}:nth-of-type(${all(parent, `:scope > ${tag}`).indexOf(element) + 1})`;
  }

  /** @param {any[]} group controls of one name @param {string} within @param {any[]} sent */
  function describeField(group, within, sent) {
    const [first] = group;
    const original = sent.find((each) => each.name && each.name === first.name);
    // A widget may have moved the options elsewhere.
    const options = original?.options?.length > first.options?.length ? original.options : first.options;
    const grouped = first.type === "radio" || group.length > 1;
    const choices = grouped ? group : [...(options ?? [])].filter((each) => !each.matches(":disabled"));
    const box = first.closest("fieldset, [role=radiogroup], [role=group]");
    const alone = box && all(box, CONTROLS).every((each) => group.includes(each));
    const limits = ["min", "max", "step", "minlength", "maxlength", "pattern"];
    return {
      name: first.name,
      type: first.type,
      served: !!original,
      shown: isShown(first),
      selector:
        first.type === "radio" && first.name
          ? `${within} input${where("name", first.name)}`.trim()
          : selectorOf(first, within),
      label: grouped
        ? (alone && (ariaName(box) || tidy(words(all(box, "legend")[0])))) || ""
        : labelOf(first),
      help: referenced(first, "aria-describedby") || tidy(first.placeholder),
      autocomplete: attribute(first, "autocomplete") ?? "",
      required: group.some((each) => each.required || each.ariaRequired === "true"),
      filled: isTick(first) ? group.some((each) => each.checked) : first.value !== "",
      multiple: first.type === "select-multiple" || (first.type === "checkbox" && grouped),
      limits: Object.fromEntries(
        limits.filter((name) => first.hasAttribute(name)).map((name) => [name, attribute(first, name)]),
      ),
      options: (first.type === "checkbox" ? group : choices).slice(0, MAX_OPTIONS).map((each) => ({
        value: each.value,
        label: isTick(each) ? labelOf(each) : tidy(each.label),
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

  /** @param {any} element @param {string[]} types */
  const listens = (element, ...types) =>
    types.some((type) => listenersOf(element)[type]?.length) ||
    // React listens at the root, and keeps each element's handlers on the element.
    Object.keys(element).some((key) => key.startsWith("__reactProps") && element[key].onSubmit);

  /** The legend or heading that belongs to this form and to no other. @param {Element} root @param {any[]} controls */
  function headingOf(root, controls) {
    // One that repeats a field's value names the person's record, not the form.
    const values = controls
      .filter((each) => !isButton(each) && !isTick(each))
      .map((each) => tidy(each.value));
    const before = all(document, HEADINGS).filter(
      (each) =>
        each.checkVisibility() &&
        each.compareDocumentPosition(controls[0]) & Node.DOCUMENT_POSITION_FOLLOWING &&
        !values.some((value) => value.length > 1 && tidy(words(each)).includes(value)),
    );
    const last = before.findLast((each) => each.localName !== "legend" || all(root, "legend").length === 1);
    if (!last) return "";
    const between = new Range();
    between.setStartAfter(last);
    between.setEndBefore(controls[0]);
    const taken = all(document, "form").some((other) => other !== root && between.intersectsNode(other));
    return taken || between.toString().replace(/\s+/g, "").length > MAX_TEXT ? "" : tidy(words(last));
  }

  /** @param {Element} root @param {any[]} controls @param {Document} served */
  function describe(root, controls, served) {
    const isForm = root instanceof HTMLFormElement;
    const lasting = selectorOf(root, "", served);
    const twin = isForm && all(served, lasting).find((each) => each instanceof HTMLFormElement);
    const selector = twin ? lasting : selectorOf(root);
    const inside = new Set(all(root, CONTROLS));
    const within = controls.every((each) => inside.has(each)) ? selector : "";
    const buttons = controls.filter((each) => isButton(each) && each.type !== "reset" && isShown(each));
    const sent = twin ? [...Reflect.get(HTMLFormElement.prototype, "elements", twin)] : [];
    const groups = groupsOf(controls, sent);
    const fields = groups.slice(0, MAX_FIELDS).map((group) => describeField(group, within, sent));
    const hidden = controls.filter((each) => each.type === "hidden");
    const action = attribute(root, "action") ?? "";
    const target = URL.parse(action || location.href, document.baseURI);
    const visible = controls.filter(isShown);
    return {
      selector,
      is_form: isForm,
      tool_name: attribute(root, "toolname") ?? "",
      label: ariaName(root) || tidy(attribute(root, "title")),
      heading: visible.length ? headingOf(root, visible) : "",
      search: !!Element.prototype.closest.call(root, "search, [role=search]"),
      method: (attribute(root, "method") ?? "get").toLowerCase(),
      action:
        target && /^https?:$/.test(target.protocol) ? target.origin + target.pathname.split(";")[0] : "",
      has_action: !/^\s*(#|$)/.test(action),
      hidden: hidden.map((each) => each.name),
      commands: hidden.filter((each) => COMMAND.test(each.name)).map((each) => tidy(each.value)),
      served: !!twin && fields.every((each) => each.served || !each.required),
      handled:
        listens(root, "submit") ||
        (!isForm && listens(root, "click")) ||
        buttons.some((each) => listens(each, "click")),
      fields,
      more_fields: groups.length - fields.length,
      buttons: buttons.map((each) => ({
        name: each.name,
        label:
          ariaName(each) ||
          tidy(each.localName === "input" ? each.value || each.alt : words(each) || each.title),
        selector: selectorOf(each, within, twin ? served : document),
        submits: isForm && each.type !== "button",
        method: (attribute(each, "formmethod") ?? "").toLowerCase(),
      })),
    };
  }

  /** Fields outside any form belong to the nearest box that also has a button. @param {any} field */
  function boxOf(field) {
    for (let box = field.parentElement; box && !all(box, "form").length; box = box.parentElement)
      if (all(box, CONTROLS).some(isButton)) return box;
    return field.parentElement;
  }

  // An app may draw its first form after the page has loaded.
  await new Promise((resolve) => {
    const watcher = new MutationObserver(look);
    const finish = () => resolve(watcher.disconnect());
    function look() {
      if (all(document, CONTROLS).some((each) => !isButton(each) || each.form)) finish();
    }
    watcher.observe(document, { childList: true, subtree: true });
    setTimeout(finish, TO_DRAW);
    look();
  });
  const served = await fetch(location.href, { mode: "same-origin", signal: AbortSignal.timeout(10_000) })
    .then((response) => response.arrayBuffer())
    .then((bytes) => Document.parseHTMLUnsafe(new TextDecoder(document.characterSet).decode(bytes)))
    .catch(() => document.implementation.createHTMLDocument());
  const controls = all(document, CONTROLS);
  const loose = controls.filter((each) => !each.form);
  const boxes = Map.groupBy(
    loose.filter((each) => !isButton(each) && isShown(each)),
    boxOf,
  );
  const groups = [
    ...all(document, "form").map((form) => [form, controls.filter((each) => each.form === form)]),
    ...[...boxes].map(([box, fields]) => [
      box,
      [...fields, ...all(box, CONTROLS).filter((each) => isButton(each) && !each.form)],
    ]),
  ];
  return {
    url: location.href,
    errors: ERRORS.filter((each) => !all(document, each).length && !all(served, each).length).join(", "),
    main: MAIN.find((each) => all(document, each).length === 1) ?? "body",
    frames: all(document, "iframe, frame").length,
    forms: groups.slice(0, MAX_FORMS).map(([root, own]) => describe(root, own, served)),
    more_forms: Math.max(groups.length - MAX_FORMS, 0),
  };
}
