"""Adapters' tools in a real browser, through the bridge."""

import threading
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from unittest import mock
from urllib.parse import parse_qs

import pytest
from websockets.sync.server import serve

import pywebmcp

FORM = """<form method=post action=/order><input type=hidden name=token value=t><label>Item: <input name=item></label>
<label>Size <select name=size><option>S<option value=L>Large</select></label>
<label><input type=checkbox name=gift>Gift</label><button>Order</button></form>"""
RECEIPT = "<table><tr><th>No<th>State<tr><td>7<td>Sent</table>"
ORDERED = [{"No": "7", "State": "Sent"}]
SEARCH = "<label>Words <input id=q></label><button id=go>Search</button><ul id=rows><li><b>old</b></ul>"
STRICT = "default-src 'none'; connect-src 'self'; script-src 'nonce-n'; require-trusted-types-for 'script'; trusted-types 'none'"
both = pytest.mark.usefixtures("mode")


@pytest.fixture
def asked(shared):
    questions = shared("questions", lambda: nullcontext([]))
    questions.clear()
    return questions


@pytest.fixture
def app(shared, site, asked):
    adapter = Path(__file__).with_name("steps.yaml")
    browser = shared("steps", lambda: pywebmcp.launch(adapter=adapter, confirm=lambda q: not asked.append(q)))
    site.page(FORM, path="/form")
    site.respond("/order", 303, Location="/done")
    site.page(RECEIPT, path="/done")
    yield lambda html="", script="", **headers: browser.open(site.page(html, script, "/app", **headers))
    for page in browser.pages:
        page.close()


def failure(page, *args, **options):
    with pytest.raises(pywebmcp.CallError) as caught:
        page.call(*args, **options)
    return caught.value.outcome


def names(page):
    return {tool.name: tool.description for tool in page.tools()}


def test_rows_drift_and_no_results_differ(app):
    script = (
        "go.onclick = () => rows.innerHTML = q.value == 'none' ? 'Nothing found' : `<li><b>${q.value}</b>`"
    )
    page = app(SEARCH, script)
    assert page.call("search", {"q": "new"}).output == [{"name": "new"}]
    assert page.call("search", {"q": "none"}).output == []
    drift = failure(app(SEARCH, script.replace("<li>", "<p>")), "search", {"q": "new"})
    assert drift.status == "failed"
    assert "Step 3 (extract)" in drift.error
    assert "effects: 1 (fill), 2 (click)" in drift.error


def test_old_rows_and_shells_are_never_the_result(app):
    script = """go.onclick = () => {
      setTimeout(() => rows.innerHTML = '<li><b></b><li><b>…</b>', 200);
      setTimeout(() => rows.innerHTML = '<li><b>new</b>', 800) }"""
    assert app(SEARCH, script).call("search", {"q": "a"}).output == [{"name": "new"}]


def test_equal_results_that_were_not_redrawn_count_beside_a_busy_clock(app):
    page = app(SEARCH, "go.onclick = () => fetch('/hit/q'); (function tick() { setTimeout(tick, 50) })()")
    assert page.call("search", {"q": "a"}).output == [{"name": "old"}]


@pytest.mark.parametrize(
    ("script", "said"), [("", "is old"), ("go.onclick = () => fetch('/bad')", "HTTP 500")]
)
def test_old_rows_after_a_dead_or_failed_search_are_an_error(app, site, script, said):
    site.respond("/bad", 500)
    assert said in failure(app(SEARCH, script), "search", {"q": "a"}).error


@pytest.mark.parametrize(
    "html",
    [SEARCH + "<script>go.onclick = () => hit('w')</script>", f"<form method=post action=/hit/w>{SEARCH}"],
)
def test_a_read_only_tool_is_stopped_from_writing(app, site, html):
    assert "declared read_only" in failure(app(html), "search", {"q": "a"}).error
    assert site.hits("w") == 0


