"""Printing what a command got, from its own browser or the background one.

It takes plain JSON, so that a warm command loads none of the core's classes. Page text is made inert
before it reaches a terminal.
"""

from __future__ import annotations

import gc
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

import click

from pywebmcp.cli.options import wants_json
from pywebmcp.core.errors import WebMCPError
from pywebmcp.core.filenames import about_download
from pywebmcp.core.reasons import Reason
from pywebmcp.core.text import inert, shorten, to_json

Json = dict[str, Any]

_MAX_COLUMNS = 8
_MAX_ROWS = 500
_MAX_INDENTED = 2_000_000  # characters; only a program reads more, and indenting is slow


def note(text: str) -> None:
    click.echo(inert(text), err=True)


def finish(reply: Json, show: Callable[[Any], None]) -> NoReturn:
    """Print a reply's `data`, as `json` or for a person, then its `notes`, and exit with its `code`."""
    if reply.get("json"):
        click.echo(to_json(reply["data"]))
    else:
        show(reply["data"])
    for text in reply.get("notes", ()):
        note(text)
    gc.freeze()  # or Python would search every module for garbage on its way out
    raise SystemExit(reply.get("code", 0))


def finish_call(reply: Json) -> NoReturn:
    finish(reply, lambda outcome: show_outcome(outcome, reply.get("start_url", "")))


def refusal(error: WebMCPError, url: str) -> Json:
    """The reply for what stops a command before any tool runs. A program gets it as an outcome."""
    from pywebmcp.core.outcome import Outcome

    outcome = Outcome("refused", error.reason, cause=str(error), url=url)
    return {"data": outcome.as_json(), "code": error.exit_code, "error": str(error)}


@contextmanager
def reporting(as_json: bool, options: Any, url: str = "") -> Iterator[None]:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # an agent's shell sends it on a timeout
    try:
        yield
    except WebMCPError as error:
        if not wants_json(as_json, options, lenient=True):
            raise
        finish(refusal(error, url) | {"json": True}, note)
    except KeyboardInterrupt:
        raise SystemExit(130) from None  # click's own 1 would say that a tool ran and failed


def ask_in_terminal(question: object) -> bool | None:
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return None
    note(str(question))
    try:
        return click.confirm("Approve?", err=True)
    except click.Abort:
        return False


def approver(yes: bool, options: Any) -> Callable[[Any], bool | None]:
    """The `confirm` of a command that takes --yes. With no terminal, it asks in the approval window."""
    from pywebmcp.bridge.approval_window import ask_in_window
    from pywebmcp.bridge.settings import load_settings
    from pywebmcp.core.policy import approve_all
    from pywebmcp.sync import run

    def ask(request: Any) -> bool | None:
        answer = ask_in_terminal(request)
        if answer is not None or not (settings := load_settings(options)).approval_window:
            return answer
        note("A window on the person's screen asks for their approval.")
        return run(ask_in_window(request, settings.browser))

    return approve_all if yes else ask


