"""A page's forms as `js/scans/survey.js` describes them, and what can be told from that."""

from __future__ import annotations

import re
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from pywebmcp.core.origins import origin_of
from pywebmcp.core.secrets import SECRET_AUTOCOMPLETE, is_secret_name
from pywebmcp.core.words import NEUTRAL_BUTTON, SEARCH_WORDS, spaced

_WRITES = re.compile(
    r"\b(delete|remove|destroy|save|create|add|send|post|publish|buy|pay|book|reserve|vote|approve"
    r"|replace|reset|clear|mark|update|cancel|(un)?subscribe|(log|sign) ?(out|off|up)|place order)\b"
    r"|삭제|저장|등록|수정|추가|전송|보내기|결제|예약|신청|로그아웃",
    re.I,
)
_SIGNS_OUT = re.compile(r"\b(log|sign) ?(out|off)\b|로그아웃", re.I)
_SIDE_BUTTON = re.compile(
    r"\b(p?review|diff|cancel|back|clear|reset|delete|remove)\b|미리 ?보기|취소|삭제|초기화", re.I
)


@dataclass(frozen=True, slots=True)
class Option:
    value: str
    label: str
    selector: str
    """Of a radio button or checkbox."""


@dataclass(frozen=True, slots=True)
class Field:
    """One control, or the radio buttons or checkboxes that share a name."""

    name: str
    type: str
    served: bool
    """The server's HTML has it, under its name."""
    shown: bool
    selector: str
    label: str
    help: str
    autocomplete: str
    required: bool
    filled: bool
    multiple: bool
    limits: dict[str, str]
    options: list[Option]

    @property
    def secret(self) -> bool:
        """Whether it takes a password, a one-time code or a card's details."""
        if self.type == "password" or SECRET_AUTOCOMPLETE.search(self.autocomplete):
            return True
        return not self.options and any(is_secret_name(text) for text in (self.name, self.label))


@dataclass(frozen=True, slots=True)
class Button:
    name: str
    label: str
    selector: str
    submits: bool
    method: str


@dataclass(frozen=True, slots=True)
class Form:
    selector: str
    is_form: bool
    """False for fields that lie outside any `<form>`."""
    tool_name: str
    label: str
    heading: str
    search: bool
    method: str
    action: str
    """With no query, and empty unless it is a web address."""
    has_action: bool
    hidden: list[str]
    commands: list[str]
    """The words in hidden fields that are named like `action`."""
    served: bool
    """The server's HTML has it, with the fields that it requires."""
    handled: bool
    """A script listens for its submission."""
    fields: list[Field]
    more_fields: int
    """How many lie past the survey's limit."""
    buttons: list[Button]

    @property
    def button(self) -> Button | None:
        """The button that does what the form is for: Save, where Preview comes first."""
        buttons = [each for each in self.buttons if each.submits] or self.buttons
        return min(buttons, key=lambda each: bool(_SIDE_BUTTON.search(each.label)), default=None)

    @property
    def shape(self) -> object:
        """Equal for the forms that a page repeats, as in each row of a list."""
        fields = [each.name or each.label for each in self.fields]
        return re.sub(r"\d+", "", self.action), self.posts, fields, self.said

    @property
    def posts(self) -> bool:
        return ((self.button and self.button.method) or self.method) == "post"

    @property
    def scripted(self) -> bool:
        """Whether only the page's scripts can make it work."""
        made_by_script = self.fields and not any(each.served for each in self.fields)
        if made_by_script or not (self.served and self.action):
            return True
        if self.button and not self.button.submits and self.handled:
            return True
        if self.posts:
            return self.handled and not (self.has_action or self.hidden)
        return (self.handled and not self.has_action) or self.action.endswith((".html", ".htm"))

    @property
    def goes_to_file(self) -> bool:
        """Whether it loads a static file, in which a script must answer the query."""
        return not (self.posts or self.handled) and self.action.endswith((".html", ".htm"))

    @property
    def said(self) -> str:
        return self.button.label if self.button else ""

    @property
    def path(self) -> list[str]:
        """The words of each segment of its own address."""
        segments = urlsplit(self.action).path.split("/") if self.has_action else []
        return [spaced(unquote(each)) for each in segments if each]

    @property
    def searches(self) -> bool:
        """Whether the page says that it is a search or a filter."""
        lone = self.fields[0] if len(self.fields) == 1 else None
        # One word may be "Search" in any language. More say something else.
        marked = (self.search or (lone and lone.type == "search")) and len(self.said.split()) <= 1
        if marked or SEARCH_WORDS.search(self.said):
            return True
        # Weaker signs count only if the button says nothing else.
        named = SEARCH_WORDS.search(" ".join([self.label, lone.label if lone else "", *self.path[-1:]]))
        return bool((named or (lone and lone.name == "q")) and NEUTRAL_BUTTON.fullmatch(self.said))

    @property
    def writes(self) -> bool:
        """True unless there is good reason to think that it only reads. A GET is no such reason."""
        # In /book/search, the first word is a noun.
        path = self.path[-1:] if SEARCH_WORDS.search("".join(self.path[-1:])) else self.path
        words = spaced(" ".join([self.said, *path, *self.commands]))
        return self.posts or not self.searches or bool(_WRITES.search(words))

    @property
    def obstacle(self) -> str | None:
        """Why it cannot be a tool, as the end of a sentence."""
        secrets = [each for each in self.fields if each.secret]
        others = [each for each in self.fields if not each.secret]
        if self.tool_name:
            return "it is a tool already"
        # Few sign-in and payment forms say `required`. A profile's optional new password is different.
        optional = len(others) > 2 and all(each.autocomplete == "new-password" for each in secrets)
        if secrets and (not optional or any(each.required for each in secrets)):
            return "it is of no use without a password or card details, which an agent must not handle"
        if any(each.type == "file" and (each.required or len(others) == 1) for each in others):
            return "it needs a file"
        if not others and _SIGNS_OUT.search(" ".join([self.said, *self.path])):
            return "it would sign you out"
        if not (others or self.button):
            return "it shows no field and no button"
        return None


@dataclass(frozen=True, slots=True)
class Survey:
    url: str
    errors: str
    """A selector for the usual marks of a rejected form, less those that the page has already."""
    main: str
    """A selector for the page's main content."""
    frames: int
    forms: list[Form]
    more_forms: int
    """How many lie past the survey's limit."""

    def obstacle(self, form: Form) -> str | None:
        """Why one of the forms cannot be a tool, or need not be. None for those that could be tools."""
        if form.obstacle:
            return form.obstacle
        if form.action and origin_of(form.action) != origin_of(self.url):
            return "it is sent to another site"
        alike = [each for each in self.forms if each.shape == form.shape]
        if form.writes and len(alike) > 1:
            return "the page repeats it, and a tool could act on the wrong one"
        return None if alike[0] is form else "an earlier form does the same"
