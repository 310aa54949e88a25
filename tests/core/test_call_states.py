"""Random events, in any order, against one call: it never sticks, and never answers twice."""

from typing import get_args

from hypothesis import given, settings
from hypothesis import strategies as st

from pywebmcp.core.calls import Answer, AnswerKind, Call, Navigation, Request
from pywebmcp.core.verdict import Summary, judge

STATUSES = st.sampled_from([None, 200, 204, 401, 500])
KEYS = st.integers(0, 2)
EVENTS = st.one_of(
    st.tuples(st.just("on_filled"), st.just({"a": "1"})),
    st.tuples(st.just("on_submitted"), st.just({"a": "1"})),
    st.tuples(
        st.just("on_answer"),
        st.builds(Answer, st.sampled_from(get_args(AnswerKind)), st.sampled_from(["text", "300"])),
    ),
    st.tuples(st.just("navigate"), st.booleans(), st.booleans()),
    st.tuples(st.just("land"), STATUSES, st.booleans(), st.sampled_from([None, "net::ERR_FAILED"])),
    st.tuples(st.just("on_request"), KEYS, st.builds(Request, st.booleans(), st.booleans())),
    st.tuples(st.just("on_response"), KEYS, STATUSES),
    st.tuples(st.just("on_document_gone")),
    st.tuples(st.just("on_dismissed")),
    st.tuples(st.just("on_silence")),
    st.tuples(st.just("on_stop"), st.sampled_from(["cancelled", "timeout"])),
    st.tuples(st.just("on_tab_gone"), st.sampled_from(["tab_closed", "tab_crashed", "browser_lost"])),
)


def apply(call, name, *args):
    if name == "navigate":
        call.on_navigation(Navigation("frame", "https://site.example/"), *args)
    elif name != "land":
        getattr(call, name)(*args)
    elif call.navigating and not call.over:
        call.navigation.http_status, call.navigation.committed, call.navigation.error = args
        call.on_landed(call.navigation)


@settings(max_examples=2000)
@given(st.booleans(), st.lists(EVENTS, max_size=12))
def test_a_call_ends_once_and_its_status_is_earned(is_form, events):
    call, first = Call(is_form), None
    page = Summary("https://site.example/", "content")
    # A timeout or a cancellation, then silence, must end any call whatsoever.
    for event in [*events, ("on_stop", "timeout"), ("on_silence",)]:
        apply(call, *event)
        if call.over:
            first = first or judge(call, page)
            assert judge(call, page) == first
            assert call.patience is None
            assert not call.awaits_person
    assert call.over

    kind = call.answer and call.answer.kind
    landed = call.own_navigation and not call.navigating
    assert first.status != "waiting"
    assert first.is_error == bool(first.error)
    if first.status == "refused":
        assert kind in ("stale", "not_run", "not_submitted")
        assert not call.submitted
    if kind in ("stale", "not_run") and not call.submitted:
        assert first.status == "refused"
    if first.status == "ok":
        assert kind in ("returned", "oversized", "unreadable", "closed", "handled") or landed
        assert (first.http_status or 200) < 400
    if kind == "threw":
        assert first.status == "failed"


@given(st.lists(EVENTS, max_size=12))
def test_a_call_that_nothing_more_can_reach_has_a_bound(events):
    call = Call()
    for event in events:
        apply(call, *event)
    writing = any(request.writes and not request.done for request in call.requests.values())
    if not call.over and (call.answer or call.document_gone) and not (call.navigating or writing):
        assert call.patience is not None
