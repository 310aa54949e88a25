"""Checks, runs and logs a call that a page sends to a route's own address."""

from __future__ import annotations

from dataclasses import dataclass
from urllib.parse import unquote

from pywebmcp.site._call import CROSS_SITE, NO_SUCH_TOOL, Caller, too_large
from pywebmcp.site._cors import preflight, with_cors
from pywebmcp.site._execute import run
from pywebmcp.site._http import PRIVATE, SiteRequest, SiteResponse, answer_as_json
from pywebmcp.site._routes.openapi import RouteRequest
from pywebmcp.site._routes.tool import MARK, RouteTool, Send
from pywebmcp.site._submit import reject


@dataclass(frozen=True, slots=True)
class Mark:
    prefix: str
    """The site's. It is empty for a request with no mark."""
    tool: str
    key: str
    query: str
    """The request's query without the mark."""

    @classmethod
    def read(cls, query: str, header: str) -> Mark:
        pairs, start = query.split("&"), f"{MARK}="
        found = [each.removeprefix(start) for each in pairs if each.startswith(start)]
        named, _, key = unquote(found[-1] if found else header).partition(",")
        prefix, _, tool = named.rpartition("/")
        return cls(prefix, tool, key, "&".join(each for each in pairs if not each.startswith(start)))


async def respond_at_route(request: SiteRequest, path: str, key: str, send: Send) -> SiteResponse:
    """`path` is the route's address within the app, and `send` lets the request go on to the route."""
    response = preflight(request) if request.method == "OPTIONS" else await _respond(request, path, key, send)
    response.headers = response.headers | PRIVATE  # no cache may keep this as the route's own answer
    return with_cors(request, response)


async def _respond(request: SiteRequest, path: str, key: str, send: Send) -> SiteResponse:
    tool = request.tool
    if request.body is None:
        return await reject(request, too_large(request.site.max_body))
    if request.is_cross_site:
        return await reject(request, CROSS_SITE)
    if not (isinstance(tool, RouteTool) and tool.is_at(request.method, path)):
        return await reject(request, NO_SUCH_TOOL)
    names = tool.operation.places["header"].values()
    headers = {name: value for name in names if (value := request.header(name))}
    sent = RouteRequest(path, request.query.encode("latin-1", "replace"), request.body, headers)
    caller = Caller(None, request.native, "page_agent")
    return answer_as_json(await run(request, tool, caller, tool.arguments(sent, key, send)))
