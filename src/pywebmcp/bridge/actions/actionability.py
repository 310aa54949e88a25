"""All that comes before an action: the element is ready, the rules allow it, the person has approved."""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from pywebmcp.bridge.actions.approval import ActionApproval
from pywebmcp.bridge.actions.engine import Engine, Operation, Place
from pywebmcp.bridge.approval import Confirm, approval_void
from pywebmcp.bridge.context import BrowserContext
from pywebmcp.bridge.elements import frames_around
from pywebmcp.bridge.snapshots import Snapshots
from pywebmcp.bridge.uploads import approve_upload
from pywebmcp.browser.document import Document, Element
from pywebmcp.browser.tab import Tab
from pywebmcp.core.actions import ACT_TOOL, invalid, parse_ref
from pywebmcp.core.call import CallState
from pywebmcp.core.errors import PageError
from pywebmcp.core.origins import OPAQUE, origin_of
from pywebmcp.core.outcome import Outcome, Refusal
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
    """An operation that an agent asked for, with its approval."""

    engine: Engine
    approval: ActionApproval
    record: Callable[[CallState, Outcome, bool], Awaitable[None]]
    stamp: int | None = None
    """Stands for the form's values that the person approved."""

    @property
    def operation(self) -> Operation:
        return self.engine.operation


class Actionability:
    def __init__(self, context: BrowserContext, tab: Tab, snapshots: Snapshots) -> None:
        self._context = context
        self._tab = tab
        self._snapshots = snapshots

    async def find(self, name: str, ref: str | None) -> Place:
        """What an action is for: what its ref names, or else what the action takes by default."""
        top, snapshots = self._snapshots.top(), self._snapshots
        if parsed := ref and name != "back" and parse_ref(ref):
            if parsed.letters:
                return Place(snapshots.find(parsed), parsed.at)
            return await self._at(top, parsed.at or ())
        if name in ("press", "insert"):
            return Place(await self._focused(top))
        if name == "select_text":
            return Place(Element(top, await snapshots.answer(top.fallback("root"))))
        if name == "upload":
            field = self._tab.file_chooser.field
            if not field or field.document not in self._tab.documents.values():
                raise invalid("No file chooser is open. Give the ref of a file field, or of its button.")
            return Place(Element(field.document, 0))
        return Place(Element(top, 0))

    async def _focused(self, document: Document) -> Element:
        element = Element(document, await self._snapshots.answer(document.fallback("focused")))
        return await self._focused(inner) if (inner := self._snapshots.inside(element)) else element

    async def _at(self, document: Document, at: Sequence[str]) -> Place:
        """A position in the screenshot is one in the innermost document there, whose rules then apply."""
        found = await self._snapshots.answer(document.fallback("descend", at))
        if "size" in found:
            raise invalid(
                "That position is outside the screenshot, which is {:.0f} by {:.0f}.".format(*found["size"])
            )
        at = str(found["x"]), str(found["y"])
        if "number" in found:
            return Place(Element(document, found["number"]), at)
        if inner := self._snapshots.inside(Element(document, found["frame"])):
            return await self._at(inner, at)
        cause = "That position is in a frame that the outline leaves out."
        raise Refusal(Reason.ORIGIN_NOT_ALLOWED, cause, "Nothing was done.")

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
        document, drop, approvals = action.operation.document, action.operation.drop, self._context.approvals
        touched = [document, *([drop.element.document] if drop else [])]
        touched += [frame.document for each in touched for frame in frames_around(each)]
        origins = [each.origin for each in touched]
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
        operation = action.operation
        document, policy = operation.document, self._context.settings.policy
        allowed = {
            entry.registration.tool.name: policy.decide(entry.registration) == "allow"
            for entry in self._snapshots.discovery.registry.entries.values()
            if entry.document is document
        }
        operation.options["free"] = [name for name in allowed if allowed[name]]
        if operation.files:
            if operation.place.element.number:
                await self._ready(action)
            await approve_upload(self._context, operation.files, document, ACT_TOOL, confirm)
        if not operation.place.element.number:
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
        while why := (state := await action.engine.look()).get("unready"):
            if time.monotonic() > deadline:
                why = self._context.secrets.hide(str(why), action.operation.document.origin)
                cause = f"The element is not ready: {shorten(why, 200)}"
                raise Refusal(
                    Reason.NOT_READY, cause, "Nothing was done. Read the page to see what is in the way."
                )
            await asyncio.sleep(_POLL_INTERVAL)
        if problem := state.get("wrong") or state.get("invalid"):
            raise invalid(f"{action.operation.name} cannot be done here: {problem}.")
        if state.get("hidesText"):
            cause = "This editor draws only some of its text, and type would replace all of it."
            advice = "Nothing was done. Read its ref to get the whole text first, or use insert."
            raise Refusal(Reason.TEXT_UNREAD, cause, advice)
        if (link := state.get("link")) and not _IDLE_LINK.fullmatch(link):
            self.require_allowed(link)
        return state.get("form"), str(state.get("partOf") or ""), state.get("control")
