"""A tab, as a user of the bridge sees it."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from pywebmcp.bridge.approval import Confirm
from pywebmcp.bridge.calls.deadline import Deadline
from pywebmcp.bridge.calls.manager import Caller
from pywebmcp.bridge.goto import Stuck, navigate
from pywebmcp.bridge.page_facts import gather_facts
from pywebmcp.bridge.reporting import Reporter, dialog_without_secrets
from pywebmcp.bridge.resuming import Action
from pywebmcp.bridge.tracker import Tracker
from pywebmcp.browser.network import NOT_ALLOWED
from pywebmcp.core.actions import ACT_TOOL, READ_TOOL, Act
from pywebmcp.core.diagnosis import NO_TOOLS, STILL_STARTING, UNRESPONSIVE, Diagnosis, faults
from pywebmcp.core.errors import PageError
from pywebmcp.core.load_errors import PROXY_SIGN_IN, network_error, no_answer, proxy_sign_in, stuck_page
from pywebmcp.core.origins import BLANK, origin_of
from pywebmcp.core.outcome import Dialog, Outcome
from pywebmcp.core.tools import Changes, Tool

if TYPE_CHECKING:
    from pywebmcp.bridge.browser import Browser

_REPLACED = (
    "The last page in the tab did not respond, so a new tab took its place, with the same id. "
    "The tab's history and sessionStorage are gone."
)


class ToolList(list[Tool]):
    """A page's tools. When there are none, `diagnosis` says why."""

    diagnosis: Diagnosis | None = None

    def __repr__(self) -> str:
        return f"<no tools: {self.diagnosis}>" if self.diagnosis else super().__repr__()


