"""HTML in which text stays text."""

from __future__ import annotations

from collections.abc import Mapping
from html import escape
from typing import Literal

_VOID = ("input", "link", "meta")


class Html(str):
    """Markup that Jinja and Django insert as it is."""

    def __html__(self) -> Html:
        return self


def join(*parts: str) -> Html:
    return Html("".join(part if isinstance(part, Html) else escape(part) for part in parts))


def attributes(values: Mapping[str, object]) -> Html:
    """True gives a bare attribute; None and False give none."""
    return Html(
        " ".join(
            name if value is True else f'{name}="{escape(str(value))}"'
            for name, value in values.items()
            if value is not None and value is not False
        )
    )


def tag(name: str, values: Mapping[str, object], *children: str) -> Html:
    start = f"{name} {attributes(values)}".rstrip()
    return Html(f"<{start}>" if name in _VOID else f"<{start}>{join(*children)}</{name}>")


def linked_data(tool: str, member: Literal["result", "error"], json_text: str) -> Html:
    """What a browser hands to the agent whose form led to this page."""
    status = "Completed" if member == "result" else "Failed"
    data = (
        f'{{"@context":"https://schema.org","@type":"Action","name":"{tool}",'
        f'"actionStatus":"{status}ActionStatus","{member}":{json_text}}}'
    )
    return tag("script", {"type": "application/ld+json"}, Html(data.replace("<", "\\u003c")))
