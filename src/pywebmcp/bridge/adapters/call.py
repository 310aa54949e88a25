"""A call of an adapter's tool, which goes on across page loads.

The runner reports its progress before each action. When an action brings a new document of the same
origin, the call gets a fresh state there, so that its clocks, dialogs and id simply go on.
"""

from __future__ import annotations

import asyncio
import json
import os
import re
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from pywebmcp.adapters.format import upload_parameter
from pywebmcp.bridge.actions.recorder import accepted_writes
from pywebmcp.bridge.adapters.steps import Steps
from pywebmcp.bridge.calls.pending import ToolCall
from pywebmcp.browser.document import Document
from pywebmcp.browser.messages import StepRequest
from pywebmcp.core import events as ev
from pywebmcp.core.call import CallState
from pywebmcp.core.outcome import Outcome
from pywebmcp.core.reasons import Reason
from pywebmcp.core.recording import Unfinished, Write
from pywebmcp.core.results import CHECK_FIRST, read_result
from pywebmcp.core.text import sentences
from pywebmcp.core.tools import Json
from pywebmcp.core.verdict import judge

RUNNER = f"r{os.urandom(12).hex()}"


class AdapterCall(ToolCall):
    reports_progress = True
    _stayed: ev.Navigation | None = None
    _failure: Outcome | None = None
    """The judge's word on an earlier document's write, which ended the call."""

    def __init__(self, *given: Any, plans: dict[int, Json], exact: bool) -> None:
        """`plans` has the adapters' tools of this name and site, by their index in the runner."""
        super().__init__(*given, exact=exact)
        self._plans = plans
        self._progress: Json = {}
        self._earlier: list[CallState] = []
        """Its states in the documents that it has left."""
        self._steps = Steps(self._context, self._tab, self)
        self._serving: asyncio.Task[None] | None = None
        uploads = [step["upload"] for plan in plans.values() for step in plan["steps"] if "upload" in step]
        self.file_parameters += tuple(upload_parameter(each["value"]) for each in uploads)

    @property
    def _plan(self) -> Json | None:
        index = self._progress.get("tool")
        return self._plans.get(index) if isinstance(index, int) else None

    @property
    def _states(self) -> list[CallState]:
        return [*self._earlier, self.state]

    @property
    def _accepted(self) -> list[Write]:
        return [write for state in self._states for write in accepted_writes(state)]

    @property
    def unfinished(self) -> Unfinished | None:
        plan, done = self._plan, self._progress.get("next")
        if not (plan and isinstance(done, int) and self._outcome and self._outcome.is_error):
            return None
        steps = [{key: each for key, each in step.items() if key != "kind"} for step in plan["steps"][:done]]
        if not steps or any(step.keys() & {"http", "script", "assert"} for step in steps):
            return None
        # A step whose write failed is not done. One that sent nothing may now open a dialog first.
        if (at := max((at for at, step in enumerate(steps) if "sends" in step), default=None)) is not None:
            sends = steps[at]["sends"]
            tried = [
                Write(each.sent.method, each.sent.url) for state in self._states for each in state.writes()
            ]
            tried += [
                Write("POST", state.navigation.posted_to)
                for state in self._states
                if state.navigation and state.navigation.posted_to
            ]
            if not _has(sends, tried):
                del steps[at]["sends"]
            elif not _has(sends, self._accepted):
                del steps[at:]
        wrote = not self.entry.tool.hints.read_only
        return Unfinished(self.name, steps, plan["definition"]["inputSchema"], json.loads(self.input), wrote)

    async def _conclude(self, read: ev.PageRead) -> Outcome:
        """The call is `ok` only if each step that names a write has caused it."""
        outcome, plan = await super()._conclude(read), self._plan
        if self._steps.owes_files and not outcome.is_error:
            cause = "The page went away before an upload step had given it the files."
            return Outcome("failed", Reason.NOT_KEPT, cause=cause, advice=CHECK_FIRST)
        for number, step in enumerate(plan["steps"] if plan and not outcome.is_error else (), 1):
            skipped = "if" in step and self._progress["values"].get(step["if"]) in (None, False)
            if "sends" in step and not skipped and not _has(step["sends"], self._accepted):
                cause = f"Step {number} ({step['kind']}) of {self.name} should cause {step['sends']}, "
                cause += "but the site accepted no such request. It may have changed."
                return Outcome("failed", Reason.NOTHING_SENT, cause=cause, advice=CHECK_FIRST)
        return outcome

    def on_step_request(self, request: StepRequest) -> None:
        """The step is taken from our own copy of the adapter, since a page could forge the request."""

        async def serve(plan: Json, document: Document) -> None:
            reply = await self._steps.serve(request, plan, self._progress.get("values"))
            document.post(f"{RUNNER}.reply", self.id, reply)

        if (plan := self._plan) and 0 <= request.index < len(plan["steps"]) and not self.state.stopped:
            self._stop_serving()
            self._serving = asyncio.create_task(serve(plan, self.document))

    def _stop_serving(self) -> None:
        if self._serving:
            self._serving.cancel()

    def _run(self) -> None:
        self.document.post(f"{RUNNER}.expect", self.id, self.name, self.input)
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
            self.document.post(f"{RUNNER}.drop", self.id)
            self._stop_serving()
            self._steps.finish()
        elif navigation and not (navigation.committed or navigation is self._stayed):
            self._stayed = navigation
            self.document.post(f"{RUNNER}.stayed", self.id)
        led_here = navigation and navigation.committed and progress.get("leaving") is True
        ended = state.stopped or state.tab_lost or progress.get("sending") or _answer(state)
        if state.over and led_here and not ended and top and top.origin == self.document.origin:
            self.document, self.navigation, self._progress = top, None, progress | {"leaving": False}
            self._earlier.append(state)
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
            self.document.post(f"{RUNNER}.resume", self.id, progress, on_end=on_end)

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
            return self._with_progress(outcome) if outcome.is_error else replace(own, notices=outcome.notices)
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
        return self._with_progress(outcome)

    def _with_progress(self, outcome: Outcome) -> Outcome:
        done, steps, effects = (self._progress.get(key) for key in ("next", "steps", "effects"))
        had = ", ".join(map(str, effects)) if effects and isinstance(effects, list) else "none"
        how_far = f"It had come to step {done} of the adapter's {steps}. Steps with effects: {had}."
        return replace(outcome, cause=sentences(outcome.cause, how_far))


def _has(sends: str, writes: list[Write]) -> bool:
    wanted = re.escape(sends).replace(r"\*", "[^/]*")
    return any(re.fullmatch(wanted, f"{each.method} {urlsplit(each.url).path}") for each in writes)


def _answer(state: CallState) -> ev.Answer | None:
    return state.answer if state.answer and state.answer.kind != "interrupted" else None
