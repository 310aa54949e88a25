"""The classic script that registers adapters' tools in a page."""

from __future__ import annotations

import json
from collections.abc import Mapping

from pywebmcp import js
from pywebmcp.adapters.format import Step
from pywebmcp.adapters.loader import Adapter
from pywebmcp.adapters.queries import parse_query
from pywebmcp.core.feedback import SIGN_IN_PATH, SIGN_IN_TITLE
from pywebmcp.core.secrets import NOT_SECRET_NAME, SECRET_IN_URL, SECRET_NAME
from pywebmcp.core.tools import Json


def runner_source(name: str, *, bridge: str = "undefined", guards: str = "undefined") -> str:
    """The runner as the constant `name`. It has no tools yet.

    `bridge` is the JavaScript for the object that takes a call's progress out of the page, and
    `guards` for what checks and approves calls where no bridge does.
    """
    runner = js.with_builtins(f"{js.source('adapter')}({bridge}, {guards})")
    return f"const {name} = {runner};"


def tool_sources(
    name: str, tools: Mapping[int, Json], scripts: Mapping[int, str], retired: Mapping[int, Json]
) -> list[str]:
    """What gives the runner `name` these tools, by their ids, in place of those that it has.

    Each tool's script comes apart from the plan, so that a syntax error stays its own.
    """
    plan = {
        "tools": [tool | {"id": id} for id, tool in tools.items()],
        "retired": [tool | {"id": id} for id, tool in retired.items()],
        "signIn": {"path": SIGN_IN_PATH.pattern, "title": SIGN_IN_TITLE.pattern},
        "secret": {
            "name": SECRET_NAME.pattern,
            "notName": NOT_SECRET_NAME.pattern,
            "inUrl": SECRET_IN_URL.pattern,
        },
    }
    return [
        f"{name}?.load({json.dumps(json.dumps(plan))});",
        *(f"{name}?.define({id}, async function (input) {{\n{code}\n}});" for id, code in scripts.items()),
    ]


def tool_plan(adapter: Adapter, name: str) -> Json:
    """A `Tool` of `js/adapter/plan.d.ts`, without its id."""
    tool = adapter.file.tools[name]
    return {
        "definition": {
            "name": name,
            **({"title": tool.title} if tool.title else {}),
            "description": tool.description,
            "inputSchema": adapter.input_schema(name),
            "annotations": {
                "readOnlyHint": tool.read_only,
                "consequentialHint": tool.is_consequential,
                "untrustedContentHint": tool.untrusted,
            },
        },
        "adapter": adapter.name,
        "base": adapter.base,
        "origins": adapter.file.origins,
        "sites": [pattern.origin_regex for pattern in adapter.patterns],
        "match": [[each.regex for each in some] for some in (adapter.patterns, adapter.patterns_of(name))],
        "steps": [_step(step) for step in tool.steps] or [{"kind": "script", "script": tool.script}],
        "output": parse_query(tool.output) if tool.output else None,
    }


def _step(step: Step) -> Json:
    dumped = step.model_dump(by_alias=True, exclude_defaults=True)
    details = dumped[step.kind]
    if isinstance(details, dict):
        details |= {key: parse_query(details[key]) for key in ("that", "pick") if key in details}
    if step.http and step.http.token and step.http.token.pick:
        details["token"]["pick"] = parse_query(step.http.token.pick)
    return {"kind": step.kind} | dumped
