"""URL patterns. Each becomes a regular expression that Python and JavaScript read alike."""

from __future__ import annotations

import re
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from pywebmcp.core.origins import OPAQUE, origin_of

_PATTERN = re.compile(
    r"(https?|\*)://(\*\.)?([^\s/:*?#@\[\]]+|\[[0-9a-f:]+\])(?::(\d{1,5}|\*)|(\*))?(/.*)?", re.IGNORECASE
)
_KEPT = "%/:?#[]@!$&'()*+,;=|^"
_MAX_WILDCARDS = 8


def normal(url: str) -> str:
    """A URL as a browser writes it, without credentials."""
    parts = urlsplit(url)
    tail = (f"?{parts.query}" if parts.query else "") + (f"#{parts.fragment}" if parts.fragment else "")
    return origin_of(url) + quote((parts.path or "/") + tail, _KEPT)


def base_of(url: str) -> str:
    """The folder that a site's URL names: `/admin` is `/admin/`, and `/docs/index.html` is `/docs/`."""
    if origin_of(url) == OPAQUE or "*" in url:
        raise ValueError(f"{url!r} is not a site's address. Write it like https://rooms.example/")
    path = re.sub(r"[^/]*\.(html?|php|aspx?|jsp)$", "", urlsplit(url).path)
    return normal(origin_of(url) + path.rstrip("/") + "/")


def is_relative(pattern: str) -> bool:
    return "://" not in pattern


@dataclass(frozen=True, slots=True)
class Pattern:
    text: str
    scheme: str
    """http, https or *."""
    host: str
    """May begin with `*.`."""
    origin_regex: str
    regex: str

    @classmethod
    def parse(cls, text: str, base: str | None = None) -> Pattern:
        if base and is_relative(text):
            text = (origin_of(base) if text.startswith("/") else base) + text
        match = _PATTERN.fullmatch(text)
        if text.count("*") > _MAX_WILDCARDS:
            raise ValueError(f"{text!r} is past the limit of {_MAX_WILDCARDS} wildcards. Use fewer")
        if not match or origin_of(f"http://{match[3]}") == OPAQUE:
            raise ValueError(f'{text!r} is not a URL pattern. Write it like "https://rooms.example/*"')
        scheme, subdomains, host, port, any_port, path = match.groups()
        scheme, host = scheme.lower(), origin_of(f"http://{host}").removeprefix("http://")
        if port == "*" or any_port:
            port = r"(?::\d+)?"
        else:
            port = f":{port}" if port and (scheme, port) not in (("http", "80"), ("https", "443")) else ""
        before = r"(?:[^./:]+\.)*" if subdomains else ""
        origin = f"{scheme.replace('*', 'https?')}://{before}{re.escape(host)}{port}"
        rest = ".*".join(map(re.escape, re.split(r"\*+", quote(path or "/*", _KEPT))))
        return cls(text, scheme, (subdomains or "") + host, f"^{origin}$", f"^{origin}{rest}(?:[?#].*)?$")

    def matches(self, url: str) -> bool:
        return re.match(self.regex, normal(url)) is not None
