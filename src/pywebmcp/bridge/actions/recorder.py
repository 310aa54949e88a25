"""Keeping each action that was `ok`, so that the task can be saved as a tool."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from pywebmcp.bridge.actions.engine import Operation, Place
from pywebmcp.bridge.calls.manager import CallManager
from pywebmcp.bridge.context import BrowserContext
from pywebmcp.bridge.elements import answer, frames_around
from pywebmcp.browser.document import Element
from pywebmcp.browser.tab import Tab
from pywebmcp.core.call import CallState
from pywebmcp.core.outcome import Outcome, Refusal
from pywebmcp.core.recording import RecordedStep, RecordedTarget, Write
from pywebmcp.core.text import to_json
from pywebmcp.core.tools import Json

_CARD_DIGITS = 13


def accepted_writes(state: CallState) -> list[Write]:
    """The call's writes that the site answered with no error."""
    navigation = state.navigation
    posted = [navigation.posted_to] if navigation and (navigation.http_status or 400) < 400 else []
    requests = [each for each in state.writes() if (each.http_status or 400) < 400]
    return [
        Write(each.sent.method, each.sent.url, each.sent.body or "", each.is_calls) for each in requests
    ] + [Write("POST", url) for url in posted if url]


class Recorder:
    def __init__(self, context: BrowserContext, tab: Tab, calls: CallManager) -> None:
        self.recording = calls.recording
        self._context, self._tab, self._router = context, tab, calls.router
        self._element: Element | None = None

    async def storage(self) -> object:
        top = self._tab.top
        stored = top and await answer(self._context, self._tab, top.fallback("storageDigest"))
        return stored, self._router.write_count, await self._tab.indexed_db_changes()

    async def _target(self, place: Place) -> RecordedTarget:
        document, number = place.element
        found = await answer(self._context, self._tab, document.fallback("describeTarget", number))
        return self.described(place, found)

    def described(self, place: Place, found: Json) -> RecordedTarget:
        document = place.element.document
        # A page may show a secret in a control's name.
        hide = self._context.secrets.hide
        places = [each for each in found["places"] if hide(text := to_json(each), document.origin) == text]
        return RecordedTarget(
            places,
            ",".join(place.at or ()),
            found.get("field") or {},
            found.get("checks"),
            found.get("on", ""),
        )

    async def before(self, operation: Operation, *, has_ref: bool, secret: bool) -> RecordedStep:
        """An element is described before the action, which may remove it."""
        if not self.recording.steps:
            self.recording.storage = await self.storage()
        step = RecordedStep(operation.name, operation.text, self._tab.url, secret=secret)
        if operation.name in ("scroll", "back"):
            return step
        self._element = operation.place.element
        if (
            operation.name in ("type", "insert")
            and not secret
            and sum(map(str.isdigit, step.text)) >= _CARD_DIGITS
        ):
            is_card = await answer(
                self._context, self._tab, operation.document.fallback("hasCardNumber", step.text)
            )
            step = replace(step, secret=bool(is_card))
        frames = [await self._target(Place(frame)) for frame in frames_around(operation.document)]
        target = await self._target(operation.place) if has_ref or operation.name == "select_text" else None
        return replace(
            step,
            target=target,
            drop=operation.drop and await self._target(operation.drop),
            frames=tuple(reversed(frames)),
            password=secret and target is not None and target.control.get("type") == "password",
        )

    async def _with_click_effects(self, step: RecordedStep, element: Element | None) -> RecordedStep:
        if not (step.action == "click" and step.target and element and self._tab.url == step.url):
            return step
        try:
            now = await answer(
                self._context, self._tab, element.document.fallback("afterClick", element.number)
            )
        except Refusal:
            return step
        toggled_from = "" if now["on"] == step.target.on else step.target.on or f":not({now['on']})"
        return replace(step, toggled_from=toggled_from, dismissed=step.dismissed or now["dismissed"] is True)

    async def after(self, step: RecordedStep, state: CallState, outcome: Outcome, approved: bool) -> None:
        step = replace(step, may_have_written=approved, opened_tab=outcome.new_tab is not None)
        self.recording.add(await self.concluded(step, self._element, state))

    async def concluded(self, step: RecordedStep, element: Element | None, state: CallState) -> RecordedStep:
        writes, messages = accepted_writes(state), list[str]()
        if (writes or state.used_socket) and (top := self._tab.top):
            with suppress(Refusal):
                earlier = (
                    {mark.text for mark in state.observed.page.marks if mark.shown}
                    if state.observed
                    else set()
                )
                marks = (await answer(self._context, self._tab, top.describe())).marks
                good = [
                    mark for mark in marks if mark.shown and not mark.is_error and mark.text not in earlier
                ]
                messages = [
                    self._context.secrets.hide(mark.text, top.origin)
                    for mark in good
                    if mark.kind == "success"
                ]
        navigation = state.navigation
        came_back = bool(navigation and navigation.redirected and self._tab.url == step.url)
        return replace(
            await self._with_click_effects(step, element),
            writes=tuple(writes),
            used_socket=state.used_socket,
            may_have_written=step.may_have_written or came_back,
            url_after=self._tab.url,
            messages=tuple(messages),
        )
