"""The real Codex CLI, set up by `webmcp setup codex` and driven by a scripted model on loopback."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route
from support.faces import parse_reply

from pywebmcp.examples.serving import serve

CODEX = Path(__file__).parents[2] / "node_modules" / ".bin" / "codex"
# `setup` leaves on Codex's own question before each tool call. This does not answer those of our server.
APPROVE = ["--config", 'mcp_servers.webmcp.default_tools_approval_mode="approve"']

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


class ScriptedModel:
    """`script` is a generator. It yields tool calls, is sent their replies, and returns its last words."""

    def __init__(self, script, code_mode):
        self.script = script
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
        outputs = [item["output"] for item in self.requests[-1]["input"] if "output" in item]
        try:
            return self.call(*self.script.send(parse_reply(outputs[-1][-1]["text"]) if outputs else None))
        except StopIteration as end:
            content = [{"type": "output_text", "text": json.dumps(end.value, ensure_ascii=False)}]
            return {"type": "message", "role": "assistant", "content": content}

    def call(self, tool, arguments):
        item = {"call_id": f"call_{len(self.requests)}"}
        if self.code_mode:
            script = f"text((await tools.mcp__webmcp__{tool}({json.dumps(arguments)})).content[0].text)"
            return item | {"type": "custom_tool_call", "name": "exec", "input": script}
        target = {"namespace": "mcp__webmcp", "name": tool}
        return item | target | {"type": "function_call", "arguments": json.dumps(arguments)}


class Codex:
    """Codex in a home folder of its own. Each task starts a new Codex, server and browser."""

    def __init__(self, home, serve_args=("--headless", "--isolated")):
        self.serve_args = serve_args
        self.home, self.config = home, home / "codex" / "config.toml"
        self.config.parent.mkdir()
        kept = ("PATH", "PYTHONPATH", "WEBMCP_BROWSER", "DISPLAY", "XAUTHORITY")
        env = {name: os.environ[name] for name in kept if name in os.environ}
        env |= {"HOME": str(home), "CODEX_HOME": str(self.config.parent)}
        self.process_options = {"env": env, "cwd": home, "encoding": "utf-8"}
        # Codex starts the server in the project's folder, whose modules must not shadow ours.
        (home / "click.py").write_text("raise ImportError('the project shadows a dependency')")

    def run(self, *command):
        done = subprocess.run(command, input="", capture_output=True, timeout=240, **self.process_options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    @contextmanager
    def model(self, script, code_mode=False):
        with serve(ScriptedModel(script, code_mode).app) as url:
            self.config.write_text(OFFLINE_CONFIG.format(model_url=url, code_mode=json.dumps(code_mode)))
            setup = ["setup", "codex", "--write", "--", *self.serve_args]
            self.run(sys.executable, "-P", "-m", "pywebmcp", *setup)
            if path := os.environ.get("PYTHONPATH"):  # Codex drops it, and another copy of ours would run
                with self.config.open("a") as config:
                    config.write(f"env.PYTHONPATH = {json.dumps(path)}\n")
            yield

    def exec(self, prompt, *options):
        """The items of a task that nobody attends."""
        printed = self.run(
            CODEX, "exec", "--json", "--strict-config", "--skip-git-repo-check", *APPROVE, *options, prompt
        )
        events = [json.loads(line) for line in printed.splitlines()]
        return [event["item"] for event in events if event["type"] == "item.completed"]

    def attend(self, prompt):
        """The tool calls of a task, and the questions of our server, to which the person says yes.

        The app server is what Codex's own interfaces talk to. Unlike `codex exec`, it passes questions on.
        """
        calls, questions, pipe = [], [], subprocess.PIPE
        command = [CODEX, "app-server", *APPROVE]
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, **self.process_options) as process:

            def send(**message):
                print(json.dumps(message), file=process.stdin, flush=True)

            send(id="hello", method="initialize", params={"clientInfo": {"name": "test", "version": "1"}})
            for line in process.stdout:
                match json.loads(line):
                    case {"error": error} | {"method": "error", "params": error}:
                        pytest.fail(str(error))
                    case {"id": "hello"}:
                        send(method="initialized")
                        send(id="thread", method="thread/start", params={"approvalPolicy": "on-request"})
                    case {"id": "thread", "result": {"thread": {"id": thread}}}:
                        turn = {"threadId": thread, "input": [{"type": "text", "text": prompt}]}
                        send(id="turn", method="turn/start", params=turn)
                    case {"method": "mcpServer/elicitation/request", "id": id, "params": question}:
                        questions.append(question["message"])
                        send(id=id, result={"action": "accept", "content": {"approve": True}})
                    case {"method": "item/completed", "params": {"item": {"type": "mcpToolCall"} as call}}:
                        assert call["status"] == "completed", call
                        calls.append(call["tool"])
                    case {"method": "turn/completed"}:
                        process.stdin.close()
        return calls, questions
