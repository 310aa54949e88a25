"""The whole apps and client set-ups, taken from docs/site.md and run. Every model is scripted."""

import json
import os
import re
import runpy
import shlex
import subprocess
import threading
from pathlib import Path

import pytest
from support.browsers import real_browser
from support.chromium import QUIET
from support.codex import CODEX, OFFLINE_CONFIG, ScriptedModel
from support.faces import outcome_of
from werkzeug.serving import make_server

from pywebmcp.examples.rooms import create_app
from pywebmcp.examples.serving import serve

ROOT = Path(__file__).parent.parent


def recipe(heading, language, page="site.md"):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8").partition(heading)[2]
    return re.search(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)[1]


def load(heading, folder):
    (folder / "app.py").write_text(recipe(heading, "python"), encoding="utf-8")
    return runpy.run_path(str(folder / "app.py"))


@pytest.fixture(scope="module")
def rooms():
    with serve(create_app({"test-token": "mina"})) as url:
        yield url


@pytest.fixture
def shell(tmp_path):
    """Runs a script as on a machine that has Codex and Playwright, which uses our quiet, headless browser."""
    launch = {
        "executablePath": str(real_browser()),
        "headless": True,
        "chromiumSandbox": False,
        "args": QUIET,
    }
    (tmp_path / ".playwright").mkdir()
    settings = tmp_path / ".playwright/cli.config.json"
    settings.write_text(
        json.dumps({"browser": {"browserName": "chromium", "isolated": True, "launchOptions": launch}})
    )
    env = {
        "PATH": f"{CODEX.parent}:{os.environ['PATH']}",
        "HOME": str(tmp_path),
        "CODEX_HOME": str(tmp_path / "codex"),
        "PLAYWRIGHT_MCP_CONFIG": str(settings),
    }
    (tmp_path / "codex").mkdir()

    def shell(script):
        done = subprocess.run(
            ["bash", "-ec", script],
            env=env,
            cwd=tmp_path,
            input="",
            capture_output=True,
            encoding="utf-8",
            timeout=90,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return shell


class Scripted(ScriptedModel):
    """Makes the given calls, then repeats the last answer."""

    def __init__(self, server, *calls):
        super().__init__(None, code_mode=False)
        self.server, self.calls = server, list(calls)

    def next_item(self):
        if self.calls:
            return self.call(*self.calls.pop(0)) | {"namespace": f"mcp__{self.server}"}
        text = json.dumps(self.requests[-1]["input"][-1]["output"], ensure_ascii=False)
        return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}


def ask_codex(shell, folder, model, config="", setup=""):
    with serve(model.app) as url:
        (folder / "codex/config.toml").write_text(
            OFFLINE_CONFIG.format(model_url=url, code_mode="false") + config
        )
        required = shlex.quote(f"mcp_servers.{model.server}.required=true")
        return shell(f"{setup}\ncodex exec --skip-git-repo-check --config {required} 'Find a room for 4.'")


def test_flask(browser, tmp_path):
    server = make_server("127.0.0.1", 0, load("## Run a first tool", tmp_path)["app"], threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        assert not browser.open(f"http://127.0.0.1:{server.port}/").tools()
        page = browser.open(f"http://127.0.0.1:{server.port}/login")
        assert page.call("add_task", {"title": "우유"}).output == ["우유"]
        assert "already on the list" in outcome_of(page.call, "add_task", {"title": "우유"}).error
    finally:
        server.shutdown()


def test_codex_with_playwright_mcp(rooms, shell, tmp_path):
    model = Scripted(
        "playwright",
        ("browser_navigate", {"url": f"{rooms}/login?user=mina"}),
        ("browser_evaluate", {"function": recipe("### Codex", "js")}),
    )
    # `codex exec` has no one to ask.
    ours = 'default_tools_approval_mode = "approve"\nenv_vars = ["PLAYWRIGHT_MCP_CONFIG"]\n'

    assert "한라실" in ask_codex(shell, tmp_path, model, recipe("### Codex", "toml") + ours)


def test_codex_on_server_mcp(rooms, shell, tmp_path):
    add = recipe("To connect Codex", "sh", "site-mcp.md").replace("https://rooms.example", rooms)
    model = Scripted("rooms", ("search_rooms", {"capacity": 4}))

    assert "한라실" in ask_codex(shell, tmp_path, model, setup=f"export ROOMS_TOKEN=test-token\n{add}")


def test_playwright_cli(rooms, shell, tmp_path):
    (tmp_path / "search.js").write_text(recipe("### Codex", "js"))
    commands = recipe("### `playwright-cli", "sh").replace("https://rooms.example", rooms)
    setup = """playwright-cli() { playwright cli "$@"; }; trap '[ $? = 0 ] || playwright-cli close' EXIT"""

    assert "한라실" in shell(f"{setup}\n{commands}")


def test_the_portal_asks_its_grants_at_every_call(browser, tmp_path):
    portal = load("## Rights", tmp_path)
    with serve(portal["app"]) as url:
        assert not browser.open(f"{url}/login?user=jun").tools()
        page = browser.open(f"{url}/login?user=mina")
        assert page.call("ask_hr", {"question": "Leave?"}).output == "(fake model) mina asked: Leave?"

        portal["GRANTS"]["mina"].clear()

        assert outcome_of(page.call, "ask_hr", {"question": "Pay?"}).status == "refused"
