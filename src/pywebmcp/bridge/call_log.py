"""The call log: JSON Lines, private to the user, with secrets and typed text masked."""

from __future__ import annotations

import logging
import os
import re
from collections import deque
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pywebmcp.core.actions import ACT_TOOL, READ_TOOL
from pywebmcp.core.errors import ConfigError
from pywebmcp.core.origins import origin_of
from pywebmcp.core.secrets import MASK, Secrets, mask_parameters
from pywebmcp.core.text import to_json
from pywebmcp.core.tools import Registration

_FREE_TEXT = ("input", "output", "error", "url")
_KEPT_INPUTS = 20
_URL = re.compile(r"((?:[A-Z]+ )?https?://[^/?#\s]*)(.*)", re.DOTALL)
_LONGEST_IN_URL = 2000


class CallLog:
    def __init__(self, path: str, secrets: Secrets) -> None:
        self._path = Path(os.path.expanduser(path))
        self._secrets = secrets
        self._typed: set[str] = set()
        self._typed_words: dict[str, tuple[str, ...]] = {}
        """The words of each typed text, which a page may put anywhere in its URL."""
        self._last_url = ""
        self._unplaced: deque[object] = deque(maxlen=_KEPT_INPUTS)
        """The inputs of calls whose tool was not registered when they were logged."""
        self._append("")

    def _append(self, text: str) -> None:
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open(self._path, "a", encoding="utf-8", opener=_open_privately) as file:
                file.write(text)
        except OSError as error:
            raise ConfigError(
                f"The log {self._path} cannot be written: {error.strerror}. Name another."
            ) from error

    def learn(self, registration: Registration) -> None:
        """Note the fields that this tool marks as secret, whatever they are called."""
        self._secrets.learn_names(registration)
        for input in self._unplaced:
            self._secrets.learn_input(input, registration.tool.origin)

    def learn_typed(self, text: str) -> None:
        """Nobody can tell whether typed text is a secret, so none is logged."""
        self._typed.add(text)
        words = tuple(re.findall(r"[^\W_]+", text.lower()))
        # Typing "admin" at /admin/login does not make that path typed text.
        if words and len(text) <= _LONGEST_IN_URL and not _spelled(words).search(unquote(self._last_url)):
            self._typed_words[text] = words

    def write(self, event: str, *, about: str | None = None, **fields: Any) -> None:
        """`about` is the origin whose secrets the text may hold, if the fields do not name it."""
        origin = about or fields.get("origin") or origin_of(fields.get("url") or "")
        input = fields.get("input")
        self._secrets.learn_input(input, origin)
        if event == "call" and not fields["origin"]:  # with no tool, any field may be a password
            self._unplaced.append(input)
            fields["input"] = dict.fromkeys(input, MASK) if isinstance(input, dict) else MASK
        elif event == "call" and not isinstance(input, dict):
            fields["input"] = MASK
        elif event == "approval":
            fields["input"] = self._without_typed(input)
        elif event == "outcome" and fields["tool"] in (ACT_TOOL, READ_TOOL):
            fields |= {"output": None, "error": None}  # they quote the page's fields
        if fields.get("error"):  # a tool's error is the likeliest place for the password that it was given
            fields["error"] = self._secrets.hide(fields["error"], origin, words=True)
        if fields.get("url"):
            self._last_url = fields["url"]
            fields["url"] = self._without_typed(fields["url"])
        record = {"time": datetime.now(UTC).isoformat(timespec="milliseconds"), "event": event, **fields}
        record |= {key: self._secrets.masked(fields[key], origin) for key in _FREE_TEXT if key in fields}
        try:
            self._append(to_json(record) + "\n")
        except ConfigError as error:
            if event != "outcome":
                raise
            # The tool has run, so the caller must still hear how it ended.
            logging.getLogger("pywebmcp").warning("%s", error)

    def _without_typed(self, value: object) -> object:
        if isinstance(value, dict):
            return {name: self._without_typed(each) for name, each in value.items()}
        if isinstance(value, list):
            return list(map(self._without_typed, value))
        if isinstance(value, str) and self._typed:
            if value in self._typed:
                return MASK
            value = mask_parameters(value, lambda _, each: each in self._typed)
            url = _URL.fullmatch(value)
            return url[1] + self._without_typed_words(url[2]) if url else value
        return value

    def _without_typed_words(self, rest: str) -> str:
        """`rest` is a URL's path, query and fragment."""
        lower = unquote(rest).lower()
        found = [words for words in self._typed_words.values() if all(each in lower for each in words)]
        # Only letters are decoded, so that each parameter still ends where it did.
        masked = plain = re.sub(r"(%[89a-fA-F]\w)+", lambda match: unquote(match[0]), rest)
        for words in sorted(found, key=len, reverse=True):
            masked = _spelled(words).sub(MASK, masked)
        return rest if masked == plain else masked


def _spelled(words: tuple[str, ...]) -> re.Pattern[str]:
    """The words in a row, also as a slug."""
    between = r"(?:%[0-7][0-9a-f]|[^\w%]|_)+"
    start = r"(?:(?<![^\W_])(?<!%)|(?<=%[0-7][0-9a-f]))"
    return re.compile(rf"{start}{between.join(words)}(?![^\W_])", re.IGNORECASE)


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
