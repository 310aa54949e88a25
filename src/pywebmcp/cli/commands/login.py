"""`webmcp login`."""

from __future__ import annotations

import os
import shlex
import signal
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Unpack

import click

from pywebmcp.cli.options import config_option, program_option

if TYPE_CHECKING:
    from pywebmcp.bridge.settings import Options


@click.command("login")
@click.argument("url")
@click.option("--profile", metavar="NAME", help="The lasting profile to sign in to.  [default: default]")
@click.option(
    "--storage-state", metavar="FILE", help="Save the sign-in to this file, in Playwright's format."
)
@program_option
@config_option
def command(url: str, **options: Unpack[Options]) -> None:
    """Sign in by hand, once, for later runs.

    Opens an ordinary window that nothing drives or reads. Sign in, then close it or press Enter.

    \b
    webmcp login https://rooms.example/
    webmcp tools https://rooms.example/ --profile default
    webmcp login https://rooms.example/ --storage-state state.json
    """
    from pywebmcp.bridge.settings import StorageStateFile, load_settings
    from pywebmcp.bridge.sign_in import show_window
    from pywebmcp.bridge.storage_state import sign_in_to_file
    from pywebmcp.core.origins import web_url

    named = options.pop("storage_state", None)
    settings = load_settings(options, persistent=True)
    file = settings.storage_state if named is None else StorageStateFile.at(named)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if file:
            sign_in_to_file(settings, web_url(url), _enter, file.path, options.get("profile"))
        else:
            show_window(settings, web_url(url), _enter)
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    option = (
        f"--storage-state {shlex.quote(str(named or file.path))}" if file else f"--profile {settings.profile}"
    )
    click.echo(f"Saved. Any sign-in from that window now holds with {option}.")
    if file:
        click.echo("That file is as good as a password. Keep it out of version control.")


def _enter() -> None:
    click.echo("Sign in in the browser's window. Then close it, or press Enter here.", err=True)
    # Not sys.stdin, whose lock a thread must not hold when Python exits.
    with suppress(OSError):
        if os.read(0, 1024):
            return
    threading.Event().wait()  # with no input, as in an agent's shell, only the window can end this
