"""Finds a route in the URLconf, and writes its address."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from django.urls import URLResolver
from django.urls.converters import IntConverter
from django.urls.resolvers import LocalePrefixPattern
from django.utils.regex_helper import normalize

from pywebmcp.core.tools import Json

_PLACEHOLDER = re.compile(r"[{<](?:\w+:)?(\w+)[}>]")


def _template(patterns: Iterable[Any]) -> str:
    """As in `/tickets/{pk}/`, in the active language."""
    text, names = normalize("".join(each.regex.pattern.removeprefix("^") for each in patterns))[0]
    return "/" + re.sub(r"%\((\w+)\)s", r"{\1}", text) if names else f"/{text}"


def placeholders(path: str) -> list[str]:
    return _PLACEHOLDER.findall(path)


@dataclass(frozen=True, slots=True)
class Route:
    chain: tuple[Any, ...]
    """The `include`s that lead to the route, and last its own `URLPattern`."""

    @property
    def entry(self) -> Any:
        return self.chain[-1]

    @property
    def path(self) -> str:
        """With the active language's code, if it is in `i18n_patterns`."""
        return _template(each.pattern for each in self.chain)

    def label(self, skip: int = 0) -> str:
        """The path with no language code, and without its first `skip` includes."""
        patterns = (each.pattern for each in self.chain[skip:])
        return _template(each for each in patterns if not isinstance(each, LocalePrefixPattern))

    def parameter(self, name: str) -> Json:
        is_number = any(isinstance(each.pattern.converters.get(name), IntConverter) for each in self.chain)
        return {"type": "integer" if is_number else "string"}


def routes(patterns: Iterable[Any], chain: tuple[Any, ...] = ()) -> Iterator[Route]:
    for each in patterns:
        if isinstance(each, URLResolver):
            yield from routes(each.url_patterns, (*chain, each))
        else:
            yield Route((*chain, each))


def matching(candidates: list[Route], path: str) -> list[Route]:
    """The route with this whole path. Or else those that have it inside an `include`."""

    def same(other: str) -> bool:
        return _PLACEHOLDER.sub("{}", other) == _PLACEHOLDER.sub("{}", path)

    if whole := [each for each in candidates if same(each.label())]:
        return whole[:1]
    inner = [each for each in candidates if any(same(each.label(n)) for n in range(1, len(each.chain)))]
    return [*{each.label(): each for each in reversed(inner)}.values()]
