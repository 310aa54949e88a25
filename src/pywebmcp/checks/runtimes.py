"""The checked pages once more, under the polyfill if they were native, and the reverse."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator

from pywebmcp.bridge.page import Page
from pywebmcp.checks.contracts import Contract
from pywebmcp.checks.crawl import Frontier
from pywebmcp.checks.rules import Finding, Place, finding
from pywebmcp.checks.visits import AT_ONCE, Fence, Visits
from pywebmcp.core.errors import PageError

RUNTIME_RULES = frozenset({"page-native-only", "page-polyfill-only"})


async def compare_runtimes(
    visits: Visits, start: str, pages: Contract, frontier: Frontier
) -> tuple[list[Finding], list[str]]:
    """The findings, and what was skipped. The first page is opened by `start`, which may sign in."""
    found, skipped, turn = list[Finding](), list[str](), asyncio.Semaphore(AT_ONCE)

    async def again(url: str, path: str, fence: Fence | None) -> None:
        async with turn:
            try:
                if page := await visits.open(url, fence):
                    first, now = set(pages[path]), await _names(page, set(pages[path]))
                    sides = (now, first) if visits.browser.settings.native else (first, now)
                    found.extend(_differences(frontier.origin + path, *sides))
                    if fence:
                        await page.close()
            except PageError as error:
                skipped.append(f"{path} was not compared under the other runtime. {error}")

    for path in list(pages)[:1]:
        await again(start, path, None)
    await asyncio.gather(*(again(frontier.origin + path, path, frontier.permits) for path in list(pages)[1:]))
    await visits.leave()
    return found, skipped


async def _names(page: Page, expected: set[str]) -> set[str]:
    for name in expected - {each.name for each in page.known_tools}:
        if not await page.tool(name):  # one wait is enough for all that are late
            break
    return {each.name for each in page.known_tools}


def _differences(url: str, native: set[str], polyfilled: set[str]) -> Iterator[Finding]:
    for name in sorted(native - polyfilled):
        yield finding("page-native-only", Place(url, name), "It is missing under the polyfill.")
    for name in sorted(polyfilled - native):
        yield finding("page-polyfill-only", Place(url, name), "It is missing under native WebMCP.")