def test_a_read_only_tool_sends_nothing_on_a_websocket(app, site):
    heard, ended = [], threading.Event()

    def listen(socket):
        heard.extend(socket)
        ended.set()

    with serve(listen, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        script = f"""const socket = new WebSocket('ws://127.0.0.1:{server.socket.getsockname()[1]}');
          socket.onopen = () => hit('open');
          tool('bye', () => {{ socket.send('bye'); socket.close() }});
          go.onclick = () => {{ socket.send('delete'); rows.innerHTML = '<li><b>new</b>' }}"""
        page = app(SEARCH, script)
        site.await_hit("open")
        assert "declared read_only" in failure(page, "search", {"q": "a"}).error
        page.call("bye")
        assert ended.wait(20) and heard == ["bye"]


def test_a_target_is_exactly_one_element_and_arguments_stay_data(app):
    html = """<button data-id='a"], b'>x</button><button data-id=2>y</button><button data-id=2>z</button><output></output>"""
    page = app(html, "onclick = (event) => document.querySelector('output').append(event.target.innerText)")
    refused = failure(page, "pick", {"id": "2"})
    assert (refused.status, "matches 2" in refused.error) == ("refused", True)
    assert page.call("pick", {"id": 'a"], b'}).output == "x"


@both
def test_steps_cross_page_loads_with_one_approval(app, site, asked):
    outcome = app().call("order", {"item": "차", "gift": True})
    assert (outcome.status, outcome.output, len(asked)) == ("ok", ORDERED, 1)
    assert site.requests["/order"] == [{"token": ["t"], "item": ["차"], "size": ["L"], "gift": ["on"]}]


def test_a_dialog_on_a_later_page_holds_the_same_call(app, site):
    site.page(FORM, "onsubmit = () => confirm('Sure?')", "/form")
    for action, orders in (("dismiss", 0), ("accept", 1)):
        page = app()
        waiting = page.call("order", {"item": "a"})
        assert waiting.dialog.message == "Sure?"
        if orders:
            assert page.resume(waiting.call_id, action).output == ORDERED
        else:
            with pytest.raises(pywebmcp.CallError, match="answered with no"):
                page.resume(waiting.call_id, action)
        assert len(site.requests["/order"]) == orders


def test_wait_cancel_and_timeout_hold_across_loads(app, site):
    site.page(FORM.replace("name=item", "name=item disabled"), "hit('there')", "/form")
    page = app()
    waiting = page.call("order", {"item": "a"}, wait=0.01)
    site.await_hit("there")
    with pytest.raises(pywebmcp.CallError) as caught:
        page.resume(waiting.call_id, "cancel")
    assert (caught.value.outcome.status, caught.value.reason) == ("unknown", "cancelled")
    late = failure(app(), "order", {"item": "a"}, timeout=0.5)
    assert (late.status, late.reason, site.requests["/order"]) == ("unknown", "timeout", [])


@pytest.mark.parametrize(
    ("to", "verdict"),
    [
        ("{other}/done", ("unknown", "document_gone")),
        ("/login", ("failed", "sign_in_required")),
        ("/missing", ("failed", "tool_error")),
    ],
)
def test_a_load_that_goes_astray_ends_the_call(app, site, to, verdict):
    site.page("<h1>Sign in</h1><input type=password>", path="/login")
    site.respond("/order", 303, Location=to.format(other=site.other))
    outcome = failure(app(), "order", {"item": "a"})
    assert (outcome.status, outcome.reason, len(site.requests["/order"])) == (*verdict, 1)
    assert "5 (submit)" in outcome.error


def test_http_encodes_arguments_and_tells_drift_from_a_sign_in(app, site):
    page = app()
    site.respond("/api/a%2Fb%3F", body='{"items": [{"name": "x"}]}', Content_Type="application/json")
    assert page.call("get", {"id": "a/b?"}).output == [{"n": "x"}]
    assert site.requests["/api/a%2Fb%3F"] == [{"q": ["a/b?"]}]
    site.respond("/api/moved", body='{"items": [{"title": "x"}]}', Content_Type="application/json")
    site.respond("/api/wall", 302, Location="/login")
    site.respond("/api/away", 302, Location=f"{site.other}/hit/away")
    site.page("<input type=password>", path="/login")
    reasons = {id: failure(page, "get", {"id": id}) for id in ("..", "moved", "wall", "away")}
    assert {each.status for each in reasons.values()} == {"refused"}
    assert [each.reason for each in reasons.values()] == ["tool_error"] * 2 + ["sign_in_required"] * 2
    assert site.hits("away") == 0


def test_a_write_carries_its_token_and_without_an_answer_is_unknown(app, site):
    page = app("<meta name=token content=secret>")
    site.respond("/save", body="saved")
    assert page.call("post").output == "saved"
    assert site.requests["/save"] == [{"a": ["no"], "token": ["secret"]}]
    site.respond("/save", None)
    assert failure(page, "post").status == "unknown"


@both
def test_html_and_forms_over_http_under_a_strict_policy(app, site):
    site.respond("/list", body="<ul><li><i>$1,200.50</i><a href=b/1>More</a></ul>")
    page = app(Content_Security_Policy=STRICT)
    assert page.call("html").output == [{"price": 1200.5, "link": f"{site.url}/b/1"}]
    assert page.call("edit", {"item": "a&b"}).output == ORDERED
    assert site.requests["/order"] == [{"token": ["t"], "item": ["a&b"], "size": ["L"], "gift": ["on"]}]


def test_numbers_are_read_as_written(app, site):
    written = {"$.99": 0.99, "-$5": -5, "$-5": -5, "Room-12": 12, "No.5": 5, str(2**53 + 1): str(2**53 + 1)}
    site.respond("/list", body="".join(f"<li><i>{text}</i><a href=b>More</a>" for text in written))
    assert [row["price"] for row in app().call("html").output] == list(written.values())


def test_a_cell_that_spans_rows_keeps_the_columns_in_place(app, site):
    rows = "<tr><td rowspan=2>7<td>Sent<td rowspan=2>Mina<tr><td>Lost<tr><td colspan=2>None<td>Bo"
    site.page(f"<table><tr><th>No<th>State<th>By{rows}</table>", path="/done")
    assert [list(row.values()) for row in app().call("edit", {"item": "a"}).output] == [
        ["7", "Sent", "Mina"],
        ["7", "Lost", "Mina"],
        ["None", "None", "Bo"],
    ]


def test_a_fetched_form_is_sent_in_its_pages_encoding(app, site):
    page, headers = app(), {"Content-Type": "text/html; charset=euc-kr"}
    site.routes["/form"] = 200, headers, FORM.replace("value=t", "value=표").encode("euc-kr")
    with mock.patch("support.site.parse_qs", partial(parse_qs, encoding="euc-kr")):
        page.call("edit", {"item": "녹차 a&b+"})
    assert site.requests["/order"] == [
        {"token": ["표"], "item": ["녹차 a&b+"], "size": ["L"], "gift": ["on"]}
    ]
    refused = failure(page, "edit", {"item": "🍵"})
    assert (refused.status, "euc-kr" in refused.error, len(site.requests["/order"])) == ("refused", True, 1)


def test_a_field_is_not_filled_with_other_text_than_was_given(app):
    refused = failure(app(SEARCH), "search", {"q": "two\nlines"})
    assert (refused.status, "does not take that value" in refused.error) == ("refused", True)


def test_the_limit_on_an_answer(app, site):
    page, answer = app(), '{"items": [{"name": "x"}]}'
    site.respond("/api/fits", body=answer.ljust(32_000_000), Content_Type="application/json")
    site.respond("/api/over", body=answer.ljust(32_000_001), Content_Type="application/json")
    assert page.call("get", {"id": "fits"}).output == [{"n": "x"}]
    assert "limit of 32000000 bytes" in failure(page, "get", {"id": "over"}).error
    site.respond("/api/endless", body=answer.ljust(33_000_000), Content_Length=10**12)
    assert "limit of 32000000 bytes" in failure(page, "get", {"id": "endless"}).error


@both
def test_tools_follow_routes_and_give_way_to_the_sites_own(app):
    script = """tool('get'); let end;
      tool('go', ({to}) => history.pushState(0, '', to));
      tool('late', async () => {
        await document.modelContext.registerTool({name: 'post', description: 'own', execute: () => 'own'});
        document.body.insertAdjacentHTML('beforeend', '<form toolname=html tooldescription=form></form>');
      })"""
    page = app("<h1>Hi</h1>", script)
    assert (names(page)["get"], "routed" in names(page)) == ("The get tool", False)
    page.call("late")
    assert (page.call("post").output, names(page)["html"]) == ("own", "form")
    page.call("go", {"to": "/app/sub?x"})
    assert page.call("routed").output == "Hi"
    page.call("go", {"to": "/elsewhere"})
    assert names(page).keys() == {"get", "go", "late", "post", "html"}


def test_a_popup_gets_the_tools(app, site):
    site.page(SEARCH, path="/app/popup")
    page = app(script="tool('pop', () => { open('/app/popup') })")
    added = page.call("pop").as_json()["changes"]["added"]
    assert "search" in str(added)
