"""What a page tells its user about a write: an error, a success, or a request to sign in."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import urlsplit

from pywebmcp.core.secrets import MASK
from pywebmcp.core.text import shorten, to_json
from pywebmcp.core.tools import Json
from pywebmcp.core.words import NEUTRAL_BUTTON, SEARCH_WORDS, spaced

SIGN_IN_PATH = re.compile(r"/(log[-_]?[io]n|sign[-_]?in|sso|authorize)(\.\w+)?(/|$)", re.IGNORECASE)
SIGN_IN_TITLE = re.compile(r"\b(log ?[io]n|sign[ -]?in|anmeld|connexion)|로그인|ログイン|登录", re.IGNORECASE)

MAX_NEW_TEXT = 1000

_FAILED_ACTION = re.compile(r"(https?://schema\.org/|schema:)?FailedActionStatus")
_ERROR_WORDS = re.compile(
    r"\b(error|invalid|incorrect|failed|failure|denied|rejected|forbidden|expired|taken|is required"
    r"|must (be|have|not|contain)|cannot|can.t|could ?n.t|unable|try again|went wrong|too (short|long|many)"
    r"|already (exists|in use)|not (be )?(valid|allowed|saved|created|sent|updated))\b"
    r"|오류|실패|올바르지|유효하지|수 없|필수|이미 (사용|존재)",
    re.IGNORECASE,
)
_SUCCESS_WORDS = re.compile(
    r"\b(success(ful(ly)?)?|saved|thanks?|(has|have) been|(was|were) (added|created|updated|changed|sent))\b"
    r"|^\W*(added|created|updated|sent|done)\W*$|되었습니다|됐습니다|완료|감사합니다",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True, slots=True)
class Summary:
    """What a page shows, in short."""

    url: str
    content: Any = None
    """Its JSON-LD blocks, or else the start of its main text."""
    headings: str = ""
    asks_password: bool = False
    http_status: int | None = None

    def is_sign_in(self, *, redirected: bool) -> bool:
        """A password box alone is not enough: many pages have one in a corner."""
        at_path = SIGN_IN_PATH.search(urlsplit(self.url).path)
        titled = SIGN_IN_TITLE.search(self.headings) is not None
        if self.asks_password or at_path is None:
            return self.asks_password and (titled or at_path is not None)
        # In the middle of a path, the word may be the name of a project.
        at_an_end = at_path.start() == 0 or at_path.end() == len(at_path.string)
        return at_an_end and (redirected or titled)


@dataclass(frozen=True, slots=True)
class Mark:
    """Text that a role, a class or `aria-invalid` marks as a message."""

    kind: Literal["error", "success", "alert", "status"]
    text: str
    shown: bool = True
    prominent: bool = True
    """It is in a form or a message box."""
    empty_field: str = ""
    """The name of the field that it is on, if that is empty."""

    @property
    def is_error(self) -> bool:
        """Pages use `role=alert` for good news too."""
        return self.kind == "error" or (self.kind != "success" and bool(_ERROR_WORDS.search(self.text)))

    @property
    def is_success(self) -> bool:
        worded = self.kind != "error" and bool(_SUCCESS_WORDS.search(self.text))
        return self.kind == "success" or (worded and not self.is_error)


@dataclass(frozen=True, slots=True)
class FormIdentity:
    action: str = ""
    """The path that it is sent to."""
    tool: str = ""
    names: frozenset[str] = frozenset()
    """The names of its visible fields."""


@dataclass(frozen=True, slots=True)
class SentForm(FormIdentity):
    method: str = ""
    """Its `method` attribute in lower case. A form that only scripts send often has none."""
    values: Json = field(default_factory=dict)
    button: str = ""
    marked_as_search: bool = False

    @property
    def searches(self) -> bool:
        if self.marked_as_search or SEARCH_WORDS.search(self.button):
            return True
        named = (
            SEARCH_WORDS.match(spaced(self.tool)) or SEARCH_WORDS.search(self.action) or self.names == {"q"}
        )
        return bool(named and NEUTRAL_BUTTON.fullmatch(self.button))

    @property
    def should_write(self) -> bool:
        return self.method == "post" and not self.searches

    def is_same_as(self, other: FormIdentity) -> bool:
        """A form that comes back may have gained a field, such as a captcha."""
        same_address = other.action == self.action or bool(self.tool and other.tool == self.tool)
        return same_address and self.names <= other.names


@dataclass(frozen=True, slots=True)
class PageState:
    """A document or an HTML response, as `js/injected/observer.js` describes it."""

    summary: Summary
    shown: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
    marks: tuple[Mark, ...] = ()
    forms: tuple[FormIdentity, ...] = ()
    live: bool = True
    """It is on the screen. A response has no styles, so some of what it calls shown may not be."""


@dataclass(frozen=True, slots=True)
class Feedback:
    """How a page differs from what it was before a write."""

    new_text: str = ""
    errors: tuple[Mark, ...] = ()
    """The error marks that are new."""
    repeats_error: str = ""
    """An error that it showed before, as after a second wrong attempt."""
    sounds_like_error: bool = False
    """Nothing is marked, but the new text has the words of an error."""
    success: bool = False
    new_success: bool = False
    has_form: bool = False
    """The form that was sent is there."""


def compare(before: PageState, after: PageState, form: SentForm | None) -> Feedback:
    known = {*before.shown, *(() if after.live else before.hidden)}
    new_lines = list(dict.fromkeys(line for line in after.shown if line not in known))
    was_shown = {mark.text for mark in before.marks if mark.shown}
    was_hidden = {mark.text for mark in before.marks} - was_shown

    def is_shown(mark: Mark) -> bool:
        return mark.shown and (after.live or mark.text not in was_hidden)

    new_marks = [
        mark
        for mark in after.marks
        if mark.text not in was_shown and (is_shown(mark) or mark.text not in was_hidden)
    ]
    # What the agent wrote may come back on the page, and is not the site's own word.
    said = "\n".join(new_lines)
    for value in sorted(_texts(form.values if form else {}), key=len, reverse=True):
        said = said.replace(value, " ") if len(value) > 3 else said
    # A page that empties its form after a success may mark the empty fields as missing.
    cleared = {name for name, value in form.values.items() if value and value != MASK} if form else set()
    errors = tuple(mark for mark in new_marks if mark.is_error and mark.empty_field not in cleared)
    sounds_like_error = bool(_ERROR_WORDS.search(said))
    new_success = any(mark.is_success and mark.shown for mark in new_marks) or (
        bool(_SUCCESS_WORDS.search(said)) and not (sounds_like_error or errors)
    )
    shown = [mark for mark in after.marks if is_shown(mark)]
    return Feedback(
        new_text=shorten("\n".join(new_lines), MAX_NEW_TEXT),
        errors=errors,
        repeats_error=next(
            (each.text for each in shown if each.is_error and each.prominent and each.text in was_shown), ""
        ),
        sounds_like_error=sounds_like_error,
        success=new_success or (any(mark.is_success for mark in shown) and not sounds_like_error),
        new_success=new_success,
        has_form=form is not None and any(map(form.is_same_as, after.forms)),
    )


def _texts(values: Json) -> Iterator[str]:
    for value in values.values():
        yield from (each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str))


def failed_action(blocks: Any) -> str | None:
    """The error of a top-level schema.org Action that failed, among a page's JSON-LD blocks."""
    for block in blocks if isinstance(blocks, list) else ():
        if isinstance(block, dict) and _FAILED_ACTION.fullmatch(str(block.get("actionStatus"))):
            error = block.get("error") or "The page says that the action failed."
            return error if isinstance(error, str) else to_json(error)
    return None


def error_in_json(body: object) -> str | None:
    """The error of an API that answers HTTP 200 to everything, as GraphQL and JSON-RPC do."""
    if not isinstance(body, dict):
        return None
    data = body.get("data")
    results = list(data.values()) if isinstance(data, dict) else [data, body.get("result"), body.get("id")]
    has_data = any(results)
    denies = (
        any(body.get(key) is False for key in ("ok", "success"))
        or (body.get("status") in ("error", "fail") and not has_data)
        or ("jsonrpc" in body and "error" in body)
        or any(isinstance(each, dict) and (each.get("errors") or each.get("userErrors")) for each in results)
    )
    if denies or ((body.get("errors") or body.get("error")) and not has_data):
        return shorten(to_json(body), MAX_NEW_TEXT)
    return None
