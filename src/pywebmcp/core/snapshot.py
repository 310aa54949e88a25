"""A page's outline as text: a part of it, the lines that match, or how it differs from an earlier one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from itertools import compress, count, dropwhile, takewhile
from operator import ne
from typing import NamedTuple

MAX_PART = 12_000
MAX_CHANGE = 6_000

_MAX_LINE = 1_000
_MAX_INDENT = 12
_AROUND_CONTENT = ("banner", "navigation", "contentinfo", "complementary")
_MIN_REPEATED = 4


class Line(NamedTuple):
    depth: int
    ref: str
    text: str
    password: bool = False
    region: str = ""
    """Its role, if the reference is only there for reading a part of the page."""
    look: int = 0
    """Differs once the element's classes or icons do."""

    def __str__(self) -> str:
        # Only we may start a line with a reference.
        start = f"[{self.ref}] " if self.ref else "\\" if self.text.startswith("[") else ""
        return f"{' ' * min(self.depth, _MAX_INDENT)}{start}{self.text}"


class _VerbatimLine(Line):
    def __str__(self) -> str:
        return self.text


def verbatim(text: str) -> list[Line]:
    """An editor's text, which may be typed back. Only a line that no read could hold is split."""
    size = MAX_PART - _MAX_LINE
    pieces = (line[at : at + size] for line in text.split("\n") for at in range(0, len(line) or 1, size))
    return [_VerbatimLine(0, "", piece) for piece in pieces]


def wrapped(lines: Sequence[Line]) -> list[Line]:
    return [piece for line in lines for piece in (_pieces(line) if len(line.text) > _MAX_LINE else (line,))]


def _pieces(line: Line) -> Iterator[Line]:
    depth, ref, text, start = line.depth, line.ref, line.text, 0
    while len(text) - start > _MAX_LINE:
        end = text.rfind(" ", start + _MAX_LINE // 2, start + _MAX_LINE) + 1 or start + _MAX_LINE
        yield line._replace(text=text[start:end])
        line, start = line._replace(depth=depth + bool(ref), ref="", region=""), end
    yield line._replace(text=text[start:])


def part(lines: Sequence[object], offset: int, limit: int) -> tuple[str, int | None]:
    """As many lines as fit, and the offset of the first that does not."""
    shown: list[str] = []
    for index in range(offset, len(lines)):
        limit -= len(text := str(lines[index])) + 1
        if limit < 0:
            return "\n".join(shown), index
        shown.append(text)
    return "\n".join(shown), None


def below(lines: Sequence[Line], ref: str) -> list[Line]:
    """The line with that reference and all that it holds, or nothing if there is no such line."""
    rest = list(dropwhile(lambda line: line.ref != ref, lines))
    inner = takewhile(lambda line: line.depth > rest[0].depth, rest[1:])
    return [line._replace(depth=line.depth - rest[0].depth) for line in (*rest[:1], *inner)]


def search(lines: Sequence[Line], query: str) -> list[str]:
    """The lines with all the words, each after its offset in the whole outline."""
    words = query.casefold().split()

    def shown(line: Line) -> Line:
        # Who searches for "Save" wants the button's reference, and not that of the form "Save a draft".
        return line._replace(depth=0, ref="" if line.region and line.region not in words else line.ref)

    return [
        f"{index}: {shown(line)}"
        for index, line in enumerate(lines)
        if all(word in line.text.casefold() for word in words)
    ]


def difference(before: Sequence[Line], after: Sequence[Line]) -> list[str]:
    """New and changed lines, then those that went. Lines that only moved count as new."""

    def missing(lines: Sequence[Line], other: Sequence[Line]) -> Iterator[Line]:
        left = Counter(line[1:3] for line in other)
        for line in lines:
            left[line[1:3]] -= 1
            if left[line[1:3]] < 0:
                yield line

    # Most of a page stays, and comparing is cheaper than counting.
    start = _alike(before, after)
    end = _alike(before[start:][::-1], after[start:][::-1])
    before, after = before[start : len(before) - end], after[start : len(after) - end]
    new = list(missing(after, before))
    changed = {line.ref for line in new if line.ref}
    gone = [line for line in missing(before, after) if line.ref not in changed]
    if not (new or gone):
        new = [line for line, old in zip(after, before, strict=True) if line[1:3] != old[1:3]]
    if not (new or gone):
        restyled = [
            line for line, old in zip(after, before, strict=True) if line.ref and line.look != old.look
        ]
        return [f"+ {line} (its class or icon changed)" for line in restyled]
    return [f"+ {line}" for line in new] + [f"- {line}" for line in gone]


def landmarks(lines: Sequence[Line]) -> Iterator[tuple[int, int, int]]:
    """Each header, navigation, sidebar and footer: its start, its end, and a hash of what it says."""
    for start, line in enumerate(lines):
        if line.region in _AROUND_CONTENT:
            later = range(start + 1, len(lines))
            end = next((at for at in later if lines[at].depth <= line.depth), len(lines))
            if end - start >= _MIN_REPEATED:
                yield start, end, hash(tuple(each.text for each in lines[start:end]))


def without_landmarks(lines: Sequence[Line], known: Container[int]) -> list[Line]:
    """The outline with one line in place of each landmark whose hash is known."""
    kept: list[Line] = []
    done = 0
    for start, end, content in landmarks(lines):
        if start >= done and content in known:
            note = "(left out: as on the page before, but with new refs. Read this ref for them)"
            kept += [*lines[done:start], lines[start]._replace(text=f"{lines[start].text} {note}")]
            done = end
    return [*kept, *lines[done:]]


def _alike(these: Sequence[Line], those: Sequence[Line]) -> int:
    """How many lines both begin with."""
    return next(compress(count(), map(ne, these, those)), min(len(these), len(those)))
