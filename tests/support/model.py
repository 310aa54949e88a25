"""A fake model: a scripted OpenAI-compatible server on loopback, which the real client talks to.

with ScriptedModel() as model:
    model.script(call("search_rooms", capacity=4), "Cedar is free.")
    run("webmcp", "ask", ..., *model.options)
    model.requests  # the JSON bodies that it got
"""

import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler
from itertools import count

from support.site import Server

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
        if isinstance(reply, int):  # real providers quote the key too
            status, body = reply, {"error": {"message": f"Scripted failure for the key {key}"}}
        elif isinstance(reply, tuple):
            status, body = reply
        else:
            status, body = 200, _completion(reply if isinstance(reply, list) else [reply])
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("X-Should-Retry", "false")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *args):
        pass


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

    def __init__(self):
        self.script()
        self._server = Server(("127.0.0.1", 0), Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.options = ["--model", self.name, "--base-url", self.url]
        self.env = {"WEBMCP_MODEL": self.name, "WEBMCP_BASE_URL": self.url}
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, *replies, default=400):
        """Start anew. A reply is text, a `call`, a list of those, an HTTP error status, a status with
        its body, or a function from the request to any of these. `default` follows the script's end."""
        self.replies, self.default, self.requests, self.keys = deque(replies), default, [], []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()
