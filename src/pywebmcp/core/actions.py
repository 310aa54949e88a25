"""What the fallback can be asked to do."""

from __future__ import annotations

from typing import Literal, get_args

from pywebmcp.core.outcome import Refusal
from pywebmcp.core.reasons import Reason

Act = Literal["click", "type", "select", "press", "scroll", "back"]

ACTS: tuple[Act, ...] = get_args(Act)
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


def invalid(cause: str) -> Refusal:
    return Refusal(Reason.INVALID_INPUT, cause, "Nothing was done.")


def check_act(action: str, ref: str | None, text: str | None) -> None:
    """No message repeats the text, which may be a password."""
    if action not in ACTS:
        raise invalid(f"The action must be one of: {', '.join(ACTS)}.")
    if not all(each is None or isinstance(each, str) for each in (ref, text)):
        raise invalid("ref and text must be strings.")
    if not ref and action in ("click", "type", "select"):
        raise invalid(f"{action} needs the ref of an element in the outline, such as a12.")
    if text is None and action in ("type", "select", "press"):
        raise invalid(f"{action} needs text.")
    if text and action in ("click", "back"):
        raise invalid(f"{action} takes no text.")
    if len(text or "") > MAX_TEXT:
        raise invalid(f"The text is past the limit of {MAX_TEXT:,} characters.")
    key = (text or "").removeprefix("Shift+")
    if action == "press" and key not in KEYS and not (len(key) == 1 and key.isprintable() and key != " "):
        raise invalid(f"The key must be one character or one of {', '.join(KEYS)}, after Shift+ or not.")
    if action == "scroll" and text not in _DIRECTIONS and (text or not ref):
        raise invalid(f"scroll needs a ref, or as text one of: {', '.join(_DIRECTIONS)}.")
