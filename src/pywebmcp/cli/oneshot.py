"""The commands for a URL. Their browser ends with them, so no call can be left waiting."""

from __future__ import annotations

from collections.abc import Coroutine
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn, Unpack

from pywebmcp import aio
from pywebmcp.bridge.session import Session, SessionAdvice, outcome_of, quoted
from pywebmcp.bridge.settings import Options
from pywebmcp.cli.arguments import Pairs, typed
from pywebmcp.cli.options import wants_json
from pywebmcp.cli.output import approver, finish_call, note, reporting
from pywebmcp.core.outcome import Outcome
from pywebmcp.core.reasons import Reason
from pywebmcp.core.results import CHECK_FIRST
from pywebmcp.core.tools import Json
from pywebmcp.sync import launch, run, unwrap

new_session = partial(
    Session,
    advice=SessionAdvice(
        how_to_approve="This command cannot wait for a person: run it in a terminal, or with --yes."
    ),
    on_form=lambda: note("The form is filled. Check it and submit it in the browser's window."),
)


def list_tools(url: str, as_json: bool, **options: Unpack[Options]) -> Json:
    with reporting(as_json, options, url), launch(**options) as browser:
        session = new_session(unwrap(browser.open(url)))
        tools = run(session.past_dialogs(aio.Page.tools))
        notes = [*_dialog_notes(session), *browser.take_notices()]
    if tools.diagnosis:
        notes.append(f"No tools ({tools.diagnosis.code}): {tools.diagnosis}")
        if not tools.diagnosis.needs_person:
            notes.append("Without tools, `webmcp read URL` outlines the page.")
    return {"data": [tool.as_json() for tool in tools], "notes": notes, "json": wants_json(as_json, options)}


def read_page(url: str, arguments: Json, as_json: bool, **options: Unpack[Options]) -> Json:
    with reporting(as_json, options, url), launch(**options) as browser:
        session = new_session(unwrap(browser.open(url)))
        outcome = _unless_interrupted(
            session, session.past_dialogs(lambda page: outcome_of(page.read(**arguments)))
        )
    reply = {"data": outcome.as_json(), "code": outcome.exit_code, "start_url": outcome.url}
    return reply | {"notes": _dialog_notes(session), "json": wants_json(as_json, options)}


def call_tool(
    url: str, tool: str, input: Json, pairs: Pairs, yes: bool, as_json: bool, **options: Unpack[Options]
) -> NoReturn:
    with reporting(as_json, options, url), launch(confirm=approver(yes, options), **options) as browser:
        as_json = wants_json(as_json, options)
        session = new_session(unwrap(browser.open(url)))
        reply = {"start_url": session.page(None).url, "json": as_json}
        if pairs:
            found = run(session.past_dialogs(lambda page: page.tool(tool)))
            input |= typed(pairs, found.input_schema if found else {})
        outcome = _unless_interrupted(session, session.complete(lambda page: page.call(tool, input)))
        outcome = replace(outcome, notices=(*_dialog_notes(session), *outcome.notices))
        finish_call(reply | {"data": outcome.as_json(), "code": outcome.exit_code})


def _dialog_notes(session: Session) -> list[str]:
    dismissed = [f"A dialog was dismissed: {quoted(dialog)}" for dialog in session.take_dismissed()]
    return dismissed + [f"The page showed a dialog: {quoted(dialog)}" for dialog in session.shown_dialogs]


def _unless_interrupted(session: Session, work: Coroutine[Any, Any, Outcome]) -> Outcome:
    try:
        return run(work)
    except KeyboardInterrupt:
        cause = "The call was interrupted."
        return Outcome(
            "unknown", Reason.CANCELLED, cause=cause, advice=CHECK_FIRST, url=session.page(None).url
        )
