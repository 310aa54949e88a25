"""`ToolHandler`: it turns one agent's requests into `Session` calls, and their results into replies."""

from __future__ import annotations

import asyncio

from pywebmcp.bridge.approval import Confirm
from pywebmcp.bridge.browser import Browser
from pywebmcp.bridge.launcher import WAITING_FOR_APPROVAL
from pywebmcp.bridge.page import Page
from pywebmcp.bridge.session import (
    CallOptions,
    Listing,
    Session,
    SessionAdvice,
    TabList,
    TabOutcome,
    ToolResult,
)
from pywebmcp.core.errors import WebMCPError
from pywebmcp.core.fixed_tools import FIXED_TOOLS, model_arguments
from pywebmcp.core.model_output import Reply, bounded
from pywebmcp.core.model_schema import with_page_names, without_client_fields
from pywebmcp.core.outcome import Refusal
from pywebmcp.core.reasons import Reason
from pywebmcp.core.tools import Json
from pywebmcp.mcp.mirrored_tools import Mirror, Mirrored
from pywebmcp.mcp.results import Results, add_changes, add_tools, describe

_LISTED_TABS = 50
_CONSENT_TIMEOUT = 20
_ADVICE = SessionAdvice(
    how_to_open="Call open_page first, or give `tab` the id of a tab that you opened earlier.",
    how_to_name="In this and every later request, give `tab` the id that your own open_page returned.",
)
_NOT_OPENED = (
    Reason.URL_NOT_ALLOWED,
    Reason.ORIGIN_NOT_ALLOWED,
    Reason.NO_SUCH_TAB,
    Reason.NO_BROWSER,
    Reason.BAD_CONFIG,
)


