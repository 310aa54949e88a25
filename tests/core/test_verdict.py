"""The judge, with no browser: a table of stories, and random events in any order."""

from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pywebmcp.core import events as ev
from pywebmcp.core.call import CallState
from pywebmcp.core.feedback import FormIdentity, Mark, PageState, SentForm, Summary
from pywebmcp.core.verdict import judge

SITE = "https://site.example"
NOTE = FormIdentity("/notes", "add", frozenset({"title"}))
FORM, SCRIPT, CLICK, MANUAL = (
    ev.Began("form"),
    ev.Began("script"),
    ev.Began("action"),
    ev.Began("form", needs_person=True),
)
HANDLED, SAVED, INVALID = (
    ev.Answer("handled"),
    ev.Answer("returned", "saved"),
    ev.Answer("not_submitted", "bad."),
)
ERROR, SUCCESS = Mark("error", "Title is too plain"), Mark("success", "All set")


def page(*lines, marks=(), form=True, url="/notes", **summary):
    shown = ("Notes", *lines, *(mark.text for mark in marks if mark.shown))
    return PageState(Summary(SITE + url, **summary), shown, (), tuple(marks), (NOTE,) * form)


def submit(method="post", button="Add", before=None):
    form = SentForm(NOTE.action, NOTE.tool, NOTE.names, method, {"title": "An invalid idea"}, button)
    return [ev.Observed(before or page(), form), ev.Submitted(form.values)]


def request(status, id="1", method="POST", path="/notes", to=None, **traits):
    sent = [ev.RequestSent(id, method, SITE + path, **traits)]
    return [*sent, *([ev.RequestRedirected(id, SITE + to)] if to else []), ev.RequestEnded(id, status)]


def shows(*lines, **options):
    state = page(*lines, **options)
    return ev.PageRead(state.summary, state)


def posted(status=200, redirected=False, to="/notes"):
    navigation = ev.Navigation(
        "top", SITE, status, posted_to=SITE + to, redirected=redirected, committed=True
    )
    return [ev.NavigationBegan(True, True), ev.Answer("navigates"), ev.NavigationEnded(navigation)]


def flat(events):
    return [event for each in events for event in (each if isinstance(each, list) else [each])]


