"""The run of a check: the pages, then the probes, then the same pages under the other runtime."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace

from pywebmcp.bridge.browser import Browser
from pywebmcp.bridge.instrumentation import (
    SocketGuard,
    dismiss_dialogs,
    frames_of,
    guard,
    guard_sockets,
    probeable,
)
from pywebmcp.bridge.page import Page
from pywebmcp.bridge.page_facts import is_polyfilled
from pywebmcp.bridge.scan import Audit, audit_page
from pywebmcp.bridge.settings import Settings
from pywebmcp.checks.contracts import Contract, compare, terms, tool_changes
from pywebmcp.checks.crawl import Frontier, path_of
from pywebmcp.checks.lint import lint
from pywebmcp.checks.probes import Probe, Traffic, judge_blocked, parse_allowances
from pywebmcp.checks.rules import DEFAULT_RULES, Finding, Place, finding, public, quote, tidy
from pywebmcp.core.errors import ConfigError, PageError
from pywebmcp.core.origins import BLANK, origin_of
from pywebmcp.core.reasons import Reason
from pywebmcp.core.secrets import MASK
from pywebmcp.core.tools import Tool

_PROBE_TIMEOUT = 10.0
_SHOWN_LINKS = 20
_PARALLEL_PAGES = 4
_UNLOAD_DELAY = 0.2
_RUNTIME_RULES = frozenset({"page-native-only", "page-polyfill-only"})

UrlFilter = Callable[[str], bool]


@dataclass(frozen=True, slots=True)
class Plan:
    """The options of a check."""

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
    include: Sequence[str] = ()
    """Paths to crawl although their links are not plainly navigation."""


@dataclass(slots=True)
class Report:
    """The result of a check."""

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
    """Check a site. Raises `PageError` if the first page cannot be checked."""
    if plan.probe and settings.connect:
        raise ConfigError(
            "Probes block writing requests in the whole browser, so they do not run in an attached one. "
            "Sign in with `webmcp login URL --storage-state FILE`, then check with that --storage-state."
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
        self._read_only: set[str] = set()
        self._polyfilled = False

    async def run(self) -> Report:
        report, plan = self._report, self._plan
        await self._browse()
        self._found += judge_blocked(await self._traffic.take(), self._traffic, Place(report.url))
        self._found += self._drift()
        report.url, report.skipped = public(report.url), list(map(public, report.skipped))
        report.pages = {public(path): tools for path, tools in report.pages.items()}
        if plan.contract is not None:
            self._compare_contract({public(path): tools for path, tools in plan.contract.items()})
        empty = [each for each in self._found if each.id == "page-no-tools"]
        found = [each for each in self._found if each.id != "page-no-tools"]
        report.findings = tidy(found + ([] if report.tool_count else empty[:1]), plan.rules)
        return report

    async def _browse(self) -> None:
        """Visit, probe and compare. The two browsers overlap in time, unless they share a profile."""
        compares = bool(self._plan.rules & _RUNTIME_RULES)
        other = Browser(replace(self._settings, native=not self._settings.native))
        async with AsyncExitStack() as stack:
            stack.push_async_callback(other.close)
            first = await stack.enter_async_context(AsyncExitStack())
            opener = await self._start(first)
            if compares and not self._signed_in:  # no page yet: a second sign-in could end the first
                stack.push_async_callback(asyncio.wait, [asyncio.gather(other, return_exceptions=True)])
            await self._look(opener)
            await self._probe(opener)
            self._report.skipped += opener.browser.take_notices()
            ending = asyncio.ensure_future(first.aclose())
            try:
                if self._signed_in:
                    await ending
                if compares:
                    await self._compare_runtimes(other)
            finally:
                await ending

    async def _start(self, stack: AsyncExitStack) -> PageOpener:
        browser = await stack.enter_async_context(Browser(self._settings))
        if not self._signed_in:  # its end stops its service workers, while requests are filtered
            browser = await stack.enter_async_context(browser.new_context())
        opener = PageOpener(browser, self._traffic, self._plan.settle, for_probes=self._probing)
        stack.push_async_callback(opener.leave)
        return opener

    async def _look(self, opener: PageOpener) -> None:
        plan, report = self._plan, self._report
        page = await opener.open(self._url)
        assert page is not None
        report.url, self._polyfilled = page.url, await is_polyfilled(page.tab)
        frontier = self._frontier = Frontier(page.tab.url, plan.exclude, plan.include)
        self._traffic.origin = frontier.origin
        frontier.add_paths(
            path for path in plan.contract or () if path != path_of(page.tab.url) and MASK not in path
        )
        left = max(plan.max_pages - 1, len(frontier.waiting))
        await self._take(page, await audit_page(page))
        while batch := [
            frontier.waiting.popleft() for _ in range(min(_PARALLEL_PAGES, left, len(frontier.waiting)))
        ]:
            left -= len(batch)
            for visit in await asyncio.gather(*(self._visit(opener, url) for url in batch)):
                if visit:
                    await self._take(*visit)
        if frontier.waiting:
            report.skipped.append(f"{len(frontier.waiting):,} more pages were found. Raise --max-pages.")
        if left_out := frontier.left_out:
            more = f" and {len(left_out) - _SHOWN_LINKS:,} more" if len(left_out) > _SHOWN_LINKS else ""
            report.skipped.append(
                "These links were not followed, since they may change something: "
                f"{', '.join(map(quote, left_out[:_SHOWN_LINKS]))}{more}. "
                "If one only shows a page, give it with --include."
            )

    async def _visit(self, opener: PageOpener, url: str) -> tuple[Page, Audit] | None:
        try:
            page = await opener.open(url, self._frontier.permits)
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
                self._progress(f"Page {len(pages)} of at most {self._plan.max_pages}: {public(audit.url)}")
            self._read_only |= {name for name, tool in tools.items() if tool.hints.read_only}
            for name in probeable(page):
                if name in tools:
                    self._targets.setdefault(name, (page, tools[name], audit.url))
        if not (self._probing and wanted < min(len(self._targets), self._plan.max_probes)):
            await page.close()

    async def _probe(self, opener: PageOpener) -> None:
        report, limit = self._report, self._plan.max_probes
        if not self._probing:
            if self._targets and self._plan.probe is None:
                how = "" if self._settings.connect else " --probe calls the read-only ones."
                report.skipped.append(f"No tool was called, since this browser may be signed in.{how}")
            return
        if barred := sorted(self._read_only - self._targets.keys()):
            report.skipped.append(
                f"These read-only tools were not probed: {quote(barred, 300)}. Each is from another origin "
                "or needs approval, as all do in a browser that drops the consequential hint."
            )
        if len(self._targets) > limit:
            report.skipped.append(
                f"{len(self._targets) - limit:,} tools were not probed. Raise --max-probes."
            )
        if self._targets:
            await opener.start_probing()
        timeout, tabs = min(self._settings.timeout, _PROBE_TIMEOUT), opener.browser.pages
        for page, tool, url in list(self._targets.values())[:limit]:
            self._progress(f"Probing {tool.name}")
            foreign = {frame for other in tabs if other is not page for frame in frames_of(other)}
            try:
                probe = Probe(page, tool, Place(url, tool.name), self._traffic, foreign, timeout)
                self._found += await probe.findings()
                report.probed.append(tool.name)
            except PageError as error:
                report.skipped.append(f"{quote(tool.name)} was not probed. {error}")

    async def _compare_runtimes(self, other: Browser) -> None:
        settings, report = self._settings, self._report
        if settings.connect or (self._polyfilled and settings.native):
            report.skipped.append("Native and polyfilled WebMCP were not compared: only one is at hand.")
            return
        opener = PageOpener(other, Traffic([]), self._plan.settle, for_probes=False)
        frontier, slots = self._frontier, asyncio.Semaphore(_PARALLEL_PAGES)

        async def reopen(url: str, path: str, permits: UrlFilter | None) -> None:
            async with slots:
                try:
                    if page := await opener.open(url, permits):
                        await self._compare_names(page, path)
                        if permits:
                            await page.close()
                except PageError as error:
                    report.skipped.append(f"{path} was not compared under the other runtime. {error}")

        paths = list(report.pages)
        if paths:
            await reopen(self._url, paths[0], None)  # by the URL that was given, which may sign in
        await asyncio.gather(*(reopen(frontier.origin + path, path, frontier.permits) for path in paths[1:]))
        await opener.leave()

    async def _compare_names(self, page: Page, path: str) -> None:
        first, url = set(self._report.pages[path]), self._frontier.origin + path
        for name in first - {each.name for each in page.known_tools}:
            if not await page.tool(name):  # one wait is enough for all that are late
                break
        now = {each.name for each in page.known_tools}
        native, polyfilled = (first, now) if self._settings.native else (now, first)
        for rule, names, runtime in (
            ("page-native-only", native - polyfilled, "the polyfill"),
            ("page-polyfill-only", polyfilled - native, "native WebMCP"),
        ):
            for name in sorted(names):
                self._found.append(finding(rule, Place(url, name), f"It is missing under {runtime}."))

    def _compare_contract(self, saved: Contract) -> None:
        report = self._report
        for path in [path for path in saved if MASK in path and path not in report.pages]:
            del saved[path]
            report.skipped.append(f"{path} was not compared: its URL needs a secret. Start there, or crawl.")
        self._found += compare(saved, report.pages, self._frontier.origin)

    def _drift(self) -> Iterator[Finding]:
        """Findings for tools that differ between pages. A form may, since its choices follow its page."""
        pages, first = self._report.pages, dict[str, str]()
        for path, tools in pages.items():
            for name, tool in tools.items():
                other = pages[first.setdefault(name, path)][name]
                changes = [*tool_changes(other, tool), *tool_changes(tool, other)]
                if "form" not in tool and any(change.breaking for change in changes):
                    reason = f"It differs from the tool of that name on {quote(first[name])}."
                    yield finding("page-drift", Place(self._frontier.origin + path, name), reason)


class PageOpener:
    """The opener of a check's pages. With `for_probes`, it watches all that they send from the start."""

    def __init__(self, browser: Browser, traffic: Traffic, settle: float, *, for_probes: bool) -> None:
        self.browser = browser
        self._traffic = traffic
        self._settle = settle
        self._for_probes = for_probes
        self._sockets = SocketGuard(traffic) if for_probes and not traffic.allows_sockets else None

    async def open(self, url: str, permits: UrlFilter | None = None) -> Page | None:
        """A loaded page, or None if it tried to go to a URL that `permits` refuses."""
        page = await self.browser.open(BLANK)
        top = frames_of(page)[0]
        # Each time, since a browser that has crashed is started anew.
        if permits or self._for_probes:
            await guard(
                self.browser, self._traffic, self._traffic.on_tool_list, documents_only=not self._for_probes
            )
        if self._sockets:
            await guard_sockets(page, self._sockets)
        if permits:
            self._traffic.url_filters[top] = permits
        try:
            await page.goto(url)
            await dismiss_dialogs(page)
            await asyncio.sleep(self._settle)
            diagnosis = (await page.tools()).diagnosis if (page.http_status or 200) < 400 else None
            if (page.http_status or 200) >= 400 and not page.known_tools:
                raise PageError(
                    f"{page.url} answered with HTTP {page.http_status}. Check the URL and rights."
                )
            if diagnosis and diagnosis.code == "sign_in_required" and not permits:
                raise PageError(str(diagnosis), Reason.SIGN_IN_REQUIRED)
        except PageError:
            await page.close()
            if top in self._traffic.redirected:
                return None
            raise
        return page

    async def start_probing(self) -> None:
        self._traffic.probing = True
        if self._sockets:
            await self._sockets.hold()

    async def leave(self) -> None:
        """Close the pages while requests are still filtered, since a page may write as it unloads."""
        if not self.browser.settings.connect:
            await asyncio.gather(*(page.close() for page in self.browser.pages))
        if self._traffic.probing:
            await asyncio.sleep(_UNLOAD_DELAY)
