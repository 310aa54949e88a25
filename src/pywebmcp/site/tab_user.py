"""Refusing a call from a tab that was loaded for another user.

All tabs share one cookie. So the tool list names its user, and tools.js sends that name back with each call.
The name can only get a call refused. It gives no rights.
"""

from __future__ import annotations

from hashlib import sha256
from typing import Any

from pywebmcp.core.text import to_json
from pywebmcp.site.answers import Answer, refused
from pywebmcp.site.hosts import Host
from pywebmcp.site.http import Request
from pywebmcp.site.running import explain, identify
from pywebmcp.site.site import Site

USER = "webmcp-user"
"""A header of the list and of a call, and a field of a form that a person submits."""

_OTHER_USER = refused(
    "other_user",
    409,
    "This page was loaded for one user, and another is signed in now, so nothing ran. "
    "To act as the user who is signed in now, reload the page.",
)


def user_digest(site: Site, user: Any) -> str:
    return sha256(to_json(str(site.user_id(user))).encode()).hexdigest()


async def other_user(site: Site, host: Host, request: Request, field: str = "") -> Answer | None:
    """The refusal, if the request was made for one user and has the login of another."""
    if not (expected := request.header(USER) or field):
        return None
    try:
        user = await identify(host, site.authenticate, request.native)
        return None if user is None or user_digest(site, user) == expected else _OTHER_USER
    except Exception as error:
        return explain(host, error, "authenticate")
