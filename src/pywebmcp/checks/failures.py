"""Keeping passwords out of pytest's report of a failure."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

import pywebmcp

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
