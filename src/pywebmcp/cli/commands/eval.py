"""`webmcp eval`."""

from __future__ import annotations

import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import click

from pywebmcp.cli.files import FILE, refuse_overwriting, write_file
from pywebmcp.cli.options import Number, browser_options, model_options, yes_option
from pywebmcp.cli.output import approver, note, table

if TYPE_CHECKING:
    from datetime import datetime

    from pywebmcp.bridge.settings import Options

_FOR_A_MODEL = ("model", "base_url", "runs", "pass_rate", "allow_reads", "today")


@click.command("eval")
@click.argument("file", type=FILE)
@click.option("--url", metavar="URL", help="Run the cases on this page.")
@click.option("--tools", "tools_file", type=FILE, help="Use the tools in this file. Nothing runs.")
@click.option("--no-model", is_flag=True, help="Replay the expected calls and check their results.")
@model_options
@click.option(
    "--runs",
    type=Number(int, 1, 1000),
    metavar="N",
    default=3,
    show_default=True,
    help="Run each case this often with the model.",
)
@click.option(
    "--pass-rate",
    type=Number(float, 0, 1),
    metavar="SHARE",
    default=1.0,
    show_default=True,
    help="The share of its runs that a case must pass, from 0 to 1.",
)
@click.option("--allow-reads", is_flag=True, help="Let the model make extra calls to read-only tools.")
@click.option(
    "--today",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="YYYY-MM-DD",
    help="The date to tell the model.  [default: today]",
)
@click.option("--case", "only", metavar="TEXT", default="", help="Only the cases with this in their name.")
@click.option("--markdown", type=FILE, help="Write the table as Markdown too.")
@click.option("--junit", type=FILE, help="Write JUnit XML too.")
@yes_option
@browser_options
def command(
    file: Path,
    url: str | None,
    tools_file: Path | None,
    no_model: bool,
    model: str | None,
    base_url: str | None,
    runs: int,
    pass_rate: float,
    allow_reads: bool,
    today: datetime | None,
    only: str,
    markdown: Path | None,
    junit: Path | None,
    yes: bool,
    **options: Unpack[Options],
) -> None:
    """Check that tools work, and that a model picks them.

    FILE holds cases in the format of Google's webmcp-evals. On a page, the calls really run.

    \b
    webmcp eval evals.json --url https://rooms.example/ --no-model
    webmcp eval evals.json --tools tools.json --model PROVIDER:NAME

    \b
    Exit codes: 0 passed, 1 a case failed or none could run,
    2 a wrong command line or file, 6 no browser or no page.
    """
    from pywebmcp.agent.models import resolve_model
    from pywebmcp.cli.oneshot import new_session
    from pywebmcp.evals import report, runner
    from pywebmcp.evals.format import read_cases, read_tools
    from pywebmcp.sync import launch

    _check_choices(url, tools_file, no_model, model)
    every = read_cases(file)
    if not (cases := [case for case in every if only.casefold() in case.name.casefold()]):
        raise click.UsageError(f"No case has {only!r} in its name.")
    tools = read_tools(tools_file) if tools_file else []
    if allow_reads and tools_file and not any(tool.hints.read_only for tool in tools):
        note(f"--allow-reads changes nothing: no tool in {tools_file} has annotations.readOnlyHint.")
    refuse_overwriting((markdown, junit), (file, tools_file))
    for path in filter(None, (markdown, junit)):
        write_file(path, "")  # before the runs are paid for, and so that no old report outlives an error

    results = []
    try:
        with ExitStack() as stack:
            run_case: runner.CaseRunner = runner.replay
            if not no_model:
                chosen = resolve_model(model, base_url)
                run_case = partial(runner.measure, model=chosen, allow_reads=allow_reads, today=today)
            opener = runner.on_tools(tools)
            if url:
                browser = stack.enter_context(launch(confirm=approver(yes, options), **options))
                for notice in browser.take_notices():
                    note(notice)
                opener = runner.on_page(browser, url, new_session)
            for each in runner.run_cases(
                cases, opener, run_case, runs=1 if no_model else runs, pass_rate=pass_rate
            ):
                results.append(each)
                if sys.stderr.isatty():
                    note(f"{len(results)}/{len(cases)} {each.verdict}: {each.case.name}")
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    table(report.HEADER, report.rows(results))
    click.echo(report.summary(results))
    if tools_file:
        note("With a tools file nothing runs, so no `result` is checked.")
    title = f"{file.name}, {'replayed' if no_model else model or 'with a model'}"
    for target, render in ((markdown, report.markdown), (junit, report.junit)):
        if target:
            write_file(target, render(title, results))
    raise SystemExit(0 if {each.verdict for each in results} - {"skip"} == {"pass"} else 1)


def _check_choices(url: str | None, tools_file: Path | None, no_model: bool, model: str | None) -> None:
    from pywebmcp.agent.models import model_is_configured

    if bool(url) == bool(tools_file):
        raise click.UsageError("Say where the tools are, with either --url URL or --tools FILE.")
    if not (no_model or model or model_is_configured()):
        raise click.UsageError("Give --no-model to replay the expected calls, or --model to measure a model.")
    source = click.get_current_context().get_parameter_source
    for name in _FOR_A_MODEL if no_model else ():
        if source(name) is click.core.ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{name.replace('_', '-')} is for a model. Drop it, or --no-model.")
