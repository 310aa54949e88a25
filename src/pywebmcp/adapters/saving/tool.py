"""A recording as a tool: its steps, its parameters and the proof that a call has worked."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from urllib.parse import quote_plus, urlsplit

from pywebmcp.adapters.draft.parameters import parameter
from pywebmcp.adapters.saving.values import Values
from pywebmcp.adapters.yaml_output import literal
from pywebmcp.core.actions import drag_stops, invalid
from pywebmcp.core.form_model import Field, Option
from pywebmcp.core.origins import origin_of
from pywebmcp.core.recording import MAX_STEPS, RecordedStep, RecordedTarget, Recording, Unfinished, Write
from pywebmcp.core.secrets import MASK
from pywebmcp.core.text import shorten, to_json
from pywebmcp.core.tools import Json

_DATES = ("date", "datetime-local", "month", "week")
_TAKES_TEXT = ("type", "insert", "select", "select_text")


@dataclass(slots=True)
class SavedTool:
    origin: str
    steps: list[Json] = field(default_factory=list)
    parameters: dict[str, Json] = field(default_factory=dict)
    wrote: bool = False
    shows_success: bool = False
    """A step waits for the message or the address that followed the write."""
    constants: list[str] = field(default_factory=list)
    """What was typed or chosen, and stays in the file."""
    typed: list[str] = field(default_factory=list)
    """The parameters that go into a text field of one line."""
    has_secret: bool = False
    inherited: Json = field(default_factory=dict)
    """The input of the failed call that this tool repairs."""
    left_out: list[str] = field(default_factory=list)
    """The secret parameters of the first page's address."""
    fixed_in_address: list[str] = field(default_factory=list)
    """The parameters whose values are in that address too, and stay there."""


def saved_tool(
    recording: Recording, name: str, values: Mapping[str, str], skip: Collection[int]
) -> SavedTool:
    """`skip` has the numbers of the actions to leave out, from 1. Raises `Refusal`."""
    if recording.overflowed:
        raise invalid(
            f"The task has more than {MAX_STEPS} actions. Open its page again, and save a shorter one."
        )
    if not recording.steps:
        raise invalid(
            "No action has been ok in this tab since it was opened, signed in or saved. Do the task first."
        )
    if wrong := [number for number in skip if not 1 <= number <= len(recording.steps)]:
        raise invalid(f"There is no action {wrong[0]} to skip. The actions were: {_listed(recording.steps)}.")
    kept = [(number, step) for number, step in enumerate(recording.steps, 1) if number not in skip]
    earlier = recording.unfinished if recording.unfinished and recording.unfinished.name == name else None
    inherited = {key: str(each) for key, each in earlier.input.items() if each != ""} if earlier else {}
    builder = _Builder(Values(inherited | dict(values)), origin_of(recording.steps[0].url))
    builder.add_all(_without_repeats(kept), may_close_notice=not earlier)
    if earlier:
        builder.go_on_from(earlier)
    else:
        builder.start_at(kept[0][1].url)
    if unused := [key for key in builder.values.values if key not in builder.values.used]:
        advice = (
            "Enter it again, as the failed call should have"
            if unused[0] in inherited
            else "Give it as it was used"
        )
        raise invalid(
            f"The value of {unused[0]} is in no step. {advice}. The actions were: {_listed(recording.steps)}."
        )
    for key in values:
        builder.tool.parameters.setdefault(key, {"description": "As the page shows it", "minLength": 1})
    return builder.tool


def first_step(address: str) -> Json:
    """It loads the page afresh, so that nothing is left from earlier work."""
    return {"navigate": address} | ({"reload": True} if "#" in address else {})


def _listed(steps: Sequence[RecordedStep]) -> str:
    def words(step: RecordedStep) -> str:
        place = step.target.places[0] if step.target and step.target.places else {}
        text = MASK if step.secret else "" if step.drop else shorten(step.text, 40)
        named = [place.get("label") or place.get("text"), text]
        return " ".join([step.action, *(to_json(each) for each in named if each)])

    return "; ".join(f"{number} {words(step)}" for number, step in enumerate(steps, 1))


def _without_repeats(steps: list[tuple[int, RecordedStep]]) -> list[tuple[int, RecordedStep]]:
    """Steps scroll by themselves, and of two texts for one field only the second counts."""
    steps = [each for each in steps if each[1].action != "scroll"]

    def is_replaced(step: RecordedStep, by: RecordedStep) -> bool:
        is_same = (step.target, step.frames) == (by.target, by.frames)
        return step.action == by.action == "type" and is_same and not (step.writes or step.used_socket)

    return [
        each
        for each, after in zip(steps, [*steps[1:], None], strict=False)
        if not (after and is_replaced(each[1], after[1]))
    ]


