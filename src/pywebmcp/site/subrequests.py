"""Calling a FastAPI route where no browser can: by a request in process, to the app that `through` names."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import quote

from fastapi import FastAPI
from starlette.applications import Starlette
from starlette.types import ASGIApp, Scope

from pywebmcp.core.errors import ConfigError
from pywebmcp.core.tools import Json
from pywebmcp.site.asgi import Reply, exchange, pass_cookies_on
from pywebmcp.site.caller import Caller
from pywebmcp.site.openapi import Operation, RouteRequest

# The rest of a scope is what middleware concluded about another path, or from a cookie.
_CONNECTION = ("type", "asgi", "http_version", "scheme", "client", "server")
_ABOUT_THE_MESSAGE = (b"content-", b"if-", b"transfer-encoding", b"accept-encoding", b"range", b"expect")
_METHOD_OVERRIDES = (b"x-http-method", b"x-method-override")


def lifespan_state(app: Starlette) -> Json:
    """Filled in at start-up. A request's own state also holds whatever middleware has put there."""
    state: Json = {}
    lifespan = app.router.lifespan_context

    @asynccontextmanager
    async def recording(app: Any) -> AsyncIterator[Any]:
        async with lifespan(app) as given:
            state.update(given or {})
            yield given

    app.router.lifespan_context = recording
    return state


class Subrequests:
    def __init__(self, app: FastAPI, through: ASGIApp, operation: Operation, prefix: str) -> None:
        self._app, self._through, self._operation, self._prefix = app, through, operation, prefix
        self._state = lifespan_state(through if isinstance(through, Starlette) else app)

    async def send(self, caller: Caller, request: RouteRequest) -> Reply:
        reply = await exchange(self._through, self._scope(caller, request), request.body)
        if caller.via != "server_agent":
            pass_cookies_on(reply, caller.request.scope)
        return reply

    def _scope(self, caller: Caller, request: RouteRequest) -> Scope:
        outer, body = caller.request.scope, request.body
        if self._through is self._app and outer["router"] is not self._app.router:
            raise ConfigError(
                f"The app of {self._operation} is mounted in another, whose middleware would be skipped. "
                "Pass the outermost app as publish(..., through=...)."
            )
        dropped: tuple[bytes, ...] = _ABOUT_THE_MESSAGE + _METHOD_OVERRIDES
        if caller.via == "server_agent":
            dropped += (b"cookie",)
        headers = [each for each in outer["headers"] if not each[0].startswith(dropped)]
        headers = [each for each in headers if each[0] != b"accept"] + [(b"accept", b"application/json")]
        if body:
            headers.append((b"content-type", self._operation.media_type.encode()))
            headers.append((b"content-length", b"%d" % len(body)))
        base = outer["path"].removesuffix(f"{self._prefix}/{outer['path_params']['path']}")
        path = base + request.path
        return {key: outer[key] for key in _CONNECTION if key in outer} | {
            "method": self._operation.method,
            "root_path": outer.get("app_root_path", outer.get("root_path", "")),
            "path": path,
            "raw_path": quote(path).encode(),
            "query_string": request.query,
            "headers": headers,
            "state": self._state.copy(),
        }
