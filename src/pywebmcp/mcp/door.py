"""Who gets in over HTTP: no web page, no foreign Host, and only a known token."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from pywebmcp.core.errors import ConfigError
from pywebmcp.core.origins import OPAQUE
from pywebmcp.core.policy import Policy
from pywebmcp.mcp.tokens import Tokens

PATH = "/mcp"

_HOST = re.compile(r"(?:[a-z0-9_.-]+|\[[0-9a-f:]+\])(?::\d{1,5})?")


def check_exposure(policy: Policy, callers: int, host: str, allowed_hosts: Collection[str]) -> None:
    """Refuse to serve in a way that would let others browse this machine's network."""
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
    if (callers > 1 or allowed_hosts or not address.is_loopback) and policy.may_open(OPAQUE):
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


def _refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    error = {"jsonrpc": "2.0", "id": None, "error": {"code": -32600, "message": message}}
    return JSONResponse(error, status, headers)


class Door:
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
