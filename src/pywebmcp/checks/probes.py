"""The run-time rules: what a read-only tool does when it is called."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass

from pywebmcp.bridge.instrumentation import SOCKET, Outgoing, probe
from pywebmcp.bridge.page import Page
from pywebmcp.checks import text_rules
from pywebmcp.checks.rules import Finding, Place, finding, quote
from pywebmcp.checks.sample_inputs import Sample, samples
from pywebmcp.checks.schema_rules import leaves
from pywebmcp.checks.traffic import Traffic
from pywebmcp.core.outcome import Outcome
from pywebmcp.core.reasons import Reason
from pywebmcp.core.schema import is_valid_schema
from pywebmcp.core.text import to_json
from pywebmcp.core.tools import Tool

_SLOW = 5.0
_LARGE = 40_000
_FOR_STRAGGLERS = 0.05
_MAY_READ = ("POST", SOCKET)
_ID = re.compile(r"[^/]*\d[^/]*")
# What the engine says, as against a TypeError that a tool throws on purpose.
_CRASH = re.compile(
    r"ReferenceError|TypeError: (Cannot (read|set|destructure)|.* is not (a function|iterable))"
)
_NOT_CALLED = ("no_such_tool", "tool_removed", "denied", "page_busy", "origin_changed", "dialog_open")


@dataclass(frozen=True, slots=True)
class Run:
    sample: Sample
    outcome: Outcome
    seconds: float

    @property
    def conclusive(self) -> bool:
        """It answered, or turned down input that was no guess of ours, as for an empty cart."""
        declined = self.outcome.status == "refused" and not self.sample.guessed
        return self.sample.valid and (self.outcome.status == "ok" or declined)


def judge_blocked(requests: list[Outgoing], traffic: Traffic, place: Place) -> Iterator[Finding]:
    for method, address in dict.fromkeys((each.method, traffic.address(each)) for each in requests):
        what = f"{method} {quote(address)}"
        if method == SOCKET:
            what = f"socket message to {quote(address) if address else 'a peer'}"
        if not place.tool:
            yield finding(
                "probe-blocked", place, f"The site's {what} was blocked. No tool is shown to send it."
            )
        elif method in _MAY_READ:
            yield finding("probe-blocked", place, f"Its {what} was blocked, so it was not fully tested.")
        else:
            yield finding("probe-writes", place, f"It is marked read-only, and tried {what}. It was blocked.")


@dataclass(frozen=True, slots=True)
class Probe:
    page: Page
    tool: Tool
    place: Place
    traffic: Traffic
    foreign: set[str]
    """The frames of other tabs, whose requests are not this tool's."""
    timeout: float

    async def findings(self) -> list[Finding]:
        traffic, started = self.traffic, time.monotonic()
        others = await traffic.take()
        runs, blocked = await self._call()
        own = [each for each in blocked if each.frame not in self.foreign]
        if any(each.method not in _MAY_READ for each in own):
            again = (await self._call())[1]
            # A timer of the page's that fired in both rounds fires again in a longer pause.
            idle = await traffic.take(1.5 * (time.monotonic() - started))
            repeated = set(map(self._kind, again)) - set(map(self._kind, idle))
            own = [each for each in own if each.method in _MAY_READ or self._kind(each) in repeated]
            blocked += again + idle
        if any(each.method == SOCKET for each in own):
            runs = []  # the report of a message can come after the failure that it caused
        kinds = set(map(self._kind, own))
        others += [each for each in blocked if each.frame in self.foreign or self._kind(each) not in kinds]
        found = [
            *judge_blocked(others, traffic, Place(self.place.url)),
            *judge_blocked(own, traffic, self.place),
        ]
        first: dict[str, Finding] = {}
        for run in runs:
            for each in _judge(self.tool, run, self.place):
                first.setdefault(each.id, each)
        if not (first or own or any(run.conclusive for run in runs)):
            said = f" It said {quote(runs[0].outcome.cause)}." if runs and runs[0].outcome.cause else ""
            found.append(finding("probe-inconclusive", self.place, f"No call could be judged.{said}"))
        return found + list(first.values())

    def _kind(self, request: Outgoing) -> tuple[str, str]:
        """The same for requests that differ only by an id in the path."""
        return request.method, _ID.sub("", self.traffic.address(request))

    async def _call(self) -> tuple[list[Run], list[Outgoing]]:
        """Call the tool with each sample. Gives the runs that can be judged, and all that was blocked."""
        page, tool, runs, blocked = self.page, self.tool, list[Run](), list[Outgoing]()
        for sample in samples(tool):
            if all(each.name != tool.name for each in page.known_tools):  # a call led elsewhere
                await page.goto(self.place.url)
            started = time.monotonic()
            outcome = await probe(page, tool.name, tool.origin, sample.input, self.timeout)
            seconds = time.monotonic() - started
            blocked += (now := await self.traffic.take())
            if outcome.reason in _NOT_CALLED or outcome.status == "waiting":
                break
            # An answer that follows a blocked request may be our doing.
            if all(each.frame in self.foreign for each in now):
                runs.append(Run(sample, outcome, seconds))
            if outcome.reason == Reason.TIMEOUT:
                break
        return runs, blocked + await self.traffic.take(_FOR_STRAGGLERS)


