"""The actions of `act`. The check, the tool's schema and the command line all derive from `ACTIONS`.

Every `webmcp` command for a page loads this module, so keep its imports light.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from pywebmcp.core.keys import NAMED_KEYS, parse_chord, parse_modifiers
from pywebmcp.core.reasons import Reason

if TYPE_CHECKING:
    from pywebmcp.core.outcome import Refusal

ResumeAction = Literal["wait", "cancel", "accept", "dismiss"]

READ_TOOL = "read_page"
SAVE_TOOL = "save_page_tool"
ACT_TOOL = "act_on_page"
"""The name under which rules and approvals know an action."""
MAX_TEXT = 100_000
MAX_STEPS = 50
MAX_STOPS = 100

_DIRECTIONS = ("up", "down", "left", "right", "top", "bottom")
_NUMBER = r"-?\d{1,6}(?:\.\d+)?%?"
_REF = rf"(?:\[?([a-z]+)([1-9]\d{{0,8}})\]?(?=@|$))?(?:@?({_NUMBER}), ?({_NUMBER}))?"


BAD_REF = "A ref is letters and a number from the outline, such as a12. A position is a12@10,20 or 300,200."

GivenStep = Sequence[str | None] | Mapping[str, str | None]


class Argument(NamedTuple):
    meaning: str
    required: bool = True


class Action(NamedTuple):
    """What an action takes. None means that it has no use for that argument."""

    ref: Argument | None = None
    text: Argument | None = None
    check: Callable[[str | None, str], str | None] = lambda ref, text: None
    """Says what else is wrong with the ref and the text."""
    points: bool = False
    """Whether its ref may hold a position."""


class Step(NamedTuple):
    """One action of a request."""

    action: str
    ref: str | None = None
    text: str | None = None


class Ref(NamedTuple):
    """`a12`, `a12@10,20` or `300,200`. The last is a position in the screenshot, and has no letters."""

    letters: str
    number: int
    at: tuple[str, str] | None

    @property
    def element(self) -> str:
        return f"{self.letters}{self.number}" if self.letters else ""


def parse_ref(text: str) -> Ref | None:
    if not (match := re.fullmatch(_REF, text.strip(), re.ASCII)) or not (match[1] or match[3]):
        return None
    return Ref(match[1] or "", int(match[2] or 0), (match[3], match[4]) if match[3] else None)


def _check_chord(ref: str | None, text: str) -> str | None:
    if parse_chord(text):
        return None
    names = ", ".join(name for name in NAMED_KEYS if not name[-1].isdigit())
    return f"The key must be one character, F1 to F12 or one of {names}. A chord is written like Control+s."


def _check_modifiers(ref: str | None, text: str) -> str | None:
    return None if parse_modifiers(text) is not None else "click takes no text, except keys to hold: Shift."


def _check_direction(ref: str | None, text: str) -> str | None:
    if text in _DIRECTIONS or (ref and not text):
        return None
    return f"scroll needs a ref, or as text one of: {', '.join(_DIRECTIONS)}."


def drag_stops(text: str) -> list[str]:
    """The places that a drag passes through. The last is where it drops."""
    return text.replace(", ", ",").split()


def _check_drop(ref: str | None, text: str) -> str | None:
    if 0 < len(stops := drag_stops(text)) <= MAX_STOPS and all(map(parse_ref, stops)):
        return None
    return (
        f"The text of drag is the ref or position to drop it on, after up to {MAX_STOPS - 1} to pass through."
    )


def _check_words(ref: str | None, text: str) -> str | None:
    return None if ref or text.strip() else "select_text needs a ref, or the words to select."


_ELEMENT = Argument("the element")
ACTIONS = {
    "click": Action(_ELEMENT, Argument("keys to hold (Shift)", False), _check_modifiers, points=True),
    "double_click": Action(_ELEMENT, points=True),
    "right_click": Action(_ELEMENT, points=True),
    "hover": Action(_ELEMENT, points=True),
    "drag": Action(Argument("what to drag"), Argument("the ref to drop it on"), _check_drop, points=True),
    "type": Action(Argument("the field"), Argument("what to type (it replaces)")),
    "insert": Action(Argument("the field", False), Argument("what to add at the caret")),
    "select": Action(Argument("the list"), Argument("the option")),
    "select_text": Action(Argument("where to look", False), Argument("the words", False), _check_words),
    "press": Action(Argument("the element", False), Argument("the key (Enter, Control+s)"), _check_chord),
    "upload": Action(Argument("the field or its button", False), Argument("file paths, one a line")),
    "scroll": Action(
        Argument("the element", False),
        Argument("up, down, left, right, top or bottom", False),
        _check_direction,
        points=True,
    ),
    "back": Action(),
}


def invalid(cause: str) -> Refusal:
    from pywebmcp.core.outcome import Refusal

    return Refusal(Reason.INVALID_INPUT, cause, "Nothing was done.")


def check_act(name: str, ref: str | None, text: str | None) -> None:
    """Refuse arguments that do not fit the action. No message repeats the text, which may be a password."""
    if not (isinstance(name, str) and (action := ACTIONS.get(name))):
        raise invalid(f"The action must be one of: {', '.join(ACTIONS)}.")
    if not all(each is None or isinstance(each, str) for each in (ref, text)):
        raise invalid("ref and text must be strings.")
    if not ref and action.ref and action.ref.required:
        raise invalid(f"{name} needs the ref of an element in the outline, such as a12.")
    if text is None and action.text and action.text.required:
        raise invalid(f"{name} needs text.")
    if text and not action.text:
        raise invalid(f"{name} takes no text.")
    if len(text or "") > MAX_TEXT:
        raise invalid(f"The text is past the limit of {MAX_TEXT:,} characters.")
    if ref and action.ref:
        if not (parsed := parse_ref(ref)):
            raise invalid(BAD_REF)
        if parsed.at and not action.points:
            raise invalid(f"{name} takes no position. Click there first, and then leave the ref out.")
    if fault := action.check(ref, text or ""):
        raise invalid(fault)


def checked_steps(first: Step, more: Iterable[GivenStep]) -> list[Step]:
    """The actions of one request. A mistake in any of them refuses all."""
    from pywebmcp.core.outcome import Refusal

    steps = [first]
    check_act(*first)
    for number, each in enumerate(more, 2):
        if number > MAX_STEPS:
            raise invalid(f"One request takes at most {MAX_STEPS} actions.")
        try:
            steps.append(step := Step(**each) if isinstance(each, Mapping) else Step(*each))  # type: ignore[arg-type]
            check_act(*step)
        except TypeError:
            raise invalid(f"Action {number} must have an action, and may have a ref and a text.") from None
        except Refusal as refusal:
            raise invalid(f"Action {number}: {refusal.outcome.cause}") from None
    return steps
