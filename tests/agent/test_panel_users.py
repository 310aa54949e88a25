"""The chat panel when two people use one browser, and when one answer could count twice."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright
from starlette.applications import Starlette
from starlette.responses import HTMLResponse
from support.chromium import persons_browser
from support.model import call
from support.presses import GAPS_MS, centre, double_click, hold_enter

from pywebmcp.agent.chat import add_chat
from pywebmcp.examples.serving import serve
from pywebmcp.site import Site, SqliteStore
from pywebmcp.site.starlette import mount

# `shown` gets the panel's text at `pageshow`, which is before the first paint, and after every change.
PAGE = """<!doctype html><script type=module src=/webmcp/tools.js></script>
<script type=module src=/webmcp/chat/panel.js></script><webmcp-chat open></webmcp-chat>
<script type=module>
  window.paid = [];
  let persisted, shown = [];
  const root = () => document.querySelector("webmcp-chat").shadowRoot;
  const look = () => root() && shown.push(root().textContent + root().querySelector("textarea").value);
  addEventListener("pageshow", (event) => { persisted = event.persisted; shown = []; look(); });
  window.seen = () => ({
    persisted, shown: shown.join(), now: root().textContent, draft: root().querySelector("textarea").value,
    cached: performance.getEntriesByType("navigation")[0].transferSize === 0,
  });
  await customElements.whenDefined("webmcp-chat");
  new MutationObserver(look).observe(root(), { subtree: true, childList: true });
  const { tool } = await import("/webmcp/tools.js");
  await tool({ name: "pay", description: "Pay", annotations: { consequentialHint: true },
    execute: ({ to }) => paid.push(to) });
  window.ready = true;
