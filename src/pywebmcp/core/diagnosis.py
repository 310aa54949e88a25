"""Why a page has no tools: from facts about the page to a cause and its remedy."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime

from pywebmcp.core.feedback import Summary
from pywebmcp.core.origins import origin_of
from pywebmcp.core.outcome import Diagnosis
from pywebmcp.core.text import shorten

_TOKEN_PAYLOAD = 1 + 64 + 4  # after the version, the signature and the length


@dataclass(frozen=True, slots=True)
class FailedRequest:
    method: str
    url: str
    """Without its query."""
    is_script: bool
    lists_tools: bool
    status: int = 0
    problem: str = ""
    """`cors`, `csp`, `html` for a page in place of a script or a list, or the browser's own error."""

    @property
    def is_sdk(self) -> bool:
        """Whether it asked for the site SDK's script or tool list."""
        return self.lists_tools or (self.is_script and self.url.endswith("/tools.js"))


@dataclass(slots=True)
class PageFacts:
    summary: Summary
    secure: bool = True
    supported: bool = True
    denial: str = ""
    """The name of the error with which `getTools` rejects."""
    redirected: bool = False
    failed_registrations: list[str] = field(default_factory=list)
    script_errors: list[str] = field(default_factory=list)
    failed_requests: list[FailedRequest] = field(default_factory=list)
    api_names: set[str] = field(default_factory=set)
    """The WebMCP entry points, current and removed, that the page's scripts mention."""
    first_api_tools: list[str] = field(default_factory=list)
    """The tools that a browser of today would not get, since they use `navigator.modelContext`."""
    broken_forms: list[str] = field(default_factory=list)
    closed_frames: list[str] = field(default_factory=list)
    """The origins of cross-origin frames that the page does not let register tools."""
    trial_tokens: list[str] = field(default_factory=list)
    hidden_tools: int = 0


REMOVED_APIS = ("navigator.modelContext", "provideContext")
CURRENT_API = "document.modelContext"
FALLBACK = (
    r"navigator\??\.modelContext"
    r"(\s*(\?\?|\|\|)?=|[^\x22'`]{0,80}?(\?\?|\|\||:|\belse\b(\s*if)?|\breturn\b))"
    r"[\s{(]*(\w+\s*=\s*)?(\w+\.)?document\??\.modelContext"
)
"""How a script says that it takes the current API where the first one is absent."""

NO_TOOLS = Diagnosis(
    "no_tools",
    "WebMCP works here, and the page registers no tools.",
    "Tools may be on another page of the site, or appear only after signing in.",
)
NO_TOOLS_YET = Diagnosis(
    "no_tools",
    "The page has no tools, and no script that it has loaded mentions WebMCP.",
    "Tools may be on another page, or need a sign-in. Later replies tell of new ones.",
)
UNRESPONSIVE = Diagnosis(
    "unresponsive", "The page does not respond.", "Try again in a moment, or open the page anew."
)
STILL_STARTING = Diagnosis(
    "still_starting",
    "The page is still loading its scripts, and has no tools yet.",
    "List again in a moment.",
)
UNSUPPORTED = Diagnosis(
    "unsupported",
    "This browser has no WebMCP, or has it switched off.",
    "Use Chrome, Chromium, Edge or Brave 150 or later. In a browser that you start yourself, switch "
    "on chrome://flags/#enable-webmcp-testing or pass --enable-features=WebMCP.",
)


def explain_empty(facts: PageFacts, now: datetime, how_to_sign_in: str) -> Diagnosis:
    status = facts.summary.http_status or 200
    looks_like_sign_in = facts.summary.is_sign_in(redirected=facts.redirected)
    if status == 401 or (looks_like_sign_in and facts.redirected):
        return Diagnosis("sign_in_required", "The site asks for a sign-in.", how_to_sign_in)
    if looks_like_sign_in:
        # The site turned nobody away, so the form may be just what was asked for.
        advice = f"You can read it and act on it. If the task needs the person's account: {how_to_sign_in}"
        return Diagnosis("sign_in_required", "The page has no tools, and looks like a sign-in page.", advice)
    if status >= 400:
        return Diagnosis("http_error", f"The site answered HTTP {status}.", "Check the URL and your rights.")
    return next(faults(facts, now, empty=True), NO_TOOLS)


def faults(facts: PageFacts, now: datetime, *, empty: bool) -> Iterator[Diagnosis]:
    """All that is wrong, the earliest link of the chain first.

    Some things explain an empty list but are no fault on a page that has tools.
    """
    yield from _runtime(facts, now, empty)
    for request in facts.failed_requests:
        if request.is_sdk:
            what, remedy = _explain_request(request, origin_of(facts.summary.url))
            yield Diagnosis("tool_list_failed", f"The site's tools did not load: {what}.", remedy)
    if facts.failed_registrations:
        yield Diagnosis(
            "registration_failed",
            f"registerTool failed: {_some(facts.failed_registrations)}",
            "A tool needs a unique name of 1 to 128 letters, digits, '_', '.' or '-', a description "
            "and an execute function.",
        )
    if facts.broken_forms:
        yield Diagnosis(
            "form_incomplete",
            f"A form is not a tool: {_some(facts.broken_forms)}.",
            "Give the form both a valid toolname and a tooldescription.",
        )
    if empty:
        yield from _absences(facts)
    yield from _trial(facts, now)


