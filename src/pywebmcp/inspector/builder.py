"""Building a tool: a task that the person records, reviews, tries and saves."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pywebmcp.adapters.saving.file import own_file
from pywebmcp.bridge.page import Page
from pywebmcp.bridge.person.destination import tools_in
from pywebmcp.bridge.person.recorder import PersonRecorder
from pywebmcp.bridge.person.steps import Proposal, proposals, proposed_name
from pywebmcp.bridge.saving import SaveRequest, Trial
from pywebmcp.bridge.session import outcome_of
from pywebmcp.core.errors import ConfigError
from pywebmcp.core.origins import OPAQUE, origin_of
from pywebmcp.core.outcome import Outcome
from pywebmcp.core.schema import from_text
from pywebmcp.core.secrets import MASK
from pywebmcp.core.text import inert, shorten
from pywebmcp.core.tools import Json
from pywebmcp.inspector.state import InspectorState
from pywebmcp.inspector.timeline import as_text

_SHOWN_RESULT = 2000


@dataclass(eq=False)
class _Task:
    id: int
    page: Page
    recorder: PersonRecorder
    ended_at: str | None = None
    """The tab's URL when the recording stopped."""
    skip: set[int] = field(default_factory=set)
    added: list[str] = field(default_factory=list)
    """The values that the person made parameters, beside those that were proposed."""
    result: str | None = None
    result_text: str = ""
    picking: asyncio.Task[str | None] | None = None

    @property
    def origin(self) -> str:
        return origin_of(self.recorder.steps[0].recorded.url)

    @property
    def parameters(self) -> dict[str, Proposal]:
        """By a key that the inspector's page uses in place of the value, which may be secret."""
        proposed = {f"step{each.step}": each for each in proposals(self.recorder.steps, self.skip)}
        added = (Proposal("item", value, 0, False, False) for value in self.added)
        return proposed | {f"added{number}": each for number, each in enumerate(added)}


