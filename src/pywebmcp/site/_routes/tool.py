"""An existing route as a tool.

Guards outside the app, such as a proxy's path rules, cannot be seen from inside it. So a page's call is
answered with the request that it stands for, which tools.js sends to the route's own address. There
`second_request` takes it up again.
"""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import quote

import jsonschema_rs
from pydantic import Field, WithJsonSchema, create_model

from pywebmcp.core.errors import ConfigError
from pywebmcp.core.text import shorten, to_json
from pywebmcp.core.tools import Json
from pywebmcp.site._call import Caller, SiteAnswer, ToolError, from_http_error, refused
from pywebmcp.site._routes.openapi import JSON, Operation, RouteRequest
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

MARK = "webmcp-call"
"""Has `PREFIX/TOOL,KEY`. It is a header and a query parameter too, since a CDN may drop either."""

_ABSENT = object()
_MAX_MESSAGE = 2000
_NEEDS_SCRIPT = refused("page_only", 403, "This tool can be called only from the site's pages, by an agent.")
_ABOUT_THE_MESSAGE = ("content-", "if-", "transfer-encoding", "accept-encoding", "range", "expect")
_METHOD_OVERRIDES = ("x-http-method", "x-method-override")


@dataclass(frozen=True, slots=True)
class RouteResponse:
    status: int
    content_type: str
    body: bytes
    data: Any = None
    """What Django REST Framework made the body from."""

    def content(self) -> Any:
        media_type, _, parameters = self.content_type.partition(";")
        try:
            text = self.body.decode(parameters.partition("charset=")[2].strip('" ') or "utf-8")
        except (UnicodeError, LookupError):
            raise ToolError(
                "The route ran, but its answer is not text, which a tool cannot pass on."
            ) from None
        return json.loads(text) if text and media_type.endswith("json") else text or None


Send = Callable[[Caller, RouteRequest], Awaitable[RouteResponse]]


class RouteError(Exception):
    """The route answered with a status from 400 to 499."""

    def __init__(self, answer: SiteAnswer) -> None:
        self.answer = answer


def describe_problems(fields: dict[str, str]) -> str:
    problems = "; ".join(f"{name}: {problem}" for name, problem in fields.items())
    return shorten(f"Invalid input: {problems}", 5 * _MAX_MESSAGE)


