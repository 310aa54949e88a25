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
from mcp.shared.exceptions import MCPError

from pywebmcp.core.model_schema import without_client_fields
from pywebmcp.core.results import STATUS_KEY
from pywebmcp.core.text import shorten
from pywebmcp.core.tools import Json
from pywebmcp.site._asgi import exchange
from pywebmcp.site._call import NO_SUCH_TOOL, Caller, SiteAnswer
from pywebmcp.site._concurrency import ThreadExecutor, awaited, run_blocking
from pywebmcp.site._execute import offered, record, run
from pywebmcp.site._http import JSON, SiteRequest, SiteResponse
from pywebmcp.site._tool import SiteTool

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


def _success(tool: SiteTool, answer: SiteAnswer) -> Json:
    value = json.loads(answer.text)
    structured = {"result": value} if _is_wrapped(tool) else value
    result = {"content": [{"type": "text", "text": answer.text}], "_meta": {STATUS_KEY: "ok"}}
    return result | ({"structuredContent": structured} if isinstance(structured, dict) else {})


async def _call(request: SiteRequest, tool: SiteTool, caller: Caller, arguments: Json) -> SiteAnswer:
    """A serializer's schema may come from the database, so it too is read where the app's code runs."""
    return await run(request, tool, caller, json.dumps(without_client_fields(arguments, tool.input_schema)))


async def _run_server(request: SiteRequest, caller: Caller, perform: Perform) -> SiteResponse:
    async def list_tools(ctx: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[*map(_definition, await perform(offered(request, caller)))])

    async def call_tool(ctx: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        if not (tool := request.site.tools.get(params.name)):
            record(request.site, None, caller, NO_SUCH_TOOL)
            message = f"Unknown tool: {shorten(params.name, 128)}. List the tools again."
            raise MCPError(types.INVALID_PARAMS, message)
        answer = await perform(_call(request, tool, caller, params.arguments or {}))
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
        server, json_response=True, stateless=True, max_request_body_size=request.site.max_body
    )
    headers = [
        (name.encode(), value.encode("latin-1")) for name in _HEADERS if (value := request.header(name))
    ]
    scope = {"type": "http", "method": "POST", "path": "/", "query_string": b"", "headers": headers}
    async with manager.run():
        reply = await exchange(manager.handle_request, scope, request.body or b"")
    return SiteResponse(reply.status, bytes(reply.body), JSON)


def _in_this_thread(serve: Callable[[Perform], Coroutine[Any, Any, SiteResponse]]) -> SiteResponse:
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
            result.set_result(run_blocking(work))
        return serving.result()


async def serve(request: SiteRequest, caller: Caller) -> SiteResponse:
    serving = partial(_run_server, request, caller)
    return (
        _in_this_thread(serving) if isinstance(request.executor, ThreadExecutor) else await serving(awaited)
    )
