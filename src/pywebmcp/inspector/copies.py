"""What a copied call needs in order to run elsewhere: the way to its page, its result and earlier work."""

from __future__ import annotations

from typing import NamedTuple

from pywebmcp.bridge.page import Page
from pywebmcp.core.origins import origin_of
from pywebmcp.core.outcome import Outcome
from pywebmcp.core.text import inert, shorten
from pywebmcp.core.tools import Json, Tool
from pywebmcp.inspector import snippets
from pywebmcp.inspector.state import InspectorState

_NAMED_CALLS = 3


class _Result(NamedTuple):
    input: Json
    urls: tuple[str, str]
    """The tab's, before and after the call. On another page the result may differ."""
    expected: object


class Copies:
    def __init__(self, state: InspectorState) -> None:
        self._state = state
        self._results: dict[tuple[str, str], _Result] = {}
        """For each origin and tool, its last call that was ok."""
        self._writers: dict[str, None] = {}
        """The tools that may have changed what the browser holds, such as its sign-in."""

    def note_call(self, tool: Tool, input: Json, urls: tuple[str, str], outcome: Outcome) -> None:
        if outcome.status == "ok":
            self._results[tool.origin, tool.name] = _Result(input, urls, snippets.expectation(outcome.output))
        if outcome.status != "refused" and not tool.hints.read_only:
            self._writers[tool.name] = None

    def make(self, page: Page, tool: Tool, kind: str, input: Json, request: str) -> Json:
        settings, secrets = self._state.browser.settings, self._state.timeline.secrets
        last = self._results.get((tool.origin, tool.name))
        result = last.expected if last and last.input == input and page.tab.url in last.urls else None

        def write(url: str, input: Json, result: object) -> list[str]:
            if kind == "eval":
                return [snippets.as_eval(tool, input, result, request), snippets.eval_command(settings, url)]
            writer = snippets.as_python if kind == "python" else snippets.as_command
            return [writer(settings, url, tool, input), ""]

        parts = self._state.way_to(page), input, result
        secrets.learn_input(input, tool.origin)
        (text, command), shown = write(*parts), write(*secrets.masked(parts, tool.origin))
        notes = self._needs(tool)
        if (first := self._state.redirected.get(origin_of(parts[0]), parts[0])) != parts[0]:
            link = inert(secrets.url(first))
            notes.append(f"It opens the tab's address. If {link} is what signs you in, use that URL instead.")
        if kind == "eval" and result is None:
            notes.append("The case expects no result yet. Call the tool with this input, then copy it again.")
        return {"text": text, "shown": shown[0], "command": command, "shownCommand": shown[1], "notes": notes}

    def _needs(self, tool: Tool) -> list[str]:
        settings = self._state.browser.settings
        if settings.profile:
            return [f"Stop the inspector before you run it, since both use the profile {settings.profile}."]
        done = [f"your call of {shorten(name, 60)}" for name in self._writers if name != tool.name]
        done = done[:_NAMED_CALLS]
        done += ["what you did in the page"] if self._state.was_used_by_hand else []
        done += ["the sign-ins of your own browser"] if settings.connect else []
        advice = "If it needs a sign-in, start the inspector with --profile NAME, sign in, and copy again."
        return [inert(f"It starts a new browser, without {', '.join(done)}. {advice}")] if done else []