class Builder:
    """There is one task at a time. `answers` is the review form, as `static/builder.js` gathers it."""

    def __init__(self, state: InspectorState) -> None:
        self.changes = 0
        self._state = state
        self._task: _Task | None = None
        self._busy = ""

    @property
    def handlers(self) -> dict[str, Callable[..., Awaitable[object]]]:
        return {
            "record": self._record,
            "stop": self._stop,
            "discard": self._discard,
            "keep_step": self._keep_step,
            "add_parameter": self._add_parameter,
            "pick": self._pick,
            "unpick": self._unpick,
        }

    def shown(self) -> Json | None:
        if not (task := self._task):
            return None
        steps, hide = task.recorder.steps, self._state.browser.context.secrets.hide
        shown: Json = {"id": task.id, "tab": task.page.id, "busy": self._busy}
        is_picking = task.picking and task.recorder.is_picking
        shown["phase"] = "picking" if is_picking else "review" if task.ended_at else "recording"
        shown["steps"] = [
            {
                "text": inert(hide(str(step), task.origin)),
                "kept": not (number in task.skip or step.problem),
                "savable": not step.problem,
            }
            for number, step in enumerate(steps, 1)
        ]
        if not task.ended_at:
            return shown
        kept = [step for number, step in enumerate(steps, 1) if number not in task.skip]
        return shown | {
            "name": proposed_name(kept, [tool.name for tool in task.page.known_tools]),
            "writes": any(step.has_written for step in kept),
            "result": task.result_text,
            "parameters": [
                {"key": key, "name": each.name, "step": each.step, "secret": each.secret}
                | {"value": MASK if each.secret else inert(shorten(each.value, 60))}
                for key, each in task.parameters.items()
            ],
        }

    def _changed(self) -> None:
        self.changes += 1
        self._state.condition.notify()

    @contextmanager
    def _doing(self, work: str) -> Iterator[None]:
        if self._busy:
            raise ConfigError(f"{self._busy} is not over yet. Wait for it.")
        self._busy = work
        self._changed()
        try:
            yield
        finally:
            self._busy = ""
            self._changed()

    def _current(self, *, stopped: bool = True) -> _Task:
        if not self._task or bool(self._task.ended_at) != stopped:
            raise ConfigError(
                "Record a task first, and then stop." if stopped else "Nothing is being recorded."
            )
        return self._task

    async def _record(self, tab: str) -> None:
        page = self._state.browser.page(tab)
        if self._task:
            raise ConfigError("Save or discard the task that you have recorded first.")
        if page.dialog or not page.tab.top or page.tab.top.origin == OPAQUE:
            raise ConfigError("Open the page on which the task begins, and answer its dialog if it has one.")
        with self._doing("Starting"):
            self._task = _Task(self.changes, page, await page.record())
            self._task.recorder.on_change = self._changed

    async def _stop(self) -> None:
        task = self._current(stopped=False)
        with self._doing("Stopping"):
            await self._state.remote(task.page).idle()
            if not (steps := await task.recorder.stop()):
                self._task = None
                raise ConfigError("No step was recorded. A sign-in is no step, so record the task after it.")
            task.skip = {number for number, step in enumerate(steps, 1) if step.problem}
            task.ended_at = task.page.tab.url

    async def _discard(self) -> None:
        with self._doing("Discarding"):
            task, self._task = self._task, None
            if task and task.picking:
                task.picking.cancel()
            if task and not task.ended_at:
                await task.recorder.stop()

    async def _keep_step(self, number: int, kept: bool) -> None:
        task = self._current()
        task.recorder.require_savable(skip := task.skip - {number} if kept else task.skip | {number})
        task.skip = skip
        self._changed()

    async def _add_parameter(self, value: str) -> None:
        task = self._current()
        if value.strip() and value.strip() not in (each.value for each in task.parameters.values()):
            task.added.append(value.strip())
            self._changed()

    async def _pick(self) -> None:
        task = self._current()
        with self._doing("Opening the task's tab"):
            await self._reopen(task)
            self._state.select(task.page)
        if task.picking:
            return
        picking = task.picking = asyncio.create_task(task.recorder.pick_result())
        await asyncio.wait([picking])
        task.result = None if picking.cancelled() else picking.result()
        value = await task.recorder.preview(task.result) if task.result else None
        task.result_text = shorten(as_text(value or "It is empty now."), _SHOWN_RESULT) if task.result else ""
        task.picking = None
        self._changed()

    async def _unpick(self) -> None:
        task = self._current()
        if task.picking:
            task.picking.cancel()
        task.result, task.result_text = None, ""
        self._changed()

    async def _reopen(self, task: _Task) -> None:
        if url := task.recorder.reopen_at:
            task.page = await self._state.browser.open(url)
            earlier, task.recorder = task.recorder, await task.page.record()
            task.recorder.on_change = self._changed
            await task.recorder.take_over(earlier)
            task.ended_at, task.result, task.result_text = task.page.tab.url, None, ""

    async def attempt(self, answers: Json) -> tuple[Outcome, str]:
        """Call the tool in a tab of its own, which leaves the recorded one as the task left it."""
        task, name = self._current(), answers["name"].strip()
        texts = {
            answers["names"][key].strip(): answers["tries"].get(key) or each.value
            for key, each in task.parameters.items()
            if answers["names"].get(key, "").strip()
        }

        async def trial(url: str, parameters: dict[str, Json]) -> Outcome:
            input = {key: from_text(text, parameters[key], {}) for key, text in texts.items()}
            page = await self._state.browser.open(url)
            try:
                await page.tool(name)
                return await self._state.call(page, name, task.origin, input)
            finally:
                await page.close()

        with self._doing("Trying"):
            return await self._build(task, answers, trial), task.origin

    async def save(self, answers: Json) -> tuple[Outcome, str]:
        task, name = self._current(), answers["name"].strip()
        path = _file(answers) or own_file(task.origin)
        if name in tools_in(path, task.origin) and not answers["replace"]:
            raise ConfigError(f"{path} has a tool named {name}. Choose another name, or tick Replace.")
        with self._doing("Saving"):
            outcome = await self._build(task, answers, None)
            self._task = task if outcome.is_error else None
            return outcome, task.origin

    async def _build(self, task: _Task, answers: Json, trial: Trial | None) -> Outcome:
        values = _values(task, answers["names"])
        await self._reopen(task)
        if task.page.tab.url != task.ended_at and not any(step.has_written for step in task.recorder.steps):
            url = self._state.browser.context.secrets.url(str(task.ended_at))
            raise ConfigError(
                f"The task ended on {url}, which has its result. Go back there in {task.page.id}."
            )
        task.recorder.hand_over()
        name, description = answers["name"].strip(), answers["description"]
        request = SaveRequest(name, description, values, task.result, task.skip, _file(answers), trial)
        # The person's press of Save is the approval to keep the tool.
        return await outcome_of(task.page.save(request, lambda _: True))


def _file(answers: Json) -> Path | None:
    try:
        return Path(text).expanduser().absolute() if (text := answers["file"].strip()) else None
    except RuntimeError:
        raise ConfigError(
            "That file is in the home folder of an unknown user. Give its whole path."
        ) from None


def _values(task: _Task, names: dict[str, str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for key, each in task.parameters.items():
        if (name := names.get(key, "").strip()) in values:
            raise ConfigError(f"Two parameters are named {name}. Rename one.")
        if name:
            values[name] = each.value
        elif each.required:
            raise ConfigError(
                f"Step {each.step} has a secret or a file, which is never saved. Give it a name."
            )
    return values
