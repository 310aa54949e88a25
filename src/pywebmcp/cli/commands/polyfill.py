"""`webmcp polyfill`."""

from __future__ import annotations

import click

from pywebmcp.js import source


@click.command("polyfill")
def command() -> None:
    """Print the WebMCP polyfill as one classic script.

    Save it with your site's static files, and load it before any script that registers tools.
    """
    click.echo(source("polyfill"), nl=False)
