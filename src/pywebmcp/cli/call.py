"""`webmcp call`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Unpack

import click

from pywebmcp.cli.arguments import Pairs, read_input, read_pairs
from pywebmcp.cli.background.client import request
from pywebmcp.cli.completion import tool_names
from pywebmcp.cli.options import (
    browser_options,
    json_option,
    name_option,
    require_one_shot,
    session_option,
    tab_option,
    wait_option,
    yes_option,
)
from pywebmcp.cli.show import finish_call

if TYPE_CHECKING:
    from pywebmcp.bridge.settings import Options


@click.command("call")
@click.argument("tool", shell_complete=tool_names)
@click.argument("pairs", metavar="[NAME=VALUE]...", nargs=-1, callback=read_pairs)
@click.option(
    "--input", metavar="JSON", callback=read_input, help="The input as an object; - reads standard input."
)
@click.option("--url", metavar="URL", help="Use this page, in a browser that ends with the command.")
@tab_option
@wait_option
@session_option
@name_option
@yes_option
@json_option
@browser_options
def command(
    tool: str,
    pairs: Pairs,
    input: dict[str, Any],
    url: str | None,
    tab: str | None,
    wait: float,
    session: str | None,
    name: str,
    yes: bool,
    as_json: bool,
    **options: Unpack[Options],
) -> None:
    """Call a tool of the open page, or of a URL.

    Values are typed by the tool's schema.

    \b
    webmcp call search_rooms capacity=4
    webmcp call search_rooms capacity=4 --url https://rooms.example/

    \b
    Exit codes: 0 ok, 1 failed, 2 wrong command line, 3 refused (nothing ran),
    4 waiting (resume it), 5 unknown (it may have run), 6 no browser or no page.
    """
    if url is None:
        arguments = {"tool": tool, "input": input, "pairs": pairs, "tab": tab, "wait": wait}
        finish_call(
            request(
                "call", arguments, name=name, session=session, as_json=as_json, yes=yes, acts=True, **options
            )
        )
    require_one_shot("tab", "session", "name", "wait")
    from pywebmcp.cli.oneshot import call_tool

    call_tool(url, tool, input, pairs, yes, as_json, options)
