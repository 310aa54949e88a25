"""What the tools do for one agent: its browser, its current tab and its long results."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Awaitable, Callable, Hashable
from functools import cache

from pywebmcp.bridge.approval import Confirm
from pywebmcp.bridge.browser import Browser
from pywebmcp.bridge.calls.manager import ResumeAction, no_such_call
from pywebmcp.bridge.cursor import Cursor
from pywebmcp.bridge.launcher import WAITING_FOR_APPROVAL
from pywebmcp.bridge.page import Page
from pywebmcp.core.actions import Act
from pywebmcp.core.errors import WebMCPError
from pywebmcp.core.model_output import Reply, bounded
from pywebmcp.core.outcome import Outcome, Refusal
from pywebmcp.core.reasons import Reason
from pywebmcp.core.schema import InputCheck
from pywebmcp.core.tools import Json, Tool
from pywebmcp.mcp.fixed import FIXED_TOOLS
from pywebmcp.mcp.mirror import Mirror, Mirrored
from pywebmcp.mcp.replies import Results, add_changes, add_tools, describe

_FIXED = {tool["name"]: tool["inputSchema"] for tool in FIXED_TOOLS}
_LISTED_TABS = 50
_FOR_CONSENT = 20
_HOW_TO_OPEN = "Call open_page first, or give `tab` the id of a tab that you opened earlier."
_HOW_TO_NAME = "In this and every later request, give `tab` the id that your own open_page returned."
_NOT_OPENED = ("url_not_allowed", "origin_not_allowed", "no_such_tab", "no_browser", "bad_config")


@cache
def _check(name: str) -> InputCheck:
    return InputCheck(Tool(name, "", "", _FIXED[name]))


class Desk:
    """`wait` is how long a call may take before it comes back as `waiting`.

    A `confirm` answers for the person, in place of the client. `beside` is a desk in the same browser.
    """

    def __init__(
        self, browser: Browser, wait: float, confirm: Confirm | None = None, beside: Desk | None = None
    ) -> None:
        self.browser = browser
        self.agent: Hashable = self
        """Who uses this desk, or None if it may be several agents."""
        self.mirror = Mirror(browser.settings.policy)
        self._wait = wait
        self._confirm = confirm
        self._results: Results = beside._results if beside else Results()
        self.cursor: Cursor = (
            beside.cursor.another() if beside else Cursor(browser, _HOW_TO_OPEN, _HOW_TO_NAME)
        )
        self._first: asyncio.Task[None] | None = None
        self._attaching: asyncio.Task[Browser] | None = None

    def another(self) -> Desk:
        """A desk for another agent of the same caller. The two share the kept results."""
        return Desk(self.browser, self._wait, self._confirm, self)

    @property
    def has_page(self) -> bool:
        return bool(self.cursor.current or self._first)

    def open_first(self, url: str) -> None:
        """Begin to open a page. The first request waits for it, and hears if it failed."""

        async def open() -> None:
            self.cursor.select(await self.cursor.open(url))

        self._first = asyncio.create_task(open())

    async def stop(self) -> None:
        for task in (self._first, self._attaching):
            if task:
                task.cancel()
                await asyncio.gather(task, return_exceptions=True)

    async def close(self) -> None:
        await self.stop()
        await self.browser.close()

    def mirrored(self) -> dict[str, Mirrored]:
        return self.mirror.of(sorted(self.cursor.pages, key=lambda page: page is not self.cursor.current))

    async def handle(self, name: str, arguments: Json, confirm: Confirm | None) -> Reply:
        try:
            if first := self._first:
                await self._through_consent(first)
                self._first = None
                if name != "open_page" or not first.exception():
                    first.result()
            if self.browser.settings.connect and name in ("open_page", "manage_tabs"):
                await self._attach()
            reply = await self._dispatch(name, arguments, self._confirm or confirm)
        except Refusal as refusal:
            reply = self._results.reply(refusal.outcome)
        except WebMCPError as error:
            status = "refused" if error.reason in _NOT_OPENED else "failed"
            reply = Reply({"status": status, "reason": error.reason}, {"error": bounded(str(error))})
        await self._add_news(reply)
        return reply

    async def _attach(self) -> None:
        """The connection outlasts the request that began it: a second one would prompt the person again."""
        task = self._attaching = self._attaching or asyncio.create_task(self.browser.__aenter__())
        await self._through_consent(task)
        self._attaching = None
        task.result()

    async def _through_consent(self, task: asyncio.Task[object]) -> None:
        """Wait for the task, but answer before the client gives up if the person is being asked."""
        seconds = min(self._wait, _FOR_CONSENT)
        while not (await asyncio.wait([task], timeout=seconds))[0]:
            if self.browser.awaiting_approval:
                advice = "Tell the person, then repeat this request. The prompt stays open."
                raise Refusal(Reason.WAITING_FOR_APPROVAL, WAITING_FOR_APPROVAL, advice)

    async def _dispatch(self, name: str, arguments: Json, confirm: Confirm | None) -> Reply:
        if name not in _FIXED:
            return await self._call_mirrored(name, arguments, confirm)
        # Models often send null or "" for what they mean to leave out. "" can answer a prompt.
        given = {
            key: value
            for key, value in arguments.items()
            if value is not None and (value != "" or key == "text")
        }
        _check(name)(json.dumps(given | {"input": {}} if isinstance(given.get("input"), dict) else given))
        if name in ("call_page_tool", "resume_call", "act_on_page"):
            given["confirm"] = confirm
        tool: Callable[..., Awaitable[Reply]] = getattr(self, f"_{name}")
        return await tool(**given)

    async def _add_news(self, reply: Reply) -> None:
        """Every reply says what the agent has not heard yet, since clients may ignore notices."""
        if moved := self.cursor.leave_closed():
            reply.advise(moved)
        if (current := self.cursor.current) and not current.closed and "tab" not in reply.ours:
            reply.ours["tab"] = current.id
            reply.pages.setdefault("url", bounded(current.url))
            add_changes(reply, await current.changes())
        self.cursor.announced.add(reply.ours.get("tab", ""))
        if new := self.cursor.take_new():
            reply.pages["new_tabs"] = self._tabs(new)
        if notices := self.cursor.take_notices():
            reply.ours["notices"] = (*reply.ours.get("notices", ()), *notices)

    def _tabs(self, pages: list[Page]) -> list[Json]:
        ours = self.cursor.pages
        return [
            {"tab": page.id, "url": bounded(page.url, 300)}
            | ({"persons": True} if page.tab.attached else {})
            | ({} if page in ours else {"other_agent": True})
            for page in pages[:_LISTED_TABS]
        ]

    async def _open_page(self, url: str, tab: str | None = None) -> Reply:
        reply = await self._listing(await self.cursor.open(url, tab, self.agent))
        if self.cursor.rivals:
            reply.advise(f"Another agent may be using this browser. {_HOW_TO_NAME}")
        return reply

    async def _list_page_tools(self, query: str = "", offset: int = 0, tab: str | None = None) -> Reply:
        return await self._listing(self.cursor.certain_page(tab), query.strip(), int(offset))

    async def _listing(self, page: Page, query: str = "", offset: int = 0) -> Reply:
        changes = await page.changes()
        tools = await page.tools()
        reply = Reply({"status": "ok", "tab": page.id}, {"url": bounded(page.url)})
        if (page.http_status or 0) >= 400:
            reply.ours["http_status"] = page.http_status
        if named := next((tool for tool in tools if tool.name == query), None):
            self._results.add(reply, tools=[describe(named)])
        else:
            words = query.casefold().split()
            found = [
                tool
                for tool in tools
                if all(word in f"{tool.name} {tool.description}".casefold() for word in words)
            ]
            add_tools(reply, found, offset)
            if tools and not found:
                reply.advise(f"None of the {len(tools)} tools has all those words. Try fewer.")
        if tools.diagnosis:
            reply.pages["diagnosis"] = {"code": tools.diagnosis.code, "cause": tools.diagnosis.cause}
            reply.advise(tools.diagnosis.remedy)
            if not tools.diagnosis.needs_person:
                reply.advise("Without tools, use read_page and act_on_page.")
        if page.dialog:
            reply.ours |= {"status": "waiting", "reason": "dialog", "call_id": page.dialog_id}
            reply.pages["dialog"] = bounded(page.dialog.as_json())
            reply.advise('A dialog blocks the page. Answer it with resume_call: "accept" or "dismiss".')
        if query or "total_tools" in reply.ours:  # a whole list needs no changes beside it
            add_changes(reply, changes)
        return reply

    async def _call_page_tool(
        self, name: str, confirm: Confirm | None, input: Json | None = None, tab: str | None = None
    ) -> Reply:
        page = self.cursor.certain_page(tab, name)
        return await self._outcome(page, page.call(name, input, wait=self._wait, confirm=confirm))

    async def _read_page(
        self, query: str = "", offset: int = 0, screenshot: bool = False, tab: str | None = None
    ) -> Reply:
        page = self.cursor.certain_page(tab)
        return await self._outcome(page, page.read(query, offset=int(offset), screenshot=screenshot))

    async def _act_on_page(
        self,
        action: Act,
        confirm: Confirm | None,
        ref: str | None = None,
        text: str | None = None,
        tab: str | None = None,
    ) -> Reply:
        page = self.cursor.certain_page(tab)
        return await self._outcome(page, page.act(action, ref, text, wait=self._wait, confirm=confirm))

    async def _call_mirrored(self, name: str, input: Json, confirm: Confirm | None) -> Reply:
        mirrored, meaning = self.mirrored().get(name), self.mirror.meaning(name)
        if meaning is None:
            advice = f"Use one of {', '.join(_FIXED)}. A page's tools are called with call_page_tool."
            raise Refusal(Reason.NO_SUCH_TOOL, f"This server has no tool {bounded(name, 200)!r}.", advice)
        origin, tool = meaning
        page = mirrored.page if mirrored else None
        if page is None or page is self.cursor.current or page in self.cursor.rivals:
            current = self.cursor.certain_page(None, tool)
            page = page or current
        return await self._outcome(
            page, page.call(tool, input, wait=self._wait, origin=origin, confirm=confirm)
        )

    async def _resume_call(
        self,
        call_id: str,
        confirm: Confirm | None,
        action: ResumeAction = "wait",
        text: str | None = None,
        offset: int = 0,
        filter: str | None = None,
        tab: str | None = None,
    ) -> Reply:
        if call_id in self._results:
            return await self._results.read(call_id, int(offset), filter)
        if not (page := self.browser.page_with_call(call_id)):
            raise no_such_call()
        return await self._outcome(
            page, page.resume(call_id, action, text=text, wait=self._wait, confirm=confirm)
        )

    async def _outcome(self, page: Page, work: Awaitable[Outcome]) -> Reply:
        page, outcome = await self.cursor.follow(page, work)
        reply = self._results.reply(outcome)
        reply.ours["tab"] = page.id
        return reply

    async def _manage_tabs(self, action: str = "list", tab: str | None = None) -> Reply:
        if action == "select":
            page = await self.browser.attach(tab) if tab else self.cursor.page(None)
            reply = await self._listing(page)
            self.cursor.select(page)
            return reply
        reply = Reply({"status": "ok"})
        if action == "close" and (await self.cursor.close(tab)).tab.attached:
            reply.advise("That tab is the person's, so it was let go of and stays open.")
        others = await self.browser.other_tabs()
        self.cursor.take_new()
        reply.pages["tabs"] = self._tabs(self.browser.pages)
        if others:
            reply.pages["persons_tabs"] = [
                {"tab": other.id, "url": bounded(other.url, 150), "title": bounded(other.title, 80)}
                for other in others[:_LISTED_TABS]
            ]
            reply.advise("Select one of persons_tabs only if the task is about it. It is not reloaded.")
        if len(others) > _LISTED_TABS:
            reply.advise(f"{len(others) - _LISTED_TABS} more of the person's tabs are left out.")
        return reply
