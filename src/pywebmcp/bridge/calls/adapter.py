"""Adapters in the bridge: putting their runner into tabs, and carrying a call across page loads.

The runner reports its progress before each action. When an action brings a new document of the same
origin, the flight gets a fresh `Call` there, so that its clocks, dialogs and id simply go on.
"""

from __future__ import annotations

import asyncio
import json
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from pywebmcp.adapters.loader import installed, load_adapters
from pywebmcp.adapters.script import script_parts
from pywebmcp.bridge.result_page import read_result_page
from pywebmcp.browser.document import Document
from pywebmcp.browser.scripts import AGENT
from pywebmcp.core.call import Call
from pywebmcp.core.events import Answer, Navigation, StepBegan
from pywebmcp.core.outcome import Outcome
from pywebmcp.core.results import CHECK_FIRST, read_result
from pywebmcp.core.tools import Json
from pywebmcp.core.verdict import judge

if TYPE_CHECKING:
    from pywebmcp.browser.tab import Tab
    from pywebmcp.core.registry import Entry

_RUNNER = f"r{os.urandom(12).hex()}"


class Adapters:
    """The named adapters and the user's own, read once for a browser."""

    def __init__(self, specs: Sequence[str], notify: Callable[[str], None], personal: bool = True) -> None:
        adapters = load_adapters(specs)
        adapters += installed(adapters, notify) if personal else []
        self.scripts = script_parts(adapters, _RUNNER, bridge=f"{AGENT}.adapters") if adapters else []
        self._names = {name for adapter in adapters for name in adapter.file.tools}

    def relay(self, tab: Tab, id: str, entry: Entry[Document], input: str) -> Relay | None:
        """For a call that is about to start. If the tool is the site's own, the relay never hears of it."""
        name = entry.registration.tool.name
        if name not in self._names or not entry.document.top:
            return None
        entry.document.post(f"{_RUNNER}.expect", id, name, input)
        return Relay(tab, id, entry.document)


class Relay:
    def __init__(self, tab: Tab, id: str, document: Document) -> None:
        self.progress: Json = {}
        self._tab = tab
        self._id = id
        self._document = document
        self._settled: Navigation | None = None
        self._resuming: asyncio.Task[None] | None = None
        self._stopped = False
        self._failure: Outcome | None = None
        """The judge's word on an earlier document's write, which ended the call."""

    def on_progress(self, progress: Json) -> StepBegan:
        self.progress = progress
        accepts = progress.get("accepts")
        return StepBegan(progress.get("checks") is True, tuple(accepts) if isinstance(accepts, list) else ())

    def follow(self, call: Call) -> Document | None:
        """Hear of the call's new state. Gives the document in which it must go on, if there is one."""
        navigation = call.navigation if call.navigation and call.navigation.frame == self._tab.id else None
        self._stopped = call.stopped is not None
        if call.over or call.stopped:
            self._document.post(f"{_RUNNER}.drop", self._id)
        elif navigation and not (navigation.committed or navigation is self._settled):
            self._settled = navigation
            self._document.post(f"{_RUNNER}.stayed", self._id)
        top, progress = self._tab.top, self.progress
        led_here = navigation and navigation.committed and progress.get("leaving") is True
        if not (call.over and led_here) or call.stopped or call.tab_lost or progress.get("sending"):
            return None
        if _answer(call) or top is None or top.origin != self._document.origin:
            return None
        return top

    def resume(self, earlier: Call, document: Document, on_end: Callable[[Answer | None], None]) -> None:
        """Go on in the new document, unless it shows that the write which led to it was not accepted."""
        self._document, progress = document, json.dumps(self.progress)
        self.progress["leaving"] = False

        async def resume() -> None:
            if earlier.writes() or (earlier.navigation and earlier.navigation.posted_to):
                outcome = judge(
                    [*earlier.events, await read_result_page(earlier, self._tab, document, math.inf)]
                )
                # The runner reports an error page itself, with the name of its step.
                arrived = earlier.navigation and (earlier.navigation.http_status or 0) < 400
                if arrived and outcome.is_error and outcome.reason != "document_gone":
                    self._failure = outcome
            if self._failure or self._stopped:
                on_end(Answer("interrupted"))
            else:
                document.post(f"{_RUNNER}.resume", self._id, progress, on_end=on_end)

        self._resuming = asyncio.create_task(resume())

    def amend(self, call: Call, outcome: Outcome) -> Outcome:
        """A page that loads well is a plain tool's result, but here only the runner knows the result."""
        if not self.progress:
            return outcome
        if answer := _answer(call):
            own = read_result(answer.text) if answer.kind == "returned" else outcome
            if own.is_error:
                return replace(own, reason=outcome.reason) if outcome.reason == "sign_in_required" else own
            return outcome if outcome.is_error else replace(own, notices=outcome.notices)
        outcome = self._failure or outcome
        done, steps, effects = (self.progress.get(key) for key in ("next", "steps", "effects"))
        why = call.tab_lost or call.stopped
        led = self.progress.get("leaving") and not self.progress.get("sending")
        if not why and led and done == steps and call.own_navigation:
            return outcome
        if not why and not effects:
            cause = "The page went away before any of the adapter's steps had effects."
            return Outcome("refused", "not_started", cause=cause, advice="Call it again.")
        if not outcome.is_error or (why and outcome.reason != why):
            what = "was stopped" if why else "left the origin" if led else "lost its page"
            outcome = Outcome(
                "unknown", why or "document_gone", cause=f"The call {what}.", advice=CHECK_FIRST
            )
        had = ", ".join(map(str, effects)) if effects and isinstance(effects, list) else "none"
        outcome.cause += f" It had come to step {done} of the adapter's {steps}. Steps with effects: {had}."
        return outcome


def _answer(call: Call) -> Answer | None:
    return call.answer if call.answer and call.answer.kind != "interrupted" else None
