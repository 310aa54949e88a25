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
from pywebmcp.bridge.approval import Confirm, answer_of
from pywebmcp.bridge.page import Page
from pywebmcp.browser.app_window import run_in_window
from pywebmcp.browser.chromium.executable import find_browser
from pywebmcp.core.errors import BrowserError
from pywebmcp.core.outcome import Outcome, Refusal
from pywebmcp.core.policy import ApprovalRequest
from pywebmcp.core.reasons import Reason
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
                return await run_in_window(find_browser(browser), expression) is True
    except BrowserError as error:
        logging.getLogger("pywebmcp").warning("The approval window did not open. %s", error)
    return None


class ApprovalWindow:
    """Shows one question at a time, and keeps the requests that have come back as `waiting` for an answer."""

    def __init__(self, browser: str | None) -> None:
        self.browser = browser
        self.turn = asyncio.Lock()
        self.requests: dict[str, AskingRequest] = {}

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

    def withdraw(self) -> None:
        """Close the window. The request then ends as it does when the person declines."""
        if self._asking:
            self._asking.cancel()

    async def outcome(self, wait: float | None) -> Outcome:
        """Its outcome, which is `waiting` if the person has not answered after `wait` seconds."""
        until = time.monotonic() + (_DEFAULT_WAIT if wait is None else wait)
        try:
            while not self.done:
                asking = self.question and self._asking and not self._asking.cancelling()
                if asking and time.monotonic() >= until:
                    advice = f"A window on the person's screen asks for their approval. {_TELL_THEM}"
                    return Outcome(
                        "waiting",
                        Reason.WAITING_FOR_APPROVAL,
                        advice=advice,
                        call_id=self.id,
                        url=self.page.url,
                    )
                self._changed.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(until - time.monotonic() if asking else None):
                        await self._changed.wait()
        except asyncio.CancelledError:
            self._task.cancel()
            raise
        if self.resumes:  # the id stands for the call again
            self._window.requests.pop(self.id, None)
        return self._task.result()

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
        try:
            return await self._asking
        except asyncio.CancelledError:
            if self._task.cancelling():
                raise
            raise Refusal(
                Reason.CANCELLED, "It was cancelled before the person answered.", "Nothing was sent."
            ) from None
        finally:
            self.question = None
            self._changed.set()

    async def _ask_in_turn(self, request: ApprovalRequest) -> bool | None:
        async with self._window.turn:
            return await ask_in_window(request, self._window.browser)
