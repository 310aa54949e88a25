"""A call from a command whose browser ends with it, so that nothing can be left waiting."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from threading import Thread
from typing import NoReturn, TypeVar

from pywebmcp.bridge.settings import Options
from pywebmcp.cli.arguments import Pairs, typed
from pywebmcp.cli.options import wants_json
from pywebmcp.cli.show import ask_in_terminal, finish_call, note, reporting
from pywebmcp.core.errors import CallError
from pywebmcp.core.outcome import Dialog, Outcome
from pywebmcp.core.results import CHECK_FIRST
from pywebmcp.core.text import shorten, to_json
from pywebmcp.core.tools import Json
from pywebmcp.sync import Browser, Page, launch

T = TypeVar("T")

_CANNOT_WAIT = "This command cannot wait for a person: run it in a terminal, or with --yes."
_MAX_DIALOGS = 20


def list_tools(url: str, as_json: bool, options: Options) -> Json:
    with reporting(as_json, options, url), launch(**options) as browser:
        errand = new_errand(unwrap(browser.open(url)))
        tools = run(errand.past_dialogs(aio.Page.tools))
        notes = [*_dialog_notes(errand), *browser.take_notices()]
    if tools.diagnosis:
        notes.append(f"No tools ({tools.diagnosis.code}): {tools.diagnosis}")
        if not tools.diagnosis.needs_person:
            notes.append("Without tools, `webmcp read URL` outlines the page.")
    return {"data": [tool.as_json() for tool in tools], "notes": notes, "json": wants_json(as_json, options)}


def read_page(url: str, asked: Json, as_json: bool, options: Options) -> Json:
    with reporting(as_json, options, url), launch(**options) as browser:
        page, notes = browser.open(url), list[str]()
        outcome = past_dialogs(page, partial(_settled, partial(page.read, **asked)), notes)
    reply = {"data": outcome.as_json(), "code": outcome.exit_code, "notes": notes, "start_url": outcome.url}
    return reply | {"json": wants_json(as_json, options)}


def call_tool(
    url: str, tool: str, input: Json, pairs: Pairs, yes: bool, as_json: bool, options: Options
) -> NoReturn:
    confirm = (lambda request: True) if yes else ask_in_terminal
    # The validator loads while this process would only wait for the browser.
    Thread(target=import_module, args=["jsonschema_rs"]).start()
    with reporting(as_json, options, url), launch(confirm=confirm, **options) as browser:
        as_json = wants_json(as_json, options)
        page, notices = browser.open(url), list[str]()
        reply = {"start_url": page.url, "json": as_json}
        if pairs:
            found = past_dialogs(page, lambda: page.tool(tool), notices)
            input |= typed(pairs, found.input_schema if found else {})
        outcome = call_to_the_end(browser, page, tool, input, notices)
        finish_call(reply | {"data": outcome.as_json(), "code": outcome.exit_code})


def _quoted(dialog: Dialog) -> str:
    return to_json(shorten(dialog.message, 500))


def _settled(step: Callable[[], Outcome]) -> Outcome:
    try:
        return step()
    except CallError as error:
        return error.outcome
    except KeyboardInterrupt:
        return Outcome("unknown", "cancelled", cause="The call was interrupted.", advice=CHECK_FIRST)


def _dismiss(page: Page, notices: list[str]) -> None:
    if (dialog := page.dialog) and (id := page.dialog_id):
        notices.append(f"A dialog was dismissed: {_quoted(dialog)}")
        with suppress(CallError):
            page.resume(id, "dismiss")


def past_dialogs(page: Page, read: Callable[[], T], notices: list[str]) -> T:
    """Read from the page, dismissing the dialogs that it opens as it loads."""
    result = read()
    while page.dialog and len(notices) < _MAX_DIALOGS:
        _dismiss(page, notices)
        result = read()
    return result


def call_to_the_end(browser: Browser, page: Page, tool: str, input: Json, notices: list[str]) -> Outcome:
    while (outcome := _settled(partial(page.call, tool, input))).reason == "dialog_open":
        if len(notices) >= _MAX_DIALOGS:
            outcome.advice = "Nothing ran. The page keeps opening dialogs: look at it in a browser."
            break
        _dismiss(page, notices)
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
