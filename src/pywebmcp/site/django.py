"""The site SDK on Django, under WSGI or ASGI."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from typing import Any, TypeVar

from asgiref.sync import async_to_sync
from django.core.exceptions import PermissionDenied, RequestDataTooBig, ValidationError
from django.db import connections, transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import ResolverMatch, URLPattern
from django.urls.resolvers import RoutePattern

from pywebmcp.site.answers import Answer, from_http_error
from pywebmcp.site.caller import Caller
from pywebmcp.site.django_forms import ToolFormMixin
from pywebmcp.site.hosts import Host, ThreadHost, finish, uncancelled
from pywebmcp.site.http import EnvironHeaders, Request, Response
from pywebmcp.site.routes import respond, tool_for
from pywebmcp.site.site import Site, refuse_dependencies
from pywebmcp.site.tools import SiteTool

__all__ = ["ToolFormMixin", "urls"]

R = TypeVar("R")

_NO_LENGTH = Response(411, b"This server needs a Content-Length.")


class _Django(Host):
    def translate(self, error: Exception) -> Answer | None:
        if isinstance(error, ValidationError):
            return from_http_error(422, " ".join(error.messages))
        # Django shows the text of these two only to developers.
        if isinstance(error, PermissionDenied):
            return from_http_error(403, "")
        return from_http_error(404, "Not found.") if isinstance(error, Http404) else None


class _OnLoop(_Django):
    async def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        return await function(*args, **kwargs)


class _InThread(_Django, ThreadHost):
    def wait(self, work: Awaitable[R]) -> R:
        return async_to_sync(uncancelled)(work)  # under ASGI, a disconnect cancels the request


class _Atomic(_InThread):
    """`ATOMIC_REQUESTS` wraps the tool alone: an error rolls back, and success is committed first."""

    def __init__(self, aliases: list[str]) -> None:
        self._aliases = aliases

    async def call_tool(self, tool: SiteTool, caller: Caller, values: dict[str, Any]) -> str:
        with ExitStack() as stack:
            for alias in self._aliases:
                stack.enter_context(transaction.atomic(alias))
            earlier = {alias: _cause_of_rollback(alias) for alias in self._aliases}
            text = await super().call_tool(tool, caller, values)
            for alias in self._aliases:
                # The tool caught a database error, after which Django rolls back without a word.
                if (
                    transaction.get_rollback(alias)
                    and (cause := _cause_of_rollback(alias)) is not earlier[alias]
                ):
                    raise transaction.TransactionManagementError(
                        "The tool caught a database error, so its writes were rolled back. "
                        "Put the query that may fail in `with transaction.atomic():`."
                    ) from cause
            return text


def _cause_of_rollback(alias: str) -> Exception | None:
    return getattr(connections[alias], "rollback_exc", None)


def _is_unread(request: HttpRequest) -> bool:
    """Under WSGI, Django takes a chunked body for an empty one."""
    meta = request.META
    return "HTTP_TRANSFER_ENCODING" in meta and "wsgi.input" in meta and not meta.get("CONTENT_LENGTH")


def _body(request: HttpRequest, limit: int) -> bytes | None:
    if _is_unread(request):
        body: bytes = request.META["wsgi.input"].read(limit + 1)
        return body if len(body) <= limit else None
    declared = request.META.get("CONTENT_LENGTH") or "0"
    try:
        if not declared.isdecimal() or int(declared) > limit:
            return None
        return body if len(body := request.body) <= limit else None
    except RequestDataTooBig:
        return None


def _request(site: Site, native: HttpRequest, rest: str) -> Request:
    body, root = _body(native, site.max_body), native.META.get("SCRIPT_NAME", "").rstrip("/")
    query = native.META.get("QUERY_STRING", "")
    return Request(native, str(native.method), rest, query, EnvironHeaders(native.META), body, root)


def _lacks_length(request: HttpRequest) -> bool:
    return _is_unread(request) and not request.META.get("wsgi.input_terminated")


def _response(response: Response) -> HttpResponse:
    return HttpResponse(
        response.body, response.content_type, response.status, headers=response.headers or None
    )


def _needs_no_thread(site: Site, rest: str) -> bool:
    tool = tool_for(site, rest)
    if not (tool and tool.is_async and tool.hints.read_only and rest.startswith("call/")):
        return False
    return all(inspect.iscoroutinefunction(each) for each in (site.authenticate, tool.allow) if each)


def urls(site: Site) -> list[URLPattern]:
    """The patterns to add to the root `urlpatterns`."""
    site.prepare_tools(refuse_dependencies)
    atomic = [alias for alias, settings in connections.settings.items() if settings["ATOMIC_REQUESTS"]]
    in_thread, on_loop = _Atomic(atomic) if atomic else _InThread(), _OnLoop()

    def view(native: HttpRequest, rest: str) -> HttpResponse:
        if _lacks_length(native):
            return _response(_NO_LENGTH)
        return _response(finish(respond(site, in_thread, _request(site, native, rest))))

    async def async_view(native: HttpRequest, rest: str) -> HttpResponse:
        if _lacks_length(native):
            return _response(_NO_LENGTH)
        return _response(await respond(site, on_loop, _request(site, native, rest)))

    class Pattern(URLPattern):
        """Chooses the view for each request, since tools may be declared after the patterns are made."""

        def resolve(self, path: str) -> ResolverMatch | None:
            match = super().resolve(path)
            if match and not atomic and _needs_no_thread(site, match.kwargs["rest"]):
                match.func = async_view
            return match

    # The core checks the login itself, and refuses cross-site requests by their origin, with no token.
    for each in view, async_view:
        vars(each).update(csrf_exempt=True, login_required=False)
    for alias in atomic:
        view = transaction.non_atomic_requests(alias)(view)
    route = RoutePattern(f"{site.prefix[1:]}/<path:rest>", name="webmcp", is_endpoint=True)
    return [Pattern(route, view, name="webmcp")]
