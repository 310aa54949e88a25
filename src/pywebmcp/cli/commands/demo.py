"""`webmcp demo`: calling a page's tools and saving a task as a new one, on the meeting-room example."""

from __future__ import annotations

import re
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
    Then it books by clicking, saves that task as a tool, and calls it with other values.
    It needs no network, no model and no input.
    """
    from pywebmcp.examples.rooms import create_app
    from pywebmcp.examples.serving import serve

    def approves(request: pywebmcp.ApprovalRequest) -> bool:
        # Chromium 150 drops the hint that marks a tool as consequential, so there signing in is asked too.
        # The saved tool is not kept, because the demo leaves nothing in the user's folder.
        return request.origin == url and request.kind != "save"

    with serve(create_app()) as url, pywebmcp.launch(confirm=approves, **options) as browser:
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
        day = str(date.today() + timedelta(1))
        where = {"room": room, "day": day}
        slot = where | {"hour": _call(page, "free_slots", where)["hours"][0]}
        _call(page, "book_room", slot)

        _step("6. The server's rules hold: that slot is now taken")
        _call_in_vain(page, "book_room", slot, "refused")

        _step("7. Bad input is refused before the page runs anything")
        _call_in_vain(page, "search_rooms", {"capacity": 0}, "refused")

        _step("8. Most sites have no tools. So book once more, this time by clicking")
        page.goto(url)
        _act(page, "type", "date", "Day", day)
        _act(page, "click", "button", "Search")
        _act(page, "click", "link", f"Book {room} at 11:00")
        _act(page, "click", "button", "Book")

        _step("9. Save those actions as a tool. The values that you name become its parameters")
        saved = page.save_tool("reserve", "Book a room for an hour.", where | {"time": "11:00"})
        for line in saved.output.splitlines():
            _line(inert(line))

        _step("10. Now the task is one call, with other values")
        _call(page, "reserve", {"room": "남산실", "day": day, "time": "15:00"})
        _line("The page lists all three bookings:")
        for booking in re.findall(r"\S+ \S+, \d+:00 to \d+:00", page.read(f"{day},").output):
            _line(f"  {inert(booking)}")
    _show_next_steps()


def _act(page: Page, action: str, role: str, name: str, text: str | None = None) -> None:
    """Find the element in the page's outline, as an agent does, and act on it."""
    element = f"{role} {to_json(name)}"
    ref = re.findall(rf"\[(\w+)\] {re.escape(element)}", page.read(name).output)[0]
    page.act(action, ref, text)
    _line(f"{_dim(action.ljust(6))} {element} {text or ''}".rstrip())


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
