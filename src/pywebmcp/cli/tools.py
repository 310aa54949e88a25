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
    from pywebmcp.cli.oneshot import past_dialogs, reporting
    from pywebmcp.cli.show import note, show_tools
    from pywebmcp.core.text import to_json

    as_json = wants_json(as_json, options)
    with reporting(as_json, url), launch(**options) as browser:
        page, notices = browser.open(url), list[str]()
        tools = past_dialogs(page, page.tools, notices)
        for notice in (*notices, *browser.take_notices()):
            note(notice)
    if as_json:
        click.echo(to_json([tool.as_json() for tool in tools]))
    else:
        show_tools(tools)
    if tools.diagnosis:
        note(f"No tools ({tools.diagnosis.code}): {tools.diagnosis}")
