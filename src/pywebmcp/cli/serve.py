"""`webmcp serve`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Unpack

import click

from pywebmcp.cli.options import browser_options, yes_option

if TYPE_CHECKING:
    from pywebmcp.bridge.settings import Options


@click.command("serve")
@click.argument("url", required=False)
@click.option(
    "--wait",
    type=click.FloatRange(min=0, min_open=True),
    default=45,
    show_default=True,
    metavar="SECONDS",
    help="Answer a slow call as waiting after this long, before the client gives up.",
)
@yes_option
@browser_options
def command(url: str | None, wait: float, yes: bool, **options: Unpack[Options]) -> None:
    """Serve the tools of web pages to an agent, as an MCP server on stdio.

    The browser starts when the agent first opens a page, or at once if you give a URL.
    `webmcp setup` configures a client to run this.
    """
    import asyncio

    from pywebmcp.bridge.browser import Browser
    from pywebmcp.bridge.settings import load_settings
    from pywebmcp.mcp.desk import Desk
    from pywebmcp.mcp.lifetime import serve

    browser = Browser(load_settings(options, lasting=True))
    url = url and browser.permitted(url)
    if sys.stdin.isatty():
        click.echo("Waiting for an MCP client on standard input. `webmcp setup` configures one.", err=True)
    asyncio.run(serve(Desk(browser, wait, (lambda request: True) if yes else None), url))
