"""Putting a parameter wherever its value occurs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from pywebmcp.adapters.yaml_output import literal
from pywebmcp.core.secrets import is_secret_in_url
from pywebmcp.core.tools import Json

_MIN_WORDS = 4
_VARYING = re.compile(
    r"""["\u201c«].*?["\u201d»]|(?<!\w)['\u2018].*?['\u2019](?!\w)|\S*\d\S*|[.!?]\s|\0|\n(?s:.*)"""
)
"""Quotations, numbers, the end of a sentence, a value's mark, and all after the first line."""
_PAIR = re.compile(r"([\w.-]+)=([^&;#]*)")


class Values:
    """The parameters' values in the recording. It notes which of them it has found."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self.values = values
        self.used: set[str] = set()
        self.whole: set[str] = set()
        """Those that were all of a text."""
        self.left_out: list[str] = []
        self._names = {value: name for name, value in values.items()}
        longest_first = sorted(map(literal, self._names), key=len, reverse=True)
        self._pattern = re.compile(
            rf"(?<![\w$])(?:{'|'.join(map(re.escape, longest_first)) or '(?!)'})(?!\w)"
        )

    def name_of(self, text: str) -> str | None:
        return self._names.get(text)

    def use(self, name: str) -> str:
        self.used.add(name)
        return f"${name}"

    def occurs_in(self, text: str) -> bool:
        return bool(self._pattern.search(text))

    def pieces(self, text: str) -> list[str]:
        """What is left of a text without the values."""
        return self._pattern.split(literal(text))

    def fixed_words(self, messages: Iterable[str]) -> str | None:
        """The longest part of a page's messages that will be the same with other values."""
        parts = [part for each in messages for part in _VARYING.split("\0".join(self.pieces(each)))]
        longest = max((part.strip(" .,:!") for part in parts), key=len, default="")
        return longest if len(longest) >= _MIN_WORDS else None

    def template(self, escaped: str) -> str:
        """The text must have its dollar signs doubled. A value counts only as whole words."""
        if name := self.name_of(escaped.replace("$$", "$")):
            self.whole.add(name)
            return self.use(name)
        return self._pattern.sub(lambda match: self.use(self._names[match[0].replace("$$", "$")]), escaped)

    def choose(self, places: list[Json]) -> Json:
        """A locator that names a value outranks a better one: it is how the row was picked."""
        return self._locator(next((each for each in places if self._mentions(each)), places[0]))

    def _mentions(self, place: Json) -> bool:
        own = any(self.occurs_in(place.get(key, "")) for key in ("label", "text"))
        return own or ("within" in place and self._mentions(place["within"]))

    def _locator(self, place: Json) -> Json:
        def filled(key: str, value: Any) -> Any:
            return (
                self._locator(value)
                if key == "within"
                else self.template(value)
                if key in ("label", "text")
                else value
            )

        return {key: filled(key, value) for key, value in place.items()}

    def address(self, url: str) -> str:
        """The URL from its path on. Its secrets are left out, and so is a fragment that is no route."""

        def part(text: str) -> str:
            name = self.name_of(text)
            return self.use(name) if name else literal(quote(text, safe="!'()*,:@~"))

        def path(text: str) -> str:
            return "/".join(part(unquote(each)) for each in text.split("/"))

        parts = urlsplit(url)
        pairs = []
        for name, value in parse_qsl(parts.query, keep_blank_values=True):
            # A value may be another URL, which has secrets of its own.
            if any(is_secret_in_url(*pair) for pair in [(name, value), *_PAIR.findall(value)]):
                self.left_out.append(name)
            else:
                pairs.append(f"{quote(name)}={part(value)}")
        route = parts.fragment.partition("?")[0] if parts.fragment.startswith(("/", "!/")) else ""
        return (
            path("/" + re.sub(r";\w*sess\w*=[^/;]*", "", parts.path, flags=re.I).lstrip("/"))
            + (f"?{'&'.join(pairs)}" if pairs else "")
            + (f"#{path(route)}" if route else "")
        )

    def request_path(self, url: str) -> str:
        """The path with a * for each part that may differ next time: an id, a file's name or a value."""

        def varies(text: str) -> bool:
            is_version = re.fullmatch(r"v\d", text)
            return not is_version and (bool(re.search(r"[\d.%$*]", text)) or self.occurs_in(text))

        return "/".join("*" if varies(each) else each for each in urlsplit(url).path.split("/")) or "/"
