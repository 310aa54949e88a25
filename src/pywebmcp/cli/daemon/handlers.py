"""The daemon's handlers. They turn a command's request into `Session` calls, and the result into a reply.

A reply has the `data` that `--json` prints and, where they apply, an exit `code` and `notes` for standard
error. A request for a fixed tool needs no handler of its own.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, fields
from typing import Any

from pywebmcp.bridge.browser import Browser
from pywebmcp.bridge.page_facts import touches
from pywebmcp.bridge.session import (
    CallOptions,
    Listing,
    Session,
    SessionAdvice,
    TabList,
    TabOutcome,
    ToolResult,
)
from pywebmcp.bridge.settings import Settings, load_settings
from pywebmcp.cli.arguments import Pairs, typed
from pywebmcp.cli.daemon.protocol import DaemonFiles, Json
from pywebmcp.cli.daemon.shells import Intent, Shells
from pywebmcp.core.errors import ConfigError
from pywebmcp.core.fixed_tools import FIXED_TOOLS
from pywebmcp.core.outcome import EXIT_CODES
from pywebmcp.core.text import shorten

_PER_COMMAND = ("timeout", "json")


@dataclass(frozen=True, slots=True)
class RequestHandler:
    """The handler of one request. `session_name` is the command's `--session`."""

    session: Session
    options: CallOptions
    files: DaemonFiles
    session_name: str | None

    async def handle(self, method: str, arguments: Json) -> Json:
        if method in FIXED_TOOLS:
            return self._reply(await self.session.run(method, arguments, self.options))
        handler: Callable[..., Awaitable[Json]] = getattr(self, f"_on_{method}")
        return await handler(**arguments)

    def news(self) -> list[str]:
        session, news = self.session, self.session.take_news()
        notes = [news.moved] if news.moved else []
        notes += [f"Tab {page.id} has opened: {shorten(page.url, 300)}" for page in news.new_tabs]
        if session.current and (rivals := ", ".join(page.id for page in session.rivals)):
            notes.append(
                f"Tab {session.current.id} is current, and another agent may be using {rivals}. "
                "Name your own tab with --tab."
            )
        return notes + news.notices

    async def _on_tools(self, tab: str | None) -> Json:
        reply = await self.handle("list_page_tools", {"tab": tab})
        return reply | {"data": reply["data"]["tools"]}

    async def _on_call(self, name: str, input: Json, pairs: Pairs, tab: str | None) -> Json:
        page = await self.session.page_for(self.options, tab, name)
        if pairs:
            found = await page.tool(name)
            input |= typed(pairs, found.input_schema if found else {})
        return self._reply(await self.session.call_page_tool(self.options, name, input, page.id))

    async def _on_tabs(self, select: str | None) -> Json:
        if select is not None:
            await self.session.manage_tabs(self.options, "select", select)
        return self._reply(await self.session.list_tabs())

    async def _on_close_tab(self, tab: str) -> Json:
        page = await self.session.close_tab(tab)
        said = f"Let go of tab {tab}, which is the person's." if page.tab.attached else f"Closed tab {tab}."
        return {"data": {"status": "ok", "closed": True}, "notes": [said]}

    async def _on_close_session(self) -> Json:
        own = list(filter(self.session.owns, self.session.browser.pages))
        for page in own:
            await self.session.close_tab(page.id)
        notes = [f"Closed the session {self.session_name}."]
        return {"data": {"status": "ok", "closed": bool(own)}, "notes": notes}

    async def _on_draft(self, tab: str | None) -> Json:
        from pywebmcp.adapters.draft import draft_adapter
        from pywebmcp.bridge.scan import require_arrived, survey_forms

        page = await self.session.page_for(self.options, tab, reads=True)
        await page.discovery.catch_up()
        await require_arrived(page)
        draft = draft_adapter(await survey_forms(page))
        return {"data": {"text": draft.text, "tools": draft.tools, "left_out": draft.left_out}}

    async def _on_known_tools(self, tab: str | None) -> Json:
        """The tools as last read, since shell completion must not wait for a page."""
        page = self.session.current if tab is None else self.session.page(tab)
        return {"data": [tool.as_json() for tool in page.known_tools] if page else []}

    def _reply(self, result: ToolResult) -> Json:
        if isinstance(result, TabList):
            return self._tab_list(result)
        return self._listing(result) if isinstance(result, Listing) else self._outcome(result)

    def _outcome(self, result: TabOutcome) -> Json:
        page, outcome, start_url = result
        notes = [f"Tab {page.id} has opened and is now current."] if outcome.new_tab == page.id else []
        if outcome.call_id:
            notes.append(self._how_to_resume(outcome.call_id, dialog=bool(outcome.dialog)))
        data = outcome.as_json() | {"tab": page.id}
        return {"data": data, "code": outcome.exit_code, "notes": notes, "start_url": start_url}

    def _listing(self, listing: Listing) -> Json:
        page, notes = listing.page, []
        data: Json = listing.state | {"tab": page.id, "url": page.url, "http_status": page.http_status}
        data["tools"] = [tool.as_json() for tool in listing.tools]
        if why := listing.tools.diagnosis:
            data["diagnosis"] = why.as_json()
            notes.append(f"No tools ({why.code}): {why}")
            if not why.needs_person:
                notes.append(f"Without tools, use {self._command('read')} and {self._command('act')}.")
        if page.dialog:
            data["dialog"] = page.dialog.as_json()
            notes += [f"A dialog blocks the page: {page.dialog.message[:500]!r}"]
            notes += [self._how_to_resume(data["call_id"], dialog=True)]
        if self.session_name:
            data["session"] = self.session_name
        return {"data": data, "code": EXIT_CODES[data["status"]], "notes": notes}

    def _tab_list(self, tabs: TabList) -> Json:
        current = self.session.current
        ours = [
            {"tab": page.id, "url": page.url, "current": page is current, "persons": page.tab.attached}
            for page in tabs.pages
        ]
        theirs = [
            {"tab": tab.id, "url": tab.url, "current": False, "persons": True, "title": tab.title}
            for tab in tabs.persons
        ]
        return {"data": ours + theirs}

    def _command(self, words: str) -> str:
        return self.files.command(f"{words} --session {self.session_name}" if self.session_name else words)

    def _how_to_resume(self, call_id: str, *, dialog: bool) -> str:
        first, other = (" accept", "dismiss") if dialog else ("", "cancel")
        command = self._command
        return f"Next: {command(f'resume {call_id}{first}')} or {command(f'resume {call_id} {other}')}."


