"""`webmcp setup`: connect an MCP client to `webmcp serve`."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

import click

from pywebmcp.cli.clients import CLIENTS
from pywebmcp.config.adapter_specs import anchored
from pywebmcp.core.text import inert


@click.command("setup")
@click.argument("name", metavar="{" + "|".join(CLIENTS) + "}", type=click.Choice(list(CLIENTS), False))
@click.argument("serve_args", metavar="[-- SERVE_OPTIONS...]", nargs=-1)
@click.option("--write", is_flag=True, help="Merge the configuration into the client's file.")
@click.option("--remove", is_flag=True, help="Take it out of the client's file.")
@click.option("--skill", is_flag=True, help="Set up the Agent Skill for the shell, in place of the server.")
@click.option(
    "--file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Use this file, such as a project's, in place of your own.",
)
def command(
    name: str, serve_args: tuple[str, ...], write: bool, remove: bool, skill: bool, file: Path | None
) -> None:
    """Connect an agent, by MCP or by a skill.

    It prints the configuration, unless you give --write or --remove.
    Whatever follows -- goes to `webmcp serve`. The client's own approval prompts stay on.

    \b
    webmcp setup codex
    webmcp setup claude --write -- --headless --isolated
    webmcp setup claude --remove
    webmcp setup claude --skill --write
    """
    from pywebmcp.cli.clients import approval, entry
    from pywebmcp.cli.clients import skill as skill_file

    if remove and (write or serve_args):
        raise click.UsageError("--remove goes with neither --write nor options for serve.")
    if skill and serve_args:
        raise click.UsageError("The skill takes no options for serve. Leave them out.")
    serve_args = _checked(serve_args)
    client = CLIENTS[name]
    path = file or (client.home() / "skills/webmcp/SKILL.md" if skill else client.default_file())
    shown = inert(str(path))
    restart = f"Restart {client.title} to pick up the change."
    if remove:
        changed = skill_file.remove(path) if skill else entry.remove(client, path)
        click.echo(f"Removed webmcp from {shown}. {restart}" if changed else f"webmcp is not in {shown}.")
    elif write:
        changed = skill_file.write(path) if skill else entry.write(client, path, serve_args)
        click.echo(f"Wrote webmcp to {shown}. {restart}" if changed else f"{shown} is up to date.")
    elif skill:
        click.echo(skill_file.render(), nl=False)
        click.echo(f"\nSave this as {shown}, or run the command again with --write.", err=True)
    else:
        click.echo(entry.render(client, serve_args), nl=False)
        click.echo(f"\nMerge this into {shown}, or run the command again with --write.", err=True)
    if not remove:
        click.echo(f"\n{approval.explain(client, skill=skill)}", err=not write)


def _checked(args: tuple[str, ...]) -> tuple[str, ...]:
    """Arguments that `serve` takes, with absolute paths: a client has its own folder and PATH."""
    from pywebmcp.cli.commands.serve import command as serve

    given = serve.make_context("webmcp serve", list(args)).params
    words = list(args)
    for option in serve.params:
        name = str(option.name)
        if option.metavar not in ("PATH", "FILE", "FOLDER", "PATH[=URL]") or not (values := given.get(name)):
            continue
        for value in values if option.multiple else [values]:
            for index, word in enumerate(args):
                if word == value and args[index - 1] in option.opts:
                    words[index] = _absolute(name, value)
                elif word == f"{option.opts[0]}={value}":
                    words[index] = f"{option.opts[0]}={_absolute(name, value)}"
    return tuple(words)


def _absolute(option: str, value: str) -> str:
    if option == "adapter":
        return anchored(value)
    program = shutil.which(value) if option == "browser" else None
    return os.path.abspath(program or os.path.expanduser(value))
