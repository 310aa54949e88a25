"""The state that all open inspector pages share: the tabs, the timeline and the questions for the person."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from itertools import count
from typing import Any

from pywebmcp.bridge.approval import Confirm
from pywebmcp.bridge.browser import Browser
from pywebmcp.bridge.condition import Condition
from pywebmcp.bridge.instrumentation import Overheard, Watch
from pywebmcp.bridge.page import Page
from pywebmcp.bridge.session import outcome_of, resume_until_done
from pywebmcp.core.outcome import Outcome
from pywebmcp.core.policy import ApprovalRequest, approve_all
from pywebmcp.core.text import inert, shorten
from pywebmcp.core.tools import Json, Tool
from pywebmcp.inspector.timeline import MAX_TEXT, Record, Timeline, as_text

_FIRST_WAIT = 0.5  # a call can be cancelled only once it has come back as waiting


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
        self.condition = Condition()
        self.timeline = Timeline(self.condition.notify)
        self.watch = Watch(browser, self._changed, self._overhear)
        self.changes = 0
        """Grows whenever a tab's URL, tools or dialog may have changed."""
        self.questions: dict[str, Json] = {}
        self._answers: dict[str, asyncio.Future[bool]] = {}
        self._numbers = count(1)
        self._waiting: dict[int, tuple[Page, str]] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._yes = yes

    def start(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Work that goes on when the inspector's page is reloaded."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def tabs(self) -> list[Json]:
        await asyncio.gather(*(page.discovery.refresh() for page in self.browser.pages))
        return [self._tab(page) for page in self.browser.pages]

    def _tab(self, page: Page) -> Json:
        frames = [
            {"origin": frame.origin, "top": frame.top, "tools": list(map(summary, frame.tools))}
            for frame in self.watch.frames(page)
        ]
        dialog = page.dialog and page.dialog.as_json() | {
            "id": page.dialog_id,
            "message": shorten(
                inert(self.timeline.secrets.hide(page.dialog.message, page.dialog.origin)), MAX_TEXT
            ),
        }
        url = self.timeline.secrets.url(page.url)
        return {"id": page.id, "url": url, "frames": frames, "dialog": dialog}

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
            return await page.resume(id, "accept", wait=0, confirm=confirm)

        work = page.call(name, input, origin=origin, wait=_FIRST_WAIT, confirm=self._confirm(record, None))
        outcome = await resume_until_done(await outcome_of(work), resume)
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
