"""What the inspector's page may ask for."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from pywebmcp.bridge.session import outcome_of
from pywebmcp.checks.lint import lint_page
from pywebmcp.core.errors import ConfigError, PageError
from pywebmcp.core.filenames import about_download
from pywebmcp.core.limits import MAX_DEPTH, too_deep
from pywebmcp.core.origins import origin_of
from pywebmcp.core.outcome import Outcome, Refusal
from pywebmcp.core.results import parse_json
from pywebmcp.core.text import inert, shorten, to_json
from pywebmcp.core.tools import Json, Tool
from pywebmcp.inspector.builder import Builder
from pywebmcp.inspector.copies import Copies
from pywebmcp.inspector.state import InspectorState, summary
from pywebmcp.inspector.suggestions import by_keywords, by_model
from pywebmcp.inspector.timeline import MAX_TEXT, as_text, beginning
from pywebmcp.inspector.wording import for_person, remedy

if TYPE_CHECKING:
    from pydantic_ai.models import Model

_MAX_OUTPUT = 200_000
_KEPT_DRAFTS = 200
_NO_FAULTS = ("no_tools", "blank", "dialog_open", "still_starting", "sign_in_required")


def _read_input(text: str) -> Json:
    try:
        input = parse_json(text.strip().removeprefix("\ufeff") or "{}")
    except (ValueError, RecursionError) as error:
        raise ConfigError(f'The input is not JSON ({error}). Write it like {{"capacity": 4}}.') from None
    if not isinstance(input, dict) or too_deep(input):
        raise ConfigError(f'The input must be an object of up to {MAX_DEPTH} levels, like {{"capacity": 4}}.')
    return input


class Requests:
    def __init__(self, state: InspectorState, model: Model | None) -> None:
        self._state = state
        self._browser = state.browser
        self._secrets = state.timeline.secrets
        self._model = model
        self._copies = Copies(state)
        self.model_name = model.model_name if model else None
        self.builder = Builder(state)
        self.drafts: dict[str, str] = {}
        """What is typed in each form. It may hold passwords, so the person's browser does not store it."""

    async def handle(self, name: str, arguments: Json) -> object:
        handlers: dict[str, Callable[..., Awaitable[Any]]] = {
            "go": self._state.go,
            "restart": self._state.restart,
            "select": self._select,
            "close": self._state.close,
            "tool": self._describe,
            "draft": self._keep_draft,
            "call": self._call,
            "cancel": self._state.cancel,
            "answer": self._state.answer,
            "dialog": self._answer_dialog,
            "picture": self._picture,
            "input": self._give_input,
            "findings": self._findings,
            "suggest": self._suggest,
            "snippet": self._snippet,
            "try": self._try,
            "save": self._save,
            **self.builder.handlers,
        }
        try:
            return await handlers[name](**arguments)
        except Refusal as refusal:
            raise PageError(str(for_person(refusal.outcome).error), refusal.outcome.reason) from None

    async def _select(self, tab: str) -> None:
        self._state.select(self._browser.page(tab))

    async def _keep_draft(self, key: str, input: str) -> None:
        self.drafts.pop(key, None)
        self.drafts[key] = input
        if len(self.drafts) > _KEPT_DRAFTS:
            del self.drafts[next(iter(self.drafts))]

    def _find(self, tab: str, name: str, origin: str) -> Tool | None:
        tools = (tool for page in self._browser.pages if page.id == tab for tool in page.known_tools)
        return next((tool for tool in tools if (tool.name, tool.origin) == (name, origin)), None)

    async def _describe(self, tab: str, name: str, origin: str) -> Json | None:
        if not (tool := self._find(tab, name, origin)):
            return None
        await self._state.learn_passwords(self._browser.page(tab), name)
        return summary(tool) | {
            "title": inert(shorten(tool.title, 200)),
            "description": inert(shorten(tool.description, MAX_TEXT)),
            "schema": to_json(tool.input_schema, indent=2),
            "output": tool.output_schema and to_json(tool.output_schema, indent=2),
            "secrets": self._secrets.secret_fields(tool.input_schema, origin),
        }

    async def _call(self, tab: str, name: str, origin: str, input: str) -> Json:
        tool, values = self._find(tab, name, origin), _read_input(input)
        page = self._browser.page(tab)
        url = page.tab.url
        outcome = await self._state.call(page, name, origin, values)
        if tool:
            self._copies.note_call(tool, values, (url, page.tab.url), outcome)
        return self._present(outcome, origin)

    async def _try(self, answers: Json) -> Json:
        return self._present(*await self.builder.attempt(answers))

    async def _save(self, answers: Json) -> Json:
        return self._present(*await self.builder.save(answers))

    def _present(self, outcome: Outcome, origin: str) -> Json:
        downloads = (about_download(each.as_json()) for each in outcome.downloads)
        notes = [for_person(outcome).error, *outcome.notices, *downloads]
        notes.append(f"HTTP {outcome.http_status}: {outcome.url}" if outcome.http_status else None)
        notes.append(outcome.new_tab and f"It opened the tab {outcome.new_tab}.")
        values = {"": outcome.output, "Page content": outcome.content, "Form values": outcome.form}
        parts = {
            title: as_text(beginning(value, _MAX_OUTPUT))
            for title, value in values.items()
            if value is not None
        }
        if any(len(text) > _MAX_OUTPUT for text in parts.values()):
            notes.append(f"Only {_MAX_OUTPUT:,} characters are shown. Copy the call as CLI for the whole.")
        return {
            "status": outcome.status,
            "reason": outcome.reason,
            "notes": [self._shown(note, origin) for note in notes if note],
            "parts": [(title, self._shown(text, origin, _MAX_OUTPUT)) for title, text in parts.items()],
            "images": [f"data:{image.mime_type};base64,{image.data}" for image in outcome.images],
        }

    def _shown(self, text: str, origin: str, limit: int = MAX_TEXT) -> str:
        return inert(shorten(self._secrets.hide(text, origin), limit))

    async def _answer_dialog(self, tab: str, id: str, accept: bool, text: str | None) -> None:
        # The person's click on this very dialog is the approval.
        page = self._browser.page(tab)
        await outcome_of(
            page.resume(id, "accept" if accept else "dismiss", text=text, confirm=lambda _: True)
        )

    async def _picture(self, tab: str) -> Json:
        image, scale = await self._state.remote(self._browser.page(tab)).picture()
        return {"src": f"data:{image.mime_type};base64,{image.data}", "scale": scale}

    async def _give_input(self, tab: str, kind: str, details: Json) -> object:
        remote = self._state.remote(self._browser.page(tab))
        kinds = (
            remote.move,
            remote.scroll,
            remote.click,
            remote.drag,
            remote.press,
            remote.type,
            remote.choose,
        )
        by_name: dict[str, Callable[..., Awaitable[object]]] = {each.__name__: each for each in kinds}
        return await by_name[kind](**details)

    async def _findings(self, tab: str) -> list[Json]:
        page = self._browser.page(tab)
        faults = await page.diagnose()
        rows = [
            (
                "doctor",
                "note" if each.code in _NO_FAULTS else "error",
                each.code,
                "",
                each.cause,
                remedy(each),
            )
            for each in faults
        ]
        with suppress(*[PageError] if faults else []):  # doctor has then said why the page cannot be read
            for each in await lint_page(page):
                place = " > ".join(filter(None, (each.place.tool, each.place.part)))
                rows.append(("check", each.severity, each.id, place, each.reason, each.fix))
        keys = "source", "level", "id", "place", "reason", "fix"
        return [
            dict(zip(keys, (self._shown(each, origin_of(page.url)) for each in row), strict=True))
            for row in rows
        ]

    async def _suggest(self, tab: str, request: str) -> Json:
        tools = await self._browser.page(tab).tools()
        return await by_model(self._model, request, tools) if self._model else by_keywords(request, tools)

    async def _snippet(self, tab: str, name: str, origin: str, kind: str, input: str, request: str) -> Json:
        if not (tool := self._find(tab, name, origin)):
            raise PageError("That tool is no longer on the page. Pick another.")
        return self._copies.make(self._browser.page(tab), tool, kind, _read_input(input), request.strip())
