"""`publish` on Django: finds the view, and takes up the calls that a page sends to its address."""

from __future__ import annotations

import copy
import inspect
import sys
import threading
from collections.abc import Callable
from difflib import get_close_matches
from functools import wraps
from importlib import import_module
from typing import Any, Unpack

from asgiref.sync import async_to_sync, iscoroutinefunction, sync_to_async
from django.conf import settings
from django.core import checks
from django.core.handlers.base import BaseHandler
from django.core.signals import request_started
from django.db import connections
from django.http import HttpRequest, HttpResponse, QueryDict
from django.urls import ResolverMatch
from django.utils.cache import patch_cache_control

from pywebmcp.core.errors import ConfigError
from pywebmcp.site._call import Caller
from pywebmcp.site._concurrency import run_blocking
from pywebmcp.site._routes.openapi import HeaderSources, RouteRequest
from pywebmcp.site._routes.second_request import Mark, respond_at_route
from pywebmcp.site._routes.tool import MARK, RouteResponse
from pywebmcp.site._site import Site
from pywebmcp.site._tool import ToolOptions
from pywebmcp.site.django._executors import InThread
from pywebmcp.site.django._requests import read_request, to_django
from pywebmcp.site.django._tool import (
    ENTRY,
    DjangoTool,
    View,
    current_request,
    pass_cookies_on,
    route_response,
)
from pywebmcp.site.django._urlconf import Route, matching, routes

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")

_waiting: list[Callable[[], None]] = []
"""What was published before the URLconf had its patterns."""
_lock = threading.Lock()


def publish(
    site: Site,
    route: str,
    *,
    body: type[Any] | None = None,
    query: type[Any] | None = None,
    headers: HeaderSources | None = None,
    **options: Unpack[ToolOptions],
) -> None:
    """Publish one route of Django REST Framework or django-ninja, given as in `"GET /api/rooms/{id}/"`.

    The options are those of `Site.tool`, and a GET is `read_only` unless you say otherwise. `body` and
    `query` are serializers that describe what a DRF view reads without declaring it. `headers` says of each
    header that the route needs whether it is an `"argument"` or is `"supplied"` by your page or proxy.
    """
    method, _, path = str(route).partition(" ")
    if method not in _METHODS or not path.startswith("/"):
        raise ConfigError(f"{route!r} is not a route. Give a method and a path, as in 'POST /api/tickets/'.")

    def add() -> None:
        found = _find(method, path)
        view: View
        if operation := _ninja_operation(found.entry.callback, method):
            from pywebmcp.site.django._ninja import NinjaView

            if body or query:
                raise ConfigError(f"{route} declares its own input. Leave out body= and query=.")
            view = NinjaView(operation)
        else:
            from pywebmcp.site.django._drf import DrfView

            view = DrfView(found.entry.callback, route, body, query)
        tool = DjangoTool(found, view, route, site.prefix, headers or {}, options)
        # To find mistakes now. A serializer has to wait, because its database may not be there yet.
        tool.operation_from(*(view.document(None) if operation else ({}, {})))
        site.add(tool)
        _intercept(found.entry, site)

    urlconf = settings.ROOT_URLCONF
    if hasattr(sys.modules.get(urlconf) if isinstance(urlconf, str) else urlconf, "urlpatterns"):
        return add()
    _waiting.append(add)
    request_started.connect(_add_waiting)
    checks.register(_add_waiting, checks.Tags.urls)
    return None


def _add_waiting(**ignored: Any) -> list[checks.CheckMessage]:
    """Runs with Django's system checks, or else before the first request."""
    with _lock:
        _patterns()
        while _waiting:
            _waiting[0]()
            del _waiting[0]
        request_started.disconnect(_add_waiting)
    return []


def _patterns() -> Any:
    """Not through Django's resolver, which would keep a list that is still being built."""
    urlconf = settings.ROOT_URLCONF
    return (import_module(urlconf) if isinstance(urlconf, str) else urlconf).urlpatterns


def _ninja_operation(callback: Any, method: str) -> Any:
    if "ninja" not in sys.modules:
        return None
    from ninja.operation import PathView

    view = inspect.unwrap(callback)
    owner = getattr(view, "__self__", None)
    if inspect.isfunction(view) and view.__module__ == PathView.__module__:
        owner = inspect.getclosurevars(view).nonlocals.get("self")
    operations = owner.operations if isinstance(owner, PathView) else ()
    return next((each for each in operations if method in each.methods), None)


