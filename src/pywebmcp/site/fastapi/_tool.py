"""A FastAPI route as a tool.

Guards outside the app, such as a proxy's path rules, cannot be seen from inside it. So a page's call is
answered with the request that it stands for, which tools.js sends to the route's own address. There
`_middleware` takes it up again.
"""

from __future__ import annotations

import json
import traceback
from collections.abc import Awaitable, Callable
from typing import Annotated, Any
from urllib.parse import quote

import jsonschema_rs
from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from fastapi.routing import RouteContext, iter_route_contexts
from pydantic import Field, WithJsonSchema, create_model
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Scope

from pywebmcp.core.errors import ConfigError
from pywebmcp.core.text import shorten, to_json
from pywebmcp.core.tools import Json
from pywebmcp.site._asgi import AsgiResponse, exchange, lifespan_state, pass_cookies_on
from pywebmcp.site._call import Caller, SiteAnswer, ToolError, log, refused
from pywebmcp.site._dependencies import may_yield, refuse_caller
from pywebmcp.site._schema import portable
from pywebmcp.site._tool import (
    KEY,
    MAX_PROBLEMS,
    Arguments,
    BadResult,
    InvalidArguments,
    SiteTool,
    ToolOptions,
)
from pywebmcp.site.fastapi._openapi import Operation, RouteRequest

MARK = "webmcp-call"
"""Has `PREFIX/TOOL,KEY`. It is a header and a query parameter too, since a CDN may drop either."""

Send = Callable[[Caller, RouteRequest], Awaitable[AsgiResponse]]

# With any of these, a response may differ from the schema that FastAPI declares for it.
_TRIMMINGS = ("include", "exclude", "exclude_unset", "exclude_defaults", "exclude_none")
_ABSENT = object()
_MAX_MESSAGE = 2000
_NEEDS_SCRIPT = refused("page_only", 403, "This tool can be called only from the site's pages, by an agent.")


