"""Adapters as a Manifest V3 extension, for a browser with no bridge."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pywebmcp import js
from pywebmcp.adapters.loader import Adapter, usable
from pywebmcp.adapters.script import runner_source, tool_plan, tool_sources
from pywebmcp.core.errors import ConfigError
from pywebmcp.core.text import shorten

_MARKER = "pywebmcp-export.json"
_FORMAT = 1

# What js/extension/check-input.js checks, then what is only annotation.
_KEYWORDS = {
    *("type", "enum", "const", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "pattern", "minItems", "maxItems", "uniqueItems", "items"),
    *("properties", "required", "additionalProperties"),
    *("title", "description", "default", "format", "examples", "$schema", "$comment"),
}


def export(adapters: Sequence[Adapter], folder: Path, skip: Collection[str] = ()) -> list[Adapter]:
    """Write the extension, and return the adapters as it holds them."""
    if unknown := set(skip).difference(*(adapter.file.tools for adapter in adapters)):
        raise ConfigError(f"No tool is called {', '.join(sorted(unknown))}. Check --skip.")
    kept = [_without(usable(adapter), skip) for adapter in adapters]
    if not (kept := [adapter for adapter in kept if adapter.file.tools]):
        raise ConfigError("Every tool is skipped, so there is nothing to export. Skip fewer.")
    refusals = [
        f"{name} {obstacle}, or leave it out with --skip {name}."
        for adapter in kept
        for name in adapter.file.tools
        if (obstacle := _obstacle(adapter, name))
    ]
    if refusals:
        raise ConfigError("\n".join(["Nothing was exported.", *refusals]))
    _write(folder, _files(kept))
    return kept


def _without(adapter: Adapter, skip: Collection[str]) -> Adapter:
    tools = {name: tool for name, tool in adapter.file.tools.items() if name not in skip}
    return replace(adapter, file=adapter.file.model_copy(update={"tools": tools}))


def _obstacle(adapter: Adapter, name: str) -> str | None:
    tool = adapter.file.tools[name]
    steps = list(enumerate(tool.steps, 1))
    for number, step in steps:
        if step.upload or step.frame or step.popup:
            return (
                f"uses a file, a frame or a popup at step {number}, which an extension cannot. Use the bridge"
            )
    for number, step in steps:
        if step.navigate and not step.when:
            break  # the remaining steps run in a helper tab
        if (step.click or step.double_click or step.press or step.submit) and tool.loads is None:
            return (
                f"may load a page at step {number} ({step.kind}), which ends a call in the calling tab. "
                "Begin with a navigate step, or add `loads: false` to the tool if the page stays"
            )
    if unchecked := sorted(set(_keywords(adapter.input_schema(name))) - _KEYWORDS):
        return f"has {', '.join(unchecked)} in its schema, which an extension cannot check. Simplify it"
    return None


def _keywords(schema: object) -> Iterator[str]:
    if isinstance(schema, list):
        yield "a list of items"
    elif isinstance(schema, dict):
        yield from schema
        properties = schema.get("properties")
        for each in (schema.get("items"), schema.get("additionalProperties")):
            yield from _keywords(each)
        for each in properties.values() if isinstance(properties, dict) else ():
            yield from _keywords(each)


def hosts(adapter: Adapter) -> list[str]:
    """Whole hosts, as a client-side route can enter a path. The runner checks ports and paths."""
    return sorted({f"{pattern.scheme}://{pattern.host}/*" for pattern in adapter.patterns})


def _files(adapters: Sequence[Adapter]) -> dict[str, str]:
    origins = [pattern.origin_regex for adapter in adapters for pattern in adapter.patterns]
    here = f"{json.dumps(origins)}.some((origin) => new RegExp(origin).test(location.origin))"
    tools = dict(enumerate((adapter, name) for adapter in adapters for name in adapter.file.tools))
    plans = {id: tool_plan(adapter, name) for id, (adapter, name) in tools.items()}
    scripts = {id: adapter.scripts[name] for id, (adapter, name) in tools.items() if name in adapter.scripts}
    channel = json.dumps(f"pywebmcp-{hashlib.sha256(json.dumps(plans).encode()).hexdigest()[:16]}")
    parts = [
        runner_source("runner", guards=f"{js.source('extension')}({channel})"),
        *tool_sources("runner", plans, scripts, {}),
    ]
    names = ", ".join(dict.fromkeys(adapter.name for adapter in adapters))
    content = {
        "matches": sorted({host for adapter in adapters for host in hosts(adapter)}),
        "run_at": "document_start",
    }
    manifest = {
        "manifest_version": 3,
        "name": shorten(f"WebMCP tools: {names}", 70),
        "version": "1",
        "description": "Adds tools for WebMCP agents to the sites that it names. Made by pywebmcp.",
        "content_scripts": [content | {"js": ["relay.js"]}, content | {"js": ["tools.js"], "world": "MAIN"}],
        "background": {"service_worker": "worker.js"},
    }
    return {
        _MARKER: json.dumps({"version": _FORMAT}) + "\n",
        "tools.js": "\n".join([f"if ({here}) {{", js.source("polyfill"), *parts, "}\n"]),
        "relay.js": f"if ({here}) {js.source('relay')}(chrome, {channel});\n",
        "worker.js": f"{js.source('worker')}(chrome);\n",
        "manifest.json": json.dumps(manifest, indent=2) + "\n",
    }


def _write(folder: Path, files: dict[str, str]) -> None:
    try:
        if folder.exists() and any(folder.iterdir()) and not _is_export(folder):
            raise ConfigError(
                f"{folder} holds files and is not an export of ours. Give a new or empty folder."
            )
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).unlink(missing_ok=True)  # a link must not lead the write elsewhere
            (folder / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise ConfigError(f"{folder} cannot be written: {error.strerror}. Give another folder.") from error


def _is_export(folder: Path) -> bool:
    try:
        return bool(json.loads((folder / _MARKER).read_bytes()) == {"version": _FORMAT})
    except (FileNotFoundError, ValueError):
        return False
