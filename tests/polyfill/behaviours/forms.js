const FIELDS = "<input name=guest value=nobody><button>Book</button>";
const UPDATED = "<AbortError>: Tool execution cancelled, since tool definition was updated";
const RESET = "<AbortError>: Tool execution cancelled by a form reset";
const ACTIVE = ":is(:tool-form-active, [data-tool-form-active])";
const SUBMIT_ACTIVE = ":is(:tool-submit-active, [data-tool-submit-active])";

const markup = (fields = FIELDS, attributes = "") =>
  `<form toolname=book tooldescription="Book a room" ${attributes}>${fields}</form>`;
const polyfills = (value) => ({ chromium: value, firefox: value });
const names = async (context = document.modelContext) => (await context.getTools()).map((tool) => tool.name);
const ending = (promise) => promise.catch((error) => `${error}`);

/** Waits for the list to satisfy `test`, since Chromium registers forms in a later task. */
async function toolsOnce(test, context = document.modelContext) {
  for (;;) {
    const changed = next(context, "toolchange");
    const tools = await context.getTools();
    if (test(tools)) return tools;
    await changed;
  }
}

function answerWithData(event) {
  event.preventDefault();
  if (event.agentInvoked) event.respondWith([...new FormData(event.target)].join(" "));
}

async function publish(fields, attributes, root = document.body) {
  root.innerHTML = markup(fields, attributes);
  const form = root.querySelector("form");
  form.onsubmit = answerWithData;
  const [tool] = await toolsOnce((tools) => tools.length);
  const call = (input = {}, options = {}) => ending(document.modelContext.executeTool(tool, input, options));
  return { form, tool, call };
}

/** A call that has filled its form and waits for the person. */
async function waiting(fields, options) {
  const published = await publish(fields);
  const activated = next(document.modelContext, "toolactivated");
  const result = published.call({ guest: "민지" }, options);
  await activated;
  return { ...published, result, button: published.form.querySelector("button") };
}

async function submitted(handler) {
  const { form, call } = await publish(FIELDS, "toolautosubmit");
  form.onsubmit = (event) => handler(event, form);
  return call();
}

const responding = (respond) =>
  submitted((event, form) => {
    event.preventDefault();
    respond(event, form);
  });

function aimAtFrame(form) {
  document.body.append(Object.assign(document.createElement("iframe"), { name: "result" }));
  Object.assign(form, { target: "result", action: "/bare" });
}

// Listing

behaviour(
  "a form is listed with its title, description and schema",
  [
    "book",
    "Rooms",
    "Book a room",
    { type: "object", properties: { n: { type: "string" } }, required: ["n"] },
  ],
  async () => {
    const { tool } = await publish("<input name=n required>", "tooltitle=Rooms");
    return [tool.name, tool.title, tool.description, tool.inputSchema];
  },
);

behaviour("a form needs a valid name and a description, which may be empty", ["empty"], async () => {
  document.body.innerHTML = `<form toolname=bare></form><form tooldescription=d></form>
    <form toolname="a b" tooldescription=d></form><form toolname=empty tooldescription></form>`;
  await toolsOnce((tools) => tools.length);
  return names();
});

behaviour("the first of two forms with one name wins", ["first"], async () => {
  document.body.innerHTML = `<form toolname=a tooldescription=first></form>
    <form toolname=a tooldescription=second></form>`;
  return (await toolsOnce((tools) => tools.length)).map((tool) => tool.description);
});

behaviour("a form's name is taken for scripts too", "InvalidStateError", async () => {
  await publish();
  return outcome(document.modelContext.registerTool({ name: "book", description: "d", execute() {} }));
});

behaviour(
  "a form whose name was taken stays unlisted when the name is freed",
  ["marker"],
  async () => {
    const registration = new AbortController();
    const tool = { name: "book", description: "d", execute() {} };
    await document.modelContext.registerTool(tool, { signal: registration.signal });
    document.body.innerHTML = `${markup()}<form toolname=marker tooldescription></form>`;
    await toolsOnce((tools) => tools.length === 2);
    registration.abort();
    return names();
  },
  polyfills(["book", "marker"]),
);

behaviour("attributes added by a script make a tool, and their removal ends it", [["book"], []], async () => {
  const form = document.body.appendChild(document.createElement("form"));
  await names();
  const added = next(document.modelContext, "toolchange");
  form.setAttribute("toolname", "book");
  form.setAttribute("tooldescription", "d");
  await added;
  const listed = await names();
  const removed = next(document.modelContext, "toolchange");
  form.removeAttribute("tooldescription");
  await removed;
  return [listed, await names()];
});

