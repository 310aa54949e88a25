"""What our scripts in a document say about a call, as typed messages. A page could forge any of them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, get_args

from pywebmcp.core import events as ev
from pywebmcp.core.feedback import FormIdentity, Mark, PageState, SentForm, Summary
from pywebmcp.core.results import decode
from pywebmcp.core.tools import Json

PERSON = "person"
"""Stands for the call's id in `Leader`, where the person's key or pointer began the navigation."""

_ANSWER_KINDS = get_args(ev.AnswerKind)


@dataclass(frozen=True, slots=True)
class Leader:
    """The call's script is starting a navigation. With an empty id, no call's script is."""


@dataclass(frozen=True, slots=True)
class Leaving:
    """The document has nothing more to say before it is replaced."""


@dataclass(frozen=True, slots=True)
class Progress:
    """How far an adapter's steps have come."""

    values: Json


@dataclass(frozen=True, slots=True)
class StepRequest:
    """The step with that index wants `ready`, `perform`, `check` or `observe` of the input engine."""

    index: int
    wants: str
    text: str


@dataclass(frozen=True, slots=True)
class SecretsSent:
    """A form is being submitted with these secret fields, as names and values."""

    url: str
    fields: tuple[tuple[str, str], ...]


Message = ev.Event | Leader | Leaving | Progress | StepRequest | SecretsSent

_PLAIN: dict[str, Message] = {
    "leads": Leader(),
    "leaving": Leaving(),
    "pressed": ev.Approved(),
    "idle": ev.Activity(idle=True),
    "busy": ev.Activity(idle=False),
    "routed": ev.Routed(),
    "socket": ev.SocketMessageSent(),
    "download": ev.DownloadChanged("requested"),
}


def parse_answer(value: Any) -> ev.Answer | None:
    match value:
        case [kind] if kind in _ANSWER_KINDS:
            return ev.Answer(kind)
        case [kind, str() | None as text, bool(idle)] if kind in _ANSWER_KINDS:
            return ev.Answer(kind, text, idle)
    return None


def parse_message(name: str, values: Json) -> Message | None:
    """Raises `KeyError` or `TypeError` for a message of the wrong shape."""
    match name:
        case "filled":
            return ev.Filled(values)
        case "submitted":
            return ev.Submitted(values)
        case "progress":
            return Progress(values)
        case "asks":
            return StepRequest(int(values["at"]), str(values["wants"]), str(values.get("text", "")))
        case "secrets":
            return SecretsSent(
                str(values["url"]), tuple((str(name), str(value)) for name, value in values["fields"])
            )
        case "held":
            return ev.WriteHeld(str(values["method"]), str(values["url"]))
        case "prompt":
            return ev.Prompted(str(values["what"]))
        case "observed":
            return ev.Observed(
                parse_page(values["page"]), _sent_form(values["form"]) if "form" in values else None
            )
        case "response" if "page" in values:
            return ev.ResponseRead(str(values["url"]), page=parse_page(values["page"]))
        case "response":
            return ev.ResponseRead(str(values["url"]), json=decode(values["json"]))
    return _PLAIN.get(name)


def parse_page(page: Json) -> PageState:
    return PageState(
        Summary(str(page["url"]), None, str(page["headings"]), page["asksPassword"] is True),
        tuple(str(page["shown"]).splitlines()),
        tuple(str(page["hidden"]).splitlines()),
        tuple(
            Mark(each["kind"], str(each["text"]), each["shown"], each["prominent"], str(each["emptyField"]))
            for each in page["marks"]
        ),
        tuple(FormIdentity(*_identity(each)) for each in page["forms"]),
        page["live"] is True,
    )


def _identity(form: Json) -> tuple[str, str, frozenset[str]]:
    return str(form["action"]), str(form["tool"]), frozenset(map(str, form["names"]))


def _sent_form(form: Json) -> SentForm:
    action, tool, names = _identity(form)
    method, button = str(form["method"]), str(form["button"])
    return SentForm(action, tool, names, method, dict(form["values"]), button, form["isSearch"] is True)
