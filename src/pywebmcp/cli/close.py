"""`webmcp close`."""

from __future__ import annotations

import click

from pywebmcp.cli.background.client import peek, request
from pywebmcp.cli.options import json_option, name_option, wants_json
from pywebmcp.cli.show import finish, reporting


@click.command("close")
@click.option("--tab", metavar="ID", help="Close only this tab.")
@name_option
@json_option
def command(tab: str | None, name: str, as_json: bool) -> None:
    """Close the open browser, or one tab.

    Calls that are not over are cancelled. Your own browser and tabs are only let go of.

    \b
    webmcp close
    webmcp close --tab t2
    """
    if tab is not None:
        reply = request("close_tab", {"tab": tab}, name=name, as_json=as_json)
    else:
        with reporting(as_json, {}):
            answer = peek(name, "close")
        closed = answer is not None
        reply = {"data": {"status": "ok", "closed": closed}, "json": wants_json(as_json, {}, lenient=True)}
        said = "Let go of the browser." if answer and answer.get("attached") else "Closed the browser."
        reply["notes"] = [said if closed else "No browser was open."]
    finish(reply, lambda data: None)
