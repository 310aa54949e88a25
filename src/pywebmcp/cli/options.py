"""The options that commands share."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from typing import TYPE_CHECKING, Any, TypeVar

import click

from pywebmcp.core.errors import ConfigError

if TYPE_CHECKING:
    from pywebmcp.bridge.settings import Options

F = TypeVar("F", bound=Callable[..., Any])


class Number(click.ParamType):  # type: ignore[type-arg]  # not generic in older releases
    """Click's ranges show in help as `x>=1`, and let `nan` through."""

    name = "number"

    def __init__(self, kind: type[int] | type[float], low: float, high: float | None = None) -> None:
        self._kind, self._low, self._high = kind, low, high

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        with suppress(ValueError):
            if self._low <= (number := self._kind(value)) <= (self._high or number):
                return number
        span = f"from {self._low:,} to {self._high:,}" if self._high else f"of at least {self._low:,}"
        kind = "whole number" if self._kind is int else "number"
        raise click.BadParameter(f"{value!r}. Give a {kind} {span}.", ctx, param)


COUNT = Number(int, 1)
PORT = Number(int, 0, 65535)
SECONDS = Number(float, 0.001, 10_000_000)

program_option = click.option(
    "--browser", metavar="PATH", help="The Chrome or Chromium to start.  [default: one that is installed]"
)
config_option = click.option(
    "--config", metavar="FILE", help="Read this configuration file in place of your own."
)


def _together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    """One decorator that adds the options in this order."""
    return lambda command: reduce(lambda each, option: option(each), reversed(options), command)


# The options of `pywebmcp.launch`, under the same names.
browser_options = _together(
    click.option(
        "--headless/--headed",
        default=None,
        help="Hide or show the browser's window. By default only open and serve show one.",
    ),
    program_option,
    click.option(
        "--connect",
        metavar="URL|auto",
        help="Attach to a DevTools endpoint, or with auto to your running browser.",
    ),
    click.option(
        "--header",
        "headers",
        metavar="'NAME: VALUE'",
        multiple=True,
        callback=lambda context, option, given: given or None,
        help="Send this to the --connect endpoint. Repeatable.",
    ),
    click.option("--profile", metavar="NAME", help="Use a lasting profile, in which a sign-in holds."),
    click.option(
        "--isolated",
        is_flag=True,
        default=None,
        help="Use a throwaway profile, as all but open and serve do by default.",
    ),
    click.option(
        "--storage-state",
        metavar="FILE",
        help="Start signed in, from a file that `webmcp login` or Playwright wrote.",
    ),
    click.option(
        "--timeout", type=float, metavar="SECONDS", help="Cancel a call after this long.  [default: 300]"
    ),
    click.option("--debugging", is_flag=True, default=None, help="Show tools that are marked debugging."),
    click.option(
        "--native/--no-native",
        default=None,
        help="Use the browser's own WebMCP, or the polyfill.  [default: native]",
    ),
    click.option("--log", metavar="FILE", help="Append calls, outcomes and approvals as JSON Lines."),
    click.option(
        "--downloads",
        metavar="FOLDER",
        help="Save downloaded files here.  [default: a new private folder]",
    ),
    click.option(
        "--adapter",
        metavar="PATH[=URL]",
        multiple=True,
        callback=lambda context, option, given: given or None,
        help="Add an adapter's tools to its site, or to this URL. Repeatable.",
    ),
    config_option,
)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
yes_option = click.option("--yes", is_flag=True, help="Approve whatever would need a person's approval.")


def _check_name(ctx: click.Context, parameter: click.Parameter, name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,39}", name):
        raise click.BadParameter("use up to 40 letters, digits, dots and hyphens, like `work`.")
    return name


name_option = click.option(
    "--name",
    metavar="NAME",
    default="default",
    show_default=True,
    envvar="WEBMCP_NAME",
    callback=_check_name,
    help="Which open browser, if you keep several.",
)


def _check_session(ctx: click.Context, parameter: click.Parameter, name: str | None) -> str | None:
    if name != "new":
        return name if name is None else _check_name(ctx, parameter, name)
    if ctx.command.name != "open":
        raise click.BadParameter("only `open` makes a new session. Give the name that it printed.")
    return f"s-{os.urandom(4).hex()}"


session_option = click.option(
    "--session",
    metavar="NAME",
    envvar="WEBMCP_SESSION",
    callback=_check_session,
    help="Keep a current tab apart from other agents'. `open --session new` makes a name.",
)
tab_option = click.option("--tab", metavar="ID", help="Use this tab in place of the current one.")
wait_option = click.option(
    "--wait",
    type=SECONDS,
    default=45,
    show_default=True,
    metavar="SECONDS",
    help="Leave a slow call waiting in the open browser after this long.",
)


daemon_options = _together(session_option, name_option, json_option)
acting_options = _together(wait_option, session_option, name_option, yes_option, json_option)


def wants_json(as_json: bool, options: Options, *, lenient: bool = False) -> bool:
    """With `lenient`, settings that cannot be read mean no."""
    from pywebmcp.bridge.settings import load_settings

    try:
        return as_json or load_settings(options).json
    except ConfigError:
        if lenient:
            return False
        raise


model_options = _together(
    click.option(
        "--model",
        metavar="NAME",
        envvar="WEBMCP_MODEL",
        help="The model: PROVIDER:NAME, or a name at --base-url.",
    ),
    click.option(
        "--base-url",
        metavar="URL",
        envvar="WEBMCP_BASE_URL",
        help="An OpenAI-compatible server. Its key, if it needs one, goes in WEBMCP_API_KEY.",
    ),
)
