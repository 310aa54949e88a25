"""The bearer tokens of the HTTP server. Each one stands for a caller."""

from __future__ import annotations

import hmac
import os
import re
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

from pywebmcp.config.source import error_at, read_text
from pywebmcp.core.errors import ConfigError

VARIABLE = "WEBMCP_TOKEN"

_TOKEN = re.compile(r"[A-Za-z0-9._~+/=-]{16,1000}")
_NAME = re.compile(r"[\w.@-]{1,64}")


class Tokens:
    """`entries` are a place, for error messages, and the words found there. No message quotes them."""

    def __init__(self, entries: Iterable[tuple[str, list[str]]]) -> None:
        self._names: dict[bytes, str] = {}
        taken: set[str] = set()
        for place, (*named, token) in entries:
            name = " ".join(named) or f"caller{len(self._names) + 1}"
            if not _NAME.fullmatch(name):
                raise ConfigError(
                    f"{place}: write TOKEN, or NAME TOKEN with a one-word name of letters, digits and ._@-"
                )
            if not _TOKEN.fullmatch(token):
                raise ConfigError(
                    f"{place}: a token is 16 to 1,000 ASCII letters, digits or ._~+/=-, with no quotes. "
                    "Make one with `openssl rand -hex 32`."
                )
            digest = sha256(token.encode()).digest()
            if digest in self._names or name in taken:
                raise ConfigError(f"{place}: this token or name is there twice. Give each caller its own.")
            self._names[digest] = name
            taken.add(name)

    @property
    def names(self) -> list[str]:
        return list(self._names.values())

    def name_of(self, token: str) -> str | None:
        """Takes the same time whichever token matches, and however nearly."""
        given = sha256(token.encode()).digest()
        matches = [name for digest, name in self._names.items() if hmac.compare_digest(digest, given)]
        return matches[0] if matches else None


def given_tokens(file: str | None) -> Tokens | None:
    """The tokens of the file, else of the variable, which is removed so that no browser inherits it."""
    listed = os.environ.pop(VARIABLE, None)
    if file is not None:
        source = Path(file).expanduser()
        tokens = Tokens(_entries(source))
    elif listed is not None:
        tokens = Tokens((VARIABLE, [token]) for token in listed.replace(",", " ").split())
    else:
        return None
    if not tokens.names:
        raise ConfigError(f"{file or VARIABLE} holds no token. Make one with `openssl rand -hex 32`.")
    return tokens


def _entries(path: Path) -> Iterable[tuple[str, list[str]]]:
    for number, line in enumerate(read_text(path, private=True).splitlines(), 1):
        words = re.sub(r"(?:^|\s)#.*", "", line).split()
        if words[:1] == ["version"]:
            if words[1:] != ["1"]:
                raise error_at(path, number, "this release reads `version 1`. Upgrade pywebmcp")
        elif words:
            yield f"{path}, line {number}", words
