"""The paths of one app across its releases.

`/srv/shop/releases/41` and `/srv/shop/releases/42` are one app. `/srv/shops/41` and `/srv/shops/42` are
two, unless a link such as `/srv/shops/current` says that they are releases.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path

_LINKS = ("current", "live", "latest", "active")
_HOLDER = re.compile(r"[._]?(releases?|versions|revisions|revs|deploys|deployments|builds)", re.I)
_MASK = "current"


def _words(pattern: str) -> re.Pattern[str]:
    """One or more in a row, as whole words of a name."""
    return re.compile(rf"(?<![^-_+])(?:{pattern})(?:[-_.+](?:{pattern}))*(?![^-_+])", re.I)


_VERSION = r"v?\d+\.\d+(?:\.\d+)?(?:\.?(?:a|b|rc|post|dev)\d+)?"
_DATE = r"20\d\d-?(?:0[1-9]|1[0-2])-?[0-3]\d(?:[-_T]?\d\d(?:[-:]?\d\d){1,2}Z?)?"
_SURE = _words(rf"{_DATE}|{_VERSION}|[\da-f]{{40}}|(?:release|build|deploy|rev)[-_]?[\da-f]*\d[\da-f]*")
"""What names a release wherever it stands."""
_LIKELY = _words(rf"{_DATE}|{_VERSION}|(?:v|r|rel|release|build|deploy|rev)?\d+|[\da-f]{{7,}}|blue|green")
"""What names a release in a folder of releases. Elsewhere it may name a customer."""


def _lasting_name(folder: Path) -> str:
    in_holder = bool(_HOLDER.fullmatch(folder.parent.name))
    shape = _LIKELY.sub(_MASK, folder.name)
    for place, name in product([folder.parent, folder.parent.parent][: 1 + in_holder], _LINKS):
        if os.path.islink(link := place / name) and link != folder:
            # The link may not have moved to this release yet, or may have moved on.
            target = Path(os.path.realpath(link))
            beside = target.parent == Path(os.path.realpath(folder.parent))
            if beside and _LIKELY.sub(_MASK, target.name) == shape:
                return name
    return shape if in_holder else _SURE.sub(_MASK, folder.name)


def lasting(folder: Path) -> Path:
    """The same path for the folder in each release. A path that names no release stays as it is."""
    names = [_lasting_name(each) for each in reversed([folder, *folder.parents][:-1])]
    return Path(folder.anchor, *names)


def in_each_release(*folders: Path) -> Iterator[list[Path]]:
    """These folders as they are in each release that is still on the disk, this one included."""
    steps = {each for folder in folders for each in (folder, *folder.parents) if each.name}
    choices = {step: _siblings(step) for step in steps if _lasting_name(step) != step.name}
    for names in product(*choices.values()):
        chosen = dict(zip(choices, names, strict=True))
        yield [
            Path(folder.anchor, *(chosen.get(each, each.name) for each in [folder, *folder.parents][-2::-1]))
            for folder in folders
        ]


def _siblings(release: Path) -> set[str]:
    try:
        names = os.listdir(release.parent)
    except OSError:
        names = []
    name = _lasting_name(release)
    return {release.name} | {each for each in names if _lasting_name(release.parent / each) == name}
