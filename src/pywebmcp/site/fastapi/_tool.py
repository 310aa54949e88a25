"""A FastAPI route as a tool."""

from __future__ import annotations

import traceback
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from fastapi import FastAPI, routing
from fastapi.openapi.utils import get_openapi
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.types import ASGIApp, Scope

from pywebmcp.core.errors import ConfigError
from pywebmcp.site._asgi import AsgiResponse, exchange, lifespan_state, pass_cookies_on
from pywebmcp.site._call import Caller, SiteAnswer, log
from pywebmcp.site._dependencies import may_yield, refuse_caller
from pywebmcp.site._routes.openapi import HeaderSources, Operation, RouteRequest
from pywebmcp.site._routes.tool import RouteResponse, RouteTool, in_process_headers
from pywebmcp.site._tool import Arguments, ToolOptions

# With any of these, a response may differ from the schema that FastAPI declares for it.
_TRIMMINGS = ("include", "exclude", "exclude_unset", "exclude_defaults", "exclude_none")


def routes_of(app: FastAPI) -> Iterator[Any]:
    """Older versions of FastAPI copy a router's routes into the app, so their list is already flat."""
    return getattr(routing, "iter_route_contexts", iter)(app.routes)


class FastApiTool(RouteTool):
    def __init__(
        self, app: FastAPI, route: Any, method: str, prefix: str, headers: HeaderSources, options: ToolOptions
    ) -> None:
        refuse_caller(route.dependant, f"{method} {route.path_format}")
        document = get_openapi(title=app.title, version=app.version, routes=[route])
        operation = Operation(document, str(route.path_format), method, headers)
        defaults: ToolOptions = {"name": route.name, "description": operation.description or route.summary}
        super().__init__(method, prefix, defaults | options)
        self._app, self._route = app, route
        self.take_arguments_of(operation)
        trimmed = any(getattr(route, f"response_model_{option}") for option in _TRIMMINGS)
        if route.response_model and route.response_model_by_alias and not trimmed:
            self.promise(operation.output)

    def call_through(self, through: ASGIApp) -> None:
        """Let server MCP and forms call the route."""
        subrequests = Subrequests(self._app, through, self.operation, self._prefix)

        async def send(caller: Caller, request: RouteRequest) -> RouteResponse:
            return self.response(await subrequests.send(caller, request))

        self.call_in_process(send)

    def _leads_here(self, path: str) -> bool:
        for route in routes_of(self._app):
            pattern, methods = getattr(route, "path_regex", None), getattr(route, "methods", None)
            if self.method in (methods or [self.method]) and pattern and pattern.match(path):
                found = route.path, getattr(route, "endpoint", None)
                return found == (self._route.path, self._route.endpoint)
        return False

    def divert(self, caller: Caller, arguments: Arguments) -> SiteAnswer | None:
        if caller.request.app is not self._app:
            raise ConfigError(f"Mount the site on the app that has the route {self.operation}.")
        return super().divert(caller, arguments)

    def response(self, reply: AsgiResponse) -> RouteResponse:
        if reply.error:
            if reply.status < 300 and not self._is_harmless(reply.error):
                raise RuntimeError(f"{self.operation} answered, and then failed") from reply.error
            log.error("Unexpected error after the answer of %s", self.operation, exc_info=reply.error)
        return RouteResponse(reply.status, reply.headers.get("content-type", ""), bytes(reply.body))

    def _is_harmless(self, error: Exception) -> bool:
        """A background task's error leaves the write alone, unless it keeps a dependency from committing."""
        codes = (frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__))
        return BackgroundTask.__call__.__code__ in codes and not may_yield(self._app, self._route.dependant)


# The rest of a scope is what middleware concluded about another path, or from a cookie.
_CONNECTION = ("type", "asgi", "http_version", "scheme", "client", "server")


class Subrequests:
    """Calls a route where no browser can: in process, through the app that `through` names."""

    def __init__(self, app: FastAPI, through: ASGIApp, operation: Operation, prefix: str) -> None:
        self._app, self._through, self._operation, self._prefix = app, through, operation, prefix
        self._state = lifespan_state(through if isinstance(through, Starlette) else app)

    async def send(self, caller: Caller, request: RouteRequest) -> AsgiResponse:
        reply = await exchange(self._through, self._scope(caller, request), request.body)
        pass_cookies_on(reply, caller)
        return reply

    def _scope(self, caller: Caller, request: RouteRequest) -> Scope:
        outer = caller.request.scope
        if self._through is self._app and outer["router"] is not self._app.router:
            raise ConfigError(
                f"The app of {self._operation} is mounted in another, whose middleware would be skipped. "
                "Pass the outermost app as through=...."
            )
        given = ((name.decode("latin-1"), value.decode("latin-1")) for name, value in outer["headers"])
        sent = in_process_headers(self._operation, caller, request, given)
        headers = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in sent]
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