def table(header: Sequence[str], rows: Sequence[Sequence[str]], *, lines: bool = False) -> None:
    if len(rows) > _MAX_ROWS:  # laying so many out takes seconds, and they will be searched, not read
        click.echo(
            "\n".join("\t".join(" ".join(inert(cell).split()) for cell in row) for row in (header, *rows))
        )
        return

    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = [Column(Text(inert(title)), overflow="fold") for title in header]
    grid = Table(
        *columns, box=box.HORIZONTALS if lines else box.SIMPLE_HEAD, show_lines=lines, show_edge=False
    )
    for row in rows:
        grid.add_row(*(Text(inert(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 160).print(grid)


def _kind(field: Json, schema: Json, *, nested: bool = False) -> str:
    from pywebmcp.core.schema import types_of

    choices, items, types = field.get("enum"), field.get("items"), types_of(field, schema)
    if isinstance(choices, list):
        return " | ".join(map(to_json, choices))
    if types == {"array"} and isinstance(items, dict) and not nested:
        return f"[{_kind(items, schema, nested=True)}]"
    return " | ".join(sorted(types)) or "any"


def _signature(schema: Json) -> str:
    from pywebmcp.core.schema import properties

    required = schema.get("required")
    lines = []
    for name, field in properties(schema).items():
        optional = "" if isinstance(required, list) and name in required else "?"
        lines.append(shorten(f"{name}{optional}: {_kind(field, schema)}", 120))
    return "\n".join(lines)


def _traits(tool: Json) -> str:
    hints = tool["annotations"]
    traits = {
        "read-only": hints["readOnlyHint"],
        "consequential": hints["consequentialHint"],
        "untrusted output": hints["untrustedContentHint"],
        "debugging": hints["debugging"],
        "form": tool.get("form") == "auto",
        "form, needs a person": tool.get("form") == "manual",
    }
    return "".join(f"\n({trait})" for trait, holds in traits.items() if holds)


def show_tools(tools: Sequence[Json]) -> None:
    for origin in dict.fromkeys(tool["origin"] for tool in tools):
        click.secho(inert(origin), bold=True)
        rows = [
            (tool["name"] + _traits(tool), _signature(tool["inputSchema"]), shorten(tool["description"], 500))
            for tool in tools
            if tool["origin"] == origin
        ]
        table(("Tool", "Input", "Description"), rows, lines=True)


def _is_tabular(value: Any) -> bool:
    """Whether it is a short list of flat records with the same few fields."""
    if not (isinstance(value, list) and 0 < len(value) <= _MAX_ROWS and isinstance(value[0], dict)):
        return False
    return 0 < len(value[0]) <= _MAX_COLUMNS and all(
        isinstance(row, dict)
        and row.keys() == value[0].keys()
        and not any(isinstance(c, dict) for c in row.values())
        for row in value
    )


def show_value(value: Any) -> None:
    # Tools often wrap their rows in an object with one key.
    rows = next(iter(value.values())) if isinstance(value, dict) and len(value) == 1 else value
    if isinstance(value, str):
        click.echo(inert(value))
    elif sys.stdout.isatty() and _is_tabular(rows):
        if rows is not value:
            click.secho(inert(next(iter(value))), bold=True)
        cells = [[row[key] for key in rows[0]] for row in rows]
        table(
            list(rows[0]),
            [[cell if isinstance(cell, str) else to_json(cell) for cell in row] for row in cells],
        )
    elif value is not None:
        text = to_json(value)
        click.echo(text if len(text) > _MAX_INDENTED else to_json(value, indent=2))


def show_outcome(outcome: Json, start_url: str) -> None:
    """The output goes to standard output, and all that is said about it to standard error."""
    show_value(outcome["output"])
    if remark := outcome["error"] or outcome.get("next"):
        note(f"{outcome['status']}: {remark}")
    elif outcome["output"] is None and "downloads" not in outcome:
        note(
            "ok: The dialog is answered."
            if outcome["reason"] == Reason.DIALOG_ANSWERED
            else "ok: The tool returned nothing."
        )
    if content := outcome.get("content"):
        note(f"Content: {shorten(to_json(content), 500)}")
    if "form" in outcome and outcome["status"] != "ok":
        note(f"Form: {to_json(outcome['form'])}")
    if "dialog" in outcome and "call_id" in outcome:
        note(f"Dialog ({outcome['dialog']['type']}): {to_json(shorten(outcome['dialog']['message'], 500))}")
    if outcome["url"] not in (start_url, ""):
        status = outcome.get("http_status")
        note(f"Now at {outcome['url']}" + (f" (HTTP {status})" if status else ""))
    if changes := outcome.get("changes"):
        added = [tool["name"] for tool in changes["added"]]
        for label, names in (("New tools", added), ("Gone", changes["removed"])):
            if names:
                note(f"{label}: {shorten(', '.join(names), 500)}")
    if images := outcome.get("images"):
        note(f"Images: {len(images)}. Use --json to get them.")
    for download in outcome.get("downloads", ()):
        note(about_download(download))
    for notice in outcome.get("notices", ()):
        note(notice)
