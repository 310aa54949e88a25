"""`webmcp call`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Unpack

import click

from pywebmcp.cli.arguments import Pairs, read_input, read_pairs, typed
from pywebmcp.cli.options import browser_options, json_option, wants_json, yes_option

if TYPE_CHECKING:
    from pywebmcp.bridge.settings import Options


@click.command("call")
@click.argument("tool")
@click.argument("pairs", metavar="[NAME=VALUE]...", nargs=-1, callback=read_pairs)
@click.option(
    "--input", metavar="JSON", callback=read_input, help="The input as an object; - reads standard input."
)
@click.option("--url", required=True, metavar="URL", help="The page that has the tool.")
@yes_option
@json_option
@browser_options
def command(
    tool: str,
    pairs: Pairs,
    input: dict[str, Any],
    url: str,
    yes: bool,
    as_json: bool,
    **options: Unpack[Options],
) -> None:
    """Call a tool of a page. Values are typed by the tool's schema.

    \b
    webmcp call search_rooms capacity=4 --url https://rooms.example/

    \b
    Exit codes: 0 ok, 1 failed, 2 wrong command line, 3 refused (nothing ran),
    5 unknown (it may have run), 6 no browser or no page.
    """
    from pywebmcp import launch
    from pywebmcp.cli.oneshot import ask_in_terminal, call_to_the_end, past_dialogs, reporting
    from pywebmcp.cli.show import show_outcome
    from pywebmcp.core.text import to_json

    as_json = wants_json(as_json, options)
    confirm = (lambda request: True) if yes else ask_in_terminal
    with reporting(as_json, url), launch(confirm=confirm, **options) as browser:
        page, notices = browser.open(url), list[str]()
        start_url = page.url
        if pairs:
            found = past_dialogs(page, lambda: page.tool(tool), notices)
            input |= typed(pairs, found.input_schema if found else {})
        outcome = call_to_the_end(browser, page, tool, input, notices)
        if as_json:
            click.echo(to_json(outcome.as_json()))
        else:
            show_outcome(outcome, start_url)
    raise SystemExit(outcome.exit_code)