class Page:
    """One tab. It stays the same object as the tab goes from page to page.

    Users may rely on the members that `pywebmcp.Page` has too. The rest serve this package.
    """

    def __init__(self, browser: Browser, id: str, tracker: Tracker) -> None:
        self.browser = browser
        self._id = id
        self._drive(tracker)

    def _drive(self, tracker: Tracker) -> None:
        self.tracker = tracker
        self._tab = tracker.tab
        self.caller = Caller(self.browser, tracker)
        self.reporter = Reporter(self)

    def __repr__(self) -> str:
        return f"<Page {self.id} {self.url}>"

    @property
    def id(self) -> str:
        """A short name for the tab, such as `t1`."""
        return self._id

    @property
    def url(self) -> str:
        """With the secrets in its query masked."""
        return self.browser.secrets.url(self._tab.url)

    @property
    def real_url(self) -> str:
        """For opening the page again. It is never shown."""
        return self._tab.url

    @property
    def http_status(self) -> int | None:
        """The status with which the current page arrived."""
        return self._tab.arrival.http_status

    @property
    def closed(self) -> bool:
        return self._tab.gone in ("tab_closed", "browser_lost")

    @property
    def dialog(self) -> Dialog | None:
        """The dialog that blocks the tab. Pass `dialog_id` to `resume` to answer it."""
        dialog = self._tab.dialog
        return dialog and dialog_without_secrets(dialog, self.browser.secrets)

    @property
    def dialog_id(self) -> str | None:
        return self.tracker.dialog_id

    @property
    def known_tools(self) -> list[Tool]:
        """The tools as last read, without asking the page."""
        return [entry.tool for entry in self.tracker.registry.entries.values()]

    @property
    def busy(self) -> bool:
        """Whether a call in this tab is not over."""
        return bool(self.tracker.flights.active)

    @property
    def borrowed(self) -> bool:
        """Whether the person opened this tab. Closing then only lets go of it."""
        return self._tab.borrowed

    def can_resume(self, call_id: str) -> bool:
        return self.caller.knows(call_id)

    async def goto(self, url: str) -> None:
        """Go to a URL. Returns when the page has loaded, or when a dialog holds it up.

        If the page that is in the tab does not respond, its script is stopped or the tab is replaced.
        """
        url = self.browser.permitted(self.real_url if url == self.url else url)
        await self.caller.keep_results()
        self._require_open()
        try:
            await self._goto(url)
        except Stuck:
            if self.borrowed:
                raise stuck_page(url) from None
            await self._replace_tab()
            try:
                await self._goto(url)
            except Stuck:
                raise stuck_page(url) from None

    async def _goto(self, url: str) -> None:
        tab, tracker = self._tab, self.tracker
        self.reporter.called, self.reporter.opened = False, url
        load = await navigate(tracker, url, self.browser._notify)
        navigation = load.navigation
        self._require_open()
        if tab.navigations.of(tab.id) is navigation and not tab.dialog:
            tab.stop_loading()
            if not navigation.committed:
                raise no_answer(url, tracker.load_timeout, sent=load.sent)
        if navigation.error == NOT_ALLOWED:
            raise self.browser.forbidden(origin_of(navigation.url))
        if navigation.http_status == PROXY_SIGN_IN:
            raise proxy_sign_in(url, load.address)
        if navigation.error:
            raise network_error(url, navigation.error)
        if tab.gone:
            raise PageError(f"{url} could not be opened: the tab crashed. Open it again.")
        if not (navigation.committed or tab.dialog):
            raise PageError(f"{url} gave no page to show: it may be a download. Check the URL.")
        await tracker.catch_up()
        tracker.registry.report()

    async def _replace_tab(self) -> None:
        """Trade tabs with a new page, and close that page."""
        browser = self.browser
        # Not `browser.open`: the number of tabs stays the same, so no limit on it applies.
        new = browser.tracker_of((await (await browser.running()).new_tab(browser._context)).id)
        assert new is not None
        other, stuck, caller = browser.page_of(new), self.tracker, self.caller
        self._drive(new)
        other._drive(stuck)
        other.caller = caller  # `Browser.page_with_call` still finds how the last calls ended
        browser._pages = {page.tracker: page for page in browser._pages.values()}
        browser._ids |= {new.tab.id: self.id, stuck.tab.id: other.id}
        browser._notify(_REPLACED)
        await other.close()

    async def tools(self) -> ToolList:
        """The tools of the page and its frames, the page's own first."""
        self._require_open()
        tracker = self.tracker
        # a polyfill can tell of a call's changes to its forms after the call has ended
        if self.reporter.called:
            self.reporter.called = False
            tracker.discovery.invalidate_all()
        await tracker.catch_up()
        if not tracker.registry.entries and self.url != BLANK:
            await tracker.discovery.await_any()
        tracker.registry.report()
        tools = ToolList(self.known_tools)
        if not tools:
            tools.diagnosis = await self.reporter.explain_empty()
            if tools.diagnosis is NO_TOOLS and tracker.discovery.startup.unfinished:
                tools.diagnosis = STILL_STARTING
        return tools

    async def tool(self, name: str) -> Tool | None:
        """The tool of that name, after the same short wait for its registration as in a call."""
        await self.tracker.await_name(name)
        return next((tool for tool in self.known_tools if tool.name == name), None)

    async def refresh(self) -> None:
        """Bring `known_tools` up to date."""
        await self.tracker.discovery.refresh()

    async def changes(self) -> Changes | None:
        """How the tools differ from those last given by `tools`, `changes` or an outcome."""
        await self.refresh()
        return self.tracker.registry.report()

    async def call(
        self,
        name: str,
        input: Mapping[str, Any] | None = None,
        *,
        timeout: float | None = None,
        wait: float | None = None,
        origin: str | None = None,
        confirm: Confirm | None = None,
    ) -> Outcome:
        """Call a tool. Returns an outcome that is `ok` or `waiting`, and raises `CallError` for the rest.

        After `timeout` seconds the call is cancelled. After `wait` seconds it comes back as
        `waiting` and goes on. With `origin`, it is refused unless the tool belongs to that origin.
        """
        deadline = Deadline(timeout or self.browser.settings.timeout)
        input = dict(input) if isinstance(input, Mapping) else {} if input is None else input
        if log := self.browser.log:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.tracker.catch_up(), deadline.left)
            if entry := self.tracker.registry.entries.get(name):
                log.learn(entry.registration)
            log.write(
                "call", tab=self.id, url=self.url, tool=name, origin=entry and entry.tool.origin, input=input
            )
        call = self.caller.call(name, input, origin, deadline, wait, confirm)
        return await self.reporter.report(name, call, deadline)

    async def read(self, query: str = "", *, offset: int = 0, screenshot: bool = False) -> Outcome:
        """The page's outline as `output`, from line `offset`, or only its lines with the words of `query`.

        With `screenshot`, `images` holds a picture of what is in view instead.
        """
        return await self.reporter.report(READ_TOOL, self.caller.actor.read(query, offset, screenshot))

    async def act(
        self,
        action: Act,
        ref: str | None = None,
        text: str | None = None,
        *,
        wait: float | None = None,
        confirm: Confirm | None = None,
    ) -> Outcome:
        """Act on the element with a `ref` from `read`. Ends as `call` does, with what changed as `output`.

        `text` is what to type, the option to select, the key to press or the direction to scroll.
        """
        if log := self.browser.log:  # never the text: nobody knows yet whether it is a password
            if action == "type" and text:
                log.learn_typed(text)
            log.write("act", tab=self.id, url=self.url, action=str(action))
        deadline = Deadline(self.browser.settings.timeout)
        act = self.caller.actor.act(action, ref, text, wait, confirm, deadline)
        return await self.reporter.report(ACT_TOOL, act, deadline)

    async def resume(
        self,
        call_id: str,
        action: Action = "wait",
        *,
        text: str | None = None,
        wait: float | None = None,
        confirm: Confirm | None = None,
    ) -> Outcome:
        """Carry on a `waiting` call: wait for it, cancel it, or accept or dismiss its dialog.

        `text` answers a prompt. With no window, a filled form is submitted on the person's approval.
        """
        if action not in ("wait", "cancel", "accept", "dismiss"):
            raise ValueError(f"The action is {action!r}, and must be wait, cancel, accept or dismiss.")
        if log := self.browser.log:
            log.write("resume", tab=self.id, call_id=call_id, action=action)
        wait = self.browser.settings.timeout if wait is None else wait
        return await self.reporter.report(None, self.caller.resume(call_id, action, text, wait, confirm))

    async def diagnose(self) -> list[Diagnosis]:
        """All that keeps tools from this page, the earliest link of the chain first."""
        tools = await self.tools()
        if tools.diagnosis:
            return [tools.diagnosis]
        facts = await gather_facts(self._tab, 0)
        return list(faults(facts, datetime.now(UTC), empty=False)) if facts else [UNRESPONSIVE]

    async def close(self) -> None:
        self._tab.close()
        await self.tracker.condition.until(lambda: self.closed, self.tracker.load_timeout)

    def _require_open(self) -> None:
        if self.closed:
            what = "The tab is closed" if self._tab.gone == "tab_closed" else "The browser has gone"
            raise PageError(f"{what}. Open the page again.", str(self._tab.gone))