behaviour("the schema follows the fields, inside the form and out", ["guest", "floor"], async () => {
  await publish(FIELDS, "id=f");
  const changed = next(document.modelContext, "toolchange");
  document.body.insertAdjacentHTML("beforeend", "<input name=floor form=f>");
  await changed;
  const [tool] = await toolsOnce(([each]) => each?.inputSchema.properties.floor);
  return Object.keys(tool.inputSchema.properties);
});

behaviour(
  "the schema keeps a label's old text when only the text changes",
  "Old",
  async () => {
    const { form } = await publish("<label>Old<input name=n></label>");
    form.firstChild.firstChild.data = "New";
    return (await document.modelContext.getTools())[0].inputSchema.properties.n.description;
  },
  polyfills("New"),
);

for (const mode of ["open", "closed"]) {
  behaviour(`a form in a shadow root that is ${mode} is listed and called`, "guest,Ann", async () => {
    const root = document.body.appendChild(document.createElement("div")).attachShadow({ mode });
    await names();
    return (await publish(FIELDS, "toolautosubmit", root)).call({ guest: "Ann" });
  });
}

behaviour(
  "a form in nested declarative shadow roots comes and goes with its host",
  [["book"], []],
  async () => {
    const shadow = (html) => `<div><template shadowrootmode=open>${html}</template></div>`;
    document.body.setHTMLUnsafe(shadow(shadow(markup())));
    await next(document.modelContext, "toolchange");
    const listed = await names();
    document.body.replaceChildren();
    await next(document.modelContext, "toolchange");
    return [listed, await names()];
  },
);

behaviour("a form is noticed on a page that never stops changing", ["book"], async () => {
  const clock = document.body.appendChild(document.createElement("p"));
  let ticks = 0;
  setInterval(() => {
    clock.textContent = ++ticks;
    if (ticks === 30) document.body.insertAdjacentHTML("beforeend", markup());
  });
  await next(document.modelContext, "toolchange");
  return names();
});

// Filling

behaviour(
  "filling fires input and change for what changes, past the element's own setter",
  ["input guest", "change guest", "input floor", "change floor", "guest,Ann same,1 floor,2"],
  async () => {
    const fields =
      "<input name=guest><input name=same value=1><select name=floor><option>1<option>2</select>";
    const { form, call } = await publish(fields, "toolautosubmit");
    const seen = [];
    for (const type of ["input", "change"]) {
      form.addEventListener(type, (event) => seen.push(`${type} ${event.target.name}`));
    }
    Object.defineProperty(form.guest, "value", { set: () => seen.push("setter") });
    const result = await call({ guest: "Ann", same: 1, floor: "2" });
    return [...seen, result];
  },
);

behaviour(
  "filling's events are trusted, and ticking a box is no click",
  ["input true", "change true"],
  async () => {
    const { form, call } = await publish(
      "<input name=guest><input name=box type=checkbox>",
      "toolautosubmit",
    );
    const seen = [];
    form.guest.oninput = form.guest.onchange = (event) => seen.push(`${event.type} ${event.isTrusted}`);
    form.box.onclick = () => void seen.push("click");
    await call({ guest: "Ann", box: true });
    return seen;
  },
  polyfills(["input false", "change false", "click"]),
);

behaviour(
  "refused input fills nothing",
  [
    '<DataError>: Invalid value "soon" for parameter day',
    '<DataError>: Input contains a parameter "room" but there is no such parameter for the tool',
    "<DataError>: JSON input arguments must be an object",
    "guest, day,",
  ],
  async () => {
    const { call } = await publish("<input name=guest><input name=day type=date>", "toolautosubmit");
    const results = [];
    for (const input of [{ guest: "Ann", day: "soon" }, { guest: "Ann", room: 1 }, [], {}]) {
      results.push(await call(input));
    }
    return results;
  },
);

behaviour("months and weeks are checked in every browser", ["m,2027-01 w,2027-W09", true, true], async () => {
  const { call } = await publish("<input name=m type=month><input name=w type=week>", "toolautosubmit");
  const refused = async (input) => (await call(input)).includes("Invalid value");
  return [
    await call({ m: "2027-01", w: "2027-W09" }),
    await refused({ m: "2027-13" }),
    await refused({ w: "9" }),
  ];
});

