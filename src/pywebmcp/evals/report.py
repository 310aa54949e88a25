"""The results of cases, as rows, Markdown and JUnit XML. Text from a page, a model or a file stays text."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree

from pywebmcp.core.text import inert, shorten
from pywebmcp.evals.format import Case
from pywebmcp.evals.matching import ActualCall

HEADER = ("#", "Case", "Result", "Runs", "Details")

_COUNTED = {"pass": "passed", "fail": "failed", "error": "could not run", "skip": "skipped"}
_ELEMENTS = {"fail": "failure", "error": "error", "skip": "skipped"}


@dataclass(frozen=True)
class CaseRun:
    """One run of a case."""

    verdict: Literal["pass", "fail", "error", "skip"]
    why: str = ""
    calls: tuple[ActualCall, ...] = ()


@dataclass(frozen=True)
class CaseResult:
    """All runs of a case."""

    case: Case
    runs: list[CaseRun]
    seconds: float
    pass_rate: float = 1.0

    @property
    def passes(self) -> int:
        return sum(run.verdict == "pass" for run in self.runs)

    @property
    def verdict(self) -> str:
        """The verdict of the case. A run that could not be judged decides it, whatever the pass rate."""
        verdicts = {run.verdict for run in self.runs}
        if unjudged := verdicts & {"error", "skip"}:
            return min(unjudged)
        return "pass" if self.passes / len(self.runs) >= self.pass_rate else "fail"


def _details(result: CaseResult) -> list[str]:
    counts = Counter(shorten(run.why, 500) for run in result.runs if run.why)
    return [why if len(result.runs) == 1 else f"{times}x {why}" for why, times in counts.most_common()]


def rows(results: Sequence[CaseResult]) -> list[tuple[str, ...]]:
    return [
        (
            str(number),
            each.case.name,
            each.verdict if each.verdict in ("pass", "skip") else each.verdict.upper(),
            "" if each.verdict == "skip" else f"{each.passes}/{len(each.runs)}",
            "\n".join(_details(each)),
        )
        for number, each in enumerate(results, 1)
    ]


def summary(results: Sequence[CaseResult]) -> str:
    counts = Counter(each.verdict for each in results)
    text = (
        "Cases: " + ", ".join(f"{counts[key]} {word}" for key, word in _COUNTED.items() if counts[key]) + "."
    )
    judged = [
        run.verdict == "pass" for each in results for run in each.runs if run.verdict in ("pass", "fail")
    ]
    if judged and len(results[0].runs) > 1:
        text += f" Runs: {sum(judged)} of {len(judged)} passed ({sum(judged) / len(judged):.0%})."
    return text


def _code(text: str) -> str:
    """In a code span, GitHub makes no link, mention or HTML. A table undoes one backslash before a bar."""
    line = " ".join(inert(text).split()).replace("\\|", "\\ |").replace("|", "\\|")
    ticks = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{ticks} {line} {ticks}" if line else ""


def markdown(title: str, results: Sequence[CaseResult]) -> str:
    table = [HEADER, ("--:", "---", "---", "--:", "---")] + [
        (number, _code(name), verdict, runs, "<br>".join(map(_code, details.split("\n"))))
        for number, name, verdict, runs, details in rows(results)
    ]
    lines = [f"| {' | '.join(row)} |" for row in table]
    return "\n".join([f"### WebMCP eval: {_code(title)}", "", summary(results), "", *lines, ""])


def _xml(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "\ufffd", inert(text))


def junit(title: str, results: Sequence[CaseResult]) -> str:
    counts = Counter(each.verdict for each in results)
    totals = {
        "tests": len(results),
        "failures": counts["fail"],
        "errors": counts["error"],
        "skipped": counts["skip"],
    }
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root, "testsuite", {key: str(n) for key, n in totals.items()}, name=_xml(title)
    )
    for number, each in enumerate(results, 1):
        name, details = _xml(f"{number}. {each.case.name}"), _xml("\n".join(_details(each)))
        case = ElementTree.SubElement(
            suite, "testcase", name=name, classname="webmcp.eval", time=f"{each.seconds:.3f}"
        )
        if element := _ELEMENTS.get(each.verdict):
            ElementTree.SubElement(case, element, message=details.partition("\n")[0]).text = details
        ElementTree.SubElement(case, "system-out").text = "\n".join(
            _xml(
                f"{run.verdict}: "
                + (", ".join(f"{c.name} ({c.outcome.status})" for c in run.calls) or "no calls")
            )
            for run in each.runs
        )
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'
