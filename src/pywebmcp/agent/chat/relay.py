"""One step for the chat panel: what it sends, and what it gets back."""

from __future__ import annotations

from typing import Literal
from uuid import uuid4

from pydantic import BaseModel, Field

from pywebmcp.agent.messages import Call, Message, Result, Turn, unusable
from pywebmcp.core.outcome import Outcome, Refusal
from pywebmcp.core.reasons import Reason
from pywebmcp.core.results import CHECK_FIRST, read_result
from pywebmcp.core.schema import encode_input
from pywebmcp.core.tools import Json, Tool


class _Result(BaseModel):
    status: Literal["ok", "failed", "refused", "unknown"]
    text: str

    def outcome(self) -> Outcome:
        if self.status == "ok":
            return read_result(self.text)
        advice = "Nothing ran." if self.status == "refused" else CHECK_FIRST
        return Outcome(self.status, Reason.TOOL_ERROR, cause=self.text, advice=advice)


class _Call(BaseModel):
    id: str = Field(max_length=500)
    name: str = Field(max_length=500)
    input: Json
    result: _Result


class _Message(BaseModel):
    role: Literal["user", "assistant"]
    text: str
    calls: list[_Call] = []


class _Tool(BaseModel):
    name: str = Field(min_length=1, max_length=200)
    description: str = ""
    input_schema: Json | None = Field(default=None, alias="schema")


class ChatRequest(BaseModel):
    """What the panel sends. It is only text, so a browser can name no model, system prompt or file."""

    messages: list[_Message] = Field(min_length=1, max_length=200)
    tools: list[_Tool] = Field(max_length=120)
    unsent: int = Field(default=0, ge=0, le=1_000_000)
    """How many more tools the page has."""
    owner: str = ""
    """Whose conversation it is, as the endpoint last named them."""
    markdown: bool = False
    """Whether the caller can show it."""

    def offered(self) -> list[Tool]:
        return [Tool(tool.name, tool.description, "", tool.input_schema or {}) for tool in self.tools]

    def history(self) -> list[Message]:
        history: list[Message] = []
        for message in self.messages:
            if message.role == "user":
                history.append(message.text)
                continue
            results = [Result(Call(c.id, c.name, c.input), c.result.outcome()) for c in message.calls]
            history += [Turn(message.text, tuple(each.call for each in results)), *results]
        return history


def for_panel(turn: Turn) -> Json:
    """The panel marks a cut itself, in the person's language."""
    calls = [_for_panel(call) for call in turn.calls]
    if len({call["id"] for call in calls}) < len(calls):  # some servers stream them all under one id
        calls = [call | {"id": f"call_{uuid4().hex}"} for call in calls]
    if turn.response and turn.response.finish_reason == "length" and not calls:
        return {"text": turn.response.text, "calls": [], "cut": True}
    return {"text": turn.text, "calls": calls}


def _for_panel(call: Call) -> Json:
    """A call that cannot run comes with its result."""
    shown: Json = {"id": call.id, "name": call.name[:200], "input": {}}
    try:
        encode_input(call.input)
    except Refusal as refusal:
        return shown | {"result": {"status": "refused", "text": refusal.outcome.error}}
    if call.malformed or not call.tool:
        shown["result"] = {"status": "refused", "text": unusable(call).error}
    return shown | {"input": call.input}
