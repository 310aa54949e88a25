// The polyfill's entry. `scripts/build-js` bundles it into ../dist/polyfill.js.

import { contextOf, hooks, ModelContext } from "./context.js";
import { fire, ToolActivatedEvent, ToolCancelEvent } from "./events.js";
import { watchForms } from "./forms/index.js";
import { serve } from "./frames.js";
import { receiver } from "./messages.js";
import { parent } from "./shared.js";
import { describe, run, tools, unfinished } from "./tools.js";
import { guests, PEER, peerOf } from "./tree.js";

if (isSecureContext && !("modelContext" in document)) {
  const { defineProperty } = Object;
  const receive = receiver(serve);
  const rewrites = new MutationObserver(listen);
  /** @type {Document | undefined} */
  let current;
  let flush = () => {};

  /** @param {PageTransitionEvent} event */
  function leave(event) {
    if (event.isTrusted && !event.persisted) for (const end of unfinished) end();
  }

  function listen() {
    // A frame's first real document can inherit this window, but not its tools.
    if (current !== document) {
      current = document;
      tools.clear();
      // `document.open()` drops the window's listeners, and this is the only sign of it.
      rewrites.observe(current, { childList: true });
    }
    addEventListener("message", receive, true);
    addEventListener("pagehide", leave, true);
  }

  function refresh() {
    listen();
    flush();
  }

  for (const [name, value] of Object.entries({ ModelContext, ToolActivatedEvent, ToolCancelEvent })) {
    defineProperty(value, "name", { value: name });
    defineProperty(value.prototype, Symbol.toStringTag, { value: name, configurable: true });
    for (const key of Object.getOwnPropertyNames(value.prototype))
      defineProperty(value.prototype, key, { enumerable: key !== "constructor" });
    defineProperty(window, name, { value, configurable: true, writable: true });
  }
  defineProperty(Document.prototype, "modelContext", {
    configurable: true,
    enumerable: true,
    get() {
      if (current !== document) refresh();
      return contextOf(this);
    },
  });

  /** @type {import("./tree.js").Peer} */
  const peer = {
    list(caller) {
      refresh();
      return describe(caller);
    },
    run(name, input, caller, answer, id) {
      refresh();
      return run(name, input, caller, answer, fire, id);
    },
    parent,
    fire,
    guests,
  };
  defineProperty(window, PEER, { value: peer, configurable: true });
  if (parent !== window) peerOf(parent)?.guests.add(window);

  listen();
  hooks.refresh = refresh;
  flush = watchForms();
}
