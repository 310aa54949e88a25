"""The events of a call's life. `core.call` follows them, and `core.verdict` judges them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from pywebmcp.core.feedback import PageState, SentForm, Summary
from pywebmcp.core.reasons import Reason
from pywebmcp.core.tools import Json

CallKind = Literal["script", "form", "action"]
"""An adapter's tool is a script."""

AnswerKind = Literal[
    "returned",  # with text, or with none
    "oversized",  # returned more than we take
    "unreadable",  # returned something that JSON cannot hold
    "threw",
    "stale",  # not run: the tool is no longer the one that was resolved
    "late",  # not run: its time was up when the page came to it
    "not_run",  # the runtime would not start it
    "not_submitted",
    "navigates",  # a form was submitted in the ordinary way
    "handled",  # the page took the submission or the input, and gives no answer
    "closed",  # a `method=dialog` form closed its dialog
    "interrupted",  # it began, and was stopped before an answer
]

READ_METHODS = ("GET", "HEAD", "OPTIONS")


@dataclass(eq=False, slots=True)
class Navigation:
    """One trip of a frame to a new document, through all its redirects."""

    frame: str
    url: str
    http_status: int | None = None
    headers: dict[str, str] = field(default_factory=dict)
    posted_to: str = ""
    """The URL that it began with, if that was by POST."""
    redirected: bool = False
    contested: bool = False
    """Another was asked for before it had committed, and either may win."""
    replaced: bool = False
    """Another took its place, and nobody was heard asking for that one."""
    committed: bool = False
    blocked: bool = False
    error: str | None = None


@dataclass(frozen=True, slots=True)
class Began:
    kind: CallKind
    read_only: bool = False
    needs_person: bool = False
    """Its writes are held until a person approves them."""
    types: bool = False
    """It is an action that types text."""


@dataclass(frozen=True, slots=True)
class Filled:
    values: Json


@dataclass(frozen=True, slots=True)
class Approved:
    """The person approved the writes that are held, or pressed a button of the form."""


@dataclass(frozen=True, slots=True)
class WriteHeld:
    """A write is held before it has become a request."""

    method: str
    url: str


@dataclass(frozen=True, slots=True)
class Submitted:
    values: Json


@dataclass(frozen=True, slots=True)
class Observed:
    """The page as it was just before the call submitted a form, or first wrote."""

    page: PageState
    form: SentForm | None = None


@dataclass(frozen=True, slots=True)
class StepBegan:
    """An adapter begins a step that may write."""

    checks: bool = False
    """A later step checks whether the write was accepted."""
    accepts: tuple[int, ...] = ()
    """The HTTP errors that the step takes as an answer."""


@dataclass(frozen=True, slots=True)
class Answer:
    kind: AnswerKind
    text: str | None = None
    idle: bool = True
    """The call has left no timer, message or request behind in its document."""


@dataclass(frozen=True, slots=True)
class Activity:
    """The document has finished the work that the call set in motion, or has taken up more."""

    idle: bool


@dataclass(frozen=True, slots=True)
class Routed:
    """The call changed the URL without loading a page."""


@dataclass(frozen=True, slots=True)
class RequestSent:
    id: str
    method: str
    url: str
    same_origin: bool = True
    certain: bool = True
    """The call's own script was seen to send it. Otherwise nothing else explains it."""
    carries_input: bool = False
    """Its URL or body holds a value that the call entered."""
    analytics: bool = False
    polls: bool = False
    """The page also sends such requests by itself."""
    body: str | None = ""

    @property
    def writes(self) -> bool:
        return self.method not in READ_METHODS


@dataclass(frozen=True, slots=True)
class RequestRedirected:
    id: str
    url: str


@dataclass(frozen=True, slots=True)
class RequestEnded:
    id: str
    http_status: int | None = None
    aborted: bool = False
    """The page itself gave it up."""


@dataclass(frozen=True, slots=True)
class ResponseRead:
    """The body of the answer to the latest write to `url`: a page, or decoded JSON."""

    url: str
    page: PageState | None = None
    json: object = None


@dataclass(frozen=True, slots=True)
class SocketMessageSent:
    pass


@dataclass(frozen=True, slots=True)
class NavigationBegan:
    own: bool
    """No other call, and no person, can have started it."""
    led: bool = False
    """This call's own script or form was seen to start it."""


@dataclass(frozen=True, slots=True)
class NavigationOvertaken:
    """Something else sent the frame elsewhere, so this call's request may never have left."""


@dataclass(frozen=True, slots=True)
class NavigationEnded:
    navigation: Navigation


@dataclass(frozen=True, slots=True)
class DownloadChanged:
    """A download was asked for, began, or ended."""

    state: Literal["requested", "began", "completed", "canceled"]
    id: str = ""


@dataclass(frozen=True, slots=True)
class DialogClosed:
    dismissed: bool
    """It was a question, and the answer was no."""


@dataclass(frozen=True, slots=True)
class Prompted:
    """The browser shows a prompt of its own, which only a person can answer."""

    what: str


@dataclass(frozen=True, slots=True)
class DocumentLost:
    pass


@dataclass(frozen=True, slots=True)
class TabLost:
    why: Reason


@dataclass(frozen=True, slots=True)
class Stopped:
    """We asked the page to stop. It gets a moment to say how far it had come."""

    why: Reason


@dataclass(frozen=True, slots=True)
class WaitExpired:
    """The bound that `Call.wait` named has passed."""


@dataclass(frozen=True, slots=True)
class PageRead:
    """The page that holds the result. It is read when the call is over, so it comes last."""

    summary: Summary | None = None
    state: PageState | None = None


Event = (
    Began
    | Filled
    | Approved
    | WriteHeld
    | Submitted
    | Observed
    | StepBegan
    | Answer
    | Activity
    | Routed
    | RequestSent
    | RequestRedirected
    | RequestEnded
    | ResponseRead
    | SocketMessageSent
    | NavigationBegan
    | NavigationOvertaken
    | NavigationEnded
    | DownloadChanged
    | DialogClosed
    | Prompted
    | DocumentLost
    | TabLost
    | Stopped
    | WaitExpired
    | PageRead
)
