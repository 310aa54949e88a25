"""`webmcp tabs`."""

from __future__ import annotations

from typing import Any

import click

from pywebmcp.cli.background.client import request
from pywebmcp.cli.options import browser_options, json_option, name_option, session_option
from pywebmcp.cli.show import Json, finish, note
from pywebmcp.core.text import inert, shorten


@click.command("tabs")
@click.argument("tab", required=False)
@session_option
@name_option
@json_option
@browser_options
def command(tab: str | None, **common: Any) -> None:
    """List the open browser's tabs, or select one.

    A star marks the current tab. With --connect, your own tabs are listed too.

    \b
    webmcp tabs
    webmcp tabs t2
    webmcp tabs --connect auto
    """
    finish(request("tabs", {"select": tab}, start=bool(common["connect"]), **common), _show)


def _show(tabs: list[Json]) -> None:
    for tab in tabs:
        whose = "  (the person's)" if tab["persons"] else ""
        click.echo(inert(f"{'*' if tab['current'] else ' '} {tab['tab']}  {shorten(tab['url'], 300)}{whose}"))
    if not tabs:
        note("No tab is open.")
