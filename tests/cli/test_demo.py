"""`webmcp demo` and the meeting-room site behind it."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import httpx2
import pytest
from support.playwright_mcp import playwright_mcp
from support.site_mcp import agent

import pywebmcp
from pywebmcp.examples.rooms import create_app
from pywebmcp.examples.serving import serve

HALLA = {"name": "한라실", "seats": 6, "floor": 3}
TOMORROW = str(date.today() + timedelta(1))
SLOT = {"room": "한라실", "day": TOMORROW, "hour": 10}
SITE = [sys.executable, "-m", "pywebmcp.examples.rooms"]


def run(*command, **options):
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", **options)


def call(client, tool, **input):
    return client.post(f"/webmcp/call/{tool}", json=input)


@pytest.fixture
def site():
    with serve(create_app({"jun-token": "jun"})) as url:
        yield url


@pytest.fixture
def client(site):
    with httpx2.Client(base_url=site, trust_env=False) as client:
        yield client


def test_the_demo_shows_each_step_in_order_and_leaves_nothing(tmp_path):
    with tempfile.TemporaryDirectory() as folder:  # a short path, as Chromium puts a socket there
        env = os.environ | {"TMPDIR": folder, "XDG_STATE_HOME": folder, "XDG_CONFIG_HOME": str(tmp_path)}
        done = run(sys.executable, "-m", "pywebmcp", "demo", cwd=folder, env=env)
        assert os.listdir(folder) == []
    assert not (tmp_path / "pywebmcp").exists()

    assert (done.returncode, done.stderr) == (0, "")
    rest = done.stdout
    for expected in (
        'sign_in {"user":"mina"}',
        "search_rooms (read-only)",
        'search_rooms {"capacity":4}',
        '{"rooms":[{"name":"한라실","seats":6,"floor":3}]}',
        f'output {{"room":"한라실","day":"{TOMORROW}","hour":9}}',
        "already booked",
        "status refused",
        'click  link "Book 한라실 at 11:00"',
        "label: Book $room at $time",
        f'reserve {{"room":"남산실","day":"{TOMORROW}","time":"15:00"}}',
        f"한라실 {TOMORROW}, 11:00 to 12:00",
        f"남산실 {TOMORROW}, 15:00 to 16:00",
        "setup codex",
        "-m pywebmcp.examples.rooms",
    ):
        _, found, rest = rest.partition(expected)
        assert found, f"{expected} is missing or out of order in:\n{done.stdout}"


def test_the_demo_without_a_browser_says_so(tmp_path):
    done = run(sys.executable, "-m", "pywebmcp", "demo", "--browser", tmp_path / "missing")

    assert done.returncode == 6
    assert done.stderr.startswith("Error: ")


def test_one_link_signs_an_agent_in(face, site):
    face.open(f"{site}/login?user=mina")

    assert face.call("search_rooms", {"capacity": 4})["output"] == {"rooms": [HALLA]}


def test_the_tool_fails_once_its_session_has_ended(browser):
    app = create_app()
    with serve(app) as url:
        page = browser.open(f"{url}/login?user=mina")
        app.state.sessions.clear()

        with pytest.raises(pywebmcp.CallError, match="sign in"):
            page.call("search_rooms", {"capacity": 4})


@pytest.mark.parametrize(("user", "names"), [("mina", ["한라실"]), ("jun", ["한라실", "백두실"])])
def test_only_a_manager_has_the_boardroom(client, user, names):
    client.get("/login", params={"user": user})

    assert [room["name"] for room in call(client, "search_rooms", capacity=4).json()["rooms"]] == names
    assert call(client, "book_room", **SLOT | {"room": "백두실"}).is_success == (user == "jun")


def test_the_server_needs_a_live_session(client):
    assert client.get("/login?user=nobody").status_code == 401

    token = client.get("/login?user=mina").cookies["rooms_session"]
    client.post("/logout")
    client.cookies["rooms_session"] = token

    assert call(client, "search_rooms", capacity=4).status_code == 401


def test_a_guest_may_search_but_not_book(client):
    client.get("/login?user=sora")

    assert [tool["name"] for tool in client.get("/webmcp/tools").json()["tools"]] == [
        "search_rooms",
        "free_slots",
    ]
    assert call(client, "book_room", **SLOT).status_code == 403
    assert call(client, "search_rooms", capacity=4).json() == {"rooms": [HALLA]}
    assert call(client, "free_slots", room="한라실", day=TOMORROW).json()["hours"] == [*range(9, 18)]


def test_a_bad_booking_is_explained(client):
    client.get("/login?user=mina")

    for change, words in [
        ({"hour": 18}, "hour: "),
        ({"day": "2001-01-01"}, "Choose a day"),
        ({"room": "Attic"}, "Choose one of"),
    ]:
        assert words in call(client, "book_room", **SLOT | change).json()["content"][0]["text"]


def test_a_link_is_checked_and_stays_text(client):
    client.get("/login?user=mina")

    assert client.get("/?capacity=four").status_code == 422
    assert "&gt;&lt;i&gt;" in client.get("/", params={"room": '"><i>'}).text


def test_two_people_cannot_book_one_slot(site, client):
    client.get("/login?user=mina")
    with agent(site, "jun-token") as jun, ThreadPoolExecutor(8) as pool:
        assert list(jun.list_tools()) == ["search_rooms", "free_slots", "book_room", "cancel_booking"]
        attempts = [
            lambda: call(client, "book_room", **SLOT).is_success,
            lambda: not jun.raw("book_room", **SLOT).is_error,
        ]

        assert sum(pool.map(lambda attempt: attempt(), attempts * 4)) == 1
        assert 10 not in jun.raw("free_slots", room="한라실", day=TOMORROW).structured_content["hours"]


def test_a_person_and_an_agent_share_the_page(site):
    with playwright_mcp() as person:
        person.open(f"{site}/login?user=mina")
        person("browser_type", target="#capacity", text="4")
        person("browser_type", target="#day", text=TOMORROW)
        person("browser_click", target="#search")
        person("browser_click", target="[aria-label='Book 한라실 at 10:00']")
        assert "남산실" not in person("browser_snapshot")
        person("browser_click", target=".booking button")
        person("browser_wait_for", text=f"{TOMORROW}, 10:00 to 11:00")

        person.open(site, tool="book_room")
        person("webmcp_search_rooms", capacity=4)
        assert "1 room for 4 or more" in person("browser_snapshot")
        person("webmcp_book_room", **SLOT | {"hour": 14})
        assert f"{TOMORROW}, 14:00 to 15:00" in person("browser_snapshot")


def test_the_site_runs_until_it_is_interrupted():
    with subprocess.Popen([*SITE, "--port", "0"], stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            url = process.stdout.readline().split()[-1]
            assert 'toolname="sign_in"' in httpx2.get(url, trust_env=False).text
            process.send_signal(signal.SIGINT)
            assert process.wait(10) == 0
        finally:
            process.kill()


def test_a_port_in_use_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = run(*SITE, "--port", str(taken.getsockname()[1]))

    assert done.returncode == 1
    assert "Choose another port with --port" in done.stderr
