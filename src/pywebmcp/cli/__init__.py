"""The `webmcp` command. It loads only the module of the subcommand that is run."""

from __future__ import annotations

import codecs
import json
import sys
from importlib import import_module
from io import TextIOWrapper

import click

from pywebmcp.config.program import Program
from pywebmcp.core.errors import WebMCPError
from pywebmcp.core.text import inert

_GROUPS = {
    "Start here": ("demo", "doctor"),
    "Connect an agent": ("setup", "serve", "login", "ask"),
    "Use a page": ("open", "tools", "call", "resume", "read", "act", "save", "tabs", "close"),
    "Build tools": ("check", "inspect", "eval", "record", "adapter", "polyfill"),
    "Your shell": ("completion",),
}
COMMANDS = tuple(name for names in _GROUPS.values() for name in names)


def _command(name: str) -> click.Command:
    module, member = ("page", f"{name}_command") if name in _GROUPS["Use a page"] else (name, "command")
    command: click.Command = getattr(import_module(f"{__name__}.commands.{module}"), member)
    return command


class _Commands(Program, click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(cmd_name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        room = formatter.width - width - 4
        for title, names in _GROUPS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(width), _command(name).get_short_help_str(room)) for name in names]
                )

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except WebMCPError as error:
            click.echo(f"Error: {inert(str(error))}", err=True)
            ctx.exit(error.exit_code)


def _escape(error: UnicodeError) -> tuple[str, int]:
    """JSON's escapes, since those of `backslashreplace` would spoil the output of `--json`."""
    assert isinstance(error, UnicodeEncodeError)
    return json.dumps(error.object[error.start : error.end])[1:-1], error.end


def _set_encodings() -> None:
    """A terminal keeps its own. Pipes and files get UTF-8, where Windows would give them its code page."""
    codecs.register_error("pywebmcp.escape", _escape)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="pywebmcp.escape")


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pywebmcp")
def main() -> None:
    """Call the WebMCP tools that web pages publish.

    \b
    webmcp demo
    webmcp open https://rooms.example/
    webmcp call search_rooms capacity=4
    webmcp setup codex
    """
    _set_encodings()
