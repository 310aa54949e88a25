"""The judge: what the events of a finished call amount to.

Every status needs evidence. `ok` needs the tool's own answer, a write that succeeded, or a new page.
`refused` needs proof that no write left the browser, or the site's word that it changed nothing.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from urllib.parse import unquote, urlsplit

from pywebmcp.core.call import CallState, RequestState
from pywebmcp.core.events import Answer, Event, Navigation, Observed
from pywebmcp.core.feedback import Feedback, PageState, Summary, compare, error_in_json, failed_action
from pywebmcp.core.limits import MAX_RESULT_CHARS
from pywebmcp.core.outcome import Outcome
from pywebmcp.core.reasons import Reason
from pywebmcp.core.results import CHECK_FIRST, read_result
from pywebmcp.core.tools import Json

_READ_STATE = "It may or may not have taken effect: read the page's state before calling it again."

_UNKNOWN = {
    Reason.CANCELLED: "The call was cancelled after it began.",
    Reason.TIMEOUT: "The call timed out after it began.",
    Reason.TAB_CLOSED: "The tab closed during the call.",
    Reason.TAB_CRASHED: "The tab crashed during the call.",
    Reason.BROWSER_LOST: "The connection to the browser was lost during the call.",
    Reason.DOCUMENT_GONE: "The tool's page or frame went away during the call.",
    Reason.INTERRUPTED: "The page broke off the call after it began.",
    Reason.DIALOG_DISMISSED: "The form's question was answered with no, and its script then sent nothing.",
    Reason.NO_RESPONSE: "The form was submitted, but no response arrived.",
    Reason.NOTHING_SENT: "The page took the submission, but sent nothing to the site.",
}
_SIGNS_OUT = re.compile(r"(log|sign)[-_]?(out|off)", re.IGNORECASE)
_MAY_END_SESSION = re.compile(r"sign[-_]?up|register|password", re.IGNORECASE)


def judge(events: Iterable[Event]) -> Outcome:
    """The outcome of a tool call, a form call, an action or an adapter's steps."""
    call = CallState.replay(events)
    outcome = _judge(call)
    if "canceled" in call.downloads.values() and not (outcome.is_error or call.has_own_result):
        outcome = _overruled(
            outcome, _failed(Reason.DOWNLOAD_FAILED, "The download failed or was cancelled.")
        )
    if call.began.read_only and outcome.status == "failed":
        outcome = replace(outcome, advice="")
    return replace(outcome, form=call.values) if call.values is not None else outcome


def needs_summary(call: CallState) -> bool:
    """Whether the page holds the call's output, so that `PageRead` should bring its summary."""
    if call.navigation and call.own_navigation:
        return call.navigation.committed
    return call.began.kind == "form" and call.answer is not None and call.answer.kind == "handled"


def needs_state(call: CallState) -> bool:
    """Whether the page's feedback counts, so that `PageRead` should bring its state."""
    if call.observed is None or (call.has_own_result and call.began.kind == "form"):
        return False
    if call.navigation and call.own_navigation and call.navigation.committed:
        return bool(call.navigation.posted_to)
    return not (call.document_lost or call.navigating or call.tab_lost)


def _judge(call: CallState) -> Outcome:
    answer = call.answer
    answered = _answered(answer, call) if answer else None
    if answered and answered.reason == Reason.NOT_STARTED:
        return answered
    if call.began.kind == "action" and call.held_writes and not call.writes():
        return Outcome(
            "refused", Reason.CANCELLED, cause="Its writes were not approved.", advice="Nothing was sent."
        )
    if call.prompt and answered:
        answered = answered.with_notices(f"The tool asked for {call.prompt}, which only a person can answer.")
    elif call.prompt and not (call.navigation or call.writes()):
        return _prompted(call.prompt)
    if call.own_navigation:
        if call.navigation and _took_effect(call, call.navigation):
            return _navigated(call, call.navigation, answered)
        if answered is None or (answer and answer.kind == "not_submitted"):
            return _downloaded(call) or _unknown(call.tab_lost or call.stopped or Reason.DOCUMENT_GONE)
        answered = answered.with_notices("The call began a navigation that did not finish.")
    if answered:
        return _checked(call, answered)
    why = call.tab_lost or call.stopped
    if answer and answer.kind == "handled":
        outcome = _handled(call)
        # A write that has ended decides the status, also where the page never came to rest.
        decided = outcome.http_status and outcome.status != "unknown" and not call.tab_lost
        return _unknown(why) if why and not (decided and _deciding_writes(call)) else outcome
    if (failure := _write_failure(call)) and failure.reason == Reason.SIGN_IN_REQUIRED:
        return failure
    if why:
        return _unknown(why)
    if call.prompt:
        return _prompted(call.prompt)
    if call.document_lost or answer is None:
        return _downloaded(call) or _unknown(Reason.DOCUMENT_GONE)
    return _downloaded(call) or _unknown(
        Reason.INTERRUPTED if answer.kind == "interrupted" else Reason.NO_RESPONSE
    )


