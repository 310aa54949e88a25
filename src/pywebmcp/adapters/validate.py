"""The checks of an adapter that go beyond its schema, and plain words for pydantic's errors."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches

from pydantic import ValidationError

from pywebmcp.adapters.format import AdapterFile, AdapterTool, Model, upload_parameter
from pywebmcp.adapters.url_patterns import Pattern, base_of
from pywebmcp.adapters.yaml_source import JSON_TAG
from pywebmcp.config.source import KeyPath, Mistake

_PLACEHOLDER = re.compile(r"\$(?:\$|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?:\.\w+)*\})|\{\{ *(\w+) *\}\}", re.ASCII)
_NOT_TEMPLATES = (("http", "pick"), ("http", "token"), ("assert", "that"), ("wait", "that"))
_MAX_REWORDED = 200  # looking for a similar key is slow, and few are shown
_WANTED = {
    "string_type": "text",
    "bool_type": "true or false",
    "int_type": "a whole number",
    "float_type": "a number",
    "list_type": "a list, each item after `- `",
    "dict_type": "`key: value` pairs",
    "model_type": "`key: value` pairs",
}


def _suggestion(word: str, known: Collection[str]) -> str:
    close = get_close_matches(word.lower(), known, 1)
    return f". Did you mean {close[0]!r}?" if close else "."


def _keys(model: type[Model]) -> set[str]:
    own = {field.alias or name for name, field in model.model_fields.items()}
    return own.union(*map(_keys, model.__subclasses__()))


def reworded(error: ValidationError) -> list[Mistake]:
    mistakes, known = [], _keys(Model)
    for each in sorted(error.errors(), key=lambda each: each["type"] != "extra_forbidden")[:_MAX_REWORDED]:
        where, kind = each["loc"], each["type"]
        names = [part for part in where if isinstance(part, str) and "[" not in part]
        key = next((name for name in reversed(names) if name not in ("int", "float", "str", "bool")), "it")
        if kind == "extra_forbidden" and key in known:
            problem = f"{key!r} does not belong here. Check its indentation"
        elif kind == "extra_forbidden":
            problem = f"unknown key {key!r}{_suggestion(key, known)} See docs/adapter-format.md"
        elif kind == "missing":
            problem = f"{key} is missing. Add it"
        elif kind == "value_error":
            problem = each["msg"].removeprefix("Value error, ")
        elif each["input"] is None:
            problem = f"{key} has no value. Put quotes around text that begins with #"
        elif kind == "string_pattern_mismatch":
            problem = f"{each['input']!r} cannot be used here. A name has ASCII letters, digits and _"
            problem += ", and that of a tool at most 128"
        elif kind in _WANTED:
            problem = f"{key} must be {_WANTED[kind]}"
        else:
            problem = f"{key}: {each['msg']}"
        mistakes.append(Mistake(where, problem))
    return mistakes


def mistakes_in(file: AdapterFile) -> Iterator[Mistake]:
    try:
        base_of(file.url or "https://site.example")
    except ValueError as error:
        yield Mistake(("url",), str(error))
    yield from _patterns(file.match, ("match",))
    for name, tool in file.tools.items():
        where = "tools", name
        yield from _patterns(tool.match or [], (*where, "match"))
        yield from _parameters(tool, (*where, "parameters"))
        yield from _steps(tool, (*where, "steps"))
        if tool.read_only and tool.script and tool.writes is None:
            problem = "a script may write. Remove read_only, or add `writes: false` if it changes nothing"
            yield Mistake((*where, "read_only"), problem)


def _patterns(patterns: list[str], where: KeyPath) -> Iterator[Mistake]:
    for index, pattern in enumerate(patterns):
        try:
            Pattern.parse(pattern, "https://site.example/")
        except ValueError as error:
            yield Mistake((*where, index), str(error))


def _parameters(tool: AdapterTool, where: KeyPath) -> Iterator[Mistake]:
    import jsonschema_rs

    for name, parameter in tool.parameters.items():
        schema = json.loads(json.dumps(parameter.as_schema()))
        try:
            validator = jsonschema_rs.Draft202012Validator(schema, retriever=_no_fetching)
            if "default" in schema:
                validator.validate(schema["default"])
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            yield Mistake((*where, name), f"{name}: {str(error).splitlines()[0]}")


def _no_fetching(uri: str) -> None:
    raise ValueError("a remote $ref is never fetched")


def _steps(tool: AdapterTool, where: KeyPath) -> Iterator[Mistake]:
    known = set(tool.parameters)
    for index, step in enumerate(tool.steps):
        here = *where, index
        if tool.read_only and step.http and step.http.writes and step.writes is None:
            yield Mistake(
                here,
                f"this step sends a {step.http.method}, but the tool is read_only. Remove read_only, or "
                "add `writes: false` to the step if the request changes nothing",
            )
        if step.upload and upload_parameter(step.upload.value) not in tool.parameters:
            yield Mistake(
                (*here, "upload"), "the value of an upload is a parameter, so that its path is approved"
            )
        if (step.upload or step.sends) and tool.read_only:
            yield Mistake(here, "this step sends something, but the tool is read_only. Remove read_only")
        if step.when and step.when not in known:
            yield Mistake((*here, "if"), f"{step.when} is neither a parameter nor a kept value")
        yield from _placeholders(step.model_dump(by_alias=True, exclude_none=True), here, known)
        if step.save in tool.parameters:
            yield Mistake((*here, "as"), f"{step.save} is a parameter already. Choose another name")
        known |= {step.save} if step.save else set()


def _placeholders(value: object, where: KeyPath, known: set[str]) -> Iterator[Mistake]:
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            if (where[-1], key) not in _NOT_TEMPLATES:
                yield from _placeholders(each, (*where, key), known)
    elif isinstance(value, str) and value.startswith(JSON_TAG):
        yield from _placeholders(json.loads(value.removeprefix(JSON_TAG)), where, known)
    elif isinstance(value, str):
        for bare, braced, foreign in _PLACEHOLDER.findall(value):
            if foreign in known:
                yield Mistake(where, f"a parameter is written ${foreign}")
            elif (name := bare or braced) and name not in known:
                problem = f"${name} is neither a parameter nor a kept value{_suggestion(name, known)}"
                yield Mistake(where, f"{problem} Write $$ for a dollar sign")
