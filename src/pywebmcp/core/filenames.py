"""A download's name: making it safe on every platform, and showing it to a person."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from itertools import count
from typing import Any

_MAX_BYTES = 200  # file systems allow 255, and a number may be added
_FORBIDDEN = '<>:"/\\|?*'
_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)", re.IGNORECASE)
_EXTENSION = re.compile(r"(\.tar)?\.[A-Za-z0-9]{1,16}$")


def _split(name: str) -> tuple[str, str]:
    found = _EXTENSION.search(name)
    return (name[: found.start()], found[0]) if found else (name, "")


def safe_name(suggested: str) -> str:
    """One part of a path. It is never hidden, a Windows device, or like an option of a command."""
    name = "".join(
        each if each.isprintable() and each not in _FORBIDDEN else "_"
        for each in unicodedata.normalize("NFC", suggested)
    )
    stem, extension = _split(name.lstrip(". -").rstrip(". "))
    stem = stem.encode()[: _MAX_BYTES - len(extension)].decode(errors="ignore").rstrip(". ")
    name = (stem or "download") + extension
    return f"_{name}" if _DEVICE.match(name) else name


def numbered(name: str) -> Iterator[str]:
    """`report.csv`, `report (1).csv`, `report (2).csv` and so on."""
    yield name
    stem, extension = _split(name)
    for number in count(1):
        yield f"{stem} ({number}){extension}"


def about_download(download: dict[str, Any]) -> str:
    """One line about a download that is given as JSON."""
    where = download["path"] or f"{download['name']}, which the attached browser keeps"
    return f"Downloaded {where} ({download['size']:,} bytes)"
