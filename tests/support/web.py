"""One suite for every framework: the `web` fixture really serves a `Site` on loopback."""

import threading
from contextlib import ExitStack, contextmanager
from types import ModuleType

import httpx2
import pytest

from pywebmcp.examples.serving import serve

FRAMEWORKS = ["starlette", "fastapi", "django-wsgi", "django-asgi", "flask"]


@pytest.fixture(params=FRAMEWORKS)
def web(request, tmp_path, monkeypatch):
    """Runs a test on each of the five servers.

        site = Site(authenticate=web.authenticate)     # the user is the name in the cookie, or None
        ...                                            # declare tools
        app = web.serve(site)                          # root="/shop" serves it under a path prefix
        app.url                                        # "http://127.0.0.1:PORT", with the prefix
        app.page("/", "<h1>Hi</h1>", headers={...})    # serves HTML, and returns its URL
        app.page("/cart", lambda request: "...")       # made for each request, from the framework's own
        app.login_url("mina", next="/")                # for a browser: sets the cookie and redirects
        app.url + "/logout"                            # clears it; also takes ?next=
        app.call("add", {"a": 1}, user="mina")         # POST /webmcp/call/add, as an httpx2 response
        app.request("GET", "/webmcp/tools", user="mina", headers={...})

    `web.name` is the framework. For fewer than five:
    `@pytest.mark.parametrize("web", ["starlette", "flask"], indirect=True)`.

    `serve` also takes `setup`, which gets the Starlette, FastAPI or Flask app before it is served, and
    `middleware`, Django's list, which by default has `CsrfViewMiddleware`.
    Each test has its own default idempotency store.
    """
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    with ExitStack() as stack:
        yield Web(request.param, stack)


@pytest.fixture(scope="module", params=FRAMEWORKS)
def module_web(request):
    """`web`, for a server that all the tests of a module share."""
    with ExitStack() as stack:
        yield Web(request.param, stack)


class Web:
    def __init__(self, name, stack):
        self.name, self._stack = name, stack
        if name.startswith("django"):
            _configure_django()

    def authenticate(self, request):
        return (request.COOKIES if self.name.startswith("django") else request.cookies).get("user")

    def serve(self, site, root="", setup=lambda app: None, middleware=None):
        served = Served(site, root)
        if self.name.startswith("django"):
            app = _django(self.name, served, middleware)
        else:
            app = _flask(served) if self.name == "flask" else _starlette(self.name, served)
            setup(app)
        run = _serve_wsgi if self.name in ("flask", "django-wsgi") else _serve_asgi
        served.origin = self._stack.enter_context(run(app, root)).rstrip("/")
        served.url = served.origin + root
        served.client = self._stack.enter_context(httpx2.Client(verify=False, trust_env=False, timeout=30))
        return served


class Served:
    def __init__(self, site, root):
        self.site, self.root, self.pages = site, root, {}

    def page(self, path, html, headers=None, status=200):
        self.pages[path] = (status, html, {"Content-Type": "text/html; charset=utf-8"} | (headers or {}))
        return self.url + path

    def login_url(self, user, next="/"):
        return str(httpx2.URL(f"{self.url}/login", params={"user": user, "next": next}))

    def request(self, method, path, user=None, headers=None, **more):
        cookie = {"Cookie": f"user={user}" if user else "user="}
        return self.client.request(method, self.url + path, headers=cookie | (headers or {}), **more)

    def call(self, tool, input=None, user=None, headers=None):
        return self.request("POST", f"{self.site.prefix}/call/{tool}", user, headers, json=input or {})

    def respond(self, request, path, query):
        """The body, status and headers for a path that is not the SDK's."""
        if path in ("/login", "/logout"):
            cookie = f"user={query.get('user')}; Path=/" if path == "/login" else "user=; Path=/; Max-Age=0"
            return "", 303, {"Set-Cookie": cookie, "Location": self.root + query.get("next", "/")}
        status, html, headers = self.pages.get(path, (404, "nothing", {}))
        return html(request) if callable(html) else html, status, headers


def _starlette(name, served):
    from starlette.responses import Response

    from pywebmcp.site.starlette import mount

    if name == "fastapi":
        from fastapi import FastAPI as App
    else:
        from starlette.applications import Starlette as App

    def page(request):
        return Response(*served.respond(request, "/" + request.path_params["path"], request.query_params))

    app = App()
    app.router.add_route("/{path:path}", page, methods=["GET", "POST"])
    mount(app, served.site)
    return app


def _flask(served):
    import flask

    from pywebmcp.site.flask import mount

    app = flask.Flask(__name__, static_folder=None)
    app.secret_key = "tests"

    @app.route("/", methods=["GET", "POST"])
    @app.route("/<path:path>", methods=["GET", "POST"])
    def page(path=""):
        return served.respond(flask.request, "/" + path, flask.request.args)

    mount(app, served.site)
    return app


def _configure_django():
    """Settings are global, so a test that needs others starts a process."""
    import django
    from django.conf import settings

    if not settings.configured:
        settings.configure(
            SECRET_KEY="tests",
            ALLOWED_HOSTS=["127.0.0.1", "localhost"],
            ROOT_URLCONF=_urlconf([]),
            LOGGING_CONFIG=None,
            TIME_ZONE=None,
            MIDDLEWARE=["django.middleware.csrf.CsrfViewMiddleware"],
            TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates"}],
        )
        django.setup()


@pytest.fixture(scope="module", autouse=True)
def leave_django_as_found():
    """Tests elsewhere configure Django for themselves, which it allows only once."""
    from django.apps import apps
    from django.conf import empty, settings
    from django.test.signals import reset_template_engines

    was_configured = settings.configured
    yield
    if settings.configured and not was_configured:
        reset_template_engines(setting="TEMPLATES")
        settings._wrapped = empty
        apps.ready = apps.loading = False


def _urlconf(patterns):
    module = ModuleType("urls")
    module.urlpatterns = patterns
    return module


def _django(name, served, middleware):
    from django.core.handlers.asgi import ASGIHandler
    from django.core.handlers.wsgi import WSGIHandler
    from django.http import HttpResponse
    from django.test import override_settings
    from django.urls import re_path

    from pywebmcp.site.django import urls

    def page(request):
        html, status, headers = served.respond(request, request.path_info, request.GET)
        return HttpResponse(html, status=status, headers=headers)

    base = ASGIHandler if name == "django-asgi" else WSGIHandler

    class Request(base.request_class):
        urlconf = _urlconf([*urls(served.site), re_path("", page)])

    class Handler(base):
        request_class = Request

    with override_settings(**({} if middleware is None else {"MIDDLEWARE": middleware})):
        return Handler()


def _serve_asgi(app, root):
    async def under_root(scope, receive, send):
        await app(scope | {"root_path": root}, receive, send)

    return serve(under_root)


@contextmanager
def _serve_wsgi(app, root):
    from werkzeug.exceptions import NotFound
    from werkzeug.middleware.dispatcher import DispatcherMiddleware
    from werkzeug.serving import WSGIRequestHandler, make_server

    class Quiet(WSGIRequestHandler):
        def log(self, *args):
            pass

    app = DispatcherMiddleware(NotFound(), {root: app}) if root else app
    server = make_server("127.0.0.1", 0, app, threaded=True, request_handler=Quiet)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
