"""Files that commands are told to read and write."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import click

from pywebmcp.core.errors import ConfigError

FILE = click.Path(dir_okay=False, path_type=Path)


def refuse_overwriting(reports: Iterable[Path | None], kept: Iterable[Path | None]) -> None:
    taken = {path.resolve() for path in kept if path}
    for path in filter(None, reports):
        if path.resolve() in taken:
            raise click.UsageError(f"A report would overwrite {path}. Name another file.")
        taken.add(path.resolve())


def write_file(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")
    except OSError as error:
        raise ConfigError(f"{path} cannot be written: {error.strerror}. Choose another path.") from error
