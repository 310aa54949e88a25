"""The questions that turn a person's recording into a tool."""

from __future__ import annotations

import re
import shlex
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from pywebmcp.adapters.draft.naming import unique
from pywebmcp.bridge.browser import Browser
from pywebmcp.bridge.page import Page
from pywebmcp.bridge.person.destination import tools_in
from pywebmcp.bridge.person.recorder import PersonRecorder
from pywebmcp.bridge.person.steps import proposals, proposed_name
from pywebmcp.bridge.session import outcome_of
from pywebmcp.bridge.settings import Options, load_settings
from pywebmcp.browser.chromium.executable import has_display
from pywebmcp.cli.output import note
from pywebmcp.cli.prompts import Prompts
from pywebmcp.core.errors import BrowserError, ConfigError, WebMCPError
from pywebmcp.core.origins import origin_of, web_url
from pywebmcp.core.outcome import Outcome, Refusal
from pywebmcp.core.reasons import Reason
from pywebmcp.core.secrets import MASK
from pywebmcp.core.text import inert, shorten, to_json
from pywebmcp.sync import run

_NONE = "-"


def record(url: str, path: Path, options: Options) -> None:
    url = web_url(url)
    tools_in(path, origin_of(url))
    settings = replace(load_settings(options, persistent=True), headless=False)
    if not (settings.connect or has_display()):
        raise BrowserError("Recording needs a window, but there is no display. Set DISPLAY, or use ssh -X.")
    browser = Browser(settings)
    try:
        page = run(browser.open(url))
        recorder, prompts = run(page.record()), Prompts()
        recorder.origin = origin_of(url)
        for notice in browser.take_notices():
            note(notice)
        note("Recording. Do the task in the window, and sign in first if you must. Then press Enter here.")
        prompts.until_enter(recorder.closed())
        if not run(recorder.stop()):
            raise click.ClickException("No step was recorded, so nothing was saved. A sign-in is no step.")
        _Interview(browser, page, recorder, prompts, path).run()
    finally:
        run(browser.close())


def _name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", text):
        raise ValueError("A name has up to 64 ASCII letters, digits and _, and starts with a letter.")
    return text


def _yes(text: str) -> bool:
    if text.lower() not in ("y", "yes", "n", "no"):
        raise ValueError("Answer y or n.")
    return text.lower().startswith("y")


