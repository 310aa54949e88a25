"""The options that commands share."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from pywebmcp.bridge.settings import Options

F = TypeVar("F", bound=Callable[..., Any])

_BROWSER_OPTIONS = (
    click.option("--headless/--headed", default=None, help="Hide or show the browser's window."),
    click.option("--browser", metavar="PATH", help="The browser to start."),
    click.option("--connect", metavar="URL", help="Attach to a running browser's DevTools endpoint."),
    click.option("--profile", metavar="NAME", help="Use a lasting profile, in which a sign-in holds."),
    click.option("--isolated", is_flag=True, default=None, help="Use a throwaway profile."),
    click.option(
        "--timeout", type=float, metavar="SECONDS", help="Cancel a call after this long.  [default: 300]"
    ),
    click.option("--debugging", is_flag=True, default=None, help="Show tools that are marked debugging."),
    click.option("--native/--no-native", default=None, help="With --no-native, use the polyfill instead."),
    click.option("--log", metavar="FILE", help="Append calls, outcomes and approvals as JSON Lines."),
    click.option("--config", metavar="FILE", help="Read this configuration file."),
)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
yes_option = click.option("--yes", is_flag=True, help="Approve whatever would need a person's approval.")


def browser_options(command: F) -> F:
    """Adds the options of `pywebmcp.launch`, under the same names."""
    for option in reversed(_BROWSER_OPTIONS):
        command = option(command)
    return command


def wants_json(as_json: bool, options: Options) -> bool:
    from pywebmcp.bridge.settings import load_settings

    return as_json or load_settings(options).json
