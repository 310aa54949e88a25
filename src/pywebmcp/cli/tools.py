"""`webmcp tools`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

import click

from pywebmcp.cli.options import browser_options, json_option, wants_json

if TYPE_CHECKING:
    from pywebmcp.bridge.settings import Options


@click.command("tools")
@click.argument("url")
@json_option
@browser_options
def command(url: str, as_json: bool, **options: Unpack[Options]) -> None:
    """List the tools of a page.

    \b
    webmcp tools https://rooms.example/
    """
    from pywebmcp import launch
    from pywebmcp.cli.show import note, show_tools
    from pywebmcp.core.text import to_json

    with launch(**options) as browser:
        tools = browser.open(url).tools()
        for notice in browser.take_notices():
            note(notice)
    if wants_json(as_json, options):
        click.echo(to_json([tool.as_json() for tool in tools]))
    else:
        show_tools(tools)
    if tools.diagnosis:
        note(f"No tools ({tools.diagnosis.code}): {tools.diagnosis}")
