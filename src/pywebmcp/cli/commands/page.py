"""The commands that use a page. Each sends the daemon one request, or with a URL runs its own browser."""

from __future__ import annotations

import os
from itertools import islice
from typing import Any, get_args

import click

from pywebmcp.cli.arguments import Pairs, read_input, read_pairs, read_stdin
from pywebmcp.cli.commands.completion import tool_names
from pywebmcp.cli.daemon.client import peek, request
from pywebmcp.cli.options import (
    SECONDS,
    Number,
    acting_options,
    browser_options,
    daemon_options,
    tab_option,
    wants_json,
)
from pywebmcp.cli.output import Json, finish, finish_call, note, reporting, show_tools
from pywebmcp.core.actions import ACT_TOOL, ACTIONS, READ_TOOL, SAVE_TOOL, Action, ResumeAction, parse_ref
from pywebmcp.core.text import inert, shorten

_THEN = "pywebmcp.then"


def _without_daemon(common: Json) -> Json:
    """The options of a command that has its own browser. Those that only the daemon honours are refused."""
    daemons = ("tab", "session", "name", "wait")
    for name in daemons:
        if click.get_current_context().get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{name} is for the open browser, and a URL starts another. Drop one.")
    return {key: value for key, value in common.items() if key not in daemons}


def _actions_help() -> str:
    lines = []
    for name, action in ACTIONS.items():
        taken = [(word, each) for word, each in (("REF", action.ref), ("TEXT", action.text)) if each]
        usage = " ".join([name, *(word if each.required else f"[{word}]" for word, each in taken)])
        lines.append(f"{usage:26}{'; '.join(each.meaning for _, each in taken)}".rstrip())
    return "\n".join(["\b", *lines])


@click.command("open")
@click.argument("url")
@click.option("--tab", metavar="ID", help="Open it in this tab, or in a `new` one.")
@click.option(
    "--idle", type=SECONDS, metavar="SECONDS", help="Close after this long unused.  [default: 3600]"
)
@daemon_options
@browser_options
def open_command(url: str, tab: str | None, **common: Any) -> None:
    """Open a page in a browser that stays open.

    It has a window where there is a display, and a profile in which a sign-in holds.

    \b
    webmcp open https://rooms.example/
    webmcp call search_rooms capacity=4
    webmcp close
    """
    finish(request("open_page", {"url": url, "tab": tab}, start=True, **common), _show_page)


def _show_page(page: Json) -> None:
    status = f" (HTTP {page['http_status']})" if (page["http_status"] or 0) >= 400 else ""
    click.echo(inert(f"Tab {page['tab']}: {page['url']}{status}"))
    if session := page.get("session"):
        click.echo(f"Add `--session {session}` to each later command.")
    show_tools(page["tools"])


@click.command("tools")
@click.argument("url", required=False)
@tab_option
@daemon_options
@browser_options
def tools_command(url: str | None, tab: str | None, **common: Any) -> None:
    """List the tools of the open page, or of a URL.

    \b
    webmcp tools
    webmcp tools https://rooms.example/ --json
    """
    if url is None:
        finish(request("tools", {"tab": tab}, **common), show_tools)
    from pywebmcp.cli.oneshot import list_tools

    finish(list_tools(url, **_without_daemon(common)), show_tools)


@click.command("call")
@click.argument("tool", shell_complete=tool_names)
@click.argument("pairs", metavar="[NAME=VALUE]...", nargs=-1, callback=read_pairs)
@click.option(
    "--input", metavar="JSON", callback=read_input, help="The input as an object; - reads standard input."
)
@click.option("--url", metavar="URL", help="Use this page, in a browser that ends with the command.")
@tab_option
@acting_options
@browser_options
def call_command(
    tool: str, pairs: Pairs, input: Json, url: str | None, tab: str | None, **common: Any
) -> None:
    """Call a tool of the open page, or of a URL.

    Values are typed by the tool's schema.

    \b
    webmcp call search_rooms capacity=4
    webmcp call search_rooms capacity=4 --url https://rooms.example/

    \b
    Exit codes: 0 ok, 1 failed, 2 wrong command line, 3 refused (nothing ran),
    4 waiting (resume it), 5 unknown (it may have run), 6 no browser or no page.
    """
    if url is None:
        arguments = {"name": tool, "input": input, "pairs": pairs, "tab": tab}
        finish_call(request("call", arguments, acts=True, **common))
    from pywebmcp.cli.oneshot import call_tool

    call_tool(url, tool, input, pairs, **_without_daemon(common))


