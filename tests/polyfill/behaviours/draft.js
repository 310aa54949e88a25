// Where the polyfill follows the newer draft, and Chromium 156 does not yet.

const call = (...args) => document.modelContext.executeTool(...args);
const FORM =
  "<form toolname=a tooldescription=d toolautosubmit><label>Room <select name=room><option value=1>Halla</select></label><button></button></form>";

async function listedOnce(count) {
  for (;;) {
    const changed = next(document.modelContext, "toolchange");
    const tools = await document.modelContext.getTools();
    if (tools.length === count) return tools;
    await changed;
  }
}

for (const kind of ["same-origin", "cross-origin"]) {
  behaviour(
    `a stale tool of a ${kind} frame does not run its successor`,
    ["NotFoundError", "NotFoundError", "second"],
    async () => {
      const owner = kind === "same-origin" ? origin : otherOrigin();
      const frame = await embed(`${owner}/blank`, { allow: "tools" });
      async function replace(text, caller) {
        window.registration?.abort();
        window.registration = new AbortController();
        await offer("a", { execute: () => text }, { signal: registration.signal, exposedTo: [caller] });
      }
      const listed = [];
      for (const text of ["first", "second"]) {
        await inside(frame, `${replace}`, text, origin);
        listed.push(...(await document.modelContext.getTools({ fromOrigins: [owner] })));
      }
      const [stale, fresh] = listed;
      return Promise.all([stale, { ...stale }, fresh].map((each) => call(each).catch(({ name }) => name)));
    },
    { native: ["second", "second", "second"] },
  );
}

behaviour("a form adopted from a removed frame", ["Room", "Halla", "1"], async () => {
  const frame = await embed("/bare");
  frame.contentDocument.body.innerHTML = FORM;
  const form = frame.contentDocument.forms[0];
  // Nodes that a script has seen keep the classes of their first window.
  window.seen = [form.querySelector("label").firstChild, form.querySelector("option")];
  frame.remove();
  document.body.append(form);
  addEventListener("submit", (event) => {
    event.preventDefault();
    event.respondWith(new FormData(form).get("room"));
  });
  const [listed] = await listedOnce(1);
  const { description, anyOf } = listed.inputSchema.properties.room;
  return [description, anyOf[0].title, await call(listed, { room: "1" })];
});

behaviour("a form that is removed after it was submitted still answers", "booked", async () => {
  document.body.innerHTML = FORM;
  const [form] = document.forms;
  form.onsubmit = (event) => {
    event.preventDefault();
    const removed = names().then(names).then(() => form.remove());
    event.respondWith(removed.then(() => listedOnce(0)).then(() => "booked"));
  };
  return call((await listedOnce(1))[0]).catch(({ name }) => name);
}, { native: "UnknownError" });

behaviour("removing a waiting form fires toolcancel", 1, async () => {
  document.body.innerHTML = FORM.replace("toolautosubmit", "");
  let cancels = 0;
  document.modelContext.ontoolcancel = () => cancels++;
  document.modelContext.ontoolactivated = () => document.forms[0].remove();
  await outcome(call((await listedOnce(1))[0]));
  await names();
  return cancels;
}, { native: 0 });
