"""`webmcp demo`: the whole road, from a page's tool to its result, on the meeting-room example."""

from __future__ import annotations

import shlex
import sys
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

import click

import pywebmcp
from pywebmcp.cli.options import browser_options
from pywebmcp.core.text import inert, to_json

if TYPE_CHECKING:
    from pywebmcp.sync import Page


@click.command("demo")
@browser_options
def command(**options: Any) -> None:
    """Call the tools of an example site in a real browser.

    Starts a meeting-room site on this computer, signs in, finds a room and books it.
    It needs no network, no model and no input.
    """
    from pywebmcp.examples.rooms import create_app
    from pywebmcp.examples.serving import serve

    # Chromium 150 drops the hint that marks a tool as consequential, so there signing in needs approval too.
    with (
        serve(create_app()) as url,
        pywebmcp.launch(confirm=lambda request: request.origin == url, **options) as browser,
    ):
        _step("1. Open the meeting-room site, signed out")
        page = browser.open(url)
        _line(page.url)
        _show_tools(page)

        _step("2. Sign in. The tool is an ordinary HTML form")
        _call(page, "sign_in", {"user": "mina"})
        _line("The browser now holds Mina's session cookie.")

        _step("3. Discover the tools of the signed-in page")
        _show_tools(page)

        _step("4. Find a room for four. The page asks its server, as Mina")
        room = _call(page, "search_rooms", {"capacity": 4})["rooms"][0]["name"]

        _step("5. Book it. This tool is consequential, so the demo gives the approval that you would")
        where = {"room": room, "day": str(date.today() + timedelta(1))}
        slot = where | {"hour": _call(page, "free_slots", where)["hours"][0]}
        _call(page, "book_room", slot)

        _step("6. The server's rules hold: that slot is now taken")
        _call_in_vain(page, "book_room", slot, "refused")

        _step("7. Bad input is refused before the page runs anything")
        _call_in_vain(page, "search_rooms", {"capacity": 0}, "refused")
    _show_next_steps()


def _show_tools(page: Page) -> None:
    for tool in page.tools():
        hint = " (read-only)" * tool.hints.read_only + " (consequential)" * tool.hints.consequential
        _line(f"{_dim('tool  ')} {click.style(inert(tool.name), fg='cyan')}{hint}")
        _line(f"{_dim('does  ')} {inert(tool.description)}")
        for name in tool.input_schema["required"]:
            schema = tool.input_schema["properties"][name]
            rules = {key: schema[key] for key in ("type", "minimum", "enum") if key in schema}
            _line(f"{_dim('input ')} {inert(name)} {to_json(rules)}")


def _call(page: Page, name: str, arguments: dict[str, Any]) -> Any:
    _line(f"{_dim('call  ')} {click.style(name, fg='cyan')} {to_json(arguments)}")
    outcome = page.call(name, arguments)
    _line(f"{_dim('status')} {click.style(outcome.status, fg='green')}")
    if isinstance(outcome.output, dict):  # a form that navigates gives the whole page as text
        _line(f"{_dim('output')} {to_json(outcome.output)}")
    return outcome.output


def _call_in_vain(page: Page, name: str, arguments: dict[str, Any], expected: str) -> None:
    try:
        _call(page, name, arguments)
    except pywebmcp.CallError as error:
        if error.outcome.status != expected:
            raise
        _line(f"{_dim('status')} {click.style(expected, fg='yellow')}")
        _line(f"{_dim('error ')} {inert(error.outcome.error or '')}")


def _show_next_steps() -> None:
    # After scripts/demo the environment is not on PATH, so name its Python in full.
    python = shlex.quote(sys.executable)
    _step("Now let your agent do it")
    _line("Connect it (or claude, cursor, vscode, gemini):")
    _line(click.style(f"  {python} -m pywebmcp setup codex --write", fg="cyan"))
    _line("Keep the site running:")
    _line(click.style(f"  {python} -m pywebmcp.examples.rooms --port 8000", fg="cyan"))
    _line("Then ask:")
    _line("  Open http://127.0.0.1:8000/, sign in as Mina and find a room for four.")


def _step(title: str) -> None:
    click.secho(f"\n{title}", bold=True)


def _line(text: str) -> None:
    click.echo(f"   {text}")


def _dim(text: str) -> str:
    return click.style(text, dim=True)
