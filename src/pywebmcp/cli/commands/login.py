"""`webmcp login`."""

from __future__ import annotations

import os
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
@program_option
@config_option
def command(url: str, **options: Unpack[Options]) -> None:
    """Sign in by hand, once, for later runs on the same profile.

    Opens an ordinary window that nothing drives or reads. Sign in, then close it or press Enter.

    \b
    webmcp login https://rooms.example/
    webmcp tools https://rooms.example/ --profile default
    """
    from pywebmcp.bridge.settings import load_settings
    from pywebmcp.bridge.sign_in import show_window
    from pywebmcp.core.origins import web_url

    settings = load_settings(options, persistent=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        show_window(settings, web_url(url), _enter)
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    click.echo(f"Saved. Any sign-in from that window now holds with --profile {settings.profile}.")


def _enter() -> None:
    click.echo("Sign in in the browser's window. Then close it, or press Enter here.", err=True)
    # Not sys.stdin, whose lock a thread must not hold when Python exits.
    with suppress(OSError):
        if os.read(0, 1024):
            return
    threading.Event().wait()  # with no input, as in an agent's shell, only the window can end this
