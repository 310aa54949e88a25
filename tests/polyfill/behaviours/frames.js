// Frames touch their context only after they have loaded: Chromium 156 now and then never answers one that is earlier.

const ALLOW = { allow: "tools" };
const foreign = (attributes = ALLOW) => embed(`${otherOrigin()}/blank`, attributes);
const fromOther = () => ({ fromOrigins: [otherOrigin()] });
const share = (frame, name, exposedTo = [origin]) =>
  inside(
    frame,
    (name, exposedTo) => outcome(document.modelContext.registerTool(tool(name), { exposedTo })),
    name,
    exposedTo,
  );
const first = async () => (await document.modelContext.getTools(fromOther()))[0];

/** Starts a call of a frame's tool that never ends, and resolves once it runs. */
async function hang(frame, options) {
  await inside(
    frame,
    (top) => {
      window.started = next(document.modelContext, "toolactivated");
      window.cancelled = next(document.modelContext, "toolcancel");
      const execute = (_, { signal }) => new Promise(() => Object.assign(window, { signal }));
      return document.modelContext.registerTool(tool("slow", { execute }), { exposedTo: [top] });
    },
    origin,
  );
  const result = outcome(document.modelContext.executeTool(await first(), {}, options));
  await inside(frame, () => window.started.then(() => {}));
  return { result };
}

behaviour(
  "same-origin frames share tools both ways",
  [["child", "top"], ["child", "top"], true, "child"],
  async () => {
    const frame = await embed("/blank");
    await offer("top");
    await share(frame, "child", []);
    const listed = await first();
    return [
      await names(),
      await inside(frame, () => names()),
      listed.window === frame.contentWindow,
      await document.modelContext.executeTool(listed),
    ];
  },
);

behaviour("a name may repeat across frames", ["a", "top"], async () => {
  await share(await embed("/blank"), "a");
  await offer("a", { execute: () => "top" });
  const listed = await document.modelContext.getTools();
  return (await Promise.all(listed.map((each) => document.modelContext.executeTool(each)))).sort();
});

behaviour("srcdoc, nested and sibling frames", ["nested", "srcdoc"], async () => {
  const srcdoc = await embed("", {
    srcdoc: "<script src=/polyfill.js></script><script src=/harness.js></script><body>",
  });
  await share(srcdoc, "srcdoc");
  await share(await srcdoc.contentWindow.embed("/blank"), "nested");
  return inside(await embed("/blank"), () => names());
});

behaviour("frames in a shadow tree", ["other", "same"], async () => {
  const root = document.body.attachShadow({ mode: "open" });
  await share(await embed("/blank", {}, root), "same");
  await share(await embed(`${otherOrigin()}/blank`, ALLOW, root), "other");
  return names(fromOther());
});

behaviour("toolchange reaches the parent, then the child", ["parent", "child", "resolved"], async () => {
  const log = [];
  const { modelContext } = (await embed("/blank")).contentDocument;
  await modelContext.getTools();
  document.modelContext.ontoolchange = () => log.push("parent");
  modelContext.ontoolchange = () => log.push("child");
  await document.modelContext.registerTool(tool("a"));
  return [...log, "resolved"];
});

behaviour("a removed frame's tool", [[], "InvalidStateError"], async () => {
  const frame = await embed("/blank");
  await share(frame, "a");
  const listed = await first();
  frame.remove();
  return [await names(), await outcome(document.modelContext.executeTool(listed))];
});

behaviour("pages that declare parent and length", ["a"], async () => {
  const frame = await embed("/blank");
  await share(frame, "a");
  Object.assign(window, { length: 0 });
  Object.assign(frame.contentWindow, { parent: "mother" });
  return names();
});

behaviour("a frame's exception stays in it", ["<OperationError>", false], async () => {
  await inside(await embed("/blank"), () =>
    document.modelContext.registerTool(tool("a", { execute: () => JSON.parse("") })),
  );
  return document.modelContext.executeTool(await first()).catch((error) => [error.name, "cause" in error]);
});

behaviour("a same-origin frame can be denied", ["NotAllowedError", "NotAllowedError"], async () => {
  const frame = await embed("/blank", { allow: "tools 'none'" });
  return [await share(frame, "a"), await inside(frame, () => names())];
});

behaviour("across origins, all three must agree", [[], [], ["shared"], true, true, "shared"], async () => {
  const frame = await foreign();
  await share(frame, "shared");
  await share(frame, "private", []);
  await share(frame, "elsewhere", ["https://a.test"]);
  const listed = await first();
  return [
    await names(),
    await names({ fromOrigins: ["https://a.test"] }),
    await names(fromOther()),
    listed.origin === otherOrigin(),
    listed.window === frame.contentWindow,
    await document.modelContext.executeTool(listed),
  ];
});

behaviour("a tool that is not exposed cannot be called by name", "<NotFoundError>", async () => {
  const frame = await foreign();
  await share(frame, "shared");
  await share(frame, "private", []);
  return outcome(document.modelContext.executeTool({ ...(await first()), name: "private" }));
});

behaviour("a child uses its parent's tool", [["shared"], '{"n":1}', { type: "object" }, true], async () => {
  await offer("private");
  const more = {
    inputSchema: { type: "object" },
    annotations: { consequentialHint: true },
    execute: (input) => input,
  };
  await offer("shared", more, { exposedTo: [otherOrigin()] });
  return inside(await foreign(), async () => {
    const listed = await document.modelContext.getTools({ fromOrigins: [otherOrigin()] });
    const [shared] = listed;
    return [
      listed.map(({ name }) => name),
      await document.modelContext.executeTool(shared, { n: 1 }),
      shared.inputSchema,
      shared.annotations.consequentialHint,
    ];
  });
});

