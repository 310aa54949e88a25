"""Fake models: scripted servers that speak the APIs of Anthropic, Gemini and OpenAI to the real clients."""

import json
import re
from uuid import uuid4

from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from support.faces import parse_reply

_REPLY = re.compile(r"\{.*\n<(untrusted-page-data-\w+)>\n.*\n</\1>")


def _strings(value):
    if isinstance(value, str):
        yield value
        if "reported tool error" in value:  # Gemini CLI quotes such a reply as JSON
            yield from _strings(json.JSONDecoder().raw_decode(value.partition("with response: ")[2])[0])
    elif isinstance(value, (dict, list)):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


class Model:
    """`script` is a generator. It yields tool calls, is sent their replies, and returns its last words.

    A reply also has `offered`, the schemas of our tools in the request that brought it.
    """

    prefix: str
    history: str

    def __init__(self, script):
        self.script, self.calls, self.error = script, 0, None
        self.app = Starlette(routes=[Route("/{path:path}", self.respond, methods=["POST"])])

    async def respond(self, request):
        body = await request.json()
        offered = {
            name.removeprefix(self.prefix): schema
            for name, schema in self.tools(body)
            if name.startswith(self.prefix)
        }
        if "count" in request.url.path:
            return JSONResponse({"input_tokens": 1, "totalTokens": 1})
        return Response("".join(self.events(body, offered)), media_type="text/event-stream")

    def events(self, body, offered):
        # A request without our tools is the client's own, such as for a title.
        return self.turn(body, offered) if offered else self.say("A task")

    def turn(self, body, offered):
        try:
            reply = None
            if self.calls:
                found = [each[0] for text in _strings(body[self.history]) for each in _REPLY.finditer(text)]
                assert len(found) == self.calls, body[self.history][-2:]
                reply = parse_reply(found[-1]) | {"offered": offered}
            tool, arguments = self.script.send(reply)
        except StopIteration as end:
            return self.say(str(end.value))
        except Exception as error:  # a client would retry an HTTP error for minutes
            self.error = error
            return self.say("The script failed.")
        self.calls += 1
        return self.call(f"call_{self.calls}", self.prefix + tool, arguments)


class Anthropic(Model):
    prefix, history = "mcp__webmcp__", "messages"
    searched, searches = False, 0

    def events(self, body, offered):
        """Claude Code sends a server's tools only once the model has searched for them."""
        if "ToolSearch" in dict(self.tools(body)) and not (self.searched and offered) and self.searches < 100:
            self.searched, self.searches = True, self.searches + 1
            return self.call(f"search_{self.searches}", "ToolSearch", {"query": "webmcp", "max_results": 50})
        self.searched = False
        return super().events(body, offered)

    def tools(self, body):
        return [(tool["name"], tool.get("input_schema")) for tool in body.get("tools", [])]

    def say(self, text):
        return self.stream({"type": "text", "text": ""}, {"type": "text_delta", "text": text}, "end_turn")

    def call(self, id, name, arguments):
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        return self.stream({"type": "tool_use", "id": id, "name": name, "input": {}}, delta, "tool_use")

    def stream(self, block, delta, stop):
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "model": "scripted"}
        events = {
            "message_start": {"message": message | {"content": [], "usage": usage}},
            "content_block_start": {"index": 0, "content_block": block},
            "content_block_delta": {"index": 0, "delta": delta},
            "content_block_stop": {"index": 0},
            "message_delta": {"delta": {"stop_reason": stop}, "usage": usage},
            "message_stop": {},
        }
        return [
            f"event: {type}\ndata: {json.dumps({'type': type} | data)}\n\n" for type, data in events.items()
        ]


class Gemini(Model):
    prefix, history = "mcp_webmcp_", "contents"

    def tools(self, body):
        declared = [each for tool in body.get("tools", []) for each in tool.get("functionDeclarations", [])]
        return [(each["name"], each.get("parametersJsonSchema")) for each in declared]

    def say(self, text):
        return self.stream({"text": text})

    def call(self, id, name, arguments):
        # Gemini CLI adds this field to every schema, and tells the model to set it.
        return self.stream({"functionCall": {"name": name, "args": arguments | {"wait_for_previous": True}}})

    def stream(self, part):
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return [f"data: {json.dumps({'candidates': [candidate]})}\n\n"]


class OpenAI(Model):
    prefix, history = "webmcp_", "messages"

    def tools(self, body):
        return [(tool["function"]["name"], tool["function"]["parameters"]) for tool in body.get("tools", [])]

    def say(self, text):
        return self.stream({"content": text}, "stop")

    def call(self, id, name, arguments):
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"index": 0, "id": id, "type": "function", "function": function}
        return self.stream({"tool_calls": [call]}, "tool_calls")

    def stream(self, delta, finish):
        choice = {"index": 0, "delta": {"role": "assistant"} | delta, "finish_reason": finish}
        return [f"data: {json.dumps({'id': 'chat', 'choices': [choice]})}\n\n", "data: [DONE]\n\n"]
