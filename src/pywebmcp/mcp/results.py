"""Replies for a model: our words apart from the page's, and never more than it can take in."""

from __future__ import annotations

import asyncio
import json
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pywebmcp.core.call import new_call_id
from pywebmcp.core.model_output import MAX_OUTPUT, Reply, about, fitting
from pywebmcp.core.model_schema import with_choices_once
from pywebmcp.core.outcome import Outcome, Refusal
from pywebmcp.core.reasons import Reason
from pywebmcp.core.text import inert, shorten, to_json
from pywebmcp.core.tools import Changes, Json, Tool
from pywebmcp.mcp.jmespath_worker import run_filter

MAX_LIST = 12_000
MAX_IMAGES = 10
MAX_IMAGE_CHARS = 5_000_000

_BRIEF_DESCRIPTION = 100
_REMOVED_NAMES = 50
_NO_SCHEMAS = "Schemas are left out: get one with list_page_tools(query=NAME), or search with words."
_KEPT_RESULTS = 20
_KEPT_CHARS = 20_000_000


def describe(tool: Tool, *, brief: bool = False) -> Json:
    shown = tool.as_json() | {"inputSchema": with_choices_once(tool.input_schema)}
    shown["annotations"] = {hint: True for hint, value in shown["annotations"].items() if value}
    if brief:
        shown = {key: shown[key] for key in ("name", "description", "origin", "annotations")}
        shown["name"] = shorten(tool.name, 200)
        shown["description"] = shorten(tool.description, _BRIEF_DESCRIPTION)
    return {key: value for key, value in shown.items() if value}


def _within(tools: Sequence[Tool], limit: int, *, brief: bool) -> list[Json]:
    shown = []
    for tool in tools:
        limit -= len(to_json(described := describe(tool, brief=brief)))
        if limit < 0:
            break
        shown.append(described)
    return shown


def _fitted(tools: Sequence[Tool], limit: int) -> tuple[list[Json], bool]:
    """All the tools with their schemas if that fits, or else as many summaries as do, and which it is."""
    if len(shown := _within(tools, limit, brief=False)) == len(tools):
        return shown, True
    return _within(tools, limit, brief=True), False


def add_tools(reply: Reply, tools: Sequence[Tool], offset: int) -> None:
    shown, whole = _fitted(tools[offset:], MAX_LIST)
    reply.pages["tools"] = shown
    if offset or not whole:
        reply.ours["total_tools"] = len(tools)
    if not whole:
        reply.advise(_NO_SCHEMAS)
    if (end := offset + len(shown)) < len(tools):
        reply.advise(f"Only tools {offset + 1} to {end} are shown: list_page_tools takes offset={end}.")


def add_changes(reply: Reply, changes: Changes | None) -> None:
    if not changes:
        return
    removed = [shorten(name, 200) for name in changes.removed[:_REMOVED_NAMES]]
    parts: Json = {"removed": removed, "more_removed": len(changes.removed) - len(removed)}
    for kind, tools in (("added", changes.added), ("changed", changes.changed)):
        shown, whole = _fitted(tools, MAX_LIST // 2)
        parts |= {kind: shown, f"more_{kind}": len(tools) - len(shown)}
        if not whole:
            reply.advise(_NO_SCHEMAS)
    reply.pages["changes"] = {key: value for key, value in parts.items() if value}


def _encoded(value: object) -> str:
    """JSON from the SDK's encoder, which takes a quarter of the time over a large result."""
    import pydantic_core

    try:
        return pydantic_core.to_json(value).decode()
    except pydantic_core.PydanticSerializationError:  # half of a surrogate pair
        return to_json(value)


def _fits(text: str, *, is_json: bool) -> bool:
    """Whether it stays within the cap once it is escaped for the reply."""
    return len(inert(text)) <= MAX_OUTPUT if is_json else fitting(text, MAX_OUTPUT) == text


@dataclass(frozen=True, slots=True)
class _Kept:
    """Only the text is kept: the decoded value takes several times the memory."""

    text: str
    is_json: bool
    verdict: Json


class Results:
    """Turns outcomes into replies, and keeps the long ones so that the rest can be read."""

    def __init__(self) -> None:
        self._kept: OrderedDict[str, _Kept] = OrderedDict()
        self._filtering = asyncio.Lock()

    def __contains__(self, call_id: str) -> bool:
        return call_id in self._kept

    def reply(self, outcome: Outcome) -> Reply:
        reply = about(outcome)
        reply.images = [image for image in outcome.images if len(image.data) <= MAX_IMAGE_CHARS][:MAX_IMAGES]
        if left_out := len(outcome.images) - len(reply.images):
            reply.advise(f"{left_out} images were too large or too many to send.")
        if outcome.content:
            self.add(reply, output=outcome.output, content=outcome.content)
        elif outcome.output is not None:
            self.add(reply, output=outcome.output)
        add_changes(reply, outcome.changes)
        return reply

    def add(self, reply: Reply, **parts: Any) -> None:
        """Put values in the reply: whole if they fit, and otherwise their start, keeping the rest."""
        value = parts if len(parts) > 1 else next(iter(parts.values()))
        text = value if isinstance(value, str) else _encoded(value)
        if len(text) <= MAX_OUTPUT and _fits(text, is_json=text is not value):
            reply.pages |= parts
        else:
            self._keep(reply, text, text is not value)

    def _keep(self, reply: Reply, text: str, is_json: bool) -> None:
        id = new_call_id()
        verdict: Json = {
            name: reply.ours[name]
            for name in ("status", "reason", "untrustedContentHint")
            if name in reply.ours
        }
        self._kept[id] = _Kept(text, is_json, verdict)
        while len(self._kept) > _KEPT_RESULTS or (
            len(self._kept) > 1 and sum(len(kept.text) for kept in self._kept.values()) > _KEPT_CHARS
        ):
            self._kept.popitem(last=False)
        self._add_part(reply, id, text, 0)

    def _add_part(self, reply: Reply, id: str, text: str, offset: int) -> None:
        part = reply.pages["output_part"] = fitting(text[offset : offset + MAX_OUTPUT], MAX_OUTPUT)
        end = offset + len(part)
        reply.ours["cut"] = {"call_id": id, "from": offset, "to": end, "total": len(text)}
        reply.ours.setdefault("call_id", id)
        if end < len(text):
            reply.advise(
                f'The result is CUT. Get more with resume_call(call_id="{id}", offset={end}), or pick '
                "from it with a JMESPath filter. Do not run the tool again."
            )

    async def read(self, call_id: str, offset: int, filter: str | None) -> Reply:
        kept = self._kept[call_id]
        self._kept.move_to_end(call_id)
        reply = Reply(dict(kept.verdict))
        if filter is None:
            self._add_part(reply, call_id, kept.text, min(offset, len(kept.text)))
            return reply
        if not kept.is_json:
            raise _bad_filter("The result is plain text, which JMESPath cannot filter.")
        try:
            async with self._filtering:
                text, is_json = await run_filter(filter, kept.text)
            if len(text) > MAX_OUTPUT:
                self._keep(reply, text, is_json)
            else:
                self.add(reply, output=json.loads(text) if is_json else text)
        except (ValueError, RecursionError) as error:
            raise _bad_filter(f"The filter failed: {error}") from None
        return reply


def _bad_filter(cause: str) -> Refusal:
    return Refusal(Reason.BAD_FILTER, cause, "Fix the filter, or page by offset. The result is still kept.")