behaviour(
  "a number is rounded to six digits",
  "price,12345.7 id,1.23457e+10",
  async () => {
    const { call } = await publish(
      "<input name=price type=number step=any><input name=id>",
      "toolautosubmit",
    );
    return call({ price: 12345.67, id: 12345678901 });
  },
  polyfills("price,12345.67 id,12345678901"),
);

behaviour(
  "a group shifts the options picked in a multiple select",
  "s,a",
  async () => {
    const select = "<select name=s multiple><optgroup><option>a<option>b</optgroup></select>";
    return (await publish(select, "toolautosubmit")).call({ s: ["b"] });
  },
  polyfills("s,b"),
);

behaviour("calls made together each submit their own values", ["a,1 b,1", "a,2 b,2"], async () => {
  const { form, call } = await publish("<input name=a><input name=b>", "toolautosubmit");
  const sent = [];
  form.addEventListener("submit", () => sent.push([...new FormData(form)].join(" ")));
  const [, last] = [call({ a: 1, b: 1 }), call({ a: 2, b: 2 })];
  await last;
  return sent;
});

behaviour("fields may have the names of the form's own members", "elements,1 action,2 submit,3", async () => {
  const hiding = ["requestSubmit", "getAttribute", "shadowRoot", "isConnected", "matches", "toggleAttribute"];
  const fields = ["elements", "action", "submit"].map((name) => `<input name=${name}>`);
  const { call } = await publish(
    [...fields, ...hiding.map((id) => `<input id=${id}>`)].join(""),
    "toolautosubmit",
  );
  return call({ elements: 1, action: 2, submit: 3 });
});

// Waiting for the person

behaviour(
  "a form waits, marked and with its button focused, until it is submitted",
  [["민지", true, true, true], "guest,민지", [false, false]],
  async () => {
    const { form, button, result } = await waiting();
    const marks = () => [form.matches(ACTIVE), button.matches(SUBMIT_ACTIVE)];
    const before = [form.guest.value, document.activeElement === button, ...marks()];
    button.click();
    return [before, await result, marks()];
  },
);

behaviour("a form that waits needs an enabled submit button", true, async () => {
  const { call } = await publish("<input name=guest><button disabled></button><button type=button></button>");
  return (await call()).includes("Error: No submit button was found");
});

for (const [way, submit] of Object.entries({
  "a click": (_, button) => button.click(),
  requestSubmit: (form) => form.requestSubmit(),
})) {
  behaviour(`${way} on an invalid form fails the call`, true, async () => {
    const { form, button, result } = await waiting(`<input name=day required>${FIELDS}`);
    submit(form, button);
    return (await result).includes("Error: Form validation failed: day: ");
  });
}

for (const [what, act] of Object.entries({
  checkValidity: (form) => form.checkValidity(),
  "a made-up submit event": (form) => form.dispatchEvent(new SubmitEvent("submit", { cancelable: true })),
  "a change outside the schema": (form) => form.append(document.createElement("p")),
  "a prevented reset"(form) {
    form.onreset = () => false;
    form.reset();
  },
  "a prevented click"(_, button) {
    button.onclick = () => false;
    button.click();
    button.onclick = null;
  },
})) {
  behaviour(`${what} leaves the call waiting`, "day,today guest,민지", async () => {
    const { form, button, result } = await waiting(`<input name=day required>${FIELDS}`);
    act(form, button);
    await names();
    form.day.value = "today";
    button.click();
    return result;
  });
}

for (const [what, expected, act] of [
  ["a reset", RESET, (form) => form.reset()],
  ["a reset button", RESET, (form) => form.querySelector("[type=reset]").click()],
  ["removing the form", UPDATED, (form) => form.remove()],
  ["a new description", UPDATED, (form) => form.setAttribute("tooldescription", "Other")],
  ["a new field", UPDATED, (form) => form.insertAdjacentHTML("beforeend", "<input name=more>")],
  ["adding toolautosubmit", UPDATED, (form) => form.toggleAttribute("toolautosubmit")],
]) {
  behaviour(`${what} cancels a waiting call, with no toolcancel`, [expected, false, false], async () => {
    const { form, result } = await waiting(`${FIELDS}<input type=reset>`);
    let announced = false;
    document.modelContext.ontoolcancel = () => {
      announced = true;
    };
    act(form);
    return [await result, form.matches(ACTIVE), announced];
  });
}

behaviour(
  "moving the form cancels a waiting call",
  UPDATED,
  async () => {
    const { form, button, result } = await waiting();
    document.body.append(form);
    button.click();
    return result;
  },
  polyfills("guest,민지"),
);

