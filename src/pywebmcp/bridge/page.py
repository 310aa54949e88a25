"""`Page`: one tab, as a user of the bridge sees it."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

from pywebmcp.bridge.actions.perform import Actions
from pywebmcp.bridge.adapter_watch import AdapterWatch
from pywebmcp.bridge.approval import Confirm
from pywebmcp.bridge.calls.manager import CallManager
from pywebmcp.bridge.calls.pending import Popup
from pywebmcp.bridge.context import BrowserContext
from pywebmcp.bridge.deadline import Deadline
from pywebmcp.bridge.denied_tools import remember_denied
from pywebmcp.bridge.discovery import Discovery
from pywebmcp.bridge.goto import Stuck, goto
from pywebmcp.bridge.page_facts import gather_facts, may_register
from pywebmcp.bridge.snapshots import Snapshots
from pywebmcp.browser.driver import Driver
from pywebmcp.browser.tab import Tab
from pywebmcp.core.actions import ACT_TOOL, READ_TOOL, SAVE_TOOL, GivenStep, ResumeAction, Step, checked_steps
from pywebmcp.core.diagnosis import (
    NO_TOOLS,
    NO_TOOLS_YET,
    STILL_STARTING,
    UNRESPONSIVE,
    explain_empty,
    faults,
)
from pywebmcp.core.errors import CallError, PageError
from pywebmcp.core.load_errors import error_page, stuck_page
from pywebmcp.core.origins import BLANK, OPAQUE, origin_of
from pywebmcp.core.outcome import Diagnosis, Dialog, Outcome, Refusal
from pywebmcp.core.reasons import Reason
from pywebmcp.core.tools import Changes, Json, Tool

if TYPE_CHECKING:
    from pywebmcp.bridge.person.recorder import PersonRecorder
    from pywebmcp.bridge.saving import SaveRequest

_LOGGED = ("status", "reason", "url", "http_status", "call_id", "error", "output")
_REPLAY_TIMEOUT = 40.0
_CUT_SHORT = (Reason.TIMEOUT, Reason.CANCELLED, Reason.RUNNING)
_BETWEEN_STEPS = (Reason.DIALOG_OPEN, Reason.DIALOG_ANSWERED)
_QUOTES_PAGE = (
    Reason.REJECTED,
    Reason.UNCONFIRMED,
    Reason.NOTHING_SENT,
    Reason.NOT_SUBMITTED,
    Reason.HTTP_ERROR,
)


class ToolList(list[Tool]):
    """A page's tools. When there are none, `diagnosis` says why."""

    diagnosis: Diagnosis | None = None

    def __repr__(self) -> str:
        return f"<no tools: {self.diagnosis}>" if self.diagnosis else super().__repr__()


class PageOptions(NamedTuple):
    """What a page needs from the browser that it is in."""

    context: BrowserContext
    driver: Driver
    adapters: AdapterWatch
    how_to_sign_in: Callable[[str], str]
    new_page: Callable[[], Awaitable[Page]]


