import asyncio
import re

import pytest
from support.faces import outcome_of

import pywebmcp

pytestmark = pytest.mark.usefixtures("mode")

ANSWER = """f.onsubmit = (event) => { event.preventDefault();
    event.respondWith(fetch("/hit/sent", {method: "POST", body: new URLSearchParams(new FormData(f))})
        .then(() => Object.fromEntries(new FormData(f)))) };"""


def form(fields="<input name=a><input name=b>", *, auto=True):
    attribute = "toolautosubmit" if auto else ""
    return f"<form id=f toolname=send tooldescription=d {attribute}>{fields}<button id=go>Go</button></form>"


def handler(body):
    return f"f.onsubmit = (event) => {{ event.preventDefault(); {body} }};"


@pytest.mark.parametrize(
    ("body", "status", "output"),
    [
        ('event.respondWith(hit("sent").then(() => "saved"))', "ok", "saved"),
        ('event.respondWith(hit("sent").then(() => "saved")); f.reset()', "ok", "saved"),
        ('event.respondWith(hit("sent").then(() => "saved")); f.remove()', "ok", "saved"),
        ('hit("sent").then(() => document.body.innerText = "Saved")', "ok", "Saved"),
        ('hit("sent").then(() => location = "/done")', "ok", "Done"),
        ('f.action = "/hit/sent"; f.method = "post"; f.submit()', "ok", "nothing"),
        ('event.respondWith(hit("sent").then(() => { throw new Error("room taken") }))', "failed", None),
    ],
    ids=["respondWith", "reset", "remove", "preventDefault", "then navigates", "submit()", "rejects"],
)
def test_a_form_whose_handler_ran_is_reported_as_submitted(browser, site, body, status, output):
    site.page("Done", path="/done")
    outcome = outcome_of(browser.open(site.page(form(), handler(body))).call, "send", {"a": "1"})
    assert (outcome.status, outcome.output, outcome.form) == (status, output, {"a": "1", "b": ""})
    assert (outcome.cause, site.hits("sent")) == ("room taken" if status == "failed" else "", 1)


@pytest.mark.parametrize(("answer", "expected"), [(500, "failed"), (401, "failed"), (None, "unknown")])
def test_a_silent_handler_is_judged_by_its_request(browser, site, answer, expected):
    site.respond("/hit/sent", answer, "no")
    outcome = outcome_of(browser.open(site.page(form(), handler('hit("sent").catch(() => {})'))).call, "send")
    assert (outcome.status, outcome.http_status) == (expected, answer)


@pytest.mark.parametrize(
    "body",
    [
        'setTimeout(() => hit("sent"), 200)',
        'f.action = "/hit/sent"; setTimeout(() => f.submit(), 200)',
        'hit("sent").then(() => location = "/done")',
    ],
    ids=["timer", "timer submits", "leaves anyway"],
)
def test_a_handler_is_followed_to_the_sites_answer(browser, site, body):
    site.page("Done", path="/done")
    site.respond("/hit/sent", 500, "no")
    outcome = outcome_of(browser.open(site.page(form(), handler(body))).call, "send")
    assert (outcome.status, site.hits("sent")) == ("failed", 1)


def test_a_form_that_leaves_before_its_write_is_answered_is_unknown(browser, site):
    site.page("Done", path="/done")
    page = browser.open(
        site.page(form(), handler('fetch("/gate/save", {method: "POST"}); location = "/done"'))
    )
    assert outcome_of(page.call, "send").status == "unknown"


def test_a_form_whose_question_was_dismissed_is_not_ok(browser, site):
    page = browser.open(site.page(form(), 'f.action = "/hit/sent"; f.onsubmit = () => confirm("Sure?")'))
    outcome = outcome_of(page.resume, page.call("send").call_id, "dismiss")
    assert (outcome.status, outcome.reason, site.hits("sent")) == ("unknown", "dialog_dismissed", 0)


@pytest.mark.parametrize(
    "button", ["<button name=op value=delete></button>", "<input type=image name=op value=delete>"]
)
def test_the_person_sees_which_button_will_be_pressed(browser, site, button):
    page, asked = browser.open(site.page(form(button, auto=False), 'f.action = "/hit/sent"')), []
    outcome = page.resume(page.call("send").call_id, confirm=lambda request: not asked.append(request.input))
    assert (asked, outcome.status, site.hits("sent")) == ([{"op": "delete"}], "ok", 1)