def _judge(tool: Tool, run: Run, place: Place) -> Iterator[Finding]:
    outcome, given = run.outcome, f"Given {quote(run.sample.input)}, it"
    if not run.sample.valid:
        said = outcome.output
        explains = "error" in to_json(said)[:200].lower() or "invalid" in to_json(said)[:200].lower()
        if outcome.status == "ok" and not explains:
            yield finding("probe-accepts-invalid", place, f"{given} reported no error.")
        return
    if outcome.reason == Reason.TIMEOUT or run.seconds > _SLOW:
        yield finding("probe-slow", place, f"{given} did not answer in time.")
    if outcome.reason == Reason.RESULT_UNREADABLE:
        yield finding("probe-crash", place, f"{given} returned what cannot be written as JSON.")
    elif outcome.status == "failed" and _CRASH.search(outcome.cause):
        yield finding("probe-crash", place, f"{given} crashed: {quote(outcome.cause, 300)}")
    elif outcome.status == "failed" and not run.sample.guessed:
        yield finding("probe-fails", place, f"{given} failed: {quote(outcome.cause, 300)}")
    elif outcome.status == "ok" and outcome.reason not in (Reason.NAVIGATED, Reason.SUBMITTED):
        yield from _judge_result(tool, outcome, place, given)


def _judge_result(tool: Tool, outcome: Outcome, place: Place, given: str) -> Iterator[Finding]:
    import jsonschema_rs

    output = outcome.output
    if outcome.reason == Reason.RESULT_TOO_LARGE or len(to_json(output)) > _LARGE:
        yield finding("result-large", place, f"{given} returned over {_LARGE:,} characters.")
    elif output in (None, "") and not outcome.images:
        yield finding("result-empty", place, f"{given} returned nothing.")
    if isinstance(output, str) and re.match(r'"[\[{]', output) and output.endswith(('}"', ']"')):
        yield finding("result-double-json", place, f"{given} returned JSON inside a JSON string.")
    values = list(leaves(output))
    if output is not None and None in values:
        yield finding("result-null", place, f"{given} returned a null.")
    text = "\n".join(each for each in values if isinstance(each, str))
    if not tool.hints.untrusted and (suspect := text_rules.injection(text)):
        yield finding("result-injection", place, f"{given} returned {suspect}.")
    # Any other result comes as text, which no longer tells 5 from "5".
    if isinstance(output, dict | list) and tool.output_schema and is_valid_schema(tool.output_schema):
        validator = jsonschema_rs.validator_for(tool.output_schema, validate_formats=False, offline=True)
        if error := next(validator.iter_errors(output), None):
            yield finding("result-schema", place, f"{given} broke its schema: {quote(error.message, 300)}")
