"""`python -m pywebmcp.examples.shop`: keep the shop running."""

from __future__ import annotations

import os
import signal
import threading
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from tempfile import TemporaryDirectory
from typing import Any

import click

from pywebmcp.config.program import Program
from pywebmcp.examples.serving import serve


def create_app(folder: str) -> Any:
    """The ASGI app, with a freshly stocked database in this folder. Django allows one for each process."""
    from django.contrib.staticfiles.handlers import ASGIStaticFilesHandler
    from django.core.asgi import get_asgi_application
    from django.core.management import call_command

    os.environ.update(DJANGO_SETTINGS_MODULE="pywebmcp.examples.shop.settings", SHOP_DATA=folder)
    app = ASGIStaticFilesHandler(get_asgi_application())
    call_command("migrate", run_syncdb=True, verbosity=0)

    from pywebmcp.examples.shop.stock import fill_shelves

    fill_shelves()
    return app


@click.command(cls=Program)
@click.option("--port", type=click.IntRange(0, 65535), default=8001, help="Default 8001; 0 picks a free one.")
def main(port: int) -> None:
    """Serve the shop on this computer until Ctrl+C. Its data is deleted when it stops."""
    if not find_spec("django"):
        raise click.ClickException("The shop needs Django 5.2 or later. Run: pip install django")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        app = create_app(stack.enter_context(TemporaryDirectory(prefix="webmcp-shop-")))
        try:
            url = stack.enter_context(serve(app, port))
        except OSError as error:
            raise click.ClickException(f"{error.strerror}. Choose another port with --port.") from error
        click.echo(f"Shop: {url}/")
        click.echo("Press Ctrl+C to stop.")
        threading.Event().wait()


if __name__ == "__main__":
    main()
