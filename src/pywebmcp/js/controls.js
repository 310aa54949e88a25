/**
 * Reads, fills and restores a form's controls.
 *
 * @param {string[]} secretPatterns from `core/secrets.py`
 * @returns {Controls}
 */
function controls(secretPatterns) {
  const { parse, stringify } = JSON;
  const MASK = "********";
  const [SECRET_NAME, NOT_SECRET_NAME, SECRET_AUTOCOMPLETE] = secretPatterns.map(
    (each) => new RegExp(each, "i"),
  );

  /** What our calls wrote over. @type {WeakMap<Control, {before: string, after: string}>} */
  const written = new WeakMap();

  /** A "show password" switch changes a field's type, but not what it holds. @type {WeakSet<object>} */
  const passwords = new WeakSet();
  const switches = new MutationObserver((records) => {
    for (const { target, oldValue } of records) if (oldValue === "password") passwords.add(target);
  });
  /** @param {Node} root */
  const watchPasswords = (root) =>
    switches.observe(root, { subtree: true, attributeFilter: ["type"], attributeOldValue: true });
  watchPasswords(document);

  /** Closed shadow roots, which no script can reach later. @type {WeakMap<Element, ShadowRoot>} */
  const shadows = new WeakMap();
  Element.prototype.attachShadow = new Proxy(Element.prototype.attachShadow, {
    apply(attach, host, args) {
      const root = Reflect.apply(attach, host, args);
      shadows.set(host, root);
      watchPasswords(root);
      return root;
    },
  });

  /** @param {Element} element */
  function isPassword(element) {
    if (!(element instanceof HTMLInputElement)) return false;
    if (element.type === "password" || element.autocomplete.includes("password")) passwords.add(element);
    return passwords.has(element);
  }

  /** @param {string} name */
  function isSecretName(name) {
    const words =
      name
        .replace(/(?<=[a-z])(?=[A-Z])/g, " ")
        .match(/\d+|\p{L}+/gu)
        ?.join(" ") ?? "";
    return SECRET_NAME.test(words) && !NOT_SECRET_NAME.test(words);
  }

  /** @type {Controls["isSecret"]} */
  function isSecret(element, label) {
    if (isPassword(element)) return true;
    const takesText = element instanceof HTMLInputElement && /^(text|tel|number)$/.test(element.type);
    if (!takesText && !(element instanceof HTMLTextAreaElement)) return false;
    const names = [
      element.name,
      element.id,
      label ?? element.ariaLabel ?? element.labels?.[0]?.textContent ?? "",
    ];
    return SECRET_AUTOCOMPLETE.test(element.autocomplete) || names.some(isSecretName);
  }

  /** Goes through the prototype, since a field named `elements` or `getAttribute` hides that member.
   * @type {Controls["member"]} */
  function member(form, key, ...args) {
    const value = Reflect.get(HTMLFormElement.prototype, key, form);
    return typeof value === "function" ? value.apply(form, args) : value;
  }
  /** @param {HTMLFormElement} form @returns {any[]} */
  const elements = (form) => [...member(form, "elements")];
  /** @param {HTMLFormElement} form @returns {Control[]} */
  const fieldsOf = (form) =>
    elements(form).filter(
      (each) =>
        each.name &&
        /^(input|select|textarea)$/.test(each.localName) &&
        !/^(submit|reset|button|image|file)$/.test(each.type),
    );
  /** @param {Control} control @returns {control is HTMLInputElement} */
  const isTick = (control) => control.type === "checkbox" || control.type === "radio";
  /** @param {Control} control */
  const nameOf = (control) => control.name.trim();

  /** @param {Control} control */
  function stateOf(control) {
    if (control instanceof HTMLSelectElement)
      return stringify([...control.selectedOptions].map((o) => o.value));
    return isTick(control) ? String(control.checked) : /** @type {Control} */ (control).value;
  }

  /** Sets a control so that frameworks which track its value see the change.
   * @param {Control} control @param {string} state */
  function setState(control, state) {
    if (control instanceof HTMLSelectElement) {
      const chosen = parse(state);
      for (const option of control.options) option.selected = chosen.includes(option.value);
    } else if (isTick(control) && (control.type === "checkbox" || state === "true")) {
      return control.click();
    } else {
      const [key, value] = isTick(control) ? ["checked", false] : ["value", state];
      Reflect.set(Object.getPrototypeOf(control), key, value, control);
    }
    for (const type of ["input", "change"]) control.dispatchEvent(new Event(type, { bubbles: true }));
  }

  /** What the control held before a call of ours, unless someone has changed it since. @param {Control} control */
  function original(control) {
    const state = stateOf(control);
    const record = written.get(control);
    return record?.after === state ? record.before : state;
  }

  /** @param {Control[]} some */
  function restore(some) {
    const states = some.map(original);
    some.forEach((control, index) => {
      written.delete(control);
      if (stateOf(control) !== states[index]) setState(control, states[index]);
    });
  }

  /** The values that a submission sends, as a person would read them. @param {HTMLFormElement} form */
  function valuesOf(form) {
    /** @type {Map<string, Control[]>} */
    const groups = new Map();
    for (const control of fieldsOf(form)) {
      const hidden = control.type === "hidden" && !control.hasAttribute("toolparamdescription");
      if (hidden || control.matches(":disabled")) continue;
      const name = nameOf(control);
      groups.get(name)?.push(control) ?? groups.set(name, [control]);
    }
    /** @param {Control[]} group */
    function valueOf(group) {
      const [first] = group;
      if (group.some((each) => isSecret(each))) return first.value && MASK;
      if (first.type === "select-multiple") return parse(stateOf(first));
      if (first.type === "checkbox" && group.length === 1) return stateOf(first) === "true";
      const sent = group.filter((each) => !isTick(each) || each.checked).map((each) => each.value);
      return first.type === "radio" || group.length === 1 ? (sent[0] ?? null) : sent;
    }
    return Object.fromEntries([...groups].map(([name, group]) => [name, valueOf(group)]));
  }

  /** @param {HTMLFormElement} form */
  const violations = (form) =>
    elements(form)
      .filter((each) => each.willValidate && !each.validity.valid)
      .map((each) => `${each.name || each.id}: ${each.validationMessage}`)
      .join(" ");

  /** The runtime selects a disabled option, and the form then leaves it out.
   * @param {Control[]} fields @param {Record<string, unknown>} input */
  function disabledChoice(fields, input) {
    for (const field of fields) {
      if (!(field instanceof HTMLSelectElement) || !Object.hasOwn(input, nameOf(field))) continue;
      const wanted = [input[nameOf(field)]].flat().map(String);
      const option = [...field.options].find(
        (each) => each.matches(":disabled") && wanted.includes(each.value),
      );
      if (option) return `${nameOf(field)}: the option ${stringify(option.value)} is disabled.`;
    }
  }

  /**
   * Fills in what Chromium would get wrong, and returns the input that is left to it. It rounds
   * numbers to six digits, miscounts the options of a multiple select that has groups, and ticks
   * boxes without the click that React listens for.
   * @param {Control[]} given @param {Record<string, unknown>} input
   */
  function prefill(given, input) {
    const rest = new Map(Object.entries(input));
    for (const field of given) {
      const value = input[nameOf(field)];
      const wanted = [value].flat().map(String);
      if (field.matches(":disabled")) continue;
      if (field.type === "select-multiple") {
        setState(field, stringify(wanted));
        rest.delete(nameOf(field));
      } else if (isTick(field)) {
        const lone = field.type === "checkbox" && !Array.isArray(value);
        const ticked = lone ? /^(true|1)$/i.test(wanted[0]) : wanted.includes(field.value);
        if (ticked !== field.checked && (ticked || field.type === "checkbox")) field.click();
      } else if (typeof value === "number") {
        rest.set(nameOf(field), wanted[0]);
      }
    }
    return stringify(Object.fromEntries(rest));
  }

  /** The first button that Enter could press. `form.elements` leaves image buttons out.
   * @type {Controls["submitButton"]} */
  function submitButton(form) {
    const root = /** @type {ParentNode} */ (member(form, "getRootNode"));
    return /** @type {HTMLButtonElement[]} */ ([...root.querySelectorAll("button, input")]).find(
      (each) => each.form === form && /^(submit|image)$/.test(each.type) && !each.matches(":disabled"),
    );
  }

  /** All that an approval of a submission covers. @type {Controls["fingerprint"]} */
  const fingerprint = (form, button) =>
    stringify([
      button?.getAttribute("formaction") ?? member(form, "getAttribute", "action"),
      button?.name ? [button.name, button.value] : [],
      fieldsOf(form).map((each) => [each.name, stateOf(each)]),
    ]);

  return {
    fingerprint,
    isPassword,
    isSecret,
    shadowOf: (element) => element.shadowRoot ?? shadows.get(element),
    setState,
    member,
    elements,
    fieldsOf,
    nameOf,
    stateOf,
    original,
    restore,
    valuesOf,
    violations,
    disabledChoice,
    prefill,
    submitButton,
    noteWritten: (control, before) => void written.set(control, { before, after: stateOf(control) }),
    isTyped: (control, state) =>
      !isTick(control) && "defaultValue" in control && state !== control.defaultValue,
  };
}