def test_validation_messages_reach_the_agent_and_nothing_stays_filled(face, site):
    face.open(site.page(form("<input name=mail type=email><input name=name required>"), ANSWER))
    outcome = face.call("send", {"mail": "nobody"})
    assert (outcome["status"], site.hits("sent")) == ("refused", 0)
    assert "mail: " in outcome["error"]
    assert face.call("send", {"name": "Mina"})["output"] == {"mail": "", "name": "Mina"}


def test_what_the_form_really_takes_is_not_refused(browser, site):
    fields = """<input name=time type=time><input name=odd type=number min=1 step=2>
        <input name=price type=number step=0.01><input name=code pattern="[\\p{L}--[a-z]]+">
        <input name=city required value=Seoul><input name=n type=number><input name=text>"""
    page = browser.open(site.page(form(fields), ANSWER))
    input = {"time": "09:30", "odd": 3, "price": 19.99, "code": "AB", "n": "3", "text": 5}
    assert page.call("send", input).output == {key: str(value) for key, value in input.items()} | {
        "city": "Seoul"
    }


def test_numbers_grouped_options_and_ticks_arrive_as_given(browser, site):
    fields = """<input name=price type=number step=any><input name=account><input type=checkbox name=gift onclick="this.value = 'clicked'">
        <select name=rooms multiple><optgroup><option>a<option>b</optgroup><optgroup><option>c<option>d</optgroup></select>"""
    page = browser.open(site.page(form(fields), ANSWER))
    page.call("send", {"price": 12345.67, "account": 12345678901, "rooms": ["b", "c"], "gift": True})
    sent = {"price": ["12345.67"], "account": ["12345678901"], "rooms": ["b", "c"], "gift": ["clicked"]}
    assert site.requests["/hit/sent"] == [sent]


def test_what_the_form_would_bend_is_refused(browser, site):
    fields = "<input name=level type=range max=10><select name=size><option>S<option disabled>M</select>"
    page = browser.open(site.page(form(fields), ANSWER))
    for input in ({"level": 11}, {"size": "M"}, {"size": "XL"}, {"other": 1}):
        assert outcome_of(page.call, "send", input).status == "refused"
    assert site.hits("sent") == 0


def test_an_earlier_calls_values_are_not_sent_again_and_typing_is_kept(browser, site):
    fields = """<input name=a><input name=note id=note><input type=checkbox name=gift>
        <select name=size><option>S<option>M</select><input type=radio name=r value=x><input type=radio name=r value=y>"""
    page = browser.open(
        site.page(form(fields), ANSWER + 'note.value = "typed"; tool("note", () => note.value)')
    )
    page.call("send", {"a": "1", "gift": True, "size": "M", "r": "y"})
    assert page.call("send", {}).output == {"a": "", "note": "typed", "size": "S"}
    assert page.call("send", {"note": "agent"}).output["note"] == "agent"
    assert page.call("note").output == "typed"


def test_calls_to_one_form_never_overlap(site):
    async def main():
        async with pywebmcp.aio.launch(confirm=lambda request: True) as browser:
            page = await browser.open(site.page(form(), ANSWER))
            return await asyncio.gather(*(page.call("send", {"a": str(n)}) for n in range(8)))

    assert [outcome.output["a"] for outcome in asyncio.run(main())] == [str(n) for n in range(8)]
    assert site.hits("sent") == 8


def test_a_form_in_a_closed_shadow_root_is_a_form(browser, site):
    script = f"""const root = host.attachShadow({{mode: "closed"}}); root.innerHTML = `{form()}`;
        const f = root.firstChild; {handler('hit("sent")')}"""
    assert browser.open(site.page("<div id=host></div>", script)).call("send").status == "ok"
    assert site.hits("sent") == 1


