"""The options that commands share."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from pywebmcp.core.errors import ConfigError

if TYPE_CHECKING:
    from pywebmcp.bridge.settings import Options

F = TypeVar("F", bound=Callable[..., Any])

_BROWSER_OPTIONS = (
    click.option("--headless/--headed", default=None, help="Hide or show the browser's window."),
    click.option("--browser", metavar="PATH", help="The browser to start."),
    click.option("--connect", metavar="URL|auto", help="Attach to a DevTools endpoint, or to your browser."),
    click.option(
        "--header",
        "headers",
        metavar="'NAME: VALUE'",
        multiple=True,
        callback=lambda context, option, given: given or None,
        help="Send this to the --connect endpoint. Repeatable.",
    ),
    click.option("--profile", metavar="NAME", help="Use a lasting profile, in which a sign-in holds."),
    click.option("--isolated", is_flag=True, default=None, help="Use a throwaway profile."),
    click.option(
        "--timeout", type=float, metavar="SECONDS", help="Cancel a call after this long.  [default: 300]"
    ),
    click.option("--debugging", is_flag=True, default=None, help="Show tools that are marked debugging."),
    click.option("--native/--no-native", default=None, help="With --no-native, use the polyfill instead."),
    click.option("--log", metavar="FILE", help="Append calls, outcomes and approvals as JSON Lines."),
    click.option(
        "--adapter",
        metavar="PATH[=URL]",
        multiple=True,
        callback=lambda context, option, given: given or None,
        help="Add an adapter's tools to its site, or to this URL. Repeatable.",
    ),
    click.option("--config", metavar="FILE", help="Read this configuration file."),
)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
yes_option = click.option("--yes", is_flag=True, help="Approve whatever would need a person's approval.")


def _check_name(ctx: click.Context, parameter: click.Parameter, name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,39}", name):
        raise click.BadParameter("use up to 40 letters, digits, dots and hyphens, like `work`.")
    return name


SECONDS = click.FloatRange(min=0, min_open=True, max=10_000_000)
name_option = click.option(
    "--name",
    metavar="NAME",
    default="default",
    envvar="WEBMCP_NAME",
    callback=_check_name,
    help="Which background browser, if you keep several.",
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


def require_one_shot(*names: str) -> None:
    """Refuse options that only the open browser could honour."""
    ctx = click.get_current_context()
    for name in names:
        if ctx.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{name} is for the open browser, and a URL starts another. Drop one.")


def browser_options(command: F) -> F:
    """Adds the options of `pywebmcp.launch`, under the same names."""
    for option in reversed(_BROWSER_OPTIONS):
        command = option(command)
    return command


def wants_json(as_json: bool, options: Options, *, lenient: bool = False) -> bool:
    """With `lenient`, settings that cannot be read mean no."""
    from pywebmcp.bridge.settings import load_settings

    try:
        return as_json or load_settings(options).json
    except ConfigError:
        if lenient:
            return False
        raise


def model_options(command: F) -> F:
    """Adds `model` and `base_url`, for `pywebmcp.agent.resolve_model`."""
    command = click.option(
        "--base-url",
        metavar="URL",
        envvar="WEBMCP_BASE_URL",
        help="An OpenAI-compatible server. Its key, if it needs one, goes in WEBMCP_API_KEY.",
    )(command)
    return click.option(
        "--model", metavar="NAME", envvar="WEBMCP_MODEL", help="PROVIDER:NAME, or a name at --base-url."
    )(command)
