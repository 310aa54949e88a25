"""Printing for people. Page text is made inert before it reaches a terminal."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import click

from pywebmcp.core.outcome import Outcome
from pywebmcp.core.schema import properties, types_of
from pywebmcp.core.text import inert, shorten, to_json
from pywebmcp.core.tools import Json, Tool

_MAX_COLUMNS = 8
_MAX_ROWS = 500


def note(text: str) -> None:
    click.echo(inert(text), err=True)


def table(header: Sequence[str], rows: Sequence[Sequence[str]], *, lines: bool = False) -> None:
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
    choices, items, types = field.get("enum"), field.get("items"), types_of(field, schema)
    if isinstance(choices, list):
        return " | ".join(map(to_json, choices))
    if types == {"array"} and isinstance(items, dict) and not nested:
        return f"[{_kind(items, schema, nested=True)}]"
    return " | ".join(sorted(types)) or "any"


def _signature(tool: Tool) -> str:
    schema, required = tool.input_schema, tool.input_schema.get("required")
    lines = []
    for name, field in properties(schema).items():
        optional = "" if isinstance(required, list) and name in required else "?"
        lines.append(shorten(f"{name}{optional}: {_kind(field, schema)}", 120))
    return "\n".join(lines)


def _traits(tool: Tool) -> str:
    traits = {
        "read-only": tool.hints.read_only,
        "consequential": tool.hints.consequential,
        "untrusted output": tool.hints.untrusted,
        "debugging": tool.hints.debugging,
        "form": tool.form == "auto",
        "form, needs a person": tool.form == "manual",
    }
    return "".join(f"\n({trait})" for trait, holds in traits.items() if holds)


def show_tools(tools: Sequence[Tool]) -> None:
    for origin in dict.fromkeys(tool.origin for tool in tools):
        click.secho(inert(origin), bold=True)
        rows = [
            (tool.name + _traits(tool), _signature(tool), shorten(tool.description, 500))
            for tool in tools
            if tool.origin == origin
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
        click.echo(to_json(value, indent=2))


def show_outcome(outcome: Outcome, start_url: str) -> None:
    """The output goes to standard output, and all that is said about it to standard error."""
    show_value(outcome.output)
    if outcome.error or outcome.advice:
        note(f"{outcome.status}: {outcome.error or outcome.advice}")
    elif outcome.output is None:
        note("ok: The tool returned nothing.")
    if outcome.content:
        note(f"Content: {shorten(to_json(outcome.content), 500)}")
    if outcome.form and outcome.is_error:
        note(f"Form: {to_json(outcome.form)}")
    if outcome.url != start_url:
        note(f"Now at {outcome.url}" + (f" (HTTP {outcome.http_status})" if outcome.http_status else ""))
    if changes := outcome.changes:
        for label, names in (("New tools", [tool.name for tool in changes.added]), ("Gone", changes.removed)):
            if names:
                note(f"{label}: {shorten(', '.join(names), 500)}")
    if outcome.images:
        note(f"Images: {len(outcome.images)}. Use --json to get them.")
    for notice in outcome.notices:
        note(notice)
