"""A whole check: the pages, then the probes, then the same pages under the other runtime."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace

from pywebmcp.bridge.audit import Audit, audit_page
from pywebmcp.bridge.browser import Browser
from pywebmcp.bridge.inspection import is_polyfilled
from pywebmcp.bridge.page import Page
from pywebmcp.bridge.probing import dismiss_dialogs, frames_of, guard, probeable
from pywebmcp.bridge.settings import Settings
from pywebmcp.checks.contracts import Contract, compare, terms, tool_changes
from pywebmcp.checks.crawl import Frontier, path_of
from pywebmcp.checks.lint import lint
from pywebmcp.checks.probes import judge_blocked, probe_tool
from pywebmcp.checks.rules import DEFAULT_RULES, Finding, Place, finding, quote, tidy
from pywebmcp.checks.traffic import Traffic, parse_allowances
from pywebmcp.core.errors import ConfigError, PageError
from pywebmcp.core.origins import BLANK, origin_of
from pywebmcp.core.tools import Tool

_AT_ONCE = 4
_PROBE_TIMEOUT = 10.0
_FOR_LAST_REQUESTS = 0.2
_MODE_RULES = frozenset({"page-native-only", "page-polyfill-only"})


@dataclass(frozen=True, slots=True)
class Plan:
    rules: frozenset[str] = DEFAULT_RULES
    probe: bool | None = None
    """None means yes, unless the browser may be signed in."""
    allow: Sequence[str] = ()
    max_probes: int = 50
    crawl: bool = False
    max_pages: int = 20
    exclude: Sequence[str] = ()
    settle: float = 0
    contract: Contract | None = None


@dataclass(slots=True)
class Report:
    url: str
    pages: Contract = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    probed: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """What was not checked, and why."""

    @property
    def tool_count(self) -> int:
        return len({name for tools in self.pages.values() for name in tools})


async def check(
    settings: Settings, url: str, plan: Plan, progress: Callable[[str], None] = lambda text: None
) -> Report:
    """Raises `PageError` if the first page cannot be checked."""
    if plan.probe and settings.connect:
        raise ConfigError(
            "Probes block writing requests in the whole browser, so they do not run in an attached one. "
            "Sign in with `webmcp login URL --profile NAME`, then check with that --profile."
        )
    return await _Check(settings, url, plan, progress).run()


class _Check:
    def __init__(self, settings: Settings, url: str, plan: Plan, progress: Callable[[str], None]) -> None:
        self._settings, self._url, self._plan, self._progress = settings, url, plan, progress
        self._signed_in = bool(settings.profile or settings.connect)
        self._probing = not self._signed_in if plan.probe is None else plan.probe
        self._traffic = Traffic(parse_allowances(plan.allow))
        self._report = Report(url)
        self._found: list[Finding] = []
        self._frontier = Frontier(url, plan.exclude)
        self._targets: dict[str, tuple[Page, Tool, str]] = {}
        self._polyfilled = False

    async def run(self) -> Report:
        report, plan = self._report, self._plan
        async with AsyncExitStack() as stack:
            browser = await stack.enter_async_context(Browser(self._settings))
            if not self._signed_in:  # its end stops its service workers, while the guard still stands
                browser = await stack.enter_async_context(browser.new_context())
            stack.push_async_callback(self._leave, browser)
            await self._look(browser)
            await self._probe(browser)
            report.skipped += browser.take_notices()
        self._found += judge_blocked(await self._traffic.take(), self._traffic, Place(report.url))
        if plan.rules & _MODE_RULES:
            await self._compare_runtimes()
        self._found += self._drift()
        if plan.contract is not None:
            self._found += compare(plan.contract, report.pages, self._frontier.origin)
        empty = [each for each in self._found if each.id == "page-no-tools"]
        found = [each for each in self._found if each.id != "page-no-tools"]
        report.findings = tidy(found + ([] if report.tool_count else empty[:1]), plan.rules)
        return report

    async def _open(self, browser: Browser, url: str, *, fenced: bool) -> Page | None:
        """A `fenced` tab keeps within the crawl's bounds. None if it tried to leave them."""
        page = await browser.open(BLANK)
        top = frames_of(page)[0]
        if fenced or self._probing:  # each time, since a browser that has crashed is started anew
            await guard(browser, self._traffic, documents_only=not self._probing)
        if fenced:
            self._traffic.fences[top] = self._frontier.permits
        try:
            await page.goto(url)
            await dismiss_dialogs(page)
            await asyncio.sleep(self._plan.settle)
            diagnosis = (await page.tools()).diagnosis if (page.http_status or 200) < 400 else None
            if (page.http_status or 200) >= 400 and not page.known_tools:
                raise PageError(
                    f"{page.url} answered with HTTP {page.http_status}. Check the URL and rights."
                )
            if diagnosis and diagnosis.code == "sign_in_required" and not fenced:
                raise PageError(str(diagnosis), diagnosis.code)
        except PageError:
            await page.close()
            if top in self._traffic.strayed:
                return None
            raise
        return page

    async def _look(self, browser: Browser) -> None:
        plan, report = self._plan, self._report
        page = await self._open(browser, self._url, fenced=False)
        assert page is not None
        report.url, self._polyfilled = page.url, await is_polyfilled(page)
        frontier = self._frontier = Frontier(page.url, plan.exclude)
        self._traffic.origin = frontier.origin
        frontier.add_paths(path for path in plan.contract or () if path != path_of(page.url))
        left = max(plan.max_pages - 1, len(frontier.waiting))
        await self._take(page, await audit_page(page))
        while batch := [
            frontier.waiting.popleft() for _ in range(min(_AT_ONCE, left, len(frontier.waiting)))
        ]:
            left -= len(batch)
            for visit in await asyncio.gather(*(self._visit(browser, url) for url in batch)):
                if visit:
                    await self._take(*visit)
        if frontier.waiting:
            report.skipped.append(f"{len(frontier.waiting):,} more pages were found. Raise --max-pages.")

    async def _visit(self, browser: Browser, url: str) -> tuple[Page, Audit] | None:
        try:
            page = await self._open(browser, url, fenced=True)
            return (page, await audit_page(page)) if page else None
        except PageError as error:
            self._found.append(finding("page-unreachable", Place(url), str(error)))
            return None

    async def _take(self, page: Page, audit: Audit) -> None:
        """Judge a page. Its tab stays open if it has tools to probe."""
        pages, origin, wanted = self._report.pages, self._frontier.origin, len(self._targets)
        tools = {offer.tool.name: offer.tool for offer in audit.offers}
        if origin_of(audit.url) == origin and path_of(audit.url) not in pages:
            pages[path_of(audit.url)] = terms(list(tools.values()), origin)
            self._found += lint(audit)
            if self._plan.crawl:
                self._frontier.add(link for frame in audit.frames if frame.top for link in frame.links)
                self._progress(f"Page {len(pages)} of at most {self._plan.max_pages}: {audit.url}")
            for name in probeable(page):
                if name in tools:
                    self._targets.setdefault(name, (page, tools[name], audit.url))
        if not (self._probing and wanted < min(len(self._targets), self._plan.max_probes)):
            await page.close()

    async def _probe(self, browser: Browser) -> None:
        report, limit = self._report, self._plan.max_probes
        if not self._probing:
            if self._targets and self._plan.probe is None:
                how = "" if self._settings.connect else " --probe calls the read-only ones."
                report.skipped.append(f"No tool was called, since this browser may be signed in.{how}")
            return
        if len(self._targets) > limit:
            report.skipped.append(
                f"{len(self._targets) - limit:,} tools were not probed. Raise --max-probes."
            )
        self._traffic.probing = bool(self._targets)
        timeout, tabs = min(self._settings.timeout, _PROBE_TIMEOUT), browser.pages
        for page, tool, url in list(self._targets.values())[:limit]:
            self._progress(f"Probing {tool.name}")
            foreign = {frame for other in tabs if other is not page for frame in frames_of(other)}
            try:
                self._found += await probe_tool(
                    page, tool, Place(url, tool.name), self._traffic, foreign, timeout
                )
                report.probed.append(tool.name)
            except PageError as error:
                report.skipped.append(f"{quote(tool.name)} was not probed. {error}")

    async def _leave(self, browser: Browser) -> None:
        """A page may write as it unloads, so it unloads while the guard still stands."""
        for page in [] if self._settings.connect else browser.pages:
            await page.close()
        if self._traffic.probing:
            await asyncio.sleep(_FOR_LAST_REQUESTS)

    async def _compare_runtimes(self) -> None:
        settings, report = self._settings, self._report
        if settings.connect or (self._polyfilled and settings.native):
            report.skipped.append("Native and polyfilled WebMCP were not compared: only one is at hand.")
            return
        self._traffic, turn = Traffic([]), asyncio.Semaphore(_AT_ONCE)

        async def again(url: str, path: str, *, fenced: bool) -> None:
            async with turn:
                try:
                    if page := await self._open(browser, url, fenced=fenced):
                        for name in report.pages[path].keys() - {each.name for each in page.known_tools}:
                            if not await page.tool(name):  # one wait is enough for all that are late
                                break
                        self._found += self._differences(path, {each.name for each in page.known_tools})
                        if fenced:
                            await page.close()
                except PageError as error:
                    report.skipped.append(f"{path} was not compared under the other runtime. {error}")

        async with Browser(replace(settings, native=not settings.native)) as browser:
            for path in list(report.pages)[:1]:  # by the URL as given, which may sign in
                await again(self._url, path, fenced=False)
            rest = list(report.pages)[1:]
            await asyncio.gather(*(again(self._frontier.origin + path, path, fenced=True) for path in rest))
            await self._leave(browser)

    def _differences(self, path: str, other: set[str]) -> Iterator[Finding]:
        url, first = self._frontier.origin + path, set(self._report.pages[path])
        native, polyfilled = (first, other) if self._settings.native else (other, first)
        for name in sorted(native - polyfilled):
            yield finding("page-native-only", Place(url, name), "It is missing under the polyfill.")
        for name in sorted(polyfilled - native):
            yield finding("page-polyfill-only", Place(url, name), "It is missing under native WebMCP.")

    def _drift(self) -> Iterator[Finding]:
        """A form is left out, since its choices follow its page."""
        pages, first = self._report.pages, dict[str, str]()
        for path, tools in pages.items():
            for name, tool in tools.items():
                other = pages[first.setdefault(name, path)][name]
                changes = [*tool_changes(other, tool), *tool_changes(tool, other)]
                if "form" not in tool and any(change.breaking for change in changes):
                    reason = f"It differs from the tool of that name on {quote(first[name])}."
                    yield finding("page-drift", Place(self._frontier.origin + path, name), reason)
