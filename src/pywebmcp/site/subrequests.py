"""Calling a FastAPI route as the caller would: by a request of its own, through the whole app."""

from __future__ import annotations

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import quote

from fastapi import FastAPI
from fastapi.routing import RouteContext, iter_route_contexts
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Scope

from pywebmcp.core.errors import ConfigError
from pywebmcp.core.text import shorten, to_json
from pywebmcp.core.tools import Json
from pywebmcp.site.asgi import Reply, exchange
from pywebmcp.site.caller import Caller, ToolError
from pywebmcp.site.openapi import Operation
from pywebmcp.site.running import log
from pywebmcp.site.tools import InvalidArguments

# The rest of a scope is what middleware concluded about another path, or from a cookie.
_CONNECTION = ("type", "asgi", "http_version", "scheme", "client", "server")
_ABOUT_THE_MESSAGE = (b"content-", b"if-", b"transfer-encoding", b"accept-encoding", b"range", b"expect")
_METHOD_OVERRIDES = (b"x-http-method", b"x-method-override")
_MAX_MESSAGE = 2000


class RejectedArguments(InvalidArguments):
    def __init__(self, fields: dict[str, str]) -> None:
        self.fields = fields


def _lifespan_state(app: Starlette) -> Json:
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
    def __init__(
        self, app: FastAPI, route: RouteContext, operation: Operation, prefix: str, through: ASGIApp | None
    ) -> None:
        self._app, self._route, self._operation = app, route, operation
        self._prefix, self._through = prefix, through
        self._state = _lifespan_state(through if isinstance(through, Starlette) else app)

    async def send(self, caller: Caller, values: Json) -> Any:
        body = self._operation.body(values)
        reply = await exchange(self._through or self._app, self._scope(caller, values, body), body)
        if reply.error:
            log.error("Unexpected error after the answer of %s", self._operation, exc_info=reply.error)
        return self._read(reply)

    def _path(self, values: Json) -> str:
        parts = self._operation.path_values(values)
        path = self._operation.path.format_map(parts)
        # A value such as "me" or "1/delete" could lead to a route that was never published.
        routes = (
            route
            for route in iter_route_contexts(self._app.routes)
            if self._operation.method in (route.methods or [self._operation.method])
            and (pattern := getattr(route, "path_regex", None))
            and pattern.match(path)
        )
        first = next(routes, None)
        ours = first and (first.path, first.endpoint) == (self._route.path, self._route.endpoint)
        if not ours or {".", ".."} & set(path.split("/")) or not path.isprintable():
            raise RejectedArguments(dict.fromkeys(parts, f"does not fit the path {self._operation.path}"))
        return path

    def _scope(self, caller: Caller, values: Json, body: bytes) -> Scope:
        outer = caller.request.scope
        if outer["app"] is not self._app:
            raise ConfigError(f"Mount the site on the app that has the route {self._operation}.")
        if outer["router"] is not self._app.router and not self._through:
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
        path = base + self._path(values)
        return {key: outer[key] for key in _CONNECTION if key in outer} | {
            "method": self._operation.method,
            "root_path": outer.get("app_root_path", outer.get("root_path", "")),
            "path": path,
            "raw_path": quote(path).encode(),
            "query_string": self._operation.query(values),
            "headers": headers,
            "state": self._state.copy(),
        }

    def _read(self, reply: Reply) -> Any:
        text = reply.body.decode(errors="replace")
        is_json = reply.headers.get("content-type", "").partition(";")[0].endswith("json")
        value = json.loads(text) if text and is_json else text or None
        if reply.status < 300:
            return value
        if reply.status < 400:
            raise ToolError("The site answered with a redirect, which a tool does not follow.")
        if reply.status >= 500:
            raise RuntimeError(f"{self._operation} answered with status {reply.status}")
        detail = value.get("detail", value) if isinstance(value, dict) else value or ""
        if reply.status == 422 and (fields := self._problems(detail)):
            raise RejectedArguments(fields)
        message = detail if isinstance(detail, str) else to_json(detail)
        raise HTTPException(reply.status, shorten(message, _MAX_MESSAGE))

    def _problems(self, detail: object) -> dict[str, str]:
        return {
            self._operation.argument_at(each["loc"]): each["msg"]
            for each in (detail[:50] if isinstance(detail, list) else ())
            if isinstance(each, dict) and each.get("loc") and "msg" in each
        }
