"""A project with DRF and ninja routes, and the tests of their tools. Django's settings are global, so it runs alone."""

import django
import pytest
from django.conf import settings

settings.configure(
    SECRET_KEY="tests",
    ALLOWED_HOSTS=["testserver", "127.0.0.1"],
    ROOT_URLCONF=__name__,
    LANGUAGE_CODE="en",
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    INSTALLED_APPS=[
        "django.contrib.auth",
        "django.contrib.contenttypes",
        "django.contrib.sessions",
        "rest_framework.authtoken",
    ],
    REST_FRAMEWORK={
        "DEFAULT_AUTHENTICATION_CLASSES": [
            f"rest_framework.authentication.{kind}Authentication" for kind in ("Session", "Token")
        ]
    },
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db", "ATOMIC_REQUESTS": True}},
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.locale.LocaleMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        f"{__name__}.guard",
    ],
)
django.setup()

# ruff: noqa: E402, RUF012
import asyncio
import json
from contextlib import closing
from unittest.mock import ANY
from urllib.parse import urljoin

import ninja
from django.conf.urls.i18n import i18n_patterns
from django.contrib.auth.models import Group, User
from django.core import exceptions as django_errors
from django.core.asgi import get_asgi_application
from django.core.management import call_command
from django.http import Http404, HttpResponseForbidden
from django.test import AsyncClient, Client, override_settings
from django.urls import include, path
from django.utils.decorators import method_decorator
from django.views.decorators.gzip import gzip_page
from django_filters.rest_framework import DjangoFilterBackend
from ninja.security import django_auth
from ninja.throttling import AuthRateThrottle
from rest_framework import exceptions, permissions, routers, serializers, throttling, viewsets
from rest_framework.authentication import SessionAuthentication, TokenAuthentication
from rest_framework.authtoken.models import Token
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from starlette.responses import HTMLResponse
from support.drivers import Chromium

from pywebmcp import ConfigError
from pywebmcp.examples.serving import serve
from pywebmcp.site import Site, SqliteStore
from pywebmcp.site.django import publish, urls


def guard(inner):
    return lambda request: HttpResponseForbidden() if request.path.endswith("/13/") else inner(request)


class GroupSerializer(serializers.ModelSerializer):
    class Meta:
        model, fields = Group, ["id", "name"]

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.fields["name"].help_text = f"One of {User.objects.count()} users chooses it."


class Once(throttling.UserRateThrottle):
    rate = "1/day"


class Groups(viewsets.ModelViewSet):
    queryset, serializer_class = Group.objects.all(), GroupSerializer
    permission_classes = [permissions.IsAdminUser]
    filter_backends, filterset_fields = [DjangoFilterBackend], ["name"]

    @action(["post"], detail=True, throttle_classes=[Once])
    def ring(self, request, pk):
        return Response([request.data, request.GET.dict()])

    @action(["get"], detail=False, authentication_classes=[SessionAuthentication])
    def private(self, request):
        return Response("secret")

    @action(["post"], detail=False)
    def crash(self, request):
        Group.objects.create(name="crash")
        raise KeyError("secret")

    @action(["post"], detail=False)
    @method_decorator(gzip_page)
    def batch(self, request):
        if "name" not in request.data:
            return Response({"sent": ["a"] * 200, "errors": ["b"]}, 400)
        Group.objects.create(name=request.data["name"])
        return Response(exceptions.ValidationError({"name": ["Too many."]}).detail, 400)


class Payment(serializers.Serializer):
    idempotency_key = serializers.CharField()


class NewGroup(ninja.Schema):
    name: str
    size: int = 1


api = ninja.NinjaAPI(auth=django_auth)


@api.post("/groups/{int:floor}", response=NewGroup)
def add(request, floor: int, payload: NewGroup, tenant: str = ninja.Header(alias="X-Tenant")):
    return Group.objects.create(name=f"{payload.name} {floor} {tenant}")


@api.get("/bell", throttle=AuthRateThrottle("1/d"))
def bell(request):
    return request.auth.username


def authenticate(request):
    if request.user.is_authenticated:
        return request.user
    return Request(request, authenticators=[TokenAuthentication()]).user


ERRORS = {
    "drf": exceptions.ValidationError({"lines": [{}, {"count": ["Too many."]}]}),
    "drf 429": exceptions.Throttled(detail="Wait."),
    "drf 403": exceptions.PermissionDenied("Not yours."),
    "django": django_errors.ValidationError({"day": "Closed."}),
    "django 403": django_errors.PermissionDenied("secret"),
    "django 404": Http404("secret"),
    "ninja": ninja.errors.ValidationError([{"loc": ["day"], "msg": "Closed."}]),
    "ninja 410": ninja.errors.HttpError(410, "Gone."),
}
site = Site(authenticate, verify_token=lambda token: token, store=SqliteStore("keys"))


