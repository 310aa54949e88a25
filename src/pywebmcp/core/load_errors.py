"""Why a URL did not open: from the browser's network error to a cause and the next step."""

from __future__ import annotations

from pywebmcp.core.errors import PageError
from pywebmcp.core.outcome import Diagnosis
from pywebmcp.core.reasons import Reason

PROXY_SIGN_IN = 407

_CHECK_PROXY = "Check the proxy settings of the browser and the system, such as `https_proxy` and `no_proxy`."
_SIGN_IN_TO_PROXY = (
    "Use a proxy that needs no password, exempt the site with `no_proxy`, or attach to a browser "
    "that has signed in to the proxy."
)
# The first row with a part of the error's name applies.
_CAUSES = (
    (("PROXY_AUTH",), "The proxy asks for a sign-in.", _SIGN_IN_TO_PROXY),
    (("TUNNEL_",), "The proxy refused to connect to the site, or could not reach it.", _CHECK_PROXY),
    (("PROXY", "PROXIES", "SOCKS_", "_PAC_"), "The browser could not use its proxy.", _CHECK_PROXY),
    (("_NAME_", "_DNS_"), "DNS has no address for the host name.", "Check its spelling, and your network."),
    (("CONNECTION_REFUSED",), "The connection was refused.", "Check the port, and that the server runs."),
    (("CLIENT_AUTH",), "The site wants a client certificate.", "Attach to a browser that has one."),
    (
        ("_CERT",),
        "The site answered, but the browser does not trust its certificate.",
        "Check the certificate's host name and dates, and that this machine trusts its issuer.",
    ),
    (("_SSL_",), "The server answered, but TLS failed.", "Check whether the URL should start with http://."),
    (
        ("EMPTY_RESPONSE", "CONNECTION_RESET", "CONNECTION_CLOSED"),
        "The server closed the connection without an answer.",
        "Check the server's log, and whether the URL should start with https://.",
    ),
    (
        ("UNREACHABLE", "DISCONNECTED", "CONNECTION_TIMED_OUT"),
        "The browser could not connect to the host.",
        "Check the URL, your network and any firewall.",
    ),
    (("TOO_MANY_REDIRECTS",), "The site redirects in a loop.", "Sign in again, or clear its cookies."),
    (("UNSAFE_PORT",), "The browser never connects to this port.", "Serve the site on another port."),
    (("BLOCKED_BY",), "The browser blocked the page.", "Check the browser's policies and extensions."),
)


def _explain(error: str) -> tuple[str, str]:
    known = ((cause, advice) for parts, cause, advice in _CAUSES if any(part in error for part in parts))
    return next(known, ("", "Check the URL, and try again."))


def network_error(url: str, error: str) -> PageError:
    return PageError(f"{url} could not be opened: {error}. {' '.join(_explain(error)).lstrip()}")


def error_page(error: str) -> Diagnosis:
    """For a tab that shows the browser's own page about that error."""
    cause, advice = _explain(error)
    return Diagnosis(Reason.UNREACHABLE.value, f"The page did not load: {error}. {cause}".rstrip(), advice)


def proxy_sign_in(url: str, address: str) -> PageError:
    proxy = f"The proxy at {address}" if address else "The proxy"
    return PageError(f"{url} could not be opened. {proxy} asks for a sign-in (HTTP 407). {_SIGN_IN_TO_PROXY}")


def no_answer(url: str, seconds: float, *, sent: bool) -> PageError:
    why = (
        "The server accepted the request, and is slow or stuck. Try again later, or check the server's log."
        if sent
        else "The request reached no server in that time. Check the URL, your network and any proxy."
    )
    return PageError(f"{url} did not answer within {seconds:g} s. {why}")


def stuck_page(url: str) -> PageError:
    return PageError(
        f"{url} could not be opened, because the page that is in the tab does not respond. "
        "Open the URL in a new tab, and close this one.",
        Reason.UNRESPONSIVE,
    )
