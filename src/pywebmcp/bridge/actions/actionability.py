"""All that comes before an action: the element is ready, the rules allow it, the person has approved."""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pywebmcp.bridge.actions.approval import ActionApproval
from pywebmcp.bridge.approval import Confirm, approval_void
from pywebmcp.bridge.context import BrowserContext
from pywebmcp.bridge.snapshots import Element, Snapshots, stale
from pywebmcp.browser import input
from pywebmcp.browser.document import Document
from pywebmcp.browser.tab import Tab
from pywebmcp.core.actions import ACT_TOOL, invalid
from pywebmcp.core.errors import PageError
from pywebmcp.core.origins import OPAQUE, origin_of
from pywebmcp.core.outcome import Refusal
from pywebmcp.core.policy import ApprovalRequest
from pywebmcp.core.reasons import Reason
from pywebmcp.core.text import shorten
from pywebmcp.core.tools import Json

_READY_TIMEOUT = 5.0
_POLL_INTERVAL = 0.05
# Such a link runs nothing: it is how older pages make a button.
_IDLE_LINK = re.compile(r"javascript:\s*(void\s*\(?\s*0?\s*\)?)?\s*;?", re.IGNORECASE)


@dataclass(slots=True)
class Action:
    """An action on an element. Number 0 stands for the document itself."""

    element: Element
    name: str
    text: str
    approval: ActionApproval
    point: tuple[float, float] = (0, 0)
    stamp: int | None = None
    """Stands for the form's values that the person approved."""
    step: Json = field(default_factory=dict)


class Actionability:
    def __init__(self, context: BrowserContext, tab: Tab, snapshots: Snapshots) -> None:
        self._context = context
        self._tab = tab
        self._snapshots = snapshots

    async def ask(self, element: Element, method: str, *args: Any) -> Any:
        return await self._snapshots.answer(element.document.fallback(method, element.number, *args))

    async def focused(self) -> Element:
        document: Document | None = self._snapshots.top()
        while document:
            element = Element(document, await self._snapshots.answer(document.fallback("focused")))
            document = self._snapshots.inside(element)
        return element

    def _frames_around(self, document: Document) -> Iterator[Element]:
        while owner := self._snapshots.owners.get(document):
            yield owner
            document = owner.document

    def require_allowed(self, url: str) -> None:
        if origin_of(url) == OPAQUE:
            cause = "It leads to something that is not an http or https page."
            raise Refusal(Reason.URL_NOT_ALLOWED, cause, "Nothing was done. Only web pages may be opened.")
        try:
            self._context.permitted(url)
        except PageError as error:
            raise Refusal(error.reason, str(error), "Nothing was done.") from None

    async def obey_rules(self, action: Action, shown: Json, confirm: Confirm | None) -> None:
        """A rule for an origin covers the frames in its pages too."""
        document, approvals = action.element.document, self._context.approvals
        origins = [document.origin, *(each.document.origin for each in self._frames_around(document))]
        rules = {origin: self._context.settings.policy.rule_for(origin, ACT_TOOL) for origin in origins}
        for origin in (origin for origin, rule in rules.items() if rule == "deny"):
            raise approvals.denied(origin, ACT_TOOL)
        for origin in (origin for origin, rule in rules.items() if rule == "ask"):
            await approvals.require(ApprovalRequest(origin, ACT_TOOL, shown, "call", document), confirm)
            action.approval.grant()
        if self._tab.documents.get(document.frame) is not document:
            raise approval_void()

    def values(self, document: Document, form: Json) -> Json:
        """A page may copy a password into a plain field in order to show it."""
        return dict(self._context.secrets.masked(form["values"], document.origin))

    async def approve_form(self, document: Document, form: Json, confirm: Confirm | None) -> None:
        subject = document, form["stamp"]
        request = ApprovalRequest(
            document.origin, str(form["tool"]), self.values(document, form), "form", subject
        )
        try:
            await self._context.approvals.require(request, confirm)
        except Refusal as refusal:
            raise refusal.with_fields(form=request.input) from None

    async def prepare(self, action: Action, shown: Json, confirm: Confirm | None) -> None:
        document, policy = action.element.document, self._context.settings.policy
        allowed = {
            entry.registration.tool.name: policy.decide(entry.registration) == "allow"
            for entry in self._snapshots.discovery.registry.entries.values()
            if entry.document is document
        }
        free = [name for name in allowed if allowed[name]]
        action.step = {"action": action.name, "text": action.text, "framed": not document.top, "free": free}
        if not action.element.number:
            return
        form, tool, control = found = await self._ready(action)
        risky = control and action.approval.must_ask_first(control, of_free_tool=allowed.get(tool, False))
        if form:
            await self.approve_form(document, form, confirm)
        elif not allowed.get(tool, True):
            # A script may send a field as it changes, which is why a call is approved before any is filled.
            request = ApprovalRequest(document.origin, tool, shown, "call", document)
            await self._context.approvals.require(request, confirm)
        elif control and risky and not action.approval.approved:
            values = self.values(document, control)
            await action.approval.ask_first({"values": values} if values else {}, document, confirm)
        else:
            return
        action.approval.grant()
        try:
            now = await self._ready(action)
        except Refusal:
            now = None
        if now != found:
            raise approval_void()
        action.stamp = form["stamp"] if form else None

    async def _ready(self, action: Action) -> tuple[Json | None, str, Json | None]:
        """Wait for the element.

        Gives the form that the action would submit, if that needs approval, the tool whose form it is in,
        and what the control that it would set off says.
        """
        deadline = time.monotonic() + min(_READY_TIMEOUT, self._context.settings.timeout)
        while why := (state := await self._look(action)).get("unready"):
            if time.monotonic() > deadline:
                why = self._context.secrets.hide(str(why), action.element.document.origin)
                cause = f"The element is not ready: {shorten(why, 200)}"
                raise Refusal(
                    Reason.NOT_READY, cause, "Nothing was done. Read the page to see what is in the way."
                )
            await asyncio.sleep(_POLL_INTERVAL)
        if (link := state.get("link")) and not _IDLE_LINK.fullmatch(link):
            self.require_allowed(link)
        return state.get("form"), str(state.get("partOf") or ""), state.get("control")

    async def _look(self, action: Action, *, moved: bool = False) -> Json:
        document, tab = action.element.document, self._tab
        if tab.documents.get(document.frame) is not document:
            raise stale()
        state: Json = await self.ask(
            action.element, "ready", action.step, action.name == "click" and not moved
        )
        for frame in self._frames_around(document):
            if "x" in state and "unready" not in state:
                state |= await self.ask(frame, "through", state["x"], state["y"])
        if state.get("stale"):
            raise stale()
        if "wrong" in state:
            raise invalid(str(state["wrong"]))
        if action.name != "click" or "unready" in state:
            return state
        # Hovering can bring up a cover, and only a hover proves that the browser finds the same element.
        if not moved:
            action.point = state["x"], state["y"]
            await self._snapshots.answer(input.move(tab, *action.point))
            return await self._look(action, moved=True)
        arrived = state["hovered"] and action.point == (state["x"], state["y"])
        return state if arrived else {"unready": "the pointer does not reach it"}
