"""The real Codex CLI, set up by `webmcp setup codex` and driven by a scripted model on loopback."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route
from support.faces import parse_reply

from pywebmcp.examples.rooms import create_app
from pywebmcp.examples.serving import serve

CODEX = Path(__file__).parent.parent / "node_modules" / ".bin" / "codex"

OFFLINE_CONFIG = """\
model = "scripted"
model_provider = "loopback"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel = {{ exporter = "none", trace_exporter = "none", metrics_exporter = "none" }}

[features]
apps = false
plugins = false
remote_plugin = false
daemon_auto_start = false
daemon_updates = false
shell_snapshot = false
code_mode_only = {code_mode}

[model_providers.loopback]
name = "Scripted"
base_url = "{model_url}"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""


class RoomFinder:
    """A model that knows only a URL. The tool and the room come from what Codex hands back."""

    def __init__(self, url, code_mode):
        self.url = url
        self.code_mode = code_mode
        self.requests = []
        self.app = Starlette(routes=[Route("/responses", self.respond, methods=["POST"])])

    async def respond(self, request):
        self.requests.append(await request.json())
        response = {"id": f"response_{len(self.requests)}"}
        events = [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": self.next_item()},
            {"type": "response.completed", "response": response},
        ]
        stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        return Response(stream, media_type="text/event-stream")

    def next_item(self):
        match self.replies():
            case []:
                return self.call("open_page", {"url": self.url})
            case [{"tools": tools}]:
                name = next(tool["name"] for tool in tools if "capacity" in tool["inputSchema"]["properties"])
                return self.call("call_page_tool", {"name": name, "input": {"capacity": 4}})
            case [*_, last]:
                text = json.dumps(last.get("output", last), ensure_ascii=False)
                return {
                    "type": "message",
                    "role": "assistant",
                    "content": [{"type": "output_text", "text": text}],
                }

    def replies(self):
        outputs = [item["output"] for item in self.requests[-1]["input"] if "output" in item]
        return [parse_reply(output[-1]["text"]) for output in outputs]

    def call(self, tool, arguments):
        item = {"call_id": f"call_{len(self.requests)}"}
        if self.code_mode:
            script = f"text((await tools.mcp__webmcp__{tool}({json.dumps(arguments)})).content[0].text)"
            return item | {"type": "custom_tool_call", "name": "exec", "input": script}
        target = {"namespace": "mcp__webmcp", "name": tool}
        return item | target | {"type": "function_call", "arguments": json.dumps(arguments)}


@pytest.fixture
def run(tmp_path):
    (tmp_path / "codex").mkdir()
    env = {name: os.environ[name] for name in ("PATH", "WEBMCP_BROWSER") if name in os.environ}
    env |= {"HOME": str(tmp_path), "CODEX_HOME": str(tmp_path / "codex")}

    def run(*command):
        done = subprocess.run(
            command, env=env, cwd=tmp_path, input="", capture_output=True, encoding="utf-8", timeout=90
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize("code_mode", [False, True], ids=["direct calls", "code mode"])
def test_codex_finds_the_room_in_two_tool_calls(code_mode, run, tmp_path):
    with serve(create_app()) as site:
        model = RoomFinder(f"{site}/login?user=mina", code_mode)
        with serve(model.app) as model_url:
            config = OFFLINE_CONFIG.format(model_url=model_url, code_mode=json.dumps(code_mode))
            (tmp_path / "codex" / "config.toml").write_text(config)
            run(
                sys.executable,
                "-m",
                "pywebmcp",
                "setup",
                "codex",
                "--write",
                "--",
                "--headless",
                "--isolated",
            )
            # Codex starts the server in the project's folder, whose modules must not shadow ours.
            (tmp_path / "click.py").write_text("raise ImportError('the project shadows a dependency')")
            # `codex exec` has no one to ask, and `setup` leaves the approvals on.
            approve = 'mcp_servers.webmcp.default_tools_approval_mode="approve"'
            options = ["--json", "--strict-config", "--skip-git-repo-check", "--config", approve]
            printed = run(CODEX, "exec", *options, "Find a room for 4 people.")

    events = [json.loads(line) for line in printed.splitlines()]
    items = [event["item"] for event in events if event["type"] == "item.completed"]
    calls = [
        (item["tool"], item["arguments"], item["status"]) for item in items if item["type"] == "mcp_tool_call"
    ]
    assert calls == [
        ("open_page", {"url": model.url}, "completed"),
        ("call_page_tool", {"name": "search_rooms", "input": {"capacity": 4}}, "completed"),
    ]
    assert "한라실" in items[-1]["text"]
