"""A navigation is the result of an unanswered call only if that call started it."""

import pytest
from support.browsers import eventually
from support.faces import outcome_of

from pywebmcp import sync

pytestmark = pytest.mark.usefixtures("mode")

HTML = "<form id=f method=post action=/done></form><a id=a href=/done>Go</a>"
OWN_WAYS = {
    "at_once": "location = '/done'",
    "after_await": "await hit('x'); location = '/done'",
    "in_then": "return hit('x').then(() => { location = '/done'; return never() })",
    "timer": "setTimeout(() => setTimeout(() => { location = '/done' }))",
    "async_timer": "setTimeout(async () => { await hit('x'); location = '/done' })",
    "form": "await hit('x'); f.submit()",
    "link": "await hit('x'); a.click()",
}


@pytest.fixture(autouse=True)
def done(site):
    site.page("<main>Booked</main>", 'tool("after")', "/done")


def test_a_tool_that_navigates_has_its_outcome_beside_another_call(browser, site):
    tools = [f'tool("{name}", async () => {{ {way}; return never() }})' for name, way in OWN_WAYS.items()]
    url = site.page(HTML, ";".join([*tools, 'tool("slow", never)']))
    page = browser.open(url)
    for name in OWN_WAYS:
        slow = page.call("slow", wait=0)
        outcome = outcome_of(page.call, name)
        assert (name, outcome.status, outcome.output) == (name, "ok", "Booked")
        assert outcome_of(page.resume, slow.call_id).status == "unknown"
        page.goto(url)


@pytest.mark.parametrize("leave", ["location = '/done'", "f.submit()"])
def test_the_pages_own_timer_does_not_make_a_call_ok(browser, site, leave):
    script = f"""let begun; tool("slow", () => {{ begun = new FormData(f); return never() }});
        const timer = setInterval(() => {{ if (begun) {{ clearInterval(timer); {leave} }} }}, 10)"""
    outcome = outcome_of(browser.open(site.page(HTML, script)).call, "slow")
    assert (outcome.status, outcome.reason, outcome.url) == ("unknown", "document_gone", f"{site.url}/done")
    assert [tool.name for tool in outcome.changes.added] == ["after"]


@pytest.mark.parametrize("name", ["script", "form"])
def test_a_navigation_that_the_page_overtakes_is_unknown(browser, site, name):
    html = "<form toolname=form tooldescription=d toolautosubmit method=post action=/gate/pay><button></form>"
    script = """tool("script", () => { location = "/gate/pay"; return never() });
        gate("leave").then(() => { location = "/done" })"""
    page = browser.open(site.page(html, script))
    call = page.call(name, wait=0)
    site.await_request("/gate/pay")
    site.open_gate("leave")
    assert outcome_of(page.resume, call.call_id).status == "unknown"


def test_a_call_that_is_resumed_late_keeps_the_page_that_it_led_to(browser, site):
    page = browser.open(site.tools('tool("go", () => { location = "/done"; return never() })'))
    call = page.call("go", wait=0)
    assert page.tool("after")
    page.goto(site.page("<main>Another page</main>", path="/other"))
    assert page.resume(call.call_id).output == "Booked"


def test_a_form_does_not_show_the_page_of_another_call(browser, site):
    html = """<form toolname=send tooldescription=d toolautosubmit
        onsubmit="event.preventDefault(); hit('send').then(() => gate('read'))"><button></form>"""
    page = browser.open(site.page(html, 'tool("go", () => { location = "/done" })'))
    call = page.call("send", wait=0)
    site.await_request("/gate/read")
    assert page.call("go").output == "Booked"
    assert outcome_of(page.resume, call.call_id).output is None


def test_a_finished_calls_timer_does_not_lend_its_page_to_another_call(browser, site):
    script = """let begin, end; const begun = new Promise((resolve) => { begin = resolve });
        tool("go", () => { setTimeout(async () => { await begun; location = "/done"; end() }) });
        tool("other", () => new Promise((resolve) => { end = resolve; begin() }))"""
    page = browser.open(site.tools(script))
    page.call("go")
    assert outcome_of(page.call, "other").output is None


def test_a_form_does_not_own_a_navigation_that_began_before_it_was_sent(browser, site):
    html = """<form toolname=send tooldescription=d toolautosubmit method=post action=/hit/send>
        <input name=q oninput="location = '/done'"><button></form>"""
    script = """navigation.onnavigate = (event) => { if (event.formData) event.preventDefault() }"""
    outcome = outcome_of(browser.open(site.page(html, script)).call, "send", {"q": "a"})
    assert (outcome.status, site.hits("send")) == ("unknown", 0)


def test_a_dialog_that_holds_back_the_next_page_does_not_hang_the_tab(browser, site):
    site.page(path="/gate/next")
    script = 'tool("go", async () => { location = "/gate/next"; await gate("ask"); alert(); return never() })'
    page = browser.open(site.tools(script))
    call, tab = page.call("go", wait=0), page._inner.tab
    site.await_request("/gate/next")
    site.open_gate("ask")
    eventually(lambda: page.dialog)
    site.open_gate("next")
    eventually(lambda: tab.navigations.of(tab.id).http_status)
    outcome = outcome_of(page.resume, call.call_id, "accept", wait=20)
    assert (outcome.status, len(site.requests["/gate/next"])) == ("unknown", 1)
    page.goto(f"{site.url}/done")
    assert page.call("after").output == "after"


def test_a_navigation_that_nobody_was_heard_asking_for_is_not_the_calls(browser, site):
    page = browser.open(site.tools('tool("go", () => { location = "/gate/pay"; return never() })'))
    call, session = page.call("go", wait=0), page._inner.tab.session
    site.await_request("/gate/pay")
    sync._loop.get().call_soon_threadsafe(session.post, "Page.navigate", {"url": f"{site.url}/done"})
    outcome = outcome_of(page.resume, call.call_id)
    assert (outcome.status, outcome.url) == ("unknown", f"{site.url}/done")
