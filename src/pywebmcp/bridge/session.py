"""`Session`: one agent's use of a browser. MCP, the command line and the model loop all run on it."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary, WeakSet

from pywebmcp.bridge.approval import Confirm
from pywebmcp.bridge.approval_window import ApprovalWindow, AskingRequest
from pywebmcp.bridge.browser import Browser, OtherTab
from pywebmcp.bridge.calls.manager import no_such_call
from pywebmcp.bridge.page import Page, ToolList
from pywebmcp.core.actions import ResumeAction
from pywebmcp.core.errors import CallError, PageError
from pywebmcp.core.origins import BLANK, origin_of
from pywebmcp.core.outcome import Dialog, Outcome, Refusal
from pywebmcp.core.policy import approve_all
from pywebmcp.core.reasons import Reason
from pywebmcp.core.results import CHECK_FIRST
from pywebmcp.core.text import shorten, to_json
from pywebmcp.core.tools import Changes, Json, Tool

T = TypeVar("T")

_KEPT_RIVALS = 4
_MAX_PAUSES = 20


class SessionAdvice(NamedTuple):
    """Next steps, in the words of one interface."""

    how_to_open: str = ""
    how_to_name: str = ""
    how_to_approve: str = ""


class CallOptions(NamedTuple):
    """How one request is run. `wait`, `confirm` and `timeout` are those of `Page.call`."""

    wait: float | None = None
    confirm: Confirm | None = None
    timeout: float | None = None
    strict: bool = True
    """Whether the person's tab must be selected before it is named, and a read must be unambiguous."""


class Listing(NamedTuple):
    """A tab's tools, and how they changed since the agent last heard of them."""

    page: Page
    tools: ToolList
    changes: Changes | None
    query: str = ""
    offset: int = 0

    @property
    def named(self) -> Tool | None:
        return next((tool for tool in self.tools if tool.name == self.query), None)

    @property
    def matching(self) -> list[Tool]:
        words = self.query.casefold().split()
        return [
            tool
            for tool in self.tools
            if all(word in f"{tool.name} {tool.description}".casefold() for word in words)
        ]

    @property
    def state(self) -> Json:
        """The status, which is `waiting` while a dialog blocks the page."""
        if self.page.dialog:
            return {"status": "waiting", "reason": Reason.DIALOG, "call_id": self.page.dialog_id}
        return {"status": "ok"}


class TabOutcome(NamedTuple):
    """An outcome, the tab that it describes, and the URL at which the call began."""

    page: Page
    outcome: Outcome
    start_url: str


class TabList(NamedTuple):
    pages: list[Page]
    persons: list[OtherTab]
    closed: Page | None


class News(NamedTuple):
    """What the agent has not heard yet. `moved` says that another tab became current."""

    moved: str | None
    new_tabs: list[Page]
    notices: list[str]


ToolResult = Listing | TabOutcome | TabList


async def outcome_of(work: Awaitable[Outcome]) -> Outcome:
    """The outcome, also where it is an error."""
    try:
        return await work
    except CallError as error:
        return error.outcome


def quoted(dialog: Dialog) -> str:
    return to_json(shorten(dialog.message, 500))


async def resume_until_done(outcome: Outcome, resume: Callable[[Outcome], Awaitable[Outcome]]) -> Outcome:
    """The last outcome of a call, with the notices of all its pauses."""
    notices = outcome.notices
    while outcome.status == "waiting":
        outcome = await outcome_of(resume(outcome))
        notices += outcome.notices
    return replace(outcome, notices=tuple(dict.fromkeys(notices)))


