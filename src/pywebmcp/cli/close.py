"""`webmcp close`."""

from __future__ import annotations

import click

from pywebmcp.cli.background.client import peek, request
from pywebmcp.cli.options import json_option, name_option, session_option, wants_json
from pywebmcp.cli.show import finish, reporting


@click.command("close")
@click.option("--tab", metavar="ID", help="Close only this tab.")
@session_option
@name_option
@json_option
def command(tab: str | None, session: str | None, name: str, as_json: bool) -> None:
    """Close the open browser, or one tab.

    Calls that are not over are cancelled. Your own browser and tabs are only let go of.
    With --session, only that session's tabs close, and the browser ends if no other tab is open.

    \b
    webmcp close
    webmcp close --tab t2
    """
    if tab is not None:
        reply = request("close_tab", {"tab": tab}, name=name, session=session, as_json=as_json)
    elif session is not None:
        with reporting(as_json, {}):
            answer = peek(name, "close_session", session)
        reply = answer or {"data": {"status": "ok", "closed": False}, "notes": ["No browser was open."]}
        reply["json"] = wants_json(as_json, {}, lenient=True)
    else:
        with reporting(as_json, {}):
            answer = peek(name, "close")
        closed = answer is not None
        reply = {"data": {"status": "ok", "closed": closed}, "json": wants_json(as_json, {}, lenient=True)}
        said = "Let go of the browser." if answer and answer.get("attached") else "Closed the browser."
        reply["notes"] = [said if closed else "No browser was open."]
    finish(reply, lambda data: None)
