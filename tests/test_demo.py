"""`webmcp demo` and the meeting-room site behind it."""

import signal
import socket
import subprocess
import sys

import httpx2
import pytest

import pywebmcp
from pywebmcp.examples.rooms import create_app
from pywebmcp.examples.serving import serve

HALLA = {"name": "한라실", "seats": 6, "floor": 3}
SITE = [sys.executable, "-m", "pywebmcp.examples.rooms"]


def run(*command):
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")


@pytest.fixture
def site():
    with serve(create_app()) as url:
        yield url


@pytest.fixture
def client(site):
    with httpx2.Client(base_url=site, trust_env=False) as client:
        yield client


def test_the_demo_shows_each_step_in_order():
    done = run(sys.executable, "-m", "pywebmcp", "demo")

    assert (done.returncode, done.stderr) == (0, "")
    rest = done.stdout
    for expected in (
        'sign_in {"user":"mina"}',
        "search_rooms (read-only)",
        'search_rooms {"capacity":4}',
        '{"rooms":[{"name":"한라실","seats":6,"floor":3}]}',
        "status refused",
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

        with pytest.raises(pywebmcp.CallError, match="You are signed out"):
            page.call("search_rooms", {"capacity": 4})


@pytest.mark.parametrize(("user", "names"), [("mina", ["한라실"]), ("jun", ["한라실", "백두실"])])
def test_only_a_manager_sees_the_boardroom(client, user, names):
    client.get("/login", params={"user": user})

    assert [room["name"] for room in client.get("/api/rooms?capacity=4").json()["rooms"]] == names


def test_the_server_needs_a_live_session(client):
    assert client.get("/login?user=nobody").status_code == 401
    assert client.get("/api/rooms?capacity=4").status_code == 401

    token = client.get("/login?user=mina").cookies["rooms_session"]
    client.post("/logout")

    assert (
        client.get("/api/rooms?capacity=4", headers={"Cookie": f"rooms_session={token}"}).status_code == 401
    )


@pytest.mark.parametrize("capacity", ["", "0", "2.5", "four"])
def test_the_server_checks_capacity_itself(client, capacity):
    client.get("/login?user=mina")

    assert client.get("/api/rooms", params={"capacity": capacity}).status_code == 422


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
