"""`webmcp ask`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

import click

from pywebmcp.cli.options import Number, browser_options, json_option, model_options, wants_json, yes_option
from pywebmcp.cli.output import approver, finish, note, reporting
from pywebmcp.core.filenames import about_download
from pywebmcp.core.reasons import Reason
from pywebmcp.core.text import inert, shorten, to_json

if TYPE_CHECKING:
    from pywebmcp.agent.messages import Call, Result, Turn
    from pywebmcp.bridge.settings import Options


def _show(event: Turn | Call | Result) -> None:
    from pywebmcp.agent.messages import Call, Result

    if isinstance(event, Call):
        line = f"> {shorten(event.name, 130)} {shorten(to_json(event.input), 500)}"
    elif isinstance(event, Result):
        outcome = event.outcome
        output = outcome.content if outcome.output is None else outcome.output
        detail = outcome.error or shorten("" if output is None else to_json(output), 200)
        line = f"  {outcome.status} {shorten(' '.join([detail, *outcome.notices]), 700)}"
        line = " ".join([line.rstrip(), *(about_download(each.as_json()) for each in outcome.downloads)])
    else:
        line = event.text and f"Model: {event.text}"
    if line:
        note(line.replace("\n", " ").rstrip())  # one line each, so that no text can pass for a step


@click.command("ask")
@click.argument("text")
@click.option("--url", metavar="URL", required=True, help="The page to start on.")
@model_options
@click.option(
    "--max-steps",
    type=Number(int, 1, 1000),
    metavar="N",
    default=20,
    show_default=True,
    help="Stop after this many calls.",
)
@click.option(
    "--fallback/--no-fallback",
    default=True,
    help="Let the model read, click and type where no tool fits.  [default: fallback]",
)
@yes_option
@json_option
@browser_options
def command(
    text: str,
    url: str,
    model: str | None,
    base_url: str | None,
    max_steps: int,
    fallback: bool,
    yes: bool,
    as_json: bool,
    **options: Unpack[Options],
) -> None:
    """Let a model do something on a page.

    Steps go to standard error, and the answer to standard output.

    \b
    webmcp ask "Find a room for four" --url https://rooms.example/ --model openai:gpt-5

    \b
    Exit codes: 0 answered, 1 model error or step limit, 2 wrong command line,
    3 a step needed approval and nobody could be asked, 6 no browser or no page.
    """
    if not text.strip():
        raise click.UsageError('TEXT is empty. Say what to do, like "Find a room for four".')
    from pywebmcp import sync
    from pywebmcp.agent.models import resolve_model

    with reporting(as_json, options, url):
        resolved = resolve_model(model, base_url)
        from pywebmcp.agent.loop import ask

        with sync.launch(confirm=approver(yes, options), **options) as browser:
            page = sync.unwrap(browser.open(url))
            run = sync.run(ask(page, text, resolved, max_steps=max_steps, fallback=fallback, watch=_show))
    steps = [
        {"tool": each.call.name, "input": each.call.input, "outcome": each.outcome.as_json()}
        for each in run.steps
    ]
    code, notes = 0, []
    if run.answer is None:
        code, notes = 1, [f"Stopped after {max_steps} steps, which stay done. Allow more with --max-steps."]
    elif any(each.outcome.reason in (Reason.APPROVAL_NEEDED, Reason.DIALOG_UNANSWERED) for each in run.steps):
        code, notes = 3, ["A step needed approval. Run this in a terminal, or with --yes."]
    elif not run.answer.strip():
        notes = ["The model ended without a word."]
    elif base_url and not run.steps:
        notes = ["The model called no tool. If it should have, check that its chat template lists tools."]
    reply = {"data": {"answer": run.answer, "steps": steps}, "code": code, "notes": notes}
    finish(reply | {"json": wants_json(as_json, options)}, lambda _: click.echo(inert(run.answer or "")))
