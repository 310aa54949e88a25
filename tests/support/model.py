"""A fake model: a scripted OpenAI-compatible server on loopback, which the real client talks to.

with ScriptedModel() as model:
    model.script(call("search_rooms", capacity=4), "Cedar is free.")
    run("webmcp", "ask", ..., *model.options)
    model.requests  # the JSON bodies that it got
"""

import json
import select
import threading
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from itertools import count
from queue import Empty, SimpleQueue

from support.site import DEADLINE, Server

_ids = count(1)


def call(name, arguments=None, /, **fields):
    """A tool call. A string as `arguments` is sent as it is."""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments or fields)
    return {"type": "function", "function": {"name": name, "arguments": text}}


def cut_off(*parts):
    """A reply that ended at the token limit."""
    body = _completion(parts)
    body["choices"][0]["finish_reason"] = "length"
    return 200, body


class Writing:
    """A streamed reply that the test writes piece by piece."""

    def __init__(self, *texts):
        self.deltas, self._asked, self._dropped = SimpleQueue(), threading.Event(), threading.Event()
        for text in texts:
            self.write(text)

    def write(self, text):
        self.deltas.put(_chunk({"content": text}))

    def end(self):
        self.deltas.put(_chunk({}, "stop"))
        self.deltas.put(None)

    def fail(self):
        self.deltas.put({"error": {"message": "Scripted failure"}})
        self.deltas.put(None)

    def await_request(self):
        assert self._asked.wait(DEADLINE), "the model was not asked"

    def await_hang_up(self):
        assert self._dropped.wait(DEADLINE), "the model's request is still open"

    def chunks(self, connection):
        self._asked.set()
        while not select.select([connection], [], [], 0)[0]:
            with suppress(Empty):
                if (chunk := self.deltas.get(timeout=0.02)) is None:
                    return
                yield chunk
        self._dropped.set()


# As llama.cpp sends it.
CONTEXT_FULL = (
    400,
    {
        "error": {
            "code": 400,
            "type": "exceed_context_size_error",
            "message": "request (5015 tokens) exceeds the available context size (4096 tokens), try increasing it",
        }
    },
)


def offered(request):
    return {tool["function"]["name"]: tool["function"] for tool in request.get("tools", [])}


def results(request):
    """Each tool result in a request, as our part and the page's part."""
    texts = [each["content"].split("\n") for each in request["messages"] if each["role"] == "tool"]
    return [(json.loads(lines[0]), json.loads(lines[2])) for lines in texts]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server.model
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        model.requests.append(request)
        model.keys.append(key := self.headers.get("Authorization", "").removeprefix("Bearer "))
        reply = model.replies.popleft() if model.replies else model.default
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, Writing):
            return self.stream(reply.chunks(self.connection))
        if isinstance(reply, int):  # real providers quote the key too
            status, body = reply, {"error": {"message": f"Scripted failure for the key {key}"}}
        elif isinstance(reply, tuple):
            status, body = reply
        else:
            status, body = 200, _completion(reply if isinstance(reply, list) else [reply])
        if status == 200 and request.get("stream") and model.streams:
            return self.stream(_chunks(body))
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("X-Should-Retry", "false")
        self.end_headers()
        self.wfile.write(content)
        return None

    def stream(self, chunks):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for chunk in chunks:
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

    def log_message(self, *args):
        pass


def _chunk(delta, finish_reason=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return {
        "id": "chat",
        "object": "chat.completion.chunk",
        "created": 1,
        "model": "scripted",
        "choices": [choice],
    }


def _chunks(completion):
    [choice] = completion["choices"]
    yield _chunk({"role": "assistant", "content": choice["message"]["content"]})
    for index, made in enumerate(choice["message"].get("tool_calls", ())):
        yield _chunk({"tool_calls": [made | {"index": index}]})
    yield _chunk({}, choice["finish_reason"])


def _completion(parts):
    calls = [{"id": f"call_{next(_ids)}"} | part for part in parts if isinstance(part, dict)]
    text = "".join(part for part in parts if isinstance(part, str))
    message = {"role": "assistant", "content": text or None} | ({"tool_calls": calls} if calls else {})
    return {
        "id": f"chat_{next(_ids)}",
        "object": "chat.completion",
        "created": 1,
        "model": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    }


class ScriptedModel:
    name = "scripted"
    streams = True

    def __init__(self):
        self.script()
        self._server = Server(("127.0.0.1", 0), Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.options = ["--model", self.name, "--base-url", self.url]
        self.env = {"WEBMCP_MODEL": self.name, "WEBMCP_BASE_URL": self.url}
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, *replies, default=400):
        """Start anew. A reply is text, a `call`, a list of those, a `Writing`, an HTTP error status, a status with
        its body, or a function from the request to any of these. `default` follows the script's end."""
        self.replies, self.default, self.requests, self.keys = deque(replies), default, [], []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()
