"""A call from a command whose browser ends with it, so that nothing can be left waiting."""

from __future__ import annotations

from collections.abc import Coroutine
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

from pywebmcp import aio
from pywebmcp.bridge.errand import Errand, quoted, settled
from pywebmcp.bridge.settings import Options
from pywebmcp.cli.arguments import Pairs, typed
from pywebmcp.cli.options import wants_json
from pywebmcp.cli.show import approver, finish_call, note, reporting
from pywebmcp.core.outcome import Outcome
from pywebmcp.core.reasons import Reason
from pywebmcp.core.results import CHECK_FIRST
from pywebmcp.core.tools import Json
from pywebmcp.sync import launch, run, unwrap

new_errand = partial(
    Errand,
    remedy="This command cannot wait for a person: run it in a terminal, or with --yes.",
    on_form=lambda: note("The form is filled. Check it and submit it in the browser's window."),
)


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
        errand = new_errand(unwrap(browser.open(url)))
        outcome = _unless_interrupted(errand, errand.past_dialogs(lambda page: settled(page.read(**asked))))
    reply = {"data": outcome.as_json(), "code": outcome.exit_code, "start_url": outcome.url}
    return reply | {"notes": _dialog_notes(errand), "json": wants_json(as_json, options)}


def call_tool(
    url: str, tool: str, input: Json, pairs: Pairs, yes: bool, as_json: bool, options: Options
) -> NoReturn:
    with reporting(as_json, options, url), launch(confirm=approver(yes), **options) as browser:
        as_json = wants_json(as_json, options)
        errand = new_errand(unwrap(browser.open(url)))
        reply = {"start_url": errand.page.url, "json": as_json}
        if pairs:
            found = run(errand.past_dialogs(lambda page: page.tool(tool)))
            input |= typed(pairs, found.input_schema if found else {})
        outcome = _unless_interrupted(errand, errand.finish(lambda page: page.call(tool, input)))
        outcome = replace(outcome, notices=(*_dialog_notes(errand), *outcome.notices))
        finish_call(reply | {"data": outcome.as_json(), "code": outcome.exit_code})


def _dialog_notes(errand: Errand) -> list[str]:
    dismissed = [f"A dialog was dismissed: {quoted(dialog)}" for dialog in errand.dismissed]
    return dismissed + [f"The page showed a dialog: {quoted(dialog)}" for dialog in errand.shown]


def _unless_interrupted(errand: Errand, work: Coroutine[Any, Any, Outcome]) -> Outcome:
    try:
        return run(work)
    except KeyboardInterrupt:
        cause = "The call was interrupted."
        return Outcome("unknown", Reason.CANCELLED, cause=cause, advice=CHECK_FIRST, url=errand.page.url)