def _took_effect(call: CallState, navigation: Navigation) -> bool:
    """Whether the call got far enough for its navigation to be its result."""
    kind = call.answer.kind if call.answer else None
    if call.began.kind == "action":
        return True
    if call.began.kind == "form":  # the person may have left by another form of the page
        return call.submitted or kind in ("navigates", "returned")
    return kind != "interrupted" if kind else call.led and navigation.committed


def _answered(answer: Answer, call: CallState) -> Outcome | None:
    """The outcome that the answer gives by itself, if it gives one."""
    match answer.kind:
        case "returned":
            return read_result(answer.text)
        case "oversized":
            advice = f"It ran, but its result is past the limit of {MAX_RESULT_CHARS:,} characters."
            return Outcome("ok", Reason.RESULT_TOO_LARGE, advice=advice)
        case "unreadable":
            advice = "It ran to its end, but returned something that JSON cannot hold."
            return Outcome("ok", Reason.RESULT_UNREADABLE, advice=advice)
        case "threw":
            return _failed(
                Reason.TOOL_ERROR, answer.text or "The tool threw an error whose message is not known."
            )
        case "closed":
            return Outcome("ok", Reason.SUBMITTED, answer.text)
        case "late" if not (call.submitted or call.writes()):
            return not_started_in_time()
        case "stale" | "not_run" if not (call.submitted or call.writes()):
            cause = f"The page would not start the tool: {answer.text or 'it keeps changing'}"
            return Outcome(
                "refused", Reason.NOT_STARTED, cause=cause, advice="Nothing ran. List the tools again."
            )
        case "not_submitted" if not call.submitted:
            reason = Reason.CANCELLED if call.stopped else Reason.NOT_SUBMITTED
            return _not_submitted(call, reason, f"The form was not submitted: {answer.text}")
    return None


def not_started_in_time() -> Outcome:
    cause = "The page was busy or loading until the call's time was up, so the call did not start."
    return Outcome(
        "refused", Reason.NOT_STARTED, cause=cause, advice="Nothing ran, and nothing will. Try again."
    )


def _not_submitted(call: CallState, reason: Reason, cause: str) -> Outcome:
    if call.used_socket or any(each.is_calls for each in call.writes()):
        return _failed(
            Reason.NOT_SUBMITTED, f"{cause} The page had already sent some of its values to the site."
        )
    return Outcome("refused", reason, cause=cause, advice="Nothing was sent. Remove the cause and try again.")


def _downloaded(call: CallState) -> Outcome | None:
    ended = call.downloads and "began" not in call.downloads.values()
    return Outcome("ok", Reason.DOWNLOADED) if ended and not _write_failure(call) else None


def _checked(call: CallState, answered: Outcome) -> Outcome:
    """A tool's answer stands, unless the site turned its last write away. Many tools never look."""
    if not (call.requests or call.observed):
        return answered
    failure = _write_failure(call)
    if answered.is_error:
        if failure and failure.reason == Reason.SIGN_IN_REQUIRED and answered.status == "failed":
            return replace(answered, reason=failure.reason)
        return answered
    if call.began.read_only:
        return answered
    # Only an adapter's steps are observed here. They report that they were done, not that they worked.
    steps = call.observed is not None and call.began.kind == "script"
    failure = failure or (_rejected_in_place(call) if steps else None)
    if failure is None:
        return answered
    status = failure.http_status or 0
    outage = failure.reason == Reason.SIGN_IN_REQUIRED or status == 403 or status >= 500
    ended_so = any(map(_failure_of, _deciding_writes(call)[-1:]))
    if (outage and ended_so) or (steps and failure.reason != Reason.NO_RESPONSE):
        return _overruled(answered, failure)
    what = f"HTTP {status}" if status else "no answer"
    return answered.with_notices(f"A write of this call got {what} from the site.")


