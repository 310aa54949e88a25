"""Keys, and chords such as `Control+s`."""

from __future__ import annotations

from typing import NamedTuple

MODIFIERS = {"Alt": 1, "Control": 2, "Meta": 4, "Shift": 8}
"""With their bits in a key event."""
NAMED_KEYS = {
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
} | {f"F{number}": 111 + number for number in range(1, 13)}
"""With their key codes. Insert is not among them, since Shift+Insert pastes the person's clipboard."""

_SPELLINGS = {name.lower(): name for name in (*MODIFIERS, *NAMED_KEYS)} | {
    "ctrl": "Control",
    "cmd": "Meta",
    "command": "Meta",
    "option": "Alt",
    "esc": "Escape",
}
_CLIPBOARD = {"c": "copy", "x": "cut", "v": "paste"}


class Chord(NamedTuple):
    """One key, and the modifiers that are held while it is pressed."""

    key: str
    modifiers: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "+".join((*self.modifiers, self.key))

    @property
    def is_command(self) -> bool:
        return "Control" in self.modifiers or "Meta" in self.modifiers

    @property
    def clipboard(self) -> str | None:
        """`copy`, `cut` or `paste`, if the browser would use its clipboard for this chord."""
        if self == ("Delete", ("Shift",)):
            return "cut"
        return _CLIPBOARD.get(self.key.lower()) if self.is_command else None


def parse_modifiers(text: str) -> tuple[str, ...] | None:
    names = tuple(dict.fromkeys(_SPELLINGS.get(each.lower(), "") for each in text.split("+") if text))
    return names if all(name in MODIFIERS for name in names) else None


def parse_chord(text: str) -> Chord | None:
    held, _, key = text.rpartition("+") if not text.endswith("+") else (text[:-1].removesuffix("+"), "", "+")
    key, modifiers = _SPELLINGS.get(key.lower(), key), parse_modifiers(held)
    is_key = key in NAMED_KEYS or (len(key) == 1 and key.isprintable() and key != " ")
    return Chord(key, modifiers) if is_key and modifiers is not None else None
