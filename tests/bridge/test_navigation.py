"""Calls that move the page, or lose it. The server's counter is checked against each status."""

import pytest
from support.browsers import eventually
from support.chromium import crash
from support.faces import outcome_of

from pywebmcp import sync

pytestmark = pytest.mark.usefixtures("mode")

# The next page waits for the tool's turn to end. On a starved machine it could otherwise overtake the answer.
LEAVE = 'location = "/gate/go"; setTimeout(() => fetch("/open/go"))'
LINKED_DATA = '<script type="application/ld+json">{"id": 12345678901234567890}</script>'
SIGN_IN = "<title>Sign in</title><form><input name=user><input type=password name=password></form>"


def form(attributes):
    return f"<form toolname=go tooldescription=d toolautosubmit {attributes}><input name=q><button>Go</button></form>"


@pytest.fixture(autouse=True)
def done(site):
    site.page("<nav>Menu</nav><main>Booked, thank you</main>", 'tool("after")', "/done")


def added(outcome):
    return [tool["name"] for tool in outcome["changes"]["added"]]


@pytest.mark.parametrize("host", ["url", "other"])
@pytest.mark.parametrize(("ending", "output"), [('"going"', "going"), ("never()", "Booked, thank you")])
def test_a_tool_that_navigates_ends_on_the_new_page(browser, site, host, ending, output):
    target = f"{getattr(site, host)}/done"
    site.respond("/gate/go", 302, Location=target)
    page = browser.open(
        site.tools(f'tool("go", async () => {{ await hit("go"); {LEAVE}; return {ending} }})')
    )
    outcome = page.call("go")
    assert (outcome.status, outcome.output, outcome.url, outcome.http_status) == ("ok", output, target, 200)
    assert (added(outcome.as_json()), outcome.changes.removed, site.hits("go")) == (["after"], ("go",), 1)


def test_a_post_and_its_redirect_end_on_the_result_in_every_face(face, site):
    site.respond("/hit/go", 303, Location=f"{site.other}/done")
    face.open(site.page(form("method=post action=/hit/go")))
    outcome = face.call("go", {"q": "한라실"})
    assert (outcome["status"], outcome["url"], outcome["http_status"]) == ("ok", f"{site.other}/done", 200)
    assert (outcome["output"], added(outcome)) == ("Booked, thank you", ["after"])
    assert site.requests["/hit/go"] == [{"q": ["한라실"]}]


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        ({"body": LINKED_DATA}, ("ok", "navigated", 200, [{"id": 12345678901234567890}])),
        ({"status": 204}, ("ok", "submitted", 204, None)),
        ({"status": 500, "body": "<p>Database down"}, ("failed", "http_error", 500, "Database down")),
        ({"status": 403, "body": "<p>Not yours"}, ("failed", "http_error", 403, "Not yours")),
        ({"status": 401, "body": "<p>Who?"}, ("failed", "sign_in_required", 401, "Who?")),
        ({"status": 302, "Location": "/account"}, ("failed", "sign_in_required", 200, None)),
        ({"status": 303, "Location": "/thanks"}, ("ok", "navigated", 200, "Thanks")),
        ({"status": 303, "Location": "/broken"}, ("unknown", "navigation_failed", None, None)),
        ({"status": 500}, ("failed", "http_error", 500, None)),
    ],
)
def test_the_servers_answer_decides_a_forms_status(browser, site, response, expected):
    site.respond("/hit/go", **response)
    site.respond("/account", body=SIGN_IN)
    site.respond("/thanks", body="<title>Thanks</title><input type=password><main>Thanks</main>")
    site.respond("/broken", None)
    outcome = outcome_of(browser.open(site.page(form("method=post action=/hit/go"))).call, "go")
    assert (outcome.status, outcome.reason, outcome.http_status, outcome.output) == expected
    assert site.hits("go") == 1


def test_a_form_into_a_new_tab_ends_there_and_can_be_called_again(browser, site):
    site.respond("/hit/go", 303, Location="/done")
    page = browser.open(site.page(form("method=post action=/hit/go target=_blank")))
    for count in (1, 2):
        outcome = page.call("go")
        assert (outcome.output, outcome.url, outcome.http_status) == (
            "Booked, thank you",
            f"{site.url}/done",
            200,
        )
        assert (outcome.new_tab, added(outcome.as_json())) == (browser.pages[-1].id, ["after"])
        assert site.hits("go") == count


