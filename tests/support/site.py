"""A loopback web site that tests fill with pages. Its counters are the judge of what really ran."""

import threading
from collections import defaultdict
from contextlib import suppress
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

DEADLINE = 20

# `hit` counts on the server, `gate` waits until the test or a request to /open/NAME opens it, `tool` registers.
PRELUDE = """<!doctype html><meta charset=utf-8><link rel=icon href="data:,"><script>
const hit = (name) => fetch(`/hit/${name}`, {method: "POST", keepalive: true});
const gate = (name) => fetch(`/gate/${name}`);
const never = () => new Promise(() => {});
function tool(name, execute = () => name, more = {}) {
  const registration = new AbortController();
  const definition = {name, description: `The ${name} tool`, execute, ...more};
  document.modelContext.registerTool(definition, {signal: registration.signal});
  return () => registration.abort();
}
</script>"""


class Request(NamedTuple):
    method: str
    data: dict
    headers: Message


def response(status=200, body="", **headers):
    """A status of None drops the connection. A body that is not a string is a stream of strings."""
    content = body.encode() if isinstance(body, str) else map(str.encode, body)
    return status, {key.replace("_", "-"): each for key, each in headers.items()}, content


def document(html="", script=""):
    return f"{PRELUDE}<body>{html}<script>{script}</script>"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_GET(self):
        site, url = self.server.site, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        data = parse_qs(body or url.query, keep_blank_values=True)
        site.record(url.path, data)
        if url.path.startswith("/open/"):
            site.open_gate(url.path.removeprefix("/open/"))
        if url.path.startswith("/gate/"):
            site.gates[url.path.removeprefix("/gate/")].wait(60)
        default = (200 if url.path.startswith(("/hit/", "/gate/")) else 404, {}, b"nothing")
        route = site.routes.get(url.path, default)
        self.answer(*(route(Request(self.command, data, self.headers)) if callable(route) else route))

    def answer(self, status, headers, content):
        if status is None:
            self.close_connection = True
            return
        self.send_response(status)
        whole = isinstance(content, bytes)
        framing = {"Content-Length": len(content)} if whole else {"Connection": "close"}
        for name, value in ({"Content-Type": "text/html"} | framing | headers).items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in [content] if whole else content:
            self.wfile.write(chunk)
            self.wfile.flush()

    do_POST = do_PUT = do_DELETE = do_GET

    def log_message(self, *args):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        """Browsers drop connections all the time."""


class Site:
    """`url` and `other` are the same server under two host names, which makes them two sites."""

    def __init__(self):
        self.routes = {}
        self.closed = threading.Event()
        self.gates = defaultdict(threading.Event)
        self.requests = defaultdict(list)
        self._arrived = threading.Condition()
        self._server = Server(("127.0.0.1", 0), Handler)
        self._server.site = self
        self.port = self._server.server_port
        self.url, self.other = f"http://127.0.0.1:{self.port}", f"http://localhost:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.closed.set()
        for gate in list(self.gates.values()):
            gate.set()
        self._server.shutdown()
        with suppress(OSError):
            self._server.socket.close()

    def respond(self, path, status=200, body="", **headers):
        self.routes[path] = response(status, body, **headers)
        return self.url + path

    def handle(self, path, handler):
        """`handler` takes a `Request` and returns a `response`."""
        self.routes[path] = handler
        return self.url + path

    def delay(self, path, seconds, status=200, body="", **headers):
        """Answer after that many seconds. With None, the request stays open as long as the site does."""

        def late(request):
            self.closed.wait(seconds)
            return response(status, body, **headers)

        return self.handle(path, late)

    def page(self, html="", script="", path="/", status=200, **headers):
        return self.respond(path, status, document(html, script), **headers)

    def tools(self, script, path="/"):
        return self.page(script=script, path=path)

    def record(self, path, data):
        with self._arrived:
            self.requests[path].append(data)
            self._arrived.notify_all()

    def hits(self, name):
        return len(self.requests[f"/hit/{name}"])

    def await_request(self, path, times=1):
        with self._arrived:
            assert self._arrived.wait_for(lambda: len(self.requests[path]) >= times, DEADLINE), f"no {path}"

    def await_hit(self, name, times=1):
        self.await_request(f"/hit/{name}", times)

    def open_gate(self, name):
        self.gates[name].set()
