"""A conversation in a page's own terms, with no provider in it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pywebmcp.core.model_output import MAX_OUTPUT, about, bounded
from pywebmcp.core.outcome import Outcome
from pywebmcp.core.reasons import Reason
from pywebmcp.core.tools import Json, Tool

if TYPE_CHECKING:
    from pydantic_ai.messages import ModelResponse


@dataclass(frozen=True, slots=True)
class Call:
    """A call that the model wants."""

    id: str
    name: str
    """The page's own name for the tool."""
    input: Json
    tool: Tool | None = None
    """The tool as it was offered, or None if the model made the name up."""
    malformed: bool = False
    """The arguments were cut off or were no JSON object, and `input` is empty."""
    alias: str = ""
    """The name that the model used."""


@dataclass(frozen=True, slots=True)
class Turn:
    """What the model said and wants. With no calls, `text` is its answer."""

    text: str = ""
    calls: tuple[Call, ...] = ()
    response: ModelResponse | None = field(default=None, repr=False, compare=False)
    """As it came, with its usage. Some providers want their reasoning sent back."""


@dataclass(frozen=True, slots=True)
class Result:
    """How a call ended. Every call of a turn needs one before the next step."""

    call: Call
    outcome: Outcome


Message = str | Turn | Result
"""A string is what the person said."""


def for_model(outcome: Outcome) -> str:
    reply = about(outcome)
    reply.ours.pop("call_id", None)
    for key, value in (("output", outcome.output), ("content", outcome.content)):
        if value is not None:
            reply.pages[key] = shown = bounded(value, MAX_OUTPUT)
            if shown is not value:
                reply.advise("The result is CUT. Ask for less, but never repeat a write to see it.")
    if outcome.images:
        reply.advise("The result's images are left out.")
    return reply.text()


def unusable(call: Call) -> Outcome:
    """The refusal of a call that is malformed or names no tool."""
    if call.tool is None:
        return Outcome(
            "refused", Reason.NO_SUCH_TOOL, cause="There is no such tool.", advice="Use one on offer."
        )
    cause = "The arguments are not a JSON object, or were cut off."
    return Outcome(
        "refused", Reason.INVALID_INPUT, cause=cause, advice="Nothing ran. Fix them and call again."
    )
