"""The actions of `act`. The check, the tool's schema and the command line all derive from `ACTIONS`.

Every `webmcp` command for a page loads this module, so keep its imports light.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

from pywebmcp.core.reasons import Reason

if TYPE_CHECKING:
    from pywebmcp.core.outcome import Refusal

ResumeAction = Literal["wait", "cancel", "accept", "dismiss"]

READ_TOOL = "read_page"
ACT_TOOL = "act_on_page"
"""The name under which rules and approvals know an action."""
KEYS = {
    "Enter": 13,
    "Space": 32,
    "Tab": 9,
    "Escape": 27,
    "Backspace": 8,
    "Delete": 46,
    "ArrowLeft": 37,
    "ArrowUp": 38,
    "ArrowRight": 39,
    "ArrowDown": 40,
    "PageUp": 33,
    "PageDown": 34,
    "End": 35,
    "Home": 36,
}
MAX_TEXT = 100_000

_DIRECTIONS = ("up", "down", "top", "bottom")


class Argument(NamedTuple):
    meaning: str
    required: bool = True


class Action(NamedTuple):
    """What an action takes. None means that it has no use for that argument."""

    ref: Argument | None = None
    text: Argument | None = None
    check: Callable[[str | None, str], str | None] = lambda ref, text: None
    """Says what else is wrong with the ref and the text."""


def _check_key(ref: str | None, text: str) -> str | None:
    key = text.removeprefix("Shift+")
    if key in KEYS or (len(key) == 1 and key.isprintable() and key != " "):
        return None
    return f"The key must be one character or one of {', '.join(KEYS)}, after Shift+ or not."


def _check_direction(ref: str | None, text: str) -> str | None:
    if text in _DIRECTIONS or (ref and not text):
        return None
    return f"scroll needs a ref, or as text one of: {', '.join(_DIRECTIONS)}."


ACTIONS = {
    "click": Action(Argument("the element")),
    "type": Action(Argument("the field"), Argument("what to type (it replaces)")),
    "select": Action(Argument("the list"), Argument("the option")),
    "press": Action(Argument("the element", False), Argument("the key (Enter, Tab...)"), _check_key),
    "scroll": Action(
        Argument("the element", False), Argument("up, down, top or bottom", False), _check_direction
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
    if fault := action.check(ref, text or ""):
        raise invalid(fault)
