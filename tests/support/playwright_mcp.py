"""Real Playwright MCP (npm `@playwright/mcp`), driven by the official MCP client from synchronous code."""

import json
import os
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from support.faces import BlockingClient

from pywebmcp.browser.chromium.executable import find_browser

CLI = Path(__file__).parents[2] / "node_modules/@playwright/mcp/cli.js"

AWAIT_TOOL = """async () => {
  const context = document.modelContext;
  for (;;) {
    const changed = new Promise((resolve) => context.addEventListener("toolchange", resolve, { once: true }));
    if ((await context.getTools()).some((tool) => tool.name === %s)) return true;
    await changed;
  }
}"""


class PlaywrightMcp(BlockingClient):
    def __call__(self, tool, /, **arguments):
        """The text of a call that must succeed. A page's tool is called `webmcp_NAME`."""
        result = self.raw(tool, **arguments)
        text = "\n".join(part.text for part in result.content if part.type == "text")
        assert not result.is_error, text
        return text

    def open(self, url, tool=None):
        """Go to a page and, with native WebMCP, wait until it has registered `tool`."""
        self("browser_navigate", url=url)
        if tool:
            self.evaluate(AWAIT_TOOL % json.dumps(tool))
            self("browser_snapshot")  # which is when Playwright MCP reads the page's tools

    def evaluate(self, function):
        """What a JavaScript function returns in the page, through `browser_evaluate`."""
        text = self("browser_evaluate", function=function).partition("### Result\n")[2]
        return None if text.startswith("undefined") else json.JSONDecoder().raw_decode(text)[0]


def command(directory, native=True, browser=None, **context_options):
    """The command line that starts it, headless and with a throwaway profile."""
    config = Path(directory) / "playwright.json"
    launch = {"args": ["--enable-features=WebMCP"] if native else []}
    settings = {
        "browser": {"launchOptions": launch, "contextOptions": context_options},
        "timeouts": {"settle": 0},
    }
    config.write_text(json.dumps(settings))
    return [
        *("node", str(CLI), "--headless", "--isolated", "--config", str(config)),
        *("--executable-path", str(browser or find_browser(os.environ.get("WEBMCP_BROWSER")))),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]


@contextmanager
def playwright_mcp(native=True, browser=None, **context_options):
    """`context_options` are Playwright's, such as `javaScriptEnabled=False`."""
    with TemporaryDirectory() as directory, start_blocking_portal() as portal:
        program, *args = command(directory, native, browser, **context_options)
        server = StdioServerParameters(command=program, args=args, cwd=directory, env=dict(os.environ))
        with portal.wrap_async_context_manager(
            Client(server, mode="legacy", read_timeout_seconds=40)
        ) as client:
            yield PlaywrightMcp(portal, client)
