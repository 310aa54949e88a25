"""A site's tools on the official MCP SDK. Each request has a server of its own, so none needs a lifespan."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from importlib.metadata import version
from typing import Any

import mcp_types as types
from mcp.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from pywebmcp.core.results import STATUS_KEY
from pywebmcp.core.tools import Json
from pywebmcp.site import answers
from pywebmcp.site.answers import Answer
from pywebmcp.site.asgi import exchange
from pywebmcp.site.caller import Caller
from pywebmcp.site.hosts import Host, ThreadHost, awaited, finish
from pywebmcp.site.http import JSON, Request, Response
from pywebmcp.site.running import offered, record, run
from pywebmcp.site.site import Site
from pywebmcp.site.tools import SiteTool

Work = Coroutine[Any, Any, Any]
Perform = Callable[[Work], Awaitable[Any]]

_VERSION = version("pywebmcp")
_HEADERS = ("accept", "content-type", "mcp-protocol-version", "mcp-method", "mcp-name")


def _is_wrapped(tool: SiteTool) -> bool:
    """Before 2026-07-28 a structured result must be an object. Both eras get the same shape."""
    return tool.output_schema is not None and tool.output_schema.get("type") != "object"


def _definition(tool: SiteTool) -> types.Tool:
    output = tool.output_schema
    if _is_wrapped(tool):
        output = {"type": "object", "properties": {"result": output}, "required": ["result"]}
    read_only = tool.hints.read_only
    return types.Tool(
        name=tool.name,
        title=tool.title,
        description=tool.description,
        input_schema=tool.input_schema,
        output_schema=output,
        # Nothing says that a write only adds, and without its key a repeat is a second write.
        annotations=types.ToolAnnotations(
            read_only_hint=read_only, destructive_hint=not read_only, idempotent_hint=read_only
        ),
        _meta={"pywebmcp/hints": tool.hints.as_json()},
    )


def _success(tool: SiteTool, answer: Answer) -> Json:
    value = json.loads(answer.text)
    structured = {"result": value} if _is_wrapped(tool) else value
    result = {"content": [{"type": "text", "text": answer.text}], "_meta": {STATUS_KEY: "ok"}}
    return result | ({"structuredContent": structured} if isinstance(structured, dict) else {})


async def _serve(site: Site, host: Host, request: Request, caller: Caller, perform: Perform) -> Response:
    async def list_tools(ctx: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[*map(_definition, await perform(offered(site, host, caller)))])

    async def call_tool(ctx: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        if not (tool := site.tools.get(params.name)):
            record(site, None, caller, answers.NO_SUCH_TOOL)
            return types.CallToolResult.model_validate(answers.NO_SUCH_TOOL.as_error())
        answer = await perform(run(site, host, tool, caller, json.dumps(params.arguments or {})))
        result = _success(tool, answer) if answer.status == "ok" else answer.as_error()
        return types.CallToolResult.model_validate(result)

    server = Server(
        "pywebmcp",
        version=_VERSION,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        get_tool_input_schema=lambda name: None,  # or every call would list the tools first
    )
    manager = StreamableHTTPSessionManager(
        server, json_response=True, stateless=True, max_request_body_size=site.max_body
    )
    headers = [
        (name.encode(), value.encode("latin-1")) for name in _HEADERS if (value := request.header(name))
    ]
    scope = {"type": "http", "method": "POST", "path": "/", "query_string": b"", "headers": headers}
    async with manager.run():
        reply = await exchange(manager.handle_request, scope, request.body or b"")
    return Response(reply.status, bytes(reply.body), JSON)


def _in_this_thread(serve: Callable[[Perform], Coroutine[Any, Any, Response]]) -> Response:
    """Run the SDK on a loop that pauses for the app's code, which needs this thread and no running loop."""
    jobs: asyncio.Queue[tuple[Work, asyncio.Future[Any]] | None] = asyncio.Queue()

    def perform(work: Work) -> Awaitable[Any]:
        result = loop.create_future()
        jobs.put_nowait((work, result))
        return result

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        loop = runner.get_loop()
        serving = loop.create_task(serve(perform))
        serving.add_done_callback(lambda _: jobs.put_nowait(None))
        while job := loop.run_until_complete(jobs.get()):
            work, result = job
            result.set_result(finish(work))
        return serving.result()


async def serve(site: Site, host: Host, request: Request, caller: Caller) -> Response:
    serving = partial(_serve, site, host, request, caller)
    return _in_this_thread(serving) if isinstance(host, ThreadHost) else await serving(awaited)
