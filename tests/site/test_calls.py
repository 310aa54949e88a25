"""A call's road through each of the five servers."""

import asyncio
import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from datetime import date
from typing import Annotated, Any

import anyio
import pytest
from pydantic import BaseModel, Field

from pywebmcp.site import Caller, Site, ToolError

JSON = {"Content-Type": "application/json"}
SECRET = "hunter2"
LIMIT = 5000


class Room(BaseModel):
    name: str
    seats: int


def text(response):
    assert response.json()["isError"]
    return response.json()["content"][0]["text"]


def verdict(response):
    return response.status_code, *response.json()["_meta"].values()


def framework_error(name, status):
    if name == "flask":
        from werkzeug.exceptions import default_exceptions

        return default_exceptions[status](SECRET if status == 500 else None)
    if name.startswith("django"):
        from django.core.exceptions import PermissionDenied
        from django.http import Http404

        return {403: PermissionDenied, 404: Http404, 500: OSError}[status](SECRET)
    from starlette.exceptions import HTTPException

    return HTTPException(status, SECRET if status == 500 else None)


@pytest.fixture(scope="module")
def served(module_web):
    web, ran, managers, meeting = module_web, [], {"jun"}, threading.Barrier(2, timeout=20)

    def authenticate(request):
        if (user := web.authenticate(request)) == "broken":
            raise RuntimeError(SECRET)
        return {} if user == "empty" else user

    site = Site(authenticate, max_body=LIMIT)

    @site.tool(read_only=True)
    def search(seats: Annotated[int, Field(ge=1)] = 1, day: date | None = None) -> list[Room]:
        """Find rooms."""
        ran.append(seats)
        return [{"name": f"회의실 {day}", "seats": seats, "door_code": SECRET}]

    @site.tool(read_only=True, public=True)
    def echo(value: Any = None) -> Any:
        """Say it back."""
        return value

    async def is_manager(caller):
        return caller.user in managers

    @site.tool(allow=lambda caller: caller.user in managers)
    def sync_guarded() -> None:
        """For managers."""
        ran.append("guarded")

    site.tool(name="async_guarded", allow=is_manager, read_only=True)(sync_guarded)
    site.tool(name="wrapped_guarded", allow=lambda caller: is_manager(caller), read_only=True)(sync_guarded)
    site.tool(name="broken_guard", allow=lambda caller: {}[SECRET])(sync_guarded)

    def context(caller):
        if web.name == "flask":
            from flask import request

            assert request.path == caller.request.path
        return [caller.user, caller.via, caller.request.headers["X-Mark"]]

    def sync_context(caller: Caller) -> list[str]:
        """Who asks."""
        with pytest.raises(RuntimeError, match="no running event loop"):
            asyncio.get_running_loop()
        return context(caller)

    async def async_context(caller: Caller) -> list[str]:
        """Who asks."""
        await asyncio.sleep(0)
        return context(caller)

    def meet() -> int:
        """Blocks until another call is here too."""
        return meeting.wait()

    for function in sync_context, async_context, meet:
        site.tool(name=f"read_{function.__name__}", read_only=True)(function)
        site.tool(name=f"write_{function.__name__}")(function)

    @site.tool(read_only=True)
    def fail(how: str | int) -> Room:
        """Go wrong."""
        if how == "result":
            return {"name": SECRET}
        if isinstance(how, int):
            raise framework_error(web.name, how)
        raise ToolError("That room is taken. 다른 방") if how == "politely" else KeyError(SECRET)

    app = web.serve(site, root="/app")
    app.ran, app.managers = ran, managers
    return app


@pytest.fixture
def app(served):
    served.ran.clear()
    return served


def test_a_result_has_only_what_its_type_declares(app):
    response = app.call("search", {"seats": 4, "day": "2030-01-02"}, "mina")
    assert response.json() == [{"name": "회의실 2030-01-02", "seats": 4}]


@pytest.mark.parametrize("kind", ["read", "write"])
def test_both_kinds_of_function_run_in_the_request_and_off_the_loop(app, kind):
    for tool in f"{kind}_sync_context", f"{kind}_async_context":
        assert app.call(tool, {}, "mina", {"X-Mark": "x"}).json() == ["mina", "page_agent", "x"]
    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(lambda user: app.call(f"{kind}_meet", {}, user).json(), "ab")) == [0, 1]


def test_a_tool_needs_a_user_unless_it_is_public(app):
    for nobody in None, "empty":
        assert verdict(app.call("search", {"seats": "bad"}, nobody)) == (401, "refused", "sign_in_required")
    assert app.call("echo", {"value": 1}).json() == 1
    assert app.ran == []


def test_allow_is_asked_at_every_call(app):
    for tool in "sync_guarded", "async_guarded", "wrapped_guarded":
        assert app.call(tool).status_code == 401
        assert verdict(app.call(tool, {}, "mina")) == (403, "refused", "forbidden")
        app.managers.add("mina")
        assert app.call(tool, {}, "mina").status_code == 200
        app.managers.remove("mina")
        assert app.call(tool, {}, "mina").status_code == 403
    assert len(app.ran) == 3


def test_each_user_gets_a_list_of_their_own(app):
    def names(user):
        response = app.request("GET", "/webmcp/tools", user)
        assert "no-store" in response.headers["Cache-Control"]
        return {tool["name"] for tool in response.json()["tools"]}

    assert names("jun") - names("mina") == {"sync_guarded", "async_guarded", "wrapped_guarded"}
    assert names(None) == {"echo"}


