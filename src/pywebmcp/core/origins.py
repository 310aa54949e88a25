"""URLs, origins and patterns for them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from pywebmcp.core.errors import PageError
from pywebmcp.core.reasons import Reason

OPAQUE = "null"
BLANK = "about:blank"

_DEFAULT_PORTS = {"http": 80, "https": 443}
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_LOOPBACK = re.compile(r"(?:(?:[\w-]+\.)*localhost|127(?:\.\d+){3}|\[::1\])(?:[:/?#]|$)", re.IGNORECASE)
_PATTERN = re.compile(r"(https?)://(\*\.)?([^\s/:*?#@\[\]]+|\[[0-9a-f:]+\])(?::(\d{1,5}|\*))?/?")


def origin_of(url: str) -> str:
    """The origin of an http or https URL, as a browser writes it. Any other is opaque."""
    try:
        parts = urlsplit(url.replace("\\", "/"))
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        return OPAQUE
    if parts.scheme not in _DEFAULT_PORTS or not host:
        return OPAQUE
    host = f"[{host}]" if ":" in host else host
    return f"{parts.scheme}://{host}" + ("" if port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{port}")


def web_url(text: str) -> str:
    """The URL to open for what someone typed. Only web pages pass."""
    url = text.strip()
    if not _SCHEME.match(url) and not url.startswith(("/", ".")):
        url = ("http://" if _LOOPBACK.match(url) else "https://") + url
    if url != BLANK and origin_of(url) == OPAQUE:
        raise PageError(
            f"{text!r} is not an http or https URL, and nothing else may be opened. "
            "To try a local file, serve its folder with `python -m http.server`.",
            Reason.URL_NOT_ALLOWED,
        )
    return url


def site_of(origin: str) -> str:
    """A short label for an origin, such as `localhost-8000`."""
    return re.sub(r"[^a-z0-9.]+", "-", origin.rpartition("://")[2]).strip("-")


@dataclass(frozen=True, slots=True)
class OriginPattern:
    """An origin, with `*` allowed for everything, for subdomains or for the port."""

    regex: re.Pattern[str]

    @classmethod
    def parse(cls, text: str) -> OriginPattern:
        if text.strip() == "*":
            return cls(re.compile(".*"))
        if match := _PATTERN.fullmatch(text.strip().lower()):
            scheme, subdomains, host, port = match.groups()
            origin = origin_of(f"{scheme}://{host}" + (f":{port}" if port and port != "*" else ""))
            if origin != OPAQUE:
                before = r"(?:[^.:]+\.)+" if subdomains else ""
                after = r"(?::\d+)?" if port == "*" else ""
                return cls(re.compile(f"{scheme}://{before}{re.escape(origin.partition('://')[2])}{after}"))
        raise ValueError(
            f'{text!r} is not an origin. Write it with no path, like "https://rooms.example", '
            '"https://*.example.com", "http://localhost:*" or "*"'
        )

    def matches(self, origin: str) -> bool:
        return self.regex.fullmatch(origin) is not None