</script>"""


@pytest.fixture(scope="module")
def url(model, tmp_path_factory):
    store = SqliteStore(tmp_path_factory.mktemp("store") / "keys.db")
    site, app = Site(lambda request: request.cookies.get("user"), store=store), Starlette()
    add_chat(site, model.name, base_url=model.url, per_minute=500)
    mount(app, site)
    app.add_route("/{page}", lambda request: HTMLResponse(PAGE))
    with serve(app) as url:
        yield url.rstrip("/")


@pytest.fixture(scope="module")
def browsers():
    with (
        persons_browser() as both,
        persons_browser("--disable-features=BackForwardCache") as http,
        sync_playwright() as playwright,
    ):
        connect = playwright.chromium.connect_over_cdp
        yield {"back/forward": connect(both), "http": connect(http)}


@contextmanager
def tab(browser, url):
    context = browser.new_context(base_url=url, viewport={"width": 900, "height": 640})
    page = context.new_page()
    sign_in(page, url, "mina")
    go(page, "/first")
    yield page
    context.close()


@pytest.fixture
def page(browsers, url):
    with tab(browsers["http"], url) as page:
        yield page


def sign_in(page, url, user):
    page.context.add_cookies([{"name": "user", "value": user, "url": url}])


def go(page, path):
    page.goto(path)
    page.wait_for_function("window.ready")


def say(page, text):
    page.get_by_role("textbox").fill(text)
    page.keyboard.press("Enter")


def exchange(page, model, text):
    model.script(f"About {text}")
    say(page, text)
    expect(page.locator(".assistant").last).to_have_text(f"About {text}")


def back(page, cache):
    """Gives a way to run script there, since Playwright loses a page that the back/forward cache restores."""
    session = page.context.new_cdp_session(page)
    session.send("Page.enable")
    history = session.send("Page.getNavigationHistory")
    with page.expect_event("framenavigated"):
        # A script that calls history.back() may lose its document before it can answer.
        session.send(
            "Page.navigateToHistoryEntry", {"entryId": history["entries"][history["currentIndex"] - 1]["id"]}
        )

    def run(condition, value="seen()"):
        expression = f"""new Promise((done, fail) => {{
          setTimeout(fail, 10000, "Timed out");
          const poll = () => (window.ready && ({condition}) ? done({value}) : setTimeout(poll, 10));
          poll();
        }})"""
        options = {"expression": expression, "awaitPromise": True, "returnByValue": True}
        return session.send("Runtime.evaluate", options)["result"]["value"]

    seen = run("seen().persisted !== undefined")
    assert seen["persisted"] if cache == "back/forward" else seen["cached"] and not seen["persisted"]
    return run


def say_after_back(page, run, text):
    run("true", "document.querySelector('webmcp-chat').shadowRoot.querySelector('textarea').focus() ?? 0")
    page.keyboard.insert_text(text)
    page.keyboard.press("Enter")


def said(request):
    return [each["content"] for each in request["messages"] if each["role"] == "user"]


@pytest.mark.parametrize("cache", ["back/forward", "http"])
class TestBack:
    @pytest.fixture
    def page(self, browsers, url, cache):
        with tab(browsers[cache], url) as page:
            yield page

    @pytest.mark.parametrize("next_user", ["jun", ""])
    def test_the_next_user_never_sees_the_conversation(self, page, url, model, cache, next_user):
        exchange(page, model, "my secret")
        page.get_by_role("textbox").fill("an unsent secret")
        sign_in(page, url, next_user)
        page.goto("/webmcp/form.css")  # no panel there, so the conversation is still stored
        run = back(page, cache)
        if next_user:
            model.script("Welcome")
            say_after_back(page, run, "Hello")
        seen = run(f"seen().now.includes('{'Welcome' if next_user else 'Sign in'}')")
        assert "secret" not in seen["shown"] + seen["now"] + seen["draft"]

    def test_later_exchanges_are_kept(self, page, model, cache):
        exchange(page, model, "one")
        go(page, "/second")
        exchange(page, model, "two")
        run = back(page, cache)
        model.script("The end")
        say_after_back(page, run, "three")
        assert "About two" in run("seen().now.includes('The end')")["now"]
        assert said(model.requests[-1]) == ["one", "two", "three"]

    def test_an_open_approval_is_void(self, page, model, cache):
        model.script(call("pay", to="Al"))
        say(page, "Pay")
        expect(page.locator(".approval")).to_be_visible()
        go(page, "/second")
        run = back(page, cache)
        assert "Approve" not in run("seen().now.includes('Not run')")["now"]
        assert run("true", "paid") == []


@pytest.mark.parametrize("next_user", ["jun", ""])
def test_an_approval_is_void_once_its_user_has_left(page, url, model, next_user):
    model.script(call("pay", to="Al"))
    say(page, "Pay my secret")
    expect(page.locator(".approval")).to_be_visible()
    sign_in(page, url, next_user)
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("status")).to_contain_text("Someone else" if next_user else "Sign in")
    expect(page.get_by_role("log")).to_be_empty()
    assert page.evaluate("paid") == []


def test_the_conversation_follows_a_sign_out_and_a_sign_in_with_no_load(page, url, model):
    exchange(page, model, "my secret")
    for user, messages in ("", 0), ("mina", 1), ("jun", 0):
        sign_in(page, url, user)
        page.evaluate("import('/webmcp/tools.js').then(({ sync }) => sync())")
        expect(page.locator(".user")).to_have_count(messages)


def ask_for_two_payments(page, model):
    """After enough text to fill the log, so that each question appears in the same place."""
    model.script([call("pay", to="Al"), call("pay", to="Bo")], "The end")
    say(page, "Pay\n" * 40)
    return page.get_by_role("button", name="Approve")


def only_the_first_was_answered(page):
    expect(page.locator(".asking dd")).to_have_text('"Bo"')
    page.get_by_role("button", name="Decline").click()
    expect(page.locator(".assistant")).to_have_text("The end")
    assert page.evaluate("paid") == ["Al"]


@pytest.mark.parametrize(("gap", "counted"), [*((gap, False) for gap in GAPS_MS), (900, True)])
def test_a_double_click_approves_one_call(page, model, gap, counted):
    approve = ask_for_two_payments(page, model)
    double_click(page, at := centre(approve), gap, counted)
    assert centre(approve) == pytest.approx(at, abs=5)
    only_the_first_was_answered(page)


def test_a_held_enter_key_approves_one_call(page, model):
    ask_for_two_payments(page, model).focus()
    hold_enter(page)
    only_the_first_was_answered(page)
