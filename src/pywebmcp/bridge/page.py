"""A tab, as a user of the bridge sees it."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from pywebmcp.bridge.approval import Confirm
from pywebmcp.bridge.calling import Caller
from pywebmcp.bridge.inspection import gather_facts
from pywebmcp.bridge.resuming import Action
from pywebmcp.bridge.tracker import Tracker
from pywebmcp.browser.tab import NOT_ALLOWED
from pywebmcp.core.acts import ACT_TOOL, Act
from pywebmcp.core.diagnosis import UNRESPONSIVE, Diagnosis, explain_empty, faults
from pywebmcp.core.errors import CallError, PageError
from pywebmcp.core.origins import BLANK, origin_of
from pywebmcp.core.outcome import Dialog, Outcome, Refusal
from pywebmcp.core.tools import Changes, Tool

if TYPE_CHECKING:
    from pywebmcp.bridge.browser import Browser


class ToolList(list[Tool]):
    """A page's tools. When there are none, `diagnosis` says why."""

    diagnosis: Diagnosis | None = None

    def __repr__(self) -> str:
        return f"<no tools: {self.diagnosis}>" if self.diagnosis else super().__repr__()


class Page:
    """One tab. It stays the same object as the tab goes from page to page."""

    def __init__(self, browser: Browser, id: str, tracker: Tracker) -> None:
        self._browser = browser
        self._id = id
        self._tracker = tracker
        self._tab = tracker.tab
        self._opened = BLANK
        self._called = False
        self._shown_at: object = None
        self._caller = Caller(browser, tracker)

    def __repr__(self) -> str:
        return f"<Page {self.id} {self.url}>"

    @property
    def id(self) -> str:
        """A short name for the tab, such as `t1`."""
        return self._id

    @property
    def url(self) -> str:
        address, mark, query = self._tab.url.partition("?")
        return address + mark + self._browser.secrets.hide(query)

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
        dialog, hide = self._tab.dialog, self._browser.secrets.hide
        return dialog and replace(dialog, message=hide(dialog.message), default=hide(dialog.default))

    @property
    def dialog_id(self) -> str | None:
        return self._tracker.dialog_id

    @property
    def known_tools(self) -> list[Tool]:
        """The tools as last read, without asking the page."""
        return [entry.tool for entry in self._tracker.registry.entries.values()]

    @property
    def busy(self) -> bool:
        """Whether a call in this tab is not over."""
        return bool(self._tracker.flights.active)

    @property
    def borrowed(self) -> bool:
        """Whether the person opened this tab. Closing then only lets go of it."""
        return self._tab.borrowed

    def can_resume(self, call_id: str) -> bool:
        return self._caller.knows(call_id)

    async def goto(self, url: str) -> None:
        """Go to a URL. Returns when the page has loaded, or when a dialog holds it up."""
        url, tab, tracker = self._browser.permitted(url), self._tab, self._tracker
        await self._caller.keep_results()
        self._require_open()
        if tab.dialog:
            tab.answer_dialog(accept=False)
        self._called = False
        self._opened, navigation = url, tab.navigate(url)
        await tracker.pulse.until(
            lambda: tab.loads.of(tab.id) is not navigation or tab.dialog, tracker.load_timeout
        )
        self._require_open()
        if tab.loads.of(tab.id) is navigation and not tab.dialog:
            tab.stop_loading()
            if not navigation.committed:
                raise PageError(f"{url} did not answer within {tracker.load_timeout:g} s. Is the site up?")
        if navigation.error == NOT_ALLOWED:
            raise self._browser.forbidden(origin_of(navigation.url))
        if navigation.error or tab.gone:
            raise PageError(
                f"{url} could not be opened: {navigation.error or 'the tab crashed'}. "
                "Check the URL, and that the site is up."
            )
        if not (navigation.committed or tab.dialog):
            raise PageError(f"{url} gave no page to show: it may be a download. Check the URL.")
        await tracker.catch_up()
        tracker.registry.report()

    async def tools(self) -> ToolList:
        """The tools of the page and its frames, the page's own first."""
        self._require_open()
        tracker = self._tracker
        if self._called:  # a polyfill can tell of a call's changes to its forms after the call has ended
            self._called = False
            tracker.discovery.invalidate_all()
        await tracker.catch_up()
        if not tracker.registry.entries and self.url != BLANK:
            await tracker.discovery.await_any()
        tracker.registry.report()
        tools = ToolList(self.known_tools)
        if not tools:
            tools.diagnosis = await self._explain_empty()
        return tools

    async def tool(self, name: str) -> Tool | None:
        """The tool of that name, after the same short wait for its registration as in a call."""
        await self._tracker.await_name(name)
        return next((tool for tool in self.known_tools if tool.name == name), None)

    async def refresh(self) -> None:
        """Bring `known_tools` up to date."""
        await self._tracker.discovery.refresh()

    async def changes(self) -> Changes | None:
        """How the tools differ from those last given by `tools`, `changes` or an outcome."""
        await self.refresh()
        return self._tracker.registry.report()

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
        input = dict(input) if isinstance(input, Mapping) else {} if input is None else input
        if log := self._browser.log:
            await self._tracker.catch_up()
            if entry := self._tracker.registry.entries.get(name):
                log.learn(entry.registration)
            log.write(
                "call", tab=self.id, url=self.url, tool=name, origin=entry and entry.tool.origin, input=input
            )
        timeout = timeout or self._browser.settings.timeout
        return await self._report(name, self._caller.call(name, input, origin, timeout, wait, confirm))

    async def read(self, query: str = "", *, offset: int = 0, screenshot: bool = False) -> Outcome:
        """The page's outline as `output`, from line `offset`, or only its lines with the words of `query`.

        With `screenshot`, `images` holds a picture of what is in view instead.
        """
        return await self._report("read_page", self._caller.actor.read(query, offset, screenshot))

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
        if log := self._browser.log:  # never the text: nobody knows yet whether it is a password
            log.write("act", tab=self.id, url=self.url, action=str(action))
        return await self._report(ACT_TOOL, self._caller.actor.act(action, ref, text, wait, confirm))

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
        if log := self._browser.log:
            log.write("resume", tab=self.id, call_id=call_id, action=action)
        wait = self._browser.settings.timeout if wait is None else wait
        return await self._report(None, self._caller.resume(call_id, action, text, wait, confirm))

    async def diagnose(self) -> list[Diagnosis]:
        """All that keeps tools from this page, the earliest link of the chain first."""
        tools = await self.tools()
        if tools.diagnosis:
            return [tools.diagnosis]
        facts = await gather_facts(self._tab, 0)
        return list(faults(facts, datetime.now(UTC), empty=False)) if facts else [UNRESPONSIVE]

    async def close(self) -> None:
        self._tab.close()
        await self._tracker.pulse.until(lambda: self.closed, self._tracker.load_timeout)

    def _require_open(self) -> None:
        if self.closed:
            what = "The tab is closed" if self._tab.gone == "tab_closed" else "The browser has gone"
            raise PageError(f"{what}. Open the page again.", str(self._tab.gone))

    async def _explain_empty(self) -> Diagnosis:
        if self.dialog:
            return Diagnosis(
                "dialog_open", "A dialog blocks the page.", "Answer the dialog, then list again."
            )
        if self._tab.gone:
            return Diagnosis(self._tab.gone, "The tab has crashed or closed.", "Open the page again.")
        if self.url == BLANK:
            return Diagnosis("blank", "The tab is blank.", "Open a page in it.")
        facts = await gather_facts(self._tab, self._tracker.registry.hidden)
        advice = self._browser.how_to_sign_in(self._opened)
        diagnosis = explain_empty(facts, datetime.now(UTC), advice) if facts else UNRESPONSIVE
        # Once for each page, so that an agent that keeps listing does not keep taking the focus.
        if diagnosis.code == "sign_in_required" and self._shown_at is not self._tab.arrival:
            self._hand_over()
        return diagnosis

    def _hand_over(self) -> None:
        self._shown_at = self._tab.arrival
        self._browser.hand_over(self._tab)

    async def _report(self, tool: str | None, work: Awaitable[Outcome]) -> Outcome:
        """Add where the tab now is and what changed there, and raise what is an error."""
        log = self._browser.log
        try:
            outcome = await work
        except Refusal as refusal:
            outcome = refusal.outcome
        except asyncio.CancelledError:
            if log:
                log.write("outcome", tab=self.id, tool=tool, status="unknown", reason="cancelled")
            raise
        self._called = True
        page = self._browser.page(outcome.new_tab) if outcome.new_tab else self
        tracker = page._tracker
        # A call that was cut short must not wait for the page that held it up.
        if not tracker.discovery.is_current and outcome.reason not in ("timeout", "cancelled", "running"):
            await (tracker.discovery.refresh() if tracker.loading else tracker.discovery.settle())
        outcome.url, outcome.changes = page.url, tracker.registry.report()
        if outcome.dialog:
            outcome.dialog = replace(
                outcome.dialog, message=self._browser.secrets.hide(outcome.dialog.message)
            )
        if page.dialog and not outcome.call_id:
            outcome.dialog, outcome.call_id = page.dialog, page.dialog_id
        if outcome.reason in ("no_such_tool", "tool_removed") and not tracker.registry.entries:
            outcome.diagnosis = await self._explain_empty()
            outcome.cause += f" {outcome.diagnosis.cause}"
            outcome.advice = outcome.diagnosis.remedy
        if outcome.reason == "sign_in_required":
            page._hand_over()
            outcome.advice = f"{self._browser.how_to_sign_in(page._opened)} {outcome.advice}"
        outcome.notices += self._browser.take_notices()
        if log:
            shown = outcome.as_json()
            log.write("outcome", tab=self.id, tool=tool, **{key: shown.get(key) for key in _LOGGED})
        if outcome.is_error:
            raise CallError(outcome)
        return outcome


_LOGGED = ("status", "reason", "url", "http_status", "call_id", "error", "output")
