"""Write docs/reference.md from the commands' help and the MCP server's fixed tools."""

from __future__ import annotations

import inspect
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from pywebmcp.cli import main
from pywebmcp.core.fixed_tools import FIXED_TOOLS, INSTRUCTIONS
from pywebmcp.core.tools import Json

PAGE = Path(__file__).parent.parent / "docs" / "reference.md"
SHARED_BY = 6
"""An option that this many commands have is described once."""

HEAD = """# Reference

This page lists every command, option and MCP tool. For examples, read the guides to
[the command line](cli.md) and to [MCP clients](clients.md). [Configuration](configuration.md) gives the
variable and the key for each option. `scripts/reference.py` generates this page from the code."""


def commands(ctx: click.Context) -> Iterator[click.Context]:
    if isinstance(group := ctx.command, click.Group):
        for name in group.list_commands(ctx):
            if command := group.get_command(ctx, name):
                child = click.Context(command, ctx, name)
                yield child
                yield from commands(child)


def options(ctx: click.Context) -> list[tuple[str, str]]:
    return [
        record
        for each in ctx.command.params
        if isinstance(each, click.Option) and (record := each.get_help_record(ctx))
    ]


def prose(text: str) -> str:
    """One line, in which only code spans keep a meaning in Markdown."""
    return re.sub(
        r"`[^`]*`|([<*])", lambda found: f"\\{found[1]}" if found[1] else found[0], " ".join(text.split())
    )


def table(heads: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in (heads, *rows)]
    return "\n".join([lines[0], "|---" * len(heads) + "|", *lines[1:]])


def option_table(records: Iterable[tuple[str, str]]) -> str:
    return table(("Option", "Meaning"), ((f"`{flags}`", prose(text)) for flags, text in records))


def command_section(ctx: click.Context, shared: list[tuple[str, str]]) -> Iterator[str]:
    yield f"### {ctx.command_path}"
    yield f"`{ctx.command_path} {' '.join(ctx.command.collect_usage_pieces(ctx))}`"
    for (
        paragraph
    ) in f"{inspect.cleandoc(ctx.command.help or '')}\n\n{ctx.command.epilog or ''}".strip().split("\n\n"):
        yield f"```text{paragraph[1:]}\n```" if paragraph.startswith("\b") else prose(paragraph)
    if own := [each for each in options(ctx) if each not in shared]:
        yield option_table(own)
    if names := [re.sub(r" [A-Z'].*", "", each[0]) for each in options(ctx) if each in shared]:
        yield "[Shared options](#shared-options): " + ", ".join(f"`{name}`" for name in names) + "."


def tool_section(tool: Json) -> Iterator[str]:
    schema = tool["inputSchema"]
    yield f"### {tool['name']}"
    yield prose(tool["description"])
    rows = [
        (
            f"`{name}`",
            ", ".join(f"`{choice}`" for choice in field.get("enum", ())) or field["type"],
            "yes" if name in schema.get("required", ()) else "no",
        )
        for name, field in schema["properties"].items()
    ]
    yield table(("Argument", "Type or values", "Required"), rows)
    yield (
        "Hints: "
        + ", ".join(f"`{hint}: {str(on).lower()}`" for hint, on in tool["annotations"].items())
        + "."
    )


def reference() -> str:
    contexts = list(commands(click.Context(main, info_name="webmcp")))
    counts = Counter(record for ctx in contexts for record in options(ctx))
    shared = [record for record, count in counts.items() if count >= SHARED_BY]
    index = [
        (
            f"[`{ctx.command_path}`](#{ctx.command_path.replace(' ', '-')})",
            prose(ctx.command.get_short_help_str(200)),
        )
        for ctx in contexts
    ]
    parts = [
        HEAD,
        "## Commands",
        table(("Command", "What it does"), index),
        "### Shared options",
        option_table(shared),
    ]
    parts += [part for ctx in contexts for part in command_section(ctx, shared)]
    parts += ["## MCP tools", "The server gives a model these instructions:", f"> {prose(INSTRUCTIONS)}"]
    parts += [part for tool in FIXED_TOOLS.values() for part in tool_section(tool)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8", newline="\n")