SIGN_IN = {"form": False, "url": "/login", "asks_password": True}
STORIES = {
    "a write that succeeded": ("ok submitted", FORM, submit(), request(201), HANDLED),
    "a write that failed": ("failed http_error", FORM, submit(), request(500), HANDLED),
    "a write with no answer": ("unknown no_response", FORM, submit(), request(None), HANDLED),
    "a write sent to sign in": ("failed sign_in_required", FORM, submit(), request(200, to="/login"), HANDLED),
    "signing out": ("ok submitted", CLICK, request(200, path="/logout", to="/login"), HANDLED),
    "a password change sent to sign in": (
        "failed sign_in_required", CLICK, request(200, path="/password/", to="/login?next=/password/"), HANDLED,
    ),
    "a password change that may have worked": (
        "unknown unconfirmed", CLICK, request(200, path="/password/", to="/login"), HANDLED,
    ),
    "a project named login": ("ok submitted", CLICK, request(200, to="/mina/login/issues/1"), HANDLED),
    "two files, and the first failed": (
        "failed http_error", CLICK, request(500, body=None), request(200, "2", body=None), HANDLED,
    ),
    "a tool that ignores its last write": ("failed http_error", SCRIPT, request(200), request(500, "2", body="b"), SAVED),
    "a form that was emptied": (
        "ok submitted", FORM, submit(), request(200), HANDLED, shows(marks=[Mark("error", "x", empty_field="title")]),
    ),
    "a read, then a failed write elsewhere": (
        "failed http_error", FORM, submit(), request(200, "r", "GET"), request(500, same_origin=False), HANDLED,
    ),
    "a write, then a failed read": ("ok submitted", FORM, submit(), request(200), request(500, "r", "GET"), HANDLED),
    "one of two writes failed": ("failed http_error", CLICK, request(200), request(500, "2", path="/b"), HANDLED),
    "a write repeated with a new token": ("ok submitted", CLICK, request(401), request(200, "2"), HANDLED),
    "failing analytics": ("ok submitted", CLICK, request(200), request(500, "2", analytics=True), HANDLED),
    "a failing write of unknown origin": (
        "ok submitted", CLICK, request(200), request(500, "2", path="/ad", certain=False), HANDLED,
    ),
    "a frame's write": ("failed http_error", CLICK, request(500, certain=False), HANDLED),
    "a GraphQL error": (
        "failed rejected", CLICK, request(200), ev.ResponseRead(SITE + "/notes", json={"errors": ["no"]}), HANDLED,
    ),
    "a marked error after a write": ("failed rejected", FORM, submit(), request(200), HANDLED, shows(marks=[ERROR])),
    "an error that was there before": (
        "ok submitted", FORM, submit(before=page(marks=[ERROR])), request(200), HANDLED, shows(marks=[ERROR]),
    ),
    "nothing sent": ("unknown nothing_sent", FORM, submit(), HANDLED, shows("Hm")),
    "only analytics sent": ("unknown nothing_sent", FORM, submit(), request(204, analytics=True), HANDLED),
    "nothing sent, and an error": ("refused not_submitted", FORM, submit(), HANDLED, shows(marks=[ERROR])),
    "a filter in the page": ("ok submitted", FORM, submit("", "Search"), HANDLED, shows()),
    "a sum in the page": ("ok submitted", FORM, submit(""), HANDLED, shows("Total: 3")),
    "a complaint in the page": ("unknown nothing_sent", FORM, submit(""), HANDLED, shows("Email is invalid")),
    "a socket, then silence": ("unknown unconfirmed", FORM, submit(), ev.SocketMessageSent(), HANDLED, shows()),
    "a socket, then success": ("ok submitted", FORM, submit(), ev.SocketMessageSent(), HANDLED, shows(marks=[SUCCESS])),
    "a new page": ("ok navigated", FORM, submit(), posted(), shows("Note 7", form=False)),
    "the same form": ("unknown unconfirmed", FORM, submit(), posted(), shows("Hm")),
    "the same form, with an error": ("failed rejected", FORM, submit(), posted(), shows(marks=[ERROR])),
    "the same form, with a hidden error": (
        "failed rejected", FORM, submit(), posted(), shows(marks=[Mark("error", "No slug", shown=False)]),
    ),
    "the same form, with success": ("ok navigated", FORM, submit(), posted(), shows(marks=[SUCCESS])),
    "the same form, saved in Korean": ("ok navigated", FORM, submit(), posted(), shows("저장되었습니다")),
    "the same form, not saved": ("unknown unconfirmed", FORM, submit(), posted(), shows("It was not saved")),
    "the same search form": ("ok navigated", FORM, submit(button="Search"), posted(), shows("3 errors found")),
    "the same form after a redirect": (
        "ok navigated", FORM, submit(), posted(redirected=True), shows("An invalid idea"),
    ),
    "the same error after a redirect": (
        "unknown unconfirmed", FORM, submit(before=page(marks=[ERROR])), posted(redirected=True), shows(marks=[ERROR]),
    ),
    "a click that ends at sign-in": ("failed sign_in_required", CLICK, posted(redirected=True), shows(**SIGN_IN)),
    "an invalid form": ("refused not_submitted", FORM, INVALID),
    "an invalid form that autosaved": ("failed not_submitted", FORM, request(200), INVALID),
    "an autosave is not the submission": ("unknown nothing_sent", FORM, request(200), submit(), HANDLED),
    "a held autosave": ("refused cancelled", MANUAL, request(None), ev.Stopped("cancelled"), INVALID),
    "a tool's answer": ("ok completed", SCRIPT, SAVED),
    "a tool that explains a 409": ("ok completed", SCRIPT, request(409), SAVED),
    "a tool that ignores a 500": ("failed http_error", SCRIPT, request(500), SAVED),
    "a tool that ignores a sign-in": ("failed sign_in_required", SCRIPT, request(200, to="/login"), SAVED),
    "a tool that only reads": ("ok completed", ev.Began("script", read_only=True), request(500), SAVED),
    "a step that accepts the error": ("ok completed", SCRIPT, ev.StepBegan(accepts=(500,)), request(500), SAVED),
    "a tool that was too late": ("refused not_started", SCRIPT, ev.Stopped("timeout"), ev.Answer("late")),
    "a download and no answer": (
        "ok downloaded", SCRIPT, ev.DownloadChanged("began", "d"), ev.DownloadChanged("completed", "d"),
    ),
    "a prompt": ("unknown browser_prompt", SCRIPT, ev.Prompted("the print dialog")),
    "a timeout after the write": (
        "ok submitted", FORM, submit(), request(200), ev.Answer("handled", idle=False), ev.Stopped("timeout"),
    ),
    "a timeout before its answer": ("unknown timeout", FORM, submit(), request(200)[0], HANDLED, ev.Stopped("timeout")),
}  # fmt: skip


