import { wrap } from "../dom/hooks.js";

/**
 * Holds back what a document or worker sends over a socket, which DevTools cannot stop.
 *
 * It comes before the page's scripts, which may keep a bound `send`, and does nothing until `channel` exists.
 * @param {string} channel the name of a DevTools binding
 */
export default function sockets(channel) {
  /** Throws, so that a tool does not wait for the answer. @param {string} [url] a data channel has none */
  function hold(url = "") {
    const report = Reflect.get(globalThis, channel);
    if (!report) return;
    report(url);
    throw new DOMException("webmcp check blocked this message.", "NetworkError");
  }

  for (const kind of ["WebSocket", "RTCDataChannel"]) {
    wrap(Reflect.get(globalThis, kind)?.prototype, "send", (send, _, socket) => {
      hold(socket.url);
      return send();
    });
  }

  /** @param {string} url @param {{writable: WritableStream}} opened */
  function guarded(url, opened) {
    const writer = opened.writable.getWriter();
    const writable = new WritableStream({
      write(chunk) {
        hold(url);
        return writer.write(chunk);
      },
      close: () => writer.close(),
      abort: (reason) => writer.abort(reason),
    });
    return { ...opened, writable };
  }

  const stream = Reflect.get(globalThis, "WebSocketStream")?.prototype;
  if (!stream) return;
  const opening = Object.getOwnPropertyDescriptor(stream, "opened")?.get;
  Object.defineProperty(stream, "opened", {
    get() {
      const value = opening?.call(this).then(guarded.bind(null, this.url));
      Object.defineProperty(this, "opened", { value });
      return value;
    },
  });
}
