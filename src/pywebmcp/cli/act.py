"""`webmcp act`."""

from __future__ import annotations

import sys
from typing import Any

import click

from pywebmcp.cli.background.client import request
from pywebmcp.cli.options import json_option, name_option, session_option, tab_option, wait_option, yes_option
from pywebmcp.cli.show import finish_call


@click.command("act")
@click.argument("action", type=click.Choice(["click", "type", "select", "press", "scroll", "back"]))
@click.argument("ref", required=False)
@click.argument("text", required=False)
@tab_option
@wait_option
@session_option
@name_option
@yes_option
@json_option
def command(
    action: str, ref: str | None, text: str | None, tab: str | None, wait: float, **common: Any
) -> None:
    """Click or type in the open page, where no tool fits.

    REF comes from `webmcp read`. For type, a TEXT of - is read from standard input. Exit codes are
    those of `call`.

    \b
    webmcp act type a3 "Mina Kim"
    webmcp act click a5
    webmcp act press Enter
    webmcp act scroll down
    """
    # A ref ends in a digit after its letters, as no key or direction does.
    if action in ("press", "scroll") and ref and text is None and not (ref[1:] and ref[-1].isdigit()):
        ref, text = None, ref
    if action == "type" and text == "-":
        text = sys.stdin.read().rstrip("\r\n")
    arguments = {"action": action, "ref": ref, "text": text, "tab": tab, "wait": wait}
    finish_call(request("act", arguments, acts=True, **common))
