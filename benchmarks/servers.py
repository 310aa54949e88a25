"""The MCP servers: how each is started, sent to a page and asked for a tool, and where its answer is."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks import peers
from benchmarks.rpc import Client
from benchmarks.stage import WEBMCP, Stage
from benchmarks.workload import Call, visit_url

Command = Iterator[Sequence[str | Path]]
_WEBMCP_FLAG = "--enable-features=WebMCP"


def _text(result: Any) -> str:
    text: str = result["content"][0]["text"]
    return text


def _first_object(text: str) -> Any:
    return json.JSONDecoder().raw_decode(text, text.index("{"))[0]


class Pywebmcp:
    @contextmanager
    def command(self, stage: Stage) -> Command:
        yield [WEBMCP, "serve", "--headless", "--isolated", "--browser", stage.browser]

    def call(self, client: Client, call: Call) -> Any:
        if call.url:
            client.call("open_page", url=call.url)
        return client.call("call_page_tool", name=call.tool, input=call.input)

    def check(self, result: Any, expected: object) -> bool:
        ours, page = map(json.loads, _text(result).split("\n")[::2])
        if ours["status"] != "ok":
            return False
        if "cut" not in ours:
            return bool(page["output"] == expected)
        # A long result is kept in the server. The reply has its beginning and its whole length.
        whole, part = json.dumps(expected, separators=(",", ":")), page["output_part"]
        return len(part) > 10_000 and whole.startswith(part) and ours["cut"]["total"] == len(whole)


class PywebmcpGivenUrl(Pywebmcp):
    """Opens the page while it starts. The peers have no such option."""

    @contextmanager
    def command(self, stage: Stage) -> Command:
        with super().command(stage) as command:
            yield [*command, visit_url(stage.url, 1)]

    def call(self, client: Client, call: Call) -> Any:
        return super().call(client, call._replace(url=None) if call.work == "start" else call)


class ChromeDevtools:
    @contextmanager
    def command(self, stage: Stage) -> Command:
        yield [
            peers.node(),
            peers.npm_package("chrome-devtools-mcp") / "build/src/bin/chrome-devtools-mcp.js",
            *("--headless", "--isolated", "--no-usage-statistics", "--no-performance-crux"),
            *("--categoryExperimentalWebmcp", "--executablePath", stage.browser),
            f"--chromeArg={_WEBMCP_FLAG}",
            *(["--chromeArg=--no-sandbox"] if os.geteuid() == 0 else []),
        ]

    def call(self, client: Client, call: Call) -> Any:
        if call.url:
            client.call("navigate_page", pageId=1, url=call.url)
        return client.call("execute_webmcp_tool", pageId=1, toolName=call.tool, input=json.dumps(call.input))

    def check(self, result: Any, expected: object) -> bool:
        return bool(_first_object(_text(result)) == {"status": "Completed", "output": expected})


class PlaywrightMcp:
    @contextmanager
    def command(self, stage: Stage) -> Command:
        config = stage.scratch / "playwright.json"
        config.write_text(json.dumps({"browser": {"launchOptions": {"args": [_WEBMCP_FLAG]}}}))
        yield [
            peers.node(),
            peers.npm_package("@playwright/mcp") / "cli.js",
            *("--headless", "--isolated", "--executable-path", stage.browser, "--config", config),
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
        ]

    def call(self, client: Client, call: Call) -> Any:
        if call.url:
            client.call("browser_navigate", url=call.url)
        return client.call(f"webmcp_{call.tool}", **call.input)

    def check(self, result: Any, expected: object) -> bool:
        return bool(_first_object(_text(result)) == expected)


class AgentBrowser:
    @contextmanager
    def command(self, stage: Stage) -> Command:
        with stage.agent_browser() as program:
            # Its default set of tools has none for WebMCP.
            yield [program, "mcp", "--tools", "all"]

    def call(self, client: Client, call: Call) -> Any:
        if call.url:
            client.call("agent_browser_open", url=call.url)
        return client.call("agent_browser_webmcp_invoke", tool=call.tool, params=call.input)

    def check(self, result: Any, expected: object) -> bool:
        return bool(result["structuredContent"]["response"]["data"]["output"] == expected)


Server = Pywebmcp | ChromeDevtools | PlaywrightMcp | AgentBrowser
