/**
 * Follows the page's requests and socket messages, and reads the site's answers to a call's writes.
 *
 * @param {Attribution} attribution
 * @param {Observer} observer
 * @returns {Requests}
 */
function requests({ current, follow, listeners, named, pending, wrap, wrote, isActive }, observer) {
  const MAX_BODY = 2_000_000;
  const DROP_MS = 10_000;
  const SOCKET_REPLY_MS = 2000;
  const { clone, text } = Response.prototype;

  /** The calls whose socket messages wait for the person, or null once they have said no.
   * @type {Map<string, (() => void)[] | null>} */
  const held = new Map();

  /** @param {unknown} method */
  const isWrite = (method) => !/^(GET|HEAD|OPTIONS)$/i.test(`${method}`);

  /**
   * @param {Initiator} initiator
   * @param {{url: unknown, finalUrl: string, type: string | null, read: () => string | Promise<string>}} answer
   */
  async function inspect(initiator, { url, finalUrl, type, read }) {
    wrote(initiator.calls);
    const sentTo = URL.parse(`${url}`, document.baseURI)?.href.split("#")[0] ?? "";
    const ids = initiator.calls.filter((id) => isActive(id) && (finalUrl !== sentTo || observer.watches(id)));
    if (!ids.length || !/html|json/.test(type ?? "") || /ndjson|stream/.test(type ?? "")) return;
    const done = pending(initiator);
    try {
      const body = await read();
      if (body.length <= MAX_BODY) observer.response(ids, sentTo, finalUrl, body, /html/.test(type ?? ""));
    } catch {
      // A body that cannot be read says nothing, and the status stands.
    } finally {
      done();
    }
  }

  wrap(globalThis, "fetch", (send, [input, init]) => {
    const initiator = current();
    const given = input instanceof Request ? input : undefined;
    const writes = initiator.calls.length > 0 && isWrite(init?.method ?? given?.method ?? "GET");
    if (writes) observer.beforeWrite(initiator.calls);
    const sent = named(initiator, send);
    // The page cannot read the answer to such a request, so it does not wait for it.
    if (init?.mode === "no-cors") return sent;
    if (!writes) return follow(sent, initiator);
    return follow(sent, initiator).then((/** @type {Response} */ response) => {
      const read = () => text.call(clone.call(response));
      const type = response.headers.get("content-type");
      inspect(initiator, { url: given?.url ?? input, finalUrl: response.url, type, read });
      return response;
    });
  });
  for (const name of ["arrayBuffer", "blob", "bytes", "formData", "json", "text"])
    wrap(Response.prototype, name, (read) => follow(read(), current()));
  wrap(ReadableStreamDefaultReader.prototype, "read", (read) => follow(read(), current()));
  wrap(Navigator.prototype, "sendBeacon", (send) => named(current(), send));

  /** @type {WeakMap<XMLHttpRequest, [method: unknown, url: unknown]>} */
  const opened = new WeakMap();
  wrap(XMLHttpRequest.prototype, "open", (open, [method, url], request) => {
    open();
    opened.set(request, [method, url]);
  });
  wrap(XMLHttpRequest.prototype, "send", (send, _, /** @type {XMLHttpRequest} */ request) => {
    const initiator = current();
    const [method, url] = opened.get(request) ?? ["GET"];
    const writes = initiator.calls.length > 0 && isWrite(method);
    if (writes) observer.beforeWrite(initiator.calls);
    listeners.set(request, initiator);
    named(initiator, send);
    const done = pending(initiator);
    function onEnd() {
      const read = () =>
        request.responseType === "json" ? JSON.stringify(request.response) : request.responseText;
      const type = request.getResponseHeader("content-type");
      if (writes) inspect(initiator, { url, finalUrl: request.responseURL, type, read });
      done();
    }
    if (request.readyState === request.DONE) onEnd();
    else request.addEventListener("loadend", onEnd, { once: true });
  });

  wrap(WebSocket.prototype, "send", (send, _, /** @type {WebSocket} */ socket) => {
    const initiator = current();
    const holder = initiator.calls.find((id) => held.has(id));
    if (holder) {
      held.get(holder)?.push(() => {
        send();
        observer.tell([holder], "socket");
      });
      return observer.tell([holder], "held", { url: socket.url });
    }
    if (!initiator.calls.some(isActive)) return send();
    observer.beforeWrite(initiator.calls);
    send();
    observer.tell(initiator.calls, "socket");
    // Nothing ties a reply to its message, so the next one stands for it.
    const done = pending(initiator);
    function onReply() {
      if (listeners.get(socket) === initiator) listeners.delete(socket);
      done();
    }
    listeners.set(socket, initiator);
    socket.addEventListener("message", onReply, { once: true });
    setTimeout(onReply, SOCKET_REPLY_MS);
  });

  return {
    hold: (id) => void held.set(id, []),
    release(id) {
      for (const send of held.get(id) ?? []) send();
      held.delete(id);
    },
    drop(id) {
      if (!held.has(id)) return;
      held.set(id, null);
      setTimeout(() => held.delete(id), DROP_MS);
    },
  };
}
