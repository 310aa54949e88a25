"""The middleware that checks, runs and logs a call that a page sends to a route's own address."""

from __future__ import annotations

from urllib.parse import unquote

from fastapi import FastAPI
from starlette import requests, routing
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Receive, Scope, Send

from pywebmcp.core.errors import ConfigError
from pywebmcp.site._asgi import AsgiResponse, exchange, to_starlette
from pywebmcp.site._call import CROSS_SITE, NO_SUCH_TOOL, Caller, too_large
from pywebmcp.site._cors import preflight, with_cors
from pywebmcp.site._execute import run
from pywebmcp.site._http import PRIVATE, SiteRequest, SiteResponse, answer_as_json
from pywebmcp.site._site import Site
from pywebmcp.site._submit import reject
from pywebmcp.site.fastapi._openapi import RouteRequest
from pywebmcp.site.fastapi._tool import MARK, RouteTool
from pywebmcp.site.starlette import LoopExecutor, read_request


def add_middleware(app: FastAPI, site: Site) -> None:
    """Add ours as the innermost, so that the app's own middleware has run, with its login."""
    if any(each.cls is _RouteMiddleware and each.args == (site,) for each in app.user_middleware):  # type: ignore[comparison-overlap]
        return
    if app.middleware_stack is not None:
        raise ConfigError("This app has already started. Call publish before it does, not in its lifespan.")
    app.user_middleware.append(Middleware(_RouteMiddleware, site))


def _read_mark(scope: Scope) -> tuple[str, bytes]:
    """The mark, if there is one, and the query without it."""
    pairs, start = scope["query_string"].split(b"&"), f"{MARK}=".encode()
    found = [each.removeprefix(start).decode("latin-1") for each in pairs if each.startswith(start)]
    mark = found[-1] if found else Headers(scope=scope).get(MARK, "")
    return unquote(mark), b"&".join(each for each in pairs if not each.startswith(start))


def _is_for_a_sub_app(scope: Scope) -> bool:
    """Its site may have the same prefix as ours."""
    matching = (each for each in scope["app"].routes if each.matches(dict(scope))[0] is routing.Match.FULL)
    return isinstance(next(matching, None), routing.Mount | routing.Host)


class _RouteMiddleware:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app, self._site, self._executor = app, site, LoopExecutor()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        mark, query = _read_mark(scope) if scope["type"] == "http" else ("", b"")
        named, _, key = mark.partition(",")
        prefix, _, name = named.rpartition("/")
        if prefix != self._site.prefix or _is_for_a_sub_app(scope):
            return await self._app(scope, receive, send)
        scope["query_string"] = query
        try:
            request = await read_request(
                self._site, self._executor, requests.Request(scope, receive), f"call/{name}"
            )
        except requests.ClientDisconnect:
            return None
        cookies: list[tuple[bytes, bytes]] = []
        is_preflight = request.method == "OPTIONS"
        answer = with_cors(
            request, preflight(request) if is_preflight else await self._respond(request, key, cookies)
        )
        answer.headers = answer.headers | PRIVATE  # no cache may keep this as the route's own answer
        return await to_starlette(answer, cookies)(scope, receive, send)

    async def _respond(
        self, request: SiteRequest, key: str, cookies: list[tuple[bytes, bytes]]
    ) -> SiteResponse:
        """Adds the route's `Set-Cookie` headers to `cookies`."""
        scope, tool = request.native.scope, request.tool
        path = "/" + scope["path"].removeprefix(f"{request.root}/").removeprefix("/")
        if request.body is None:
            return await reject(request, too_large(self._site.max_body))
        if request.is_cross_site:
            return await reject(request, CROSS_SITE)
        if not (isinstance(tool, RouteTool) and tool.is_at(request.method, path)):
            return await reject(request, NO_SUCH_TOOL)

        async def go_on(caller: Caller, sent: RouteRequest) -> AsgiResponse:
            scope.pop("extensions", None)  # with these, a file's content would not come as a body
            reply = await exchange(self._app, scope, sent.body)
            cookies.extend(each for each in reply.headers.raw if each[0] == b"set-cookie")
            return reply

        sent = RouteRequest(path, scope["query_string"], request.body)
        arguments = tool.arguments(sent, key, go_on)
        caller = Caller(None, request.native, "page_agent")
        return answer_as_json(await run(request, tool, caller, arguments))