def test_a_form_into_a_frame_ends_with_that_frames_page(browser, site):
    page = browser.open(site.page(form("action=/done target=out") + "<iframe name=out></iframe>"))
    outcome = page.call("go")
    assert (outcome.output, outcome.http_status, added(outcome.as_json())) == (
        "Booked, thank you",
        200,
        ["after"],
    )


def test_a_dialog_form_ends_when_its_dialog_closes(browser, site):
    page = browser.open(
        site.page(f"<dialog open>{form('method=dialog').replace('<button', '<button value=yes')}</dialog>")
    )
    outcome = page.call("go")
    assert (outcome.status, outcome.reason, outcome.output) == ("ok", "submitted", "yes")


@pytest.mark.parametrize("move", ['location = "/empty"', 'location.hash = "a"', 'location = "nobody:x"'])
def test_a_navigation_that_leaves_the_page_keeps_the_tools_answer(browser, site, move):
    site.respond("/empty", 204)
    page = browser.open(site.tools(f'tool("go", () => {{ {move}; return "stayed" }})'))
    assert [page.call("go").output for _ in range(2)] == ["stayed", "stayed"]


def test_a_call_cut_off_by_another_calls_navigation_is_unknown(browser, site):
    page = browser.open(site.tools(f'tool("slow", never); tool("leave", () => {{ {LEAVE}; return "bye" }})'))
    site.respond("/gate/go", 302, Location="/done")
    slow = page.call("slow", wait=0.05)
    assert page.call("leave").output == "bye"
    outcome = outcome_of(page.resume, slow.call_id)
    assert (outcome.status, outcome.reason, outcome.url) == ("unknown", "document_gone", f"{site.url}/done")


@pytest.mark.parametrize(
    ("work", "leave"),
    [
        ('gate("work")', 'location = "/done"'),
        ('fetch("/gate/work", {method: "POST"})', 'location = "/done"'),
        ("never()", 'document.head.innerHTML = `<meta http-equiv=refresh content="0;url=/done">`'),
    ],
    ids=["reading", "writing", "meta refresh"],
)
def test_a_call_cut_off_by_the_page_itself_is_unknown(browser, site, work, leave):
    script = f"""tool("slow", async () => {{ const work = {work}; await hit("begun"); return work }});
        gate("leave").then(() => {{ {leave} }})"""
    page = browser.open(site.tools(script))
    slow = page.call("slow", wait=0.05)
    site.await_hit("begun")
    site.open_gate("leave")
    outcome = outcome_of(page.resume, slow.call_id)
    assert (outcome.status, outcome.reason, outcome.url) == ("unknown", "document_gone", f"{site.url}/done")


def test_a_call_cut_off_by_the_persons_click_is_unknown(browser, site):
    link = '<a id=a href=/done style="position: fixed; inset: 0">Leave</a>'
    url = site.page(link, 'tool("slow", never); tool("go", () => { a.click(); return never() })')
    page = browser.open(url)
    slow = page.call("slow", wait=0.05)
    for type in ("mousePressed", "mouseReleased"):
        click = {"type": type, "x": 50, "y": 50, "button": "left", "clickCount": 1}
        sync._loop.get().call_soon_threadsafe(page._inner.tab.session.post, "Input.dispatchMouseEvent", click)
    assert outcome_of(page.resume, slow.call_id).status == "unknown"
    assert browser.open(url).call("go").reason == "navigated"


def test_a_popup_that_is_opened_blank_is_followed_to_its_page(browser, site):
    site.respond("/hit/go", 500, "Broken")
    outcome = outcome_of(
        browser.open(site.tools('tool("go", () => { open().location = "/hit/go" })')).call, "go"
    )
    assert (outcome.status, outcome.http_status, site.hits("go")) == ("failed", 500, 1)


