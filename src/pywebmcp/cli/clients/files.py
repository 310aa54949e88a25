"""Rewriting a file that belongs to someone else."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from pywebmcp.config.writing import replace_file
from pywebmcp.core.errors import ConfigError


def rewrite(path: Path, edit: Callable[[str], str]) -> bool:
    """Pass a file's text through `edit`, all or nothing, and say whether it changed.

    A missing file is empty. `edit` sees no byte order mark and no Windows line ends, which are put back
    afterwards, and raises ValueError for text that it cannot edit.
    """
    target = Path(os.path.realpath(path))
    try:
        raw = target.read_bytes().decode() if os.path.lexists(target) else ""
        mark = "\ufeff" if raw.startswith("\ufeff") else ""
        newline = "\r\n" if raw.count("\r\n") == raw.count("\n") > 0 else "\n"
        before = raw.removeprefix(mark).replace(newline, "\n")
        after = edit(before)
        if after != before:
            replace_file(target, (mark + after.replace("\n", newline)).encode())
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path} was not changed: it is not UTF-8. Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} was not changed: {error}. Fix that and try again.") from error
    except OSError as error:
        raise ConfigError(
            f"{path} was not changed: {error.strerror}. Fix that, or edit the file by hand."
        ) from error
    return after != before
