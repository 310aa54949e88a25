"""The door of the server MCP endpoint. Only a bearer token opens it; `authenticate` is never asked."""

from __future__ import annotations

import re
from dataclasses import replace
from importlib import import_module

from pywebmcp.site import answers
from pywebmcp.site.caller import Caller
from pywebmcp.site.hosts import Host
from pywebmcp.site.http import PRIVATE, Request, Response
from pywebmcp.site.pages import turn_away
from pywebmcp.site.running import explain, identify
from pywebmcp.site.site import Site

_BEARER = re.compile(r"\s*Bearer +([!-~]+)\s*", re.IGNORECASE | re.ASCII)
_OTHER_ORIGIN = answers.refused("cross_site", 403, "Send JSON, and not from a page of another origin.")


async def _challenge(site: Site, host: Host, request: Request, text: str, parameters: str = "") -> Response:
    response = await turn_away(site, host, request, answers.refused("token_required", 401, text))
    challenge = {"WWW-Authenticate": f'Bearer realm="mcp"{parameters}'}
    return replace(response, headers=response.headers | challenge)


async def respond_to_agent(site: Site, host: Host, request: Request) -> Response:
    if site.verify_token is None:
        return Response(404)
    if request.is_cross_site:
        return await turn_away(site, host, request, _OTHER_ORIGIN)
    if not (token := _BEARER.fullmatch(request.header("authorization"))):
        text = "Send the header 'Authorization: Bearer TOKEN'. A cookie does not count here."
        return await _challenge(site, host, request, text)
    try:
        user = await identify(host, site.verify_token, token[1])
    except Exception as error:
        if (answer := explain(host, error, "verify_token")).http_status >= 500:
            return await turn_away(site, host, request, answer)
        user = None
    if user is None:
        text = "This token is not valid. Get a new one from the site."
        return await _challenge(site, host, request, text, ', error="invalid_token"')
    if request.method != "POST":
        return Response(405, headers=PRIVATE | {"Allow": "POST"})
    # The SDK takes most of a second to load, which must not stall an event loop.
    mcp = await host.call(import_module, "pywebmcp.site.mcp")
    response: Response = await mcp.serve(site, host, request, Caller(user, request.native, "server_agent"))
    return response