@pytest.mark.parametrize("story", STORIES.values(), ids=STORIES)
def test_each_status_has_its_evidence(story):
    outcome = judge([*flat(story[1:]), ev.WaitExpired()])
    assert f"{outcome.status} {outcome.reason}" == story[0]


def test_the_new_text_is_shown():
    assert "Try a longer one" in judge(flat([FORM, submit(), posted(), shows("Try a longer one")])).error


STATUSES = st.sampled_from([None, 200, 204, 401, 500])
IDS, FLAG = st.sampled_from("123"), st.booleans()
NAVIGATIONS = st.builds(
    ev.Navigation,
    st.just("top"),
    st.just(SITE),
    STATUSES,
    committed=FLAG,
    posted_to=st.sampled_from(["", SITE]),
)
REQUESTS = st.builds(
    ev.RequestSent, IDS, st.sampled_from(["GET", "POST"]), IDS, certain=FLAG, analytics=FLAG, polls=FLAG
)
EVENTS = st.one_of(
    st.sampled_from([ev.Filled({"a": "1"}), *submit(), ev.Approved(), ev.Routed(), ev.SocketMessageSent()]),
    st.builds(ev.Answer, st.sampled_from(get_args(ev.AnswerKind)), st.just("text"), FLAG),
    st.builds(ev.Activity, FLAG),
    st.builds(ev.NavigationBegan, FLAG, FLAG),
    st.builds(ev.NavigationEnded, NAVIGATIONS),
    REQUESTS,
    st.builds(ev.RequestEnded, IDS, STATUSES),
    st.builds(ev.DownloadChanged, st.sampled_from(["requested", "began", "completed", "canceled"]), IDS),
    st.builds(ev.DialogClosed, FLAG),
    st.sampled_from([ev.NavigationOvertaken(), ev.DocumentLost(), ev.WaitExpired(), ev.Prompted("a prompt")]),
    st.sampled_from([ev.Stopped("cancelled"), ev.TabLost("tab_closed")]),
)
BEGINNINGS = st.sampled_from([FORM, SCRIPT, CLICK, MANUAL])
LIVES = st.lists(EVENTS, max_size=12)


@settings(max_examples=1500)
@given(BEGINNINGS, LIVES, LIVES)
def test_a_call_ends_once_and_its_status_is_earned(began, life, afterwards):
    # A timeout or a cancellation, then its bound, must end any call whatsoever.
    events = [began, *life, ev.Stopped("timeout"), ev.WaitExpired()]
    call, outcome = CallState.replay(events), judge([*events, shows()])
    assert call.over and call.wait is None and not call.awaits_person
    assert judge([*events, *afterwards, shows()]) == outcome
    assert outcome.status != "waiting"
    assert outcome.is_error == bool(outcome.error)

    kind = call.answer and call.answer.kind
    writes = [each for each in call.writes() if each.is_calls]
    if outcome.status == "refused":
        assert kind in ("stale", "late", "not_run", "not_submitted", "handled")
        assert not writes
    if outcome.status == "ok" and kind not in ("returned", "oversized", "unreadable", "closed"):
        landed = call.own_navigation and call.navigation
        assert landed or call.downloads or kind == "handled"
        assert (outcome.http_status or 200) < 400
        if call.observed and not (landed or call.downloads):
            assert any((each.http_status or 500) < 400 for each in call.writes())
    if kind == "threw" and not call.prompt:
        assert outcome.status == "failed"


@given(BEGINNINGS, LIVES)
def test_a_call_that_has_answered_waits_without_a_bound_only_for_its_own_work(began, life):
    call = CallState.replay([began, *life])
    if not call.over and call.answer and call.wait is None:
        own = any(each.is_calls and not each.ended for each in call.requests.values())
        assert own or call.navigating or "began" in call.downloads.values()


@given(BEGINNINGS, LIVES, LIVES)
def test_nothing_extends_the_wait_after_a_stop(began, life, afterwards):
    call = CallState.replay([began, *life, ev.Stopped("timeout")])
    wait = call.wait
    for event in afterwards:
        call.apply(event)
        assert call.over or call.wait == wait


@given(st.sampled_from(list(STORIES.values())), st.data())
def test_analytics_change_no_status(story, data):
    events = flat(story[1:])
    noise = request(data.draw(STATUSES), "noise", path="/collect", analytics=True)
    at = data.draw(st.integers(1, len(events)))
    assert judge([*events[:at], *noise, *events[at:]]).status == judge(events).status
