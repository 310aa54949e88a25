"""Names for drafted tools and parameters, from what a page calls things."""

from __future__ import annotations

import re
from collections.abc import Collection
from urllib.parse import unquote, urlsplit

from anyascii import anyascii

from pywebmcp.core.form_model import Field, Form
from pywebmcp.core.words import spaced

_MAX_WORDS = 5
_MAX_CHARS = 48
_VAGUE = {"", "submit", "go", "ok", "apply", "continue", "next", "done", "확인", "제출"}
# A model knows what `search` does sooner than what `geomsaek` does.
_KOREAN_VERBS = {
    "검색": "search",
    "찾기": "find",
    "조회": "look_up",
    "저장": "save",
    "등록": "register",
    "추가": "add",
    "수정": "edit",
    "삭제": "delete",
    "예약": "reserve",
    "신청": "request",
    "보내기": "send",
    "전송": "send",
}


def phrase(label: str) -> str:
    """A label on one line, without the marks around it."""
    return " ".join("".join(char if char.isprintable() else " " for char in label).split()).strip(" :：*.…")  # noqa: RUF001


def slug(text: str) -> str:
    return "_".join(re.findall(r"[a-z0-9]+", anyascii(spaced(text)).lower())[:_MAX_WORDS])[:_MAX_CHARS]


def unique(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name}_{number}" for number in range(2, len(taken) + 3))
    return name if name not in taken else next(each for each in numbered if each not in taken)


def title_of(form: Form) -> str:
    """What the page calls the form: its button's words, and its label or heading where they say more."""
    said = phrase(form.said)
    # Counts, as in "3 rows" and "Query (0 matches)", are of the moment.
    about = phrase(re.sub(r"^\d.*|\(.*\)", "", form.label or form.heading))
    if said.lower() in _VAGUE or not slug(said):
        alone = phrase(form.fields[0].label) if len(form.fields) == 1 and not form.button else ""
        if alone or not form.searches or "검색" in about:
            return alone or about or said
        said = "Search"
    if said.lower() in about.lower():
        return about
    return f"{said}: {about}" if about and (" " not in said or said.lower().endswith(" changes")) else said


def tool_name(form: Form) -> str:
    title = title_of(form)
    if korean := next((each for each in _KOREAN_VERBS if each in title), None):
        title = f"{_KOREAN_VERBS[korean]} {re.sub(f'{korean}(하기)?', '', title)}"
    name = slug(title)
    if name in _VAGUE or name in ("save", "save_changes"):
        page = unquote(urlsplit(form.action).path).rstrip("/").rpartition("/")[2].partition(".")[0]
        name = f"{name.removesuffix('_changes') or 'submit'}_{slug(page) or 'form'}"
    return name if name[0].isalpha() else f"form_{name}"


def parameter_name(field: Field) -> str:
    """From a short label in Latin letters; else the field's own name, which is mostly English."""
    label, own = slug(field.label), slug(field.name)
    if field.name == "q" or (label == "search" and not field.options):
        return "query"
    readable = re.search("[A-Za-z]", field.label) and label.count("_") < 3
    name = (label if readable or len(own) < 2 else own) or own or "value"
    return name if name[0].isalpha() else f"field_{name}"
