"""A person's steps: merging them, leaving the sign-in out, and proposing their parameters."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from urllib.parse import urlsplit

from pywebmcp.adapters.draft.naming import phrase, slug, unique
from pywebmcp.browser.document import Element
from pywebmcp.core import events as ev
from pywebmcp.core.call import CallState
from pywebmcp.core.feedback import Summary
from pywebmcp.core.origins import origin_of
from pywebmcp.core.recording import RecordedStep, RecordedTarget, Recording
from pywebmcp.core.secrets import MASK
from pywebmcp.core.text import shorten, to_json

_MAX_CODE = 12
_SETS_VALUE = ("type", "select")
_CHOICES = ("option", "radio", "menuitemradio")


def _label(target: RecordedTarget | None) -> str:
    place = target.places[0] if target and target.places else {}
    words = place.get("label") or place.get("text") or place.get("within", {}).get("text", "")
    return str(words).replace("$$", "$")


@dataclass(eq=False, slots=True)
class PersonStep:
    recorded: RecordedStep
    element: Element | None = None
    role: str = ""
    field_name: str = ""
    problem: str = ""
    """Why it cannot be saved."""
    remark: str = ""
    is_background: bool = False
    storage: object = None
    """`Recording.storage`, for a task that begins with this step."""
    began_at: float = 0
    state: CallState = field(default_factory=lambda: CallState.replay([ev.Began("action")]))
    concluded: bool = False

    @property
    def had_effect(self) -> bool:
        return bool(self.state.writes() or self.state.used_socket or self.state.navigation)

    @property
    def has_written(self) -> bool:
        return bool(self.recorded.writes or self.recorded.used_socket)

    @property
    def label(self) -> str:
        return "" if self.is_background else _label(self.recorded.target)

    def __str__(self) -> str:
        step = self.recorded
        text = MASK if step.secret else shorten(step.text, 60)
        named = to_json(shorten(self.label, 60)) if self.label else self.role
        named = "the background" if self.is_background else named
        named += f" to {to_json(shorten(onto, 60))}" if (onto := _label(step.drop)) else ""
        words = [step.action, named, to_json(text) if text or step.action == "type" else ""]
        sent = [f"sent {each.method} {urlsplit(each.url).path}" for each in step.writes[:1]]
        notes = [*sent, self.remark, self.problem and f"cannot be saved: {self.problem}"]
        return " ".join(filter(None, words)) + "".join(f" ({each})" for each in notes if each)


class Proposal(NamedTuple):
    name: str
    value: str
    step: int
    """Its number, from 1."""
    required: bool
    """A secret or a file cannot stay in the tool as a constant."""
    secret: bool


def add_step(steps: list[PersonStep], new: PersonStep | None, replaces: int) -> None:
    """`new` stands for the last `replaces` steps. A field's new value goes into the step that it has."""
    for old in reversed(steps[-replaces:] if replaces else []):
        if new and new.recorded.action in ("drag", "double_click"):
            new.storage, new.recorded = old.storage, replace(new.recorded, url=old.recorded.url)
            new.state = old.state if old.had_effect else new.state
        elif old.had_effect:
            break
        steps.pop()
    if new is None:
        return
    for old in reversed(steps) if new.recorded.action in _SETS_VALUE else ():
        if old.recorded.action not in _SETS_VALUE or (old.had_effect and old is not steps[-1]):
            break
        if old.element == new.element:
            old.recorded = replace(old.recorded, text=new.recorded.text, secret=new.recorded.secret)
            old.problem, old.concluded = new.problem, False
            return
        if old.had_effect:
            break
    steps.append(new)


def after_sign_in(steps: Sequence[PersonStep], origin: str) -> list[PersonStep]:
    """A sign-in may have no password. It may also go on after one, with a code or on another site."""
    recording, start = Recording(), 0
    for number, each in enumerate(steps, 1):
        step, is_next = each.recorded, start > 0 and not recording.steps
        is_elsewhere = origin_of(step.url) not in (origin, origin_of(steps[-1].recorded.url))
        if Summary(step.url).is_sign_in(redirected=True):
            recording.restart()
        elif not (is_next and (is_elsewhere or step.action == "back")):
            is_code = is_next and step.secret and len(step.text) <= _MAX_CODE
            recording.add(replace(step, password=step.password or is_code))
        start = start if recording.steps else number
    return list(steps[start:])


def proposals(steps: Sequence[PersonStep], skip: Collection[int] = ()) -> list[Proposal]:
    """One parameter for each value that was typed or chosen."""
    kept = [(number, each) for number, each in enumerate(steps, 1) if number not in skip]
    found: dict[str, Proposal] = {}
    for at, (number, each) in enumerate(kept):
        step, after = each.recorded, kept[at + 1][1] if at + 1 < len(kept) else None
        value = step.text if step.action in (*_SETS_VALUE, "upload") else _choice(each)
        # The first letters of a suggestion stand for that suggestion.
        picked = _choice(after) if after and step.action == "type" and value and not step.secret else ""
        value = picked if picked.lower().startswith(value.lower()) else value
        if value.strip() and value not in found:
            name = unique(_name(each), [other.name for other in found.values()])
            found[value] = Proposal(name, value, number, step.secret or step.action == "upload", step.secret)
    return list(found.values())


def proposed_name(kept: Sequence[PersonStep], taken: list[str]) -> str:
    """A tool is named after the control that wrote, or else after the last one."""
    writing = [step for step in kept if step.recorded.writes] or kept
    last = slug(writing[-1].label) if writing else ""
    return unique(last if last[:1].isalpha() else "task", taken)


def _choice(step: PersonStep) -> str:
    return step.label if step.recorded.action == "click" and step.role in _CHOICES else ""


def _name(step: PersonStep) -> str:
    """A short label in Latin letters, or else the field's own name, which is mostly English."""
    if step.recorded.action == "upload":
        return "file"
    label, own = "" if _choice(step) else phrase(step.label), slug(step.field_name)
    if own == "q":
        return "query"
    name = slug(label) if label and ((label.isascii() and label.count(" ") < 3) or len(own) < 2) else own
    return name if name[:1].isalpha() else "choice" if _choice(step) else "value"
