// The events of a context, and its `on...` attributes.

import { contextOf, ModelContext } from "./context.js";

const toolEvent = () =>
  class extends Event {
    #toolName;
    /** @param {string} type @param {EventInit & {toolName?: string}} [init] */
    constructor(type, init) {
      super(type, init);
      this.#toolName = `${init?.toolName ?? ""}`;
    }
    get toolName() {
      return this.#toolName;
    }
  };

export const ToolActivatedEvent = toolEvent();
export const ToolCancelEvent = toolEvent();

/** @type {Record<string, new (type: string, init: EventInit & {toolName?: string}) => Event>} */
const EVENTS = { toolchange: Event, toolactivated: ToolActivatedEvent, toolcancel: ToolCancelEvent };

/** @type {(type: string, toolName?: string) => void} */
export const fire = (type, toolName) =>
  void contextOf(document).dispatchEvent(new EVENTS[type](type, { toolName }));

for (const type in EVENTS) {
  /** @type {WeakMap<EventTarget, Function | null>} */
  const handlers = new WeakMap();
  /** @this {EventTarget} @param {Event} event */
  function listener(event) {
    handlers.get(this)?.call(this, event);
  }
  Object.defineProperty(ModelContext.prototype, `on${type}`, {
    configurable: true,
    get() {
      return handlers.get(this) ?? null;
    },
    set(handler) {
      const isSet = typeof handler === "function";
      handlers.set(this, isSet ? handler : null);
      this[isSet ? "addEventListener" : "removeEventListener"](type, listener);
    },
  });
}
