"""What is behind the pytest fixtures: a session's browsers, and one test's share of them."""

from __future__ import annotations

import os
import re
import shutil
from base64 import b64decode
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any, cast

import pytest

import pywebmcp
from pywebmcp import aio
from pywebmcp.bridge.approval import Confirm
from pywebmcp.bridge.context import Advice
from pywebmcp.bridge.settings import Options, StorageStateFile, load_settings
from pywebmcp.core.errors import ConfigError, WebMCPError
from pywebmcp.core.outcome import Outcome
from pywebmcp.core.policy import ApprovalRequest
from pywebmcp.core.secrets import Secrets
from pywebmcp.core.text import inert, shorten
from pywebmcp.core.tools import Json
from pywebmcp.sync import Browser, Page

_SHOWN_LINES = 30
_SHOWN_CHARS = 500
_NOT_OPTIONS = {
    "native": "Use --webmcp-mode or the webmcp marker",
    "profile": "Each test starts afresh: sign in with webmcp_cookies",
    "log": "Each test has its own, which is kept if it fails",
    "confirm": "Use webmcp_person",
}


class BrowserPool:
    """One browser process for each mode, started when a test first needs it."""

    def __init__(self, options: Mapping[str, Any], default_mode: str) -> None:
        for name in options.keys() & _NOT_OPTIONS:
            raise ConfigError(f"webmcp_options cannot set {name!r}. {_NOT_OPTIONS[name]}.")
        self.secrets = Secrets()
        """Knows the passwords that the session has used."""
        self._options = {**options, "storage_state": None}
        given = options.get("storage_state")
        self.storage_state = None if given is None else StorageStateFile.at(given)
        """What `webmcp_browser` starts with."""
        self._default_mode = default_mode
        self._browsers: dict[str, aio.Browser] = {}

    def new_context(
        self, mode: str, confirm: Confirm, log: Path, state: StorageStateFile | None = None
    ) -> aio.Browser:
        if mode not in self._browsers:
            options = cast(Options, {**self._options, "native": mode == "native"})
            self._browsers[mode] = aio.Browser(load_settings(options, personal=False))
        settings = replace(self._browsers[mode].settings, log=str(log), storage_state=state)
        advice = Advice(how_to_allow="Call webmcp_person.approve() first.")
        return aio.Browser(settings, confirm, self._browsers[mode], advice=advice, secrets=self.secrets)

    def sign_in(self, step: Callable[[Browser], object]) -> list[Json]:
        # The log is what learns the passwords.
        with Browser(self.new_context(self._default_mode, lambda request: True, Path(os.devnull))) as browser:
            step(browser)
            if cookies := browser.cookies():
                return cookies
        raise AssertionError(
            "The sign-in step left no cookies. Check that it signs in. If the site keeps its session "
            "in storage, use --webmcp-storage-state, or override webmcp_browser and sign in there."
        )

    def close(self) -> None:
        for browser in self._browsers.values():
            Browser(browser).close()


class BrowsersOfTest:
    """The contexts of one test. They share a person and a call log."""

    def __init__(
        self, pool: BrowserPool, mode: str, person: Person, log: Path, output: Path, test: str
    ) -> None:
        self._pool, self._mode, self._person, self._log = pool, mode, person, log
        self._browsers: list[Browser] = []
        name = re.sub(r"[^A-Za-z0-9_]+", "-", test.partition("[")[0])[-80:]
        self._folder = output / f"{name}-{sha256(test.encode()).hexdigest()[:8]}"
        shutil.rmtree(self._folder, ignore_errors=True)  # it would pass for this run's

    def new_browser(
        self,
        cookies: Sequence[Mapping[str, Any]] = (),
        *,
        storage_state: str | os.PathLike[str] | StorageStateFile | None = None,
    ) -> Browser:
        if not (storage_state is None or isinstance(storage_state, StorageStateFile)):
            storage_state = StorageStateFile.at(storage_state)
        context = self._pool.new_context(self._mode, self._person, self._log, storage_state)
        self._browsers.append(browser := Browser(context))
        if cookies:
            browser.add_cookies(cookies)
        return browser

    def keep_evidence(self) -> str:
        """Save the call log and a picture of each tab, and say so. It never hides the test's own failure."""
        lines = self._log.read_text(encoding="utf-8").splitlines() if self._log.exists() else []
        said = [shorten(line, _SHOWN_CHARS) for line in lines[-_SHOWN_LINES:]]
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self._folder / ".gitignore").write_text("*\n")
            if lines:
                said.append(f"Call log: {shutil.copy(self._log, self._folder)}")
            pages = [page for browser in self._browsers for page in browser.pages]
            for number, page in enumerate(pages, 1):
                said += self._picture(page, self._folder / f"tab-{number}.jpg")
        except OSError as error:
            said.append(f"{self._folder} cannot be written: {error.strerror}. Set --webmcp-output.")
        return inert("\n".join(said))

    def _picture(self, page: Page, path: Path) -> Iterator[str]:
        if (dialog := page.dialog) and (id := page.dialog_id):
            message = self._pool.secrets.hide_all(dialog.message)
            yield f"A dialog was open: {shorten(message, _SHOWN_CHARS)!r}"
            with suppress(WebMCPError):
                page.resume(id, "dismiss")
        url = page.url
        try:
            path.write_bytes(b64decode(page.read(screenshot=True).images[0].data))
        except WebMCPError as error:
            yield f"No screenshot of {url}: {error}"
        else:
            yield f"Screenshot of {url}: {path}"

    def close(self) -> None:
        for browser in self._browsers:
            browser.close()


