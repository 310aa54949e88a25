"""The classic script that registers adapters' tools in a page."""

from __future__ import annotations

import json
from collections.abc import Sequence

from pywebmcp import js
from pywebmcp.adapters.format import Step
from pywebmcp.adapters.loader import Adapter
from pywebmcp.adapters.queries import parse_query
from pywebmcp.core.feedback import SIGN_IN_PATH, SIGN_IN_TITLE
from pywebmcp.core.tools import Json


def script_parts(
    adapters: Sequence[Adapter], name: str, *, bridge: str = "undefined", guards: str = "undefined"
) -> list[str]:
    """The runner as the constant `name`, then each tool's script, so that a syntax error stays its own.

    `bridge` is the JavaScript for the object that takes a call's progress out of the page, and
    `guards` for what checks and approves calls where no bridge does.
    """
    tools = [(adapter, tool) for adapter in adapters for tool in adapter.file.tools]
    plan = {
        "tools": [tool_plan(adapter, tool) for adapter, tool in tools],
        "signIn": {"path": SIGN_IN_PATH.pattern, "title": SIGN_IN_TITLE.pattern},
    }
    runner = js.with_builtins(f"{js.source('adapter')}({json.dumps(json.dumps(plan))}, {bridge}, {guards})")
    return [
        f"const {name} = {runner};",
        *(
            f"{name}?.define({index}, async function (input) {{\n{adapter.scripts[tool]}\n}});"
            for index, (adapter, tool) in enumerate(tools)
            if tool in adapter.scripts
        ),
    ]


def tool_plan(adapter: Adapter, name: str) -> Json:
    """A `Tool` of `js/adapter/plan.d.ts`."""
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
    return {"kind": step.kind} | dumped