class ToolHandler:
    """The tools of one agent. `sibling` is a handler in the same browser.

    A call comes back as `waiting` after `wait` seconds. A `confirm` answers in place of the client.
    """

    def __init__(
        self,
        browser: Browser,
        wait: float,
        confirm: Confirm | None = None,
        sibling: ToolHandler | None = None,
    ) -> None:
        self.browser = browser
        self.session: Session = sibling.session.another() if sibling else Session(browser, _ADVICE)
        self.mirror = Mirror(browser.settings.policy)
        self._wait, self._confirm = wait, confirm
        self._results: Results = sibling._results if sibling else Results()
        self._first: asyncio.Task[None] | None = None
        self._attaching: asyncio.Task[Browser] | None = None

    def another(self) -> ToolHandler:
        """A handler for another agent of the same caller. The two share the kept results."""
        return ToolHandler(self.browser, self._wait, self._confirm, self)

    @property
    def has_page(self) -> bool:
        return bool(self.session.current or self._first)

    def open_first(self, url: str) -> None:
        """Begin to open a page. The first request waits for it, and hears if it failed."""

        async def open() -> None:
            self.session.select(await self.session.open(url))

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
        return self.mirror.of(sorted(self.session.pages, key=lambda page: page is not self.session.current))

    async def handle(self, name: str, arguments: Json, confirm: Confirm | None) -> Reply:
        try:
            if first := self._first:
                await self._through_consent(first)
                self._first = None
                if name != "open_page" or not first.exception():
                    first.result()
            if self.browser.settings.connect and name in ("open_page", "manage_tabs"):
                await self._attach()
            reply = await self._dispatch(name, arguments, CallOptions(self._wait, self._confirm or confirm))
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
        seconds = min(self._wait, _CONSENT_TIMEOUT)
        while not (await asyncio.wait([task], timeout=seconds))[0]:
            if self.browser.awaiting_approval:
                advice = "Tell the person, then repeat this request. The prompt stays open."
                raise Refusal(Reason.WAITING_FOR_APPROVAL, WAITING_FOR_APPROVAL, advice)

    async def _dispatch(self, name: str, arguments: Json, options: CallOptions) -> Reply:
        if name not in FIXED_TOOLS:
            return self._reply(await self._call_mirrored(name, arguments, options))
        given = model_arguments(name, without_client_fields(arguments, FIXED_TOOLS[name]["inputSchema"]))
        if name == "resume_call":  # only MCP cuts a long result, so only it can be asked for the rest
            offset, filter, _ = given.pop("offset", 0), given.pop("filter", None), given.pop("tab", None)
            if given["call_id"] in self._results:
                return await self._results.read(given["call_id"], offset, filter)
        reply = self._reply(await self.session.run(name, given, options))
        if name == "open_page" and self.session.rivals:
            reply.advise(f"Another agent may be using this browser. {_ADVICE.how_to_name}")
        return reply

    async def _call_mirrored(self, name: str, input: Json, options: CallOptions) -> TabOutcome:
        mirrored, meaning, session = self.mirrored().get(name), self.mirror.meaning(name), self.session
        if meaning is None:
            advice = f"Use one of {', '.join(FIXED_TOOLS)}. A page's tools are called with call_page_tool."
            raise Refusal(Reason.NO_SUCH_TOOL, f"This server has no tool {bounded(name, 200)!r}.", advice)
        origin, tool = meaning
        if not mirrored or mirrored.page is session.current or mirrored.page in session.rivals:
            session.unambiguous_page(None, tool)
        if mirrored:
            input = with_page_names(without_client_fields(input, mirrored.tool.input_schema), mirrored.tool)
        return await session.call_page_tool(
            options, tool, input, mirrored.page.id if mirrored else None, origin
        )

    def _reply(self, result: ToolResult) -> Reply:
        if isinstance(result, TabList):
            return self._tab_list(result)
        reply = self._listing(result) if isinstance(result, Listing) else self._results.reply(result.outcome)
        reply.ours["tab"] = result.page.id
        return reply

    async def _add_news(self, reply: Reply) -> None:
        """Every reply says what the agent has not heard yet, since clients may ignore notices."""
        news = self.session.take_news()
        if news.moved:
            reply.advise(news.moved)
        if (current := self.session.current) and not current.closed and "tab" not in reply.ours:
            reply.ours["tab"] = current.id
            reply.pages.setdefault("url", bounded(current.url))
            add_changes(reply, await current.changes())
        if new := [page for page in news.new_tabs if page.id != reply.ours.get("tab")]:
            reply.pages["new_tabs"] = self._tabs(new)
        if news.notices:
            reply.ours["notices"] = (*reply.ours.get("notices", ()), *news.notices)

    def _tabs(self, pages: list[Page]) -> list[Json]:
        ours = self.session.pages
        return [
            {"tab": page.id, "url": bounded(page.url, 300)}
            | ({"persons": True} if page.tab.attached else {})
            | ({} if page in ours else {"other_agent": True})
            for page in pages[:_LISTED_TABS]
        ]

    def _listing(self, listing: Listing) -> Reply:
        page, tools = listing.page, listing.tools
        reply = Reply(listing.state | {"tab": page.id}, {"url": bounded(page.url)})
        if (page.http_status or 0) >= 400:
            reply.ours["http_status"] = page.http_status
        if named := listing.named:
            self._results.add(reply, tools=[describe(named)])
        else:
            add_tools(reply, found := listing.matching, listing.offset)
            if tools and not found:
                reply.advise(f"None of the {len(tools)} tools has all those words. Try fewer.")
        if tools.diagnosis:
            reply.pages["diagnosis"] = {"code": tools.diagnosis.code, "cause": tools.diagnosis.cause}
            reply.advise(tools.diagnosis.remedy)
            if not tools.diagnosis.needs_person:
                reply.advise("Without tools, use read_page and act_on_page.")
        if page.dialog:
            reply.pages["dialog"] = bounded(page.dialog.as_json())
            reply.advise('A dialog blocks the page. Answer it with resume_call: "accept" or "dismiss".')
        if listing.query or "total_tools" in reply.ours:  # a whole list needs no changes beside it
            add_changes(reply, listing.changes)
        return reply

    def _tab_list(self, tabs: TabList) -> Reply:
        reply, others = Reply({"status": "ok"}, {"tabs": self._tabs(tabs.pages)}), tabs.persons
        if tabs.closed and tabs.closed.tab.attached:
            reply.advise("That tab is the person's, so it was let go of and stays open.")
        if others:
            reply.pages["persons_tabs"] = [
                {"tab": other.id, "url": bounded(other.url, 150), "title": bounded(other.title, 80)}
                for other in others[:_LISTED_TABS]
            ]
            reply.advise("Select one of persons_tabs only if the task is about it. It is not reloaded.")
        if len(others) > _LISTED_TABS:
            reply.advise(f"{len(others) - _LISTED_TABS} more of the person's tabs are left out.")
        return reply
