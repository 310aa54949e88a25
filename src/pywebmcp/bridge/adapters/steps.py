"""An adapter's steps on the input engine, in the page, its frames or its popup."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from pywebmcp.adapters.format import OPERATIONS, upload_parameter
from pywebmcp.bridge.actions.engine import Engine, Operation, Place
from pywebmcp.bridge.calls.pending import ToolCall
from pywebmcp.bridge.context import BrowserContext
from pywebmcp.bridge.elements import enter_frame
from pywebmcp.browser.document import Document, Element, TargetClosed
from pywebmcp.browser.messages import StepRequest
from pywebmcp.browser.tab import Tab
from pywebmcp.core.actions import check_act
from pywebmcp.core.origins import OPAQUE
from pywebmcp.core.outcome import Refusal
from pywebmcp.core.reasons import Reason
from pywebmcp.core.tools import Json

_LOCATORS = ("css", "role", "label", "text")


class _Problem(Exception):
    """Ends a request. A `drift` is tried again until the step's time is up, and a `fault` is not."""

    def __init__(self, **reply: str) -> None:
        self.reply = reply


class Steps:
    """Answers the requests of one call's runner. `Reply` in `js/adapter/plan.d.ts` defines the answers."""

    def __init__(self, context: BrowserContext, tab: Tab, call: ToolCall) -> None:
        self._context, self._own_tab, self._call = context, tab, call
        self._tab = tab
        self._engine: Engine | None = None
        self._frames: set[Document] = set()
        self.owes_files = False
        """An upload has begun, and the page has not got its files."""

    async def serve(self, request: StepRequest, plan: Json, values: Any) -> Json:
        step, engine = plan["steps"][request.index], self._engine
        try:
            match request.wants:
                case "observe" if step["kind"] in ("wait", "assert", "extract"):
                    document = await self._document(step, plan, values)
                    return dict(await document.fallback("observe", step["kind"], step[step["kind"]], values))
                case "ready" if step["kind"] in OPERATIONS:
                    return await self._ready(step, plan, values, request.text)
                case "perform" if engine:
                    return await self._perform(engine)
                case "check" if engine:
                    return {"failed": await engine.read_back()}
        except _Problem as problem:
            return problem.reply
        except Refusal as refusal:
            passing = refusal.outcome.reason in (Reason.PAGE_BUSY, Reason.STALE_REF)
            if not (passing and request.wants == "check"):
                return {"drift" if passing and request.wants != "perform" else "fault": refusal.outcome.cause}
        except TargetClosed:
            # Input often ends its own document, as when a popup saves and closes.
            if request.wants in ("observe", "ready"):
                return {"drift": "its page is changing"}
        return {}

    def finish(self) -> None:
        for tab in {self._own_tab, self._tab}:
            tab.file_chooser.release()
        while self._frames:
            self._frames.pop().tell("end", self._call.id, 0)

    async def _document(self, step: Json, plan: Json, values: Any) -> Document:
        popup = self._call.popup
        if step.get("popup") and (not popup or popup.tab.gone):
            raise _Problem(drift="the popup has closed" if popup else "no step has opened a popup")
        tab = self._tab = popup.tab if popup and step.get("popup") else self._own_tab
        document: Document | None = self._call.document
        if tab is not self._own_tab:
            document = None if tab.loading else tab.top
        for frame in step.get("frame", ()):
            owner = await self._locate(self._reachable(document, plan), frame, values)
            try:
                document = await enter_frame(tab, owner)
            except TargetClosed:
                raise _Problem(drift="what `frame` finds is not a frame") from None
        return self._reachable(document, plan)

    def _reachable(self, document: Document | None, plan: Json) -> Document:
        if document is None:
            raise _Problem(drift="its frame or popup has not loaded")
        origin, policy = document.origin, self._context.settings.policy
        if origin in (self._call.document.origin, OPAQUE):
            return document
        if origin not in plan["origins"]:
            raise _Problem(
                drift=f"that frame or popup is on {origin}, which is not under `origins` in the adapter"
            )
        if not policy.may_open(origin) or policy.rule_for(origin, self._call.name) == "deny":
            raise _Problem(fault=f"the person's settings do not let it reach {origin}")
        return document

    async def _locate(self, document: Document, place: Json, values: Any, *, hidden: bool = False) -> Element:
        found = await document.fallback("locate", place, values, hidden)
        if "value" not in found:
            raise _Problem(**found)
        return Element(document, found["value"])

    async def _place(self, document: Document, spec: Json, values: Any, *, hidden: bool = False) -> Place:
        if not any(key in spec for key in _LOCATORS):
            return Place(Element(document, await document.fallback("focused")))
        at = spec["at"].split(",") if "at" in spec else None
        return Place(await self._locate(document, spec, values, hidden=hidden), at)

    async def _ready(self, step: Json, plan: Json, values: Any, text: str) -> Json:
        kind, document = step["kind"], await self._document(step, plan, values)
        spec, self._engine = step[kind], None
        if kind == "press":
            check_act(kind, None, text)
        if kind == "upload" and document.origin != self._call.document.origin:
            raise _Problem(fault=f"the files were approved for the page's origin, not for {document.origin}")
        operation = Operation(
            "type" if kind == "fill" else kind,
            await self._place(document, spec, values, hidden=kind == "upload"),
            text,
            drop=await self._place(document, spec["to"], values) if kind == "drag" else None,
            files=self._call.files.get(upload_parameter(spec["value"]), ()) if kind == "upload" else (),
            options={"scripted": True},
        )
        self._engine = Engine(self._context, self._tab, operation)
        return await self._engine.look()

    async def _perform(self, engine: Engine) -> Json:
        document, tab = engine.operation.document, self._tab
        if document is not self._call.document:
            self._frames.add(document)
        tab.file_chooser.intercept(document)
        await document.fallback("actFor", self._call.id)
        try:
            self.owes_files |= bool(engine.operation.files)
            result = await engine.perform(self._call.id)
            self.owes_files &= not engine.operation.files
        finally:
            document.tell("fallback", "actFor", "")
        if document is not self._call.document:
            await self._await_page(tab, document.frame)
        return result

    async def _await_page(self, tab: Tab, frame: str) -> None:
        """The runner sees only its own document, so we wait for the work and the load in any other."""
        with suppress(TargetClosed):
            if document := tab.documents.get(frame):
                await document.fallback("settle", self._call.id)
        if navigation := tab.navigations.of(frame):
            await self._context.condition.until(lambda: tab.navigations.of(frame) is not navigation)
            if (navigation.http_status or 0) >= 400:
                raise _Problem(fault=f"the page that it loaded came with HTTP {navigation.http_status}")