def _is_drf(callback: Any, method: str) -> bool:
    kind, name = getattr(callback, "cls", None), method.lower()
    if not (kind and hasattr(kind, "initialize_request") and name in kind.http_method_names):
        return False
    return name in callback.actions if hasattr(callback, "actions") else hasattr(kind, name)


def _find(method: str, path: str) -> Route:
    candidates = [
        each
        for each in routes(_patterns())
        if _is_drf(each.entry.callback, method) or _ninja_operation(each.entry.callback, method)
    ]
    if len(found := matching(candidates, path)) == 1:
        return found[0]
    near = get_close_matches(path, {each.label() for each in found or candidates}, n=8, cutoff=0)
    raise ConfigError(
        f"'{method} {path}' matches {len(found)} routes of Django REST Framework or django-ninja. "
        "Call publish after the route is in urlpatterns"
        + (f", or name one of: {', '.join(f'{method} {each}' for each in near)}." if near else ".")
    )


def _intercept(entry: Any, site: Site) -> None:
    """Make the `URLPattern` resolve to a view that knows our mark. The pattern keeps its own callback."""
    if ENTRY not in vars(entry):
        sites: dict[str, Site] = {}
        view, resolve = _marked_view(entry.callback, sites), entry.resolve
        setattr(view, ENTRY, entry)

        def resolve_to_ours(path: str) -> ResolverMatch | None:
            if match := resolve(path):
                match.func = view
            return match  # type: ignore[no-any-return]

        vars(entry).update({ENTRY: sites, "resolve": resolve_to_ours})
    vars(entry)[ENTRY][site.prefix] = site


def _marked_view(callback: Any, sites: dict[str, Site]) -> Any:
    """It has the attributes of `callback`, so middleware treats it alike. Unmarked requests pass through."""
    is_async, executor = iscoroutinefunction(callback), InThread()
    # The transaction of `ATOMIC_REQUESTS` goes inside, so that no answer is stored before its commit.
    atomic = BaseHandler().make_view_atomic

    def mark_of(request: HttpRequest) -> Mark | None:
        mark = Mark.read(request.META.get("QUERY_STRING", ""), request.headers.get(MARK, ""))
        return mark if mark.prefix in sites else None

    def respond(mark: Mark, native: HttpRequest, args: Any, kwargs: Any) -> HttpResponse:
        native.META["QUERY_STRING"] = mark.query
        native.GET = QueryDict(mark.query, encoding=native.encoding)

        async def go_on(caller: Caller, sent: RouteRequest) -> RouteResponse:
            view = async_to_sync(atomic(callback)) if is_async else atomic(callback)
            # We read the response, so a decorator must not compress it. Middleware may compress our answer.
            encodings = native.META.pop("HTTP_ACCEPT_ENCODING", "")
            try:
                return route_response(caller, view(native, *args, **kwargs))
            finally:
                native.META["HTTP_ACCEPT_ENCODING"] = encodings

        request = read_request(sites[mark.prefix], executor, native, f"call/{mark.tool}")
        # DRF notes a token's user on the request, where the view would take it for the user of a session.
        request.native = copy.copy(native)
        token = current_request.set(native)
        try:
            response = to_django(run_blocking(respond_at_route(request, native.path_info, mark.key, go_on)))
        finally:
            current_request.reset(token)
        patch_cache_control(response, private=True)  # older cache middleware ignores `no-store`
        return pass_cookies_on(request.native, response)

    def view(request: HttpRequest, /, *args: Any, **kwargs: Any) -> Any:
        if mark := mark_of(request):
            return respond(mark, request, args, kwargs)
        return atomic(callback)(request, *args, **kwargs)

    async def async_view(request: HttpRequest, /, *args: Any, **kwargs: Any) -> Any:
        if mark := mark_of(request):
            return await sync_to_async(respond)(mark, request, args, kwargs)
        return await atomic(callback)(request, *args, **kwargs)

    marked = wraps(callback)(async_view if is_async else view)
    vars(marked)["_non_atomic_requests"] = set(connections)
    return marked
