"""The background process's browser, kept in step with what each command and the configuration ask for."""

from __future__ import annotations

import asyncio
import os
from dataclasses import fields
from typing import Any

from pywebmcp.bridge.browser import Browser
from pywebmcp.bridge.cursor import Cursor
from pywebmcp.bridge.page_facts import touches
from pywebmcp.bridge.settings import Settings, load_settings
from pywebmcp.cli.background.place import Json, Place
from pywebmcp.cli.background.shells import Intent, Shells
from pywebmcp.core.errors import ConfigError
from pywebmcp.core.text import shorten

_PER_COMMAND = ("timeout", "json")


class Keeper:
    """Made from the first request. What a later one leaves unsaid stays as that one had it."""

    def __init__(self, place: Place, request: Json) -> None:
        self._place = place
        self._options: Json = request["options"]
        self._variables: Json = {k: v for k, v in request["variables"].items() if k != "WEBMCP_JSON"}
        self.browser = Browser(self._load(request))
        how_to_name = (
            f"Add `--tab ID` with the tab that your own `open` printed. {place.command('tabs')} lists them. "
            "With `--session NAME` on every command, an agent has a current tab of its own."
        )
        self._shells = Shells(Cursor(self.browser, f"Run {place.command('open URL')} first.", how_to_name))
        self._touches: set[tuple[str, int]] = set()

    @property
    def busy(self) -> bool:
        return any(page.busy for page in self.browser.pages)

    async def was_touched(self) -> bool:
        """Whether someone has typed or clicked in a page since this was last asked."""
        ours = [page for page in self.browser.pages if not page.tab.attached]  # the person's outlive us
        before, self._touches = (
            self._touches,
            set().union(*await asyncio.gather(*(touches(page.tab) for page in ours))),
        )
        return bool(self._touches - before)

    def settings_for(self, request: Json) -> Settings:
        """Take up changed rules, and refuse what only a new browser could honour."""
        wanted, running = self._load(request), self.browser.settings
        differing = [
            field.name
            for field in fields(Settings)
            if field.name not in (*_PER_COMMAND, "policy")
            and getattr(wanted, field.name) != getattr(running, field.name)
        ] + ["origins"] * (wanted.policy.origins != running.policy.origins)
        if differing:
            raise ConfigError(
                f"The open browser was started with other settings for: {', '.join(differing)}. Nothing "
                f"ran. Undo the change in the options, the variables or {running.config}; or run "
                f"{self._place.command('close')} and open the page again; or open it under another --name."
            )
        if wanted.policy != running.policy:
            self.browser.context.use_policy(wanted.policy)
        return wanted

    def cursor_for(self, request: Json) -> Cursor:
        if request["session"]:
            return self._shells.session(request["session"])
        job, arguments = request["job"], request["arguments"]
        intent: Intent = "other"
        if job == "open_page" or arguments.get("select") is not None:
            intent = "choose"
        elif "tab" in arguments:
            intent = "use" if arguments["tab"] is None else "name"
        return self._shells.cursor(request["pid"], intent)

    def news(self, cursor: Cursor) -> list[str]:
        """What the agent has not heard yet."""
        moved = cursor.leave_closed()
        opened = [f"Tab {page.id} has opened: {shorten(page.url, 300)}" for page in cursor.take_new()]
        if cursor.current and (rivals := ", ".join(page.id for page in cursor.rivals)):
            opened.append(
                f"Tab {cursor.current.id} is current, and another agent may be using {rivals}. "
                "Name your own tab with --tab."
            )
        return [*([moved] if moved else []), *opened, *cursor.take_notices()]

    def _load(self, request: Json) -> Settings:
        for key in [key for key in os.environ if key.startswith("WEBMCP_")]:
            del os.environ[key]
        os.environ.update(self._variables | request["variables"])
        overruled = {"isolated": None} if "profile" in request["options"] else {}
        options: Any = self._options | overruled | request["options"]
        return load_settings(options, lasting=True)
