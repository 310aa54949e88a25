"""`webmcp adapter export`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

from pywebmcp.adapters.extension import export, hosts
from pywebmcp.adapters.loader import load_spec


def write_extension(specs: Sequence[str], output: str, skip: Sequence[str]) -> None:
    folder = Path(output).expanduser().absolute()
    adapters = export([adapter for spec in specs for adapter in load_spec(spec)], folder, skip)
    for adapter in adapters:
        click.echo(f"{', '.join(hosts(adapter))}: {', '.join(adapter.file.tools)}")
    tools = [each for adapter in adapters for each in adapter.file.tools.items()]
    if consequential := [name for name, tool in tools if tool.is_consequential]:
        click.echo(
            f"The extension asks for your approval, in the page, of each call of: {', '.join(consequential)}"
        )
    click.echo(f"Open chrome://extensions, turn on Developer mode, and choose Load unpacked: {folder}")
