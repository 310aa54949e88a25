"""A tool's input from the command line: `--input JSON` and `name=value` pairs typed by the schema."""

from __future__ import annotations

import sys
from collections import defaultdict
from typing import Any

import click

Json = dict[str, Any]
Pairs = dict[str, list[str]]


def read_pairs(ctx: click.Context, parameter: click.Parameter, words: tuple[str, ...]) -> Pairs:
    pairs: Pairs = defaultdict(list)
    for word in words:
        name, equals, text = word.partition("=")
        if not (name and equals):
            raise click.BadParameter(f"{word!r} is not name=value. Write it like capacity=4.")
        pairs[name].append(text)
    return pairs


def read_stdin() -> str:
    """What is piped in is UTF-8 on every platform."""
    if sys.stdin.isatty():
        return sys.stdin.read()
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise click.UsageError("Standard input is not UTF-8. Save or send the text as UTF-8.") from None


def read_input(ctx: click.Context, parameter: click.Parameter, text: str | None) -> Json:
    if text is None or ctx.resilient_parsing:
        return {}
    from pywebmcp.core.results import parse_json

    try:
        input = parse_json(read_stdin() if text == "-" else text)
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(
            f"""it is not JSON ({error}). Write it like '{{"capacity": 4}}'."""
        ) from None
    if not isinstance(input, dict):
        raise click.BadParameter("""it must be a JSON object, like '{"capacity": 4}'.""")
    return input


def typed(pairs: Pairs, schema: Json) -> Json:
    """Each value as its field wants it. A name given several times makes a list."""
    from pywebmcp.core.schema import branches, from_text, properties

    input: Json = {}
    fields = {
        name: field for part in branches(schema, schema)[::-1] for name, field in properties(part).items()
    }
    for name, texts in pairs.items():
        values = [from_text(text, fields.get(name, {}), schema) for text in texts]
        items = [item for value in values for item in (value if isinstance(value, list) else [value])]
        input[name] = values[0] if len(values) == 1 else items
    return input
