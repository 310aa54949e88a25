"""`webmcp adapter`. Each subcommand imports what it needs when it runs."""

from __future__ import annotations

import click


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
