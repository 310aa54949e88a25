/** Finds out what a page's scripts do with the pointer on an element. */
import { getAttribute } from "../dom/members.js";

export const CLICK = 1;
export const HOVER = 2;
export const DRAG = 4;
export const DROP = 8;

const KINDS = new Map(
  /** @type {[number, string][]} */ ([
    [CLICK, "click dblclick doubleclick contextmenu mousedown pointerdown mouseup pointerup"],
    [HOVER, "mouseenter mouseover pointerenter pointerover"],
    [DRAG, "dragstart"],
    [DROP, "drop"],
  ]).flatMap(([kind, types]) => types.split(" ").map((type) => [type, kind])),
);
const ANY_ELEMENT = /^(\*|div|span|body|html)$/;

/** @param {string[]} types */
const kindsOf = (types) => types.reduce((kinds, type) => kinds | (KINDS.get(type) ?? 0), 0);

/** @param {any} e */
const fromProperties = (e) =>
  (e.onclick || e.ondblclick || e.oncontextmenu || e.onmousedown || e.onpointerdown || e.onmouseup
    ? CLICK
    : 0) |
  (e.onmouseenter || e.onmouseover || e.onpointerenter ? HOVER : 0) |
  (e.ondrop ? DROP : 0);

/** @param {Record<string, unknown>} props */
const fromReact = (props) =>
  kindsOf(
    Object.keys(props).flatMap((key) => (/^on/.test(key) && props[key] ? key.slice(2).toLowerCase() : [])),
  );

/** For one walk of the document, which must ask about an element before those in it.
 * @returns {(element: Element) => number} the sum of `CLICK`, `HOVER`, `DRAG` and `DROP` that apply */
export function findHandlers() {
  /** @type {Map<Element, number>} */
  const delegated = new Map();

  /** jQuery listens on one element for those that match a selector. @param {any} target */
  function fromJQuery(target) {
    let [own, all] = [0, 0];
    try {
      const events = Reflect.get(globalThis, "jQuery")?._data(target, "events") ?? {};
      for (const [type, handlers] of Object.entries(events)) {
        const kind = KINDS.get(type) ?? 0;
        all |= kind;
        for (const { selector } of kind ? handlers : []) {
          if (!selector) own |= kind;
          else if (!ANY_ELEMENT.test(selector))
            for (const each of Reflect.get(globalThis, "jQuery").find(selector, target))
              delegated.set(each, (delegated.get(each) ?? 0) | kind);
        }
      }
    } catch {
      // The page has something else by that name.
    }
    return { own, all };
  }

  fromJQuery(document);
  return (/** @type {any} */ element) => {
    const types = injected.listeners.get(element);
    let heard = types ? kindsOf(types.split(" ")) : 0;
    let kinds = delegated.get(element) ?? 0;
    for (const key of Object.keys(element)) {
      // React listens to everything on its root, for the elements in it.
      if (key.startsWith("_reactListening")) return 0;
      if (/^__react(Props|EventHandlers)/.test(key)) kinds |= fromReact(element[key] ?? {});
      else if (key === "__on" && Array.isArray(element.__on))
        kinds |= kindsOf(element.__on.map((/** @type {any} */ each) => each?.type));
      else if (key.startsWith("jQuery")) {
        const { own, all } = fromJQuery(element);
        heard = (heard & ~all) | own;
      }
    }
    if (element === document.body || element === document.documentElement) return 0;
    if (getAttribute(element, "draggable") === "true") kinds |= DRAG;
    return kinds | heard | (element instanceof HTMLFormElement ? 0 : fromProperties(element));
  };
}
