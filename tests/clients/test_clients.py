"""Each real client, set up by `webmcp setup`, does a task. Only the model is scripted."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from threading import Event

import pytest
from support.approval_window import Window
from support.codex import Codex
from support.screen import screen

from clients.programs import claude, codex, codex_that_never_asks, gemini, opencode
from pywebmcp.examples.rooms import create_app
from pywebmcp.examples.rooms.bookings import Slot
from pywebmcp.examples.rooms.directory import USERS
from pywebmcp.examples.serving import serve

pytestmark = [pytest.mark.slow, pytest.mark.timeout(300)]

CLIENTS = [claude, codex, codex_that_never_asks, gemini, opencode]
SLOT = Slot("한라실", date.today() + timedelta(2), 10)
SIGN_UP = """<form toolname=sign_up tooldescription="Sign up" toolautosubmit action=/users method=post>
<input name="user[email]" required><input name="이름"><button>Sign up</button></form>"""


def ending(reply):
    return f"{reply['status']}: {reply['reason']}"


def book_room(site, on_waiting):
    yield "open_page", {"url": f"{site}/login?user=mina"}
    found = yield "call_page_tool", {"name": "search_rooms", "input": {"capacity": 4}}
    slot = {"room": found["output"]["rooms"][0]["name"], "day": str(SLOT.day), "hour": SLOT.hour}
    reply = yield "call_page_tool", {"name": "book_room", "input": slot}
    while reply["status"] == "waiting":
        on_waiting()
        reply = yield "resume_call", {"call_id": reply["call_id"]}
    return ending(reply)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_room_is_found_and_booked_through_the_approval_window(client, tmp_path):
    """The person answers only after our default wait, so the client's own timeout must be longer."""
    rooms, waited = create_app(), Event()
    bookings = rooms.state.bookings
    with ThreadPoolExecutor() as pool, serve(rooms) as site, screen(cookie=tmp_path / "cookie"):
        task = pool.submit(client, tmp_path, book_room(site, waited.set), "--isolated")
        task.add_done_callback(lambda task: waited.set())
        waited.wait()
        assert not task.done(), task.result()
        assert bookings.of(USERS["mina"]) == []
        Window().approve()
        assert "ok: completed" in task.result()
    assert bookings.of(USERS["mina"]) == [SLOT]


@pytest.mark.parametrize("client", CLIENTS)
def test_with_no_display_the_booking_is_refused_and_nobody_is_said_to_have_declined(client, tmp_path):
    with serve(rooms := create_app()) as site:
        assert "refused: approval_needed" in client(tmp_path, book_room(site, pytest.fail), "--isolated")
    assert rooms.state.bookings.of(USERS["mina"]) == []


def test_codex_books_through_its_own_question(tmp_path):
    client = Codex(tmp_path)
    with serve(rooms := create_app()) as site, client.model(book_room(site, pytest.fail)):
        _, [question] = client.attend("Book a room for 4 people.")
    assert question.startswith('Run "book_room"')
    assert rooms.state.bookings.of(USERS["mina"]) == [SLOT]


def sign_up(url):
    reply = yield "open_page", {"url": url}
    for attempt in range(30):  # the client lists the tools again in its own time
        if name := next((name for name in reply["offered"] if name.endswith("__sign_up")), None):
            email, full_name, *_ = reply["offered"][name]["properties"]
            return ending((yield name, {email: "mina@rooms.example", full_name: "민아"}))
        reply = yield "list_page_tools", {"offset": attempt}  # a client stops a model that repeats itself
    return "The mirrored tool was never offered."


@pytest.mark.parametrize("client", [claude, gemini, opencode])
def test_a_mirrored_form_with_any_field_names_is_offered_and_sent(client, site, tmp_path):
    site.page("<p role=status>Welcome.</p>", path="/users")
    assert "ok: " in client(tmp_path, sign_up(site.page(SIGN_UP)), "--isolated", "--yes")
    assert site.requests["/users"] == [{"user[email]": ["mina@rooms.example"], "이름": ["민아"]}]
