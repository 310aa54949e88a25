"""`webmcp inspect`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

import click

from pywebmcp.cli.options import PORT, browser_options, model_options, yes_option

if TYPE_CHECKING:
    from pywebmcp.bridge.settings import Options


@click.command("inspect")
@click.argument("url")
@click.option(
    "--port",
    type=PORT,
    metavar="PORT",
    default=0,
    help="Listen on this port.  [default: any free one]",
)
@click.option(
    "--open/--no-open",
    "show",
    default=True,
    help="Open the inspector in your browser, or only print its link.  [default: open]",
)
@model_options
@yes_option
@browser_options
def command(
    url: str,
    port: int,
    show: bool,
    model: str | None,
    base_url: str | None,
    yes: bool,
    **options: Unpack[Options],
) -> None:
    """Call a page's tools and build new ones, in a local web page.

    \b
    webmcp inspect https://rooms.example/
    """
    import asyncio
    import webbrowser
    from contextlib import suppress
    from dataclasses import replace
    from threading import Thread

    from pywebmcp.agent.models import require_extra, resolve_model
    from pywebmcp.bridge.browser import Browser
    from pywebmcp.bridge.settings import load_settings
    from pywebmcp.browser.chromium.executable import has_display
    from pywebmcp.cli.output import note
    from pywebmcp.core.errors import ConfigError
    from pywebmcp.inspector.requests import Requests
    from pywebmcp.inspector.server import listen, serve
    from pywebmcp.inspector.state import InspectorState
    from pywebmcp.inspector.wording import ADVICE

    if model:
        try:
            require_extra()
        except ConfigError as error:
            note(f"{error}\nUntil then, the inspector ranks tools by keywords.")
            model = base_url = None
    resolved = resolve_model(model, base_url) if model or base_url else None

    def on_ready(link: str, once: str) -> None:
        note("The inspector runs until Ctrl+C. Whoever has this link can act in the page:")
        click.echo(link)
        if show and has_display():
            Thread(target=webbrowser.open, args=[once], daemon=True).start()

    async def run() -> None:
        with listen(port) as listener:
            browser = Browser(replace(load_settings(options), approval_window=False), advice=ADVICE)
            state = InspectorState(browser, yes=yes)
            requests = Requests(state, resolved)
            browser.context.permitted(url)
            async with browser:
                await state.go(None, url)
                for notice in browser.take_notices():
                    note(notice)
                await serve(state, requests, listener, on_ready)

    with suppress(KeyboardInterrupt):
        asyncio.run(run())
