"""Probes: calls of read-only tools with writing requests blocked, and the rules that judge them."""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from pywebmcp.bridge.instrumentation import SOCKET, InterceptedRequest, probe
from pywebmcp.bridge.page import Page
from pywebmcp.checks import text_rules
from pywebmcp.checks.rules import Finding, Place, finding, quote
from pywebmcp.checks.sample_inputs import Sample, samples
from pywebmcp.checks.schema_rules import leaves
from pywebmcp.core.errors import ConfigError
from pywebmcp.core.events import READ_METHODS
from pywebmcp.core.origins import origin_of
from pywebmcp.core.outcome import Outcome
from pywebmcp.core.reasons import Reason
from pywebmcp.core.schema import is_valid_schema
from pywebmcp.core.site_urls import read_only_calls, site_prefix
from pywebmcp.core.text import to_json
from pywebmcp.core.tools import Tool

_SLOW_SECONDS = 5.0
_LARGE_CHARS = 40_000
_LATE_REQUEST_DELAY = 0.05
_MAY_READ = ("POST", SOCKET)
_ID = re.compile(r"[^/]*\d[^/]*")
# What the engine says, as against a TypeError that a tool throws on purpose.
_CRASH = re.compile(
    r"ReferenceError|TypeError: (Cannot (read|set|destructure)|.* is not (a function|iterable))"
)
_NOT_CALLED = ("no_such_tool", "tool_removed", "denied", "page_busy", "origin_changed", "dialog_open")
_ALLOWANCE = re.compile(rf"(POST|PUT|PATCH|DELETE|{SOCKET}$)(?:\s+((?:/|\*|https?://)\S*))?", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class _SampleCall:
    sample: Sample
    outcome: Outcome
    seconds: float
    server_error: bool
    """Whether a request got a status of 500 or more during the call."""

    @property
    def conclusive(self) -> bool:
        """It answered, or turned down input that was no guess of ours, as for an empty cart."""
        declined = self.outcome.status == "refused" and not self.sample.guessed
        return self.sample.valid and (self.outcome.status == "ok" or declined)


def judge_blocked(requests: list[InterceptedRequest], traffic: Traffic, place: Place) -> Iterator[Finding]:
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
    """The test of one read-only tool, which calls it with sample inputs."""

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

    def _kind(self, request: InterceptedRequest) -> tuple[str, str]:
        """The same for requests that differ only by an id in the path."""
        return request.method, _ID.sub("", self.traffic.address(request))

    async def _call(self) -> tuple[list[_SampleCall], list[InterceptedRequest]]:
        """Call the tool with each sample. Gives the runs that can be judged, and all that was blocked."""
        page, tool, runs, blocked = self.page, self.tool, list[_SampleCall](), list[InterceptedRequest]()
        for sample in samples(tool):
            if all(each.name != tool.name for each in page.known_tools):  # a call led elsewhere
                await page.goto(self.place.url)
            started, errors = time.monotonic(), page.tab.failed_requests.server_errors
            outcome = await probe(page, tool.name, tool.origin, sample.input, self.timeout)
            seconds = time.monotonic() - started
            server_error = page.tab.failed_requests.server_errors > errors
            blocked += (now := await self.traffic.take())
            if outcome.reason in _NOT_CALLED or outcome.status == "waiting":
                break
            # An answer that follows a blocked request may be our doing.
            if all(each.frame in self.foreign for each in now):
                runs.append(_SampleCall(sample, outcome, seconds, server_error))
            if outcome.reason == Reason.TIMEOUT:
                break
        return runs, blocked + await self.traffic.take(_LATE_REQUEST_DELAY)


def _judge(tool: Tool, run: _SampleCall, place: Place) -> Iterator[Finding]:
    outcome, given = run.outcome, f"Given {quote(run.sample.input)}, it"
    if not run.sample.valid:
        said = outcome.output
        explains = "error" in to_json(said)[:200].lower() or "invalid" in to_json(said)[:200].lower()
        if outcome.status == "ok" and not explains:
            yield finding("probe-accepts-invalid", place, f"{given} reported no error.")
        return
    if outcome.reason == Reason.TIMEOUT or run.seconds > _SLOW_SECONDS:
        yield finding("probe-slow", place, f"{given} did not answer in time.")
    if outcome.reason == Reason.RESULT_UNREADABLE:
        yield finding("probe-crash", place, f"{given} returned what cannot be written as JSON.")
    elif outcome.status in ("failed", "unknown") and run.server_error:
        yield finding("probe-crash", place, f"{given} crashed on the server: {quote(outcome.cause, 300)}")
    elif outcome.status == "failed" and _CRASH.search(outcome.cause):
        yield finding("probe-crash", place, f"{given} crashed: {quote(outcome.cause, 300)}")
    elif outcome.status == "failed" and not run.sample.guessed:
        yield finding("probe-fails", place, f"{given} failed: {quote(outcome.cause, 300)}")
    elif outcome.status == "ok" and outcome.reason not in (Reason.NAVIGATED, Reason.SUBMITTED):
        yield from _judge_result(tool, outcome, place, given)


def _judge_result(tool: Tool, outcome: Outcome, place: Place, given: str) -> Iterator[Finding]:
    import jsonschema_rs

    output = outcome.output
    if outcome.reason == Reason.RESULT_TOO_LARGE or len(to_json(output)) > _LARGE_CHARS:
        yield finding("result-large", place, f"{given} returned over {_LARGE_CHARS:,} characters.")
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


def parse_allowances(texts: Iterable[str]) -> list[tuple[str, str]]:
    allowed = []
    for text in texts:
        if not (match := _ALLOWANCE.fullmatch(text.strip())):
            raise ConfigError(
                f"{text!r} cannot be allowed. Give POST, PUT, PATCH or DELETE, and perhaps a path: "
                f"'POST /api/search*'. Or give {SOCKET}, with no path."
            )
        allowed.append((match[1].upper(), match[2] or "*"))
    return allowed


class Traffic:
    """The request filter of a check. `probing` stays set, since a tool can write long after it answers."""

    def __init__(self, allowed: list[tuple[str, str]]) -> None:
        self.origin = ""
        self.probing = False
        self.url_filters: dict[str, Callable[[str], bool]] = {}
        """The URLs that each crawled tab may go to, by its top frame."""
        self.redirected: set[str] = set()
        self.blocked: list[InterceptedRequest] = []
        self.allows_sockets = (SOCKET, "*") in allowed
        self._allowed = allowed
        self._reads: set[str] = set()

    def on_tool_list(self, url: str, body: bytes) -> None:
        """The site SDK calls every tool by POST. One that its server declares read-only is like a GET."""
        if prefix := site_prefix(url):
            self._reads |= read_only_calls(prefix, body)

    def __call__(self, request: InterceptedRequest) -> bool:
        if (
            request.navigates
            and (permits := self.url_filters.get(request.frame))
            and not permits(request.url)
        ):
            self.redirected.add(request.frame)
            return False
        if not self.probing or request.method in READ_METHODS or self._allows(request):
            return True
        if request.method == "POST" and request.url in self._reads:
            return True
        self.blocked.append(request)
        return False

    def address(self, request: InterceptedRequest) -> str:
        """The path, after the origin if that is another. A query may hold secrets."""
        if request.method == SOCKET:
            return request.url.partition("?")[0]
        origin = origin_of(request.url)
        return ("" if origin == self.origin else origin) + urlsplit(request.url).path

    def _allows(self, request: InterceptedRequest) -> bool:
        """A pattern is for the checked origin unless it names one."""
        whole = origin_of(request.url) + urlsplit(request.url).path
        return any(
            method == request.method
            and fnmatchcase(whole, pattern if "://" in pattern else f"{self.origin}/{pattern.lstrip('/')}")
            for method, pattern in self._allowed
        )

    async def take(self, after: float = 0) -> list[InterceptedRequest]:
        """What was blocked since the last time. No event says that a page has no more to send."""
        await asyncio.sleep(after)
        blocked, self.blocked = self.blocked, []
        return blocked