def test_bad_input_is_named_and_runs_nothing(app):
    for body, named in [
        ('{"seats": 0}', "seats"),
        ('{"seats": "4"}', "seats"),
        ('{"seats": true}', "seats"),
        ('{"day": "soon"}', "day"),
        ('{"caller": "jun"}', "caller"),
        ('{"p0": 4}', "p0"),
        ("[]", "object"),
        ("{", "JSON"),
        (b"\xff", "JSON"),
    ]:
        response = app.request("POST", "/webmcp/call/search", "mina", JSON, content=body)
        assert response.status_code == 422, body
        assert named in text(response)
    assert app.call("missing", {}, "mina").status_code == 404
    assert app.request("GET", "/webmcp/call/search", "mina").status_code == 405
    assert app.ran == []


def test_errors_meant_for_the_caller_are_readable(app):
    response = app.call("fail", {"how": "politely"}, "mina")
    assert (text(response), verdict(response)) == (
        "That room is taken. 다른 방",
        (409, "failed", "tool_error"),
    )
    for status in 403, 404:
        response = app.call("fail", {"how": status}, "mina")
        assert response.status_code == status
        assert SECRET not in text(response)


def test_other_errors_reach_the_log_and_nobody_else(app, caplog):
    for tool, input, user, reason in [
        ("fail", {"how": "crash"}, "mina", "server_error"),
        ("fail", {"how": 500}, "mina", "server_error"),
        ("fail", {"how": "result"}, "mina", "bad_result"),
        ("broken_guard", {}, "mina", "server_error"),
        ("search", {}, "broken", "server_error"),
    ]:
        caplog.clear()
        response = app.call(tool, input, user)
        assert verdict(response) == (500, "failed", reason)
        assert SECRET not in response.text
        assert any(record.exc_info for record in caplog.records if record.name == "pywebmcp.site")
    assert app.ran == []


def test_other_sites_are_refused(app):
    for headers in [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Referer": "https://other.example/"},
    ]:
        assert verdict(app.call("search", {}, "mina", headers)) == (403, "refused", "cross_site")
        assert app.request("GET", "/webmcp/tools", "mina", headers).status_code == 403
    assert app.call("search", {}, "mina", {"Content-Type": "text/plain"}).status_code == 403
    preflight = app.request("OPTIONS", "/webmcp/call/search", headers={"Origin": "https://other.example"})
    assert "Access-Control-Allow-Origin" not in preflight.headers
    assert app.ran == []
    for headers in {"Sec-Fetch-Site": "same-origin"}, {"Origin": app.origin}:
        assert app.call("search", {}, "mina", headers).status_code == 200


@pytest.mark.parametrize("chunked", [False, True])
def test_size_is_limited(app, chunked):
    def send(size):
        body = b'{"seats": 7}'.ljust(size)
        content = iter([body[:5], body[5:]]) if chunked else body
        return app.request("POST", "/webmcp/call/search", "mina", JSON, content=content)

    assert send(LIMIT).json()[0]["seats"] == 7
    for size in LIMIT + 1, LIMIT * 2:
        assert verdict(send(size)) == (413, "refused", "too_large")
    assert app.ran == [7]


def test_depth_is_limited(app):
    def send(depth):
        body = f'{{"value": {"[" * (depth - 1)}{"]" * (depth - 1)}}}'
        return app.request("POST", "/webmcp/call/echo", None, JSON, content=body)

    assert send(100).status_code == 200
    assert "more than 100 deep" in text(send(101))
    assert send(2000).status_code == 422
    assert app.call("echo", {"value": [[]] * 200}).json() == [[]] * 200


def test_every_call_is_logged_without_its_arguments(app, caplog):
    caplog.set_level(logging.INFO, "pywebmcp.site")
    app.call("echo", {"value": SECRET}, "mina")
    app.call("search")
    records = [record.webmcp for record in caplog.records if record.name == "pywebmcp.site"]
    assert SECRET not in json.dumps(records) + caplog.text
    assert all(record.pop("ms") >= 0 for record in records)
    assert [tuple(record.values()) for record in records] == [
        ("echo", "page_agent", "mina", "ok", "completed", False),
        ("search", "page_agent", None, "refused", "sign_in_required", False),
    ]


@pytest.mark.parametrize("web", ["starlette"], indirect=True)
def test_an_async_login_may_use_the_thread_pool_and_set_context(web):
    tenant = ContextVar("tenant")

    async def authenticate(request):
        anyio.to_thread.current_default_thread_limiter().total_tokens = 1
        tenant.set("acme")
        assert await request.body() == b"{}"
        with anyio.fail_after(10):
            return await anyio.to_thread.run_sync(web.authenticate, request)

    site = Site(authenticate)
    site.tool(name="tenant", description="The tenant.", read_only=True)(lambda: tenant.get())
    assert web.serve(site).call("tenant", {}, "mina").json() == "acme"


@pytest.mark.parametrize("web", ["flask"], indirect=True)
def test_flask_wtf_guards_the_app_and_lets_tools_through(web):
    from flask_wtf import CSRFProtect

    site = Site(web.authenticate)
    site.tool(name="ping", description="Answer.")(lambda: "pong")
    app = web.serve(site, setup=CSRFProtect)
    assert app.call("ping", {}, "mina").json() == "pong"
    assert app.call("ping", {}, "mina", {"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert "CSRF token" in app.request("POST", "/", "mina").text