behaviour(
  "after an abort the values stay and a click is the person's own",
  ["민지", false, false],
  async () => {
    const controller = new AbortController();
    const { form, button } = await waiting(FIELDS, { signal: controller.signal });
    const [cancelled, submit] = [next(document.modelContext, "toolcancel"), next(form, "submit")];
    controller.abort();
    await cancelled;
    const active = form.matches(ACTIVE);
    button.click();
    return [form.guest.value, active, (await submit).agentInvoked];
  },
);

behaviour(
  "a second call takes over a waiting form, and the first never ends",
  ["pending", "guest,Ann"],
  async () => {
    const { button, result, call } = await waiting();
    const activated = next(document.modelContext, "toolactivated");
    const second = call({ guest: "Ann" });
    await activated;
    button.click();
    const answer = await second;
    return [await Promise.race([result, "pending"]), answer];
  },
  polyfills(["<AbortError>: Tool execution cancelled by another call", "guest,Ann"]),
);

// Submitting

behaviour(
  "toolactivated follows an automatic submission, and a refusal too",
  ["submit", "book", "book"],
  async () => {
    const { form, call } = await publish(FIELDS, "toolautosubmit");
    const seen = [];
    form.addEventListener("submit", () => seen.push("submit"));
    for (const input of [{}, { unknown: 1 }]) {
      const activated = next(document.modelContext, "toolactivated");
      call(input);
      seen.push((await activated).toolName);
    }
    return seen;
  },
);

behaviour("the window's first listener can answer and stop the event", "early", async () => {
  const answer = (event) => {
    event.stopImmediatePropagation();
    event.preventDefault();
    event.respondWith("early");
  };
  addEventListener("submit", answer, true);
  return (await publish(FIELDS, "toolautosubmit")).call();
});

for (const [value, text] of [
  [{ id: 7 }, '{"id":7}'],
  [undefined, "undefined"],
  [null, "null"],
  ["", ""],
]) {
  behaviour(`a response of ${JSON.stringify(value)} arrives as text`, text, () =>
    responding((event) => event.respondWith(Promise.resolve(value))),
  );
}

behaviour("a rejected response fails the call", "<OperationError>: respondWith promise was rejected", () =>
  responding((event) => event.respondWith(Promise.reject(new Error("Full")))),
);

behaviour("preventDefault alone fails the call", true, async () =>
  (await responding(() => {})).includes("Error: The site has a programming error"),
);

behaviour(
  "respondWith needs an agent's event, prevented and still in dispatch; the last response counts",
  ["InvalidStateError", "TypeError", "InvalidStateError", "InvalidStateError", "last"],
  async () => {
    const errors = [];
    const attempt = (event, ...response) =>
      errors.push(outcome((async () => event.respondWith(...response))()));
    let kept;
    const result = await submitted((event) => {
      kept = event;
      attempt(event, "early");
      event.preventDefault();
      attempt(event);
      attempt(new SubmitEvent("submit"), "made up");
      event.respondWith("first");
      event.respondWith("last");
    });
    attempt(kept, "late");
    return [...(await Promise.all(errors)), result];
  },
);

behaviour("a submission that navigates gives null", null, () => submitted((_, form) => aimAtFrame(form)));

behaviour("form.submit() completes a waiting call", null, async () => {
  const { form, result } = await waiting();
  aimAtFrame(form);
  form.submit();
  return result;
});

behaviour("form.submit() in the handler completes the call", null, () =>
  responding((_, form) => {
    aimAtFrame(form);
    form.submit();
  }),
);

behaviour("a handler that resets its form cancels its own response", RESET, () =>
  responding((event, form) => {
    event.respondWith("booked");
    form.reset();
  }),
);

behaviour("a handler that removes its form can still respond", "booked", () =>
  responding((event, form) => {
    event.respondWith(toolsOnce((tools) => !tools.length).then(() => "booked"));
    form.remove();
  }),
);

behaviour("a handler that changes the schema cancels a slow response", UPDATED, () =>
  responding((event, form) => {
    event.respondWith(new Promise(() => {}));
    form.guest.disabled = true;
  }),
);

// Documents

behaviour("a form written after document.open() is listed and called", "guest,Ann", async () => {
  await publish();
  document.open();
  document.write("<body></body>");
  document.close();
  await toolsOnce((tools) => !tools.length);
  return (await publish(FIELDS, "toolautosubmit")).call({ guest: "Ann" });
});
