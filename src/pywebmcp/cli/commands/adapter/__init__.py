"""`webmcp adapter`. Each subcommand imports what it needs when it runs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Unpack

import click

from pywebmcp.cli.options import browser_options, json_option, name_option, session_option, tab_option

if TYPE_CHECKING:
    from pywebmcp.bridge.settings import Options


@click.group("adapter")
def command() -> None:
    """Add tools to a site that has none.

    An ADAPTER is a file, a folder or the name of a shipped one, with =URL to say where its site is.
    """


@command.command("schema")
def schema() -> None:
    """Print the JSON Schema of adapter files, for editors."""
    from pywebmcp.adapters.format import json_schema

    click.echo(json_schema(), nl=False)


@command.command("new")
@click.argument("url", required=False)
@click.option("-o", "--output", type=click.Path(dir_okay=False), help="The file to write.  [default: print]")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@tab_option
@session_option
@name_option
@browser_options
def new(
    url: str | None,
    output: str | None,
    force: bool,
    tab: str | None,
    session: str | None,
    name: str,
    **options: Unpack[Options],
) -> None:
    """Draft an adapter from the forms of the open page, or of a URL. Nothing is submitted.

    \b
    webmcp adapter new -o library.yaml
    webmcp adapter new https://library.example/ -o library.yaml
    """
    from pywebmcp.cli.commands.adapter.draft import draft_open_page, draft_url, output_path, write_draft

    for each in ("tab", "session", "name") if url else ():
        if click.get_current_context().get_parameter_source(each) is click.core.ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{each} is for the open browser, and a URL starts another. Drop one.")
    path = output_path(output, force)
    draft = draft_url(url, options) if url else draft_open_page(tab, session, name, options)
    write_draft(draft, path, force, options if url else None)


@command.command("export")
@click.argument("specs", metavar="ADAPTER...", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="FOLDER", help="New, empty or an earlier export.")
@click.option("--skip", multiple=True, metavar="TOOL", help="Leave a tool out. Repeatable.")
def export(specs: tuple[str, ...], output: str, skip: tuple[str, ...]) -> None:
    """Write a browser extension that adds the tools with no bridge.

    \b
    webmcp adapter export datasette=https://data.example/ -o my-tools
    """
    from pathlib import Path

    from pywebmcp.adapters import extension
    from pywebmcp.adapters.loader import load_spec

    folder = Path(output).expanduser().absolute()
    adapters = extension.export([adapter for spec in specs for adapter in load_spec(spec)], folder, skip)
    for adapter in adapters:
        click.echo(f"{', '.join(extension.hosts(adapter))}: {', '.join(adapter.file.tools)}")
    tools = [each for adapter in adapters for each in adapter.file.tools.items()]
    if consequential := [name for name, tool in tools if tool.is_consequential]:
        click.echo(
            f"The extension asks for your approval, in the page, of each call of: {', '.join(consequential)}"
        )
    click.echo(f"Open chrome://extensions, turn on Developer mode, and choose Load unpacked: {folder}")


@command.command("list")
@click.argument("url", required=False)
@click.option("--adapter", metavar="PATH[=URL]", multiple=True, help="Include this adapter. Repeatable.")
@click.option("--config", metavar="FILE", help="Read this configuration file.")
@json_option
def list_(url: str | None, adapter: tuple[str, ...], config: str | None, as_json: bool) -> None:
    """List adapters' tools, or those that a URL would get. No browser is started."""
    from pywebmcp.adapters.loader import list_tools
    from pywebmcp.bridge.settings import load_settings
    from pywebmcp.cli.output import finish, table
    from pywebmcp.core.origins import web_url

    def show(tools: list[dict[str, Any]]) -> None:
        rows = [[each["adapter"], each["name"], "\n".join(each["match"]), each["state"]] for each in tools]
        if rows:
            table(["Adapter", "Tool", "Pages", "State"], rows)

    settings, notes = load_settings({"adapter": adapter or None, "config": config}), list[str]()
    if not (tools := list_tools(settings.adapter, url and web_url(url), notes.append)):
        notes.append("No adapter matches. Draft one with `webmcp adapter new URL -o FILE`.")
    finish({"data": tools, "notes": notes, "json": as_json or settings.json}, show)


@command.command("test")
@click.argument("adapters", metavar="ADAPTER...", nargs=-1)
@click.option("--writes", is_flag=True, help="Also run, and approve, tools that write.")
@json_option
@browser_options
def test(adapters: tuple[str, ...], writes: bool, as_json: bool, **options: Unpack[Options]) -> None:
    """Run adapters' examples against the live site. Exits with 1 if one fails, or if none ran."""
    from pywebmcp.bridge.settings import load_settings
    from pywebmcp.cli.commands.adapter.examples import run_examples
    from pywebmcp.cli.output import finish
    from pywebmcp.core.text import inert

    settings = load_settings(options)
    if not (specs := adapters or settings.adapter):
        raise click.UsageError("Name an adapter, like `webmcp adapter test library.yaml`.")
    as_json, rows = as_json or settings.json, []
    for row in run_examples(specs, writes, options):
        rows.append(row)
        if not as_json:
            which = f" example {row['example']}" if "example" in row else ""
            why = f": {row['why']}" if row["why"] else ""
            click.echo(inert(f"{row['result']:8}{row['adapter']} {row['tool']}{which}{why}"))
    counts = {kind: sum(row["result"] == kind for row in rows) for kind in ("passed", "failed", "skipped")}
    summary = ", ".join(f"{count} {kind}" for kind, count in counts.items())
    code = 1 if counts["failed"] or not counts["passed"] else 0
    notes = [] if counts["failed"] or counts["passed"] else ["Nothing was tested. Add examples to the tools."]
    finish({"data": rows, "json": as_json, "code": code, "notes": notes}, lambda rows: click.echo(summary))


@command.command("trust")
@click.argument("adapter")
@click.option("--revoke", is_flag=True, help="End the trust.")
@click.option("--yes", is_flag=True, help="Do not ask: you have read the code.")
def trust(adapter: str, revoke: bool, yes: bool) -> None:
    """Let an adapter's JavaScript run, for exactly its present content."""
    from pywebmcp.adapters.loader import load_spec, set_trust
    from pywebmcp.cli.output import ask_in_terminal, note

    for each in load_spec(adapter):
        if not each.scripts:
            note(f"{each.path} has no scripts, so it needs no trust.")
            continue
        code = "\n".join(f"--- {tool} ---\n{text}" for tool, text in each.scripts.items())
        pages = ", ".join(pattern.text for pattern in each.patterns) or "the site that you give it"
        if not (revoke or yes or ask_in_terminal(f"{code}\n---\nThis code will act as you on {pages}.")):
            note(f"{each.path} was not trusted. The person must approve it in a terminal, or pass --yes.")
            raise SystemExit(3)
        set_trust(each, trusted=not revoke)
        note(f"{each.path} is {'no longer trusted' if revoke else 'trusted until its content changes'}.")
