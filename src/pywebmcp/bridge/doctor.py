"""The chain from a browser to a page's tools, walked until a link is broken."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from pywebmcp.bridge.browser import Browser
from pywebmcp.bridge.page import Page
from pywebmcp.bridge.page_facts import is_polyfilled
from pywebmcp.bridge.settings import Settings
from pywebmcp.browser.chromium.executable import find_browser
from pywebmcp.core.diagnosis import UNSUPPORTED
from pywebmcp.core.errors import BrowserError, PageError
from pywebmcp.core.outcome import Diagnosis
from pywebmcp.core.policy import Policy
from pywebmcp.core.text import shorten

_PROBE = (
    b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nConnection: close\r\n\r\n"
    b"<form toolname=probe tooldescription=probe></form>"
)
_ABOUT_WEBMCP = ("unsupported", "insecure_context", "permissions_policy", "origin_agent_cluster")


@dataclass(frozen=True, slots=True)
class Link:
    name: str
    ok: bool
    finding: str
    code: str = ""
    remedy: str = ""


def _broken(name: str, diagnosis: Diagnosis) -> Link:
    return Link(name, False, diagnosis.cause, diagnosis.code, diagnosis.remedy)


async def examine(settings: Settings, url: str | None) -> list[Link]:
    links: list[Link] = []
    step = "browser"
    try:
        links.append(Link(step, True, "attaching" if settings.connect else find_browser(settings.browser)))
        step = "version"
        async with Browser(settings if url else replace(settings, policy=Policy())) as browser:
            links = [
                Link("browser", True, browser.executable or "attached"),
                Link(step, True, browser.version),
            ]
            step = "page"
            links += await examine_page(browser, url) if url else [await _examine_support(browser)]
    except (BrowserError, PageError) as error:
        links.append(Link(step, False, str(error), error.reason))
    return links


@asynccontextmanager
async def _opened(browser: Browser, url: str) -> AsyncIterator[Page]:
    page = await browser.open(url)
    try:
        yield page
    finally:
        await page.close()


async def _working(page: Page) -> Link:
    if await is_polyfilled(page.tab):
        finding = f"{UNSUPPORTED.cause} A polyfill stands in."
        return Link("WebMCP", True, finding, "polyfilled", UNSUPPORTED.remedy)
    return Link("WebMCP", True, "on")


async def _examine_support(browser: Browser) -> Link:
    """With no page to look at, try one of our own, as only a page can tell whether WebMCP is on."""

    async def respond(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if await reader.read(65536):
            writer.write(_PROBE)
        writer.close()

    server = await asyncio.start_server(respond, "127.0.0.1")
    try:
        async with _opened(browser, f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/") as page:
            diagnosis = (await page.tools()).diagnosis
            return _broken("WebMCP", diagnosis) if diagnosis else await _working(page)
    finally:
        server.close()


async def examine_page(browser: Browser, url: str) -> list[Link]:
    async with _opened(browser, url) as page:
        faults, names = await page.diagnose(), [tool.name for tool in page.known_tools]
        working = await _working(page)
    code = faults[0].code if faults else ""
    if code == "http_error":
        return [_broken("page", faults[0])]
    links = [Link("page", True, f"{page.url} (HTTP {page.http_status})")]
    if code == "sign_in_required":
        return [*links, _broken("access", faults[0])]
    if code in _ABOUT_WEBMCP:
        return [*links, _broken("WebMCP", faults[0])]
    links.append(working)
    if names:
        links.append(Link("tools", True, f"{len(names)}: {shorten(', '.join(names), 300)}"))
    return links + [
        _broken("origin trial" if each.code.startswith("trial") else "tools", each) for each in faults
    ]