class _Builder:
    def __init__(self, values: Values, origin: str) -> None:
        self.values = values
        self.tool = SavedTool(origin)

    def start_at(self, url: str) -> None:
        """A typed number or a clicked name may be in the address by chance, as 1 is in /orders/1."""
        values, typed = self.values.values, self.values.typed
        by_chance = {name for name in self.values.whole if name not in typed or values[name].isdigit()}
        everywhere, in_address = (
            Values(values),
            Values({key: values[key] for key in values.keys() - by_chance}),
        )
        self.tool.steps.insert(0, first_step(in_address.address(url)))
        everywhere.address(url)
        self.values.used |= in_address.used
        self.tool.left_out, self.tool.fixed_in_address = (
            in_address.left_out,
            sorted(everywhere.used & by_chance),
        )

    def go_on_from(self, earlier: Unfinished) -> None:
        """Put first the steps of a failed call, up to any that the new steps do again."""

        def is_done_again(step: Json) -> bool:
            action = {key: each for key, each in step.items() if key not in ("sends", "timeout")}
            return any(
                ("sends" in step and new.get("sends") == step["sends"])
                or ("sends" in new and action.items() <= new.items())
                for new in self.tool.steps
            )

        kept = list(takewhile(lambda step: not is_done_again(step), earlier.steps))
        self.tool.steps[:0] = kept
        self.tool.wrote |= earlier.wrote
        self.tool.inherited, required = earlier.input, earlier.schema.get("required", ())
        self.values.used |= set(re.findall(r"\$\{?(\w+)", to_json(kept).replace("$$", "")))
        for key, schema in earlier.schema["properties"].items():
            if key in self.values.used:
                self.tool.parameters[key] = schema | ({} if key in required else {"required": False})

    def add_all(self, steps: list[tuple[int, RecordedStep]], *, may_close_notice: bool) -> None:
        if not steps:
            raise invalid("No action is left to save.")
        writing = [step for _, step in steps if step.writes or step.used_socket]
        # A POST is better proof than a socket's message, unless nothing shows that the action caused it.
        writing = [step for step in writing if any(each.certain for each in step.writes)] or writing
        self.tool.wrote |= bool(writing) or any(
            step.may_have_written or step.action == "upload" for _, step in steps
        )
        for (number, step), after in zip(steps, [*(step for _, step in steps[1:]), None], strict=True):
            if step.action == "back" or step.opened_tab or origin_of(step.url) != self.tool.origin:
                raise invalid(
                    f"Action {number} goes back, opens a tab or is on another site. Skip it, or do without."
                )
            if step.action == "upload" and not step.target:
                self._answer_chooser(number, step)
            else:
                self.tool.steps.append(self._step(number, step, after))
            if writing and step is writing[-1]:
                self._prove(step)
            elif step.action in ("click", "press") and (write := self._carrying(step)) and write.certain:
                self._require(write)
            elif after and may_close_notice and self._closes_notice(step):
                self.tool.steps[-1]["optional"] = True

    def _closes_notice(self, step: RecordedStep) -> bool:
        """What a page shows before the task begins, such as a cookie banner, it may show only once."""
        is_first = all(each.get("optional") for each in self.tool.steps[:-1])
        return (
            step.dismissed
            and is_first
            and not (step.frames or self.values.used)
            and "click" in self.tool.steps[-1]
        )

    def _place(self, number: int, target: RecordedTarget) -> Json:
        if not target.places:
            raise invalid(
                f"Nothing tells the element of action {number} from others. Do that step another way."
            )
        return self.values.choose(target.places) | ({"at": target.at} if target.at else {})

    def _step(self, number: int, step: RecordedStep, after: RecordedStep | None) -> Json:
        kind, spec = step.action, self._place(number, step.target) if step.target else {}
        if (
            kind == "click"
            and step.target
            and step.target.checks is not None
            and step.target.control["type"] in ("checkbox", "radio")
            and not (step.text or step.target.at)
        ):
            kind, spec = "check", spec | ({} if step.target.checks else {"value": False})
        elif step.toggled_from and not step.text:  # the same click must never switch it the other way
            spec["css"] = spec.get("css", "") + step.toggled_from
        elif kind == "drag" and step.drop:
            if len(drag_stops(step.text)) > 1:
                raise invalid(f"Action {number} drags along a path, which a step cannot do. Skip it.")
            spec["to"] = self._place(number, step.drop)
        elif kind == "upload":
            spec["value"] = self._file(number, step)
        elif kind in _TAKES_TEXT and (step.text or kind == "type"):
            kind, spec["value"] = "fill" if kind == "type" else kind, self._value(number, step, after)
        elif step.secret:
            raise invalid(
                f"Action {number} pressed a key of a secret, which is never saved. Use type for it."
            )
        elif step.text:
            spec["value"] = literal(step.text)
        frames = [self._place(number, frame) for frame in step.frames]
        return {kind: spec} | ({"frame": frames} if frames else {})

    def _value(self, number: int, step: RecordedStep, after: RecordedStep | None) -> str:
        name = self.values.name_of(step.text)
        if name and step.target and step.action != "select_text":
            self.tool.parameters.setdefault(name, parameter(_field(step.target.control, name), required=True))
            if step.target.control.get("one_line"):
                self.tool.typed.append(name)
        elif name and step.action == "insert":
            self.tool.parameters.setdefault(name, {"description": "The text to type", "minLength": 1})
        if step.secret and name in self.tool.parameters:  # whatever it is named, later values are masked too
            self.tool.parameters[name]["format"] = "password"
        self.tool.has_secret |= step.secret
        self.values.typed.update([name] if name else [])
        if name := name or self._completed(step, after):
            return self.values.template(literal(self.values.values[name]))
        if step.secret:
            raise invalid(
                f"Action {number} typed a secret, which is never saved. Make it a parameter, or skip it."
            )
        template = self.values.template(literal(step.text))
        if rest := "".join(self.values.pieces(step.text)).strip():
            self.tool.constants.append(template if rest != template else step.text)
        return template

    def _completed(self, step: RecordedStep, after: RecordedStep | None) -> str | None:
        """The parameter whose first letters were typed, where the next action picked it from suggestions."""
        picked = to_json(after.target.places) if after and after.target and step.text.strip() else ""
        names = self.values.values.items()
        return next(
            (
                name
                for name, value in names
                if value.lower().startswith(step.text.lower()) and to_json(value) in picked
            ),
            None,
        )

    def _file(self, number: int, step: RecordedStep) -> str:
        for name, value in self.values.values.items():
            if os.path.basename(value) == os.path.basename(step.text):
                self.tool.parameters[name] = {"description": "A local file's whole path"}
                return self.values.use(name)
        raise invalid(
            f"Action {number} uploaded a file. Make its path a parameter, since a tool never names a file."
        )

    def _answer_chooser(self, number: int, step: RecordedStep) -> None:
        """The click that opened the chooser becomes the upload."""
        if "click" not in (last := self.tool.steps[-1]):
            raise invalid(
                f"Action {number} answered a chooser that no click opened. Give upload the ref of a button."
            )
        last["upload"] = last.pop("click") | {"value": self._file(number, step)}

    def _prove(self, step: RecordedStep) -> None:
        """A later call must make the same write, and the page must show success in the same way."""
        if step.writes:
            self._require(self._carrying(step) or max(step.writes, key=lambda each: each.certain))
        if sign := self._message(step) or self._new_address(step):
            self.tool.steps.append({"wait": sign})
            self.tool.shows_success = True

    def _carrying(self, step: RecordedStep) -> Write | None:
        """The step's write that holds a parameter's value."""
        values = self.values.values.values()
        spellings = [each for value in values for each in (value, quote_plus(value), to_json(value)[1:-1])]
        writes = [each for each in step.writes if any(text in each.body + each.url for text in spellings)]
        return max(writes, key=lambda each: each.certain, default=None)

    def _require(self, write: Write) -> None:
        self.tool.steps[-1]["sends"] = f"{write.method} {self.values.request_path(write.url)}"

    def _message(self, step: RecordedStep) -> Json | None:
        words = self.values.fixed_words(each for each in step.messages if MASK not in each)
        return {"text": words} if words else None

    def _new_address(self, step: RecordedStep) -> Json | None:
        old, new = (urlsplit(url).path for url in (step.url, step.url_after))
        left, reached = (
            self.values.request_path(url).rpartition("*")[2] for url in (step.url, step.url_after)
        )
        if len(reached) > 1 and reached not in old:
            return {"url": reached}
        return {"url": left, "absent": True} if len(left) > 1 and left not in new else None


def _field(control: Json, name: str) -> Field:
    options = [Option(value, label, "") for value, label in control.get("options", ())]
    return Field(
        name=name,
        type=str(control.get("type")),
        label=str(control.get("label", "")),
        multiple=control.get("multiple") is True,
        # The first and last day that a page allows mostly move with today.
        limits={} if control.get("type") in _DATES else control.get("limits", {}),
        options=options,
        required=True,
        served=False,
        shown=True,
        filled=False,
        selector="",
        help="",
        autocomplete="",
    )
