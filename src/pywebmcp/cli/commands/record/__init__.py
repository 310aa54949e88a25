"""`webmcp record`."""

from __future__ import annotations

import signal
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import click

from pywebmcp.cli.files import FILE
from pywebmcp.cli.options import config_option, program_option

if TYPE_CHECKING:
    from pywebmcp.bridge.settings import Options


@click.command("record")
@click.argument("url")
@click.option("-o", "--output", type=FILE, required=True, help="Add the tool to this adapter file.")
@click.option("--profile", metavar="NAME", help="The lasting profile, with its sign-ins.  [default: default]")
@click.option("--isolated", is_flag=True, default=None, help="Use a throwaway profile.")
@click.option("--connect", metavar="URL|auto", help="Record in a new tab of a running browser.")
@program_option
@config_option
def command(url: str, output: Path, **options: Unpack[Options]) -> None:
    """Do a task once by hand, and keep it as a tool.

    Opens a window. Do the task there, then press Enter here. The command lists your steps and proposes a
    parameter for each value that you typed or chose. A sign-in is never saved.

    \b
    webmcp record https://rooms.example/ -o rooms.yaml
    """
    from pywebmcp.cli.commands.record.interview import record

    signal.signal(signal.SIGTERM, lambda *_: _quit(143))
    try:
        record(url, output.expanduser().absolute(), options)
    except KeyboardInterrupt:
        _quit(130)


def _quit(code: int) -> None:
    raise SystemExit(code)
