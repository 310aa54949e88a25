"""The state that all open inspector pages share: the tabs, the timeline and the questions for the person."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from itertools import count
from typing import Any

from pywebmcp.bridge.approval import Confirm
from pywebmcp.bridge.browser import Browser
from pywebmcp.bridge.condition import Condition
from pywebmcp.bridge.instrumentation import Overheard, Watch
from pywebmcp.bridge.page import Page
from pywebmcp.bridge.remote_control import RemoteControl
from pywebmcp.bridge.session import CallOptions, Session, outcome_of, resume_until_done
from pywebmcp.core.origins import origin_of
from pywebmcp.core.outcome import Outcome
from pywebmcp.core.policy import ApprovalRequest, approve_all
from pywebmcp.core.reasons import Reason
from pywebmcp.core.text import inert, shorten
from pywebmcp.core.tools import Json, Tool
from pywebmcp.inspector.timeline import MAX_TEXT, Record, Timeline, as_text
from pywebmcp.inspector.wording import for_person

_FIRST_WAIT = 0.5  # a call can be cancelled only once it has come back as waiting
_LIST_WAIT = 0.5  # a page that does not respond must not hold up the news of other tabs
_POPUP_WAIT = 3.0
"""A popup that opens this soon after the person's click is theirs, and becomes current."""


def summary(tool: Tool) -> Json:
    hints = {
        "read-only": tool.hints.read_only,
        "consequential": tool.hints.consequential,
        "untrusted": tool.hints.untrusted,
        "debugging": tool.hints.debugging,
        "form": tool.form == "auto",
        "manual form": tool.form == "manual",
    }
    return {
        "name": tool.name,
        "label": inert(shorten(tool.name, 200)),
        "origin": tool.origin,
        "description": inert(shorten(tool.description, 300)),
        "hints": [hint for hint, given in hints.items() if given],
    }