class _Interview:
    """After a failure it asks again, and the earlier answers are then the defaults."""

    def __init__(
        self, browser: Browser, page: Page, recorder: PersonRecorder, prompts: Prompts, path: Path
    ) -> None:
        self._browser, self._page, self._recorder, self._path = browser, page, recorder, path
        self._prompts, self._ask, self._steps = prompts, prompts.ask, recorder.steps
        self._origin = origin_of(self._steps[0].recorded.url)
        self._skip = [number for number, step in enumerate(self._steps, 1) if step.problem]
        self._names: dict[str, str] = {}
        """The answer for each value."""
        self._tool = self._description = ""

    def run(self) -> None:
        while (outcome := self._attempt()).is_error:
            problem = outcome.cause or str(outcome.error)
            if self._prompts.ended:
                raise click.ClickException(inert(problem))
            note(f"Not saved. {problem}\nYour steps are kept. Change an answer, or press Ctrl+C to quit.")
        click.echo(inert(str(outcome.output)))
        for notice in outcome.notices:
            note(notice)
        call = ["webmcp", "call", self._tool, "--url", f"{self._origin}/", "--adapter", str(self._path)]
        profile = ["--profile", name] if (name := self._browser.settings.profile) else []
        values = [f"{name}=..." for name in self._names.values() if name != _NONE]
        note(f"Call it with: {shlex.join([*call, *profile, *values])}")

    def _attempt(self) -> Outcome:
        note("\n".join(["", *(f"{number:>3}  {step}" for number, step in enumerate(self._steps, 1)), ""]))
        self._skip = self._ask(
            "Steps to leave out, such as 2 5-7", " ".join(map(str, self._skip)) or "none", self._numbers
        )
        values = self._values()
        self._ask_for_name()
        words = self._tool.replace("_", " ").strip().capitalize()
        self._description = self._ask("What does it do?", self._description or f"{words}.", str)
        try:
            self._reopen()
            note("Click the tool's result in the window, or press Enter here to pick none.")
            result = None if self._prompts.ended else self._prompts.until_enter(self._recorder.pick_result())
            self._reopen()
            saving = self._page.save_tool(
                self._tool, self._description, values, result=result, skip=self._skip, path=self._path
            )
            return run(outcome_of(saving))
        except WebMCPError as error:
            return Outcome("refused", error.reason, cause=str(error))
        except KeyboardInterrupt:
            return Outcome("refused", Reason.CANCELLED, cause="Saving was interrupted.")

    def _numbers(self, text: str) -> list[int]:
        numbers: set[int] = set()
        for each in [] if text.lower() == "none" else text.replace(",", " ").split():
            span = re.fullmatch(r"(\d{1,4})(?:-(\d{1,4}))?", each)
            if not (span and 1 <= int(span[1]) <= int(span[2] or span[1]) <= len(self._steps)):
                raise ValueError(f"Give numbers from 1 to {len(self._steps)}, or none.")
            numbers.update(range(int(span[1]), int(span[2] or span[1]) + 1))
        try:
            self._recorder.require_savable(numbers)
        except Refusal as refusal:
            raise ValueError(refusal.outcome.cause) from None
        if len(numbers) == len(self._steps):
            raise ValueError("That leaves no step. Keep one, or press Ctrl+C to quit.")
        return sorted(numbers)

    def _values(self) -> dict[str, str]:
        values: dict[str, str] = {}

        def parameter(required: bool, text: str) -> str:
            if text == _NONE and required:
                raise ValueError("A secret or a file is never saved, so it must be a parameter.")
            if text in values:
                raise ValueError(f"There is a parameter named {text} already.")
            return text if text == _NONE else _name(text)

        def pair(text: str) -> tuple[str, str] | None:
            name, _, value = (each.strip() for each in text.partition("="))
            if text != "none" and not value:
                raise ValueError("Write it like project=Alpha, with the words that you clicked.")
            return (parameter(True, name), value) if value else None

        if proposed := proposals(self._steps, self._skip):
            note(f"Name each parameter. Answer {_NONE} to keep a value as a constant.")
        earlier, self._names = self._names, {}
        for each in proposed:
            question = f"  Step {each.step}, {to_json(MASK if each.secret else shorten(each.value, 60))}"
            name = self._ask(question, earlier.get(each.value, each.name), partial(parameter, each.required))
            self._names[each.value] = name
            values |= {} if name == _NONE else {name: each.value}
        while more := self._ask(
            "Another parameter, such as a row that you clicked (NAME=VALUE)", "none", pair
        ):
            values[more[0]], self._names[more[1]] = more[1], more[0]
        return values

    def _ask_for_name(self) -> None:
        def file(text: str) -> tuple[Path, list[str]]:
            try:
                return (path := Path(text).expanduser().absolute()), tools_in(path, self._origin)
            except (ConfigError, OSError, RuntimeError) as error:
                raise ValueError(str(error)) from None

        try:
            self._path, taken = file(str(self._path))
        except ValueError as error:
            note(str(error))
            self._path, taken = self._ask("File", "", file)
        kept = [step for number, step in enumerate(self._steps, 1) if number not in self._skip]
        default = self._tool or proposed_name(kept, taken)
        while True:
            self._tool = self._ask("Name of the tool", default, _name)
            if self._tool not in taken or self._ask("The file has that tool. Replace it?", "n", _yes):
                return
            default = unique(self._tool, taken)

    def _reopen(self) -> None:
        """Saving needs a tab of the site."""
        if url := self._recorder.reopen_at:
            note("The window was closed, so another opens to save the tool.")
            self._page = run(self._browser.open(url))
            earlier, self._recorder = self._recorder, run(self._page.record())
            run(self._recorder.take_over(earlier))
