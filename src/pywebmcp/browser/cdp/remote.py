"""A `--connect` URL with its headers: who gets its secrets, and whether a proxy carries them.

This uses urllib, because httpx2 logs each whole URL and sends custom headers on after a redirect.
"""

from __future__ import annotations

import json
import urllib.request
from base64 import b64encode
from collections.abc import Mapping
from http.client import HTTPException
from typing import Any
from urllib.parse import unquote, urlsplit

from pywebmcp.core.tools import Json

REPLY_TIMEOUT = 10
MAX_REPLY_BYTES = 2**24
FAILURES = (OSError, HTTPException, ValueError, LookupError, TypeError)

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


class RemoteEndpoint:
    def __init__(self, endpoint: str, headers: Mapping[str, str]) -> None:
        url = urlsplit(endpoint)
        self.host = url.netloc.rpartition("@")[2]
        """All that an error may show: the rest of the URL is often its secret."""
        self.url = url._replace(netloc=self.host, fragment="")
        self.proxied = url.hostname not in _LOOPBACK
        self.headers = dict(headers)
        if url.username is not None:
            login = unquote(f"{url.username}:{url.password or ''}")
            self.headers.setdefault("Authorization", f"Basic {b64encode(login.encode()).decode()}")

    def request(
        self, method: str, path: str, body: Json | None = None, timeout: float = REPLY_TIMEOUT
    ) -> Any:
        url = self.url._replace(path=self.url.path.rstrip("/") + path).geturl()
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(url, data, method=method)
        for name, value in (self.headers | {"Content-Type": "application/json; charset=utf-8"}).items():
            request.add_unredirected_header(name, value)
        proxies = urllib.request.ProxyHandler(None if self.proxied else {})
        with urllib.request.build_opener(proxies).open(request, timeout=timeout) as response:
            return json.loads(response.read(MAX_REPLY_BYTES))

    def socket_url(self, named: str) -> str:
        """The WebSocket URL that a reply named, on our host. Behind a proxy, the reply's host is wrong."""
        socket, scheme = urlsplit(named), self.url.scheme.replace("http", "ws")
        return self.url._replace(
            scheme=scheme, path=socket.path, query=socket.query or self.url.query
        ).geturl()
