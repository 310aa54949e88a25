"""Which tool fits a request: a model's choice, or with no model a ranking by shared words."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pywebmcp.core.schema import properties
from pywebmcp.core.text import inert, shorten, to_json
from pywebmcp.core.tools import Json, Tool
from pywebmcp.inspector.state import summary

if TYPE_CHECKING:
    from pydantic_ai.models import Model

_BEST = 5
_READ = 2000
_IN_NAME = 3
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
# Korean, Chinese and Japanese join words or their endings, so they are compared two characters at a time.
_WORD = re.compile(r"(?=([\u3040-\u9fff\uac00-\ud7a3]{2}))|([^\W_\u3040-\u9fff\uac00-\ud7a3]{3,})")
_EMPTY = frozenset(("and", "are", "can", "for", "from", "that", "the", "this", "what", "with", "you"))


def _words(text: str) -> dict[str, str]:
    """Each word under its singular."""
    found = (pair or word for pair, word in _WORD.findall(_CAMEL.sub(" ", text[:_READ]).casefold()))
    return {word.removesuffix("s"): word for word in found if word not in _EMPTY}


def _rank(request: str, tools: Sequence[Tool]) -> list[tuple[Tool, list[str]]]:
    """Tools with their shared words, the best first. A rare word counts more, and so does one in the name."""
    asked, matches = _words(request), []
    for tool in tools:
        named = _words(f"{tool.name} {tool.title}")
        described = _words(tool.description) | _words(" ".join(properties(tool.input_schema)))
        weights = {word: _IN_NAME * (word in named) + (word in described) for word in asked}
        if shared := {word: weight for word, weight in weights.items() if weight}:
            matches.append((tool, shared))
    users = Counter(word for _, shared in matches for word in shared)
    matches.sort(key=lambda m: -sum(each * math.log(1 + len(tools) / users[w]) for w, each in m[1].items()))
    return [(tool, [asked[word] for word in shared]) for tool, shared in matches]


def by_keywords(request: str, tools: Sequence[Tool]) -> Json:
    choices = [summary(tool) | {"note": ", ".join(words)} for tool, words in _rank(request, tools)[:_BEST]]
    label = "Keyword ranking, not a model's choice. Start with --model to ask one."
    return {"label": label if choices else f"No tool has those words. {label}", "choices": choices}


async def by_model(model: Model, request: str, tools: Sequence[Tool]) -> Json:
    from pywebmcp.agent.offering import offer
    from pywebmcp.agent.step import step

    turn = await step(model, [request], tools)
    choices = [
        summary(call.tool)
        | ({"note": "Its arguments were not JSON."} if call.malformed else {"values": to_json(call.input, 2)})
        for call in turn.calls
        if call.tool
    ]
    said = [f"{model.model_name} chose {'this' if choices else 'no tool of the page'}. Nothing has run."]
    said += [f"It made up the tool {to_json(call.name)}." for call in turn.calls if not call.tool]
    if (seen := len(offer(tools))) < len(tools):
        said.append(f"It was shown only the first {seen} of {len(tools):,} tools.")
    if turn.text:
        said.append(f"It said: {turn.text}")
    return {"label": inert(shorten(" ".join(said), _READ)), "choices": choices}
