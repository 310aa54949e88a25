"""The approval window, which asks the person where the agent's own client cannot."""

from __future__ import annotations

import asyncio
import json
import logging
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from pywebmcp import js
from pywebmcp.bridge.approval import Confirm, answer_of, approval_void
from pywebmcp.bridge.page import Page
from pywebmcp.browser.app_window import run_in_window
from pywebmcp.browser.chromium.executable import find_browsers
from pywebmcp.core.errors import BrowserError
from pywebmcp.core.outcome import Outcome, Refusal
from pywebmcp.core.policy import ApprovalRequest
from pywebmcp.core.reasons import Reason
from pywebmcp.core.results import CHECK_FIRST
from pywebmcp.core.text import inert, to_json

Work = Callable[[Confirm | None], Awaitable[Outcome]]

_ANSWER_TIMEOUT = 600
_UNSEEN = 3.0
"""A client that gives up on a question within this time has shown it to nobody."""
_DEFAULT_WAIT = 45.0
_KEPT_REQUESTS = 200
_TELL_THEM = "Tell them, then resume it to wait for their answer. Do not call it again."


async def ask_in_window(request: ApprovalRequest, browser: str | None) -> bool | None:
    """The window has a process of its own, so no tool and no page of the agent's browser can reach it."""
    shown = {
        "question": request.question,
        "origin": inert(request.origin),
        "tool": inert(request.tool) or "(none)",
        "input": to_json(request.input, indent=2),
    }
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(_ANSWER_TIMEOUT):
                expression = f"({js.source('approval')})({json.dumps(shown)})"
                *preferred, last = find_browsers(browser)
                for executable in preferred:
                    with suppress(BrowserError):
                        return await run_in_window(executable, expression) is True
                return await run_in_window(last, expression) is True
    except BrowserError as error:
        logging.getLogger("pywebmcp").warning("The approval window did not open. %s", error)
    return None


class ApprovalWindow:
    """Shows one question at a time, and keeps the requests that have come back as `waiting` for an answer."""

    def __init__(self, browser: str | None) -> None:
        self.browser = browser
        self.turn = asyncio.Lock()
        self.requests: dict[str, AskingRequest] = {}

    def asks_about(self, page: Page) -> bool:
        return any(each.question and each.page is page for each in self.requests.values())

    def keep(self, request: AskingRequest) -> None:
        self.requests[request.id] = request
        for id in [id for id, each in self.requests.items() if each.done][:-_KEPT_REQUESTS]:
            del self.requests[id]


class AskingRequest:
    """An agent's request that may ask in the window. It runs as a task, so that it can outlive its reply.

    `confirm` is the client's own way to ask, which is tried first. A request that resumes a call has that
    call's `id`.
    """

    def __init__(
        self, window: ApprovalWindow, page: Page, work: Work, confirm: Confirm | None, id: str | None
    ) -> None:
        self.id = id or f"a{secrets.token_hex(4)}"
        self.page = page
        self.resumes = id is not None
        self.question: ApprovalRequest | None = None
        """What the person is being asked in the window."""
        self._window, self._confirm = window, confirm
        self._asking: asyncio.Task[bool | None] | None = None
        self._changed = asyncio.Event()
        self._task = asyncio.ensure_future(work(self._ask))
        self._task.add_done_callback(lambda task: self._changed.set())

    @property
    def done(self) -> bool:
        return self._task.done()

    @property
    def used_window(self) -> bool:
        return self._asking is not None

    def cancel(self) -> None:
        """Close the window, which ends the request as a decline does. With none open, stop the work."""
        if not (self._asking and self._asking.cancel()):
            self._task.cancel()

    async def outcome(self, wait: float | None) -> Outcome:
        """Its outcome. Once the window has opened, it comes back as `waiting` after `wait` seconds."""
        until = time.monotonic() + (_DEFAULT_WAIT if wait is None else wait)
        try:
            while not self.done:
                pauses = self._asking and not (self._asking.cancelling() or self._task.cancelling())
                if pauses and time.monotonic() >= until:
                    return self._waiting()
                self._changed.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(until - time.monotonic() if pauses else None):
                        await self._changed.wait()
        except asyncio.CancelledError:
            self.cancel()
            raise
        if self.resumes and self._window.requests.get(self.id) is self:
            del self._window.requests[self.id]  # the id stands for the call again
        if self._task.cancelled():
            cause = "It was cancelled after the person had answered."
            return Outcome("unknown", Reason.CANCELLED, cause=cause, advice=CHECK_FIRST, url=self.page.url)
        return self._task.result()

    def _waiting(self) -> Outcome:
        reason, advice = Reason.RUNNING, "The person has answered. Resume it to wait; do not call it again."
        if self.question:
            reason = Reason.WAITING_FOR_APPROVAL
            advice = f"A window on the person's screen asks for their approval. {_TELL_THEM}"
        return Outcome("waiting", reason, advice=advice, call_id=self.id, url=self.page.url)

    def _is_void(self) -> bool:
        """Whether no answer can matter now. The person may have dealt with a form or dialog in the page."""
        if self.question and self.question.kind == "save":
            return False
        return bool(self.page.tab.gone) or (self.resumes and self.page.calls.is_over(self.id))

    async def _ask(self, request: ApprovalRequest) -> bool | None:
        if not self.used_window:  # after that, the client may have had its reply
            began, answer = time.monotonic(), await answer_of(self._confirm, request)
            if answer is not None or time.monotonic() - began > _UNSEEN:
                return answer
        if same := next((each for each in self._window.requests.values() if each.question == request), None):
            cause = "The person is already being asked about this very call."
            raise Refusal(Reason.WAITING_FOR_APPROVAL, cause, _TELL_THEM, call_id=same.id)
        self.question, self._asking = request, asyncio.create_task(self._ask_in_turn(request))
        self._window.keep(self)
        self._changed.set()
        asking, void = self._asking, asyncio.create_task(self.page.context.condition.until(self._is_void))
        void.add_done_callback(lambda task: task.cancelled() or asking.cancel())
        try:
            return await asking
        except asyncio.CancelledError:
            if self._task.cancelling():
                raise
            if void.done():
                raise approval_void() from None
            raise Refusal(
                Reason.CANCELLED, "It was cancelled before the person answered.", "Nothing was sent."
            ) from None
        finally:
            void.cancel()
            self.question = None
            self._changed.set()

    async def _ask_in_turn(self, request: ApprovalRequest) -> bool | None:
        async with self._window.turn:
            return await ask_in_window(request, self._window.browser)
