"""`Outcome`: how a call ended. Python, the command line and MCP all report it."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from pywebmcp.core.reasons import Reason
from pywebmcp.core.text import sentences
from pywebmcp.core.tools import Changes, Json

Status = Literal["ok", "failed", "refused", "waiting", "unknown"]

EXIT_CODES: dict[Status, int] = {"ok": 0, "failed": 1, "refused": 3, "waiting": 4, "unknown": 5}


@dataclass(frozen=True, slots=True)
class Image:
    """A picture in an outcome, such as a screenshot."""

    mime_type: str
    data: str
    """The bytes of the picture, in Base64."""


@dataclass(frozen=True, slots=True)
class Dialog:
    """A JavaScript dialog. It blocks its tab until it is answered."""

    type: Literal["alert", "confirm", "prompt", "beforeunload"]
    message: str
    origin: str
    default: str = ""

    def as_json(self) -> Json:
        return asdict(self)


@dataclass(frozen=True, slots=True)
class Download:
    """A file that a page downloaded. The page chose its name and its content."""

    name: str
    path: Path | None
    """None if the file is on another machine, or if a connected browser does not say where it is."""
    size: int
    """In bytes."""

    def as_json(self) -> Json:
        return {"name": self.name, "path": self.path and str(self.path), "size": self.size}


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """A problem that keeps a page from offering tools."""

    code: str
    cause: str
    """What is wrong. It may quote the page."""
    remedy: str
    """What to do about it. It never quotes the page."""

    @property
    def needs_person(self) -> bool:
        """Whether the page needs a sign-in. A person must do that, and an agent must not try."""
        return self.code == "sign_in_required"

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}"

    def as_json(self) -> Json:
        return asdict(self)


@dataclass(frozen=True, slots=True)
class Outcome:
    """The end of a call, or a pause in it. `status` says whether anything may have happened."""

    status: Status
    reason: Reason
    """A stable code for programs."""
    output: Any = None
    cause: str = ""
    """Why the status is not `ok`. It may quote the page."""
    advice: str = ""
    """What to do next. It never quotes the page, so a model may be told to follow it."""
    url: str = ""
    call_id: str | None = None
    """The id to pass to `Page.resume`."""
    http_status: int | None = None
    content: Any = None
    """The JSON-LD or main text of the page that the call led to, if the tool also gave an `output`."""
    images: tuple[Image, ...] = ()
    form: Json | None = None
    """The form's values as filled or submitted, with passwords masked."""
    dialog: Dialog | None = None
    changes: Changes | None = None
    diagnosis: Diagnosis | None = None
    """Why the tab has no tools, if the call was refused for that reason."""
    new_tab: str | None = None
    """The tab that the call opened. `url` and `changes` then describe that tab."""
    untrusted: bool = False
    """The tool has `untrustedContentHint`: its output may come from third parties."""
    claimed: bool = False
    """The page itself reported this status."""
    notices: tuple[str, ...] = ()
    downloads: tuple[Download, ...] = ()
    """The finished downloads of the tab, its frames and its popups. Each is reported only once."""

    @property
    def is_error(self) -> bool:
        return self.status not in ("ok", "waiting")

    @property
    def error(self) -> str | None:
        """The cause and what to do next, as one text. None if the status is `ok` or `waiting`."""
        if not self.is_error:
            return None
        return sentences(self.cause, self.advice)

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.status]

    def with_notices(self, *notices: str) -> Outcome:
        return replace(self, notices=(*self.notices, *notices)) if notices else self

    def as_json(self) -> Json:
        optional = {
            "next": None if self.is_error else self.advice,
            "call_id": self.call_id,
            "http_status": self.http_status,
            "content": self.content,
            "images": [asdict(image) for image in self.images],
            "downloads": [download.as_json() for download in self.downloads],
            "form": self.form,
            "dialog": self.dialog and self.dialog.as_json(),
            "changes": self.changes and self.changes.as_json(),
            "diagnosis": self.diagnosis and self.diagnosis.as_json(),
            "new_tab": self.new_tab,
            "untrusted": self.untrusted,
            "claimed": self.claimed,
            "notices": list(self.notices),
        }
        return {
            "status": self.status,
            "output": self.output,
            "error": self.error,
            "reason": self.reason.value,
            "url": self.url,
        } | {key: value for key, value in optional.items() if value}


class Refusal(Exception):
    """Raised by whichever step stops a call from running."""

    def __init__(self, reason: Reason, cause: str, advice: str, **details: Any) -> None:
        super().__init__(cause)
        self.outcome = Outcome("refused", reason, cause=cause, advice=advice, **details)

    def with_fields(self, **fields: Any) -> Refusal:
        self.outcome = replace(self.outcome, **fields)
        return self
