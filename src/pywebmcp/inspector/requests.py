"""What the inspector's page may ask for."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from pywebmcp.bridge.page import Page
from pywebmcp.bridge.session import outcome_of
from pywebmcp.checks.lint import lint_page
from pywebmcp.core.errors import ConfigError, PageError
from pywebmcp.core.filenames import about_download
from pywebmcp.core.limits import MAX_DEPTH, too_deep
from pywebmcp.core.origins import origin_of
from pywebmcp.core.outcome import Outcome
from pywebmcp.core.results import parse_json
from pywebmcp.core.text import inert, shorten, to_json
from pywebmcp.core.tools import Json, Tool
from pywebmcp.inspector import snippets
from pywebmcp.inspector.state import InspectorState, summary
from pywebmcp.inspector.suggestions import by_keywords, by_model
from pywebmcp.inspector.timeline import MAX_TEXT, as_text, beginning

if TYPE_CHECKING:
    from pydantic_ai.models import Model

_MAX_OUTPUT = 200_000


def _read_input(text: str) -> Json:
    try:
        input = parse_json(text.strip().removeprefix("\ufeff") or "{}")
    except (ValueError, RecursionError) as error:
        raise ConfigError(f'The input is not JSON ({error}). Write it like {{"capacity": 4}}.') from None
    if not isinstance(input, dict) or too_deep(input):
        raise ConfigError(f'The input must be an object of up to {MAX_DEPTH} levels, like {{"capacity": 4}}.')
    return input


def _without_query(url: str) -> str:
    return url.partition("?")[0]


def _remarks(outcome: Outcome) -> list[str]:
    return [*outcome.notices, *(about_download(each.as_json()) for each in outcome.downloads)]


class Requests:
    def __init__(self, state: InspectorState, model: Model | None) -> None:
        self._state = state
        self._browser = state.browser
        self._secrets = state.timeline.secrets
        self._model = model
        self.model_name = model.model_name if model else None
        self._opened: dict[str, tuple[str, str]] = {}
        """For a tab, the URL that the person gave and the page that it led to."""
        self._unshown: dict[str, list[str]] = {}
        """For a tab, the remarks that came with its pictures. They are shown with its next call."""

    async def handle(self, name: str, arguments: Json) -> object:
        handlers: dict[str, Callable[..., Awaitable[Any]]] = {
            "go": self.go,
            "tool": self._describe,
            "call": self._call,
            "cancel": self._state.cancel,
            "answer": self._state.answer,
            "dialog": self._answer_dialog,
            "picture": self._picture,
            "findings": self._findings,
            "suggest": self._suggest,
            "snippet": self._snippet,
        }
        return await handlers[name](**arguments)

    async def go(self, tab: str | None, url: str) -> None:
        if tab:
            await (page := self._browser.page(tab)).goto(url)
        else:
            page = await self._browser.open(url)
        self._opened[page.id] = self._browser.context.permitted(url), _without_query(page.url)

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
        outcome = await self._state.call(self._browser.page(tab), name, origin, _read_input(input))
        notes = [outcome.error, *self._unshown.pop(tab, ()), *_remarks(outcome)]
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

    async def _picture(self, tab: str) -> str:
        outcome = await self._browser.page(tab).read(screenshot=True)
        self._unshown.setdefault(tab, []).extend(_remarks(outcome))
        (image,) = outcome.images
        return f"data:{image.mime_type};base64,{image.data}"

    async def _findings(self, tab: str) -> list[Json]:
        page = self._browser.page(tab)
        faults = await page.diagnose()
        rows = [("doctor", "error", each.code, "", each.cause, each.remedy) for each in faults]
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
        settings, url, values = (
            self._browser.settings,
            self._way_to(self._browser.page(tab)),
            _read_input(input),
        )

        def write(url: str, values: Json) -> str:
            if kind == "eval":
                return snippets.as_eval(tool, values, request.strip())
            return (snippets.as_python if kind == "python" else snippets.as_command)(
                settings, url, tool, values
            )

        return {"text": write(url, values), "shown": write(*self._secrets.masked([url, values], tool.origin))}

    def _way_to(self, page: Page) -> str:
        """The person's own URL while it still leads here, since it may be what signs them in."""
        given, landed = self._opened.get(page.id, ("", ""))
        return given if landed == _without_query(page.url) else page.tab.url
