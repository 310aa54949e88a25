"""The site SDK on Django, under WSGI or ASGI."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from typing import Any, TypeVar

from asgiref.sync import async_to_sync
from django.core.exceptions import PermissionDenied, RequestDataTooBig, ValidationError
from django.db import connections, transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import URLPattern, path
from django.views.decorators.csrf import csrf_exempt

from pywebmcp.site.answers import Answer, from_http_error
from pywebmcp.site.django_forms import ToolFormMixin
from pywebmcp.site.hosts import ThreadHost, finish, uncancelled
from pywebmcp.site.http import EnvironHeaders, Request
from pywebmcp.site.routes import respond
from pywebmcp.site.site import Site

__all__ = ["ToolFormMixin", "urls"]

R = TypeVar("R")


def _atomic_databases() -> list[str]:
    return [alias for alias, settings in connections.settings.items() if settings["ATOMIC_REQUESTS"]]


class _Django(ThreadHost):
    def wait(self, work: Awaitable[R]) -> R:
        return async_to_sync(uncancelled)(work)  # under ASGI, a disconnect cancels the request

    async def call_tool(self, function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
        """`ATOMIC_REQUESTS` wraps the tool alone: an error rolls back, and success is committed first."""
        if not (aliases := _atomic_databases()):
            return await self.call(function, **arguments)
        with ExitStack() as stack:
            for alias in aliases:
                stack.enter_context(transaction.atomic(alias))
            return await super().call_tool(function, arguments)

    def translate(self, error: Exception) -> Answer | None:
        if isinstance(error, ValidationError):
            return from_http_error(422, " ".join(error.messages))
        # Django shows the text of these two only to developers.
        if isinstance(error, PermissionDenied):
            return from_http_error(403, "")
        return from_http_error(404, "Not found.") if isinstance(error, Http404) else None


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
        if not declared.isdecimal() or int(declared) > limit or len(request.body) > limit:
            return None
    except RequestDataTooBig:
        return None
    return request.body


def urls(site: Site) -> list[URLPattern]:
    """The patterns to add to the root `urlpatterns`."""
    host = _Django()

    @csrf_exempt  # the core refuses cross-site requests by their origin, so no token is needed
    def view(native: HttpRequest, rest: str) -> HttpResponse:
        if _is_unread(native) and not native.META.get("wsgi.input_terminated"):
            return HttpResponse("This server needs a Content-Length.", "text/plain", status=411)
        body, root = _body(native, site.max_body), native.META.get("SCRIPT_NAME", "").rstrip("/")
        query = native.META.get("QUERY_STRING", "")
        request = Request(native, str(native.method), rest, query, EnvironHeaders(native.META), body, root)
        response = finish(respond(site, host, request))
        return HttpResponse(response.body, status=response.status, headers=response.headers)

    view.login_required = False  # type: ignore[attr-defined]
    for alias in _atomic_databases():
        view = transaction.non_atomic_requests(alias)(view)
    return [path(f"{site.prefix[1:]}/<path:rest>", view, name="webmcp")]