behaviour("allow attributes that grant", Array(6).fill("ok"), () =>
  Promise.all(
    [
      "tools *",
      "tools 'src'",
      "camera; tools ; usb",
      `tools https://a.test ${otherOrigin()}`,
      "tools 'SRC'",
      "tools; tools 'none'",
    ].map(async (allow) => share(await foreign({ allow }), "a")),
  ),
);

behaviour("allow attributes that deny", Array(6).fill("NotAllowedError"), () =>
  Promise.all(
    ["", "toolshed", "tools 'self'", "tools 'none'", "tools https://a.test", "camera tools"].map(
      async (allow) => share(await foreign({ allow }), "a"),
    ),
  ),
);

behaviour("the permission is for the origin in src", "NotAllowedError", async () => {
  const frame = await embed("/blank", ALLOW);
  frame.contentWindow.location = `${otherOrigin()}/blank`;
  await next(frame, "load");
  return share(frame, "a");
});

behaviour("a denied frame cannot pass the permission on", "NotAllowedError", async () => {
  const frame = await foreign({});
  await inside(frame, () => embed("/blank", { allow: "tools *" }).then(() => {}));
  return share(frame.contentWindow[0], "a");
});

behaviour("the permission passes down a chain", [["inner"], ["inner", "middle"]], async () => {
  const frame = await foreign();
  await inside(frame, async () => {
    await embed(`${otherOrigin()}/blank`, { allow: "tools" });
    await embed("/blank");
  });
  await share(frame.contentWindow[0], "inner");
  await share(frame.contentWindow[1], "middle");
  return [await names(), await names(fromOther())];
});

behaviour("a sandboxed frame", ["ok", ["a"], "NotSupportedError", []], async () => {
  const frame = await embed("/blank", { sandbox: "allow-scripts", allow: "tools *" });
  return [
    await share(frame, "a"),
    await inside(frame, () => names()),
    await inside(frame, async () =>
      document.modelContext.executeTool((await document.modelContext.getTools())[0]),
    ),
    await names({ fromOrigins: [origin] }),
  ];
});

behaviour("sandboxed frames are strangers to each other", [[], "NotAllowedError"], async () => {
  const sandboxed = (allow) => embed("/blank", { sandbox: "allow-scripts", allow });
  await share(await sandboxed("tools"), "a");
  return [await inside(await sandboxed("tools"), () => names()), await share(await sandboxed(""), "b")];
});

behaviour("toolchange crosses origins only for exposed tools", 1, async () => {
  const frame = await foreign();
  let changes = 0;
  await names();
  document.modelContext.ontoolchange = () => changes++;
  const changed = next(document.modelContext, "toolchange");
  await share(frame, "private", []);
  await share(frame, "shared", [origin, origin]);
  await changed;
  await names(fromOther());
  return changes;
});

behaviour("frames with no polyfill have no tools", ["a"], async () => {
  await Promise.all([embed("/bare"), embed(`${otherOrigin()}/bare`, ALLOW), offer("a")]);
  return names(fromOther());
});

for (const [kind, open] of Object.entries({
  "same-origin": () => embed("/blank"),
  "cross-origin": foreign,
})) {
  behaviour(`cancelling a ${kind} call`, ["AbortError", ["slow", true]], async () => {
    const frame = await open();
    const controller = new AbortController();
    const { result } = await hang(frame, controller);
    controller.abort();
    return [
      await result,
      await inside(frame, async () => [(await window.cancelled).toolName, window.signal.aborted]),
    ];
  });

  behaviour(`a ${kind} frame is removed during a call`, "<AbortError>", async () => {
    const frame = await open();
    const { result } = await hang(frame);
    frame.remove();
    return result;
  });

  behaviour(`a ${kind} frame navigates during a call`, ["<AbortError>", []], async () => {
    const frame = await open();
    const { result } = await hang(frame);
    frame.src += "?again";
    await next(frame, "load");
    return [await result, await names(fromOther())];
  });

  const ways = {
    "is removed": (frame) => frame.remove(),
    navigates: (frame) => frame.setAttribute("src", "/bare"),
  };
  for (const [way, leave] of Object.entries(ways)) {
    behaviour(`a ${kind} caller ${way}`, "slow", async () => {
      const frame = await open();
      await offer("slow", { execute: () => new Promise(() => {}) }, { exposedTo: [otherOrigin()] });
      inside(
        frame,
        async (top) =>
          document.modelContext.executeTool(
            (await document.modelContext.getTools({ fromOrigins: [top] }))[0],
          ),
        origin,
      );
      await next(document.modelContext, "toolactivated");
      const cancelled = next(document.modelContext, "toolcancel");
      leave(frame);
      return (await cancelled).toolName;
    });
  }

  behaviour(`no toolchange when a ${kind} frame is removed`, [[], 0], async () => {
    const frame = await open();
    const added = next(document.modelContext, "toolchange");
    await names();
    await share(frame, "a");
    await added;
    let changes = 0;
    document.modelContext.ontoolchange = () => changes++;
    frame.remove();
    return [await names(fromOther()), changes];
  });
}

behaviour("frames are still answered after document.open()", "ok", async () => {
  await names();
  document.open();
  document.write("<body>");
  document.close();
  return share(await foreign(), "a");
});

behaviour("the page's message listeners hear nothing", [], async () => {
  const heard = [];
  addEventListener("message", ({ data }) => heard.push(data));
  await share(await foreign(), "a");
  await document.modelContext.executeTool(await first());
  return heard;
});
