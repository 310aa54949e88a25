"""Running cases, and replaying one without a model."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from pywebmcp.core.errors import WebMCPError
from pywebmcp.core.secrets import Secrets
from pywebmcp.evals.arguments import CannotMake, make_arguments
from pywebmcp.evals.format import Case, Made, Result, Run
from pywebmcp.evals.matching import mismatch
from pywebmcp.evals.stages import Opener, Stage
from pywebmcp.evals.values import brief

Player = Callable[[Case, Stage], Run]


def run_cases(
    cases: Sequence[Case], opener: Opener, play: Player, *, runs: int = 1, pass_rate: float = 1.0
) -> Iterator[Result]:
    """An error in the very first run is raised, since a wrong URL or key would fail all the rest too."""
    worked = False
    for case in cases:
        start, done = time.monotonic(), []
        for _ in range(runs):
            try:
                with opener(case) as stage:
                    done.append(_masked(play(case, stage)))
                worked = True
            except WebMCPError as error:
                if not worked:
                    raise
                done.append(Run("error", str(error)))
        yield Result(case, done, time.monotonic() - start, pass_rate)


def _masked(run: Run) -> Run:
    """A page's error may repeat a password that it was given."""
    secrets = Secrets()
    secrets.learn_input([call.arguments for call in run.calls])
    return replace(run, why=secrets.hide_all(run.why))


def replay(case: Case, stage: Stage) -> Run:
    """Make the calls that are not optional, in the file's order, up to the first that goes wrong."""
    calls: list[Made] = []
    remarks = []
    for expected in case.expected.leaves():
        if expected.optional:
            continue
        if not (tool := stage.tool(expected.name)):
            names = ", ".join(each.name for each in stage.tools()) or "none"
            return Run("fail", f"There is no tool {expected.name}. The tools are: {names}", tuple(calls))
        try:
            arguments = make_arguments(expected.arguments, tool)
        except CannotMake as why:
            return Run("skip", f"Cannot replay {tool.name}: {why}. Give a plain value.", tuple(calls))
        if made := {
            key: value for key, value in arguments.items() if (key, value) not in expected.arguments.items()
        }:
            remarks.append(f"Made up for {tool.name}: {brief(made)}")
        outcome = stage.run(tool, arguments)
        calls.append(Made(tool.name, arguments, outcome, live=stage.live))
        if (
            problem := f"{outcome.status}: {outcome.error}"
            if outcome.is_error
            else mismatch(expected, calls[-1])
        ):
            return Run("fail", " ".join([f"{tool.name}: {problem}", *remarks]), tuple(calls))
    if not calls:
        return Run("skip", "It requires no call, which only a model can get wrong.")
    return Run("pass", " ".join(remarks), tuple(calls))
