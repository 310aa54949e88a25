"""The site SDK on Flask."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

import flask
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from pywebmcp.site._call import SiteAnswer, from_http_error
from pywebmcp.site._concurrency import ThreadExecutor, awaited, run_blocking
from pywebmcp.site._http import EnvironHeaders, SiteRequest
from pywebmcp.site._oauth import METADATA, well_known_path
from pywebmcp.site._router import respond
from pywebmcp.site._site import Site, refuse_dependencies
from pywebmcp.site._versions import require_supported

__all__ = ["mount"]

require_supported("Flask")

R = TypeVar("R")


class _Flask(ThreadExecutor):
    def wait(self, work: Awaitable[R]) -> R:
        return asyncio.run(awaited(work))

    def translate(self, error: Exception) -> SiteAnswer | None:
        if not isinstance(error, HTTPException):
            return None
        return from_http_error(error.code or 500, error.description or "")


def _body(request: flask.Request, limit: int) -> bytes | None:
    declared = request.environ.get("CONTENT_LENGTH", "")
    if not declared.isdecimal() or "HTTP_TRANSFER_ENCODING" in request.environ:
        # One more, because Werkzeug cuts a chunked body off at the limit without a word.
        request.max_content_length = limit + 1
    elif int(declared) > limit:
        return None
    try:
        return body if len(body := request.get_data()) <= limit else None
    except RequestEntityTooLarge:
        return None


def mount(app: flask.Flask, site: Site) -> None:
    """Serve the site's tools from the app."""
    site.prepare_tools(refuse_dependencies)
    executor = _Flask()

    def webmcp(path: str) -> flask.Response:
        native: flask.Request = flask.request._get_current_object()  # type: ignore[attr-defined]
        body = _body(native, site.max_body)
        query = native.query_string.decode("latin-1")
        headers, root = EnvironHeaders(native.environ), native.script_root
        request = SiteRequest(site, executor, native, native.method, path, query, headers, body, root)
        sent = run_blocking(respond(request))
        return flask.Response(sent.body, sent.status, sent.headers or None, content_type=sent.content_type)

    @app.url_value_preprocessor
    def spare_the_token(endpoint: str | None, values: object) -> None:
        """The core refuses cross-site requests by their origin. Flask-WTF may be set up after `mount`."""
        if endpoint == f"webmcp{site.prefix}" and (csrf := app.extensions.get("csrf")):
            csrf.exempt(webmcp)

    methods = ["GET", "POST", "DELETE", "OPTIONS"]
    app.add_url_rule(f"{site.prefix}/<path:path>", f"webmcp{site.prefix}", webmcp, methods=methods)
    if site.authorization_servers:
        app.add_url_rule(well_known_path(site), f"oauth{site.prefix}", webmcp, defaults={"path": METADATA})
    site.root_finders.append(lambda: flask.request.script_root if flask.has_request_context() else "")
