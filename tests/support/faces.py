"""The three faces behind one small interface, so that one test covers them all."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

import pywebmcp

WEBMCP = [sys.executable, "-m", "pywebmcp"]
EXIT_CODES = {"ok": 0, "failed": 1, "refused": 3, "unknown": 5}
ERAS = ["legacy", "2026-07-28"]


def webmcp(*args, **options):
    options = {"stdin": subprocess.DEVNULL} | options if "input" not in options else options
    return subprocess.run([*WEBMCP, *args], capture_output=True, encoding="utf-8", timeout=90, **options)


def outcome_of(method, *args, **options):
    """The outcome of `page.call` or `page.resume`, whatever its status."""
    try:
        return method(*args, **options)
    except pywebmcp.CallError as error:
        return error.outcome


def parse_reply(text):
    """An MCP reply's own part and the page's part, as one object."""
    ours, opening, pages, closing = text.split("\n")
    assert opening.startswith("<untrusted-page-data-")
    assert closing == opening.replace("<", "</")
    return json.loads(pages) | json.loads(ours)


class BlockingClient:
    """The official client, from synchronous code."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def raw(self, tool, /, **arguments):
        return self.portal.call(self.client.call_tool, tool, arguments)

    def list_tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}


class McpClient(BlockingClient):
    """A client of `webmcp serve`."""

    def __call__(self, tool, /, **arguments):
        result = self.raw(tool, **arguments)
        reply = parse_reply(result.content[0].text)
        assert result.is_error == (reply["status"] not in ("ok", "waiting"))
        images = [{"mime_type": part.mime_type, "data": part.data} for part in result.content[1:]]
        return reply | ({"images": images} if images else {})

    def start(self, tool, /, **arguments):
        """A future of the raw result. Cancelling it cancels the request."""
        return self.portal.start_task_soon(self.client.call_tool, tool, arguments)

    def call(self, name, /, **input):
        return self("call_page_tool", name=name, input=input)

    def close_tabs(self):
        for tab in self("manage_tabs")["tabs"]:
            self("manage_tabs", action="close", tab=tab["tab"])


@contextmanager
def mcp_client(*args, env=None, **options):
    command = [*WEBMCP[1:], "serve", *args]
    environment = os.environ | {"WEBMCP_HEADLESS": "1", "WEBMCP_ISOLATED": "1"} | (env or {})
    server = StdioServerParameters(command=WEBMCP[0], args=command, env=environment)
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server, **options)) as client,
    ):
        yield McpClient(portal, client)


class PythonFace:
    def __init__(self, browser):
        self.browser = browser

    def open(self, url):
        self.page = self.browser.open(url)

    def tools(self):
        return [tool.as_json() for tool in self.page.tools()]

    def why_empty(self):
        return self.page.tools().diagnosis.code

    def call(self, name, input=None):
        return outcome_of(self.page.call, name, input).as_json()


class CliFace:
    """One shot: each command starts afresh from the URL."""

    def open(self, url):
        self.url = url

    def tools(self):
        return json.loads(webmcp("tools", self.url, "--json").stdout)

    def why_empty(self):
        return webmcp("tools", self.url).stderr.partition("No tools (")[2].partition(")")[0]

    def call(self, name, input=None):
        done = webmcp(
            "call", name, "--url", self.url, "--input", "-", "--json", "--yes", input=json.dumps(input or {})
        )
        assert done.stdout, done.stderr
        outcome = json.loads(done.stdout)
        assert done.returncode == EXIT_CODES[outcome["status"]]
        return outcome


class McpFace:
    def __init__(self, client):
        self.client = client

    def open(self, url):
        self.opened = self.client("open_page", url=url, tab="new")
        assert self.opened["status"] == "ok", self.opened

    def tools(self):
        return self.client("list_page_tools")["tools"]

    def why_empty(self):
        return self.opened["diagnosis"]["code"]

    def call(self, name, input=None):
        reply = self.client("call_page_tool", name=name, input=input or {})
        error = f"{reply['error']} {reply.get('next', '')}" if "error" in reply else None
        return {"output": None} | reply | {"error": error}
