"""The command line, and the interleaving of turns."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import click

from benchmarks import report
from benchmarks.page import serve_page
from benchmarks.rows import CONTENDER_NAMES, ROW_WORDS, ROWS, Contender, Row, select
from benchmarks.stage import Stage
from benchmarks.workload import Samples
from pywebmcp.browser.chromium.executable import find_browser
from pywebmcp.core.errors import BrowserError

_CHOICES = f"""Rows: {", ".join(row.name for row in ROWS)}, or either half of a name.

Contenders: {", ".join(sorted(CONTENDER_NAMES))}."""


@click.command(epilog=_CHOICES)
@click.option("--only", default="", metavar="A,B,...", help="Rows and contenders to run. Default: all.")
@click.option("--rounds", default=4, type=click.IntRange(1), show_default=True)
@click.option(
    "--browser", envvar="WEBMCP_BROWSER", metavar="PATH", help="The browser that all contenders start."
)
@click.option("--busy", is_flag=True, help="Share every core with a process that keeps it busy.")
def main(only: str, rounds: int, browser: str | None, busy: bool) -> None:
    """Time pywebmcp beside its peers. Exits with 1 if any of them gave a wrong answer.

    \b
    benchmarks/run
    benchmarks/run --only mcp-warm,pywebmcp,chrome-devtools-mcp --rounds 1
    """
    words = set(only.replace(",", " ").split())
    if unknown := words - ROW_WORDS - CONTENDER_NAMES:
        raise click.UsageError(f"No row or contender is called {', '.join(sorted(unknown))}.")
    if not (rows := select(words)):
        raise click.UsageError("Those contenders take no part in those rows.")
    try:
        program = find_browser(browser)
    except BrowserError as error:
        raise click.ClickException(str(error)) from error

    with _busy_cores() if busy else nullcontext():
        results = _measure(rows, rounds, program)
    click.echo("\n".join([*report.table(rows, results), "", report.notes(program, rounds)]))
    sys.exit(0 if all(results.values()) else 1)


@contextmanager
def _busy_cores() -> Iterator[None]:
    command = [sys.executable, "-c", "while True: pass"]
    loops = [subprocess.Popen(command) for _ in range(os.cpu_count() or 1)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def _measure(rows: list[Row], rounds: int, browser: str) -> dict[Contender, list[Samples]]:
    results: dict[Contender, list[Samples]] = {each: [] for row in rows for each in row.contenders}
    order = list(results)
    with serve_page() as url:
        for number in range(1, rounds + 1):
            click.echo(f"Round {number} of {rounds}", err=True)
            for contender in order.copy():
                entered = [row for row in rows if contender in row.contenders]
                with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
                    stage = Stage(browser, url, frozenset(row.work for row in entered), Path(scratch))
                    try:
                        results[contender].append(contender.turn(stage))
                    except Exception as error:
                        click.echo(f"{contender.name} ({entered[0].face}) failed: {error!r}", err=True)
                        results[contender].clear()
                        order.remove(contender)
            # So that no one always runs in the wake of the same other contender.
            order.reverse()
    return results


main(prog_name="benchmarks/run")
