"""The command line, the apps, and the interleaving of attempts."""

import sqlite3
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from apps.server import App
from apps.tasks import with_files

import pywebmcp
from benchmarks.stage import Stage
from benchmarks.tasks.agent import Agent, Exchange
from benchmarks.tasks.contenders import CONTENDERS, Clicking, SavedTool
from benchmarks.tasks.report import CALL_ALONE, Cost, Results, report
from benchmarks.tasks.scripts import SCRIPTS, Script
from benchmarks.workload import WrongAnswer
from pywebmcp.browser.chromium.executable import find_browser
from pywebmcp.config.storage_state import write_storage_state


@click.command(epilog=f"Tasks: {', '.join(each.name for each in SCRIPTS)}.")
@click.option("--only", default="", metavar="A,B,...", help="Run the tasks whose names hold one of these.")
@click.option("--rounds", default=3, type=click.IntRange(1), show_default=True)
@click.option("--transcript", type=click.File("w", "utf-8"), help="Write every call and reply to this file.")
def main(only: str, rounds: int, transcript) -> None:
    """Do tasks in real apps with pywebmcp and its peers. Exits with 1 if pywebmcp failed one.

    scripts/test-apps installs the apps. One round that is not measured comes first. Each figure is the median
    of the other rounds.
    """
    words = only.replace(",", " ").split()
    if unknown := [word for word in words if not any(word in each.name for each in SCRIPTS)]:
        raise click.UsageError(f"No task has {', '.join(unknown)} in its name. --help lists the tasks.")
    scripts = [each for each in SCRIPTS if not words or any(word in each.name for word in words)]
    with ExitStack() as stack:
        run = Run(stack, scripts, transcript)
        for number in range(rounds + 1):
            click.echo(f"Round {number} of {rounds}" if number else "Practice", err=True)
            run.round(number)
    click.echo("\n".join(report(run.results, run.definitions)))
    ours = [each[kind.name] for each in run.results.values() for kind in (Clicking, SavedTool)]
    sys.exit(any(isinstance(each, str) for each in ours))


class Run:
    def __init__(self, stack: ExitStack, scripts: list[Script], transcript) -> None:
        self._scripts, self._transcript = scripts, transcript
        self._apps = {kind: stack.enter_context(kind.running()) for kind in {each.app for each in scripts}}
        cookies = Path(stack.enter_context(TemporaryDirectory())) / "cookies.json"
        with pywebmcp.launch(confirm=lambda request: True) as browser:
            for app in self._apps.values():
                app.sign_in(browser.open(app.url + app.sign_in_path))
            write_storage_state(cookies, browser.cookies(), {})
        self._restore = {kind: _restorer(stack, app) for kind, app in self._apps.items()}
        self._agents: dict[Agent, ExitStack] = {}
        for kind in CONTENDERS:
            scratch = Path(stack.enter_context(TemporaryDirectory(prefix="bench-")))
            agent = kind(Stage(str(find_browser(None)), "", frozenset(), scratch), cookies)
            self._agents[agent] = stack.enter_context(ExitStack())
            agent.start(self._agents[agent])
        self.definitions: dict[str, int] = {}
        self.results: Results = {each.name: {kind.name: [] for kind in CONTENDERS} for each in scripts}

    def round(self, number: int) -> None:
        agents = list(self._agents)
        for index, script in enumerate(self._scripts):
            first = (number + index) % len(agents)  # so that each contender takes each place in turn
            for agent in agents[first:] + agents[:first]:
                if not isinstance(self.results[script.name][agent.name], str):
                    self._attempt(agent, script, measured=number > 0)

    def _attempt(self, agent: Agent, script: Script, measured: bool) -> None:
        app, task, results = self._apps[script.app], script.task, self.results[script.name]
        values = with_files(task.values, agent.stage.scratch)
        self._restore[script.app]()
        task.arrange(app, values)
        if _is_done(script, app, values):
            raise click.ClickException(f"The check of {script.name} passes before the task is done.")
        agent.exchanges.clear()
        try:
            start = time.perf_counter()
            (agent.do if measured else agent.practise)(script, app.url + task.start, values)
            seconds = time.perf_counter() - start
            if not _is_done(script, app, values):  # at once, so that nobody gains by answering early
                raise WrongAnswer("the app's data is not what the task asked for")
        except (WrongAnswer, RuntimeError) as error:
            results[agent.name] = " ".join(str(error).replace("|", " ").split())[-300:]
            click.echo(f"{agent.name} failed {script.name}: {error}", err=True)
            self._write(agent, script)
            self._agents[agent].close()  # a form that is half filled would block its next task
            agent.start(self._agents[agent])
            return
        self._write(agent, script)
        if measured:
            size = len(agent.definitions().encode())
            self.definitions[agent.name] = max(size, self.definitions.get(agent.name, 0))
            results[agent.name].append(_cost(agent.exchanges, size, seconds))
            if isinstance(agent, SavedTool):
                call = agent.exchanges[-1]
                results.setdefault(CALL_ALONE, []).append(_cost([call], size, call.seconds))
        agent.leave()

    def _write(self, agent: Agent, script: Script) -> None:
        for call, reply, seconds in agent.exchanges if self._transcript else ():
            head = f"## {script.name}; {agent.name}; {seconds * 1000:.0f} ms; {len(reply.encode())} bytes"
            print(head, call, reply, sep="\n", file=self._transcript, flush=True)


def _restorer(stack: ExitStack, app: App) -> Callable[[], None]:
    """Puts the app's data back as it is now, so that every attempt meets the same pages."""
    live = stack.enter_context(closing(sqlite3.connect(app.folder / app.database)))
    live.backup(copy := stack.enter_context(closing(sqlite3.connect(":memory:"))))
    branches = {path: path.read_bytes() for path in app.folder.glob("**/*.git/refs/heads/*")}

    def restore() -> None:
        copy.backup(live)
        for path, commit in branches.items():
            path.write_bytes(commit)

    return restore


def _is_done(script: Script, app: App, values: dict[str, str]) -> bool:
    try:
        script.task.check(app, values)
    except (AssertionError, TypeError):  # a value is wrong, or is missing
        return False
    return True


def _cost(exchanges: Sequence[Exchange], definitions: int, seconds: float) -> Cost:
    sent = sum(len(each.call.encode()) for each in exchanges)
    received = sum(len(each.reply.encode()) for each in exchanges)
    return Cost(len(exchanges), sent, received, definitions + sent + received, seconds * 1000)


main(prog_name="python -m benchmarks.tasks")
