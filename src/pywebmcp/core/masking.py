"""Keeping passwords out of a record. One that went in can come back in an error, a result or a URL."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote_plus

from pywebmcp.core.limits import MAX_DEPTH
from pywebmcp.core.schema import properties
from pywebmcp.core.text import to_json
from pywebmcp.core.tools import Registration

MASK = "********"

_SECRET_NAME = re.compile(
    r"pass(?:word|wd|phrase|code)|pwd|secret|token(?!s)|api[-_]?key|credential|cv[vc]|비밀번호|암호"
    r"|(?:^|[-_.\[]|(?-i:(?<=[a-z])(?=[A-Z])))(?:pw|pass|pin|otp)(?:$|[-_.\]\d]|(?-i:(?=[A-Z][a-z])))",
    re.IGNORECASE,
)
_PARAMETER = re.compile(r"(?<=[?&#])([^\s=?&#]{1,100})=[^&#\s]*")
_USER_INFO = re.compile(r"(?<=://)[^/@\s]+@")
_SHORTEST = 3  # anything shorter turns up everywhere by chance
_SPELLED = 200


class Masker:
    def __init__(self) -> None:
        self._names: set[str] = set()
        self._values: dict[str, re.Pattern[str]] = {}

    def learn_names(self, registration: Registration) -> None:
        self._names |= registration.passwords
        for _, part in _walk(registration.tool.input_schema):
            for name, field in properties(part).items() if isinstance(part, dict) else ():
                if any(each in (("format", "password"), ("writeOnly", True)) for each in _marks(field)):
                    self._names.add(name)

    def learn_values(self, input: object) -> None:
        for name, part in _walk(input):
            for _, value in _walk(part) if self._is_secret(name) else ():
                text = str(value) if type(value) in (str, int) else ""
                if len(text) >= _SHORTEST and text not in self._values:
                    self._values[text] = re.compile("".join(map(_spellings, text[:_SPELLED])), re.IGNORECASE)

    def masked(self, value: Any, depth: int = 0) -> Any:
        """A copy that JSON can hold, whatever was given."""
        if depth > MAX_DEPTH:
            return "…"
        if isinstance(value, dict):
            return {
                self._text(str(name)): MASK if self._is_secret(name) else self.masked(child, depth + 1)
                for name, child in value.items()
            }
        if isinstance(value, (list, tuple)):
            return [self.masked(child, depth + 1) for child in value]
        if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
            return MASK if str(value) in self._values else value
        return self._text(str(value))

    def secret_fields(self, schema: object) -> list[str]:
        parts = (part for _, part in _walk(schema) if isinstance(part, dict))
        return sorted({name for part in parts for name in properties(part) if self._is_secret(name)})

    def _is_secret(self, name: object) -> bool:
        return name in self._names or _SECRET_NAME.search(str(name)) is not None

    def hide(self, text: str) -> str:
        """The text without the values that have been learnt."""
        for secret in sorted(self._values, key=len, reverse=True):
            text = self._values[secret].sub(MASK, text.replace(secret, MASK))
        return text

    def _text(self, text: str) -> str:
        text = self.hide(text)
        return _PARAMETER.sub(
            lambda match: f"{match[1]}={MASK}" if self._is_secret(unquote_plus(match[1])) else match[0],
            _USER_INFO.sub("", text),
        )


def _walk(value: object, name: object = "", depth: int = 0) -> Iterator[tuple[object, object]]:
    yield name, value
    if depth < MAX_DEPTH and isinstance(value, (dict, list, tuple)):
        for key, child in value.items() if isinstance(value, dict) else (("", each) for each in value):
            yield from _walk(child, key, depth + 1)


def _marks(field: object) -> Iterator[tuple[object, object]]:
    """A field's keywords, with those of its alternatives and items but not of its own fields."""
    if isinstance(field, dict):
        yield from field.items()
        for key in ("anyOf", "oneOf", "allOf", "items"):
            yield from _marks(field.get(key))
    elif isinstance(field, list):
        for each in field:
            yield from _marks(each)


def _spellings(character: str) -> str:
    """Each encoder of URLs or JSON escapes a different set of characters, so any of them may be."""
    in_url = "".join(f"%{byte:02X}" for byte in character.encode(errors="replace"))
    ways = [
        in_url,
        to_json(character)[1:-1],
        f"\\u{ord(character):04x}",
        character.replace(" ", "+"),
        character,
    ]
    return f"(?:{'|'.join(map(re.escape, dict.fromkeys(ways)))})"
