"""A browser that we launch speaks CBOR, and one that we attach to JSON. Nothing above the connection can tell."""

import base64
import json
from datetime import UTC, datetime

import pytest
from support.chromium import persons_browser

import pywebmcp
from pywebmcp import sync

VALUE = {
    "texts": ["", "plain", "é", "한라실 🎉", "\0\x7f", "half \ud800", "x" * 70_000],
    "numbers": [0, -1, 2**31 - 1, 2**31, -(2**31) - 1, 2**53, 0.1, 1e-300],
    "방": {"nested": [[], {}, [None, True, False]]},
}


def evaluated(page):
    async def ask():
        session = sync.unwrap(page).tab.session
        window = (await session.send("Runtime.evaluate", {"expression": "window"}))["result"]["objectId"]
        call = {
            "functionDeclaration": "(value) => [value, JSON.stringify(value), [NaN, 1 / 0]]",
            "objectId": window,
            "arguments": [{"value": VALUE}],
            "returnByValue": True,
        }
        return (await session.send("Runtime.callFunctionOn", call))["result"]["value"]

    return sync.run(ask())


def test_values_are_the_same_on_a_pipe_and_on_a_socket(browser, site):
    with persons_browser() as endpoint, pywebmcp.connect(endpoint) as attached:
        pages = [each.open(site.page("<h1>Rooms</h1>")) for each in (browser, attached)]
        on_pipe, on_socket = map(evaluated, pages)
    assert repr(on_pipe) == repr(on_socket)
    assert on_pipe[0] == json.loads(on_pipe[1]) == VALUE
    assert base64.b64decode(pages[0].read(screenshot=True).images[0].data).startswith(
        (b"\x89PNG", b"\xff\xd8")
    )


def test_a_page_that_nests_a_reply_too_deep_costs_nobody_the_browser(browser, site):
    other = browser.open(site.tools('tool("t")', "/other"))
    nest = "let deep = []; for (let i = 0; i < 600; i++) deep = [deep];"
    page = browser.open(site.tools(f"{nest} Array.prototype.map = () => deep"))
    page.diagnose()
    assert other.call("t").output == "t"


@pytest.mark.parametrize(
    "expires",
    [datetime(2030, 1, 1, tzinfo=UTC), b"12", float("nan"), 10**400],
    ids=["datetime", "bytes", "nan", "huge"],
)
def test_a_cookie_that_the_wire_cannot_carry_is_a_config_error(browser, site, expires):
    with pytest.raises(pywebmcp.ConfigError, match="Give a list"):
        browser.add_cookies([{"name": "a", "value": "b", "url": site.url, "expires": expires}])


def test_cookies_may_come_from_a_generator(browser, site):
    with browser.new_context() as context:
        context.add_cookies({"name": name, "value": "한라", "url": site.url} for name in "a")
        assert [(each["name"], each["value"]) for each in context.cookies()] == [("a", "한라")]
