"""Each task is a function of `(page, values)`. Its check is a function of `(app, values)`."""

from collections.abc import Callable
from dataclasses import dataclass, field

WORDS = ["새 주문 안내", 'Say "hello"', "It's $5 or $title", "a <b> & c: #1", "Café 50% [draft]"]
LINES = [
    "첫째 줄입니다.\n둘째 줄입니다.",
    "He said \"no\".\nShe said 'yes'.\nThey left.",
    "It costs $5, not $body or ${text}.",
    "a < b && c > d\nC:\\temp\\new",
    "Café: 50% off\n끝",
]
NAMES = ["회의록", "it's mine", "a b c", "50% off", "plan-2.final"]


@dataclass
class File:
    """A value that stands for a local file. The task and its check get the file's path."""

    name: str
    content: bytes

    def write(self, folder):
        (folder / self.name).write_bytes(self.content)
        return str(folder / self.name)


@dataclass
class Task:
    do: Callable
    check: Callable
    start: str  # the path of the first page
    values: dict
    interface: str = "python"  # or "cli", or "adapter"
    needs_approval: bool = False
    again: list = field(default_factory=list)  # new values, for the tool that is saved from this task
    arrange: Callable = lambda app, values: None  # gives the app what those values name


def with_files(values, folder):
    return {name: each.write(folder) if isinstance(each, File) else each for name, each in values.items()}


def each_of(**columns):
    """`each_of(a=[1, 2], b=[3, 4])` is `[{"a": 1, "b": 3}, {"a": 2, "b": 4}]`."""
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


FILES = [File(f"{name}.txt", text.encode()) for name, text in zip(NAMES, LINES, strict=True)]
