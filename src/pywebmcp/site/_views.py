"""Running an app's own view once for a form that is submitted twice, as by a double click.

A browser drops the first response when it sends the second request. So the repeat gets that response, and
also what the view put in the session, which may have been in a cookie.
"""

from __future__ import annotations

import json
from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, TypeVar

from pywebmcp.site._call import CRASHED, SiteAnswer
from pywebmcp.site._concurrency import ThreadExecutor, run_blocking
from pywebmcp.site._execute import identify
from pywebmcp.site._idempotency import KeyOwner, once
from pywebmcp.site._site import Site
from pywebmcp.site._submit import FOR_A_PERSON, REPEATED

R = TypeVar("R")

_WITHHELD = (
    "This copy of the form was already sent, by you or someone else, so nothing was done now. "
    "If you have not sent it before, open the form's page again."
)


@dataclass
class Recording:
    """What a view did for the browser."""

    status: int
    headers: list[tuple[str, str]]
    body: bytes
    session: str = ""
    """Its `session_changes`, in the framework's own format."""
    messages: list[tuple[int, str, str]] = field(default_factory=list)
    """Django's, each with its level and its extra tags."""


def _notice(status: int, text: str) -> Recording:
    return Recording(status, [("Content-Type", "text/plain; charset=utf-8")], text.encode())


def _digests(session: Any) -> dict[str, str]:
    return {name: sha256(repr(value).encode()).hexdigest() for name, value in session.items()}


def session_changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, Any]:
    written = {name: value for name, value in after.items() if name not in before or before[name] != value}
    removed = [name for name in before if name not in after]
    return {"written": written, "removed": removed, "before": _digests(before)}


def change_session(session: Any, changes: Mapping[str, Any]) -> None:
    """A value that has changed since the first request stays, as it may be newer than the view's."""
    now = _digests(session)
    for name in *changes["written"], *changes["removed"]:
        if now.get(name) != changes["before"].get(name):
            continue
        if name in changes["written"]:
            session[name] = changes["written"][name]
        else:
            del session[name]


def run_once(
    site: Site,
    executor: ThreadExecutor,
    native: Any,
    session: Any,
    submission: list[Any],
    view: Callable[[], R],
    record: Callable[[R], Recording | None],
) -> R | Recording:
    """The view's response, or the recording to answer with in its place.

    `submission` is the address and all that the form sent. Its key and its CSRF token are among that, so
    another copy of the form, or this one with other values, is a new submission.
    `record` gives None for a response that can be read only once.

    The app may have a login that `authenticate` does not know. So a visitor gets the recording only if their
    session has all that the view left alone in the first one.
    """
    responses: list[R] = []
    errors: list[Exception] = []
    held = set(_digests(session).items())

    async def work() -> SiteAnswer:
        try:
            responses.append(view())
            recording = record(responses[0]) or _notice(409, REPEATED)
        except Exception as error:  # the framework gets it, once a repeat has an answer to find
            errors.append(error)
            return CRASHED
        left_alone = [*held.intersection(_digests(session).items())]
        text = json.dumps([vars(recording) | {"body": b64encode(recording.body).decode()}, left_alone])
        return SiteAnswer("ok", "completed", 200, text)

    user = run_blocking(identify(executor, site.authenticate, native))
    owner = KeyOwner("view:" if user is None else f"view:{site.user_id(user)}")
    answer = run_blocking(
        once(site.store, executor, owner, "a form's view", json.dumps(submission), {}, work)
    )
    if errors:
        raise errors[0]
    if responses:
        return responses[0]
    if answer.status != "ok":
        return _notice(answer.http_status, FOR_A_PERSON[answer.reason])
    stored, left_alone = json.loads(answer.text)
    if user is None and not held.issuperset(map(tuple, left_alone)):
        return _notice(409, _WITHHELD)
    return Recording(**stored | {"body": b64decode(stored["body"])})
