"""What a model is told: our words apart from the page's, and the page's bounded."""

from __future__ import annotations

import hmac
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from pywebmcp.core.outcome import Image, Outcome
from pywebmcp.core.text import to_json
from pywebmcp.core.tools import Json

MAX_OUTPUT = 20_000
MAX_FIELD = 4_000
MAX_DOWNLOADS = 20
_MARK_KEY = os.urandom(32)


@dataclass(slots=True)
class Reply:
    ours: Json
    """Holds nothing that a page wrote."""
    pages: Json = field(default_factory=dict)
    images: Sequence[Image] = ()

    @property
    def is_error(self) -> bool:
        return self.ours["status"] not in ("ok", "waiting")

    def advise(self, advice: str) -> None:
        if advice not in (given := self.ours.get("next", "")):
            self.ours["next"] = f"{given} {advice}".strip()

    def text(self) -> str:
        """The page's part is one line of JSON between marks that it cannot guess, so it cannot close them.

        The same part gets the same marks, so that a model's server can reuse a prompt that it has read.
        """
        pages = to_json(self.pages)
        signed = hmac.digest(_MARK_KEY, pages.encode(errors="surrogatepass"), "sha256")
        mark = f"untrusted-page-data-{signed[:6].hex()}"
        return f"{to_json(self.ours)}\n<{mark}>\n{pages}\n</{mark}>"


def fitting(text: str, limit: int) -> str:
    """The longest start of the text that stays near the limit once it is escaped as JSON."""
    part = text[:limit]
    while (size := len(to_json(part))) > limit + 2:
        part = part[: len(part) * limit // size]
    return part


def bounded(value: Any, limit: int = MAX_FIELD) -> Any:
    text = value if isinstance(value, str) else to_json(value)
    return value if len(part := fitting(text, limit)) == len(text) else f"{part}… [cut]"


def about(outcome: Outcome) -> Reply:
    """How a call ended, without its output, images or changes."""
    ours = {
        "next": outcome.advice,
        "call_id": outcome.call_id,
        "http_status": outcome.http_status,
        "new_tab": outcome.new_tab,
        "untrustedContentHint": outcome.untrusted,
        "claimed": outcome.claimed,
        "more_downloads": len(outcome.downloads[MAX_DOWNLOADS:]),
        "notices": outcome.notices,
    }
    pages = {
        "url": outcome.url,
        "error": outcome.cause,
        "form": outcome.form,
        "dialog": outcome.dialog and outcome.dialog.as_json(),
        "diagnosis": outcome.diagnosis and outcome.diagnosis.as_json(),
    }
    downloads = [each.as_json() for each in outcome.downloads[:MAX_DOWNLOADS]]
    return Reply(
        {"status": outcome.status, "reason": outcome.reason}
        | {key: each for key, each in ours.items() if each},
        {key: bounded(each) for key, each in pages.items() if each}
        | ({"downloads": downloads} if downloads else {}),
    )


def digest(text: str, length: int) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:length]


def plain_name(name: str, room: int) -> str:
    """Letters, digits and underscores. A name that had to change gets a digest, to stay distinct."""
    plain = re.sub(r"[^A-Za-z0-9_]", "_", name)
    return plain if plain == name and len(plain) <= room else f"{plain[: room - 7]}_{digest(name, 6)}"
