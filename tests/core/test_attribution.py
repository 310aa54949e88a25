"""Which call owns a request or a navigation, with no browser."""

import pytest

from pywebmcp.core import events as ev
from pywebmcp.core.attribution import (
    Candidate,
    Initiator,
    Outgoing,
    carries,
    navigation_owners,
    request_owners,
)
from pywebmcp.core.call import CallState

SITE = "https://site.example"
VALUES = {"title": "프린터 jams", "size": "M", "gift": True}


def call(id, kind, *events, manual=False):
    state = CallState.replay([ev.Began(kind, needs_person=manual), *events])
    return Candidate(
        id,
        state,
        "top",
        SITE,
        began_at=1000,
        input=VALUES if kind == "form" else {},
        reports_progress=kind == "action",
    )


FORM, CLICK, TOOL = call("f", "form", ev.Submitted({})), call("c", "action"), call("t", "script")
WAITING = call("w", "form", ev.Filled(VALUES), manual=True)


@pytest.mark.parametrize(
    ("stack", "body", "polls", "calls", "expected"),
    [
        (["webmcpCall<f>"], "", True, [FORM, CLICK], {"f": True}),
        (
            ["send", "webmcpCall<f,c>", "webmcpCall<t>"],
            "",
            False,
            [FORM, CLICK, TOOL],
            {"f": True, "c": True},
        ),
        (["webmcpCall<over>"], "", False, [FORM], {}),
        (["webmcpPerson<>"], "size=M", False, [WAITING], {}),
        (["webmcpSince<999>"], "", False, [FORM], {}),
        (["webmcpSince<999>"], "size=M", True, [WAITING], {"w": False}),
        (["webmcpSince<1001>"], "", False, [FORM], {"f": False}),
        ([], "", True, [FORM], {}),
        ([], "", False, [FORM, CLICK], {}),
        ([], "", False, [WAITING, CLICK], {"c": False}),
    ],
)
def test_who_owns_a_request(stack, body, polls, calls, expected):
    request = Outgoing("1", "POST", f"{SITE}/notes", body=body, initiator=Initiator.from_stack(stack))
    assert {id: sent.certain for id, sent in request_owners(request, calls, polls=polls).items()} == expected


@pytest.mark.parametrize(
    ("url", "unread", "body", "analytics"),
    [
        (f"{SITE}/notes", False, "", False),
        (f"{SITE}/invoices/7/collect", False, "", False),
        (f"{SITE}/api/metrics", False, "size=M", False),
        (f"{SITE}/x-metrics/labels", False, "", False),
        (f"{SITE}/notes", True, "", True),
        (f"{SITE}/notes", True, "size=M", False),
        ("https://api.example/notes", False, "", False),
        ("https://stats.example/g/collect", False, "", True),
    ],
)
def test_what_is_analytics(url, unread, body, analytics):
    request = Outgoing("1", "POST", url, url.startswith(SITE), body, unread, Initiator(("f",)))
    assert request_owners(request, [FORM], polls=False)["f"].analytics is analytics


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("x=%ED%94%84%EB%A6%B0%ED%84%B0+jams", True),
        ('{"draft":{"size":"M"}}', True),
        ('name="size"\r\n\r\nM\r\n', True),
        ("gift=on", True),
        ("Mina's heartbeat&size=Mega", False),
    ],
)
def test_a_value_is_found_in_any_encoding(body, expected):
    assert carries(Outgoing("1", "POST", SITE, body=body), VALUES) is expected


@pytest.mark.parametrize(
    ("cause", "leader", "calls", "expected"),
    [
        ("script", "t", [TOOL, call("u", "script")], {"t": (True, True), "u": (False, False)}),
        ("script", "", [TOOL], {"t": (True, False)}),
        ("script", "over", [TOOL], {"t": (False, False)}),
        ("other", "", [TOOL], {"t": (False, False)}),
        ("script", "", [WAITING], {}),
        ("form", "", [FORM, TOOL], {"f": (True, True)}),
        ("form", "", [WAITING], {"w": (False, False)}),
        ("form", "c", [FORM, CLICK], {"f": (True, True), "c": (True, True)}),
    ],
)
def test_who_owns_a_navigation(cause, leader, calls, expected):
    owners = navigation_owners(
        ev.Navigation("top", SITE), cause, calls, top="top", leader=leader, popup=False
    )
    assert {id: (began.own, began.led) for id, began in owners.items()} == expected
