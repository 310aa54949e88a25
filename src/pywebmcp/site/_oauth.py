"""OAuth discovery for server MCP: the protected resource metadata of RFC 9728, and the 401 that names it."""

from __future__ import annotations

from urllib.parse import quote, unquote, urlsplit

from pywebmcp.core.text import to_json
from pywebmcp.site._http import JSON, SiteRequest, SiteResponse, method_not_allowed
from pywebmcp.site._site import Site
from pywebmcp.site.headers import is_loopback

METADATA = "oauth-protected-resource"
"""The metadata's path under the prefix. A proxy that passes on only the app's own paths reaches it there."""

_WELL_KNOWN = f"/.well-known/{METADATA}"


def well_known_path(site: Site) -> str:
    """Where RFC 9728 puts the metadata. A client that has had no 401 yet looks there."""
    return f"{_WELL_KNOWN}{site.prefix}/mcp"


def _base_url(request: SiteRequest) -> str:
    """The URL of the site's prefix, as the client sees it. The framework knows which proxies to believe."""
    native = request.native
    url = urlsplit(native.build_absolute_uri() if hasattr(native, "META") else str(native.url))
    path = unquote(url.path).replace(_WELL_KNOWN, "").rpartition("/")[0]
    if not f"{path}/".startswith(f"{request.root}/"):  # a proxy took the root path off
        path = request.root + path
    # OAuth needs https, so plain http on a public host means that a proxy has ended TLS.
    scheme = url.scheme if is_loopback(url.hostname or "") else "https"
    return f"{scheme}://{quote(url.netloc, safe=':[]')}{quote(path)}"


def metadata(request: SiteRequest) -> SiteResponse:
    site = request.site
    if not site.authorization_servers:
        return SiteResponse(404)
    if request.method not in ("GET", "HEAD"):
        return method_not_allowed("GET")
    document = {
        "resource": f"{_base_url(request)}/mcp",
        "authorization_servers": site.authorization_servers,
        "bearer_methods_supported": ["header"],
    } | ({"scopes_supported": site.scopes} if site.scopes else {})
    return SiteResponse(200, to_json(document).encode(), JSON)


def challenge(request: SiteRequest, error: str = "") -> str:
    """The `WWW-Authenticate` header of a 401."""
    site = request.site
    parameters = {
        "realm": "mcp",
        "error": error,
        "resource_metadata": f"{_base_url(request)}/{METADATA}" if site.authorization_servers else "",
        "scope": " ".join(site.scopes),
    }
    return "Bearer " + ", ".join(f'{name}="{value}"' for name, value in parameters.items() if value)
