"""What is served under a site's prefix."""

from __future__ import annotations

from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from urllib.parse import parse_qs, unquote

from pywebmcp import js
from pywebmcp.core.text import to_json
from pywebmcp.site import answers
from pywebmcp.site.bearer import respond_to_agent
from pywebmcp.site.caller import Caller
from pywebmcp.site.hosts import Host
from pywebmcp.site.http import JSON, PRIVATE, Request, Response, answer_as_json
from pywebmcp.site.idempotency import visitor
from pywebmcp.site.pages import refuse, turn_away
from pywebmcp.site.running import explain, identify, offered, run
from pywebmcp.site.site import Site
from pywebmcp.site.submissions import submit
from pywebmcp.site.tab_user import USER, other_user, user_digest
from pywebmcp.site.tools import SiteTool

_FILES = {
    "tools.js": js.path("tools"),
    "polyfill.js": js.path("polyfill"),
    "form.css": Path(__file__).with_name("form.css"),
}
_TYPES = {".js": "text/javascript", ".css": "text/css"}

_NOT_SUBMITTED = answers.refused("not_submitted", 405, "This address only takes a form. Go back to its page.")


def tool_for(site: Site, path: str) -> SiteTool | None:
    return site.tools.get(path.partition("/")[2])


async def respond(site: Site, host: Host, request: Request) -> Response:
    route, _, name = request.path.partition("/")
    if request.body is None:
        return await turn_away(site, host, request, answers.too_large(site.max_body))
    if route == "call":
        if request.method != "POST":
            return _only("POST")
        if request.is_cross_site or request.media_type != JSON:
            return await turn_away(site, host, request, answers.CROSS_SITE)
        if not (tool := site.tools.get(name)):
            return await turn_away(site, host, request, answers.NO_SUCH_TOOL)
        if refusal := await other_user(site, host, request):
            return await turn_away(site, host, request, refusal)
        caller = Caller(None, request.native, "page_agent")
        owner = None if tool.hints.read_only else visitor(request)
        return answer_as_json(await run(site, host, tool, caller, request.body or b"{}", owner))
    if request.path == "mcp":
        return await respond_to_agent(site, host, request)
    if route == "form":
        return await _form(site, host, request)
    if request.path == "tools":
        return await _list(site, host, request) if request.method in ("GET", "HEAD") else _only("GET")
    if request.path in _FILES:
        return static(request, _FILES[request.path])
    if added := site.routes.get(route):
        return await added(host, request)
    return Response(404)


def _only(method: str) -> Response:
    return Response(405, headers=PRIVATE | {"Allow": method})


async def _form(site: Site, host: Host, request: Request) -> Response:
    if request.method != "POST":
        response = await refuse(site, host, request, _NOT_SUBMITTED)
        response.headers = response.headers | {"Allow": "POST"}
        return response
    if request.is_cross_site:
        return await turn_away(site, host, request, answers.CROSS_SITE)
    if not (tool := tool_for(site, request.path)):
        return await turn_away(site, host, request, answers.NO_SUCH_TOOL)
    return await submit(site, host, request, tool)


async def _list(site: Site, host: Host, request: Request) -> Response:
    if request.is_cross_site:
        return answer_as_json(answers.CROSS_SITE)
    try:
        user = await identify(host, site.authenticate, request.native)
    except Exception as error:
        if (answer := explain(host, error, "authenticate")).status != "refused":
            return answer_as_json(answer)
        user = None
    page = unquote(parse_qs(request.query).get("page", ["/"])[0]).removeprefix(request.root) or "/"
    tools = await offered(site, host, Caller(user, request.native, "page_agent"), page)
    exposure = {"exposedTo": site.exposed_to} if site.exposed_to else {}
    listed = {"tools": [tool.definition() for tool in tools]} | exposure
    response = Response(200, to_json(listed).encode(), JSON)
    if user is not None:
        with suppress(Exception):  # a site whose tools only read needs no id for its users
            response.headers[USER] = user_digest(site, user)
    return response


@cache
def _content_and_tag(file: Path) -> tuple[bytes, str]:
    content = file.read_bytes()
    return content, f'"{sha256(content).hexdigest()[:16]}"'


def static(request: Request, file: Path) -> Response:
    if request.method not in ("GET", "HEAD"):
        return _only("GET")
    content, tag = _content_and_tag(file)
    headers = PRIVATE | {"Cache-Control": "no-cache", "ETag": tag}
    status, body = (304, b"") if tag in request.header("if-none-match") else (200, content)
    return Response(status, body, f"{_TYPES[file.suffix]}; charset=utf-8", headers)
