"""The middleware that checks, runs and logs a call that a page sends to a route's own address."""

from __future__ import annotations

from typing import cast

from fastapi import FastAPI
from starlette import requests, routing
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Receive, Scope, Send

from pywebmcp.core.errors import ConfigError
from pywebmcp.site._asgi import COOKIES, exchange, pass_cookies_on, to_starlette
from pywebmcp.site._call import Caller
from pywebmcp.site._routes.openapi import RouteRequest
from pywebmcp.site._routes.second_request import Mark, respond_at_route
from pywebmcp.site._routes.tool import MARK, RouteResponse
from pywebmcp.site._site import Site
from pywebmcp.site.fastapi._tool import FastApiTool
from pywebmcp.site.starlette import AppExecutor, executor_for, read_request


def add_middleware(app: FastAPI, site: Site) -> None:
    """Add ours as the innermost, so that the app's own middleware has run, with its login."""
    if any(each.cls is _RouteMiddleware and each.kwargs["site"] is site for each in app.user_middleware):  # type: ignore[comparison-overlap]
        return
    if app.middleware_stack is not None:
        raise ConfigError("This app has already started. Call publish before it does, not in its lifespan.")
    # By name, because Starlette 0.37 passes `app` by name.
    app.user_middleware.append(Middleware(_RouteMiddleware, site=site, executor=executor_for(app, site)))


def _is_for_a_sub_app(scope: Scope) -> bool:
    """Its site may have the same prefix as ours."""
    if scope["method"] == "OPTIONS":  # a preflight belongs to the route of the request that it announces
        scope = {**scope, "method": Headers(scope=scope).get("access-control-request-method", "OPTIONS")}
    matching = (each for each in scope["app"].routes if each.matches(dict(scope))[0] is routing.Match.FULL)
    return isinstance(next(matching, None), routing.Mount | routing.Host)


class _RouteMiddleware:
    def __init__(self, app: ASGIApp, site: Site, executor: AppExecutor) -> None:
        self._app, self._site, self._executor = app, site, executor

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        mark = Mark.read(scope["query_string"].decode("latin-1"), Headers(scope=scope).get(MARK, ""))
        if mark.prefix != self._site.prefix or _is_for_a_sub_app(scope):
            return await self._app(scope, receive, send)
        scope["query_string"] = mark.query.encode("latin-1")
        native = requests.Request(scope, receive)
        try:
            request = await read_request(self._site, self._executor, native, f"call/{mark.tool}")
        except requests.ClientDisconnect:
            return None
        cookies = scope.setdefault(COOKIES, [])

        async def go_on(caller: Caller, sent: RouteRequest) -> RouteResponse:
            scope.pop("extensions", None)  # with these, a file's content would not come as a body
            reply = await exchange(self._app, scope, sent.body)
            pass_cookies_on(reply, caller)
            return cast(FastApiTool, request.tool).response(reply)

        path = "/" + scope["path"].removeprefix(f"{request.root}/").removeprefix("/")
        answer = await self._executor.answer(request, respond_at_route(request, path, mark.key, go_on))
        return await to_starlette(answer, cookies)(scope, receive, send)
