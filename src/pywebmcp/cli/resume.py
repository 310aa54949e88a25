"""`webmcp resume`."""

from __future__ import annotations

from typing import Any

import click

from pywebmcp.cli.background.client import request
from pywebmcp.cli.options import json_option, name_option, session_option, wait_option, yes_option
from pywebmcp.cli.show import finish_call


@click.command("resume")
@click.argument("call_id")
@click.argument("action", type=click.Choice(["wait", "cancel", "accept", "dismiss"]), default="wait")
@click.option("--text", help="The answer to a prompt, with accept.")
@wait_option
@session_option
@name_option
@yes_option
@json_option
def command(call_id: str, action: str, text: str | None, wait: float, **common: Any) -> None:
    """Carry on a call that is waiting.

    Wait for it, cancel it, or accept or dismiss its dialog or form. Exit codes are those of `call`.

    \b
    webmcp resume c1-9f2a
    webmcp resume c1-9f2a accept --text Mina
    """
    arguments = {"call_id": call_id, "action": action, "text": text, "wait": wait}
    finish_call(request("resume", arguments, acts=True, **common))
