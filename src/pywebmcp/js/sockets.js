/**
 * Holds back what a document or worker sends over a socket, which DevTools cannot stop.
 *
 * It comes before the page's scripts, which may keep a bound `send`, and does nothing until `channel` exists.
 * @param {string} channel the name of a DevTools binding
 */
function sockets(channel) {
  /** Throws, so that a tool does not wait for the answer. @param {string} [url] a data channel has none */
  function hold(url = "") {
    const report = Reflect.get(globalThis, channel);
    if (!report) return;
    report(url);
    throw new DOMException("webmcp check blocked this message.", "NetworkError");
  }

  for (const kind of ["WebSocket", "RTCDataChannel"]) {
    const prototype = Reflect.get(globalThis, kind)?.prototype;
    if (!prototype) continue;
    prototype.send = new Proxy(prototype.send, {
      apply(send, socket, args) {
        hold(socket.url);
        return Reflect.apply(send, socket, args);
      },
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
