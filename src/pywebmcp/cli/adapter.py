"""`webmcp adapter`. Each subcommand imports what it needs when it runs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

import click

from pywebmcp.cli.options import browser_options

if TYPE_CHECKING:
    from pywebmcp.bridge.settings import Options


@click.group("adapter")
def command() -> None:
    """Add tools to a site that has none.

    An ADAPTER is a file, a folder or the name of a shipped one, with =URL to say where its site is.
    """


@command.command("schema")
def schema() -> None:
    """Print the JSON Schema of adapter files, for editors."""
    from pywebmcp.adapters.format import json_schema

    click.echo(json_schema(), nl=False)


@command.command("new")
@click.argument("url")
@click.option("-o", "--output", type=click.Path(dir_okay=False), help="The file to write.  [default: print]")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@browser_options
def new(url: str, output: str | None, force: bool, **options: Unpack[Options]) -> None:
    """Draft an adapter from a page's forms. Nothing is submitted.

    \b
    webmcp adapter new https://library.example/ -o library.yaml
    """
    from pywebmcp.cli.drafting import write_draft

    write_draft(url, output, force, options)
