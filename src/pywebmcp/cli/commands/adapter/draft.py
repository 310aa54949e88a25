"""The work of `webmcp adapter new`."""

from __future__ import annotations

import asyncio
import shlex
from pathlib import Path

import click

from pywebmcp import aio
from pywebmcp.adapters.draft import Draft, draft_adapter
from pywebmcp.bridge.scan import require_arrived, survey_forms
from pywebmcp.bridge.settings import Options
from pywebmcp.cli.daemon.client import request
from pywebmcp.cli.output import note, reporting
from pywebmcp.config.adapter_specs import user_folder
from pywebmcp.core.errors import ConfigError
from pywebmcp.core.form_model import Survey


async def _survey(url: str, options: Options) -> Survey:
    async with aio.launch(**options) as browser:
        page = await browser.open(url)
        for notice in browser.take_notices():
            note(notice)
        await require_arrived(page)
        return await survey_forms(page)


def draft_url(url: str, options: Options) -> Draft:
    with reporting(False, options, url):
        return draft_adapter(asyncio.run(_survey(url, options)))


def draft_open_page(tab: str | None, session: str | None, name: str, options: Options) -> Draft:
    reply = request("draft", {"tab": tab}, name=name, session=session, **options)
    for each in reply.get("notes", ()):
        note(each)
    return Draft(**reply["data"])


def output_path(file_name: str | None, force: bool) -> Path | None:
    output = Path(file_name) if file_name else None
    if output and output.suffix.lower() not in (".yaml", ".yml"):
        raise ConfigError(f"An adapter's file ends in .yaml. Try -o {output.with_suffix('.yaml')}.")
    if output and output.exists() and not force:
        raise ConfigError(f"{output} exists already. Choose another name, or pass --force to replace it.")
    return output


def write_draft(draft: Draft, output: Path | None, force: bool, options: Options | None) -> None:
    """`options` are those of the browser that was started for the draft, and None for the open one."""
    if not output:
        click.echo(draft.text, nl=False)
        return
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        with output.open("w" if force else "x", encoding="utf-8") as file:
            file.write(draft.text)
    except OSError as error:
        raise ConfigError(f"{output} cannot be written: {error.strerror}. Choose another path.") from error
    note(f"Wrote {output}:")
    for name, tool in draft.tools.items():
        kind = "reads" if tool.get("read_only") else "may write, with approval"
        note(f"  {name}({', '.join(tool.get('parameters', ()))}): {kind}")
    for each in draft.left_out:
        note(each)
    if options is None:
        note(f"Read it, then try it. The open browser takes up each adapter in {user_folder()} at once.")
        return
    profile = ["--profile", name] if (name := options.get("profile") or "") else []
    writes = [] if any(each.get("read_only") for each in draft.tools.values()) else ["--writes"]
    command = shlex.join(["webmcp", "adapter", "test", str(output), *profile, *writes])
    note(f"Read it, then try it{', which may change the site' if writes else ''}: {command}")
