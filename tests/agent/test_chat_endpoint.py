"""The chat's endpoint on each framework, with a scripted model."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient
from support.model import CONTEXT_FULL, ScriptedModel, call

from pywebmcp import ConfigError
from pywebmcp.agent.chat import add_chat, quota
from pywebmcp.site import Site, SqliteStore
from pywebmcp.site.starlette import mount

ASKED = {"messages": [{"role": "user", "text": "Hi"}], "tools": [{"name": "t"}]}


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """So that no test straddles two periods."""
    monkeypatch.setattr(quota, "time", clock := SimpleNamespace(time=lambda: 6010))
    return clock


def test_the_guards_stand_before_the_model_and_its_key_stays_here(web, monkeypatch):
    monkeypatch.setenv("WEBMCP_API_KEY", "made-up-key")
    with ScriptedModel() as model:
        site = Site(authenticate=web.authenticate)
        add_chat(
            site, model.name, base_url=model.url, per_minute=2, allow=lambda caller: caller.user != "guest"
        )
        app = web.serve(site, root="/shop")

        def post(user="mina", headers=None, **changes):
            return app.request("POST", "/webmcp/chat", user, headers, json=ASKED | changes)

        refusals = [
            post(None),
            post("guest"),
            post(headers={"Sec-Fetch-Site": "same-site"}),
            post(messages=[{"role": "user", "text": "x" * 500_000}]),
            post(messages=[{"role": "system", "text": "x"}]),
        ]
        assert ([each.status_code for each in refusals], model.requests) == ([401, 403, 403, 413, 422], [])
        model.script([call("t", n=1), call("t", n=2**60), call("other")], 401, "Hello")
        assert ["result" in each for each in post().json()["calls"]] == [False, True, True]
        failed = post()
        assert (failed.status_code, model.keys[1]) == (502, "made-up-key")
        assert "made-up" not in failed.text and "Scripted" not in failed.text
        assert (post().status_code, post("jun").json()["text"]) == (429, "Hello")
        assert (
            app.request("GET", "/webmcp/chat/panel.js").headers["Content-Type"].startswith("text/javascript")
        )


def test_the_limit_holds_between_workers_and_ends_with_its_period(tmp_path, clock):
    def claim(_=None):
        return quota.claim(SqliteStore(tmp_path / "keys"), "mina", 5, 60)

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(claim, range(12))) == [0] * 5 + [50] * 7
    clock.time = lambda: 6060
    assert claim() == 0


@pytest.fixture
def chat(tmp_path):
    """Makes a chat with these options, and gives a function that posts to it."""

    def make(**options):
        site, app = Site(lambda request: "mina", store=SqliteStore(tmp_path / "keys")), Starlette()
        add_chat(site, model.name, base_url=model.url, **options)
        mount(app, site)

        def post(size=0, **changes):
            body, headers = json.dumps(ASKED | changes).ljust(size), {"Content-Type": "application/json"}
            return TestClient(app).post("/webmcp/chat", content=body, headers=headers)

        return post

    with ScriptedModel() as model:
        model.script(default="Hello")
        make.model = model
        yield make


def test_the_size_of_a_conversation_is_limited(chat):
    post, message = chat(), ASKED["messages"][0]
    for over, codes in (0, [200] * 3), (1, [413, 422, 422]):
        tools = [{"name": f"t{n}"} for n in range(120 + over)]
        answers = post(500_000 + over), post(messages=[message] * (200 + over)), post(tools=tools)
        assert [each.status_code for each in answers] == codes
    assert [each["max_completion_tokens"] for each in chat.model.requests] == [4096] * 3


def test_the_rates_for_a_minute_and_a_day(chat, clock):
    post = chat(per_minute=2, per_day=3)

    def at(seconds):
        clock.time = lambda: seconds
        answer = post()
        return answer.status_code == 200 or answer.json()["content"][0]["text"].partition("again in ")[2]

    assert [*map(at, (0, 59, 59, 60, 60, 86_399, 86_400))] == [
        True,
        True,
        "1 s.",
        True,
        "23 h 59 min.",
        "1 s.",
        True,
    ]
    assert len(chat.model.requests) == 4


def test_a_store_that_would_forget_the_day_is_refused():
    with pytest.raises(ConfigError, match="ttl"):
        add_chat(Site(lambda request: "mina", store=SqliteStore(ttl=86_399)), "openai:any")


def test_a_full_context_tells_the_person_to_start_anew(chat):
    chat.model.script(CONTEXT_FULL)
    answer = chat()()
    assert answer.status_code == 413 and "Start a new chat" in answer.text


def test_a_model_that_is_too_slow(chat, caplog):
    release = threading.Event()
    chat.model.script("In time", lambda request: release.wait(30) and "Late")
    try:
        assert chat(timeout=30)().json()["text"] == "In time"
        assert chat(timeout=0.2)().status_code == 502
    finally:
        release.set()
    assert "within 0.2 s" in caplog.text


def test_a_site_with_no_login_is_refused():
    with pytest.raises(ConfigError, match="login"):
        add_chat(Site(), "openai:any")


def test_it_loads_no_browser_code():
    code = "import sys, pywebmcp.agent.chat, pywebmcp.agent.step; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert [name for name in loaded if name.startswith(("pywebmcp.browser", "pywebmcp.bridge"))] == []