def test_credentials_in_a_url_are_not_reported(browser, site):
    target = f"{site.url}/done".replace("//", "//mina:hunter2@")
    outcome = browser.open(site.tools(f'tool("go", () => {{ location = "{target}" }})')).call("go")
    assert outcome.url == f"{site.url}/done"


def test_a_call_cut_off_by_goto_is_unknown(browser, site):
    page = browser.open(site.tools('tool("slow", never)'))
    slow = page.call("slow", wait=0.05)
    page.goto(f"{site.url}/done")
    assert outcome_of(page.resume, slow.call_id).status == "unknown"


@pytest.mark.parametrize("mode", ["native"], indirect=True)
def test_a_tab_that_dies_in_mid_call_is_unknown_and_not_retried(face, site):
    face.open(  # a symbol crashes the browser's own runtime
        site.tools("""
            const context = document.modelContext;
            tool("crash", () => Symbol());
            tool("pay", async () => {
                await hit("pay");
                const crash = (await context.getTools()).find(({name}) => name == "crash");
                await context.executeTool(crash, context.executeTool.length > 1 ? "{}" : {});
            })""")
    )
    outcome = face.call("pay")
    assert (outcome["status"], outcome["reason"], site.hits("pay")) == ("unknown", "tab_crashed", 1)
    assert "read the page's state" in outcome["error"]


def test_a_closed_tab_is_unknown_and_then_refuses(browser, site):
    page = browser.open(site.tools('tool("pay", async () => { await hit("pay"); return never() })'))
    waiting = page.call("pay", wait=0.05)
    site.await_hit("pay")
    page.close()
    assert outcome_of(page.resume, waiting.call_id).reason == "tab_closed"
    assert (outcome_of(page.call, "pay").status, site.hits("pay")) == ("refused", 1)


def test_a_crashed_tab_can_go_to_a_page_again(browser, site):
    page = browser.open(site.tools('tool("slow", never)'))
    slow = page.call("slow", wait=0.05)
    crash(page)
    assert outcome_of(page.resume, slow.call_id).reason == "tab_crashed"
    assert outcome_of(page.call, "slow").status == "refused"
    page.goto(f"{site.url}/done")
    assert page.call("after").output == "after"


@pytest.mark.parametrize("host", ["url", "other"])
def test_a_frame_removed_in_mid_call_is_unknown_with_no_fallback(browser, site, host):
    site.tools(
        'tool("pay", async () => { await hit("frame"); parent.postMessage(0, "*"); return never() })',
        "/frame",
    )
    page = browser.open(
        site.page(
            f'<iframe id=f src="{getattr(site, host)}/frame" allow=tools></iframe>',
            'tool("pay", () => hit("top")); onmessage = () => f.remove()',
        )
    )
    eventually(lambda: len(page.tools()) == 2)  # another process may tell of its frame after the page's load
    name = page.tools()[1].name
    assert outcome_of(page.call, name).status == "unknown"
    assert outcome_of(page.call, name).reason == "tool_removed"
    assert (site.hits("frame"), site.hits("top")) == (1, 0)


def test_a_password_challenge_asks_for_a_sign_in(browser, site):
    site.respond("/hit/go", 401, "Who?", WWW_Authenticate='Basic realm="staff"')
    page = browser.open(site.page(form("method=post action=/hit/go")))
    assert outcome_of(page.call, "go", timeout=10).reason == "sign_in_required"
    assert browser.open(f"{site.url}/hit/go").tools().diagnosis.code == "sign_in_required"


def test_a_popup_that_closes_itself_leaves_the_call_in_its_own_tab(browser, site):
    site.tools('opener.postMessage("granted", "*"); close()', "/consent")
    url = site.tools("""tool("link", () => new Promise((done) => {
        const popup = open("/consent");
        onmessage = ({data}) => { const t = setInterval(() => popup.closed && done(data), 50) } }))""")
    assert browser.open(url).call("link").output == "granted"


def test_a_download_is_the_end_of_its_call(browser, site):
    site.respond("/hit/go", 200, "a,b", Content_Disposition="attachment", Content_Type="text/csv")
    outcome = browser.open(site.page(form("method=post action=/hit/go"))).call("go")
    assert (outcome.reason, outcome.http_status, site.hits("go")) == ("submitted", 200, 1)
