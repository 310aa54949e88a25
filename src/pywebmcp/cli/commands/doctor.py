"""`webmcp doctor`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

import click

from pywebmcp.cli.options import browser_options, json_option, wants_json
from pywebmcp.cli.output import reporting

if TYPE_CHECKING:
    from pywebmcp.bridge.settings import Options


@click.command("doctor")
@click.argument("url", required=False)
@json_option
@browser_options
def command(url: str | None, as_json: bool, **options: Unpack[Options]) -> None:
    """Find out why a page's tools do not show.

    Walks the chain from the browser to the registered tools, and stops at the broken link.
    Exits with 6 for no browser or no page, and with 1 for any other fault.

    \b
    webmcp doctor
    webmcp doctor https://rooms.example/
    """
    import asyncio
    from dataclasses import asdict

    from pywebmcp.bridge.doctor import examine
    from pywebmcp.bridge.settings import load_settings
    from pywebmcp.core.text import inert, to_json

    with reporting(as_json, options, url or ""):
        links = asyncio.run(examine(load_settings(options), url))
    if wants_json(as_json, options):
        click.echo(to_json([asdict(link) for link in links]))
    else:
        for link in links:
            mark = click.style("ok  ", fg="green") if link.ok else click.style("FAIL", fg="red", bold=True)
            click.echo(f"{mark} {link.name}: {inert(link.finding)}")
            if link.remedy:
                click.echo(f"     {inert(link.remedy)}")
    broken = next((link for link in links if not link.ok), None)
    raise SystemExit(0 if broken is None else 6 if broken.name in ("browser", "version", "page") else 1)
