"""Existing FastAPI routes as tools."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Unpack

from fastapi import FastAPI
from fastapi.routing import APIRoute
from starlette.types import ASGIApp

from pywebmcp.core.errors import ConfigError
from pywebmcp.site import starlette
from pywebmcp.site._routes.openapi import HeaderSources
from pywebmcp.site._site import Site
from pywebmcp.site._tool import SiteTool, ToolOptions
from pywebmcp.site._versions import require_supported
from pywebmcp.site.fastapi._middleware import add_middleware
from pywebmcp.site.fastapi._tool import FastApiTool, routes_of

__all__ = ["mount", "publish"]

require_supported("FastAPI")


def _find(app: FastAPI, wanted: Callable[..., Any] | str) -> tuple[Any, str]:
    routes = {
        f"{method} {route.path_format}": (route, method)
        for route in reversed([*routes_of(app)])
        if isinstance(getattr(route, "original_route", route), APIRoute) and route.include_in_schema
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
    headers: HeaderSources | None = None,
    **options: Unpack[ToolOptions],
) -> None:
    """Publish one route, given as its function or as in `"GET /rooms/{id}"`.

    The options are those of `Site.tool`, and a GET is `read_only` unless you say otherwise. `headers` says
    of each header that the route needs whether it is an `"argument"` or is `"supplied"` by your page or
    proxy. `through` is as in `mount`, for this route alone.
    """
    tool = FastApiTool(app, *_find(app, route), site.prefix, headers or {}, options)
    if through is not None:
        tool.call_through(through)
    add_middleware(app, site)
    site.add(tool)


def mount(app: FastAPI, site: Site, *, through: ASGIApp | None = None) -> None:
    """Serve the site's tools from the app.

    A page calls a published route at its own address. Server MCP and forms cannot, so they get such tools
    only with `through`: the outermost ASGI app, which their calls enter in process, behind any reverse proxy.
    """

    def prepare(tool: SiteTool) -> None:
        if through is not None and isinstance(tool, FastApiTool) and tool.needs_script:
            tool.call_through(through)

    site.prepare_tools(prepare)
    starlette.mount(app, site)