@site.tool
def fail(how: str) -> None:
    """Raise."""
    raise ERRORS[how]


publish(site, "POST /api/groups/")  # before there are patterns
router = routers.DefaultRouter()
router.register("groups", Groups)
urlpatterns = [
    *i18n_patterns(
        path("desk/", include([path("api/", include(router.urls))])), *urls(site, in_process=True)
    ),
    path("ninja/", api.urls),
]
for route in "GET /", "PATCH /{id}/", "GET /<int:id>/", "POST /{id}/ring/", "POST /crash/", "GET /private/":
    publish(site, route.replace(" ", " /desk/api/groups"))
publish(site, "POST /ninja/groups/{floor}", headers={"X-Tenant": "argument"})
publish(site, "GET /ninja/bell")
publish(site, "POST /api/groups/batch/")

call_command("migrate", verbosity=0)
STAFF, GUEST = User.objects.create_superuser("mina", password="pw"), User.objects.create_user("jun")


class Browser:
    def __init__(self, kind, user, origin=None):
        self.source = {"origin": origin} if origin else {"sec-fetch-site": "same-origin"}
        self.client = kind(enforce_csrf_checks=True)
        self.client.force_login(user)

    def send(self, method, url, body="", headers=None):
        headers = self.source | (headers or {})
        kind = headers.pop("content-type", "application/json")
        response = self.client.generic(method, url, body or "", kind, headers=headers)
        return asyncio.run(response) if asyncio.iscoroutine(response) else response

    def call(self, tool, drop="", **input):
        url = f"/de/webmcp/call/{tool}"
        response = self.send("POST", url, json.dumps(input))
        if response.status_code != 300:
            return response
        told = response.json()
        told["headers"].pop(drop, None)
        return self.send(told["method"], urljoin(url, told["url"]), told["body"], told["headers"])


@pytest.fixture(params=[Client, AsyncClient])
def kind(request):
    Group.objects.all().delete()
    return request.param


def error(response):
    answer = response.json()
    return response.status_code, answer["_meta"]["pywebmcp/status"], answer["content"][0]["text"]


def names():
    return [*Group.objects.values_list("name", flat=True)]


def test_schemas(kind):
    listed = Browser(kind, STAFF).send("GET", "/en/webmcp/tools").json()["tools"]
    schemas = {each["name"]: each["inputSchema"] for each in listed}
    assert [*schemas["create_group"]["properties"]] == ["name", "idempotency_key"]
    assert schemas["create_group"]["properties"]["name"]["description"] == "One of 2 users chooses it."
    assert schemas["update_group"]["required"] == ["id"]
    assert [*schemas["list_group"]["properties"]] == ["name"]
    assert schemas["add"]["required"] == ["floor", "name", "x_tenant"]


def test_a_write_runs_once_and_errors_have_fields(kind):
    mina, key = Browser(kind, STAFF), kind.__name__
    first, again = (mina.call("create_group", name="a", idempotency_key=key).json() for _ in range(2))
    assert (first, names()) == (again, ["a"])
    status, verdict, text = error(mina.call("create_group", name="a"))
    assert (status, verdict) == (400, "refused") and "name: " in text and "existiert" in text
    assert mina.call("update_group", id=first["id"], name="b").json()["name"] == "b"
    assert mina.call("list_group", name="a").json() == []
    assert error(mina.call("get_group", id="crash"))[:2] == (422, "refused")
    assert error(mina.call("crash_group"))[:2] == (500, "failed") and names() == ["b"]
    assert mina.send("GET", "/en/desk/api/groups/").json() == [{"id": first["id"], "name": "b"}]


def test_guards(kind):
    mina = Browser(kind, STAFF)
    assert error(Browser(kind, GUEST).call("create_group", name="a"))[:2] == (403, "refused")
    assert "CSRF" in error(mina.call("create_group", "x-csrftoken", name="a"))[2]
    assert "CSRF" in error(mina.call("add", "x-csrftoken", floor=1, name="a", x_tenant="t"))[2]
    assert mina.call("update_group", id=13, name="a").status_code == 403
    assert names() == []
    Once.cache.clear()
    assert mina.call("ring_group", id=1, body={"loud": True}).json() == [{"loud": True}, {}]
    assert mina.call("ring_group", id=1).status_code == 429


def test_only_a_validation_error_before_any_write_is_a_refusal(kind):
    mina = Browser(kind, STAFF)
    mina.source["accept-encoding"] = "gzip"
    status, verdict, text = error(mina.call("batch_group"))
    assert (status, verdict, json.loads(text)["errors"]) == (400, "failed", ["b"])
    status, verdict, text = error(mina.call("batch_group", body={"name": "a"}))
    assert (status, verdict, names()) == (400, "failed", ["a"]) and "name: Too many." in text


