"""What is served under a site's prefix."""

from __future__ import annotations

from functools import cache
from hashlib import sha256
from urllib.parse import parse_qs

from pywebmcp import js
from pywebmcp.core.text import to_json
from pywebmcp.site import answers
from pywebmcp.site.bearer import respond_to_agent
from pywebmcp.site.caller import Caller
from pywebmcp.site.hosts import Host
from pywebmcp.site.http import JSON, PRIVATE, Request, Response, answer_as_json
from pywebmcp.site.running import explain, identify, offered, run
from pywebmcp.site.site import Site
from pywebmcp.site.tools import SiteTool

_SCRIPTS = {"tools.js": "tools.min", "polyfill.js": "polyfill.min"}

CROSS_SITE = answers.refused("cross_site", 403, "Requests from other sites are refused.")


def tool_for(site: Site, path: str) -> SiteTool | None:
    return site.tools.get(path.partition("/")[2])


async def respond(site: Site, host: Host, request: Request) -> Response:
    route, reading = request.path.partition("/")[0], request.method in ("GET", "HEAD")
    if request.body is None:
        text = f"The request is past this site's limit of {site.max_body:,} bytes. Send less."
        return answer_as_json(answers.refused("too_large", 413, text))
    if route == "call":
        return await _call(site, host, request) if request.method == "POST" else _only("POST")
    if request.path == "mcp":
        return await respond_to_agent(site, host, request)
    if request.path == "tools":
        return await _list(site, host, request) if reading else _only("GET")
    if request.path in _SCRIPTS:
        return _script(request) if reading else _only("GET")
    return Response(404)


def _only(method: str) -> Response:
    return Response(405, headers=PRIVATE | {"Allow": method})


async def _call(site: Site, host: Host, request: Request) -> Response:
    if request.is_cross_site or request.media_type != "application/json":
        return answer_as_json(CROSS_SITE)
    if not (tool := tool_for(site, request.path)):
        return answer_as_json(answers.NO_SUCH_TOOL)
    caller = Caller(None, request.native, "page_agent")
    return answer_as_json(
        await run(site, host, tool, caller, request.body or b"{}", request.header("webmcp-visitor"))
    )


async def _list(site: Site, host: Host, request: Request) -> Response:
    if request.is_cross_site:
        return answer_as_json(CROSS_SITE)
    try:
        user = await identify(host, site.authenticate, request.native)
    except Exception as error:
        if (answer := explain(host, error, "authenticate")).status != "refused":
            return answer_as_json(answer)
        user = None
    page = parse_qs(request.query).get("page", ["/"])[0].removeprefix(request.root) or "/"
    tools = await offered(site, host, Caller(user, request.native, "page_agent"), page)
    return Response(200, to_json({"tools": [tool.definition() for tool in tools]}).encode(), JSON)


@cache
def _script_and_tag(name: str) -> tuple[bytes, str]:
    script = js.source(name).encode()
    return script, f'"{sha256(script).hexdigest()[:16]}"'


def _script(request: Request) -> Response:
    script, tag = _script_and_tag(_SCRIPTS[request.path])
    headers = PRIVATE | {
        "Cache-Control": "no-cache",
        "ETag": tag,
        "Content-Type": "text/javascript; charset=utf-8",
    }
    return (
        Response(304, b"", headers)
        if tag in request.header("if-none-match")
        else Response(200, script, headers)
    )
