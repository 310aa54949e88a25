"""Each task is a function of `(page, values)`. Its check is a function of `(app, values)`."""

from collections.abc import Callable
from dataclasses import dataclass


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

    def values_in(self, folder):
        return {
            name: each.write(folder) if isinstance(each, File) else each for name, each in self.values.items()
        }
