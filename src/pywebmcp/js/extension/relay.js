/** Passes messages between `helper-tab.js` and `worker.js`, since the page's world has no extension API. */
/** @import {Chrome, Port} from "./chrome" */

/** @param {Chrome} chrome @param {string} channel */
export default function relay(chrome, channel) {
  /** @type {Map<number, Port>} */
  const ports = new Map();
  /** @param {object} message */
  const post = (message) =>
    dispatchEvent(new CustomEvent(`${channel}:in`, { detail: JSON.stringify(message) }));

  /** @param {number} id */
  function connect(id) {
    const port = chrome.runtime.connect();
    ports.set(id, port);
    port.onMessage.addListener((message) => post({ ...message, id }));
    port.onDisconnect.addListener(() => {
      ports.delete(id);
      post({ id, closed: true });
    });
  }

  addEventListener(`${channel}:out`, (/** @type {any} */ event) => {
    const { id, ...message } = JSON.parse(event.detail);
    try {
      if (message.open || message.arrived) connect(id);
      if (!message.close) return ports.get(id)?.postMessage(message);
      ports.get(id)?.disconnect();
      ports.delete(id);
    } catch {
      // The extension was reloaded or removed after this page had loaded.
      post({ id, closed: true });
    }
  });
}