def _navigated(call: CallState, navigation: Navigation, answered: Outcome | None) -> Outcome:
    page = call.result.summary
    status = navigation.http_status or (page.http_status if page else None)
    outcome = answered or Outcome("ok", Reason.NAVIGATED if navigation.committed else Reason.SUBMITTED)
    if call.began.kind == "script" and not answered:
        advice = "The tool moved to this page and gave no answer. Check that it shows what you meant."
        outcome = replace(outcome, advice=advice)
    shown: Json = {"output" if outcome.output is None else "content": page.content} if page else {}
    outcome = replace(outcome, http_status=status, **shown)
    if outcome.is_error:
        return outcome
    if (
        page
        and page.is_sign_in(redirected=navigation.redirected)
        and (wall := _sign_in_page(call, outcome, page.url))
    ):
        return _overruled(outcome, wall)
    if status and status >= 400:
        return _overruled(outcome, _http_error(status))
    if call.began.kind != "script" and (cause := failed_action(page.content if page else outcome.output)):
        return _overruled(replace(outcome, claimed=True), _failed(Reason.TOOL_ERROR, cause))
    if answered:
        outcome = _checked(call, outcome)
    elif doubt := _left_too_soon(call, navigation):
        return _overruled(outcome, doubt)
    elif navigation.posted_to and navigation.committed and call.observed and not call.began.read_only:
        doubt = _page_after_post(call.observed, call.result.state, navigation.redirected, call.step.checks)
        outcome = _overruled(outcome, doubt) if doubt else outcome
    if call.downloads and not navigation.committed:
        return outcome
    if navigation.error or not (status or navigation.committed):
        lost = f"The navigation did not arrive ({navigation.error or 'no response'})."
        if not answered:
            return _unknown(Reason.NAVIGATION_FAILED, lost)
        return outcome.with_notices(lost)
    return outcome


def _sign_in_page(call: CallState, outcome: Outcome, url: str) -> Outcome | None:
    """What it means that the tab is at a sign-in page. A link may be meant to lead there."""
    navigation = call.navigation
    assert navigation is not None
    writes = [navigation.posted_to] if navigation.posted_to else [each.sent.url for each in call.writes()]
    feedback = _feedback(call.observed, call.result.state)
    if feedback.has_form and feedback.errors:  # it was the sign-in form itself
        return _rejected(feedback)
    if writes:
        return _sent_to_sign_in(writes[-1], url, feedback)
    asked_for = call.began.kind == "action" or (call.has_own_result and outcome.content is not None)
    return None if asked_for and not navigation.redirected else _sent_to_sign_in("", url, feedback)


def _sent_to_sign_in(sent_to: str, url: str, feedback: Feedback) -> Outcome | None:
    """Signing out, signing up and changing a password can also lead there when they succeed."""
    path = urlsplit(sent_to).path
    comes_back = len(path) > 1 and path in unquote(urlsplit(url).query)
    if _SIGNS_OUT.search(path):
        return None
    if _MAY_END_SESSION.search(path) and not comes_back:
        cause = "The site showed its sign-in page, and did not say whether it had accepted the request."
        return None if feedback.new_success else _unconfirmed(cause, feedback)
    return _failed(Reason.SIGN_IN_REQUIRED, "The site sent the request to its sign-in page.")


def _left_too_soon(call: CallState, navigation: Navigation) -> Outcome | None:
    """With no answer, a page that loads well proves little: the work may have been in a request."""
    if call.began.kind == "script":
        awaited = [*call.writes(), *(each for each in call.reads() if each.sent.same_origin)]
        if any(each.is_calls and not each.http_status for each in awaited):
            return _unknown(
                Reason.DOCUMENT_GONE, "The page moved on while the tool was waiting for the site."
            )
    # The page may have checked or saved something first, but a form that it then posts is the write.
    return None if navigation.posted_to else _write_failure(call)


