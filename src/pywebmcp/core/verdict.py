"""What a finished call amounts to. `refused` only on proof that nothing ran; in doubt, `unknown`."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from pywebmcp.core.calls import Answer, Call, Request
from pywebmcp.core.limits import MAX_RESULT_CHARS
from pywebmcp.core.outcome import Outcome
from pywebmcp.core.results import CHECK_FIRST, read_result
from pywebmcp.core.text import to_json

_READ_STATE = "It may or may not have taken effect: read the page's state before calling it again."

_UNKNOWN = {
    "cancelled": "The call was cancelled after it began.",
    "timeout": "The call timed out after it began.",
    "tab_closed": "The tab closed during the call.",
    "tab_crashed": "The tab crashed during the call.",
    "browser_lost": "The connection to the browser was lost during the call.",
    "document_gone": "The tool's page or frame went away during the call.",
    "interrupted": "The page broke off the call after it began.",
    "dialog_dismissed": "The form's question was answered with no, and its script then sent nothing.",
    "no_response": "The form was submitted, but no response arrived.",
}

_FAILED_ACTION = re.compile(r"(https?://schema\.org/|schema:)?FailedActionStatus")
SIGN_IN_PATH = re.compile(r"/(log[-_]?[io]n|sign[-_]?in|sso|authorize)(\.\w+)?(/|$)", re.IGNORECASE)
SIGN_IN_TITLE = re.compile(r"\b(log ?[io]n|sign[ -]?in|anmeld|connexion)|로그인|ログイン|登录", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Summary:
    """What a page shows, in short."""

    url: str
    content: Any = None
    """Its JSON-LD blocks, or else the start of its main text."""
    headings: str = ""
    asks_password: bool = False
    http_status: int | None = None

    def is_sign_in(self, *, redirected: bool) -> bool:
        """A password box alone is not enough: many pages have one in a corner."""
        at_path = SIGN_IN_PATH.search(urlsplit(self.url).path) is not None
        titled = SIGN_IN_TITLE.search(self.headings) is not None
        if self.asks_password:
            return at_path or titled
        return at_path and (redirected or titled)


def shows_result(call: Call) -> bool:
    """Whether the page itself holds the result, so that `judge` wants its summary."""
    if call.navigation and call.own_navigation:
        return call.navigation.committed and not call.navigating
    return call.answer is not None and call.answer.kind == "handled"


def judge(call: Call, page: Summary | None = None) -> Outcome:
    outcome = _judge(call, page)
    outcome.form = call.values
    return outcome


def _judge(call: Call, page: Summary | None) -> Outcome:
    answer = call.answer
    answered = _answered(answer, call) if answer else None
    if answered and answered.reason == "not_started":
        return answered
    if call.navigation and call.own_navigation:
        if not call.navigating and _took_effect(call):
            return _navigated(call, answered, page)
        if answered is None or (answer and answer.kind == "not_submitted"):
            return _unknown(call.cut or call.stopped or "document_gone")
        answered.notices += ("The call began a navigation that did not finish.",)
    if answered:
        return answered
    if answer and answer.kind == "handled" and not (call.cut or call.stopped):
        return _handled(call, page)
    if why := call.cut or call.stopped:
        return _unknown(why)
    if call.document_gone or answer is None:
        return _unknown("document_gone")
    return _unknown("interrupted" if answer.kind == "interrupted" else "no_response")


def _took_effect(call: Call) -> bool:
    """Whether the call got far enough for its navigation to be its result."""
    kind = call.answer.kind if call.answer else None
    if call.is_form:  # the person may have left by another form of the page
        return call.submitted or kind in ("navigates", "returned")
    return kind != "interrupted" if kind else call.led and bool(call.navigation and call.navigation.committed)


def _unknown(reason: str, cause: str | None = None) -> Outcome:
    return Outcome("unknown", reason, cause=cause or _UNKNOWN[reason], advice=_READ_STATE)


def _answered(answer: Answer, call: Call) -> Outcome | None:
    """The outcome that the answer gives by itself, if it gives one."""
    match answer.kind:
        case "returned":
            return read_result(answer.text)
        case "oversized":
            advice = f"It ran, but its result is past the limit of {MAX_RESULT_CHARS:,} characters."
            return Outcome("ok", "result_too_large", advice=advice)
        case "unreadable":
            advice = "It ran to its end, but returned something that JSON cannot hold."
            return Outcome("ok", "result_unreadable", advice=advice)
        case "threw":
            cause = answer.text or "The tool threw an error whose message is not known."
            return Outcome("failed", "tool_error", cause=cause, advice=CHECK_FIRST)
        case "closed":
            return Outcome("ok", "submitted", answer.text)
        case "stale" | "not_run" if not call.submitted:
            cause = f"The page would not start the tool: {answer.text or 'it keeps changing'}"
            return Outcome("refused", "not_started", cause=cause, advice="Nothing ran. List the tools again.")
        case "not_submitted" if not call.submitted:
            cause = f"The form was not submitted: {answer.text}"
            reason = "cancelled" if call.stopped else "not_submitted"
            return Outcome(
                "refused", reason, cause=cause, advice="Nothing was sent, and the form is as it was."
            )
    return None


def _navigated(call: Call, answered: Outcome | None, page: Summary | None) -> Outcome:
    navigation = call.navigation
    assert navigation is not None
    status = navigation.http_status or (page.http_status if page else None)
    outcome = answered or Outcome("ok", "navigated" if navigation.committed else "submitted")
    if not (answered or call.submitted):
        outcome.advice = "The tool moved to this page and gave no answer. Check that it shows what you meant."
    if page and outcome.output is None:
        outcome.output = page.content
    elif page:
        outcome.content = page.content
    outcome.http_status = status
    if outcome.is_error:
        return outcome
    walled = page and page.is_sign_in(redirected=navigation.redirected)
    if walled and (navigation.redirected or not answered or outcome.content is None):
        return _failed(outcome, "sign_in_required", "The site sent the tab to its sign-in page.", CHECK_FIRST)
    if status and status >= 400:
        return _http_error(outcome, status)
    if call.is_form and (cause := _failed_action(page.content if page else outcome.output)):
        outcome.claimed = True
        return _failed(outcome, "tool_error", cause, CHECK_FIRST)
    if not answered and (doubt := _left_too_soon(call)):
        doubt.output = outcome.output
        return doubt
    if navigation.error or not (status or navigation.committed):
        lost = f"The navigation did not arrive ({navigation.error or 'no response'})."
        if not answered:
            return _unknown("navigation_failed", lost)
        outcome.notices += (lost,)
    return outcome


def _failed_action(blocks: Any) -> str | None:
    """The error of a top-level schema.org Action that failed. Many sites send a rejected form with 200."""
    for block in blocks if isinstance(blocks, list) else ():
        if isinstance(block, dict) and _FAILED_ACTION.fullmatch(str(block.get("actionStatus"))):
            error = block.get("error") or "The page says that the action failed."
            return error if isinstance(error, str) else to_json(error)
    return None


def _left_too_soon(call: Call) -> Outcome | None:
    """With no answer, a page that loads well proves little: the work may have been in a request."""
    if not call.is_form:
        if any((each.writes or each.same_origin) and not each.http_status for each in call.requests.values()):
            return _unknown("document_gone", "The page moved on while the tool was waiting for the site.")
    elif call.answer is None or call.answer.kind == "handled":
        # Writes to other origins just before a page leaves are mostly analytics.
        writes = [each for each in call.requests.values() if each.writes and each.same_origin]
        outcome = _by_statuses(Outcome("ok", "submitted"), writes)
        return outcome if outcome.is_error else None
    return None


def _handled(call: Call, page: Summary | None) -> Outcome:
    """A script took the submission. The site's answers to its requests say how that went."""
    if call.dismissed and not call.requests:
        return _unknown("dialog_dismissed")
    outcome = Outcome("ok", "submitted", page and page.content)
    sent = "" if call.requests else " It made no request."
    shown = " The output is the page as it is now." if page else ""
    outcome.advice = f"The form's script ran and gave no result.{sent}{shown}"
    requests = [request for request in call.requests.values() if request.same_origin]
    requests = [request for request in requests if request.writes] or requests
    requests = requests or [request for request in call.requests.values() if request.writes]
    return _by_statuses(outcome, requests)


def _by_statuses(outcome: Outcome, requests: list[Request]) -> Outcome:
    statuses = [request.http_status for request in requests if request.http_status]
    if not statuses:
        return _unknown("no_response") if requests else outcome
    outcome.http_status = max(statuses)
    if min(statuses) >= 400:
        return _http_error(outcome, outcome.http_status)
    if outcome.http_status >= 400 or any(each.writes and not each.http_status for each in requests):
        mixed = _unknown("no_response", "Some of the form's requests succeeded and some did not.")
        mixed.output, mixed.http_status = outcome.output, outcome.http_status
        return mixed
    return outcome


def _http_error(outcome: Outcome, status: int) -> Outcome:
    if status == 401:
        return _failed(outcome, "sign_in_required", "The site answered HTTP 401.", CHECK_FIRST)
    return _failed(outcome, "http_error", f"The site answered HTTP {status}.", CHECK_FIRST)


def _failed(outcome: Outcome, reason: str, cause: str, advice: str) -> Outcome:
    outcome.status, outcome.reason, outcome.cause, outcome.advice = "failed", reason, cause, advice
    return outcome