def _runtime(facts: PageFacts, now: datetime, empty: bool) -> Iterator[Diagnosis]:
    if not facts.secure:
        remedy = "Serve the page over HTTPS, or from localhost."
        yield Diagnosis("insecure_context", "The page is not a secure context, so it has no WebMCP.", remedy)
    elif not facts.supported:
        yield next(_trial(facts, now), UNSUPPORTED)
    elif facts.denial == "NotAllowedError":
        remedy = "The site must drop `tools=()` from its Permissions-Policy header, or send `tools=(self)`."
        yield Diagnosis("permissions_policy", "The page's Permissions Policy denies `tools`.", remedy)
    elif facts.denial == "SecurityError":
        cause = "The page opts out of origin isolation, which WebMCP needs."
        yield Diagnosis(
            "origin_agent_cluster", cause, "The site must stop sending `Origin-Agent-Cluster: ?0`."
        )
    removed = [name for name in REMOVED_APIS if name in facts.api_names]
    thrown = any("provideContext" in error for error in facts.script_errors)
    remedy = "The page must call `document.modelContext.registerTool(tool)` instead."
    if facts.first_api_tools:
        cause = (
            "The page registers tools only through navigator.modelContext, now removed: "
            f"{_some(facts.first_api_tools)}. Only the bridge serves them, and without hints."
        )
        yield Diagnosis("removed_api", cause, remedy)
    elif empty and removed and (thrown or CURRENT_API not in facts.api_names):
        yield Diagnosis("removed_api", f"The page uses {' and '.join(removed)}, now removed.", remedy)


def _absences(facts: PageFacts) -> Iterator[Diagnosis]:
    if facts.hidden_tools:
        cause = f"The page has only debugging tools ({facts.hidden_tools}), which are hidden."
        yield Diagnosis("debugging_only", cause, "Pass --debugging to see them.")
    # Many pages have a request that fails. One for data matters only if the page means to have tools.
    suspects = [each for each in facts.failed_requests if each.is_script or facts.api_names]
    if suspects := sorted(
        (each for each in suspects if not each.is_sdk), key=lambda each: not each.is_script
    ):
        explained = [_explain_request(each, origin_of(facts.summary.url)) for each in suspects]
        cause = (
            f"A request failed, perhaps one that the tools need: {_some([what for what, _ in explained])}."
        )
        yield Diagnosis("request_failed", cause, explained[0][1])
    if facts.script_errors:
        yield Diagnosis(
            "script_error",
            f"A script failed, perhaps before it could register tools: {_some(facts.script_errors)}",
            "If the page should have tools, fix that error first.",
        )
    if facts.closed_frames:
        yield Diagnosis(
            "frame_not_allowed",
            f"The page registers no tools, and its frame from {_some(facts.closed_frames)} may not.",
            'If the tools are in that frame, the page must add allow="tools" to the <iframe>.',
        )


def _explain_request(request: FailedRequest, origin: str) -> tuple[str, str]:
    """What happened, and the remedy. A remedy never quotes the page."""
    name, status = f"{request.method} {shorten(request.url, 200)}", request.status
    answered = f"{name} answered HTTP {status}"
    if status >= 500:
        return answered, "The server's log has the cause."
    if status == 404:
        return answered, "Check that path, and that the server or its proxy serves it."
    if request.problem == "cors" or (status == 403 and origin_of(request.url) != origin):
        remedy = "That server must allow the page's origin. With the site SDK, add it to `allowed_origins`."
        return f"{name} refused the origin {origin}", remedy
    if request.problem == "csp":
        return f"{name} was blocked by the Content Security Policy", "The page's policy must allow that URL."
    if request.problem == "html":
        return (
            f"{name} answered with an HTML page",
            "Check that path, and that a proxy passes it to the server.",
        )
    if request.problem:
        return f"{name} failed with {request.problem}", "Check that URL, and that its server is running."
    if status in (401, 403) or status < 400:
        return answered, "Sign in, or have the site's login let that path through."
    return answered, "Check that URL. The server's log may have the cause."


def _trial(facts: PageFacts, now: datetime) -> Iterator[Diagnosis]:
    """One good token is enough. Signatures are the browser's to check."""
    origin = origin_of(facts.summary.url)
    found = []
    for token in facts.trial_tokens:
        try:
            claim = json.loads(base64.b64decode(token)[_TOKEN_PAYLOAD:])
            if "webmcp" not in claim["feature"].lower():
                continue
            issued, expiry = origin_of(claim["origin"]), datetime.fromtimestamp(claim["expiry"], UTC)
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
            continue
        scheme, _, host = issued.partition("://")
        below = claim.get("isSubdomain") and origin.startswith(f"{scheme}:") and origin.endswith(f".{host}")
        remedy = "Without a valid token, visitors' browsers keep WebMCP off. Get a new one for this origin."
        if not (issued == origin or below or claim.get("isThirdParty")):
            cause = f"The origin-trial token is for {issued}, not {origin}."
            found.append(Diagnosis("trial_wrong_origin", cause, remedy))
        elif expiry <= now:
            cause = f"The origin-trial token expired on {expiry:%Y-%m-%d}."
            found.append(Diagnosis("trial_expired", cause, remedy))
        else:
            return
    yield from found[:1]


def _some(items: list[str]) -> str:
    return "; ".join(shorten(item, 300) for item in items[:3])