class DaemonBrowser:
    """The daemon's browser. An option that a request leaves out stays as the first request had it."""

    def __init__(self, files: DaemonFiles, request: Json) -> None:
        self._files = files
        self._options: Json = request["options"]
        self._variables: Json = {k: v for k, v in request["variables"].items() if k != "WEBMCP_JSON"}
        self.browser = Browser(self._load(request))
        how_to_name = (
            f"Add `--tab ID` with the tab that your own `open` printed. {files.command('tabs')} lists them. "
            "With `--session NAME` on every command, an agent has a current tab of its own."
        )
        self._shells = Shells(
            Session(self.browser, SessionAdvice(f"Run {files.command('open URL')} first.", how_to_name))
        )
        self._touches: set[tuple[str, int]] = set()

    @property
    def busy(self) -> bool:
        return any(page.busy for page in self.browser.pages)

    async def was_touched(self) -> bool:
        """Whether someone has typed or clicked in a page since this was last asked."""
        ours = [page for page in self.browser.pages if not page.tab.attached]  # the person's outlive us
        before, self._touches = (
            self._touches,
            set().union(*await asyncio.gather(*(touches(page.tab) for page in ours))),
        )
        return bool(self._touches - before)

    def settings_for(self, request: Json) -> Settings:
        """Take up changed rules, and refuse what only a new browser could honour."""
        wanted, running = self._load(request), self.browser.settings
        differing = [
            field.name
            for field in fields(Settings)
            if field.name not in (*_PER_COMMAND, "policy")
            and getattr(wanted, field.name) != getattr(running, field.name)
        ] + ["origins"] * (wanted.policy.origins != running.policy.origins)
        if differing:
            raise ConfigError(
                f"The open browser was started with other settings for: {', '.join(differing)}. Nothing "
                f"ran. Undo the change in the options, the variables or {running.config}; or run "
                f"{self._files.command('close')} and open the page again; or open it under another --name."
            )
        if wanted.policy != running.policy:
            self.browser.context.use_policy(wanted.policy)
        return wanted

    def session_for(self, request: Json) -> Session:
        if request["session"]:
            return self._shells.named(request["session"])
        method, arguments = request["job"], request["arguments"]
        intent: Intent = "other"
        if method == "open_page" or arguments.get("select") is not None:
            intent = "choose"
        elif "tab" in arguments:
            intent = "use" if arguments["tab"] is None else "name"
        return self._shells.of_process(request["pid"], intent)

    def _load(self, request: Json) -> Settings:
        overruled = {"isolated": None} if "profile" in request["options"] else {}
        options: Any = self._options | overruled | request["options"]
        return load_settings(options, persistent=True, environ=self._variables | request["variables"])
