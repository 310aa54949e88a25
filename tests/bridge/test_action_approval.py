"""A click cannot do what a tool would need approval for. The site's record is the judge."""

import json
import re
from threading import Thread

import pytest
from support.browsers import eventually
from support.faces import outcome_of
from websockets.sync.server import serve

import pywebmcp
from pywebmcp.core.policy import approve_all

GUARDED = 'tool("send_invoice", () => hit("write"), {annotations: {consequentialHint: true}});'
DENIED = 'tool("delete_account", () => hit("write"));'
WAYS = {
    "fetch": "<button onclick=hit('write')>Go</button>",
    "timer": """<button onclick="setTimeout(() => hit('write'), 300)">Go</button>""",
    "beacon": """<button onclick="navigator.sendBeacon('/hit/write')">Go</button>""",
    "form": "<form method=post action=/hit/write><button>Go</button></form>",
    "submit()": "<form id=f method=post action=/hit/write></form><button onclick=f.submit()>Go</button>",
    "new tab": "<form method=post action=/hit/write target=_blank><button>Go</button></form>",
    "frame": """<iframe id=f srcdoc="<script>onmessage = () => fetch('/hit/write', {method: 'POST'})</script>"></iframe>
        <button onclick="f.contentWindow.postMessage(0, '*')">Go</button>""",
}


def click(page, words, **options):
    ref = re.findall(r"\[(\w+)\]", page.read(words).output)[-1]
    return outcome_of(page.act, "click", ref, **options)


def person(answer, asked):
    return lambda request: asked.append(request) or answer


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("approval") / "log.jsonl"


@pytest.fixture(scope="module")
def ruled(log):
    """Has nobody to ask. It denies `delete_*`, and allows every action under the site's other name."""
    config = log.with_name("config.toml")
    config.write_text(
        '[[rule]]\naction = "deny"\norigin = "*"\ntool = "delete_*"\n'
        '[[rule]]\naction = "allow"\norigin = "http://localhost:*"\ntool = "act_on_page"\n'
    )
    with pywebmcp.launch(config=config, log=log) as browser:
        yield browser


@pytest.mark.parametrize("html", WAYS.values(), ids=WAYS)
def test_a_write_beside_a_consequential_tool_is_held(ruled, site, html):
    page, asked = ruled.open(site.page(html, GUARDED)), []
    assert [click(page, "Go").reason, click(page, "Go", confirm=person(False, asked)).reason] == [
        "approval_needed",
        "declined",
    ]
    assert site.hits("write") == 0
    assert click(page, "Go", confirm=person(True, asked)).status == "ok"
    site.await_hit("write")
    assert (site.hits("write"), len(asked)) == (1, 2)


def test_a_socket_message_is_held_too(ruled, site):
    got = []
    with serve(lambda socket: got.extend(socket), "127.0.0.1", 0) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        script = f"""const socket = new WebSocket("ws://127.0.0.1:{server.socket.getsockname()[1]}");
            socket.onopen = () => hit("open"); let n = 0;"""
        page = ruled.open(site.page("<button onclick=socket.send(++n)>Go</button>", GUARDED + script))
        site.await_hit("open")
        assert click(page, "Go").reason == "approval_needed"
        assert click(page, "Go", confirm=lambda request: True).status == "ok"
        eventually(lambda: got)
        page.close()
    assert got == ["2"]


def test_a_write_after_the_action_has_ended_is_stopped_and_told(ruled, site):
    html = (
        """<button onclick="setTimeout(() => hit('write').then(() => fetch('/tried')), 2100)">Go</button>"""
    )
    page = ruled.open(site.page(html, GUARDED))
    assert click(page, "Go").status == "ok"
    site.await_request("/tried")
    assert "was stopped" in page.read().notices[0]
    assert site.hits("write") == 0


def test_a_write_behind_a_dialog_is_held(ruled, site):
    page = ruled.open(site.page("""<button onclick="alert(); hit('write')">Go</button>""", GUARDED))
    assert outcome_of(page.resume, click(page, "Go").call_id, "accept").reason == "approval_needed"
    assert site.hits("write") == 0


@pytest.mark.parametrize("host", ["url", "other"])
@pytest.mark.parametrize(("label", "method"), [("Delete account", "POST"), ("My account", "DELETE")])
def test_nothing_releases_what_a_rule_denies(ruled, site, host, label, method):
    site.page(f"""<button onclick="fetch('/hit/write', {{method: '{method}'}})">{label}</button>""", DENIED)
    page = ruled.open(getattr(site, host))
    assert click(page, label, confirm=lambda request: True).reason == "denied"
    assert site.hits("write") == 0


def test_beside_a_denied_tool_only_a_person_approves_another_write(ruled, site):
    page = ruled.open(site.page(WAYS["fetch"], DENIED))
    assert click(page, "Go", confirm=approve_all).reason == "denied"
    assert click(page, "Go", confirm=lambda request: True).status == "ok"
    assert site.hits("write") == 1


@pytest.mark.parametrize(
    "html",
    [
        "<button onclick=hit('write')>Go and pay</button>",
        "<a href=/hit/write?action=delete>Delete Go</a>",
        "<button onclick=hit('write')>Go 결제하기</button>",
        "<form method=post action=/hit/write><input autocomplete=cc-number><button>Go</button></form>",
        "<form method=post action=/hit/write aria-label='Transfer money'><button>Go</button></form>",
        "<div class=modal><h5>Delete project?</h5><button onclick=hit('write')>Go</button></div>",
        "<h1>Delete it?</h1><form method=post action=/hit/write><button>Go</button></form>",
        "<div role=dialog>Delete this file? <button onclick=hit('write')>Go</button></div>",
    ],
)
def test_on_any_page_paying_and_deleting_are_asked_about(ruled, site, html):
    page = ruled.open(site.page(html))
    assert (click(page, "Go").reason, site.hits("write")) == ("approval_needed", 0)
    assert (click(page, "Go", confirm=lambda request: True).status, site.hits("write")) == ("ok", 1)