def _handled(call: CallState) -> Outcome:
    """The page took the submission or the input. Its requests and its feedback say how that went."""
    summary, feedback = call.result.summary, _feedback(call.observed, call.result.state)
    unshown = summary and feedback.new_text.split("\n")[0] not in str(summary.content)
    writes = _deciding_writes(call)
    # While text is typed, a page may look it up. There a 404 is an answer: the name is free.
    reads = [each for each in call.reads() if not (call.began.types and each.http_status == 404)]
    requests = writes or [each for each in reads if each.is_calls and not each.early]
    outcome = Outcome(
        "ok",
        Reason.SUBMITTED,
        summary and summary.content,
        advice="The form's script gave no result. The output is the page as it is now." if summary else "",
        http_status=max((each.http_status or 0 for each in requests), default=0) or None,
        content=feedback.new_text if unshown else None,
    )
    if writes or call.used_socket:
        doubt = _write_failure(call) or _rejected_in_place(call) or _unanswered_socket(call, feedback)
    else:
        doubt = _read_failure(requests) or _sent_nothing(call, feedback, read=bool(requests))
    if doubt and feedback.new_text and doubt.reason not in (Reason.REJECTED, Reason.UNCONFIRMED):
        doubt = replace(doubt, cause=f"{doubt.cause} The page now shows: {feedback.new_text}")
    return _overruled(outcome, doubt) if doubt else outcome


def _deciding_writes(call: CallState) -> list[RequestState]:
    """The writes whose answers give the status."""
    writes = [each for each in call.writes() if not each.early]
    if call.has_own_result or any(each.sent.certain for each in writes):
        writes = [
            each for each in writes if each.sent.certain or (each.sent.carries_input and not each.repeats)
        ]
    last = {(each.sent.method, each.sent.url, each.sent.body): each for each in writes}

    def is_superseded(request: RequestState) -> bool:
        """A page repeats a write after it has renewed its token, and gives one up for a newer one."""
        comparable = request.sent.body is not None or request.http_status in (401, 403)
        retried = comparable and last[request.sent.method, request.sent.url, request.sent.body] is not request
        given_up = request.ended and request.ended.aborted and request is not writes[-1]
        still_polling = request.repeats and not request.ended and request is not writes[0]
        return bool(retried or given_up or still_polling)

    return [each for each in writes if not is_superseded(each)]


def _write_failure(call: CallState) -> Outcome | None:
    """The worst that became of the call's writes."""
    writes = _deciding_writes(call)
    failures = [*filter(None, map(_failure_of, writes))]
    worst = min(
        failures, key=lambda each: (each.reason != Reason.SIGN_IN_REQUIRED, each.status), default=None
    )
    if worst and len(failures) < len(writes):
        return replace(worst, cause=f"{worst.cause} Another write of this call succeeded.")
    return worst


def _failure_of(request: RequestState) -> Outcome | None:
    status, response = request.http_status, request.response
    if status in request.step.accepts:
        return None
    page = response.page if response else None
    landed = page.summary if page else Summary(request.redirected_to)
    if request.redirected_to and landed.is_sign_in(redirected=True):
        return _sent_to_sign_in(request.sent.url, request.redirected_to, _feedback(request.observed, page))
    if status is None:
        return _unknown(Reason.NO_RESPONSE, "The page sent a request to the site, but no response arrived.")
    if status >= 400:
        return _http_error(status, f" to {request.sent.method} {urlsplit(request.sent.url).path}")
    if response and (error := error_in_json(response.json)):
        return _failed(Reason.REJECTED, f"The site answered with an error: {error}", status)
    if response and response.page and request.observed:
        return _page_after_post(
            request.observed, response.page, bool(request.redirected_to), request.step.checks
        )
    return None


def _read_failure(reads: list[RequestState]) -> Outcome | None:
    reads = [each for each in reads if each.sent.same_origin] or reads
    failures = [_failure_of(each) for each in reads if each.ended and not each.ended.aborted]
    return failures[-1] if failures and all(failures) else None


def _feedback(observed: Observed | None, after: PageState | None) -> Feedback:
    return compare(observed.page, after, observed.form) if observed and after else Feedback()


