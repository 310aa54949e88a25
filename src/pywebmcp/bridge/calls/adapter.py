"""A call of an adapter's tool, which goes on across page loads.

The runner reports its progress before each action. When an action brings a new document of the same
origin, the call gets a fresh state there, so that its clocks, dialogs and id simply go on.
"""

from __future__ import annotations

import asyncio
import json
import os
from collections.abc import Callable, Sequence
from dataclasses import replace

from pywebmcp.adapters.loader import installed, load_adapters
from pywebmcp.adapters.script import script_parts
from pywebmcp.bridge.calls.pending import ToolCall
from pywebmcp.browser.document import Document
from pywebmcp.browser.scripts import AGENT
from pywebmcp.core import events as ev
from pywebmcp.core.call import CallState
from pywebmcp.core.outcome import Outcome
from pywebmcp.core.reasons import Reason
from pywebmcp.core.registry import Entry
from pywebmcp.core.results import CHECK_FIRST, read_result
from pywebmcp.core.tools import Json
from pywebmcp.core.verdict import judge

_RUNNER = f"r{os.urandom(12).hex()}"


class Adapters:
    """The named adapters and the user's own, read once for a browser."""

    def __init__(self, specs: Sequence[str], notify: Callable[[str], None], personal: bool = True) -> None:
        adapters = load_adapters(specs)
        adapters += installed(adapters, notify) if personal else []
        self.scripts = script_parts(adapters, _RUNNER, bridge=f"{AGENT}.adapters") if adapters else []
        self._names = {name for adapter in adapters for name in adapter.file.tools}

    def call_type(self, entry: Entry[Document]) -> type[ToolCall]:
        """If the site has a tool of the same name, the runner never reports on it, which does no harm."""
        return AdapterCall if entry.document.top and entry.registration.tool.name in self._names else ToolCall


class AdapterCall(ToolCall):
    reports_progress = True
    _stayed: ev.Navigation | None = None
    _failure: Outcome | None = None
    """The judge's word on an earlier document's write, which ended the call."""

    def _run(self) -> None:
        self._progress: Json = {}
        self.document.post(f"{_RUNNER}.expect", self.id, self.name, self.input)
        super()._run()

    def on_progress(self, progress: Json) -> None:
        self._progress, accepts = progress, progress.get("accepts")
        self.has_left |= progress.get("leaving") is True
        self.tell(
            ev.StepBegan(progress.get("checks") is True, tuple(accepts) if isinstance(accepts, list) else ())
        )

    def update(self) -> None:
        state, top, progress = self.state, self._tab.top, self._progress
        navigation = state.navigation if state.navigation and state.navigation.frame == self._tab.id else None
        if state.over or state.stopped:
            self.document.post(f"{_RUNNER}.drop", self.id)
        elif navigation and not (navigation.committed or navigation is self._stayed):
            self._stayed = navigation
            self.document.post(f"{_RUNNER}.stayed", self.id)
        led_here = navigation and navigation.committed and progress.get("leaving") is True
        ended = state.stopped or state.tab_lost or progress.get("sending") or _answer(state)
        if state.over and led_here and not ended and top and top.origin == self.document.origin:
            self.document, self.navigation, self._progress = top, None, progress | {"leaving": False}
            self._begin(state.began)
            self._resuming = asyncio.create_task(self._resume(state, json.dumps(progress)))
        super().update()

    async def _resume(self, earlier: CallState, progress: str) -> None:
        """Go on in the new document, unless it shows that the write which led to it was not accepted."""
        on_end, navigation = self._answer_handler(), earlier.navigation
        # The runner reports an error page itself, with the name of its step.
        if navigation and (navigation.http_status or 0) < 400 and (navigation.posted_to or earlier.writes()):
            outcome = judge([*earlier.events, await self._read_page(earlier)])
            self._failure = outcome if outcome.is_error and outcome.reason != Reason.DOCUMENT_GONE else None
        if self._failure or self.state.stopped:
            on_end(ev.Answer("interrupted"))
        else:
            self.document.post(f"{_RUNNER}.resume", self.id, progress, on_end=on_end)

    def _judge(self, read: ev.PageRead) -> Outcome:
        """A page that loads well is a plain tool's result, but here only the runner knows the result."""
        state, progress, outcome = self.state, self._progress, super()._judge(read)
        if not progress:
            return outcome
        if answer := _answer(state):
            own = read_result(answer.text) if answer.kind == "returned" else outcome
            if own.is_error:
                return (
                    replace(own, reason=outcome.reason) if outcome.reason == Reason.SIGN_IN_REQUIRED else own
                )
            return outcome if outcome.is_error else replace(own, notices=outcome.notices)
        outcome, why = self._failure or outcome, state.tab_lost or state.stopped
        done, steps, effects = (progress.get(key) for key in ("next", "steps", "effects"))
        led = progress.get("leaving") and not progress.get("sending")
        if not why and led and done == steps and state.own_navigation:
            return outcome
        if not why and not effects:
            cause = "The page went away before any of the adapter's steps had effects."
            return Outcome("refused", Reason.NOT_STARTED, cause=cause, advice="Call it again.")
        if not outcome.is_error or (why and outcome.reason != why):
            what = "was stopped" if why else "left the origin" if led else "lost its page"
            outcome = Outcome(
                "unknown", why or Reason.DOCUMENT_GONE, cause=f"The call {what}.", advice=CHECK_FIRST
            )
        had = ", ".join(map(str, effects)) if effects and isinstance(effects, list) else "none"
        how_far = f"It had come to step {done} of the adapter's {steps}. Steps with effects: {had}."
        return replace(outcome, cause=f"{outcome.cause} {how_far}")


def _answer(state: CallState) -> ev.Answer | None:
    return state.answer if state.answer and state.answer.kind != "interrupted" else None
