"""The response headers that switch WebMCP on and off for a page."""

from __future__ import annotations

import re
from collections.abc import Sequence

from pywebmcp.core.errors import ConfigError

__all__ = ["origin_trial", "permissions_policy"]

_ORIGIN = re.compile(r"(https?)://([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d{1,5})?", re.ASCII)
_LOCAL = re.compile(r"(.+\.)?localhost|127(\.\d+){3}|\[::1\]|::1")
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def is_loopback(host: str) -> bool:
    return bool(_LOCAL.fullmatch(host))


def secure_origins(origins: str | Sequence[str]) -> list[str]:
    """A browser refuses every tool if one of the origins that it is exposed to is not like this."""
    checked = []
    for given in [origins] if isinstance(origins, str) else origins:
        match = _ORIGIN.fullmatch(given.strip().lower().removesuffix("/"))
        if not match or (match[1] == "http" and not is_loopback(match[2])):
            raise ConfigError(
                f"{given!r} is not a secure origin. Write it like https://portal.example, with no path "
                "or wildcard. Only loopback hosts may use http."
            )
        checked.append(match[0].removesuffix(_DEFAULT_PORTS[match[1]]))  # as a browser writes it
    return checked


def origin_trial(*tokens: str) -> dict[str, str]:
    """Turns WebMCP on in a Chrome that has it on trial."""
    stripped = [token.strip() for token in tokens]
    if not stripped or not all(re.fullmatch(r"[A-Za-z0-9+/]+={0,2}", token) for token in stripped):
        raise ConfigError("An origin-trial token is one line of base64. Copy it again from its registration.")
    return {"Origin-Trial": ", ".join(stripped)}


def permissions_policy(
    frames: str | Sequence[str] = (), *, own: bool = True, keep: str = ""
) -> dict[str, str]:
    """Lets only this origin and these framed origins have tools. `own=False` turns WebMCP off.

    `keep` is the policy that the site sends already. Any `tools` entry in it is replaced.
    """
    if frames and not own:
        raise ConfigError(
            "A page cannot give its frames what it lacks itself. Drop own=False, or the frames."
        )
    if not keep.isprintable():
        raise ConfigError("keep= must be a Permissions-Policy value on one line.")
    allowed = ["self", *(f'"{origin}"' for origin in secure_origins(frames))] if own else []
    others = [each.strip() for each in keep.split(",") if each.partition("=")[0].strip() not in ("", "tools")]
    return {"Permissions-Policy": ", ".join([*others, f"tools=({' '.join(allowed)})"])}