@click.command("resume")
@click.argument("call_id")
@click.argument("action", type=click.Choice(get_args(ResumeAction)), default="wait")
@click.option("--text", help="The answer to a prompt, with accept.")
@acting_options
def resume_command(call_id: str, action: str, text: str | None, **common: Any) -> None:
    """Carry on a call that is waiting.

    Wait for it, cancel it, or accept or dismiss its dialog or form. Exit codes are those of `call`.

    \b
    webmcp resume c1-9f2a
    webmcp resume c1-9f2a accept --text Mina
    """
    arguments = {"call_id": call_id, "action": action, "text": text}
    finish_call(request("resume_call", arguments, acts=True, **common))


@click.command("read")
@click.argument("url", required=False)
@click.option("--query", metavar="WORDS", default="", help="Show only the lines with all these words.")
@click.option("--ref", metavar="REF", help="Show only this element's part, or all the text of this editor.")
@click.option("--offset", metavar="LINE", type=Number(int, 0), default=0, help="Start at this line.")
@click.option("--screenshot", type=click.Path(dir_okay=False), help="Save a JPEG instead.")
@tab_option
@daemon_options
@browser_options
def read_command(
    url: str | None,
    query: str,
    ref: str | None,
    offset: int,
    screenshot: str | None,
    tab: str | None,
    **common: Any,
) -> None:
    """Outline the open page, or a URL, where no tool fits.

    \b
    webmcp read
    webmcp read https://rooms.example/ --query "sign in"
    """
    arguments = {"query": query, "ref": ref, "offset": offset, "screenshot": screenshot is not None}
    if url is None:
        reply = request(READ_TOOL, arguments | {"tab": tab}, **common)
    else:
        from pywebmcp.cli.oneshot import read_page

        reply = read_page(url, arguments, **_without_daemon(common))
    if screenshot is not None and (images := reply["data"].pop("images", None)):
        from base64 import b64decode

        try:
            with open(screenshot, "wb") as file:
                file.write(b64decode(images[0]["data"]))
        except OSError as error:
            raise click.UsageError(f"{screenshot} cannot be written: {error.strerror}.") from error
        finish(reply, lambda outcome: note(f"Saved {screenshot}."))
    finish_call(reply)