class Person:
    """Answers no request for approval until told to `approve` or `decline`."""

    def __init__(self) -> None:
        self.asked: list[ApprovalRequest] = []
        """Every request for approval so far, oldest first."""
        self._answers: dict[str | None, bool] = {}

    def __call__(self, request: ApprovalRequest) -> bool | None:
        self.asked.append(request)
        return self._answers.get(request.tool, self._answers.get(None))

    def approve(self, *tools: str) -> None:
        """From now on say yes about these tools, or with no names about all."""
        self._decide(tools, True)

    def decline(self, *tools: str) -> None:
        """From now on say no about these tools, or with no names about all."""
        self._decide(tools, False)

    def submit(self, page: Page, waiting: Outcome) -> Outcome:
        """Submit the form that a call has filled in, and return how the call goes on."""
        __tracebackhide__ = True
        if waiting.status != "waiting" or waiting.dialog or not waiting.call_id:
            raise AssertionError(f"No form is waiting: the call is {waiting.status} ({waiting.reason}).")
        return page.resume(waiting.call_id, "accept", confirm=self._agree)

    def accept(self, page: Page, waiting: Outcome | None = None, *, text: str | None = None) -> Outcome:
        """Press OK in the dialog of a call, or else of the page. `text` answers a prompt."""
        return page.resume(_dialog_of(page, waiting), "accept", text=text, confirm=self._agree)

    def dismiss(self, page: Page, waiting: Outcome | None = None) -> Outcome:
        """Press Cancel in the dialog of a call, or else of the page."""
        return page.resume(_dialog_of(page, waiting), "dismiss")

    def _decide(self, tools: tuple[str, ...], answer: bool) -> None:
        if tools:
            self._answers |= dict.fromkeys(tools, answer)
        else:
            self._answers = {None: answer}

    def _agree(self, request: ApprovalRequest) -> bool:
        self.asked.append(request)
        return True


def _dialog_of(page: Page, waiting: Outcome | None) -> str:
    __tracebackhide__ = True
    id = (waiting.dialog and waiting.call_id) if waiting else page.dialog_id
    if not id:
        raise AssertionError(f"No dialog is open in {page}.")
    return id


_PACKAGE = Path(pywebmcp.__file__).resolve().parent


def hide_secrets(report: pytest.TestReport, hide: Callable[[str], str]) -> None:
    """Our frames lose their values, which pytest may cut in the middle of a password. Source lines stay."""
    for traceback, crash, _ in getattr(report.longrepr, "chain", ()):
        if crash:
            crash.message = hide(crash.message)
        for entry in traceback.reprentries:
            _hide_in_entry(entry, hide)


def _hide_in_entry(entry: Any, hide: Callable[[str], str]) -> None:
    place = getattr(entry, "reprfileloc", None)  # --tb=native and --tb=line have only lines
    entry.lines = [hide(line) if line.startswith("E ") or not place else line for line in entry.lines]
    if not place:
        return
    if Path(place.path).resolve().is_relative_to(_PACKAGE):
        entry.reprfuncargs = entry.reprlocals = None
    if entry.reprfuncargs:
        entry.reprfuncargs.args = [(name, hide(value)) for name, value in entry.reprfuncargs.args]
    if entry.reprlocals:
        entry.reprlocals.lines = list(map(hide, entry.reprlocals.lines))
