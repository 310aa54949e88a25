"""CORS for the origins in `Site(allowed_origins=...)`.

An app with a front end on another origin has CORS middleware of its own. That middleware answers our
preflights too, and it does not know our headers. So across origins, their values travel as parameters of
`Accept` and `Content-Type`, which CORS always lets through.
"""

from __future__ import annotations

from dataclasses import replace
from urllib.parse import quote

from pywebmcp.site._http import PRIVATE, SiteRequest, SiteResponse

_PREFLIGHT_SECONDS = "600"


def preflight(request: SiteRequest) -> SiteResponse:
    """The answer to OPTIONS. Pass it through `with_cors`."""
    if not request.allowed_origin:
        return SiteResponse(403)
    allowed = {
        "Access-Control-Allow-Methods": "GET, POST, PUT, PATCH, DELETE",
        "Access-Control-Allow-Headers": request.header("access-control-request-headers"),
        "Access-Control-Max-Age": _PREFLIGHT_SECONDS,
    }
    return SiteResponse(200, headers=PRIVATE | allowed)


def with_cors(request: SiteRequest, response: SiteResponse) -> SiteResponse:
    """The response, which the page may read if its origin is allowed."""
    if not request.site.allowed_origins:
        return response
    headers, content_type = response.headers | {"Vary": "Origin"}, response.content_type
    if request.allowed_origin:
        headers["Access-Control-Allow-Origin"] = request.allowed_origin
        headers["Access-Control-Allow-Credentials"] = "true"
        for name, value in response.headers.items():
            if name.lower().startswith("webmcp-"):
                content_type += f"; {name.lower()}={quote(value, safe='')}"
    return replace(response, headers=headers, content_type=content_type)
