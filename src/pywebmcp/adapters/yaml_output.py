"""Writing an adapter as YAML that a person can read, and adding a tool to a file that has others."""

from __future__ import annotations

import sys
import textwrap

import yaml

from pywebmcp.core.text import inert
from pywebmcp.core.tools import Json

_WIDTH = 100


def literal(text: str) -> str:
    """In a step, a dollar sign would begin a parameter."""
    return text.replace("$", "$$")


def comment(*paragraphs: str) -> str:
    lines = (line for each in paragraphs for line in textwrap.wrap(inert(each), _WIDTH))
    return "".join(f"# {''.join(filter(str.isprintable, line))}\n" for line in lines)


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, None if data.isprintable() else '"')

    def represent_list(self, data: list[object]) -> yaml.SequenceNode:  # type: ignore[override]
        flat = all(isinstance(each, str) for each in data)
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flat)


_Dumper.add_representer(str, _Dumper.represent_str)
_Dumper.add_representer(list, _Dumper.represent_list)


def to_yaml(data: Json) -> str:
    """Text that is not printable is in double quotes, where `inert`'s escapes are YAML's too."""
    return inert(yaml.dump(data, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=sys.maxsize))


def with_tool(text: str, name: str, block: str) -> str | None:
    """The file with `block` as its tool of that name. All else stays as it is written.

    Gives None if its tools are not written one below the other.
    """
    root = yaml.compose(text, yaml.SafeLoader)
    assert root is not None
    tools = next(value for key, value in root.value if key.value == "tools")
    if tools.flow_style:
        return None
    lines, indent = text.splitlines(keepends=True), " " * tools.start_mark.column
    own = next(((key, value) for key, value in tools.value if key.value == name), None)
    end = _line_after((own or tools.value[-1])[1])
    start = own[0].start_mark.line if own else end
    before = "".join(lines[:start]).rstrip("\n") + "\n" if not own else "".join(lines[:start])
    return before + ("" if own else "\n") + textwrap.indent(block, indent) + "".join(lines[end:])


def _line_after(node: yaml.Node) -> int:
    """A block's own end mark lies past the comments that follow it, which belong to what comes next."""
    while isinstance(node, yaml.CollectionNode) and node.value and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.line + bool(node.end_mark.column))
