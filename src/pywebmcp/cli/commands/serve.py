"""`webmcp serve`."""

from __future__ import annotations

import gc
import sys
from typing import TYPE_CHECKING, Unpack

import click
from click.core import ParameterSource

from pywebmcp.cli.options import COUNT, PORT, SECONDS, browser_options, yes_option

if TYPE_CHECKING:
    from pywebmcp.bridge.settings import Options, Settings

_HTTP_ONLY = ("host", "allow_host", "token_file", "max_callers", "max_tabs", "idle")


@click.command("serve")
@click.argument("url", required=False)
@click.option(
    "--wait",
    type=SECONDS,
    show_default=True,
    default=45,
    metavar="SECONDS",
    help="Answer a slow call as waiting after this long, before the client gives up.",
)
@click.option("--origin", multiple=True, metavar="ORIGIN", help="Open only this origin. Repeat for more.")
@click.option(
    "--http", type=PORT, metavar="PORT", help="Serve Streamable HTTP in place of stdio. 0 picks a port."
)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="HTTP: the address to listen on.",
)
@click.option("--allow-host", multiple=True, metavar="HOST", help="HTTP: another Host header to accept.")
@click.option("--token-file", metavar="FILE", help="HTTP: one bearer token a line, or NAME TOKEN.")
@click.option(
    "--max-callers",
    type=COUNT,
    show_default=True,
    default=20,
    metavar="N",
    help="HTTP: the most callers with a browser at once.",
)
@click.option(
    "--max-tabs",
    type=COUNT,
    show_default=True,
    default=10,
    metavar="N",
    help="HTTP: the most tabs for each caller.",
)
@click.option(
    "--idle",
    type=SECONDS,
    show_default=True,
    default=1800,
    metavar="SECONDS",
    help="HTTP: close a caller's browser after this long unused.",
)
@yes_option
@browser_options
def command(
    url: str | None,
    wait: float,
    origin: tuple[str, ...],
    http: int | None,
    host: str,
    allow_host: tuple[str, ...],
    token_file: str | None,
    max_callers: int,
    max_tabs: int,
    idle: float,
    yes: bool,
    **options: Unpack[Options],
) -> None:
    """Serve pages' tools to an agent by MCP, on stdio or HTTP.

    The browser starts when the agent first opens a page, or at once if you give a URL.
    `webmcp setup` configures a client to run this. HTTP needs a bearer token: those of
    --token-file or WEBMCP_TOKEN, or else one that is made for you.

    \b
    webmcp serve --http 8931
    webmcp serve --http 8931 --token-file tokens --origin https://rooms.example
    """
    if http is None:
        gc.disable()  # until the server has been imported
    import asyncio
    from functools import partial

    from pywebmcp.bridge.browser import Browser
    from pywebmcp.core.policy import approve_all
    from pywebmcp.mcp.tools import ToolHandler

    new_handler = partial(ToolHandler, wait=wait, confirm=approve_all if yes else None)
    if http is None:
        from pywebmcp.mcp.stdio import serve

        for name in _HTTP_ONLY:
            if click.get_current_context().get_parameter_source(name) is not ParameterSource.DEFAULT:
                raise click.UsageError(f"--{name.replace('_', '-')} needs --http PORT.")
        browser = Browser(_settings(options, origin, persistent=True))
        url = url and browser.context.permitted(url)
        if sys.stdin.isatty():
            _say("Waiting for an MCP client on standard input. `webmcp setup` configures one.")
        asyncio.run(serve(new_handler(browser), url))
        return

    import secrets

    from pywebmcp.bridge.quota import Quota
    from pywebmcp.mcp.http.auth import VARIABLE, Tokens, given_tokens
    from pywebmcp.mcp.http.server import Address, serve_http

    given, made = given_tokens(token_file), secrets.token_hex(32)
    tokens = given or Tokens([("", [made])])

    def on_ready(endpoint: str) -> None:
        if not given:
            _say(f"Send this header. It is shown only now; set {VARIABLE} for a token that lasts.")
            _say(f"Authorization: Bearer {made}")
        _say(f"Serving MCP at {endpoint} until Ctrl+C.")

    settings = _settings(options, origin, persistent=len(tokens.names) == 1)
    address, quota = Address(host, http, allow_host), Quota(max_callers, max_tabs, idle)
    asyncio.run(serve_http(settings, address, tokens, quota, new_handler, url, on_ready))


def _say(text: str) -> None:
    click.echo(text, err=True)


def _settings(options: Options, origins: tuple[str, ...], *, persistent: bool) -> Settings:
    from dataclasses import replace

    from pywebmcp.bridge.settings import load_settings
    from pywebmcp.core.origins import OriginPattern

    settings = load_settings(options, persistent=persistent)
    try:
        patterns = tuple(map(OriginPattern.parse, origins))
    except ValueError as error:
        raise click.BadParameter(f"{error}.", param_hint="--origin") from None
    return replace(settings, policy=replace(settings.policy, origins=patterns)) if patterns else settings
