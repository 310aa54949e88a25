"""`webmcp open`."""

from __future__ import annotations

from typing import Any

import click

from pywebmcp.cli.background.client import request
from pywebmcp.cli.options import SECONDS, browser_options, json_option, name_option, session_option
from pywebmcp.cli.show import Json, finish, show_tools
from pywebmcp.core.text import inert


@click.command("open")
@click.argument("url")
@click.option("--tab", metavar="ID", help="Open it in this tab, or in a `new` one.")
@click.option(
    "--idle", type=SECONDS, metavar="SECONDS", help="Close after this long unused.  [default: 3600]"
)
@session_option
@name_option
@json_option
@browser_options
def command(url: str, tab: str | None, idle: float | None, **common: Any) -> None:
    """Open a page in a browser that stays open.

    It has a window where there is a display, and a profile in which a sign-in holds.

    \b
    webmcp open https://rooms.example/
    webmcp call search_rooms capacity=4
    webmcp close
    """
    finish(request("open_page", {"url": url, "tab": tab, "idle": idle}, start=True, **common), _show)


def _show(page: Json) -> None:
    status = f" (HTTP {page['http_status']})" if (page["http_status"] or 0) >= 400 else ""
    click.echo(inert(f"Tab {page['tab']}: {page['url']}{status}"))
    if session := page.get("session"):
        click.echo(f"Add `--session {session}` to each later command.")
    show_tools(page["tools"])
