"""Putting a parameter wherever its value occurs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from anyascii import anyascii

from pywebmcp.adapters.yaml_output import literal
from pywebmcp.core.secrets import is_secret_in_url
from pywebmcp.core.tools import Json

_MIN_WORDS = 4
_VARYING = re.compile(
    r"""["\u201c«].*?["\u201d»]|(?<!\w)['\u2018].*?['\u2019](?!\w)|\S*\d\S*|[.!?]\s|\0|\n(?s:.*)"""
)
"""Quotations, numbers, the end of a sentence, a value's mark, and all after the first line."""
_WORDS = ("label", "text")
_CONTROLS = ("button", "checkbox", "radio", "switch", "tab", "menuitem", "textbox", "combobox", "spinbutton")
_QUOTES = "\"'\u2018\u201c«"
_PLAIN = re.compile(r"[A-Za-z_-]{1,16}|-?\d{1,4}")
_ONE_TIME = re.compile(r"(nonce|invite|invitation)$", re.IGNORECASE)
_JWT = re.compile(r"\beyJ[\w-]+\.[\w-]+")
_PAIR = re.compile(r"([\w.-]+)=([^&;#]*)")


class Values:
    """The parameters' values in the recording. It notes which of them it has found."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self.values = values
        self.used: set[str] = set()
        self.whole: set[str] = set()
        """Those that were all of a text."""
        self.typed: set[str] = set()
        """Those that were all that a step typed or selected."""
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
        named = [each for each in places if self._names_value(each)] or [
            each for each in places if self._mentions_value(each)
        ]
        return self._locator(named[0]) if named else dict(places[0])

    def _whole_name(self, escaped: str) -> str | None:
        """A locator ignores case, so this does too."""
        text = escaped.replace("$$", "$")
        alike = (name for name, value in self.values.items() if value.casefold() == text.casefold())
        return self.name_of(text) or next(alike, None)

    def _names_value(self, place: Json) -> bool:
        own = any(self._whole_name(place.get(key, "")) for key in _WORDS)
        return own or ("within" in place and self._names_value(place["within"]))

    def _mentions_value(self, place: Json) -> bool:
        """A typed word may be in a control's name by chance, as "draft" is in "Save draft"."""
        for text in (place.get(key, "") for key in _WORDS):
            for match in self._pattern.finditer(text):
                is_quoted = text[: match.start()].endswith(tuple(_QUOTES))
                is_typed = self.name_of(match[0].replace("$$", "$")) in self.typed
                if is_quoted or not (is_typed and place.get("role") in _CONTROLS):
                    return True
        return "within" in place and self._mentions_value(place["within"])

    def _locator(self, place: Json) -> Json:
        def filled(key: str, value: Any) -> Any:
            if key in _WORDS:
                name = self._whole_name(value)
                return self.template(literal(self.values[name]) if name else value)
            return self._locator(value) if key == "within" else value

        return {key: filled(key, value) for key, value in place.items()}

    def address(self, url: str) -> str:
        """The URL from its path on, without its secrets."""

        def part(text: str) -> str:
            name = self.name_of(text)
            return self.use(name) if name else literal(quote(text, safe="!'()*,:@~"))

        def path(text: str) -> str:
            return "/".join(part(unquote(each)) for each in text.split("/"))

        def query(text: str) -> str:
            pairs = []
            for name, value in parse_qsl(text, keep_blank_values=True):
                # A value may be another URL, which has secrets of its own.
                if any(_is_secret(*pair) for pair in [(name, value), *_PAIR.findall(value)]):
                    self.left_out.append(name)
                else:
                    pairs.append(f"{quote(name, safe='@')}={part(value)}")
            return "&".join(pairs)

        def joined(start: str, mark: str, rest: str) -> str:
            return start + mark + rest if rest else start

        parts = urlsplit(url)
        route, _, route_query = parts.fragment.partition("?")
        fragment = joined(query(route) if "=" in route else path(route), "?", query(route_query))
        page = path("/" + re.sub(r";\w*sess\w*=[^/;]*", "", parts.path, flags=re.I).lstrip("/"))
        return joined(joined(page, "?", query(parts.query)), "#", fragment)

    def has_unknown_values(self, url: str, known: str) -> bool:
        """Whether its query has more than plain words, our values and `known`, as a hidden field may."""
        values = (value for _, value in parse_qsl(urlsplit(url).query))
        return any(not (self.name_of(each) or _PLAIN.fullmatch(each) or each in known) for each in values)

    def request_path(self, url: str) -> str:
        """The path with a * for each part that may differ next time: an id, a file's name or a value."""
        slugs = {_letters(each) for each in self.values.values()} - {""}

        def varies(text: str) -> bool:
            is_value = self.occurs_in(text) or _letters(text) in slugs
            return not re.fullmatch(r"v\d", text) and (bool(re.search(r"[\d.%$*]", text)) or is_value)

        return "/".join("*" if varies(each) else each for each in urlsplit(url).path.split("/")) or "/"


def _letters(text: str) -> str:
    return re.sub(r"[^a-z]", "", anyascii(text).lower())


def _is_secret(name: str, value: str) -> bool:
    return is_secret_in_url(name, value) or bool(_ONE_TIME.search(name) or _JWT.search(value))
