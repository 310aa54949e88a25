"""The site's checks, its idempotency and its log, for a call that a page sends to a route's own address."""

from __future__ import annotations

from urllib.parse import unquote

from fastapi import FastAPI
from starlette import requests, responses
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.routing import Host, Match, Mount
from starlette.types import ASGIApp, Receive, Scope, Send

from pywebmcp.core.errors import ConfigError
from pywebmcp.site import answers
from pywebmcp.site.asgi import Reply, exchange
from pywebmcp.site.caller import Caller
from pywebmcp.site.http import PRIVATE, Request, Response, answer_as_json
from pywebmcp.site.idempotency import visitor
from pywebmcp.site.openapi import RouteRequest
from pywebmcp.site.pages import turn_away
from pywebmcp.site.route_tools import MARK, RouteTool
from pywebmcp.site.routes import tool_for
from pywebmcp.site.running import run
from pywebmcp.site.site import Site
from pywebmcp.site.starlette import OnLoop, read_request
from pywebmcp.site.tab_user import other_user


def add_gate(app: FastAPI, site: Site) -> None:
    """As the innermost middleware, so that the app's own have run, its login among them."""
    if any(each.cls is _Gate and each.args == (site,) for each in app.user_middleware):  # type: ignore[comparison-overlap]
        return
    if app.middleware_stack is not None:
        raise ConfigError("This app has already started. Call publish before it does, not in its lifespan.")
    app.user_middleware.append(Middleware(_Gate, site))


def _read_mark(scope: Scope) -> tuple[str, bytes]:
    """The mark, if there is one, and the query without it."""
    pairs, start = scope["query_string"].split(b"&"), f"{MARK}=".encode()
    found = [each.removeprefix(start).decode("latin-1") for each in pairs if each.startswith(start)]
    mark = found[-1] if found else Headers(scope=scope).get(MARK, "")
    return unquote(mark), b"&".join(each for each in pairs if not each.startswith(start))


def _is_for_a_sub_app(scope: Scope) -> bool:
    """Its site may have the same prefix as ours."""
    matching = (each for each in scope["app"].routes if each.matches(dict(scope))[0] is Match.FULL)
    return isinstance(next(matching, None), Mount | Host)


class _Gate:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app, self._site, self._host = app, site, OnLoop()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        mark, query = _read_mark(scope) if scope["type"] == "http" else ("", b"")
        named, _, key = mark.partition(",")
        prefix, _, name = named.rpartition("/")
        if prefix != self._site.prefix or _is_for_a_sub_app(scope):
            return await self._app(scope, receive, send)
        scope["query_string"] = query
        try:
            request = await read_request(self._site, requests.Request(scope, receive), f"call/{name}")
        except requests.ClientDisconnect:
            return None
        cookies: list[tuple[bytes, bytes]] = []
        answer = await self._respond(request, key, cookies)
        # No cache may keep this as the route's own answer.
        response = responses.Response(
            answer.body, answer.status, answer.headers | PRIVATE, answer.content_type
        )
        response.raw_headers += cookies
        return await response(scope, receive, send)

    async def _respond(self, request: Request, key: str, cookies: list[tuple[bytes, bytes]]) -> Response:
        """Adds the route's `Set-Cookie` headers to `cookies`."""
        site, host, scope = self._site, self._host, request.native.scope
        path = "/" + scope["path"].removeprefix(f"{request.root}/").removeprefix("/")
        tool = tool_for(site, request.path)
        if request.body is None:
            return await turn_away(site, host, request, answers.too_large(site.max_body))
        if request.is_cross_site:
            return await turn_away(site, host, request, answers.CROSS_SITE)
        if not (isinstance(tool, RouteTool) and tool.is_at(request.method, path)):
            return await turn_away(site, host, request, answers.NO_SUCH_TOOL)
        if refusal := await other_user(site, host, request):
            return await turn_away(site, host, request, refusal)

        async def go_on(caller: Caller, sent: RouteRequest) -> Reply:
            scope.pop("extensions", None)  # with these, a file's content would not come as a body
            reply = await exchange(self._app, scope, sent.body)
            cookies.extend(each for each in reply.headers.raw if each[0] == b"set-cookie")
            return reply

        sent = RouteRequest(path, scope["query_string"], request.body)
        arguments = tool.arguments(sent, key, go_on)
        caller = Caller(None, request.native, "page_agent")
        return answer_as_json(await run(site, host, tool, caller, arguments, visitor(request)))
