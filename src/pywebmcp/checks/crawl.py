"""The queue of a crawl. It takes only links that the markup or the address shows to be navigation."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from urllib.parse import parse_qs, parse_qsl, unquote, urlsplit

from pywebmcp.bridge.scan import PageLink
from pywebmcp.core.origins import origin_of
from pywebmcp.core.words import spaced

# "Sign out" in a menu has the markup of "About". Words can rule a link out, and never in.
_ACTS = re.compile(
    r"(log|sign) ?(me )?(out|off)\b|\b(end|destroy) session|\bsession (end|destroy)"
    r"|\b(delete|destroy|remove|unsubscribe|revoke|deactivate|disconnect|cancel|add to cart|approve|reject)\b"
    r"|\b(accept|decline|dismiss|mark (\w+ )?(as|read|unread|done)|(un)?publish|unfollow|activate|disable)\b"
    r"|\b(freigeben|genehmigen|ablehnen|stornieren|approuver|supprimer|annuler|aprobar|eliminar|cancelar)\b"
    r"|승인|반려|거절|취소|해지|읽음|承認|削除|批准|删除"
    r"|l(ö|oe)schen|abmelden|ausloggen|d[eé]connexion|d[eé]connecter"
    r"|cerrar sesi[oó]n|\b(salir|sair|esci|uitloggen)\b"
    r"|로그 ?아웃|삭제|탈퇴|ログアウト|退出|登出|注销|выйти|выход",
    re.IGNORECASE,
)
_FILE = re.compile(
    r"\.(pdf|zip|gz|tar|7z|dmg|exe|png|jpe?g|gif|webp|svg|mp[34]|css|js|json|xml|csv|ics|txt|docx?|xlsx?)$",
    re.IGNORECASE,
)
_ID = re.compile(r"\d+|(?=.*\d)[\da-f-]{8,}|[a-z]+[-_]\d+", re.IGNORECASE)
_TOKEN = re.compile(r"(?=[a-z_-]*\d)[\w-]*[a-z\d]{20}[\w-]*", re.IGNORECASE | re.ASCII)
_COMMAND = re.compile(
    r"_?(action|act|do|op|cmd|task|method|confirm|sig|signature|key)|.*(token|nonce|[cx]srf|sesskey).*"
)
_VIEW = re.compile(r"p|page|paged|offset|limit|q|query|search|sort|tab|category|tag|lang|locale|utm_\w+")
_LIST = 3
_LONGEST_COMMAND = 3


def path_of(url: str) -> str:
    """With the query, and with a fragment that is an app's route."""
    parts = urlsplit(url)
    route = f"#{parts.fragment}" if parts.fragment.startswith(("/", "!/")) else ""
    return (parts.path or "/") + (f"?{parts.query}" if parts.query else "") + route


def _address(url: str) -> tuple[tuple[str, ...], dict[str, str]]:
    """The segments and the parameters, with those of an app's route."""
    page, _, route = path_of(url).partition("#")
    parts = [each.partition("?") for each in (page, route.lstrip("!"))]
    segments = tuple(unquote(each) for path, _, _ in parts for each in path.split("/") if each)
    return segments, {k: v for _, _, query in parts for k, v in parse_qsl(query, keep_blank_values=True)}


def _pattern(url: str) -> str:
    """For `--include`. It stands for all links of this shape, and shows no token."""
    path = re.sub(r"(?<==)[^&#]+", "*", path_of(url))
    parts = re.split(r"([/?&#])", path)
    return unquote("".join("*" if _ID.fullmatch(each) or _TOKEN.search(each) else each for each in parts))


def _lists(links: Iterable[PageLink]) -> set[tuple[str, ...]]:
    """The folders that a page lists: it has several links into each, and no word is in all of them.

    A link such as "Approve" shows that those beside it may be commands too, in words that we do not know.
    """
    folders: defaultdict[tuple[str, ...], dict[str, set[str]]] = defaultdict(dict)
    commands = set()
    for link in links:
        if segments := _address(link.url)[0]:
            if len(link.text.split()) <= _LONGEST_COMMAND and _ACTS.search(spaced(link.text)):
                commands.add(segments[:-1])
            folders[segments[:-1]][segments[-1]] = set(re.findall(r"[^\W\d]{2,}", link.text))
    return {
        folder
        for folder, texts in folders.items()
        if folder not in commands
        and len(texts) >= _LIST
        and all(texts.values())
        and not set.intersection(*texts.values())
    }


