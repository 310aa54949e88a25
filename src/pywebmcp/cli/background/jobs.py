"""What the commands do in the background browser.

A reply has the `data` that `--json` prints and, where they apply, an exit `code` and `notes` for standard
error. Anything else in it is for the command's own way of showing it.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from pywebmcp.bridge.approval import Confirm
from pywebmcp.bridge.calls.manager import ResumeAction, no_such_call
from pywebmcp.bridge.cursor import Cursor
from pywebmcp.bridge.page import Page
from pywebmcp.bridge.settings import Settings
from pywebmcp.cli.arguments import Pairs, typed
from pywebmcp.cli.background.place import Json, Place
from pywebmcp.core.actions import Act
from pywebmcp.core.outcome import EXIT_CODES, Outcome


@dataclass(frozen=True, slots=True)
class Visit:
    """What a job has for the length of one command."""

    cursor: Cursor
    settings: Settings
    confirm: Confirm
    place: Place
    session: str | None
    terminal: int | None
    """The process id of the shell, if a person types in it."""

    def command(self, words: str) -> str:
        return self.place.command(f"{words} --session {self.session}" if self.session else words)

    async def page(self, tab: str | None) -> Page:
        return self.cursor.page(None) if tab is None else await self.cursor.browser.attach(tab)

    async def page_to_act_on(self, tab: str | None, tool: str | None = None) -> Page:
        return self.cursor.certain_page(None, tool) if tab is None else await self.page(tab)

    async def outcome(self, page: Page, work: Awaitable[Outcome]) -> Json:
        start_url = page.url
        page, outcome = await self.cursor.follow(page, work)
        self.cursor.announced.add(page.id)
        notes = [f"Tab {page.id} has opened and is now current."] if outcome.new_tab else []
        if outcome.call_id:
            notes.append(self.how_to_resume(outcome.call_id, dialog=bool(outcome.dialog)))
        data = outcome.as_json() | {"tab": page.id}
        return {"data": data, "code": outcome.exit_code, "notes": notes, "start_url": start_url}

    def how_to_resume(self, call_id: str, *, dialog: bool) -> str:
        first, other = (" accept", "dismiss") if dialog else ("", "cancel")
        command = self.command
        return f"Next: {command(f'resume {call_id}{first}')} or {command(f'resume {call_id} {other}')}."


async def _listing(visit: Visit, page: Page) -> Json:
    found = await page.tools()
    visit.cursor.announced.add(page.id)
    data: Json = {"status": "ok", "tab": page.id, "url": page.url, "http_status": page.http_status}
    data["tools"], notes = [tool.as_json() for tool in found], []
    if found.diagnosis:
        data["diagnosis"] = found.diagnosis.as_json()
        notes.append(f"No tools ({found.diagnosis.code}): {found.diagnosis}")
        if not found.diagnosis.needs_person:
            notes.append(f"Without tools, use {visit.command('read')} and {visit.command('act')}.")
    if page.dialog and (call_id := page.dialog_id):
        data |= {"status": "waiting", "reason": "dialog", "call_id": call_id, "dialog": page.dialog.as_json()}
        notes += [f"A dialog blocks the page: {page.dialog.message[:500]!r}"]
        notes += [visit.how_to_resume(call_id, dialog=True)]
    return {"data": data, "code": EXIT_CODES[data["status"]], "notes": notes}


async def open_page(visit: Visit, url: str, tab: str | None) -> Json:
    reply = await _listing(visit, await visit.cursor.open(url, tab, visit.session or visit.terminal))
    if visit.session:
        reply["data"]["session"] = visit.session
    return reply


async def tools(visit: Visit, tab: str | None) -> Json:
    reply = await _listing(visit, await visit.page(tab))
    return reply | {"data": reply["data"]["tools"]}


async def call(visit: Visit, tool: str, input: Json, pairs: Pairs, tab: str | None, wait: float) -> Json:
    page = await visit.page_to_act_on(tab, tool)
    if pairs:
        found = await page.tool(tool)
        input |= typed(pairs, found.input_schema if found else {})
    work = page.call(tool, input, timeout=visit.settings.timeout, wait=wait, confirm=visit.confirm)
    return await visit.outcome(page, work)


async def resume(visit: Visit, call_id: str, action: ResumeAction, text: str | None, wait: float) -> Json:
    if not (page := visit.cursor.browser.page_with_call(call_id)):
        raise no_such_call()
    work = page.resume(call_id, action, text=text, wait=wait, confirm=visit.confirm)
    return await visit.outcome(page, work)


async def read(visit: Visit, query: str, offset: int, screenshot: bool, tab: str | None) -> Json:
    page = await visit.page(tab)
    return await visit.outcome(page, page.read(query, offset=offset, screenshot=screenshot))


async def act(
    visit: Visit, action: Act, ref: str | None, text: str | None, tab: str | None, wait: float
) -> Json:
    page = await visit.page_to_act_on(tab)
    return await visit.outcome(page, page.act(action, ref, text, wait=wait, confirm=visit.confirm))


async def tabs(visit: Visit, select: str | None = None) -> Json:
    cursor = visit.cursor
    if select is not None:
        page = await visit.page(select)
        await page.tools()  # it raises for a tab that has closed
        cursor.select(page)
    moved = cursor.leave_closed()
    cursor.take_new()
    ours = [
        {"tab": page.id, "url": page.url, "current": page is cursor.current, "persons": page.tab.attached}
        for page in cursor.browser.pages
    ]
    theirs = [
        {"tab": tab.id, "url": tab.url, "current": False, "persons": True, "title": tab.title}
        for tab in await cursor.browser.other_tabs()
    ]
    return {"data": ours + theirs, "notes": [moved] if moved else []}


async def close_tab(visit: Visit, tab: str) -> Json:
    page = await visit.cursor.close(tab)
    said = f"Let go of tab {tab}, which is the person's." if page.tab.attached else f"Closed tab {tab}."
    return {"data": {"status": "ok", "closed": True}, "notes": [said]}


async def close_session(visit: Visit) -> Json:
    own = [page for page in visit.cursor.browser.pages if visit.cursor.owns(page)]
    for page in own:
        await visit.cursor.close(page.id)
    return {"data": {"status": "ok", "closed": bool(own)}, "notes": [f"Closed the session {visit.session}."]}


async def names(visit: Visit, tab: str | None) -> Json:
    """For completion, which must not wait for a page."""
    page = visit.cursor.current if tab is None else visit.cursor.page(tab)
    return {"data": [tool.as_json() for tool in page.known_tools] if page else []}


JOBS: dict[str, Callable[..., Awaitable[Json]]] = {
    job.__name__: job
    for job in (open_page, tools, call, resume, read, act, tabs, close_tab, close_session, names)
}
