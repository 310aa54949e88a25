/**
 * The fallback's end in a document. It holds back a tool's form that our input would submit unapproved.
 *
 * @param {Forms} forms
 * @param {Controls} controls
 * @param {(forms: Forms, controls: Controls) => Outline} makeOutline
 * @param {(forms: Forms, controls: Controls, outline: Outline) => any} makeAim
 */
function fallback(forms, controls, makeOutline, makeAim) {
  const GUARD_LASTS_MS = 30_000;
  const outline = makeOutline(forms, controls);
  const aim = makeAim(forms, controls, outline);
  const { submit, requestSubmit, getAttribute } = HTMLFormElement.prototype;

  /** @typedef {{form: HTMLFormElement, button?: any, state: string, sent?: boolean, bare?: boolean}} Submission */
  /** @type {Submission | undefined} */
  let reviewed;
  /** @type {Submission | undefined} */
  let approved;
  /** @type {Submission | undefined} */
  let held;
  /** The tools whose forms need nobody's approval. @type {string[]} */
  let free = [];
  /** @type {Set<HTMLFormElement>} */
  const called = new Set();
  let [stamp, guardUntil] = [0, 0];
  /** Set while our input is under way. @type {(() => number | undefined) | undefined} */
  let stopWatching;

  /** @param {HTMLFormElement} form */
  function needsApproval(form) {
    const tool = getAttribute.call(form, "toolname");
    return tool !== null && !(free.includes(tool) && getAttribute.call(form, "toolautosubmit") !== null);
  }

  /** @param {HTMLFormElement} form @param {HTMLButtonElement} [button] */
  function review(form, button) {
    const state = controls.fingerprint(form, button);
    if (reviewed?.form !== form || reviewed.button !== button || reviewed.state !== state) stamp++;
    reviewed = { form, button, state };
    const values = { ...controls.valuesOf(form), ...(button?.name ? { [button.name]: button.value } : {}) };
    return { tool: getAttribute.call(form, "toolname"), values, stamp };
  }

  /** @param {HTMLFormElement} form @param {any} button @param {boolean} bare by `form.submit()` */
  function mayGo(form, button, bare) {
    if (!(stopWatching || performance.now() < guardUntil) || called.has(form) || !needsApproval(form))
      return true;
    if (approved?.form === form) {
      const same = approved.state === controls.fingerprint(form, button ?? approved.button);
      // A submit handler may add a token and then send the form itself.
      if (same || (bare && approved.sent)) {
        approved.sent = true;
        return true;
      }
    }
    held = { form, button, state: "", bare };
    return false;
  }

  /** @param {Event} event */
  function guard(event) {
    const { target, submitter } = /** @type {SubmitEvent} */ (event);
    if (!(target instanceof HTMLFormElement) || mayGo(target, submitter ?? undefined, false)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  }

  HTMLFormElement.prototype.submit = new Proxy(submit, {
    apply: (send, form) => (mayGo(form, undefined, true) ? send.call(form) : undefined),
  });
  // A submit event that is stopped ends a call that waits on the form, so none is let start here.
  HTMLFormElement.prototype.requestSubmit = new Proxy(requestSubmit, {
    apply: (send, form, [button]) =>
      mayGo(form, button ?? undefined, false) ? send.call(form, button) : undefined,
  });
  for (const type of ["pointerdown", "keydown"]) {
    const onPerson = (/** @type {Event} */ event) => {
      if (event.isTrusted && !stopWatching) guardUntil = 0;
    };
    addEventListener(type, onPerson, true);
  }

  return {
    ...outline,
    ...aim,
    guard,

    /** A call of a form's tool has its own approval. @param {HTMLFormElement} [form] */
    onCall: (form) => form && called.add(form),

    /** @param {number} number @param {Step} step @param {boolean} glance */
    async ready(number, step, glance) {
      free = step.free;
      const { element, ...state } = await aim.ready(number, step, glance);
      if (!element) return state;
      const { link, form, button } = aim.triggerOf(element, step);
      const owner = aim.formOf(element);
      return {
        ...state,
        link,
        form: form && needsApproval(form) ? review(form, button) : undefined,
        partOf: owner && getAttribute.call(owner, "toolname"),
      };
    },

    /** @param {number} number @param {Step} step @param {number | null} approval the stamp that was approved */
    arm(number, step, approval) {
      [free, held, approved] = [step.free, undefined, approval === stamp ? reviewed : undefined];
      called.clear();
      // A submit event does not leave its shadow tree.
      for (let node = outline.element(number); node; node = Reflect.get(node.getRootNode(), "host"))
        if (node.getRootNode() !== document) node.getRootNode().addEventListener("submit", guard, true);
      stopWatching?.();
      stopWatching = forms.watchTimers();
    },

    /** Ends our input, and gives the longest timer that the page set in answer to it. */
    async finish() {
      const timer = stopWatching?.();
      [stopWatching, guardUntil] = [undefined, performance.now() + GUARD_LASTS_MS];
      await aim.nextFrame();
      return timer;
    },

    held: () => held && review(held.form, held.button),

    /** Sends the form that was held back. @param {number} approval */
    release(approval) {
      if (!held || review(held.form, held.button).stamp !== approval) return false;
      const { form, button, bare } = held;
      [held, approved, stopWatching] = [undefined, reviewed, forms.watchTimers()];
      if (bare) submit.call(form);
      else requestSubmit.call(form, button);
      return true;
    },
  };
}
