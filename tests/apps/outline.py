"""Finds references in a page's outline, as an agent does."""

import re

from apps.server import eventually


def read_all(page, **options):
    """The whole outline, however many reads it takes."""
    parts = [page.read(**options)]
    while more := re.search(r"offset (\d+)", parts[-1].advice or ""):
        parts.append(page.read(offset=int(more[1]), **options))
    return "\n".join(part.output for part in parts)


def find(page, pattern, after=""):
    """The first reference that is followed by `pattern`, below the first match of `after`.

    It reads again for a while, because these apps draw their pages after they have loaded.
    """

    def search():
        outline = read_all(page)
        start = re.search(after, outline)
        found = start and re.search(rf"\[(\w+)\] (?:{pattern})", outline[start.end() :])
        assert found, f"The outline has no {pattern!r} after {after!r}:\n{outline}"
        return found[1]

    return eventually(search, seconds=10)
