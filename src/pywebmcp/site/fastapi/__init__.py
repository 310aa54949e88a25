"""Existing FastAPI routes as tools."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Unpack

from fastapi import FastAPI
from fastapi.routing import APIRoute, RouteContext, iter_route_contexts
from starlette.types import ASGIApp

from pywebmcp.core.errors import ConfigError
from pywebmcp.site._site import Site
from pywebmcp.site._tool import ToolOptions
from pywebmcp.site.fastapi._middleware import add_middleware
from pywebmcp.site.fastapi._tool import RouteTool
from pywebmcp.site.starlette import mount

__all__ = ["mount", "publish"]


def _find(app: FastAPI, wanted: Callable[..., Any] | str) -> tuple[RouteContext, str]:
    routes = {
        f"{method} {route.path_format}": (route, method)
        for route in reversed([*iter_route_contexts(app.routes)])
        if isinstance(route.original_route, APIRoute) and route.include_in_schema
        for method in (route.methods or set()) - {"HEAD", "OPTIONS"}
    }
    found = [label for label, (route, _) in routes.items() if wanted in (label, route.endpoint)]
    if len(found) == 1:
        return routes[found[0]]
    raise ConfigError(
        f"{getattr(wanted, '__name__', wanted)!r} matches {len(found)} routes in the app's OpenAPI schema. "
        f"Include its router first, or name one of: {', '.join(sorted(found or routes))}."
    )


def publish(
    site: Site,
    app: FastAPI,
    route: Callable[..., Any] | str,
    *,
    through: ASGIApp | None = None,
    **options: Unpack[ToolOptions],
) -> None:
    """Publish one route, given as its function or as in `"GET /rooms/{id}"`.

    The options are those of `Site.tool`, and a GET is `read_only` unless you say otherwise. A page calls
    the route at its own address. Server MCP and forms cannot, so they get the tool only with `through`:
    the outermost ASGI app, which their calls enter in process, behind any reverse proxy.
    """
    tool = RouteTool(app, *_find(app, route), site.prefix, through, options)
    add_middleware(app, site)
    site.add(tool)
