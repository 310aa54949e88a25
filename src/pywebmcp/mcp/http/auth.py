"""Authorization over HTTP: bearer tokens, and the refusal of web pages and foreign hosts."""

from __future__ import annotations

import hmac
import os
import re
from collections.abc import Collection, Iterable, Mapping
from hashlib import sha256
from ipaddress import ip_address
from pathlib import Path

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from pywebmcp.config.source import error_at, read_text
from pywebmcp.core.errors import ConfigError
from pywebmcp.core.origins import OPAQUE
from pywebmcp.core.policy import Policy

VARIABLE = "WEBMCP_TOKEN"

_TOKEN = re.compile(r"[A-Za-z0-9._~+/=-]{16,1000}")
_NAME = re.compile(r"[\w.@-]{1,64}")


class Tokens:
    """The callers' tokens. Each entry is a location, for error messages, and the words found there.

    No message quotes those words.
    """

    def __init__(self, entries: Iterable[tuple[str, list[str]]]) -> None:
        self._names: dict[bytes, str] = {}
        taken: set[str] = set()
        for location, (*named, token) in entries:
            name = " ".join(named) or f"caller{len(self._names) + 1}"
            if not _NAME.fullmatch(name):
                raise ConfigError(
                    f"{location}: write TOKEN, or NAME TOKEN with a one-word name of letters, digits and ._@-"
                )
            if not _TOKEN.fullmatch(token):
                raise ConfigError(
                    f"{location}: a token is 16 to 1,000 ASCII letters, digits or ._~+/=-, with no quotes. "
                    "Make one with `openssl rand -hex 32`."
                )
            digest = sha256(token.encode()).digest()
            if digest in self._names or name in taken:
                raise ConfigError(f"{location}: this token or name is there twice. Give each caller its own.")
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


PATH = "/mcp"

_HOST = re.compile(r"(?:[a-z0-9_.-]+|\[[0-9a-f:]+\])(?::\d{1,5})?")


def check_exposure(policy: Policy, callers: int, host: str, allowed_hosts: Collection[str]) -> bool:
    """Whether others than this computer's user may call. Refuses to let them browse its network."""
    try:
        address = ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        raise ConfigError(
            f"--host {host!r} is not an IP address. Give the address to listen on, and put names in "
            "--allow-host."
        ) from None
    for name in allowed_hosts:
        if not _HOST.fullmatch(name.lower()):
            raise ConfigError(f"--allow-host {name!r} is not a host. Write it like mcp.example.com:8443.")
    exposed = callers > 1 or bool(allowed_hosts) or not address.is_loopback
    if exposed and policy.may_open(OPAQUE):
        raise ConfigError(
            f"Serving {'several callers' if callers > 1 else 'beyond loopback'} needs the list of origins "
            "that may be opened, or callers could browse this machine's network. Give --origin "
            'https://rooms.example for each, or `origins` in the configuration. "*" is not a list.'
        )
    if address.is_unspecified and not allowed_hosts:
        raise ConfigError(
            f"With --host {host}, say what callers call this server, such as "
            "--allow-host mcp.example.com:8931. Any other Host header is refused."
        )
    return exposed


def _refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    error = {"jsonrpc": "2.0", "id": None, "error": {"code": -32600, "message": message}}
    return JSONResponse(error, status, headers)


class AuthMiddleware:
    """An ASGI app that hands each request to the app of its token's caller."""

    def __init__(self, hosts: Collection[str], tokens: Tokens, apps: Mapping[str, ASGIApp]) -> None:
        self._hosts = {host.lower().removesuffix(":80") for host in hosts}
        self._tokens = tokens
        self._apps = apps

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app_for(Headers(scope=scope), scope["path"])(scope, receive, send)

    def _app_for(self, headers: Headers, path: str) -> ASGIApp:
        if headers.get("host", "").lower().removesuffix(":80") not in self._hosts:
            return _refusal(421, "This Host is not the server's. If it should be, add it with --allow-host.")
        if "origin" in headers:
            return _refusal(403, "Web pages may not call this server. Send no Origin header.")
        if path.removesuffix("/") != PATH:
            return _refusal(404, f"The MCP endpoint is {PATH}.")
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and (name := self._tokens.name_of(token.strip())):
            return self._apps[name]
        challenge = 'Bearer realm="webmcp"' + (', error="invalid_token"' if token else "")
        message = "Send the header 'Authorization: Bearer TOKEN', with a token of this server."
        return _refusal(401, message, {"WWW-Authenticate": challenge})
