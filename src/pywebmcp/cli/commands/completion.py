"""`webmcp completion`, and the words that come from the open browser."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress

import click

from pywebmcp.cli.daemon.client import peek
from pywebmcp.cli.output import Json
from pywebmcp.core.errors import WebMCPError


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(ctx: click.Context, shell: str) -> None:
    """Print the script for shell completion.

    \b
    eval "$(webmcp completion bash)"    # in ~/.bashrc; likewise zsh
    webmcp completion fish | source     # in config.fish
    """
    from click.shell_completion import shell_complete

    ctx.exit(shell_complete(ctx.find_root().command, {}, "webmcp", "_WEBMCP_COMPLETE", f"{shell}_source"))


def tool_names(ctx: click.Context, parameter: click.Parameter, begun: str) -> list[str]:
    return _plain((tool["name"] for tool in _tools(ctx)), begun)


def _tools(ctx: click.Context) -> list[Json]:
    with suppress(WebMCPError):
        reply = peek(
            ctx.params.get("name") or "default",
            "known_tools",
            ctx.params.get("session"),
            tab=ctx.params.get("tab"),
        )
        if reply and "error" not in reply:
            return list(reply.get("data", ()))
    return []


def _plain(words: Iterable[str], begun: str) -> list[str]:
    """A shell puts these on the command line unquoted, and a page wrote them."""
    return [word for word in words if word.startswith(begun) and re.fullmatch(r"\w[\w.-]*", word)]
