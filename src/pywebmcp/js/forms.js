/**
 * Calls form tools for the bridge. The runtime fills and submits; we watch the form itself,
 * because the runtime reports a failure for several submissions that did go through.
 *
 * @param {Wording} wording
 * @returns {Forms}
 */
function forms({ text, message }) {
  const { parse, stringify } = JSON;
  const { MessageChannel, Promise } = globalThis;
  const MASK = "********";

  /** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control */

  /** What our calls wrote over. @type {WeakMap<Control, {before: string, after: string}>} */
  const written = new WeakMap();
  /** @type {WeakMap<Element, ShadowRoot>} */
  const shadows = new WeakMap();
  Element.prototype.attachShadow = new Proxy(Element.prototype.attachShadow, {
    apply(attach, host, args) {
      const root = Reflect.apply(attach, host, args);
      shadows.set(host, root);
      return root;
    },
  });

  /** Read through the prototype, since a field named `elements` hides the property.
   * @param {HTMLFormElement} form @returns {any[]} */
  const elements = (form) => [...Reflect.get(HTMLFormElement.prototype, "elements", form)];
  /** @param {HTMLFormElement} form @returns {Control[]} */
  const controls = (form) =>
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
    for (const control of controls(form)) {
      const hidden = control.type === "hidden" && !control.hasAttribute("toolparamdescription");
      if (hidden || control.matches(":disabled")) continue;
      const name = nameOf(control);
      groups.get(name)?.push(control) ?? groups.set(name, [control]);
    }
    /** @param {Control[]} group */
    function valueOf(group) {
      const [first] = group;
      if (first.type === "password") return first.value && MASK;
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

  /** Unlike a timer, this is not slowed in a background tab. @param {() => void} task */
  function afterThisTask(task) {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => {
      port1.close();
      task();
    };
    port2.postMessage(0);
  }

  /** @type {Forms["call"]} */
  function call(form, runtime, tool, inputText, report) {
    const input = parse(inputText);
    const fields = controls(form);
    const given = fields.filter((field) => Object.hasOwn(input, nameOf(field)));
    const automatic = form.hasAttribute("toolautosubmit");
    const execution = new AbortController();
    const listening = new AbortController();
    const listen = { capture: true, signal: listening.signal };
    const { promise: answer, resolve } = /** @type {PromiseWithResolvers<Answer>} */ (
      Promise.withResolvers()
    );
    let [filled, submitted, pressed] = [false, false, false];
    let [stamp, reviewed] = [0, ""];

    /** @param {Answer} result */
    function finish(...result) {
      if (listening.signal.aborted) return;
      listening.abort();
      if (result[0] === "not_submitted") restore(given);
      // What the person had typed comes back once the form has been sent and answered.
      else if (result[0] === "returned") restore(given.filter((field) => typed.has(field)));
      resolve(result);
    }

    restore(fields.filter((field) => !Object.hasOwn(input, nameOf(field))));
    const before = given.map(original);
    const typed = new Set(
      given.filter(
        (field, index) => !isTick(field) && "defaultValue" in field && before[index] !== field.defaultValue,
      ),
    );

    function noteFill() {
      if (filled) return;
      filled = true;
      for (const [index, field] of given.entries()) {
        written.set(field, { before: before[index], after: stateOf(field) });
      }
    }

    /** @param {Event} event */
    function onActivated(event) {
      if (Reflect.get(event, "toolName") !== tool.name || filled) return;
      noteFill();
      if (!automatic) report("filled", valuesOf(form));
    }

    /** @param {SubmitEvent} event */
    function onSubmit(event) {
      if (event.target !== form || submitted) return;
      if (!filled && event.agentInvoked === false) {
        pressed = true; // by a change handler, perhaps with some of our values
        return;
      }
      noteFill();
      submitted = true;
      report("submitted", valuesOf(form));
      /** @type {Promise<unknown> | undefined} */
      let response = event.defaultPrevented ? running.catch(() => undefined) : undefined;
      const { respondWith } = event;
      event.respondWith = (promise) => {
        respondWith?.call(event, promise);
        response = Promise.resolve(promise);
      };
      const method = event.submitter?.getAttribute("formmethod") ?? form.getAttribute("method");
      afterThisTask(() => {
        if (response) {
          response
            .then(
              async (value) => finish("returned", text(value)),
              (error) => finish("threw", message(error)),
            )
            .catch(() => finish("unreadable"));
        } else if (event.defaultPrevented) finish("handled");
        else if (method?.toLowerCase() === "dialog") finish("closed", form.closest("dialog")?.returnValue);
        else finish("navigates");
      });
    }

    /** A button's own handler can do the form's work with no submit event. @param {Event} event */
    function onClick(event) {
      const button = /** @type {Element} */ (event.target).closest?.("button, [type=button], [type=submit]");
      if (button && elements(form).includes(button) && button.getAttribute("type") !== "reset") {
        pressed ||= button.getAttribute("type") === "button" || !violations(form);
      }
    }

    const root = form.getRootNode();
    const events = root === document ? window : root;
    events.addEventListener("submit", /** @type {EventListener} */ (onSubmit), listen);
    events.addEventListener("click", onClick, listen);
    for (const target of [runtime.context, window])
      target.addEventListener?.("toolactivated", onActivated, listen);

    const problem = disabledChoice(fields, input);
    const rest = runtime.native && !problem ? prefill(given, input) : inputText;
    const running = problem ? Promise.reject(problem) : runtime.execute(tool, rest, execution.signal);
    running.then(
      // `form.submit()` completes the call with no submit event.
      (result) => submitted || (result == null ? finish("navigates") : finish("returned", text(result))),
      (error) => {
        if (submitted) return;
        noteFill();
        finish(
          pressed ? "interrupted" : "not_submitted",
          `${error?.message ?? error}`.replace(/\.*\s*$/, "."),
        );
      },
    );

    function review() {
      const now = stringify([
        form.getAttribute("action"),
        controls(form).map((each) => [each.name, stateOf(each)]),
      ]);
      if (now !== reviewed) [stamp, reviewed] = [stamp + 1, now];
      return { values: valuesOf(form), stamp };
    }

    /** @param {string} why */
    function withdraw(why) {
      finish(filled && !automatic && !submitted && !pressed ? "not_submitted" : "interrupted", why);
      execution.abort();
    }

    return {
      answer,
      review,
      cancel: () => withdraw("the call was cancelled."),
      submit(approved) {
        if (submitted) return;
        if (review().stamp !== approved) return withdraw("it changed after the person approved it.");
        const button = elements(form).find((each) => each.type === "submit" && !each.matches(":disabled"));
        if (!button) return withdraw("its submit button is disabled.");
        const invalid = form.hasAttribute("novalidate") || button.formNoValidate ? "" : violations(form);
        if (invalid) return withdraw(invalid);
        const values = valuesOf(form);
        report("submitted", values);
        button.click();
        if (!submitted) {
          finish("handled");
          execution.abort();
        }
      },
    };
  }

  return {
    call,
    passwords: (form) =>
      controls(form)
        .filter((each) => each.type === "password")
        .map(nameOf),
    find(names) {
      const wanted = new Set(names);
      /** @type {Map<string, HTMLFormElement>} */
      const found = new Map();
      /** @type {ParentNode[]} */
      const roots = wanted.size ? [document] : [];
      for (const root of roots) {
        for (const form of root.querySelectorAll("form[toolname][tooldescription]")) {
          const name = form.getAttribute("toolname") ?? "";
          if (wanted.delete(name)) found.set(name, /** @type {HTMLFormElement} */ (form));
        }
        if (!wanted.size) break;
        for (const element of root.querySelectorAll("*")) {
          const shadow = element.shadowRoot ?? shadows.get(element);
          if (shadow) roots.push(shadow);
        }
      }
      return found;
    },
  };
}
