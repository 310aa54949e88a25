"""The routes under a site's prefix."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace
from functools import cache
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from urllib.parse import parse_qs, unquote

from pywebmcp import js
from pywebmcp.core.text import to_json
from pywebmcp.site._call import CROSS_SITE, NO_SUCH_TOOL, Caller, refused, too_large
from pywebmcp.site._cors import preflight, with_cors
from pywebmcp.site._execute import USER, answer_for_error, identify, offered, run, user_digest
from pywebmcp.site._http import JSON, PRIVATE, SiteRequest, SiteResponse, answer_as_json, method_not_allowed
from pywebmcp.site._oauth import METADATA, challenge, metadata
from pywebmcp.site._submit import reject, show_refusal, submit

_FILES = {
    "tools.js": js.path("tools"),
    "tools.d.ts": Path(js.__file__).with_name("site") / "tools.d.ts",
    "polyfill.js": js.path("polyfill"),
    "form.js": js.path("form"),
    "form.css": Path(__file__).with_name("form.css"),
}
_TYPES = {".js": "text/javascript", ".css": "text/css", ".ts": "text/plain"}

_NOT_SUBMITTED = refused("not_submitted", 405, "This address only takes a form. Go back to its page.")
_NOT_ALLOWED = replace(
    CROSS_SITE, text=f"{CROSS_SITE.text} If the page is yours, add its origin to Site(allowed_origins=[...])."
)


async def respond(request: SiteRequest) -> SiteResponse:
    return with_cors(request, preflight(request) if request.method == "OPTIONS" else await _route(request))


async def _route(request: SiteRequest) -> SiteResponse:
    route = request.path.partition("/")[0]
    if request.body is None:
        return await reject(request, too_large(request.site.max_body))
    if route in ("call", "form"):
        return await _call(request, is_form=route == "form")
    if request.path == "mcp":
        return await _mcp(request)
    if request.path == METADATA:
        return metadata(request)
    if request.path == "tools":
        return await _tool_list(request) if request.method in ("GET", "HEAD") else method_not_allowed("GET")
    if request.path in _FILES:
        return static(request, _FILES[request.path])
    if added := request.site.routes.get(route):
        response: SiteResponse = await added(request)
        return response
    return SiteResponse(404)


async def _call(request: SiteRequest, *, is_form: bool) -> SiteResponse:
    if request.method != "POST":
        response = await show_refusal(request, _NOT_SUBMITTED) if is_form else SiteResponse(405)
        return replace(response, headers=response.headers | {"Allow": "POST"})
    if request.is_cross_site or not (is_form or request.media_type == JSON):
        return await reject(request, CROSS_SITE)
    if not (tool := request.tool):
        return await reject(request, NO_SUCH_TOOL)
    if is_form:
        return await submit(request, tool)
    caller = Caller(None, request.native, "page_agent")
    return answer_as_json(await run(request, tool, caller, request.body or b"{}"))


async def _tool_list(request: SiteRequest) -> SiteResponse:
    if request.is_cross_site:
        return answer_as_json(_NOT_ALLOWED)
    try:
        user = await identify(request.executor, request.site.authenticate, request.native)
    except Exception as error:
        if (answer := answer_for_error(request.executor, error, "authenticate")).status != "refused":
            return answer_as_json(answer)
        user = None
    root = "" if request.allowed_origin else request.root
    page = unquote(parse_qs(request.query).get("page", ["/"])[0]).removeprefix(root) or "/"
    tools = await offered(request, Caller(user, request.native, "page_agent"), page)
    exposure = {"exposedTo": request.site.exposed_to} if request.site.exposed_to else {}
    listed = {"tools": [tool.definition() for tool in tools]} | exposure
    response = SiteResponse(200, to_json(listed).encode(), JSON)
    if user is not None:
        with suppress(Exception):  # a site whose tools only read needs no id for its users
            response.headers[USER] = user_digest(request.site, user)
    return response


@cache
def _content_and_tag(file: Path) -> tuple[bytes, str]:
    content = file.read_bytes()
    return content, f'"{sha256(content).hexdigest()[:16]}"'


def static(request: SiteRequest, file: Path) -> SiteResponse:
    if request.method not in ("GET", "HEAD"):
        return method_not_allowed("GET")
    content, tag = _content_and_tag(file)
    headers = PRIVATE | {"Cache-Control": "no-cache", "ETag": tag}
    status, body = (304, b"") if tag in request.header("if-none-match") else (200, content)
    return SiteResponse(status, body, f"{_TYPES[file.suffix]}; charset=utf-8", headers)


_BEARER = re.compile(r"\s*Bearer +([!-~]+)\s*", re.IGNORECASE | re.ASCII)
_OTHER_ORIGIN = refused("cross_site", 403, "Send JSON, and not from a page of another origin.")


async def _challenge(request: SiteRequest, text: str, error: str = "") -> SiteResponse:
    response = await reject(request, refused("token_required", 401, text))
    return replace(response, headers=response.headers | {"WWW-Authenticate": challenge(request, error)})


async def _mcp(request: SiteRequest) -> SiteResponse:
    """The server MCP endpoint. It needs a bearer token, and never asks `authenticate`."""
    if request.site.verify_token is None:
        return SiteResponse(404)
    if request.is_cross_site:
        return await reject(request, _OTHER_ORIGIN)
    if not (token := _BEARER.fullmatch(request.header("authorization"))):
        text = "Send the header 'Authorization: Bearer TOKEN'. A cookie does not count here."
        return await _challenge(request, text)
    try:
        user = await identify(request.executor, request.site.verify_token, token[1])
    except Exception as error:
        if (answer := answer_for_error(request.executor, error, "verify_token")).http_status >= 500:
            return await reject(request, answer)
        user = None
    if user is None:
        text = "This token is not valid. Get a new one from the site."
        return await _challenge(request, text, "invalid_token")
    if request.method != "POST":
        return method_not_allowed("POST")
    # The SDK takes most of a second to load, which must not stall an event loop.
    mcp = await request.executor.call(import_module, "pywebmcp.site._mcp")
    response: SiteResponse = await mcp.serve(request, Caller(user, request.native, "server_agent"))
    return response
