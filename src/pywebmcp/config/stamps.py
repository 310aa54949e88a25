"""Telling cheaply whether a file has changed."""

from __future__ import annotations

import os
from pathlib import Path

Stamp = tuple[int, ...] | None


def stamp(path: str | Path) -> Stamp:
    """What changes when a file is edited, or when a folder gains or loses a file."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_mtime_ns, found.st_ctime_ns, found.st_size, found.st_ino
