"""What was done in a tab since it was last opened or saved."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from pywebmcp.core.tools import Json

MAX_STEPS = 150


class Write(NamedTuple):
    method: str
    url: str
    body: str = ""
    certain: bool = True
    """The action surely caused it. Otherwise it only came while the action was at work."""


@dataclass(frozen=True, slots=True)
class RecordedTarget:
    """An element, as `js/actions/locators.js` describes it."""

    places: list[Json]
    """The locators that found it and no other, the best first."""
    at: str = ""
    control: Json = field(default_factory=dict)
    checks: bool | None = None
    """For a checkbox or radio button, whether a click checks it."""
    on: str = ""
    """For a toggle that is on, the selector that shows so."""


@dataclass(frozen=True, slots=True)
class RecordedStep:
    action: str
    text: str
    url: str
    """Where the tab was before it."""
    target: RecordedTarget | None = None
    drop: RecordedTarget | None = None
    frames: tuple[RecordedTarget, ...] = ()
    """From the outer frame to the inner one."""
    toggled_from: str = ""
    """If the click switched a toggle, a selector for the state that it had."""
    dismissed: bool = False
    """The click closed the dialog or the banner that it was in."""
    secret: bool = False
    password: bool = False
    writes: tuple[Write, ...] = ()
    """Those that the site accepted."""
    used_socket: bool = False
    may_have_written: bool = False
    """It needed approval, or the site sent its GET back to the same page, as it does after a vote."""
    opened_tab: bool = False
    url_after: str = ""
    messages: tuple[str, ...] = ()
    """What the page then marked as good news."""


class Unfinished(NamedTuple):
    """The steps that a call of an adapter's tool did before it failed. Later actions may finish its task."""

    name: str
    steps: list[Json]
    schema: Json
    input: Json
    wrote: bool


@dataclass(slots=True)
class Recording:
    steps: list[RecordedStep] = field(default_factory=list)
    unfinished: Unfinished | None = None
    storage: object = None
    """Stands for all that the page had stored or written before the first step."""
    overflowed: bool = False

    def restart(self, unfinished: Unfinished | None = None) -> None:
        self.steps, self.unfinished, self.storage, self.overflowed = [], unfinished, None, False

    def add(self, step: RecordedStep) -> None:
        """A sign-in is no part of a task, so the recording starts again after one."""
        if (step.writes or step.url_after != step.url) and any(each.password for each in (*self.steps, step)):
            self.restart()
        elif len(self.steps) < MAX_STEPS:
            self.steps.append(step)
        else:
            self.overflowed = True