def test_a_view_whose_arguments_cannot_be_read_costs_only_its_own_tool(monkeypatch, caplog):
    monkeypatch.setattr(Groups, "filterset_fields", ["missing"])
    listed = Browser(Client, STAFF).send("GET", "/en/webmcp/tools").json()["tools"]
    assert site.tools.keys() - {each["name"] for each in listed} == {"list_group"}
    assert "missing" in caplog.text
    with pytest.raises(ConfigError, match="must not declare idempotency_key"):
        publish(Site(), "POST /api/groups/", body=Payment)


def test_ninja(kind):
    mina, input = Browser(kind, STAFF), {"floor": 2, "name": "a", "x_tenant": "t"}
    assert mina.call("add", **input).json() == {"name": "a 2 t", "size": 1}
    assert error(mina.call("add", **input, size="big"))[2].startswith("Invalid input: size: ")
    assert names() == ["a 2 t"]
    Once.cache.clear()
    assert (mina.call("bell").json(), mina.call("bell").status_code) == ("mina", 429)


def test_a_session_from_an_allowed_origin_passes_the_csrf_check_too(kind, monkeypatch):
    front = "https://app.example"
    monkeypatch.setattr(site, "allowed_origins", Site(allowed_origins=[front]).allowed_origins)
    mina = Browser(kind, STAFF, front)
    assert "CSRF" in error(mina.call("create_group", name="a"))[2]
    with override_settings(CSRF_TRUSTED_ORIGINS=[front]):
        assert mina.call("create_group", name="b")["Access-Control-Allow-Origin"] == front
    assert names() == ["b"]


def test_a_page_of_an_allowed_origin_calls_with_its_token(monkeypatch):
    def call(tool, **input):
        script = """async ([name, input]) => {
          const tools = await document.modelContext.getTools();
          return document.modelContext.executeTool(tools.find((tool) => tool.name === name), input);
        }"""
        return chromium.evaluate(script, [tool, input])

    def open_as(user):
        chromium.open(front)
        script = """async ([url, Authorization]) =>
          (await import(`${url}/en/webmcp/tools.js`)).configure({ headers: () => ({ Authorization }) })"""
        chromium.evaluate(script, [url, f"Token {Token.objects.create(user=user)}"])

    Group.objects.all().delete()
    page = HTMLResponse("<!doctype html><body>")
    with serve(page) as front, serve(get_asgi_application()) as url, closing(Chromium()) as chromium:
        monkeypatch.setattr(site, "allowed_origins", Site(allowed_origins=[front]).allowed_origins)
        open_as(STAFF)
        first, again = (json.loads(call("create_group", name="a", idempotency_key="far")) for _ in range(2))
        assert (first, names()) == (again, ["a"])
        assert "name: " in call("create_group", name="a")
        call("update_group", id=first["id"], name="b")
        assert json.loads(call("list_group")) == [{"id": first["id"], "name": "b"}]
        # These views take only a session, though `authenticate` has accepted the token.
        for tool in "private_group", "bell":
            assert '"refused"' in call(tool)
        open_as(GUEST)
        assert "permission" in call("create_group", name="c") and names() == ["b"]


def test_a_form_and_server_mcp_pass_the_middleware(kind):
    mina, form = Browser(kind, STAFF), {"content-type": "application/x-www-form-urlencoded"}
    assert mina.send("POST", "/en/webmcp/form/update_group", "id=13&name=a", form).status_code == 403
    assert mina.send("POST", "/en/webmcp/form/create_group", "name=a", form).status_code < 400
    assert names() == ["a"]

    def ask(method, **params):
        message = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        headers = {"authorization": "Bearer token", "accept": "application/json, text/event-stream"}
        return mina.send("POST", "/en/webmcp/mcp", message, headers).json()["result"]

    assert "One of 2 users" in str(ask("tools/list"))
    # The view does not accept this token, and the browser's cookie does not count.
    assert ask("tools/call", name="create_group", arguments={"name": "b"})["isError"] and names() == ["a"]


def test_exceptions():
    mina = Browser(Client, STAFF)
    assert {how: error(mina.call("fail", how=how)) for how in ERRORS} == {
        "drf": (400, "failed", "Invalid input: lines.1.count: Too many."),
        "drf 429": (429, "failed", "Wait."),
        "drf 403": (403, "refused", "Not yours."),
        "django": (422, "failed", "Invalid input: day: Closed."),
        "django 403": (403, "refused", ANY),
        "django 404": (404, "failed", "Not found."),
        "ninja": (422, "failed", "Invalid input: day: Closed."),
        "ninja 410": (410, "failed", "Gone."),
    }


@pytest.mark.parametrize(
    ("route", "message"),
    [
        ("POST /desk/api/group/", "name one of: POST /desk/api/groups/"),
        ("/desk/api/groups/", "Give a method"),
        ("POST /ninja/groups/{floor}", "needs the header 'x-tenant'"),
    ],
)
def test_mistakes(route, message):
    with pytest.raises(ConfigError, match=message):
        publish(Site(), route)