class Session:
    """One agent's current tab, its fixed tools and its news. `sibling` is a session in the same browser.

    Agents that cannot be told apart share a session. If one opens a page before the last page was used, the
    last page may be another agent's. It is kept as a rival, and an action that fits both must name its tab.

    A session that is given a `Page` has only that tab and its popups. With `on_form`, `complete` leaves a
    filled form in a visible window for the person to submit. Otherwise they are asked to approve it.
    """

    def __init__(
        self,
        scope: Browser | Page,
        advice: SessionAdvice | None = None,
        *,
        sibling: Session | None = None,
        on_form: Callable[[], None] | None = None,
    ) -> None:
        self.advice = advice or SessionAdvice()
        self.current: Page | None = None
        self.shown_dialogs: list[Dialog] = []
        """The dialogs that `complete` put to the person in its latest call."""
        self._scope, self._on_form = scope, on_form
        self._agent: Hashable = object()
        self._crowded = False
        self._all: WeakSet[Session] = sibling._all if sibling else WeakSet()
        self._all.add(self)
        self._own: WeakKeyDictionary[Page, None] = WeakKeyDictionary()
        self._unused: WeakKeyDictionary[Page, Hashable] = WeakKeyDictionary()
        """Who opened each page that no request has used yet."""
        self._rivals: list[Page] = []
        self._opening: set[Page] = set()
        self._new_tabs = 0
        self._announced: set[str] = set()
        self._moved: str | None = None
        self._notices: list[str] = []
        self._dismissed: list[Dialog] = []
        self._window: ApprovalWindow | None = sibling._window if sibling else None
        if isinstance(scope, Page):
            self.select(scope)
        elif scope.settings.approval_window and not sibling:
            self._window = ApprovalWindow(scope.settings.browser)

    @property
    def browser(self) -> Browser:
        assert isinstance(self._scope, Browser)
        return self._scope

    def another(self) -> Session:
        """A session for another agent in the same browser."""
        return Session(self.browser, self.advice, sibling=self)

    def identify(self, agent: Hashable, *, crowded: bool = False) -> None:
        """Say who sends the next request, or None if unsure. With `crowded`, several agents share it."""
        self._agent, self._crowded = agent, crowded

    # The fixed tools

    async def run(self, tool: str, arguments: Json, options: CallOptions) -> ToolResult:
        """Run one of `FIXED_TOOLS`."""
        method: Callable[..., Awaitable[ToolResult]] = getattr(self, tool)
        return await method(options, **arguments)

    async def open_page(self, options: CallOptions, url: str, tab: str | None = None) -> Listing:
        return await self._list(await self.open(url, tab), opened=True)

    async def list_page_tools(
        self, options: CallOptions, query: str = "", offset: int = 0, tab: str | None = None
    ) -> Listing:
        return await self._list(await self.page_for(options, tab, reads=True), query.strip(), offset)

    async def call_page_tool(
        self,
        options: CallOptions,
        name: str,
        input: Json | None = None,
        tab: str | None = None,
        origin: str | None = None,
    ) -> TabOutcome:
        page = await self.page_for(options, tab, name)
        call = partial(page.call, name, input, timeout=options.timeout, wait=options.wait, origin=origin)
        return await self._follow_asking(options, page, call)

    async def resume_call(
        self, options: CallOptions, call_id: str, action: ResumeAction = "wait", text: str | None = None
    ) -> TabOutcome:
        if request := self._window and self._window.requests.get(call_id):
            if action != "cancel" and not (action == "dismiss" and request.question):
                return await self._past_approval(options, request)
            request.cancel()
            ended = await self._follow(request.page, request.outcome(0))
            if ended.outcome.status != "waiting" or action == "dismiss":
                return ended
            return await self.resume_call(options, str(ended.outcome.call_id), action)
        if not (page := self.browser.page_with_call(call_id)):
            raise no_such_call()
        resume = partial(page.resume, call_id, action, text=text, wait=options.wait)
        return await self._follow_asking(options, page, resume, call_id)

    async def read_page(self, options: CallOptions, tab: str | None = None, **arguments: Any) -> TabOutcome:
        page = await self.page_for(options, tab, reads=True)
        return await self._follow(page, page.read(**arguments))

    async def act_on_page(self, options: CallOptions, tab: str | None = None, **arguments: Any) -> TabOutcome:
        page = await self.page_for(options, tab)
        return await self._follow_asking(options, page, partial(page.act, **arguments, wait=options.wait))

    async def save_page_tool(
        self, options: CallOptions, tab: str | None = None, **arguments: Any
    ) -> TabOutcome:
        page = await self.page_for(options, tab)
        return await self._follow_asking(options, page, partial(page.save_tool, **arguments))

    async def manage_tabs(
        self, options: CallOptions, action: str = "list", tab: str | None = None
    ) -> Listing | TabList:
        if action == "select":
            listing = await self._list(self.page(None) if tab is None else await self.browser.attach(tab))
            self.select(listing.page)
            return listing
        return await self.list_tabs(await self.close_tab(tab) if action == "close" else None)

    async def _list(self, page: Page, query: str = "", offset: int = 0, *, opened: bool = False) -> Listing:
        changes, tools = await page.changes(), await page.list_tools(hears_changes=opened)
        self._announced.add(page.id)
        return Listing(page, tools, changes, query, offset)

    async def _follow(self, page: Page, work: Awaitable[Outcome]) -> TabOutcome:
        """Await a call. A tab that it opened becomes current."""
        start_url, outcome = page.url, await outcome_of(work)
        page = self._enter_popup(page, outcome)
        self._announced.add(page.id)
        return TabOutcome(page, outcome, start_url)

    async def _follow_asking(
        self,
        options: CallOptions,
        page: Page,
        start: Callable[..., Awaitable[Outcome]],
        call_id: str | None = None,
    ) -> TabOutcome:
        """Await a call that may need approval. What the client cannot ask goes to the approval window."""

        def work(confirm: Confirm | None) -> Awaitable[Outcome]:
            return outcome_of(start(confirm=confirm))

        if not self._window or options.confirm is approve_all:
            return await self._follow(page, work(options.confirm))
        request = AskingRequest(self._window, page, work, options.confirm, call_id)
        return await self._past_approval(options, request)

    async def _past_approval(self, options: CallOptions, request: AskingRequest) -> TabOutcome:
        """The person may have used up the wait of the first request. The call gets the rest of this one."""
        began, first = time.monotonic(), await self._follow(request.page, request.outcome(options.wait))
        left = None if options.wait is None else options.wait - (time.monotonic() - began)
        goes_on = request.used_window and request.done and first.outcome.reason == Reason.RUNNING
        if not goes_on or (left is not None and left <= 0):
            return first
        page, outcome, _ = await self.resume_call(options._replace(wait=left), str(first.outcome.call_id))
        return TabOutcome(page, outcome.with_notices(*first.outcome.notices), first.start_url)

    def _enter_popup(self, page: Page, outcome: Outcome) -> Page:
        if popup := page.popups.get(outcome.new_tab or ""):
            self._move_to(popup)
        return popup or page

    # The current tab

    async def page_for(
        self, options: CallOptions, tab: str | None, tool: str | None = None, *, reads: bool = False
    ) -> Page:
        """The page that a request means."""
        if tab is not None and not options.strict:
            return await self.browser.attach(tab)
        return self.page(tab) if reads and not options.strict else self.unambiguous_page(tab, tool)

    def owns(self, page: Page) -> bool:
        """Whether this agent opened or selected the tab, or the tab whose popup it is."""
        return any(each.leads_to(page) for each in self._own)

    @property
    def pages(self) -> list[Page]:
        """The open tabs, without those of other agents. A tab that is still being opened may be theirs."""
        if isinstance(self._scope, Page):
            return [page for page in self._own if not page.closed]
        others = [session for session in self._all if session is not self]
        opening = any(other._new_tabs for other in others)
        return [
            page
            for page in self.browser.pages
            if self.owns(page) or not (opening or any(other.owns(page) for other in others))
        ]

    @property
    def rivals(self) -> list[Page]:
        pages = filter(self.owns, self.browser.pages) if self._crowded else self._rivals
        return [page for page in pages if not page.closed and page is not self.current]

    def page(self, tab: str | None) -> Page:
        if tab is not None:
            return self.browser.page(tab)
        if self.current is None:
            raise Refusal(Reason.NO_PAGE, "No page is open.", self.advice.how_to_open)
        self._unused.pop(self.current, None)
        return self.current

    def unambiguous_page(self, tab: str | None, tool: str | None = None) -> Page:
        """The page for a call of `tool`, or with no tool for any other use."""
        if tab is None and (page := self.current):
            fitting = [
                rival
                for rival in self.rivals
                if self._crowded
                or (
                    any(each.name == tool for each in rival.known_tools)
                    if tool
                    else origin_of(rival.url) == origin_of(page.url)
                )
            ]
            if fitting:
                raise self.tab_needed([*fitting, page])
        return self.page(tab)

    def tab_needed(self, pages: list[Page]) -> Refusal:
        tabs = ", ".join(page.id for page in pages)
        cause = f"This request names no tab, and another agent may be using one of these: {tabs}."
        return Refusal(Reason.TAB_NEEDED, cause, f"Nothing ran. {self.advice.how_to_name}")

    def select(self, page: Page) -> None:
        self._rivals.clear()
        self._unused.clear()
        self._move_to(page)

    def _move_to(self, page: Page) -> None:
        self.current = page
        self._own[page] = None

    def give(self, page: Page, other: Session) -> None:
        """Hand a tab to the agent that turns out to have opened it."""
        other.select(page)
        self._own.pop(page, None)
        self._rivals = [rival for rival in self.rivals if rival is not page]
        if self.current is page:
            self.current = self._rivals.pop() if self._rivals else None

    async def open(self, url: str, tab: str | None = None) -> Page:
        """Open a URL in the current tab, in the one named, or in a `new` one, which becomes current."""
        by = self._agent
        page = self.current if tab is None else None if tab == "new" else await self.browser.attach(tab)
        # Leaving a page would cut off its calls, another opening, the person or another agent, so that
        # takes the tab's id.
        taken = (
            page
            and tab is None
            and (
                page.busy
                or (self._window and self._window.asks_about(page))
                or page.tab.attached
                or page in self._opening
                or any(other.current is page for other in self._all if other is not self)
                or self._crowded
                or (self._may_be_anothers(page, by) and page.url != url)
            )
        )
        if page is None or page.closed or taken:
            page = await self._open_tab(url)
        else:
            self._opening.add(page)
            try:
                await page.goto(url)
            finally:
                self._opening.discard(page)
        last = self.current
        self._move_to(page)
        if last and last is not page and tab is None and self._may_be_anothers(last, by):
            self._rivals = [*(rival for rival in self._rivals if not rival.closed), last]
        if tab is None:
            self._unused[page] = by
        if len(self._rivals) > _KEPT_RIVALS and not (self._crowded or self._rivals[0].busy):
            await self._rivals.pop(0).close()  # or one agent's list of URLs would leave a tab for each
        return page

    def _may_be_anothers(self, page: Page, by: Hashable) -> bool:
        unsure = page in self._unused and (by is None or self._unused[page] != by)
        return unsure and not page.tab.attached and page.url != BLANK

    async def _open_tab(self, url: str) -> Page:
        self._new_tabs += 1
        try:
            return await self.browser.open(url)
        except PageError:
            # No tab is left whose closing would free it, and none is on its way.
            if sum(session._new_tabs for session in self._all) == 1:
                await self.browser.free_profile()
            raise
        finally:
            self._new_tabs -= 1

    async def close_tab(self, tab: str | None) -> Page:
        """Close a tab of ours, or let go of one of the person's. The last one frees the profile."""
        if any(other.id == tab for other in await self.browser.other_tabs()):
            raise Refusal(Reason.PERSONS_TAB, "That tab is the person's.", "Only they can close it.")
        await (page := self.unambiguous_page(tab)).close()
        await self.browser.free_profile()
        return page

    async def list_tabs(self, closed: Page | None = None) -> TabList:
        persons = await self.browser.other_tabs()
        self._leave_closed()
        self._take_new_tabs()
        return TabList(self.browser.pages, persons, closed)

    def _leave_closed(self) -> None:
        """If the current tab has closed, move to the agent's newest one."""
        if (
            self.current
            and self.current.closed
            and (pages := [page for page in self.pages if page not in self._rivals])
        ):
            self._move_to(pages[-1])
            self._moved = f"The current tab has closed. Tab {pages[-1].id} is now current."

    # News

    def take_news(self) -> News:
        """Each piece of news is given once. Every session in the browser gets the browser's notices."""
        self._leave_closed()
        if notices := self.browser.take_notices():
            for session in self._all:
                session._add_notices(notices)
        news = News(self._moved, self._take_new_tabs(), self._notices)
        self._moved, self._notices = None, []
        return news

    def _add_notices(self, notices: tuple[str, ...]) -> None:
        self._notices = list(dict.fromkeys((*self._notices, *notices)))

    def _take_new_tabs(self) -> list[Page]:
        new = [page for page in self.pages if page.id not in self._announced]
        self._announced.update(page.id for page in new)
        return new

    def take_dismissed(self) -> list[Dialog]:
        """The dialogs that the page opened by itself, and that were dismissed."""
        dismissed, self._dismissed = self._dismissed, []
        return dismissed

    # Running to completion, for a caller that cannot resume

    async def past_dialogs(self, read: Callable[[Page], Awaitable[T]]) -> T:
        """Read from the current tab, dismissing the dialogs that it opens by itself."""
        for attempt in count():
            self._leave_closed()
            result = await read(page := self.page(None))
            if attempt == _MAX_PAUSES or not await self._dismiss(page):
                break
        return result

    async def complete(self, start: Callable[[Page], Awaitable[Outcome]]) -> Outcome:
        """Run a call to its end. The person is asked about forms and dialogs. With nobody there, it ends."""
        self._leave_closed()
        page, self.shown_dialogs, attempts, pauses = self.page(None), [], count(), count()
        while (outcome := await outcome_of(start(page))).reason == Reason.DIALOG_OPEN:
            if next(attempts) == _MAX_PAUSES:
                advice = "Nothing ran. The page keeps opening dialogs: look at it in a browser."
                outcome = replace(outcome, advice=advice)
                break
            await self._dismiss(page)

        def resume(waiting: Outcome) -> Awaitable[Outcome]:
            stuck = waiting.reason == Reason.APPROVAL_NEEDED or next(pauses) >= _MAX_PAUSES
            return (self._give_up if stuck else self._answer_pause)(page, waiting)

        outcome = await resume_until_done(outcome, resume)
        self._enter_popup(page, outcome)
        return replace(outcome, call_id=None, url=outcome.url or page.url)

    async def _dismiss(self, page: Page) -> bool:
        if not ((dialog := page.dialog) and (id := page.dialog_id)):
            return False
        self._dismissed.append(dialog)
        await outcome_of(page.resume(id, "dismiss"))
        return True

    async def _answer_pause(self, page: Page, waiting: Outcome) -> Outcome:
        # "Accept" decides nothing: the bridge asks the person.
        resume = partial(page.resume, str(waiting.call_id))
        if waiting.dialog:
            self.shown_dialogs.append(waiting.dialog)
            return await outcome_of(resume("accept"))
        if waiting.reason != Reason.FORM:
            return await outcome_of(resume())
        if page.headless or not self._on_form:
            return await outcome_of(resume("accept", wait=0))
        self._on_form()
        outcome = await outcome_of(resume())
        return await self._give_up(page, outcome) if outcome.reason == Reason.FORM else outcome

    async def _give_up(self, page: Page, waiting: Outcome) -> Outcome:
        remedy = self.advice.how_to_approve or page.context.approvals.how_to_allow
        ended = await outcome_of(page.resume(str(waiting.call_id), "cancel"))
        if ended.status == "refused":
            cause = "The form was filled but not submitted, because a person must approve it."
            return replace(
                ended, reason=Reason.APPROVAL_NEEDED, cause=cause, advice=f"Nothing was sent. {remedy}"
            )
        if ended.status == "unknown" and waiting.dialog:
            cause = f"The tool began, then asked {quoted(waiting.dialog)}, and nobody could answer."
            advice = f"The dialog was dismissed and the call cancelled. {CHECK_FIRST} {remedy}"
            return replace(
                ended, reason=Reason.DIALOG_UNANSWERED, cause=cause, advice=advice, dialog=waiting.dialog
            )
        return ended
