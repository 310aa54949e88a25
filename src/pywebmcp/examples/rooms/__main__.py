"""`python -m pywebmcp.examples.rooms`: keep the site running."""

from __future__ import annotations

import secrets
import threading
from contextlib import ExitStack, suppress

import click

from pywebmcp.config.program import Program
from pywebmcp.core.errors import ConfigError
from pywebmcp.examples.rooms import create_app
from pywebmcp.examples.serving import serve


@click.command(cls=Program)
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="Default 8000; 0 picks a free one.")
def main(port: int) -> None:
    """Serve the meeting-room site on this computer until Ctrl+C."""
    token = secrets.token_urlsafe()
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        try:
            url = stack.enter_context(serve(create_app({token: "mina"}), port))
        except OSError as error:
            raise click.ClickException(f"{error.strerror}. Choose another port with --port.") from error
        except ConfigError as error:
            raise click.ClickException(str(error)) from error
        click.echo(f"Meeting rooms: {url}/")
        click.echo(f"Signed in as Mina: {url}/login?user=mina")
        click.echo(f"Server MCP: {url}/webmcp/mcp, with Mina's bearer token {token}")
        click.echo("Press Ctrl+C to stop.")
        threading.Event().wait()


if __name__ == "__main__":
    main()
