"""`webmcp check`."""

from __future__ import annotations

import sys
from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import click

from pywebmcp.cli.files import FILE, refuse_overwriting, write_file
from pywebmcp.cli.options import COUNT, Number, browser_options, json_option, wants_json
from pywebmcp.cli.output import note, reporting, table
from pywebmcp.core.text import inert, shorten, to_json

if TYPE_CHECKING:
    from pywebmcp.bridge.settings import Options
    from pywebmcp.checks.runner import Report

_SHOWN = 10
_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}


def _list_rules(ctx: click.Context, parameter: click.Parameter, wanted: bool) -> None:
    if wanted:
        from pywebmcp.checks.rules import RULES

        rows = [(id, rule.severity + ("" if rule.on else ", off"), rule.finds) for id, rule in RULES.items()]
        table(("Rule", "Severity", "Finds"), rows)
        ctx.exit()


@click.command("check")
@click.argument("url")
@click.option(
    "--rules",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_list_rules,
    help="List the rules and exit.",
)
@click.option(
    "--disable", metavar="RULES", multiple=True, help="Switch rules off, by id or as in 'schema-*'."
)
@click.option("--enable", metavar="RULES", multiple=True, help="Switch on rules that are off by default.")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option(
    "--probe/--no-probe",
    default=None,
    help="Call read-only tools.  [default: probe, unless given --profile or --connect]",
)
@click.option(
    "--allow",
    metavar="'METHOD [PATH]'",
    multiple=True,
    help="Let probes send these, as in 'POST /api/*' or SOCKET. Repeatable.",
)
@click.option(
    "--max-probes", type=COUNT, default=50, metavar="N", show_default=True, help="The most tools to call."
)
@click.option("--crawl", is_flag=True, help="Follow links on the same origin.")
@click.option(
    "--max-pages",
    type=Number(int, 1, 10_000),
    default=20,
    metavar="N",
    show_default=True,
    help="The most pages to crawl.",
)
@click.option("--exclude", metavar="PATH", multiple=True, help="Do not crawl these paths, as in '/admin/*'.")
@click.option(
    "--include", metavar="PATH", multiple=True, help="Also crawl these paths, though their links may act."
)
@click.option(
    "--settle",
    type=Number(float, 0, 600),
    default=0,
    metavar="SECONDS",
    help="Wait this long on each page for late tools.  [default: 0]",
)
@click.option("--contract", type=FILE, help="Compare the tools with this saved contract.")
@click.option("--save-contract", type=FILE, help="Save the tools as a contract.")
@click.option("--sarif", "sarif_file", type=FILE, help="Also write the findings as SARIF.")
@json_option
@browser_options
def command(
    url: str,
    disable: tuple[str, ...],
    enable: tuple[str, ...],
    strict: bool,
    probe: bool | None,
    allow: tuple[str, ...],
    max_probes: int,
    crawl: bool,
    max_pages: int,
    exclude: tuple[str, ...],
    include: tuple[str, ...],
    settle: float,
    contract: Path | None,
    save_contract: Path | None,
    sarif_file: Path | None,
    as_json: bool,
    **options: Unpack[Options],
) -> None:
    """Lint a page's tools, as a real browser sees them.

    Read-only tools are also called, with writing requests and socket messages blocked.
    Exits with 1 if there are errors, and with 6 for no browser or no page.

    \b
    webmcp check https://rooms.example/
    webmcp check https://rooms.example/ --crawl --save-contract tools.json
    """
    import asyncio

    from pywebmcp.bridge.settings import load_settings
    from pywebmcp.checks.contracts import dump_contract, load_contract
    from pywebmcp.checks.rules import choose_rules
    from pywebmcp.checks.runner import Plan, check
    from pywebmcp.checks.sarif import sarif

    def progress(text: str) -> None:
        if crawl or sys.stderr.isatty():
            note(_line(text))

    refuse_overwriting([sarif_file], [contract, save_contract])
    with reporting(as_json, options, url):
        saved = load_contract(contract) if contract else None
        rules = choose_rules(enable, disable)
        plan = Plan(rules, probe, allow, max_probes, crawl, max_pages, exclude, settle, saved, include)
        report = asyncio.run(check(load_settings(options), url, plan, progress))
        if save_contract:
            write_file(save_contract, dump_contract(report.pages))
        if sarif_file:
            write_file(sarif_file, to_json(sarif(report.findings), indent=2) + "\n")
    counts = Counter(each.severity for each in report.findings)
    failed = bool(counts["error"] or (strict and counts["warning"]))
    if wants_json(as_json, options):
        pages = {path: list(tools) for path, tools in report.pages.items()}
        findings = [each.as_json() for each in report.findings]
        head = {"version": 1, "ok": not failed, "url": report.url, "pages": pages}
        click.echo(to_json(head | {"probed": report.probed, "skipped": report.skipped, "findings": findings}))
    else:
        _show(report)
        found = ", ".join(_count(counts[each], each) for each in counts) or "No findings"
        scope = f"{_count(report.tool_count, 'tool')} on {_count(len(report.pages), 'page')}"
        click.echo(f"{found}: {scope}, {len(report.probed)} probed.")
    raise SystemExit(int(failed))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _line(text: str) -> str:
    """One line, so that a page cannot forge a finding."""
    return shorten(inert(" ".join(text.split())), 600)


def _show(report: Report) -> None:
    for (id, severity), group in groupby(report.findings, lambda each: (each.id, each.severity)):
        found = list(group)
        click.echo(f"{click.style(severity, fg=_COLOURS[severity], bold=True)} {id}")
        for each in found[:_SHOWN]:
            click.echo(f"  {_line(str(each.place))}\n    {_line(each.reason)}")
        if len(found) > _SHOWN:
            click.echo(f"  and {len(found) - _SHOWN:,} more; --json lists them all")
        for fix in dict.fromkeys(each.fix for each in found):
            click.echo(f"  Fix: {fix}")
        click.echo()
    for text in report.skipped:
        click.echo(f"Skipped: {_line(text)}")
