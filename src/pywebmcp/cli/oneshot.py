"""A call from a command whose browser ends with it, so that nothing can be left waiting."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import click

from pywebmcp.cli.show import note
from pywebmcp.core.errors import CallError
from pywebmcp.core.outcome import Dialog, Outcome
from pywebmcp.core.policy import ApprovalRequest
from pywebmcp.core.results import CHECK_FIRST
from pywebmcp.core.text import shorten, to_json
from pywebmcp.core.tools import Json
from pywebmcp.sync import Browser, Page

_CANNOT_WAIT = "This command cannot wait for a person: run it in a terminal, or with --yes."
_MAX_DIALOGS = 20


def ask_in_terminal(request: ApprovalRequest) -> bool | None:
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return None
    note(str(request))
    try:
        return click.confirm("Approve?", err=True)
    except click.Abort:
        return False


def _quoted(dialog: Dialog) -> str:
    return to_json(shorten(dialog.message, 500))


def _settled(step: Callable[[], Outcome]) -> Outcome:
    try:
        return step()
    except CallError as error:
        return error.outcome
    except KeyboardInterrupt:
        return Outcome("unknown", "cancelled", cause="The call was interrupted.", advice=CHECK_FIRST)


def call_to_the_end(browser: Browser, page: Page, tool: str, input: Json) -> Outcome:
    notices: list[str] = []
    for _ in range(_MAX_DIALOGS):  # those that the page opens as it loads
        if not (page.dialog and page.dialog_id):
            break
        notices.append(f"A dialog was dismissed: {_quoted(page.dialog)}")
        _settled(partial(page.resume, page.dialog_id, "dismiss"))
    outcome = _settled(partial(page.call, tool, input))
    while outcome.status == "waiting":
        notices += outcome.notices
        outcome = _carry_on(browser, page, outcome, notices)
    return replace(outcome, call_id=None, url=outcome.url or page.url, notices=(*notices, *outcome.notices))


def _carry_on(browser: Browser, page: Page, waiting: Outcome, notices: list[str]) -> Outcome:
    resume = partial(page.resume, str(waiting.call_id))
    if waiting.reason == "approval_needed" or len(notices) > _MAX_DIALOGS:
        return _give_up(waiting, _settled(partial(resume, "cancel")))
    if waiting.dialog:
        notices.append(f"The page showed a dialog: {_quoted(waiting.dialog)}")
        return _settled(partial(resume, "accept"))
    if waiting.reason != "form":
        return _settled(resume)
    if browser.headless:
        return _settled(partial(resume, wait=0))
    note("The form is filled. Check it and submit it in the browser's window.")
    outcome = _settled(resume)
    return _give_up(outcome, _settled(partial(resume, "cancel"))) if outcome.reason == "form" else outcome


def _give_up(waiting: Outcome, ended: Outcome) -> Outcome:
    if ended.status == "refused":
        cause = "The form was filled but not submitted, because a person must approve it."
        return replace(
            ended, reason="approval_needed", cause=cause, advice=f"Nothing was sent. {_CANNOT_WAIT}"
        )
    if ended.status == "unknown" and waiting.dialog:
        cause = f"The tool began, then asked {_quoted(waiting.dialog)}, and nobody could answer."
        advice = f"The dialog was dismissed and the call cancelled. {CHECK_FIRST} {_CANNOT_WAIT}"
        return replace(ended, reason="dialog_unanswered", cause=cause, advice=advice, dialog=waiting.dialog)
    return ended