class TestWaitingForAPerson:
    @pytest.fixture
    def page(self, browser, site):
        fields = "<input name=a required><input name=b id=b><input name=secret type=password>"
        tools = """tool("edit", () => { b.value = "edited" }); tool("press", () => go.click());
            tool("reset", () => f.reset()); tool("value", () => f.elements.a.value)"""
        return browser.open(site.page(form(fields, auto=False), ANSWER + tools))

    def test_it_comes_back_at_once_and_the_persons_submit_gives_the_result(self, page, site):
        waiting = page.call("send", {"a": "1", "secret": "hunter2"})
        assert (waiting.status, waiting.reason) == ("waiting", "form")
        assert (waiting.form, site.hits("sent")) == ({"a": "1", "b": "", "secret": "********"}, 0)
        page.call("edit")
        page.call("press")
        assert page.resume(waiting.call_id).output == {"a": "1", "b": "edited", "secret": "hunter2"}
        assert site.hits("sent") == 1

    def test_with_no_window_approval_of_its_values_submits_it(self, page, site):
        asked = []
        outcome = page.resume(page.call("send", {"a": "1"}).call_id, confirm=lambda r: not asked.append(r))
        assert [(each.kind, each.tool, each.input["a"]) for each in asked] == [("form", "send", "1")]
        assert (outcome.status, site.hits("sent")) == ("ok", 1)

    def test_values_that_change_after_approval_are_not_sent(self, page, site):
        call_id = page.call("send", {"a": "1"}).call_id
        outcome = outcome_of(page.resume, call_id, confirm=lambda request: bool(page.call("edit")))
        assert (outcome.status, site.hits("sent")) == ("refused", 0)

    def test_with_nobody_to_ask_it_stays_waiting(self, page, site):
        outcome = page.resume(page.call("send", {"a": "1"}).call_id, wait=0, confirm=lambda request: None)
        assert (outcome.status, outcome.reason, site.hits("sent")) == ("waiting", "approval_needed", 0)

    @pytest.mark.parametrize("how", ["cancel", "decline", "reset", "invalid"])
    def test_a_refused_form_is_emptied_so_that_it_never_runs_later(self, page, site, how):
        call_id = page.call("send", {"b": "2"} if how == "invalid" else {"a": "1"}).call_id
        if how == "reset":
            page.call("reset")
        action = "cancel" if how == "cancel" else "wait"
        outcome = outcome_of(page.resume, call_id, action, confirm=lambda request: how == "invalid")
        assert (outcome.status, page.call("value").output) == ("refused", "")
        page.call("press")
        assert page.resume(page.call("send", {"a": "again"}).call_id).status == "ok"
        assert site.requests["/hit/sent"] == [{"a": ["again"], "b": [""], "secret": [""]}]

    def test_a_second_call_is_refused_and_names_the_first(self, page):
        first = page.call("send", {"a": "1"})
        second = outcome_of(page.call, "send", {"a": "2"})
        assert (second.reason, second.call_id) == ("form_busy", first.call_id)
        assert page.resume(first.call_id).output["a"] == "1"

    def test_the_timeout_does_not_count_the_persons_time(self, page):
        call_id = page.call("send", {"a": "1"}, timeout=1).call_id
        assert page.resume(call_id, wait=1.2, confirm=lambda request: None).status == "waiting"

    def test_leaving_by_another_form_is_not_its_result(self, browser, site):
        other = f'<form id=other action="{site.page("Elsewhere", path="/else")}"></form>'
        page = browser.open(site.page(form(auto=False) + other, 'gate("leave").then(() => other.submit())'))
        call_id = page.call("send", {"a": "1"}).call_id
        site.open_gate("leave")
        site.await_request("/else")
        assert outcome_of(page.resume, call_id, confirm=lambda request: None).status == "unknown"


def test_a_field_may_have_the_name_of_a_member_of_its_form(browser, site):
    names = ["getAttribute", "hasAttribute", "closest", "matches", "getRootNode", "elements", "parentNode"]
    page = browser.open(site.page(form("".join(f"<input name={name}>" for name in names)), ANSWER))
    values = dict.fromkeys(names, "x")
    assert page.call("send", values).output == values
    button = re.search(r'\[(\w+)\] button "Go"', page.read().output)[1]
    page.act("click", button)
    site.await_hit("sent", 2)


@pytest.mark.parametrize(("http_status", "status"), [(200, "ok"), (500, "failed")])
def test_a_script_that_submits_into_a_frame_is_judged_by_that_frame(browser, site, http_status, status):
    site.page("Answer", path="/save", status=http_status)
    html = "<form id=f method=post action=/save target=sink></form><iframe name=sink></iframe>"
    outcome = outcome_of(
        browser.open(site.page(html, 'tool("save", () => { f.submit(); return "sent" })')).call, "save"
    )
    assert (outcome.status, outcome.http_status, outcome.output) == (status, http_status, "sent")