class InspectorState:
    def __init__(self, browser: Browser, *, yes: bool) -> None:
        self.browser = browser
        self.session = Session(browser)
        self.condition = Condition()
        self.timeline = Timeline(self.condition.notify, browser.context.secrets)
        self.watch = Watch(browser, self._changed, self._overhear)
        self.changes = 0
        """Grows whenever a tab's URL, tools or dialog may have changed."""
        self.questions: dict[str, Json] = {}
        self._answers: dict[str, asyncio.Future[bool]] = {}
        self._numbers = count(1)
        self._waiting: dict[int, tuple[Page, str]] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._yes = yes
        self._notices: list[str] = []
        self._remotes: dict[str, RemoteControl] = {}
        self._opened: dict[str, tuple[str, str]] = {}
        """For a tab, the URL that the person gave and the one that it led to."""
        self.redirected: dict[str, str] = {}
        """For an origin, the person's last URL that led there from another address. It may sign them in."""

    def start(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Work that goes on when the inspector's page is reloaded."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def remote(self, page: Page) -> RemoteControl:
        return self._remotes.setdefault(page.id, RemoteControl(page))

    @property
    def was_used_by_hand(self) -> bool:
        return any(each.used_at for each in self._remotes.values())

    async def go(self, tab: str | None, url: str) -> None:
        """Open a URL in that tab, or else in a new one."""
        self._notices = []
        try:
            page = await self.session.open(url, tab or "new")
            given, landed = self._opened[page.id] = self.browser.context.permitted(url), page.tab.url
            if given.rstrip("/") != landed.rstrip("/"):
                self.redirected[origin_of(landed)] = given
        finally:
            self._changed()

    def way_to(self, page: Page) -> str:
        """The person's own URL while the tab is where it led, since it may be what signs them in."""
        given, landed = self._opened.get(page.id, ("", ""))
        return given if landed == page.tab.url else page.tab.url

    async def restart(self) -> None:
        if (lost := self.session.current) and not self.browser.pages:
            await self.go(None, self.way_to(lost))

    def select(self, page: Page) -> None:
        self.session.select(page)
        self._changed()

    async def close(self, tab: str) -> None:
        await self.session.close_tab(tab)
        self._changed()

    async def tabs(self) -> Json:
        """Only the current tab comes with its tools."""
        self._follow_tabs()
        if page := self.session.current:
            _, late = await asyncio.wait([self.start(page.discovery.refresh())], timeout=_LIST_WAIT)
            for listing in late:
                listing.add_done_callback(lambda task: self._changed())
        pages, current = self.browser.pages, self.session.current
        return {
            "tabs": [self._tab(page) for page in pages],
            "current": current and current.id,
            "lost": bool(not pages and current and current.tab.gone == Reason.BROWSER_LOST),
            "notices": self._notices,
        }

    def _follow_tabs(self) -> None:
        news, current = self.session.take_news(), self.session.current
        self._notices = [*self._notices, *map(inert, news.notices)][-3:]
        used_at = current and self.remote(current).used_at
        if current and used_at and time.monotonic() - used_at < _POPUP_WAIT:
            for popup in filter(current.leads_to, news.new_tabs):
                self.session.select(popup)

    def _tab(self, page: Page) -> Json:
        frames = [
            {"origin": frame.origin, "top": frame.top, "tools": list(map(summary, frame.tools))}
            for frame in (self.watch.frames(page) if page is self.session.current else ())
        ]
        dialog = page.dialog and page.dialog.as_json() | {
            "id": page.dialog_id,
            "message": shorten(
                inert(self.timeline.secrets.hide(page.dialog.message, page.dialog.origin)), MAX_TEXT
            ),
        }
        return {
            "id": page.id,
            "url": page.url,
            "loading": page.tab.loading,
            "frames": frames,
            "dialog": dialog,
        }

    async def call(self, page: Page, name: str, origin: str, input: Json) -> Outcome:
        """Follow a call through every pause to its end."""
        record = self.timeline.add(page.id, origin, name, ours=True)
        await self._show_input(record, page, name, input)

        async def resume(waiting: Outcome) -> Outcome:
            id = str(waiting.call_id)
            self._waiting[record.shown["id"]] = page, id
            self.timeline.show_outcome(record, waiting)
            await self.watch.resumable(page, id)
            confirm = self._confirm(record, partial(self.watch.over, page, id))
            return (await self.session.resume_call(CallOptions(0, confirm), id, "accept")).outcome

        options, current = CallOptions(_FIRST_WAIT, self._confirm(record, None)), self.session.current
        first = await self.session.call_page_tool(options, name, input, page.id, origin)
        outcome = for_person(await resume_until_done(first.outcome, resume))
        if self.session.current is not current:
            self._changed()
        self._waiting.pop(record.shown["id"], None)
        self.timeline.show_outcome(record, outcome)
        return outcome

    async def cancel(self, id: int) -> None:
        if waiting := self._waiting.get(id):
            await outcome_of(waiting[0].resume(waiting[1], "cancel"))

    async def answer(self, id: str, approved: bool) -> None:
        if (answer := self._answers.get(id)) and not answer.done():
            answer.set_result(approved)

    def _confirm(self, record: Record, moot: Callable[[], Awaitable[None]] | None) -> Confirm:
        return approve_all if self._yes else partial(self._ask, record, moot)

    async def _ask(
        self, record: Record, moot: Callable[[], Awaitable[None]] | None, request: ApprovalRequest
    ) -> bool | None:
        """`moot` returns once there is nothing left to ask: the form was sent in the window, say."""
        id = f"q{next(self._numbers)}"
        answer = self._answers[id] = asyncio.get_running_loop().create_future()
        shown = (
            self.timeline.secrets.masked(request.input, request.origin)
            if request.kind == "call"
            else request.input
        )
        question = {"id": id, "text": str(request).partition("\n")[0], "input": as_text(shown)}
        self.questions = self.questions | {id: question}
        self.timeline.update(record, status="waiting")
        ends: list[asyncio.Future[Any]] = [answer, *([asyncio.ensure_future(moot())] if moot else [])]
        try:
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            return answer.result() if answer.done() else None
        finally:
            for end in ends:
                end.cancel()
            del self._answers[id]
            self.questions = {key: each for key, each in self.questions.items() if key != id}
            self.timeline.update(record, status="running")

    async def learn_passwords(self, page: Page, name: str) -> bool:
        """Whether the tool is known, and with it which of its fields are secret."""
        await self.remote(page).learn_typed()
        named = [
            each for each in await self.watch.registrations(page) if each.tool.name == name.split("@")[0]
        ]
        for registration in named:
            self.timeline.secrets.learn_names(registration)
        return bool(named)

    async def _show_input(self, record: Record, page: Page, name: str, input: object) -> None:
        if await self.learn_passwords(page, name):
            self.timeline.show_input(record, input)
        else:
            self.timeline.secrets.learn_input(input, record.shown["origin"])
            self.timeline.show_input(record, "Not shown: the tool is not listed, so any field may be secret.")

    def _overhear(self, call: Overheard) -> Callable[[Outcome], None]:
        record = self.timeline.add(call.page.id, call.origin, call.tool, ours=False)
        learning = self.start(self._show_input(record, call.page, call.tool, call.input))

        def on_end(outcome: Outcome) -> None:
            # The result may repeat a password, so it waits until those are known.
            learning.add_done_callback(lambda task: self.timeline.show_outcome(record, outcome))

        return on_end

    def _changed(self) -> None:
        self.changes += 1
        self.condition.notify()
