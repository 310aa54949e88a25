"""Saving the task that was just done in a tab as a tool."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote_plus

from pywebmcp.adapters.saving import file
from pywebmcp.adapters.saving.tool import SavedTool, first_step, saved_tool
from pywebmcp.adapters.saving.values import Values
from pywebmcp.adapters.yaml_output import to_yaml
from pywebmcp.bridge.actions.recorder import Recorder
from pywebmcp.bridge.adapter_watch import AdapterWatch
from pywebmcp.bridge.approval import Confirm
from pywebmcp.bridge.context import BrowserContext
from pywebmcp.bridge.snapshots import Snapshots
from pywebmcp.browser.tab import Tab
from pywebmcp.core.actions import BAD_REF, SAVE_TOOL, invalid, parse_ref
from pywebmcp.core.errors import ConfigError
from pywebmcp.core.outcome import Outcome, Refusal
from pywebmcp.core.policy import ApprovalRequest
from pywebmcp.core.reasons import Reason
from pywebmcp.core.schema import from_text
from pywebmcp.core.text import shorten, to_json
from pywebmcp.core.tools import Json

MAX_DESCRIPTION = 1000
_UNDECIDED = (Reason.WAITING_FOR_APPROVAL, Reason.CANCELLED)
_ON_TRIAL = "being saved"
_NO_MATCH = "zqxjkv"
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")


Replay = Callable[[str, Json], Awaitable[Outcome]]
"""Calls the tool with that input, in a new tab at that URL."""
Trial = Callable[[str, dict[str, Json]], Awaitable[Outcome]]
"""Gets the task's first URL and the tool's parameters, while every tab has the tool."""


@dataclass(frozen=True, slots=True)
class SaveRequest:
    name: str
    description: str
    values: Mapping[str, object]
    result: str | None
    skip: Collection[int]
    path: Path | None
    trial: Trial | None = None
    """With one, nothing is saved, and the outcome is the trial's."""


def _checked_values(request: SaveRequest) -> dict[str, str]:
    for name in request.name, *request.values:
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise invalid(
                f"{to_json(shorten(str(name), 80))} is no name. Use up to 64 ASCII letters, digits and _."
            )
    if not (isinstance(request.description, str) and 0 < len(request.description.strip()) <= MAX_DESCRIPTION):
        raise invalid(f"Say what the tool does, in up to {MAX_DESCRIPTION:,} characters.")
    values = {name: str(value) for name, value in request.values.items()}
    if empty := [name for name, value in values.items() if not value.strip()]:
        raise invalid(f"The value of {empty[0]} is empty. Give each parameter the value that was just used.")
    if len(set(values.values())) < len(values):
        raise invalid(
            "Two parameters have the same value, so they cannot be told apart. Do the task with others."
        )
    return values


