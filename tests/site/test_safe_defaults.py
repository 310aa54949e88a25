import logging
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from pywebmcp import CallError
from pywebmcp.site import Caller, Site, ToolError

KEY = "idempotency_key"


def reason(response):
    return response.json()["_meta"]["pywebmcp/reason"]


@pytest.fixture
def app(web):
    site, ran = Site(web.authenticate, max_body=500), []

    @site.tool(public=True)
    def order(count: int = 1) -> int:
        """Order some."""
        if count > 5:
            raise ToolError("Too many.", refused=True)
        ran.append(count)
        return len(ran) // count

    served = web.serve(site)
    served.ran = ran
    return served


def test_a_caller_with_no_identity_can_only_repeat_a_key_that_it_was_given(app):
    for key in "1", "550e8400-e29b-41d4-a716-446655440000":
        assert reason(app.call("order", {KEY: key})) == "key_not_private"
    form = app.request("POST", "/webmcp/form/order", headers={"Origin": app.origin}, data={KEY: "1"})
    assert form.status_code == 422 and app.ran == []
    [key] = re.findall(rf'{KEY} "(.+?)"', app.call("order", {"count": 0}).json()["content"][0]["text"])
    assert reason(app.call("order", {"count": 0, KEY: key})) == "server_error"
    assert app.ran == [0]


def test_a_refusal_frees_the_key_for_exactly_one_more_effect(app):
    for _ in range(3):
        meta = app.call("order", {"count": 9, KEY: "k"}, "mina").json()["_meta"]
        assert tuple(meta.values()) == ("refused", "tool_error")
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda _: app.call("order", {KEY: "k"}, "mina").text, range(6))) == {"1"}
    assert reason(app.call("order", {"count": 9, KEY: "k"}, "mina")) == "key_reused"
    assert app.ran == [1]


def test_early_refusals_are_logged(app, caplog):
    caplog.set_level(logging.INFO, "pywebmcp.site")
    app.call("order", headers={"Sec-Fetch-Site": "cross-site"})
    app.call("order", {"count": "x" * 500})
    app.request("POST", "/webmcp/form/nothing", headers={"Origin": app.origin}, data={"a": "b"})
    records = [record.webmcp for record in caplog.records if record.name == "pywebmcp.site"]
    assert [(each["tool"], each["via"], each["reason"]) for each in records] == [
        ("order", "page_agent", "cross_site"),
        ("order", "page_agent", "too_large"),
        (None, "person", "no_such_tool"),
    ]


@pytest.mark.parametrize("web", ["django-wsgi", "django-asgi"], indirect=True)
def test_the_async_view_keeps_the_checks(web):
    async def authenticate(request):
        return web.authenticate(request)

    async def allow(caller):
        return caller.user == "mina"

    site = Site(authenticate)
    app = web.serve(site)

    @site.tool(read_only=True, allow=allow)
    async def view(caller: Caller) -> str:
        """Name the view."""
        return caller.request.resolver_match.func.__name__

    assert app.call("view", {}, "mina").json() == "async_view"
    assert [reason(app.call("view", {}, user)) for user in ("jun", None)] == ["forbidden", "sign_in_required"]


def test_an_optional_parameter_has_a_plain_schema():
    site = Site()

    @site.tool(read_only=True)
    def find(day: date | None = None, seats: int | None = 4) -> None:
        """Find."""

    day, seats = site.tools["find"].input_schema["properties"].values()
    assert day == {"type": "string", "description": "(YYYY-MM-DD)"}
    assert {"type": "null"} in seats["anyOf"]


@pytest.mark.parametrize("web", ["flask"], indirect=True)
def test_the_error_of_a_read_does_not_speak_of_effects(web, browser):
    site = Site()

    @site.tool(read_only=True, public=True)
    def find() -> None:
        """Find."""
        raise ToolError("Too short.")

    page = browser.open(web.serve(site).page("/", '<script type="module" src="/webmcp/tools.js"></script>'))
    with pytest.raises(CallError) as caught:
        page.call("find")
    assert caught.value.outcome.error == "Too short."


def test_visitors_who_hold_one_copy_of_a_form_do_not_share_its_key(app):
    data = {KEY: "550e8400-e29b-41d4-a716-446655440000"}

    def submit(cookie="", query=""):
        headers = {"Origin": app.origin, "Sec-Fetch-Mode": "navigate", "Cookie": cookie or "a=b"}
        return app.request("POST", f"/webmcp/form/order{query}", headers=headers, data=data)

    for visitors in 1, 2:
        first = submit()
        assert first.status_code == 307 and len(app.ran) == visitors - 1
        cookie, query = (
            first.headers["set-cookie"].partition(";")[0],
            "?" + first.headers["location"].partition("?")[2],
        )
        assert [submit(cookie, query).status_code, submit(cookie).status_code] == [200, 200]
        assert len(app.ran) == visitors


@pytest.mark.parametrize("web", ["flask"], indirect=True)
@pytest.mark.parametrize("mode", ["navigate", ""], ids=["https", "http"])
def test_nor_do_visitors_who_refuse_cookies(app, mode):
    headers = {"Origin": app.origin, "Sec-Fetch-Mode": mode}

    def submit(key, path="/webmcp/form/order"):
        response = app.request("POST", path, headers=headers, data={KEY: key})
        return submit(key, response.headers["location"]) if response.status_code == 307 else response

    cached = "550e8400-e29b-41d4-a716-446655440000"
    first, second = submit(cached), submit(cached)
    assert '"result":1' in first.text and '"result"' not in second.text
    assert (second.status_code, "submit it again" in second.text, app.ran) == (409, True, [1])
    assert reason(app.call("order", {KEY: cached})) == "answer_withheld"
    assert '"result":2' in submit(re.search(rf'"{KEY}" value="(.+?)"', second.text)[1]).text
    if mode:
        reloaded = submit(cached, first.url.raw_path.decode()).text
        assert '"result":1' in reloaded and "already sent" in reloaded
    assert app.ran == [1, 1]


@pytest.mark.parametrize("web", ["flask"], indirect=True)
def test_a_browser_sends_a_public_form_once(app, browser):
    url = app.page("/", app.site.form("order", autosubmit=True))
    assert browser.open(url).call("order", {"count": 2}).http_status == 200
    assert app.ran == [2]


@pytest.mark.parametrize("web", ["flask"], indirect=True)
def test_a_missing_or_bad_token_is_logged_without_the_token(web, caplog):
    caplog.set_level(logging.INFO, "pywebmcp.site")
    app = web.serve(Site(verify_token=lambda token: None))
    for headers in {}, {"Authorization": "Bearer hunter2"}:
        assert app.request("POST", "/webmcp/mcp", headers=headers, json={}).status_code == 401
    records = [record.webmcp for record in caplog.records if record.name == "pywebmcp.site"]
    assert [(each["via"], each["reason"]) for each in records] == [("server_agent", "token_required")] * 2
    assert "hunter2" not in caplog.text