class Frontier:
    """Pages yet to be seen, nearest first. Links that differ only in their query's values count as one."""

    def __init__(self, start: str, exclude: Sequence[str], include: Sequence[str] = ()) -> None:
        self.origin = origin_of(start)
        self.waiting: deque[str] = deque()
        self._exclude, self._include = exclude, include
        self._seen = {self._kind(start)}
        self._pages = {_address(start)[0]}
        self._acting: set[object] = set()
        self._doubted: dict[object, str] = {}

    @property
    def left_out(self) -> list[str]:
        """Patterns for the links that may act."""
        return list(dict.fromkeys(_pattern(u) for kind, u in self._doubted.items() if kind not in self._seen))

    def permits(self, url: str) -> bool:
        """Whether a crawled tab may go there, as by a redirect."""
        return self._in_scope(url) and (self._matches(url, self._include) or not self._says_it_acts(url))

    def add(self, found: Iterable[PageLink]) -> None:
        """A target is left alone if any link to it says that it acts."""
        links = [link for link in dict.fromkeys(found) if self._in_scope(link.url)]
        self._acting.update(
            self._kind(link.url)
            for link in links
            if link.kind == "action" or self._says_it_acts(link.url, link.text)
        )
        lists = _lists(link for link in links if link.kind == "content")
        for link in links:
            if (kind := self._kind(link.url)) in self._seen:
                continue
            if self._matches(link.url, self._include) or (
                kind not in self._acting and self._navigates(link, lists)
            ):
                self._seen.add(kind)
                self._pages.add(_address(link.url)[0])
                self.waiting.append(self.origin + path_of(link.url))
            else:
                self._doubted.setdefault(kind, link.url)

    def _navigates(self, link: PageLink, lists: set[tuple[str, ...]]) -> bool:
        segments, query = _address(link.url)
        signed = any(_TOKEN.fullmatch(each) for each in (*segments, *query.values()))
        if link.kind == "control" or signed or any(_COMMAND.fullmatch(name.lower()) for name in query):
            return False
        if link.kind == "title":
            return True
        ids = [bool(_ID.fullmatch(each)) for each in segments]
        if ids[-3:] == [False, True, False]:  # /orders/7/approve
            return False
        others = [value for name, value in query.items() if not _VIEW.fullmatch(name.lower())]
        if link.kind == "navigation":
            return not any(map(_ID.fullmatch, others))  # /?approve=7
        if others:
            return False
        is_item = ids[-1:] == [True] and len(segments) > 1 and segments[:-1] in self._pages
        if is_item or segments in self._pages or urlsplit(link.url).path.endswith((".html", ".htm")):
            return True
        return link.kind == "content" and (len(segments) <= 1 or segments[:-1] in lists)

    def _in_scope(self, url: str) -> bool:
        return origin_of(url) == self.origin and not (
            self._matches(url, self._exclude) or _FILE.search(urlsplit(url).path)
        )

    @staticmethod
    def _matches(url: str, patterns: Sequence[str]) -> bool:
        return any(fnmatchcase(unquote(path_of(url)), pattern) for pattern in patterns)

    @staticmethod
    def _says_it_acts(url: str, text: str = "") -> bool:
        return bool(_ACTS.search(spaced(f"{unquote(path_of(url))} {text}")))

    def add_paths(self, paths: Iterable[str]) -> None:
        """Pages that were asked for by name."""
        for url in (self.origin + path for path in paths):
            self._seen.add(self._kind(url))
            self.waiting.append(url)

    @staticmethod
    def _kind(url: str) -> object:
        parts = urlsplit(path_of(url).replace("//", "/", 1))
        return parts.path, parts.fragment, frozenset(parse_qs(parts.query, keep_blank_values=True))
