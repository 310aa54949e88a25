/**
 * Calls form tools for the bridge. The runtime fills and submits; we watch the form itself,
 * because the runtime reports a failure for several submissions that did go through.
 *
 * @param {Wording} wording
 * @param {Controls} controls
 * @returns {Forms}
 */
function forms({ text, message }, controls) {
  const { parse } = JSON;
  const { MessageChannel, MutationObserver, Promise } = globalThis;
  const { elements, fieldsOf, member, nameOf, original, restore, valuesOf, violations } = controls;
  const { closest, matches, querySelector } = Element.prototype;
  const LONGEST_TIMER_MS = 2000;
  const TOOL_FORM = "form[toolname]";

  /** @type {WeakMap<Element, ShadowRoot>} */
  const shadows = new WeakMap();
  Element.prototype.attachShadow = new Proxy(Element.prototype.attachShadow, {
    apply(attach, host, args) {
      const root = Reflect.apply(attach, host, args);
      shadows.set(host, root);
      controls.watchPasswords(root);
      return root;
    },
  });

  /**
   * Watches the timers that a submit handler sets, since it may do its sending in one.
   * @returns {() => number | undefined} stops, and gives the longest delay that is worth the wait
   */
  function watchTimers() {
    const { setTimeout } = globalThis;
    /** @type {number | undefined} */
    let longest;
    const watcher = new Proxy(setTimeout, {
      apply(set, self, args) {
        const delay = typeof args[1] === "number" ? Math.ceil(args[1]) : 0;
        if (delay > (longest ?? 0) && delay <= LONGEST_TIMER_MS) longest = delay;
        return Reflect.apply(set, self, args);
      },
    });
    Reflect.set(globalThis, "setTimeout", watcher);
    return () => {
      if (globalThis.setTimeout === watcher) Reflect.set(globalThis, "setTimeout", setTimeout);
      return longest;
    };
  }

  /** @param {MutationRecord} record */
  function touchesTool({ target, attributeName, addedNodes, removedNodes }) {
    if (attributeName === "toolname") return true;
    if (target instanceof Element && closest.call(target, TOOL_FORM)) return true;
    return [...addedNodes, ...removedNodes].some(
      (node) =>
        node instanceof Element && (matches.call(node, TOOL_FORM) || querySelector.call(node, TOOL_FORM)),
    );
  }

  /**
   * A runtime tells of a change to a form tool only some tasks later, when the call has been answered.
   * @returns {() => boolean} stops, and says whether a tool's form was added, changed or removed
   */
  function watchMarkup() {
    let touched = false;
    const observer = new MutationObserver((records) => {
      touched ||= records.some(touchesTool);
    });
    observer.observe(document, { subtree: true, childList: true, attributes: true });
    return () => {
      touched ||= observer.takeRecords().some(touchesTool);
      observer.disconnect();
      return touched;
    };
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
    const fields = fieldsOf(form);
    const given = fields.filter((field) => Object.hasOwn(input, nameOf(field)));
    const automatic = member(form, "hasAttribute", "toolautosubmit");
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
    const typed = new Set(given.filter((field, index) => controls.isTyped(field, before[index])));

    function noteFill() {
      if (filled) return;
      filled = true;
      for (const [index, field] of given.entries()) controls.noteWritten(field, before[index]);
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
      const method = event.submitter?.getAttribute("formmethod") ?? member(form, "getAttribute", "method");
      const stopWatching = watchTimers();
      afterThisTask(() => {
        const timer = stopWatching();
        if (response) {
          response
            .then(
              async (value) => finish("returned", text(value)),
              (error) => finish("threw", message(error)),
            )
            .catch(() => finish("unreadable"));
        } else if (event.defaultPrevented) finish("handled", timer?.toString());
        else if (method?.toLowerCase() === "dialog")
          finish("closed", member(form, "closest", "dialog")?.returnValue);
        else finish("navigates");
      });
    }

    /** A button's own handler can do the form's work with no submit event. @param {Event} event */
    function onClick(event) {
      const button = /** @type {Element} */ (event.target).closest?.("button, [type=button], [type=submit]");
      if (
        button &&
        elements(form).some((each) => each === button) &&
        button.getAttribute("type") !== "reset"
      ) {
        pressed ||= button.getAttribute("type") === "button" || !violations(form);
      }
    }

    const root = member(form, "getRootNode");
    const events = root === document ? window : root;
    events.addEventListener("submit", /** @type {EventListener} */ (onSubmit), listen);
    events.addEventListener("click", onClick, listen);
    for (const target of [runtime.context, window])
      target.addEventListener?.("toolactivated", onActivated, listen);

    const problem = controls.disabledChoice(fields, input);
    const rest = runtime.native && !problem ? controls.prefill(given, input) : inputText;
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

    /** The person approves the button too, since its value may say "save" or "delete". */
    function review() {
      const button = controls.submitButton(form);
      const pressing = button?.name ? { [button.name]: button.value } : {};
      const now = controls.fingerprint(form, button);
      if (now !== reviewed) [stamp, reviewed] = [stamp + 1, now];
      return { values: { ...valuesOf(form), ...pressing }, stamp };
    }

    /** @param {string} why */
    function withdraw(why) {
      finish(filled && !automatic && !submitted && !pressed ? "not_submitted" : "interrupted", why);
      execution.abort();
    }

    return {
      form,
      answer,
      review,
      cancel: () => withdraw("the call was cancelled."),
      submit(approved) {
        if (submitted) return;
        if (review().stamp !== approved) return withdraw("it changed after the person approved it.");
        const button = controls.submitButton(form);
        if (!button) return withdraw("its submit button is disabled.");
        const invalid =
          member(form, "hasAttribute", "novalidate") || button.formNoValidate ? "" : violations(form);
        if (invalid) return withdraw(invalid);
        report("submitted", valuesOf(form));
        button.click();
        if (!submitted) {
          finish("handled");
          execution.abort();
        }
      },
    };
  }

  /** @param {Element} element */
  const shadowOf = (element) => element.shadowRoot ?? shadows.get(element);

  return {
    call,
    shadowOf,
    watchMarkup,
    watchTimers,
    passwords: (form) =>
      fieldsOf(form)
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
          const name = member(form, "getAttribute", "toolname") ?? "";
          if (wanted.delete(name)) found.set(name, /** @type {HTMLFormElement} */ (form));
        }
        if (!wanted.size) break;
        for (const element of root.querySelectorAll("*")) {
          const shadow = shadowOf(element);
          if (shadow) roots.push(shadow);
        }
      }
      return found;
    },
  };
}
