"""The chat panel's own limits, from both sides, in a real browser. Only the model is fake."""

import json

import pytest
from playwright.sync_api import expect, sync_playwright
from starlette.applications import Starlette
from starlette.responses import HTMLResponse
from support.chromium import persons_browser
from support.model import call, offered, results

from pywebmcp.agent.chat import add_chat
from pywebmcp.examples.serving import serve
from pywebmcp.site import Site
from pywebmcp.site.starlette import mount

PAGE = (
    "<script src=/webmcp/polyfill.js></script><script type=module src=/webmcp/chat/panel.js></script>"
    "<webmcp-chat inline></webmcp-chat>"
)
ADD_TOOLS = """async (count) => {
  window.runs = 0;
  const execute = ({ size = 1 }) => (runs++, "😀".repeat(size / 2) + "x".repeat(size % 2));
  for (let n = 0; n < count; n++)
    await document.modelContext.registerTool(
      { name: `t${n}`, description: "d", execute, annotations: { readOnlyHint: true } });
}"""
BOTH_SIDES = pytest.mark.parametrize("over", [0, 1])


@pytest.fixture(scope="module")
def tab(model):
    site, app = Site(lambda request: request.cookies.get("user", "panel")), Starlette()
    add_chat(site, model.name, base_url=model.url, per_minute=500)
    mount(app, site)
    app.add_route("/", lambda request: HTMLResponse(PAGE))
    with serve(app) as url, persons_browser(native=False) as endpoint, sync_playwright() as playwright:
        tab = playwright.chromium.connect_over_cdp(endpoint).new_page()
        tab.goto(url)
        yield tab
        tab.close()


@pytest.fixture
def page(tab):
    tab.context.clear_cookies()
    start(tab, [])
    return tab


def start(page, messages):
    """Navigations the page anew, with this conversation stored."""
    page.wait_for_function("sessionStorage.length")
    page.evaluate(
        """async (messages) => {
          const { owner } = await (await fetch("/webmcp/chat")).json();
          sessionStorage[sessionStorage.key(0)] = JSON.stringify({ owner, messages });
        }""",
        messages,
    )
    page.reload()


def say(page, text):
    page.get_by_role("textbox").click()
    page.keyboard.insert_text(text)
    page.keyboard.press("Enter")


def answered(page):
    expect(page.locator(".assistant").last).to_have_text("The end")


def said(request):
    return [each["content"] for each in request["messages"] if each["role"] == "user"]


def test_a_message_that_is_too_long_is_kept_whole_and_not_sent(page, model):
    model.script("The end")
    say(page, "x" * 8001)
    expect(page.get_by_role("status")).to_contain_text("Shorten it to 8000")
    page.keyboard.press("Backspace")
    page.keyboard.press("Enter")
    answered(page)
    assert [*map(said, model.requests)] == [["x" * 8000]]


@BOTH_SIDES
def test_tools_and_results(page, model, over):
    page.evaluate(ADD_TOOLS, 120 + over)
    model.script(call("t0", size=24_000 + over), "The end")
    say(page, "Go")
    answered(page)
    request = model.requests[-1]
    assert (len(offered(request)), "1 more tools" in request["messages"][0]["content"]) == (120, bool(over))
    assert results(request)[0][1]["output"] == "😀" * 12_000 + "… [CUT]" * over


def test_calls_in_one_run(page, model):
    page.evaluate(ADD_TOOLS, 1)
    model.script([call("t0")] * 19, [call("t0")] * 2, "The end")
    say(page, "Go")
    expect(page.get_by_role("status")).to_have_text("Paused after 20 steps.")
    assert page.evaluate("runs") == 20
    page.get_by_role("button", name="Continue").click()
    answered(page)
    assert [ours["status"] for ours, _ in results(model.requests[-1])] == ["ok"] * 20 + ["refused"]


@BOTH_SIDES
@pytest.mark.parametrize("limit", ["messages", "bytes"])
def test_the_oldest_exchange_is_forgotten(page, model, limit, over):
    def message(role, text):
        return {"role": role, "text": text, "calls": []}

    oldest, filler, newest = message("user", "Oldest"), message("assistant", "a"), message("user", "Go")
    if limit == "bytes":
        filler["text"] *= 200_001 + over - len(json.dumps([oldest, filler, newest], separators=",:"))
    start(page, [oldest, *[filler] * (98 + over if limit == "messages" else 1)])
    model.script("The end")
    say(page, "Go")
    answered(page)
    assert said(model.requests[0]) == ["Oldest", "Go"][over:]


def test_a_conversation_ends_when_someone_else_signs_in(page, model):
    model.script("The end", "The end")
    say(page, "My secret")
    answered(page)
    page.evaluate("document.cookie = 'user=jun'")
    say(page, "And?")
    expect(page.get_by_role("status")).to_contain_text("Someone else has signed in")
    assert (
        "secret" not in page.evaluate("JSON.stringify(sessionStorage)") + page.get_by_role("log").inner_text()
    )
    say(page, "Hello")
    answered(page)
    assert [*map(said, model.requests)] == [["My secret"], ["Hello"]]