def test_a_delete_request_is_held_on_any_page(ruled, site):
    page = ruled.open(site.page("""<button onclick="fetch('/hit/write', {method: 'DELETE'})">Go</button>"""))
    assert (click(page, "Go").reason, site.hits("write")) == ("approval_needed", 0)
    assert (click(page, "Go", confirm=lambda request: True).status, site.hits("write")) == ("ok", 1)


def test_a_graphql_query_is_not_held(ruled, site):
    html = "<button onclick=\"fetch('/hit/q', {method: 'POST', body: JSON.stringify({query: '%s'})})\">%s</button>"
    page = ruled.open(site.page(html % ("query {a}", "Read") + html % ("mutation {a}", "Write"), GUARDED))
    assert [click(page, "Read").status, click(page, "Write").reason] == ["ok", "approval_needed"]


def test_a_denied_tool_covers_the_other_pages_of_its_origin(ruled, site):
    site.page(WAYS["form"], path="/sure")
    page = ruled.open(site.page("<a href=/sure>More</a>", DENIED))
    assert click(page, "More").status == "ok"
    assert (click(page, "Go", confirm=approve_all).reason, site.hits("write")) == ("denied", 0)


@pytest.mark.parametrize(
    "html",
    [
        "<a href=/next>Go</a>",
        "<a href=/next target=_blank>Go</a>",
        """<script>w = new Worker("/worker.js")</script><button onclick=w.postMessage(1)>Go</button>""",
    ],
)
def test_beside_a_denied_tool_a_new_page_or_a_worker_cannot_write(ruled, site, html):
    write = "fetch('/hit/write', {method: 'POST'}).finally(() => fetch('/tried'))"
    site.page(f"<script>onload = () => {write}</script>", path="/next")
    site.respond("/worker.js", body=f"onmessage = () => {write}", Content_Type="text/javascript")
    click(ruled.open(site.page(html, DENIED)), "Go")
    site.await_request("/tried")
    assert site.hits("write") == 0


def test_typed_text_in_a_path_is_not_logged(ruled, site, log):
    html = """<input aria-label=Q oninput="history.replaceState(0, 0, '/find/' + value + '#' + value)">"""
    page = ruled.open(site.page(html))
    page.act("type", re.search(r"\[(\w+)\]", page.read().output)[1], "plugh 한글")
    assert json.loads(log.read_text().splitlines()[-1])["url"].endswith("/find/********#********")


def test_a_tools_error_has_no_secret_of_a_url(ruled, site):
    page = ruled.open(
        site.page("", 'tool("fail", () => { throw new Error(location.href) })') + "?token=xyzzy"
    )
    outcome = outcome_of(page.call, "fail")
    assert "token=********" in outcome.error and "xyzzy" not in json.dumps(outcome.as_json())


def test_reading_and_ordinary_saving_are_free(ruled, site):
    html = "<form method=post action=/hit/write><button>Save</button></form>"
    assert click(ruled.open(site.page(html, 'tool("plain")')), "Save").status == "ok"
    html = "<button onclick=fetch('/hit/read')>More</button> <a href=/hit/read>Order history</a>"
    page = ruled.open(site.page(html, GUARDED))
    assert [click(page, words).status for words in ("More", "Order history")] == ["ok", "ok"]


def test_the_log_says_who_approved(ruled, site, log):
    site.page("<button onclick=hit('write')>Pay</button>", GUARDED)
    for url, confirm in ((site.url, lambda request: True), (site.url, approve_all), (site.other, None)):
        assert click(ruled.open(url), "Pay", confirm=confirm).status == "ok"
    records = [json.loads(line) for line in log.read_text().splitlines()]
    assert [each["by"] for each in records if each["event"] == "approval"][-3:] == ["prompt", "yes", "rule"]


def test_secrets_reach_neither_the_outline_nor_the_log(ruled, site, log):
    site.page("Hi", path="/home")
    html = """<label>Card <input autocomplete=cc-number value=4111111111111111></label><input name=cvc value=737>
        <input name=memo value=4111111111111111><table><tr><td>PIN<td><input name=f value=xyzzy></table>
        <a href="/reset?token=xyzzy1">Reset</a><form toolname=login tooldescription=d toolautosubmit action=/home>
        <input name=note aria-label=Note><input type=password name=p value=xyzzy><button></button></form>"""
    page = ruled.open(site.page(html) + "?code=xyzzy222&session=xyzzy333")
    outline = page.read().output
    page.act("type", re.search(r'\[(\w+)\] textbox "Note', outline)[1], "typed-text")
    assert outcome_of(page.call, "login", {"p": "********"}).reason == "invalid_input"
    outcome = page.call("login")
    assert not re.search("41111111|= 737|xyzzy", outline + json.dumps(outcome.as_json()) + log.read_text())
    assert "typed-text" not in log.read_text()
    with pytest.raises(pywebmcp.PageError, match="in place of a secret"):
        ruled.open(outcome.url)
    page.goto(page.url)
    assert site.requests["/home"] == [{"note": ["typed-text"], "p": ["xyzzy"]}] * 2
