"""A route of Django REST Framework or django-ninja as a tool."""

from __future__ import annotations

import copy
import io
import re
from collections.abc import Callable
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import replace
from functools import cache
from typing import Any, Protocol

from django.conf import settings
from django.core.handlers.base import BaseHandler
from django.core.handlers.wsgi import WSGIRequest
from django.db import connections
from django.http import HttpRequest, HttpResponse
from django.middleware import csrf
from django.urls import Resolver404, resolve

from pywebmcp.core.tools import Json
from pywebmcp.site._call import Caller
from pywebmcp.site._concurrency import run_blocking
from pywebmcp.site._routes.openapi import HeaderSources, Operation, RouteRequest
from pywebmcp.site._routes.tool import RouteError, RouteResponse, RouteTool, in_process_headers
from pywebmcp.site._tool import ToolOptions
from pywebmcp.site.django._urlconf import Route, placeholders

current_request: ContextVar[HttpRequest | None] = ContextVar("current_request", default=None)

ENTRY = "webmcp_entry"
"""The attribute that leads from the view of a published route to its `URLPattern`."""

_COOKIES, _TOOLS = "_webmcp_cookies", "_webmcp_tools"
_OF_A_REQUEST = ("operation", "full_schema", "input_schema", "_model", "_names")
_CONNECTION = ("REMOTE_", "SERVER_", "SSL_", "SCRIPT_NAME")
_WRITE = re.compile(r"\s*(INSERT|UPDATE|DELETE|MERGE|REPLACE)\b", re.IGNORECASE)


class View(Protocol):
    """What a library knows about one method of one of its views."""

    name: str
    description: str

    def document(self, request: HttpRequest | None) -> tuple[Json, Json]:
        """The OpenAPI operation, and the schemas that it refers to."""

    def output(self) -> Json:
        """The schema that every successful response fits."""

    def problems(self, reply: RouteResponse, content: Any, operation: Operation) -> dict[str, str] | None:
        """What is wrong with each argument. None if the library reports that as Pydantic does."""

    def location(self, location: list[Any]) -> list[Any]:
        """The place of one of Pydantic's errors, as FastAPI would write it."""


