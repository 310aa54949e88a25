"""The Markdown report."""

import os
import platform
import subprocess
from collections.abc import Iterator, Mapping
from statistics import median

from benchmarks.peers import VERSIONS
from benchmarks.rows import GIVEN_URL, US, Contender, Row
from benchmarks.workload import Samples

_NOTES = """\
- Each round starts every contender afresh and takes the median of its calls. Median and spread (lowest to
  highest) are over the rounds. The ratio is pywebmcp's median divided by that line's.
- The floors are a Python script on the bare DevTools pipe, with our flags and codec, but no checks or MCP.
  `floor` calls through the `WebMCP` DevTools domain, `floor-executeTool` through the page's API. We use
  that API too, but do not wait for the browser to pass the result back.
- pywebmcp's MCP reply is capped near 20,000 characters: it has the 1 MB result's beginning and whole length,
  and those are checked. On every other line all of the result arrives and is checked.
- Peers run with their defaults. playwright-mcp's include a 500 ms wait for the page to settle.
- Memory is resident, after all the calls, with helper processes and without the browser."""


def table(rows: list[Row], results: Mapping[Contender, list[Samples]]) -> Iterator[str]:
    """`results` has each contender's samples by round, and none for one that failed."""
    yield "| Work | Contender | Median | Spread | Ratio | Target |"
    yield "|---|---|--:|--:|--:|---|"
    for row in rows:
        rounds = {each.name: [median(turn[row.work]) for turn in results[each]] for each in row.contenders}
        for index, (name, values) in enumerate(rounds.items()):
            cells = [row.title if index == 0 else "", name, "failed", "", "", ""]
            if values:
                cells[2] = f"{_number(median(values))} {row.unit}"
                cells[3] = f"{_number(min(values))} to {_number(max(values))}"
                if name != US and rounds.get(US):
                    cells[4] = _number(ratio := median(rounds[US]) / median(values))
                    if target := row.targets.get(name):
                        cells[5] = f"{target:g}: {_verdict(ratio, target)}"
                        if rounds.get(GIVEN_URL):
                            ratio = median(rounds[GIVEN_URL]) / median(values)
                            cells[5] += f"; given a URL, {_verdict(ratio, target)} at {_number(ratio)}"
            yield f"| {' | '.join(cells)} |"


def notes(browser: str, rounds: int) -> str:
    version = subprocess.check_output([browser, "--version"], text=True, stderr=subprocess.DEVNULL).strip()
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    peers = ", ".join(f"{name} {version}" for name, version in VERSIONS.items())
    return (
        f"{_NOTES}\n- {version}; Python {platform.python_version()}; {machine}; rounds: {rounds}.\n- {peers}."
    )


def _verdict(ratio: float, target: float) -> str:
    return "met" if ratio <= target else "missed"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"
