"""Each client runs one task in a private home folder, with nobody at its prompt.

Telemetry and updates are off. The client's own question before each tool call is answered in advance,
which does not answer those of our server.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from support.codex import Codex

from clients import models
from pywebmcp.examples.serving import serve

CACHE = Path(os.environ.get("TEST_APPS_CACHE") or Path(__file__).parents[2] / ".cache/apps")
PROGRAMS = CACHE / "clients/node_modules/.bin"
PROMPT = "Do the task."


def _run(name, home, serve_args, model, env, *args):
    assert (PROGRAMS / name).exists(), f"{PROGRAMS / name} is missing. Run scripts/test-clients."
    kept = ("PATH", "PYTHONPATH", "WEBMCP_BROWSER")
    env = env | {each: os.environ[each] for each in kept if each in os.environ} | {"HOME": str(home)}
    # `setup` runs at an earlier login, so it cannot know the display or its cookie.
    setup = [sys.executable, "-m", "pywebmcp", "setup", name, "--write", "--", *serve_args]
    desktop = {each: os.environ[each] for each in ("DISPLAY", "XAUTHORITY") if each in os.environ}
    for command, more in ((setup, {}), ([PROGRAMS / name, *args], desktop)):
        done = subprocess.run(
            command, env=env | more, cwd=home, input="", capture_output=True, encoding="utf-8", timeout=240
        )
        assert done.returncode == 0, done.stdout + done.stderr
    if model.error:
        raise model.error
    return done.stdout


def _write(path, settings):
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(settings))


def claude(home, script, *serve_args):
    with serve((model := models.Anthropic(script)).app) as url:
        env = {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "scripted",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }
        return _run("claude", home, serve_args, model, env, "-p", PROMPT, "--allowedTools", "mcp__webmcp")


def gemini(home, script, *serve_args):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "tools": {"useRipgrep": False},
    }
    _write(home / ".gemini/settings.json", settings)
    with serve((model := models.Gemini(script)).app) as url:
        env = {
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_API_KEY": "scripted",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }
        args = ["--prompt", PROMPT, "--model", "gemini-2.5-flash", "--allowed-tools", "mcp_webmcp_*"]
        return _run("gemini", home, serve_args, model, env, *args)


def opencode(home, script, *serve_args):
    with serve((model := models.OpenAI(script)).app) as url:
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": url},
            "models": {"scripted": {}},
        }
        settings = {
            "model": "loopback/scripted",
            "provider": {"loopback": provider},
            "enabled_providers": ["loopback"],
            "share": "disabled",
        }
        _write(home / ".config/opencode/opencode.jsonc", settings)
        off = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        env = {f"OPENCODE_DISABLE_{each}": "1" for each in off} | {"npm_config_offline": "true"}
        return _run("opencode", home, serve_args, model, env, "run", PROMPT)


def codex(home, script, *serve_args, options=()):
    client = Codex(home, serve_args)
    with client.model(script):
        return client.exec(PROMPT, *options)[-1]["text"]


def codex_that_never_asks(*args):
    """It declines our questions, where plain `codex exec` cancels them."""
    return codex(*args, options=["--config", 'approval_policy="never"'])
