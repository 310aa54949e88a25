"""The meeting-room site, tested as the author of a site would."""

from datetime import date, timedelta

import pytest

from pywebmcp import CallError
from pywebmcp.examples.rooms import create_app
from pywebmcp.examples.serving import serve

DAY = {"room": "한라실", "day": str(date.today() + timedelta(1))}


@pytest.fixture(scope="module")
def rooms():
    with serve(create_app()) as url:
        yield url


@pytest.fixture(scope="module")
def webmcp_cookies(webmcp_sign_in, rooms):
    return webmcp_sign_in(lambda browser: browser.open(rooms).call("sign_in", {"user": "mina"}))


@pytest.mark.webmcp(mode="both")
def test_a_booking_needs_the_persons_yes(webmcp_browser, webmcp_person, webmcp_mode, rooms):
    page = webmcp_browser.open(rooms)
    slot = DAY | {"hour": 10 if webmcp_mode == "native" else 11}
    webmcp_person.decline()
    with pytest.raises(CallError, match="did not approve"):
        page.call("book_room", slot)
    assert slot["hour"] in page.call("free_slots", DAY).output["hours"]
    webmcp_person.approve("book_room")
    page.call("book_room", slot)
    assert slot["hour"] not in page.call("free_slots", DAY).output["hours"]
    assert [request.input for request in webmcp_person.asked] == [slot, slot]


@pytest.mark.webmcp(signed_in=False)
def test_a_stranger_can_only_sign_in(webmcp_browser, rooms):
    assert [tool.name for tool in webmcp_browser.open(rooms).tools()] == ["sign_in"]


def test_two_users_see_their_own_rooms(webmcp_browser, webmcp_new_browser, rooms):
    pages = webmcp_browser.open(rooms), webmcp_new_browser().open(f"{rooms}/login?user=jun")
    assert [len(page.call("search_rooms", {"capacity": 4}).output["rooms"]) for page in pages] == [1, 2]
