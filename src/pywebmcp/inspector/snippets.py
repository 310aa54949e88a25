"""One call, written out so that it runs elsewhere."""

from __future__ import annotations

import shlex
from pprint import pformat

from pywebmcp.bridge.settings import Settings
from pywebmcp.core.text import inert, shorten, to_json
from pywebmcp.core.tools import Json, Tool
from pywebmcp.evals.matching import type_of
from pywebmcp.inspector.timeline import MAX_TEXT, as_text, beginning

_PYTHON = """\
import pywebmcp


def ask(request):
    return input(f"{{request}} [y/N] ") == "y"


with pywebmcp.launch(confirm=ask{options}) as browser:
    page = browser.open({url!r})
    outcome = page.call({name!r}, {input})
    while outcome.status == "waiting":
        outcome = page.resume(outcome.call_id, "accept")
    print(outcome.output)
"""


def _options(settings: Settings) -> Json:
    """Those that decide which tools a page has."""
    given: Json = {
        "profile": settings.profile,
        "adapter": list(settings.adapter),
        "debugging": settings.debugging,
    }
    given["storage_state"] = settings.storage_state and str(settings.storage_state.path)
    return {key: each for key, each in given.items() if each} | ({} if settings.native else {"native": False})


def as_python(settings: Settings, url: str, tool: Tool, input: Json) -> str:
    options = "".join(f", {key}={value!r}" for key, value in _options(settings).items())
    literal = pformat(input, sort_dicts=False, width=76).replace("\n", "\n" + " " * 8)
    return _PYTHON.format(options=options, url=url, name=tool.name, input=literal)


def _flags(settings: Settings) -> list[str]:
    words = []
    for key, value in _options(settings).items():
        if isinstance(value, bool):
            words.append(f"--{key}" if value else f"--no-{key}")
        else:
            words += [
                f"--{key.replace('_', '-')}={each}"
                for each in (value if isinstance(value, list) else [value])
            ]
    return words


def as_command(settings: Settings, url: str, tool: Tool, input: Json) -> str:
    words = ["--url", url, "--input", to_json(input), *_flags(settings)]
    words = [*words, "--", tool.name] if tool.name.startswith("-") else [tool.name, *words]
    return inert(shlex.join(["webmcp", "call", *words]))


def expectation(output: object) -> object:
    """The output as a case's `result`. Only its type stands for a long one, or one that looks like a rule."""

    def literal(value: object) -> object:
        if isinstance(value, dict) and any(key.startswith("$") for key in value):
            return {"$type": "object"}
        if isinstance(value, dict):
            return {key: literal(each) for key, each in value.items()}
        return list(map(literal, value)) if isinstance(value, list) else value

    if output is None or len(as_text(beginning(output, MAX_TEXT))) > MAX_TEXT:
        return {"$type": type_of(output)}
    return literal(output)


def as_eval(tool: Tool, input: Json, result: object, request: str) -> str:
    message = {"role": "user", "type": "message", "content": request or shorten(tool.description, 200)}
    call = {"functionName": tool.name, "arguments": input} | ({} if result is None else {"result": result})
    return to_json([{"name": tool.name, "messages": [message], "expectedCall": [call]}], indent=2)


def eval_command(settings: Settings, url: str) -> str:
    return inert(shlex.join(["webmcp", "eval", "case.json", "--url", url, "--no-model", *_flags(settings)]))
