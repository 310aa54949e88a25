"""`webmcp tools`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

import click

from pywebmcp.cli.background.client import request
from pywebmcp.cli.options import (
    browser_options,
    json_option,
    name_option,
    require_one_shot,
    session_option,
    tab_option,
)
from pywebmcp.cli.show import finish, show_tools

if TYPE_CHECKING:
    from pywebmcp.bridge.settings import Options


@click.command("tools")
@click.argument("url", required=False)
@tab_option
@session_option
@name_option
@json_option
@browser_options
def command(
    url: str | None,
    tab: str | None,
    session: str | None,
    name: str,
    as_json: bool,
    **options: Unpack[Options],
) -> None:
    """List the tools of the open page, or of a URL.

    \b
    webmcp tools
    webmcp tools https://rooms.example/ --json
    """
    if url is None:
        finish(
            request("tools", {"tab": tab}, name=name, session=session, as_json=as_json, **options), show_tools
        )
    require_one_shot("tab", "session", "name")
    from pywebmcp.cli.oneshot import list_tools

    finish(list_tools(url, as_json, options), show_tools)