class DjangoTool(RouteTool):
    """Its arguments are worked out for each request.

    A serializer may depend on the user, the language and the database, and a path on the language.
    """

    _delegates = False
    """True for the site's own tool, and False for its copy in one request."""

    def __init__(
        self,
        route: Route,
        view: View,
        wanted: str,
        prefix: str,
        headers: HeaderSources,
        options: ToolOptions,
    ) -> None:
        method, _, path = wanted.partition(" ")
        defaults: ToolOptions = {"name": view.name, "description": view.description}
        super().__init__(method, prefix, defaults | options)
        self.function, self.is_async = self._call_in_this_thread, False
        self._route, self._view, self._headers = route, view, headers
        # The arguments get the names that `publish` was given, so `{id}` can stand for `{pk}`.
        self._renamed = dict(zip(placeholders(route.path)[::-1], placeholders(path)[::-1], strict=False))
        self.promise(view.output())
        self._delegates = True

    def __getattribute__(self, name: str) -> Any:
        if name in _OF_A_REQUEST and self._delegates:
            return getattr(self.for_this_request(), name)
        return super().__getattribute__(name)

    def for_this_request(self) -> DjangoTool:
        request = current_request.get()
        known: dict[DjangoTool, DjangoTool] = vars(request).setdefault(_TOOLS, {}) if request else {}
        if self not in known:
            tool = copy.copy(self)
            tool._delegates = False
            tool.take_arguments_of(self.operation_from(*self._view.document(request)))
            known[self] = tool
        return known[self]

    def operation_from(self, operation: Json, schemas: Json) -> Operation:
        path, given = self._route.path, operation.get("parameters", [])
        declared = {each["name"]: each["schema"] for each in given if each["in"] == "path"}
        names = {name: self._renamed.get(name, name) for name in placeholders(path)}
        parameters = [
            {
                "in": "path",
                "name": new,
                "required": True,
                "schema": declared.get(old) or self._route.parameter(old),
            }
            for old, new in names.items()
        ] + [each for each in given if each["in"] != "path"]
        path = path.format_map({old: f"{{{new}}}" for old, new in names.items()})
        operation = {"responses": {}} | operation | {"parameters": parameters}
        document = {"paths": {path: {self.method.lower(): operation}}, "components": {"schemas": schemas}}
        return Operation(document, path, self.method, self._headers)

    def _call_in_this_thread(self, **values: Any) -> Any:
        """A view can raise a validation error after it has saved something. That is no refusal."""
        wrote = False

        def watch(execute: Callable[..., Any], sql: Any, *rest: Any) -> Any:
            nonlocal wrote
            result = execute(sql, *rest)
            wrote = wrote or bool(_WRITE.match(str(sql)))
            return result

        with ExitStack() as stack:
            for connection in connections.all():
                stack.enter_context(connection.execute_wrapper(watch))
            try:
                return run_blocking(self._call(**values))
            except RouteError as error:
                if wrote and error.answer.reason == "invalid_input":
                    text = f"{error.answer.text} The site may have saved something before it found this."
                    error.answer = replace(error.answer, status="failed", reason="tool_error", text=text)
                raise

    def _leads_here(self, path: str) -> bool:
        try:
            return getattr(resolve(path).func, ENTRY, None) is self._route.entry
        except Resolver404:
            return False

    def _depth(self, caller: Caller) -> int:
        path: str = caller.request.path_info
        return path.count("/") - 1

    def _csrf_headers(self, caller: Caller) -> dict[str, str]:
        """The token that the site's own scripts would send. Another site's call was refused before this."""
        if self.method == "GET" or caller.via == "server_agent":
            return {}
        request = caller.request
        if "CSRF_COOKIE" not in request.META:  # both libraries check the token with no middleware too
            _csrf_middleware().process_request(request)
        vars(request).setdefault(_COOKIES, {})
        name = settings.CSRF_HEADER_NAME.removeprefix("HTTP_").replace("_", "-").lower()
        return {name: csrf.get_token(request)}

    def _problems(self, reply: RouteResponse, content: Any) -> dict[str, str]:
        found = self._view.problems(reply, content, self.operation)
        return super()._problems(reply, content) if found is None else found

    def _argument_at(self, location: list[Any]) -> str:
        place, *rest = self._view.location(location)
        if place == "path" and rest:
            rest[0] = self._renamed.get(rest[0], rest[0])
        return super()._argument_at([place, *rest])

    def call_through_middleware(self) -> None:
        """Let server MCP and forms call the route."""

        @cache
        def handler() -> BaseHandler:
            made = BaseHandler()
            made.load_middleware()
            return made

        async def send(caller: Caller, request: RouteRequest) -> RouteResponse:
            return route_response(caller, handler().get_response(self._subrequest(caller, request)))

        self.call_in_process(send)

    def _subrequest(self, caller: Caller, request: RouteRequest) -> WSGIRequest:
        outer = caller.request
        given = {name.lower(): value for name, value in outer.headers.items()}
        if token := self._csrf_headers(caller):
            cookie = f"{settings.CSRF_COOKIE_NAME}={outer.META['CSRF_COOKIE']}"
            given |= token | {"cookie": "; ".join(filter(None, (given.get("cookie"), cookie)))}
        environ = {name: value for name, value in outer.META.items() if name.startswith(_CONNECTION)}
        for name, value in in_process_headers(self.operation, caller, request, given.items()):
            start = "" if name.startswith("content-") else "HTTP_"
            environ[start + name.upper().replace("-", "_")] = value
        environ |= {
            "REQUEST_METHOD": self.method,
            "PATH_INFO": request.path.encode().decode("latin-1"),
            "QUERY_STRING": request.query.decode(),
            "wsgi.input": io.BytesIO(request.body),
            "wsgi.url_scheme": outer.scheme,
        }
        return WSGIRequest(environ)


def _csrf_middleware() -> csrf.CsrfViewMiddleware:
    return csrf.CsrfViewMiddleware(lambda request: HttpResponse())


def route_response(caller: Caller, response: Any) -> RouteResponse:
    if callable(getattr(response, "render", None)):
        response = response.render()
    if caller.via != "server_agent":
        vars(caller.request).setdefault(_COOKIES, {}).update(response.cookies)
    content_type, data = response.get("Content-Type", ""), getattr(response, "data", None)
    return RouteResponse(response.status_code, content_type, b"".join(response), data)


def pass_cookies_on(request: HttpRequest, response: HttpResponse) -> HttpResponse:
    """Add the cookies that a route has set, and the one that its CSRF token needs."""
    if (cookies := vars(request).get(_COOKIES)) is not None:
        _csrf_middleware().process_response(request, response)
        response.cookies.update(cookies)
    return response
