"""Questions in a terminal, for a command that also waits for a browser's window."""

from __future__ import annotations

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import click

from pywebmcp.cli.output import note
from pywebmcp.core.text import inert
from pywebmcp.sync import run

T = TypeVar("T")

_POLL = 0.05


class Prompts:
    """One thread reads all input, so a wait that the window ends does not swallow the next answer."""

    def __init__(self) -> None:
        self.ended = False
        """No more input will come, so each question takes its default."""
        self._lines: SimpleQueue[str | None] = SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        # Not sys.stdin, whose lock a thread must not hold when Python exits.
        with suppress(OSError):
            rest = b""
            while data := os.read(0, 4096):
                *lines, rest = (rest + data).split(b"\n")
                for line in lines:
                    self._lines.put(line.decode(os.device_encoding(0) or "utf-8-sig", "replace"))
        self._lines.put(None)

    def ask(self, question: str, default: str, parse: Callable[[str], T]) -> T:
        """`parse` raises `ValueError` for a bad answer, and the question is then asked again."""
        while True:
            try:
                line = self._answer(f"{question} [{default}]" if default else question)
            except KeyboardInterrupt:
                self._confirm_quit()
                continue
            if self.ended or not os.isatty(0):
                note("")
            try:
                return parse((line or "").strip() or default)
            except ValueError as error:
                if self.ended:
                    raise click.ClickException(inert(str(error))) from None
                note(str(error))

    def _answer(self, question: str) -> str | None:
        click.echo(inert(f"{question}: "), err=True, nl=False)
        while not self.ended:
            with suppress(Empty):  # a wait with no end could miss Ctrl+C
                if (line := self._lines.get(timeout=_POLL)) is not None:
                    return line
                self.ended = True
        return None

    def _confirm_quit(self) -> None:
        note("")
        if (line := self._answer("Quit, and lose the recording? [y/N]")) is None or line.strip().lower() in (
            "y",
            "yes",
        ):
            raise KeyboardInterrupt

    def until_enter(self, work: Coroutine[Any, Any, T]) -> T | None:
        """The work's result, or None if Enter or Ctrl+C comes first."""

        async def race() -> T | None:
            task = asyncio.ensure_future(work)
            try:
                while not (await asyncio.wait([task], timeout=_POLL))[0]:
                    with suppress(Empty):
                        if self._lines.get_nowait() is not None:
                            return None
                        self.ended = True
                return task.result()
            finally:
                task.cancel()

        with suppress(KeyboardInterrupt):
            return run(race())
        note("")
        return None
