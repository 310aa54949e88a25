"""The checks of an adapter's examples: the page to start on, and the expected output."""

from __future__ import annotations

from typing import Any
from urllib.parse import urljoin

import jmespath

from pywebmcp.adapters.format import Example
from pywebmcp.adapters.loader import Adapter
from pywebmcp.core.text import shorten, to_json


def start_url(adapter: Adapter, tool: str, example: Example) -> str | None:
    """The page on which an example starts, or None if no pattern names a page."""
    pages = [page for each in adapter.patterns_of(tool) if "*" not in (page := each.text.removesuffix("*"))]
    if example.url:
        return urljoin(adapter.base or next(iter(pages), ""), example.url)
    return next((url for url in (*pages, adapter.base) if url and tool in adapter.tools_at(url)), None)


def fault_in(output: Any, example: Example) -> str | None:
    shown = shorten(to_json(output), 300)
    if example.empty != (output == []):
        return f"The output is {shown}, and should {'' if example.empty else 'not '}be empty."
    if example.contains and not any(example.contains in text for text in _texts(output)):
        return f"The output does not contain {to_json(example.contains)}: {shown}"
    try:
        holds = jmespath.search(f"!!({example.expect})", output) if example.expect else True
    except jmespath.exceptions.JMESPathError:
        holds = False
    return None if holds else f"{example.expect} does not hold for {shown}"


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return [text for each in value for text in _texts(each)]
    return [value if isinstance(value, str) else to_json(value)]