class _ActCommand(click.Command):
    """Takes out each `--then ACTION [REF] [TEXT]`. Click has no option with a varying number of values."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = {name: each for each in self.get_params(ctx) for name in each.opts if name.startswith("-")}
        steps: list[list[str]] = [[]]
        rest, words, literal = list[str](), iter(args), False
        for word in words:
            option = None if literal else options.get(word.partition("=")[0])
            if word == "--then" and not literal:
                steps.append([])
            elif word == "--" and not literal:
                literal = True
            elif option or (word.startswith("--") and not literal):
                has_value = option and "=" not in word and not getattr(option, "is_flag", False)
                rest += [word, *islice(words, 1 if has_value else 0)]
            else:
                steps[-1].append(word)
        if not all(1 <= len(each) <= 3 for each in steps[1:]):
            raise click.UsageError(
                "After --then comes ACTION [REF] [TEXT]. Put text with spaces in quotes.", ctx
            )
        ctx.meta[_THEN] = steps[1:]
        return super().parse_args(ctx, [*rest, "--", *steps[0]] if steps[0] else rest)


@click.command("act", cls=_ActCommand, epilog=_actions_help())
@click.argument("action", type=click.Choice(list(ACTIONS)))
@click.argument("ref", required=False)
@click.argument("text", required=False)
@tab_option
@acting_options
def act_command(action: str, ref: str | None, text: str | None, tab: str | None, **common: Any) -> None:
    """Click or type in the open page, where no tool fits.

    REF comes from `webmcp read`. For the pointer it may be a position: a12@10,20 is in an element, from its
    top left corner, and 300,200 is in the screenshot. `--then` adds another action. They stop at the first
    that is not ok. For type and insert, a TEXT of - is read from standard input.
    Exit codes are those of `call`.

    \b
    webmcp act type a3 "Mina Kim"
    webmcp act type a3 Mina --then select a4 Seoul --then click a5
    webmcp act press Control+s
    webmcp act drag a7 a9@50%,90%
    webmcp act scroll down
    """
    steps = [_step(action, ref, text), *(_step(*words) for words in click.get_current_context().meta[_THEN])]
    arguments = steps[0] | {"tab": tab} | ({"then": steps[1:]} if steps[1:] else {})
    finish_call(request(ACT_TOOL, arguments, acts=True, **common))


def _step(action: str, ref: str | None = None, text: str | None = None) -> Json:
    """Where an action may go without a ref, a single word that is no ref is its text."""
    takes = ACTIONS.get(action, Action())
    if takes.ref and not takes.ref.required and ref and text is None:
        parsed = parse_ref(ref)
        is_ref = parsed and action != "press" and (takes.points or not parsed.at)
        ref, text = (ref, None) if is_ref else (None, ref)
    if action in ("type", "insert") and text == "-":
        text = read_stdin().replace("\r\n", "\n").rstrip("\r\n")
    if action == "upload" and text:  # the open browser runs in another folder
        text = "\n".join(
            os.path.abspath(os.path.expanduser(line)) for line in text.splitlines() if line.strip()
        )
    return {"action": action, "ref": ref, "text": text}


@click.command("save")
@click.argument("tool")
@click.argument("pairs", metavar="[NAME=VALUE]...", nargs=-1, callback=read_pairs)
@click.option("--description", required=True, metavar="TEXT", help="What the tool does.")
@click.option("--result", metavar="REF", help="The part of the page that the tool returns.")
@click.option("--skip", metavar="NUMBER", type=Number(int, 1), multiple=True, help="Leave out this action.")
@click.option("-o", "--output", type=click.Path(dir_okay=False), help="Add the tool to this adapter file.")
@tab_option
@acting_options
def save_command(
    tool: str,
    pairs: Pairs,
    description: str,
    result: str | None,
    skip: tuple[int, ...],
    output: str | None,
    tab: str | None,
    **common: Any,
) -> None:
    """Save the task that you have just done as a tool.

    Its steps are the actions since `webmcp open`. Each NAME=VALUE makes a parameter of a value that you used.
    The tool works at once. With no file, the person is asked whether to keep it for later runs.

    \b
    webmcp save create_issue title="Printer jams" --description "Open an issue." -o git.yaml
    """
    values = {name: "\n".join(texts) for name, texts in pairs.items()}
    arguments = {"name": tool, "description": description, "values": values, "result": result, "skip": skip}
    arguments |= {"path": output and os.path.abspath(output), "tab": tab}
    finish_call(request(SAVE_TOOL, arguments, acts=True, **common))


@click.command("tabs")
@click.argument("tab", required=False)
@daemon_options
@browser_options
def tabs_command(tab: str | None, **common: Any) -> None:
    """List the open browser's tabs, or select one.

    A star marks the current tab. With --connect, your own tabs are listed too.

    \b
    webmcp tabs
    webmcp tabs t2
    webmcp tabs --connect auto
    """
    finish(request("tabs", {"select": tab}, start=bool(common["connect"]), **common), _show_tabs)


def _show_tabs(tabs: list[Json]) -> None:
    for tab in tabs:
        whose = "  (the person's)" if tab["persons"] else ""
        click.echo(inert(f"{'*' if tab['current'] else ' '} {tab['tab']}  {shorten(tab['url'], 300)}{whose}"))
    if not tabs:
        note("No tab is open.")


@click.command("close")
@click.option("--tab", metavar="ID", help="Close only this tab.")
@daemon_options
def close_command(tab: str | None, session: str | None, name: str, as_json: bool) -> None:
    """Close the open browser, or one tab.

    Calls that are not over are cancelled. Your own browser and tabs are only let go of.
    With --session, only that session's tabs close, and the browser ends if no other tab is open.

    \b
    webmcp close
    webmcp close --tab t2
    """
    if tab is not None:
        reply = request("close_tab", {"tab": tab}, name=name, session=session, as_json=as_json)
    elif session is not None:
        with reporting(as_json, {}):
            answer = peek(name, "close_session", session)
        reply = answer or {"data": {"status": "ok", "closed": False}, "notes": ["No browser was open."]}
        reply["json"] = wants_json(as_json, {}, lenient=True)
    else:
        with reporting(as_json, {}):
            answer = peek(name, "close")
        closed = answer is not None
        reply = {"data": {"status": "ok", "closed": closed}, "json": wants_json(as_json, {}, lenient=True)}
        said = "Let go of the browser." if answer and answer.get("attached") else "Closed the browser."
        reply["notes"] = [said if closed else "No browser was open."]
    finish(reply, lambda data: None)
