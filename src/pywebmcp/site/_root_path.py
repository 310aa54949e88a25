"""Keeps an ASGI request's root path for `site.form`. Starlette has no current request to ask."""

from __future__ import annotations

from contextvars import ContextVar

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Receive, Scope, Send

from pywebmcp.site._site import Site


def follow_root_path(app: Starlette, site: Site) -> None:
    root: ContextVar[str] = ContextVar("root_path", default="")

    def remembering(app: ASGIApp) -> ASGIApp:
        async def middleware(scope: Scope, receive: Receive, send: Send) -> None:
            token = root.set(scope.get("root_path", ""))
            try:
                await app(scope, receive, send)
            finally:
                root.reset(token)

        return middleware

    # Inside the app's own middleware, which may set the root path from a proxy's header.
    app.user_middleware.append(Middleware(remembering))
    site.root_finders.append(root.get)
