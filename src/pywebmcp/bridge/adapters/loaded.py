"""The adapters of one browser."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from pywebmcp.adapters.loader import (
    Adapter,
    files_in,
    is_trusted,
    load_adapter,
    load_adapters,
    spec_files,
    trust_folder,
    usable,
)
from pywebmcp.adapters.script import runner_source, tool_plan, tool_sources
from pywebmcp.bridge.adapters.call import RUNNER, AdapterCall
from pywebmcp.bridge.calls.pending import ToolCall
from pywebmcp.browser.document import Document
from pywebmcp.browser.scripts import AGENT
from pywebmcp.config.adapter_specs import anchored, is_path, split_spec
from pywebmcp.config.stamps import Stamp, stamp
from pywebmcp.core.errors import ConfigError
from pywebmcp.core.policy import Policy
from pywebmcp.core.registry import Entry
from pywebmcp.core.tools import Json

_File = tuple[Path, str | None]
"""An adapter's path, and the URL that was given for its site."""


class Adapters:
    """Those that were added, those that were named and the user's own, in that order."""

    def __init__(self, specs: Sequence[str], folder: Path | None) -> None:
        self.scripts: list[str] = []
        """What each top document must run."""
        self._sources: list[Adapter | str] = [anchored(spec) for spec in specs]
        self._folder = folder
        self._good: dict[_File, Adapter] = {}
        self._strict = bool(specs)
        """A named file that is faulty from the start is an error."""
        self._stamps: dict[str, Stamp] = {}
        self._problems: dict[tuple[str, Stamp], None] = {}
        self._numbers = count()
        self._ids: dict[str, int] = {}
        """Each tool's id, by all that defines the tool."""
        self._plans: dict[int, Json] = {}
        self._calls: WeakKeyDictionary[ToolCall, dict[int, Json]] = WeakKeyDictionary()

    def add(self, source: Adapter | str) -> None:
        """It takes effect with the next `read`. Raises `ConfigError` if it cannot be used."""
        if isinstance(source, str):
            load_adapters([source := anchored(source)])
            rest = [each for each in self._sources if each != source]
        else:
            name = usable(source).name
            rest = [each for each in self._sources if isinstance(each, str) or each.name != name]
        self._sources = [source, *rest]

    def read(self, policy: Policy, notify: Callable[[str], None]) -> dict[str, Stamp]:
        """Read every file anew. Returns the stamps of the paths whose change calls for another `read`."""
        told, self._problems, self._stamps = self._problems, {}, {}
        last, self._good = self._good, {}
        adapters: list[Adapter] = []
        for source in self._sources:
            if isinstance(source, str):
                adapters += self._load(self._files_of(source), last)
            elif self._is_trusted(source):
                adapters.append(source)
        self._strict = False
        taken = {path.resolve() for path, _ in self._good}
        own = files_in(self._folder) if self._folder else ()
        adapters += self._load([(path, None) for path in own if path.resolve() not in taken], last)
        for problem in self._problems:
            if problem not in told:
                notify(problem[0])
        self._compile(adapters, policy)
        return self._stamps

    def _watch(self, path: Path) -> Stamp:
        return self._stamps.setdefault(str(path), stamp(path))

    def _is_trusted(self, adapter: Adapter) -> bool:
        if adapter.scripts:
            self._watch(trust_folder())
        return is_trusted(adapter)

    def _files_of(self, spec: str) -> list[_File]:
        if is_path(name := split_spec(spec)[0]):
            self._watch(Path(name))
        try:
            paths, url = spec_files(spec)
        except ConfigError as error:
            if self._strict:
                raise
            self._problems[f"An adapter was left out. {error}", None] = None
            return []
        return [(path, url) for path in paths]

    def _load(self, files: Iterable[_File], last: dict[_File, Adapter]) -> Iterable[Adapter]:
        for file in files:
            path, seen = file[0], self._watch(file[0])
            try:
                adapter = load_adapter(*file)
                self._watch_scripts(adapter)
                self._good[file] = usable(adapter)
            except ConfigError as error:
                if self._strict:
                    raise
                self._watch(path.parent)  # a script that it lacks may come
                lead = "An adapter was left out."
                if file in last and self._is_trusted(last[file]):
                    self._good[file], lead = (
                        last[file],
                        "An edited adapter was not taken up, so its last good version stays.",
                    )
                    self._watch_scripts(last[file])
                self._problems[f"{lead} {error}", seen] = None
            if file in self._good:
                yield self._good[file]

    def _watch_scripts(self, adapter: Adapter) -> None:
        if adapter.scripts:
            self._watch(trust_folder())
        for tool in adapter.file.tools.values():
            if tool.script:
                self._watch(adapter.path.parent / tool.script)

    def _compile(self, adapters: list[Adapter], policy: Policy) -> None:
        """A tool that has not changed keeps its id, and so its registration and what was approved for it."""
        known, self._ids, self._plans, scripts = self._ids, {}, {}, {}
        for adapter in adapters:
            for name in adapter.file.tools:
                barred = [
                    origin
                    for origin in adapter.file.origins
                    if not policy.may_open(origin) or policy.rule_for(origin, name) == "deny"
                ]
                plan = tool_plan(adapter, name) | {"barred": barred}
                key = json.dumps([plan, adapter.scripts.get(name)])
                id = self._ids.setdefault(key, known[key] if key in known else next(self._numbers))
                self._plans[id] = plan
                if name in adapter.scripts:
                    scripts[id] = adapter.scripts[name]
        if list(known) != list(self._ids):
            used = {id: plan for plans in self._calls.values() for id, plan in plans.items()}
            retired = {id: plan for id, plan in used.items() if id not in self._plans}
            runner = runner_source(RUNNER, bridge=f"{AGENT}.adapters")
            self.scripts = [runner, *tool_sources(RUNNER, self._plans, scripts, retired)]

    def call_type(self, entry: Entry[Document]) -> Callable[..., ToolCall]:
        """If the site has a tool of the same name, the runner never reports on it, which does no harm."""
        name, origin = entry.registration.tool.name, entry.document.origin
        plans = {
            id: plan
            for id, plan in self._plans.items()
            if plan["definition"]["name"] == name and any(re.search(each, origin) for each in plan["sites"])
        }

        def call(*given: Any, exact: bool) -> ToolCall:
            # An edit of the steps leaves the tool's listing as it was, so only its registration tells.
            made = AdapterCall(*given, plans=plans, exact=True)
            self._calls[made] = plans
            return made

        return call if plans and entry.document.top else ToolCall
