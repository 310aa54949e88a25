"""The `webmcp` command. Each subcommand is the `command` of the module with its name."""

from __future__ import annotations

from importlib import import_module

import click

from pywebmcp.core.errors import WebMCPError
from pywebmcp.core.text import inert

COMMANDS = (
    "demo",
    "serve",
    "setup",
    "open",
    "tools",
    "call",
    "resume",
    "read",
    "act",
    "tabs",
    "close",
    "login",
    "doctor",
    "check",
    "inspect",
    "eval",
    "ask",
    "adapter",
    "polyfill",
    "completion",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except WebMCPError as error:
            click.echo(f"Error: {inert(str(error))}", err=True)
            ctx.exit(error.exit_code)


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
