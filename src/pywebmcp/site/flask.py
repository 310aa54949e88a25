"""The site SDK on Flask."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from copy import deepcopy
from functools import cache, wraps
from importlib import import_module
from typing import Any, TypeVar

import flask
from flask.sessions import session_json_serializer
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge
from werkzeug.wsgi import get_input_stream

from pywebmcp.site._call import SiteAnswer, from_http_error
from pywebmcp.site._concurrency import ThreadExecutor, awaited, blocking_stream, run_blocking
from pywebmcp.site._forms import FORM_KEY
from pywebmcp.site._http import EnvironHeaders, SiteRequest
from pywebmcp.site._oauth import METADATA, well_known_path
from pywebmcp.site._router import respond
from pywebmcp.site._site import Site, refuse_dependencies
from pywebmcp.site._submit import calling_page
from pywebmcp.site._versions import require_supported
from pywebmcp.site._views import Recording, change_session, run_once, session_changes

__all__ = ["mount", "submit_once"]

require_supported("Flask")

R = TypeVar("R")

_LANGUAGE_VARIABLES = ("lang", "lang_code", "language", "locale")


class _Flask(ThreadExecutor):
    def wait(self, work: Awaitable[R]) -> R:
        return asyncio.run(awaited(work))

    def translate(self, error: Exception) -> SiteAnswer | None:
        if not isinstance(error, HTTPException):
            return None
        return from_http_error(error.code or 500, error.description or "")


def _body(request: flask.Request, limit: int) -> bytes | None:
    declared = request.environ.get("CONTENT_LENGTH", "")
    try:
        if declared.isdecimal() and "HTTP_TRANSFER_ENCODING" not in request.environ:
            if int(declared) > limit:
                return None
        elif "stream" not in vars(request):
            # One more, because Werkzeug cuts a chunked body off at the limit without a word.
            # `request.max_content_length` is read-only before Flask 3.1.
            request.stream = get_input_stream(request.environ, max_content_length=limit + 1)
        return body if len(body := request.get_data()) <= limit else None
    except RequestEntityTooLarge:
        return None


def _page_language(app: flask.Flask, request: SiteRequest) -> str | None:
    """From a route such as `/<lang>/tasks`. Flask-Babel's selector sees only our own address."""
    try:
        _, values = app.url_map.bind_to_environ(request.native).match(calling_page(request), "GET")
    except HTTPException:
        return None
    code = next((str(values[name]) for name in _LANGUAGE_VARIABLES if name in values), "").replace("-", "_")
    return code if code and import_module("babel.localedata").exists(code) else None


def mount(app: flask.Flask, site: Site) -> None:
    """Serve the site's tools from the app."""
    site.prepare_tools(refuse_dependencies)
    executor = _Flask()

    @cache  # an app takes no more routes after its first request
    def has_language_routes() -> bool:
        variables = {name for rule in app.url_map.iter_rules() for name in rule.arguments}
        return "babel" in app.extensions and not variables.isdisjoint(_LANGUAGE_VARIABLES)

    def webmcp(path: str) -> flask.Response:
        native: flask.Request = flask.request._get_current_object()  # type: ignore[attr-defined]
        body = _body(native, site.max_body)
        query = native.query_string.decode("latin-1")
        headers, root = EnvironHeaders(native.environ), native.script_root
        request = SiteRequest(site, executor, native, native.method, path, query, headers, body, root)
        if has_language_routes() and (language := _page_language(app, request)):
            with import_module("flask_babel").force_locale(language):
                sent = run_blocking(respond(request))
        else:
            sent = run_blocking(respond(request))
        content = blocking_stream(sent.stream) if sent.stream else sent.body
        return flask.Response(content, sent.status, sent.headers or None, content_type=sent.content_type)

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


def _run_once(site: Site, view: Callable[[], flask.Response]) -> flask.Response:
    request, before = flask.request, deepcopy(dict(flask.session))

    def record(response: flask.Response) -> Recording | None:
        if response.is_streamed:
            return None
        changes = session_json_serializer.dumps(session_changes(before, flask.session))
        return Recording(response.status_code, [*response.headers], response.get_data(), changes)

    files = [(name, each.filename) for name, each in request.files.items(multi=True)]
    submission = [request.full_path, [*request.form.lists()], files, request.content_length if files else 0]
    done = run_once(site, _Flask(), request, flask.session, submission, view, record)
    if not isinstance(done, Recording):
        return done
    if done.session:
        change_session(flask.session, session_json_serializer.loads(done.session))
    return flask.Response(done.body, done.status, [(name, value) for name, value in done.headers])


def submit_once(site: Site) -> Callable[[Callable[..., Any]], Callable[..., flask.Response]]:
    """A view's decorator. A form with a `form_key` that is sent twice runs it once, and gets one answer."""

    def decorate(view: Callable[..., Any]) -> Callable[..., flask.Response]:
        @wraps(view)
        def guarded(*args: Any, **kwargs: Any) -> flask.Response:
            def run() -> flask.Response:
                return flask.make_response(flask.current_app.ensure_sync(view)(*args, **kwargs))

            has_key = flask.request.method == "POST" and flask.request.form.get(FORM_KEY)
            response = _run_once(site, run) if has_key else run()
            response.headers.setdefault("Cache-Control", "no-store")  # so that Back gets a new key
            return response

        return guarded

    return decorate
