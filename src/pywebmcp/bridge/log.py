"""The call log: JSON Lines, private to the user, with passwords masked."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus

from pywebmcp.core.errors import ConfigError
from pywebmcp.core.limits import MAX_DEPTH
from pywebmcp.core.schema import properties
from pywebmcp.core.text import to_json
from pywebmcp.core.tools import Json, Registration

MASK = "********"

_SECRET_WORDS = r"pass(?:word|wd|phrase|code)|pwd|secret|token|api[-_]?key|credential|cv[vc]|비밀번호|암호"
_SECRET_NAME = re.compile(rf"{_SECRET_WORDS}|(?:^|[-_.])(?:pw|pass|pin|otp)(?:$|[-_.\d])", re.IGNORECASE)
_SECRET_IN_URL = re.compile(
    rf"(?<=[?&#])([\w.-]{{0,40}}(?:{_SECRET_WORDS})[\w.-]{{0,40}}=)[^&#\s]*|(?<=://)[^/@\s]+@", re.IGNORECASE
)


class CallLog:
    def __init__(self, path: str) -> None:
        self._path = Path(path).expanduser()
        self._names: set[str] = set()
        self._secrets: set[str] = set()
        self._append("")

    def _append(self, text: str) -> None:
        with open(self._path, "a", encoding="utf-8", opener=self._open) as file:
            file.write(text)

    def _open(self, path: str, flags: int) -> int:
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            return os.open(path, flags, 0o600)
        except OSError as error:
            raise ConfigError(f"The log {path} cannot be written: {error.strerror}. Name another.") from error

    def learn(self, registration: Registration) -> None:
        """Note the fields that this tool marks as secret, whatever they are called."""
        self._names |= registration.passwords | {
            name
            for name, field in properties(registration.tool.input_schema).items()
            if field.get("format") == "password" or field.get("writeOnly") is True
        }

    def write(self, event: str, **fields: Any) -> None:
        # A password that went in can come back anywhere: in an error, a result or a URL.
        self._secrets.update(self._secrets_in(fields.get("input"), secret=False, depth=0))
        record = {"time": datetime.now(UTC).isoformat(timespec="milliseconds"), "event": event}
        masked: Json = self._masked(fields, 0)
        self._append(to_json(record | masked) + "\n")

    def _is_secret(self, name: object) -> bool:
        return name in self._names or _SECRET_NAME.search(str(name)) is not None

    def _secrets_in(self, value: object, *, secret: bool, depth: int) -> Iterator[str]:
        children: Iterable[tuple[object, object]] = ()
        if isinstance(value, dict):
            children = value.items()
        elif isinstance(value, list):
            children = (("", each) for each in value)
        elif secret and isinstance(value, (str, int)) and len(text := str(value)) > 2:
            data = text.encode(errors="replace")
            yield from (text, to_json(text)[1:-1], quote(data, safe=""), quote_plus(data))
        for name, child in children if depth < MAX_DEPTH else ():
            yield from self._secrets_in(child, secret=secret or self._is_secret(name), depth=depth + 1)

    def _masked(self, value: Any, depth: int) -> Any:
        if depth > MAX_DEPTH:
            return "…"
        if isinstance(value, dict):
            return {
                str(name): MASK if self._is_secret(name) else self._masked(child, depth + 1)
                for name, child in value.items()
            }
        if isinstance(value, (list, tuple)):
            return [self._masked(child, depth + 1) for child in value]
        if value is None or isinstance(value, (int, float)):
            return value
        text = str(value)
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, MASK)
        return _SECRET_IN_URL.sub(lambda match: f"{match[1]}{MASK}" if match[1] else "", text)
