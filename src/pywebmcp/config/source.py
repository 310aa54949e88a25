"""The bounded read of a file that a user wrote, and the error that names a mistake with its line."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import IO, AnyStr

from pywebmcp.core.errors import ConfigError

MAX_CHARS = 1_000_000

KeyPath = tuple[str | int, ...]
"""The keys and indexes that lead to a value, such as `("tools", "search", "steps", 0)`."""


class Mistake(Exception):
    """A wrong value in a parsed file. The reader of that format finds the line from `where`."""

    def __init__(self, where: KeyPath, problem: str) -> None:
        super().__init__(problem)
        self.where = where


def error_at(path: Path, line: int, problem: object) -> ConfigError:
    return ConfigError(f"{path}, line {line}: {problem}.")


def read_bounded(file: IO[AnyStr], limit: int) -> AnyStr | None:
    """The content, or None if it is longer than `limit`. A pipe has no size to ask for."""
    content = file.read(limit + 1)
    return content if len(content) <= limit else None


def read_text(path: Path, *, private: bool = False, limit: int = MAX_CHARS) -> str:
    """A UTF-8 file's text, without BOM or CRLF. A `private` file must be closed to other users."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            if private and sys.platform != "win32" and os.fstat(file.fileno()).st_mode & 0o077:
                raise ConfigError(f"Other users have access to {path}. Run `chmod 600` on it.")
            text = read_bounded(file, limit)
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    except UnicodeError:  # it holds the file's bytes, which may be secret
        raise ConfigError(f"{path} is not UTF-8. Save it again with that encoding.") from None
    if text is None:
        raise ConfigError(f"{path} is past the limit of {limit:,} characters. Is it the right file?")
    return text