class RouteTool(SiteTool):
    """A route as a tool. It checks which arguments are there, and the route validates their values."""

    def __init__(
        self,
        app: FastAPI,
        route: RouteContext,
        method: str,
        prefix: str,
        through: ASGIApp | None,
        options: ToolOptions,
    ) -> None:
        refuse_caller(route.dependant, f"{method} {route.path_format}")
        document = get_openapi(title=app.title, version=app.version, routes=[route])
        operation = Operation(document, str(route.path_format), method)
        if KEY in operation.properties:
            raise ConfigError(f"{operation} must not declare {KEY}, which is added for it.")
        defaults: ToolOptions = {
            "name": route.name,
            "description": operation.description or route.summary,
            "read_only": method == "GET" and not options.get("consequential"),
        }

        async def signature(caller: Caller) -> Any: ...

        super().__init__(signature, defaults | options)
        self.function = self._call
        self.needs_script = through is None
        self._app, self._route, self._operation, self._prefix = app, route, operation, prefix
        self._in_process = None if through is None else Subrequests(app, through, operation, prefix).send
        self._add_parameters()
        trimmed = any(getattr(route, f"response_model_{option}") for option in _TRIMMINGS)
        if route.response_model and route.response_model_by_alias and not trimmed:
            self.output_schema = portable(operation.output) or None
        self._promised = _validator(self.output_schema or {})

    def _add_parameters(self) -> None:
        properties, required = self._operation.properties, self._operation.required
        self._names = {f"p{n}": name for n, name in enumerate(properties)}
        fields: dict[str, Any] = {
            field: (
                Annotated[Any, WithJsonSchema({}), Field(alias=name)],
                ... if name in required else _ABSENT,
            )
            for field, name in self._names.items()
        }
        self._model = create_model(self.name, __base__=self._model, **fields)
        self.full_schema["properties"] = properties | self.full_schema["properties"]
        if required:
            self.full_schema["required"] = [name for name in properties if name in required]
        self.input_schema = portable(self.full_schema)

    def is_at(self, method: str, path: str) -> bool:
        """A value such as "me" or "1/delete" could lead to a route that was never published."""
        if method != self._operation.method or {".", ".."} & set(path.split("/")) or not path.isprintable():
            return False
        for route in iter_route_contexts(self._app.routes):
            pattern = getattr(route, "path_regex", None)
            if method in (route.methods or [method]) and pattern and pattern.match(path):
                return (route.path, route.endpoint) == (self._route.path, self._route.endpoint)
        return False

    def read(self, input: bytes | str | Json) -> Arguments:
        """An argument that was left out stays out, as a PATCH needs."""
        read, operation = super().read(input), self._operation
        given = {name: each for name, each in read.values.items() if each is not _ABSENT}
        if misfits := operation.misfits(given):
            raise InvalidArguments(dict.fromkeys(misfits, "does not have the type that its schema gives"))
        request = operation.request(given)
        if not self.is_at(operation.method, request.path):
            problem = f"does not fit the path {operation.path}"
            raise InvalidArguments(dict.fromkeys(operation.places["path"], problem))
        return self.arguments(request, read.key, self._in_process)

    def arguments(self, request: RouteRequest, key: str, send: Send | None) -> Arguments:
        return Arguments({"request": request, "send": send}, key, request.identity())

    def divert(self, caller: Caller, arguments: Arguments) -> SiteAnswer | None:
        if caller.request.app is not self._app:
            raise ConfigError(f"Mount the site on the app that has the route {self._operation}.")
        if caller.via != "page_agent":
            return _NEEDS_SCRIPT if self.needs_script else None
        request: RouteRequest = arguments.values["request"]
        # Relative to PREFIX/call/NAME, so that it holds under a path that only a proxy knows of.
        url = "../" * self._prefix.count("/") + ".." + quote(request.path)
        mark = quote(f"{self._prefix}/{self.name},{arguments.key}")
        query = "&".join(filter(None, (request.query.decode(), f"{MARK}={mark}")))
        headers = {
            "accept": "application/json",
            "content-type": self._operation.media_type if request.body else "",
            "webmcp-visitor": caller.request.headers.get("webmcp-visitor"),
            MARK: mark,
        }
        fetch = {
            "url": f"{url}?{query}",
            "method": self._operation.method,
            "headers": {name: value for name, value in headers.items() if value},
            "body": request.body.decode() or None,
            "cache": "no-store",
        }
        # Not a success to any client, and not a redirect that a browser would follow with the same method.
        return SiteAnswer("waiting", "sent_to_route", 300, to_json(fetch))

    async def _call(self, caller: Caller, request: RouteRequest, send: Send) -> Any:
        reply = await send(caller, request)
        if reply.error:
            if reply.status < 300 and not self._is_harmless(reply.error):
                raise RuntimeError(f"{self._operation} answered, and then failed") from reply.error
            log.error("Unexpected error after the answer of %s", self._operation, exc_info=reply.error)
        if reply.status >= 500:
            raise RuntimeError(f"{self._operation} answered with status {reply.status}")
        if 300 <= reply.status < 400:
            raise ToolError("The site answered with a redirect, which a tool does not follow.")
        value = _content(reply)
        if reply.status < 300:
            # FastAPI does not check an instance of the response model, such as a row that has expired.
            if reply.body and not self._promised.is_valid(value):
                raise BadResult(f"The response of {self._operation} does not fit its response model.")
            return value
        detail = value.get("detail", value) if isinstance(value, dict) else value or ""
        if reply.status == 422 and (fields := self._problems(detail)):
            raise InvalidArguments(fields)
        message = detail if isinstance(detail, str) else to_json(detail)
        raise HTTPException(reply.status, shorten(message, _MAX_MESSAGE))

    def _is_harmless(self, error: Exception) -> bool:
        """A background task's error leaves the write alone, unless it keeps a dependency from committing."""
        codes = (frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__))
        return BackgroundTask.__call__.__code__ in codes and not may_yield(self._app, self._route.dependant)

    def _problems(self, detail: object) -> dict[str, str]:
        return {
            self._operation.argument_at(each["loc"]): each["msg"]
            for each in (detail[:MAX_PROBLEMS] if isinstance(detail, list) else ())
            if isinstance(each, dict) and each.get("loc") and "msg" in each
        }


def _validator(schema: Json) -> jsonschema_rs.Validator:
    try:
        return jsonschema_rs.validator_for(schema, validate_formats=False, offline=True)
    except ValueError:  # such as a pattern that only Python understands
        return jsonschema_rs.validator_for(True)


def _content(reply: AsgiResponse) -> Any:
    media_type, _, parameters = reply.headers.get("content-type", "").partition(";")
    try:
        text = reply.body.decode(parameters.partition("charset=")[2].strip('" ') or "utf-8")
    except (UnicodeError, LookupError):
        raise ToolError("The route ran, but its answer is not text, which a tool cannot pass on.") from None
    return json.loads(text) if text and media_type.endswith("json") else text or None


# The rest of a scope is what middleware concluded about another path, or from a cookie.
_CONNECTION = ("type", "asgi", "http_version", "scheme", "client", "server")
_ABOUT_THE_MESSAGE = (b"content-", b"if-", b"transfer-encoding", b"accept-encoding", b"range", b"expect")
_METHOD_OVERRIDES = (b"x-http-method", b"x-method-override")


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
