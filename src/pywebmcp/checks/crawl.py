"""Which links a crawl follows."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from urllib.parse import parse_qs, unquote, urlsplit

from pywebmcp.core.origins import origin_of
from pywebmcp.core.words import spaced

_ACTS = re.compile(
    r"(log|sign) ?(me )?(out|off)\b|\b(end|destroy) session|\bsession (end|destroy)"
    r"|\b(delete|destroy|remove|unsubscribe|revoke|deactivate|disconnect|cancel|add to cart)\b"
    r"|abmelden|ausloggen|d[eé]connexion|d[eé]connecter|cerrar sesi[oó]n|\b(salir|sair|esci|uitloggen)\b"
    r"|로그 ?아웃|삭제|탈퇴|ログアウト|退出|登出|注销|выйти|выход",
    re.IGNORECASE,
)
_FILE = re.compile(
    r"\.(pdf|zip|gz|tar|7z|dmg|exe|png|jpe?g|gif|webp|svg|mp[34]|css|js|json|xml|csv|ics|txt|docx?|xlsx?)$",
    re.IGNORECASE,
)


def path_of(url: str) -> str:
    """With the query, and with a fragment that is an app's route."""
    parts = urlsplit(url)
    route = f"#{parts.fragment}" if parts.fragment.startswith(("/", "!/")) else ""
    return (parts.path or "/") + (f"?{parts.query}" if parts.query else "") + route


class Frontier:
    """Pages yet to be seen, nearest first. Links that differ only in their query's values count as one."""

    def __init__(self, start: str, exclude: Sequence[str]) -> None:
        self.origin = origin_of(start)
        self.waiting: deque[str] = deque()
        self._exclude = exclude
        self._seen = {self._kind(start)}

    def permits(self, url: str, text: str = "") -> bool:
        if origin_of(url) != self.origin:
            return False
        path = unquote(path_of(url))
        excluded = any(fnmatchcase(path, pattern) for pattern in self._exclude)
        return not (excluded or _FILE.search(urlsplit(url).path) or _ACTS.search(spaced(f"{path} {text}")))

    def add(self, links: Iterable[tuple[str, str]]) -> None:
        """A target is left alone if any link to it says that it acts."""
        local = [(url, text) for url, text in links if origin_of(url) == self.origin]
        self._seen.update(
            self._kind(url) for url, text in local if self.permits(url) > self.permits(url, text)
        )
        for url, _ in local:
            if self.permits(url) and self._kind(url) not in self._seen:
                self._seen.add(self._kind(url))
                self.waiting.append(self.origin + path_of(url))

    def add_paths(self, paths: Iterable[str]) -> None:
        """Pages that were asked for by name."""
        for url in (self.origin + path for path in paths):
            self._seen.add(self._kind(url))
            self.waiting.append(url)

    @staticmethod
    def _kind(url: str) -> object:
        parts = urlsplit(path_of(url).replace("//", "/", 1))
        return parts.path, parts.fragment, frozenset(parse_qs(parts.query, keep_blank_values=True))
