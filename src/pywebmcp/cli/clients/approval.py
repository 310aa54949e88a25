"""What `webmcp setup` says about how a client's user is asked for approval."""

from __future__ import annotations

from pywebmcp.browser.chromium.executable import has_display
from pywebmcp.cli.clients import Client


def explain(client: Client, *, skill: bool) -> str:
    if skill:
        who = "A command in an agent's shell cannot ask you to approve a call."
    elif not client.asks:
        who = f"{client.title} cannot ask you to approve a call."
    else:
        who = f"{client.title} asks you to approve a call {client.asks}."
        who += f" `{client.unattended}` cannot ask." if client.unattended else " If it cannot ask:"
    return (
        f"{who}\n"
        "  With a display, webmcp asks you in a window of its own.\n"
        "  With no display, a call that needs approval is refused, unless an `allow` rule covers it.\n"
        f"This terminal has {'a' if has_display() else 'no'} display."
    )
