"""`webmcp read`."""

from __future__ import annotations

from base64 import b64decode
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import click

from pywebmcp.cli.background.client import request
from pywebmcp.cli.options import (
    Number,
    browser_options,
    json_option,
    name_option,
    require_one_shot,
    session_option,
    tab_option,
)
from pywebmcp.cli.show import finish, finish_call, note

if TYPE_CHECKING:
    from pywebmcp.bridge.settings import Options


@click.command("read")
@click.argument("url", required=False)
@click.option("--query", metavar="WORDS", default="", help="Show only the lines with all these words.")
@click.option("--offset", metavar="LINE", type=Number(int, 0), default=0, help="Start at this line.")
@click.option("--screenshot", type=click.Path(dir_okay=False, path_type=Path), help="Save a JPEG instead.")
@tab_option
@session_option
@name_option
@json_option
@browser_options
def command(
    url: str | None,
    query: str,
    offset: int,
    screenshot: Path | None,
    tab: str | None,
    session: str | None,
    name: str,
    as_json: bool,
    **options: Unpack[Options],
) -> None:
    """Outline the open page, or a URL, where no tool fits.

    \b
    webmcp read
    webmcp read https://rooms.example/ --query "sign in"
    """
    asked: dict[str, Any] = {"query": query, "offset": offset, "screenshot": screenshot is not None}
    if url is None:
        reply = request("read", asked | {"tab": tab}, name=name, session=session, as_json=as_json, **options)
    else:
        require_one_shot("tab", "session", "name")
        from pywebmcp.cli.oneshot import read_page

        reply = read_page(url, asked, as_json, options)
    if screenshot and (images := reply["data"].pop("images", None)):
        try:
            screenshot.write_bytes(b64decode(images[0]["data"]))
        except OSError as error:
            raise click.UsageError(f"{screenshot} cannot be written: {error.strerror}.") from error
        finish(reply, lambda outcome: note(f"Saved {screenshot}."))
    finish_call(reply)
