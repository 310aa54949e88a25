"""Runs each job once for each size and interface, and prints the table."""

import sys
import time
from contextlib import nullcontext
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.stage import Stage
from benchmarks.wide import faces
from benchmarks.wide.jobs import JOBS, Job
from benchmarks.wide.pages import app
from benchmarks.workload import WrongAnswer
from pywebmcp.browser.chromium.executable import find_browser
from pywebmcp.examples.serving import serve

_FACES = {
    "Python": faces.python,
    "MCP": faces.mcp,
    "CLI": faces.cli,
    "Inspector": faces.inspector,
    "Direct": lambda stage: nullcontext(),
}
_FAILED = "failed"


def _time(job: Job, face: object, stage: Stage, size: int) -> str:
    try:
        run, expected = job.prepare(face, stage, size)
        started = time.perf_counter()
        answer = run()
        seconds = time.perf_counter() - started
        if expected not in str(answer):
            raise WrongAnswer(f"no {expected!r} in {str(answer)[:300]} ... {str(answer)[-300:]}")
    except Exception as error:
        click.echo(f"{job.title}, {size} {job.unit}, {type(face).__name__}: {error!r}", err=True)
        return _FAILED
    return f"{seconds * 1000:,.0f}"


@click.command()
@click.option("--only", default="", metavar="WORDS", help="Part of a job's name.")
@click.option("--face", "chosen", multiple=True, type=click.Choice(list(_FACES)), help="Default: all.")
@click.option(
    "--first-release", is_flag=True, help="Time version 0.1.0. It applies to every face but Python."
)
def main(only: str, chosen: tuple[str, ...], first_release: bool) -> None:
    """Time every feature through each of its interfaces. Exits with 1 if an answer was wrong."""
    jobs, names = [job for job in JOBS if only.lower() in job.title.lower()], chosen or tuple(_FACES)
    rows = {(job, size): dict.fromkeys(names, "") for job in jobs for size in job.sizes}
    with serve(app) as url, TemporaryDirectory(prefix="bench-") as scratch:
        for name, needs in product(names, {job.needs for job in jobs}):
            stage = Stage(find_browser(None), url, needs, Path(scratch), first_release)
            if entered := [(job, size) for job, size in rows if name in job.faces and job.needs == needs]:
                with _FACES[name](stage) as face:
                    for job, size in entered:
                        rows[job, size][name] = _time(job, face, stage, size)
                        click.echo(f"{name}: {job.title}, {size}: {rows[job, size][name]}", err=True)
    click.echo(f"| Job | Size | {' | '.join(names)} |\n|---|---|{'--:|' * len(names)}")
    for (job, size), cells in rows.items():
        if any(cells.values()):
            click.echo(f"| {job.title} | {job.unit}: {size:,} | {' | '.join(cells.values())} |")
    click.echo("\nMilliseconds, of one run each. Direct: a command of its own, or a plain HTTP request.")
    sys.exit(any(_FAILED in cells.values() for cells in rows.values()))


main(prog_name="python -m benchmarks.wide")