class Page:
    """One browser tab. It stays the same object when the tab goes to another page.

    Users may rely on the members that `pywebmcp.Page` has too. The rest serve this package.
    """

    def __init__(self, id: str, tab: Tab, options: PageOptions) -> None:
        self._id = id
        self._options = options
        self.context = context = options.context
        self.tab = tab
        self.discovery = Discovery(context, tab)
        options.adapters.discoveries.add(self.discovery)
        call_type = partial(options.adapters.call_type, context)
        self.calls = CallManager(context, tab, self.discovery, call_type, headless=options.driver.headless)
        self._snapshots = Snapshots(context, tab, self.discovery)
        self._actions = Actions(context, tab, self.discovery, self.calls, self._snapshots)
        self.popups: dict[str, Page] = {}
        self._opened = BLANK
        """The URL that the user last gave, which advice may quote."""
        self._called = False
        """Whether a call has ended since the page was opened or listed."""
        self._shown_at: object = None

    def __repr__(self) -> str:
        return f"<Page {self.id} {self.url}>"

    @property
    def id(self) -> str:
        """A short name for the tab, such as `t1`."""
        return self._id

    @property
    def url(self) -> str:
        """The address of the current page. Secret values in its query are masked."""
        return self.context.secrets.url(self.tab.url)

    @property
    def http_status(self) -> int | None:
        """The HTTP status of the response that loaded the current page."""
        return self.tab.arrival.http_status

    @property
    def closed(self) -> bool:
        """Whether the tab was closed, or its browser has gone."""
        return self.tab.gone in (Reason.TAB_CLOSED, Reason.BROWSER_LOST)

    @property
    def dialog(self) -> Dialog | None:
        """The dialog that blocks the tab. Pass `dialog_id` to `resume` to answer it."""
        return self._masked(self.tab.dialog)

    @property
    def dialog_id(self) -> str | None:
        """The id of the open dialog, which `resume` takes as its `call_id`."""
        return self.tab.dialog_id

    @property
    def known_tools(self) -> list[Tool]:
        """The tools as last read, without asking the page."""
        return [entry.tool for entry in self.discovery.registry.entries.values()]

    @property
    def busy(self) -> bool:
        """Whether a call in this tab is not over."""
        return bool(self.calls.router.active)

    @property
    def headless(self) -> bool:
        return self._options.driver.headless

    def leads_to(self, page: Page) -> bool:
        """Whether it is that page, or opened it through one or more popups."""
        return page is self or any(popup.leads_to(page) for popup in self.popups.values())

    def adopt_popup(self, popup: Page) -> None:
        self.popups = {id: page for id, page in self.popups.items() if not page.closed} | {popup.id: popup}
        self.calls.router.adopt(Popup(popup.id, popup.tab, popup._snapshots))

    async def goto(self, url: str) -> None:
        """Go to a URL. Returns when the page has loaded, or when a dialog blocks the loading.

        If the page that is in the tab does not respond, its script is stopped or the tab is replaced.
        """
        url = self.context.permitted(self.tab.url if url == self.url else url)
        self._take_up_edits()
        self.calls.recording.restart()
        await self.calls.keep_results()
        self._opened, self._called = url, False
        for last in (self.tab.attached, True):  # the person's tab cannot be replaced
            self._require_open()
            try:
                await goto(self.context, self.tab, url)
                break
            except Stuck:
                if last:
                    raise stuck_page(url) from None
                await self._replace_tab()
            finally:
                self._require_open()
        await self.discovery.catch_up()
        self.discovery.registry.report()

    async def _replace_tab(self) -> None:
        """Trade tabs with a new page, and close that page."""
        other = await self._options.new_page()
        for part in ("tab", "discovery", "calls", "_snapshots", "_actions"):
            vars(self)[part], vars(other)[part] = vars(other)[part], vars(self)[part]
        self.context.add_notice(
            "The last page in the tab did not respond, so a new tab took its place, with the same id. "
            "The tab's history and sessionStorage are gone."
        )
        await other.close()

    async def tools(self) -> ToolList:
        """List the tools of the page, and then those of its frames."""
        return await self.list_tools(hears_changes=False)

    async def list_tools(self, *, hears_changes: bool) -> ToolList:
        """A caller who hears of later tools anyway waits for them only if the page gives a reason to."""
        self._require_open()
        self._take_up_edits()
        discovery = self.discovery
        if self._called:  # a polyfill can tell of a call's changes to its forms after the call has ended
            self._called = False
            discovery.invalidate_all()
        await discovery.catch_up()
        is_empty = not discovery.registry.entries and self.url != BLANK
        is_plain = is_empty and hears_changes and not await may_register(self.tab)
        if is_empty and not is_plain:
            await discovery.await_any()
        discovery.registry.report()
        tools = ToolList(self.known_tools)
        if not tools:
            tools.diagnosis = await self._explain_empty(search_files=not is_plain)
            if tools.diagnosis is NO_TOOLS and is_plain:
                tools.diagnosis = NO_TOOLS_YET
            elif tools.diagnosis is NO_TOOLS and self.tab.startup.unfinished:
                tools.diagnosis = STILL_STARTING
        return tools

    async def tool(self, name: str) -> Tool | None:
        """Return the tool with this name, or None. Like `call`, it waits briefly for a late tool."""
        self._take_up_edits()
        await self.discovery.await_name(name)
        return next((tool for tool in self.known_tools if tool.name == name), None)

    async def changes(self) -> Changes | None:
        """Return how the tools have changed since `tools`, `changes` or an outcome last reported them."""
        self._take_up_edits()
        await self.discovery.refresh()
        return self.discovery.registry.report()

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

        After `timeout` seconds, the call is cancelled. After `wait` seconds, this method returns `waiting`
        while the call keeps running; pass the outcome's `call_id` to `resume`.
        With `origin`, the call is refused unless the tool belongs to that origin.
        """
        deadline, until = Deadline(timeout or self.context.settings.timeout), _until(wait)
        input = dict(input) if isinstance(input, Mapping) else {} if input is None else input
        self._take_up_edits()
        if self.context.log:
            await self._log_call(name, input, deadline)
        return await self._report(
            name, self.calls.call(name, input, origin, deadline, until, confirm), deadline
        )

    async def probe(self, name: str, input: Json, origin: str, timeout: float) -> Outcome:
        """Call a harmless tool in order to test it. The input is not validated."""
        await self._log_call(name, input, deadline := Deadline(timeout))
        return await self._report(
            name, self.calls.call(name, input, origin, deadline, None, None, probe=True)
        )

    async def _log_call(self, name: str, input: object, deadline: Deadline) -> None:
        if log := self.context.log:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.discovery.catch_up(), deadline.left)
            if entry := self.discovery.registry.entries.get(name):
                log.learn(entry.registration)
            log.write(
                "call", tab=self.id, url=self.url, tool=name, origin=entry and entry.tool.origin, input=input
            )

    async def read(
        self, query: str = "", *, ref: str | None = None, offset: int = 0, screenshot: bool = False
    ) -> Outcome:
        """Read the page. The outcome's `output` is the outline: the page's text and controls, as lines.

        Each control has a ref, such as `a3`, which names it for `act`.
        `query` keeps only the lines with those words, and `offset` starts at a later line.
        With `ref`, it reads only that element's part of the page, or all the text of an editor.
        With `screenshot`, the outcome's `images` holds a picture of the visible area instead.
        """
        return await self._report(READ_TOOL, self._actions.read(query, offset, screenshot, ref))

    async def act(
        self,
        action: str,
        ref: str | None = None,
        text: str | None = None,
        *,
        then: Iterable[GivenStep] = (),
        wait: float | None = None,
        confirm: Confirm | None = None,
    ) -> Outcome:
        """Do an action, such as `click` or `type`, on the element that `ref` names. Refs come from `read`.

        It returns and raises as `call` does. The outcome's `output` shows what changed in the page.
        `text` is what to type, the option to select, the key to press or the direction to scroll.
        `then` has more actions, each as `(action, ref, text)`. They stop at the first that is not `ok`.
        """
        deadline = Deadline(self.context.settings.timeout)

        async def perform() -> Outcome:
            steps = checked_steps(Step(action, ref, text), then)
            if log := self.context.log:
                for step in steps:
                    if step.action in ("type", "insert") and step.text:
                        log.learn_typed(step.text)
                    log.write("act", tab=self.id, url=self.url, action=step.action)
            return await self._actions.act(steps, deadline, wait, confirm)

        return await self._report(ACT_TOOL, perform(), deadline)

    async def save_tool(
        self,
        name: str,
        description: str,
        values: Mapping[str, object] | None = None,
        *,
        result: str | None = None,
        skip: Collection[int] = (),
        path: str | os.PathLike[str] | None = None,
        confirm: Confirm | None = None,
    ) -> Outcome:
        """Save the actions since the last `goto`, call or save as a tool. `output` is the tool, in YAML.

        `values` names the parameters, each with the value that was just used. `result` is the ref of the
        element that the tool returns. `skip` has the numbers of actions to leave out, counted from 1.
        `path` is the adapter file to add the tool to. With no `path`, the tool is kept for later runs only
        if the person approves.
        """
        from pywebmcp.bridge.saving import SaveRequest

        file = Path(path).expanduser().absolute() if path else None
        return await self.save(SaveRequest(name, description, values or {}, result, skip, file), confirm)

    async def save(self, request: SaveRequest, confirm: Confirm | None) -> Outcome:
        from pywebmcp.bridge.saving import Saver

        async def replay(url: str, input: Json) -> Outcome:
            page = await self._options.new_page()
            try:
                await page.goto(url)
                return await page.call(request.name, input, timeout=_REPLAY_TIMEOUT, confirm=lambda _: True)
            except CallError as error:
                return error.outcome
            finally:
                await page.close()

        self._take_up_edits()
        saver = Saver(
            self.context, self.tab, self._snapshots, self._actions.recorder, self._options.adapters, replay
        )
        return await self._report(SAVE_TOOL, saver.save(request, confirm))

    async def record(self) -> PersonRecorder:
        """Record what a person does in this tab. After the recorder's `stop`, `save_tool` saves that."""
        from pywebmcp.bridge.person.recorder import PersonRecorder

        self._require_open()
        recorder = PersonRecorder(
            self.context, self.tab, self._snapshots, self._actions.recorder, lambda: list(self.popups)
        )
        await recorder.start()
        return recorder

    async def learn_secrets(self) -> None:
        """Note what the page's secret fields hold, so that it is masked from now on."""
        with suppress(Refusal):
            await self._snapshots.lines()

    async def resume(
        self,
        call_id: str,
        action: ResumeAction = "wait",
        *,
        text: str | None = None,
        wait: float | None = None,
        confirm: Confirm | None = None,
    ) -> Outcome:
        """Continue a `waiting` call: wait for it, cancel it, or accept or dismiss its dialog.

        `text` is the answer to a `prompt` dialog. If the call has filled a form in a browser with no window,
        the form is submitted once the person approves.
        """
        if action not in get_args(ResumeAction):
            raise ValueError(f"The action is {action!r}, and must be wait, cancel, accept or dismiss.")
        if log := self.context.log:
            log.write("resume", tab=self.id, call_id=call_id, action=action)
        wait = self.context.settings.timeout if wait is None else wait
        return await self._report(None, self.calls.resume(call_id, action, text, wait, confirm))

    async def diagnose(self) -> list[Diagnosis]:
        """List the problems that keep this page from offering tools. Fix the first one first."""
        tools = await self.tools()
        if tools.diagnosis:
            return [tools.diagnosis]
        facts = await gather_facts(self.tab, 0)
        return list(faults(facts, datetime.now(UTC), empty=False)) if facts else [UNRESPONSIVE]

    async def close(self) -> None:
        """Close the tab."""
        self.tab.close()
        await self.context.condition.until(lambda: self.closed, self.context.load_timeout)

    def _take_up_edits(self) -> None:
        self._options.adapters.refresh(self.context)

    def _require_open(self) -> None:
        if self.closed and self.tab.gone:
            what = "The tab is closed" if self.tab.gone == Reason.TAB_CLOSED else "The browser has gone"
            raise PageError(f"{what}. Open the page again.", self.tab.gone)

    async def _report(
        self, tool: str | None, work: Awaitable[Outcome], deadline: Deadline | None = None
    ) -> Outcome:
        """Add the state of the tab to an outcome, log it, and raise it if it is an error."""
        log, entry = self.context.log, self.discovery.registry.entries.get(tool or "")
        origin = entry.tool.origin if entry else origin_of(self.tab.url)
        try:
            outcome = await work
        except Refusal as refusal:
            outcome = refusal.outcome
        except asyncio.CancelledError:
            if log:
                log.write("outcome", tab=self.id, tool=tool, status="unknown", reason=Reason.CANCELLED)
            raise
        self._called = True
        fields = await self.popups.get(outcome.new_tab or "", self)._describe(outcome, deadline)
        notices = outcome.notices + self.context.take_notices()
        # A pause carries no downloads. Whoever carries a call to its end keeps only the last outcome.
        if outcome.status != "waiting" and outcome.reason not in _BETWEEN_STEPS:
            news = await self._options.driver.downloads.take(self.tab.id)
            fields["downloads"], notices = tuple(news.files), (*notices, *dict.fromkeys(news.notices))
        outcome = replace(outcome, notices=notices, **fields)
        if log:
            shown = outcome.as_json()
            log.write(
                "outcome", about=origin, tab=self.id, tool=tool, **{key: shown.get(key) for key in _LOGGED}
            )
        if outcome.is_error:
            raise CallError(outcome)
        return outcome

    async def _describe(self, outcome: Outcome, deadline: Deadline | None) -> Json:
        """The fields of an outcome that say where this tab now is, and what changed there."""
        discovery = self.discovery
        # A call that was cut short must not wait for the page that held it up.
        if not discovery.is_current and outcome.reason not in _CUT_SHORT:
            with suppress(TimeoutError):
                async with asyncio.timeout(deadline.left if deadline else None):
                    await (discovery.refresh() if self.tab.loading else discovery.settle())
        fields: Json = {
            "url": self.url,
            "changes": discovery.registry.report(),
            "dialog": self._masked(outcome.dialog),
        }
        if self.dialog and not outcome.call_id:
            fields |= {"dialog": self.dialog, "call_id": self.dialog_id}
        tools = (entry.registration for entry in discovery.registry.entries.values())
        remember_denied(self.context.approvals, self.context.settings.policy, tools)
        secrets = self.context.secrets
        hide = secrets.hide if outcome.reason in _QUOTES_PAGE else secrets.hide_in_urls
        fields["cause"] = hide(outcome.cause, origin_of(self.tab.url))
        if outcome.reason in (Reason.NO_SUCH_TOOL, Reason.TOOL_REMOVED) and not discovery.registry.entries:
            why = await self._explain_empty()
            fields |= {"diagnosis": why, "cause": f"{outcome.cause} {why.cause}", "advice": why.remedy}
        if outcome.reason == Reason.SIGN_IN_REQUIRED:
            self._show_to_person()
            fields["advice"] = f"{self._options.how_to_sign_in(self._opened)} {outcome.advice}"
        return fields

    def _masked(self, dialog: Dialog | None) -> Dialog | None:
        hide = self.context.secrets.hide
        return dialog and replace(
            dialog, message=hide(dialog.message, dialog.origin), default=hide(dialog.default, dialog.origin)
        )

    async def _explain_empty(self, *, search_files: bool = True) -> Diagnosis:
        if self.tab.dialog:
            return Diagnosis(
                "dialog_open", "A dialog blocks the page.", "Answer the dialog, then list again."
            )
        if self.tab.gone:
            return Diagnosis(self.tab.gone.value, "The tab has crashed or closed.", "Open the page again.")
        if self.tab.url == BLANK:
            return Diagnosis("blank", "The tab is blank.", "Open a page in it.")
        arrival, top = self.tab.arrival, self.tab.top
        if arrival.error and not arrival.http_status and top and top.origin == OPAQUE:
            return error_page(arrival.error)
        facts = await gather_facts(self.tab, self.discovery.registry.hidden, search_files=search_files)
        advice = self._options.how_to_sign_in(self._opened)
        diagnosis = explain_empty(facts, datetime.now(UTC), advice) if facts else UNRESPONSIVE
        # Once for each page, so that an agent that keeps listing does not keep taking the focus.
        if diagnosis.needs_person and self._shown_at is not self.tab.arrival:
            self._show_to_person()
        return diagnosis

    def _show_to_person(self) -> None:
        """Bring a tab at a sign-in page to the front, if there is a window."""
        self._shown_at = self.tab.arrival
        if not self.headless:
            self._options.driver.hand_over(self.tab)


def _until(wait: float | None) -> float | None:
    return None if wait is None else time.monotonic() + wait