def _page_after_post(
    observed: Observed, after: PageState | None, redirected: bool, checked: bool
) -> Outcome | None:
    """Many sites reject a POST by showing its form again, with HTTP 200."""
    form, feedback = observed.form, _feedback(observed, after)
    if form and form.searches:
        return None
    if after is None and form and not (redirected or checked):
        return _unconfirmed("The site answered with a page that could not be read.", feedback)
    if feedback.has_form and feedback.errors and not feedback.new_success:
        return _rejected(feedback)
    if checked:
        return None
    if any(mark.prominent and mark.shown for mark in feedback.errors) and not feedback.new_success:
        return _unconfirmed("The site answered with a page that shows an error.", feedback)
    complains = feedback.errors or feedback.sounds_like_error or feedback.repeats_error
    confirmed = feedback.new_success or ((redirected or feedback.success) and not complains)
    if feedback.has_form and not confirmed:
        return _unconfirmed(
            "The site showed the same form again, and did not say that it was saved.", feedback
        )
    return None


def _rejected_in_place(call: CallState) -> Outcome | None:
    """The write was answered well, but the page that stayed says otherwise."""
    form = call.observed.form if call.observed else None
    feedback = _feedback(call.observed, call.result.state)
    same_page = call.result.state is not None and not (call.navigation or call.routed)
    if not same_page or (form and form.searches) or feedback.new_success:
        return None
    if any(mark.prominent or feedback.has_form for mark in feedback.errors):
        return _rejected(feedback)
    if feedback.has_form and feedback.sounds_like_error and not call.step.checks:
        return _unconfirmed("The site answered well, but the page may be showing an error.", feedback)
    return None


def _unanswered_socket(call: CallState, feedback: Feedback) -> Outcome | None:
    """A socket message has no status, so only the page can say that a form which sent one worked."""
    form = call.observed.form if call.observed else None
    if form is None or form.searches or _deciding_writes(call) or feedback.new_success or call.routed:
        return None
    if feedback.sounds_like_error or not (feedback.new_text or not feedback.has_form):
        return _unconfirmed(
            "The page sent the form over a socket, and did not say that it was saved.", feedback
        )
    return None


def _sent_nothing(call: CallState, feedback: Feedback, *, read: bool) -> Outcome | None:
    """Only a form that is not meant to write can work without a write."""
    form = call.observed.form if call.observed else None
    if call.answer and call.answer.text and form is None:
        return _not_submitted(call, Reason.NOT_SUBMITTED, f"The form was not submitted: {call.answer.text}")
    if form is None or _downloaded(call):
        return None
    if call.dismissed:
        return _unknown(Reason.DIALOG_DISMISSED)
    if feedback.errors and not (form.searches and read):
        return _not_submitted(call, Reason.NOT_SUBMITTED, f"The page rejected the form: {_errors(feedback)}")
    if form.should_write:
        return _unknown(Reason.NOTHING_SENT)
    changed = feedback.new_text or not feedback.has_form
    worked = form.searches or call.routed or ((read or changed) and not feedback.sounds_like_error)
    return None if worked else _unknown(Reason.NOTHING_SENT)


def _errors(feedback: Feedback) -> str:
    return " | ".join(dict.fromkeys(mark.text for mark in feedback.errors[:10]))


def _rejected(feedback: Feedback) -> Outcome:
    return _failed(Reason.REJECTED, f"The site did not accept it: {_errors(feedback)}")


def _unconfirmed(cause: str, feedback: Feedback) -> Outcome:
    shown = feedback.new_text or feedback.repeats_error
    return _unknown(Reason.UNCONFIRMED, f"{cause} The page now shows: {shown}" if shown else cause)


def _prompted(what: str) -> Outcome:
    return _unknown(Reason.BROWSER_PROMPT, f"The call waits for {what}, which only a person can answer.")


def _http_error(status: int, request: str = "") -> Outcome:
    return _failed(
        Reason.SIGN_IN_REQUIRED if status == 401 else Reason.HTTP_ERROR,
        f"The site answered HTTP {status}{request}.",
        status,
    )


def _failed(reason: Reason, cause: str, http_status: int | None = None) -> Outcome:
    return Outcome("failed", reason, cause=cause, advice=CHECK_FIRST, http_status=http_status)


def _unknown(reason: Reason, cause: str | None = None) -> Outcome:
    return Outcome("unknown", reason, cause=cause or _UNKNOWN[reason], advice=_READ_STATE)


def _overruled(outcome: Outcome, by: Outcome) -> Outcome:
    """The output of one outcome, with the status of another."""
    status = by.http_status or outcome.http_status
    return replace(
        outcome, status=by.status, reason=by.reason, cause=by.cause, advice=by.advice, http_status=status
    )
