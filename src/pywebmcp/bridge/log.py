"""The call log: JSON Lines, private to the user, with passwords masked."""

from __future__ import annotations

import logging
import os
from collections import deque
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pywebmcp.core.errors import ConfigError
from pywebmcp.core.masking import MASK, Masker
from pywebmcp.core.text import to_json
from pywebmcp.core.tools import Registration

_FREE_TEXT = ("input", "output", "error", "url")
_KEPT_INPUTS = 20


class CallLog:
    def __init__(self, path: str) -> None:
        self._path = Path(os.path.expanduser(path))
        self.masker = Masker()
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
        self.masker.learn_names(registration)
        for input in self._unplaced:
            self.masker.learn_values(input)

    def learn_password(self, value: object) -> None:
        self.masker.learn_values({"password": value})

    def write(self, event: str, **fields: Any) -> None:
        input = fields.get("input")
        self.masker.learn_values(input)
        if event == "call" and not fields["origin"]:  # with no tool, any field may be a password
            self._unplaced.append(input)
            fields["input"] = dict.fromkeys(input, MASK) if isinstance(input, dict) else MASK
        elif event == "call" and not isinstance(input, dict):
            fields["input"] = MASK
        record = {"time": datetime.now(UTC).isoformat(timespec="milliseconds"), "event": event, **fields}
        record |= {key: self.masker.masked(fields[key]) for key in _FREE_TEXT if key in fields}
        try:
            self._append(to_json(record) + "\n")
        except ConfigError as error:
            if event != "outcome":
                raise
            # The tool has run, so the caller must still hear how it ended.
            logging.getLogger("pywebmcp").warning("%s", error)


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