class Saver:
    def __init__(
        self,
        context: BrowserContext,
        tab: Tab,
        snapshots: Snapshots,
        recorder: Recorder,
        adapters: AdapterWatch,
        replay: Replay,
    ) -> None:
        self._context, self._tab, self._snapshots, self._recorder = context, tab, snapshots, recorder
        self._adapters, self._replay = adapters, replay

    async def save(self, request: SaveRequest, confirm: Confirm | None) -> Outcome:
        try:
            return await self._save(request, confirm)
        except ConfigError as error:
            raise Refusal(
                Reason.BAD_CONFIG, str(error), "Nothing was saved. The actions are still recorded."
            ) from None

    async def _save(self, request: SaveRequest, confirm: Confirm | None) -> Outcome:
        name, values, recording = request.name, _checked_values(request), self._recorder.recording
        if not self._context.settings.local_files:
            raise Refusal(
                Reason.DENIED, "A caller over HTTP cannot save a tool.", "Ask the person to write an adapter."
            )
        saved = saved_tool(recording, name, values, request.skip)
        path = request.path or file.own_file(saved.origin)
        await self._snapshots.discovery.catch_up()
        files = self._adapters.adapters.files_with(name, self._tab.url) if self._adapters.adapters else set()
        is_ours = files and files <= {path.resolve(), file.own_file(saved.origin).resolve()}
        if name in self._snapshots.discovery.registry.entries and not is_ours:
            raise invalid(f"The page has a tool named {name} already. Choose another name.")
        writes = saved.wrote or recording.storage != await self._recorder.storage()
        if writes and not saved.shows_success:
            saved.steps += await self._wait_for_value(saved, values)
        result = await self._result_steps(request.result, values) if request.result or not writes else []
        tool: Json = {"description": request.description.strip()} | ({} if writes else {"read_only": True})
        tool |= ({"parameters": saved.parameters} if saved.parameters else {}) | {
            "steps": saved.steps + result
        }
        check_file = file.merged if request.path or files else file.alone
        check_file(saved.origin, name, tool, path)  # a faulty tool or file is refused before any replay
        if request.trial:
            with self._on_trial(saved.origin, name, tool):
                return await request.trial(recording.steps[0].url, saved.parameters)
        if not writes:
            checked = await self._checked_by_replay(name, tool, saved, values, result)
            if isinstance(checked, Outcome):
                return checked
            tool = checked
        notices = [await self._keep(saved.origin, name, tool, request.path, confirm)]
        if saved.left_out:
            names = ", ".join(re.sub(r"\W", "_", each[:30]) for each in saved.left_out[:5])
            notices.append(f"These secrets of the address were left out: {names}.")
        if saved.fixed_in_address:
            notices.append(
                f"The first address also holds the value of {', '.join(saved.fixed_in_address)}. "
                "It will not change there. If it should, edit the first step."
            )
        if saved.constants:
            constants = ", ".join(to_json(shorten(each, 80)) for each in saved.constants)
            notices.append(f"These values stay in the tool as constants: {constants}.")
        recording.restart()
        return Outcome("ok", Reason.SAVED, to_yaml({name: tool}), notices=tuple(notices))

    async def _wait_for_value(self, saved: SavedTool, values: dict[str, str]) -> list[Json]:
        """A page with no message shows success by showing the new value."""
        for name in saved.typed:
            sign: Json = {"text": f"${name}"}
            if name in values and "drift" not in await self._observe("wait", sign, values):
                return [{"wait": sign}]
        return []

    async def _result_steps(self, ref: str | None, values: dict[str, str]) -> list[Json]:
        parsed, top = parse_ref(ref) if ref else None, self._snapshots.top()
        if ref and not (parsed and parsed.letters):
            raise invalid(BAD_REF)
        document, number = self._snapshots.find(parsed) if parsed else (top, 0)
        steps = document is top and await self._snapshots.answer(
            top.fallback("describeResult", number, list(values.values()))
        )
        if not steps:
            raise invalid(
                "That result is in a frame, or cannot be found again. Give the ref of a part around it."
            )
        return list(steps)

    async def _checked_by_replay(
        self, name: str, tool: Json, saved: SavedTool, values: dict[str, str], result: list[Json]
    ) -> Json | Outcome:
        """A search whose address holds all its values becomes one navigation, if that shows the same."""
        shown = await self._extract(result[-1]["extract"])
        input = saved.inherited | {
            key: from_text(text, saved.parameters[key], {}) for key, text in values.items()
        }
        in_address = Values(values)
        address = in_address.address(self._tab.url)
        known = unquote_plus(self._recorder.recording.steps[0].url) + " ".join(saved.constants)
        has_all = values and in_address.used == saved.parameters.keys()
        if has_all and not in_address.has_unknown_values(self._tab.url, known):
            short = tool | {"steps": [first_step(address), *result]}
            outcome = await self._try(saved.origin, name, short, input)
            if outcome.status == "ok" and outcome.output == shown:
                return await self._with_empty(name, short, saved, input, result) | _example(saved, input)
        outcome = await self._try(saved.origin, name, tool, input)
        if outcome.status == "ok":
            return await self._with_empty(name, tool, saved, input, result) | _example(saved, input)
        cause = f"The tool was not saved, since it did not work when it was tried. {outcome.error}"
        advice = "The actions are still recorded. Skip a misstep, or open the page and do the task again."
        return Outcome("failed", Reason.REPLAY_FAILED, cause=cause, advice=advice)

    async def _observe(self, kind: str, spec: Json, values: Mapping[str, str]) -> Json:
        return dict(
            await self._snapshots.answer(self._snapshots.top().fallback("observe", kind, spec, values))
        )

    async def _extract(self, spec: Json) -> object:
        return (await self._observe("extract", spec, {})).get("value")

    async def _with_empty(
        self, name: str, tool: Json, saved: SavedTool, input: Json, result: list[Json]
    ) -> Json:
        """Search for a word that finds nothing, to learn what the page says in place of its rows."""
        rows, steps = result[-1]["extract"], tool["steps"][: -len(result)]
        if not (saved.typed and rows.get("optional")):
            return tool
        nothing, page = {saved.typed[0]: _NO_MATCH}, {"css": "body"}
        outcome = await self._try(
            saved.origin, name, tool | {"steps": [*steps, {"extract": page}]}, input | nothing
        )
        with_rows = str(await self._extract(page))
        lines = str(outcome.output).splitlines() if outcome.status == "ok" else []
        fixed = (Values(nothing).fixed_words([line]) for line in lines)
        words = next((each for each in fixed if each and each.casefold() not in with_rows.casefold()), None)
        if not words:
            return tool
        required = {key: each for key, each in rows.items() if key != "optional"}
        return tool | {"steps": [*steps, {"extract": required | {"empty": {"text": words}}}]}

    def _offer(self, origin: str, name: str, tool: Json, label: str) -> None:
        """Give every tab the tool, with no file."""
        self._adapters.add(
            replace(file.alone(origin, name, tool, file.own_file(origin)), name=label), self._context
        )

    @contextmanager
    def _on_trial(self, origin: str, name: str, tool: Json) -> Iterator[None]:
        self._offer(origin, name, tool, _ON_TRIAL)
        try:
            yield
        finally:
            self._adapters.remove(_ON_TRIAL, self._context)

    async def _try(self, origin: str, name: str, tool: Json, input: Json) -> Outcome:
        with self._on_trial(origin, name, tool):
            return await self._replay(self._recorder.recording.steps[0].url, input)

    async def _keep(
        self, origin: str, name: str, tool: Json, path: Path | None, confirm: Confirm | None
    ) -> str:
        """Write the file. One that later runs load by themselves needs the person's approval."""
        label, kept_in = f"saved as {name} for {origin}", path or file.own_file(origin)
        try:
            if path is None:
                if not self._context.settings.personal:
                    raise ConfigError("This browser does not read the user's folder.")
                await self._context.approvals.require(
                    ApprovalRequest(origin, SAVE_TOOL, {name: tool}, "save"), confirm
                )
            file.write(file.merged(origin, name, tool, kept_in))
        except (Refusal, ConfigError) as error:
            undecided = isinstance(error, Refusal) and error.outcome.reason in _UNDECIDED
            # A tool that the person approved is not replaced.
            if path or undecided or file.has_tool(kept_in, name):
                raise
            self._offer(origin, name, tool, label)
            return f"The tool works until this browser closes. It is not kept for later runs. {error}"
        self._adapters.remove(label, self._context)
        if path is None:
            return f"The tool is kept for later runs, in {kept_in}."
        self._adapters.add(str(path), self._context)
        return f"The tool is saved in {path}. Give that file as an adapter in later runs."


def _example(saved: SavedTool, input: Json) -> Json:
    return {} if saved.has_secret or saved.inherited else {"examples": [{"input": input}]}