class RouteTool(SiteTool):
    """A route as a tool. It checks which arguments are there, and the route validates their values."""

    needs_script = True
    operation: Operation

    def __init__(self, method: str, prefix: str, options: ToolOptions) -> None:
        async def signature(caller: Caller) -> Any: ...

        defaults: ToolOptions = {"read_only": method == "GET" and not options.get("consequential")}
        super().__init__(signature, defaults | options)
        self.function = self._call
        self.method, self._prefix = method, prefix
        self._own_model, self._own_schema = self._model, self.full_schema
        self._in_process: Send | None = None
        self._promised = _validator({})

    def take_arguments_of(self, operation: Operation) -> None:
        properties, required = operation.properties, operation.required
        if KEY in properties:
            raise ConfigError(f"{operation} must not declare {KEY}, which is added for it.")
        self.operation = operation
        self._names = {f"p{n}": name for n, name in enumerate(properties)}
        fields: dict[str, Any] = {
            field: (
                Annotated[Any, WithJsonSchema({}), Field(alias=name)],
                ... if name in required else _ABSENT,
            )
            for field, name in self._names.items()
        }
        self._model = create_model(self.name, __base__=self._own_model, **fields)
        self.full_schema = self._own_schema | {"properties": properties | self._own_schema["properties"]}
        if required:
            self.full_schema["required"] = [name for name in properties if name in required]
        self.input_schema = portable(self.full_schema)

    def promise(self, output: Json) -> None:
        self.output_schema = portable(output) or None
        self._promised = _validator(self.output_schema or {})

    def call_in_process(self, send: Send) -> None:
        self._in_process, self.needs_script = send, False

    def is_at(self, method: str, path: str) -> bool:
        """A value such as "me" or "1/delete" could lead to a route that was never published."""
        if method != self.method or {".", ".."} & set(path.split("/")) or not path.isprintable():
            return False
        return self._leads_here(path)

    def _leads_here(self, path: str) -> bool:
        raise NotImplementedError

    def read(self, input: bytes | str | Json) -> Arguments:
        """An argument that was left out stays out, as a PATCH needs."""
        read, operation = super().read(input), self.operation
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

    def _depth(self, caller: Caller) -> int:
        """How many folders lie between the app's root and the address of this call."""
        return self._prefix.count("/") + 1

    def _csrf_headers(self, caller: Caller) -> dict[str, str]:
        return {}

    def divert(self, caller: Caller, arguments: Arguments) -> SiteAnswer | None:
        if caller.via != "page_agent":
            return _NEEDS_SCRIPT if self.needs_script else None
        request: RouteRequest = arguments.values["request"]
        # Relative, so that it holds under a path that only a proxy knows of.
        url = "/".join([".."] * self._depth(caller)) + quote(request.path)
        mark = quote(f"{self._prefix}/{self.name},{arguments.key}")
        query = "&".join(filter(None, (request.query.decode(), f"{MARK}={mark}")))
        headers = {
            "accept": JSON,
            "content-type": self.operation.media_type if request.body else "",
            "webmcp-visitor": caller.request.headers.get("webmcp-visitor"),
            MARK: mark,
        }
        headers = request.headers | self._csrf_headers(caller) | headers
        fetch = {
            "url": f"{url}?{query}",
            "method": self.method,
            "headers": {name: value for name, value in headers.items() if value},
            "body": request.body.decode() or None,
            "cache": "no-store",
        }
        # Not a success to any client, and not a redirect that a browser would follow with the same method.
        return SiteAnswer("waiting", "sent_to_route", 300, to_json(fetch))

    async def _call(self, caller: Caller, request: RouteRequest, send: Send) -> Any:
        reply = await send(caller, request)
        if reply.status >= 500:
            raise RuntimeError(f"{self.operation} answered with status {reply.status}")
        if 300 <= reply.status < 400:
            raise ToolError("The site answered with a redirect, which a tool does not follow.")
        value = reply.content()
        if reply.status < 300:
            # FastAPI does not check an instance of the response model, such as a row that has expired.
            if reply.body and not self._promised.is_valid(value):
                raise BadResult(f"The response of {self.operation} does not fit its response model.")
            return value
        if fields := self._problems(reply, value):
            raise RouteError(
                SiteAnswer("refused", "invalid_input", reply.status, describe_problems(fields), fields)
            )
        detail = value.get("detail", value) if isinstance(value, dict) else value or ""
        message = detail if isinstance(detail, str) else to_json(detail)
        raise RouteError(from_http_error(reply.status, shorten(message, _MAX_MESSAGE)))

    def _problems(self, reply: RouteResponse, content: Any) -> dict[str, str]:
        """What the route's validation found wrong with each argument. These are Pydantic's errors."""
        detail = content.get("detail") if isinstance(content, dict) else content
        return {
            self._argument_at(each["loc"]): each["msg"]
            for each in (detail[:MAX_PROBLEMS] if reply.status == 422 and isinstance(detail, list) else ())
            if isinstance(each, dict) and each.get("loc") and "msg" in each
        }

    def _argument_at(self, location: list[Any]) -> str:
        return self.operation.argument_at(location)


def in_process_headers(
    operation: Operation, caller: Caller, request: RouteRequest, given: Iterable[tuple[str, str]]
) -> list[tuple[str, str]]:
    """The caller's own headers, for the request to the route. A server agent is its token, with no cookie."""
    dropped = _ABOUT_THE_MESSAGE + _METHOD_OVERRIDES + (("cookie",) if caller.via == "server_agent" else ())
    own = request.headers | {"accept": JSON}
    if request.body:
        own |= {"content-type": operation.media_type, "content-length": str(len(request.body))}
    return [each for each in given if not (each[0].startswith(dropped) or each[0] in own)] + [*own.items()]


def _validator(schema: Json) -> jsonschema_rs.Validator:
    try:
        return jsonschema_rs.validator_for(schema, validate_formats=False, offline=True)
    except ValueError:  # such as a pattern that only Python understands
        return jsonschema_rs.validator_for(True)
