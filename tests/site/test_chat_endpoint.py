"""The chat's endpoint on each framework, with a scripted model."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from support.model import ScriptedModel, call

from pywebmcp import ConfigError
from pywebmcp.agent import quota
from pywebmcp.agent.chat import add_chat
from pywebmcp.site import Site, SqliteStore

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


def test_a_site_with_no_login_is_refused():
    with pytest.raises(ConfigError, match="login"):
        add_chat(Site(), "openai:any")


def test_it_loads_no_browser_code():
    code = "import sys, pywebmcp.agent.chat, pywebmcp.agent.step; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert [name for name in loaded if name.startswith(("pywebmcp.browser", "pywebmcp.bridge"))] == []
