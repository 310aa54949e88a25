"""Telling apart the shells and agents that use one browser, so that each has a current tab of its own.

An agent runs each command in a new shell. So a page belongs to the nearest process that started its `open`
and still runs: a person's shell, a script or the agent itself.
"""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable
from typing import Literal

from pywebmcp.bridge.session import Session

ParentOf = Callable[[int], int | None]
Intent = Literal["choose", "use", "name", "other"]
"""A command chooses the current tab, uses it, names a tab, or needs none."""


def _parent_in_proc(pid: int) -> int | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            state, parent = file.read().rpartition(b")")[2].split()[:2]
    except (OSError, ValueError):
        return None
    return None if state == b"Z" else int(parent)


def _processes() -> ParentOf:
    """Gives the parent of a running process. Where that is not known, all commands count as one shell."""
    if os.path.exists("/proc/self/stat"):
        return _parent_in_proc
    if sys.platform == "win32":
        return lambda pid: None
    try:
        table = subprocess.run(["ps", "-A", "-o", "pid=", "-o", "ppid="], capture_output=True, check=False)
    except OSError:
        return lambda pid: None
    numbers = list(map(int, table.stdout.split()))
    return dict(zip(numbers[::2], numbers[1::2], strict=True)).get


def _ancestors(pid: int, parent_of: ParentOf) -> list[int]:
    """The nearest comes first."""
    found: list[int] = []
    while (parent := parent_of(pid)) and parent not in found:
        found.append(pid := parent)
    return found


class Shells:
    def __init__(self, blank: Session) -> None:
        self._blank = blank
        self._sessions: dict[str, Session] = {}
        self._openers: dict[Session, list[int]] = {}
        """The ancestors of the command that last chose each session's page, the latest session last."""
        self._former_owners: set[int] = set()
        """The processes whose session went to something that they started, such as an agent."""

    def named(self, name: str) -> Session:
        if name not in self._sessions:
            self._sessions[name] = self._blank.another()
        return self._sessions[name]

    def of_process(self, pid: int, intent: Intent) -> Session:
        parent_of = _processes()
        ancestors = _ancestors(pid, parent_of)
        owners = {
            session: next((each for each in opener if parent_of(each) is not None), 0)
            for session, opener in self._openers.items()
        }
        owner = next((each for each in ancestors if each in owners.values()), 0)
        own = [session for session in owners if owners[session] == owner]
        if intent == "choose":
            session = own[-1] if own else self._blank.another()
            for ended in own[:-1]:  # their shells have ended, and their tabs can still be named
                del self._openers[ended]
            if owner > 1:  # process 1 is every command's ancestor
                self._former_owners.add(owner)
            self._openers.pop(session, None)
            self._openers[session] = ancestors
            return session
        if len(own) == 1:
            return own[0]
        # A shell that has opened nothing means the page of another, if there is only one.
        pages = {each.current: each for each in own or owners if each.current and not each.current.closed}
        has_opened = not own and not self._former_owners.isdisjoint(ancestors)
        if intent == "use" and pages and (len(pages) > 1 or has_opened):
            raise self._blank.tab_needed(list(pages))
        return next(iter(pages.values())) if len(pages) == 1 and intent != "name" else self._blank
