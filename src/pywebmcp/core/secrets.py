"""What is a secret, and masking it where it is one: in its field, its parameter and its place in a URL.

A secret that went in can also come back in other text. It is masked there only on its own origin, and
only if it is distinctive, since `1234` or `admin` turn up by chance.
"""

from __future__ import annotations

import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from urllib.parse import unquote_plus

from pywebmcp.core.limits import MAX_DEPTH
from pywebmcp.core.origins import origin_of
from pywebmcp.core.outcome import Refusal
from pywebmcp.core.reasons import Reason
from pywebmcp.core.schema import properties
from pywebmcp.core.tools import Registration
from pywebmcp.core.words import spaced

MASK = "********"

_SECRET_NOUN = (
    r"(pass ?(word|wd|wort|phrase|code)|kennwort|mot de passe|contraseña|(api|private|secret|access) ?key)s?"
    r"|\b(pwd?|t?otp|cv[vc]|csc|ssn|jwt|pin|credentials?)|secret|token"
    r"|(^|\b(user|admin|db|login|new|old|current|confirm|smtp|mail|proxy|txt|your) )pass"
    r"|(credit|debit) ?card|\b(card|cc) ?(num(ber)?|no|exp\w*( date| month| year)?)"
    r"|social security (number|no)"
    r"|(security|one time|verification|recovery|backup|authenticat(ion|or)|\b(2 |m)fa|two factor) codes?"
    r"|(seed|recovery|mnemonic) (phrase|words)"
)
_SAME_THING = (
    r"\d+|code|number|no|value|confirm\w*|again|repeat|check|verify|new|old|current|hash|key|base|plain|raw"
    r"|input|field|box|text|here|required|optional|live|test|prod|bestätigen|wiederholen"
)
# The page's scripts get these three too, so they must mean the same in JavaScript. They are for spaced words.
# The secret must be the main noun: "Password for Mina" is one, and "Password expiry days" is not.
SECRET_NAME = re.compile(
    rf"({_SECRET_NOUN})( ({_SAME_THING})){{0,4}}"
    r"($| (for|from|of|sent|must|at least|min\w*|to (confirm|continue))\b)"
    r"|(비밀 ?번호|암호(?!화)|카드 ?번호|인증 ?번호|보안 ?코드)(?! ?(힌트|만료|정책|길이|검색|변경 ?주기))",
    re.IGNORECASE,
)
NOT_SECRET_NAME = re.compile(
    r"\b(page|paging|pagination|next|prev\w*|continuation|cursor|sync|idempotency|design|colou?r) ?token$"
    r"|\bmap pin$|\bper \w+$|^(search|filter|find) .*s$",
    re.IGNORECASE,
)
_CLAUSE_BREAK = re.compile(r"[():,\n]|\. | - ")
SECRET_AUTOCOMPLETE = re.compile(r"\b(cc-(number|csc|exp)|(current|new)-password|one-time-code)")
# In a URL, these stand for a sign-in. As the name of a field they are ordinary words.
_SECRET_IN_URL = re.compile(
    r"^(sig|authorization)$|\b(auth(orization)? code|session (id|key)|signature|csrf|nonce)$|sess(ion)?id$",
    re.IGNORECASE,
)
# These do so only with a value that looks like a token. `?code=US` is a country.
_MAYBE_SECRET_IN_URL = re.compile(r"^(code|sid|auth)$|\bsession$", re.IGNORECASE)
_NAME = r"[^\s=?&#;]{1,100}+"
# A value ends where the next parameter begins, also one of a URL that it carries.
_PARAMETER = re.compile(rf"(?<=[?&#;])({_NAME})=((?:(?![?;]{_NAME}=)[^&#\s])++)")
_USER_INFO = re.compile(r"(?<=://)([^/@\s:?#]*+)(:[^/@\s?#]*+)?@")
_AMOUNT = re.compile(r"\d[\d,.]*[.,]\d\d?")
_DATE = re.compile(r"\d\d? ?[/.-] ?(20)?\d\d|20\d\d-\d\d(-\d\d)?")
_RULE = re.compile(r"^\*+\r?$", re.MULTILINE)
_ENCODINGS = 4
_START = re.compile(r"(?<![\w/])(?<!\d[.,])(?=\S)")
_END = re.compile(r"(?!\w)(?![.,]\d)")
_HAS_MASK = re.compile(rf"(?<!\*){re.escape(MASK)}(?!\*)")
_SHORTEST = 3
_LONGEST = 4096


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Whether a field or parameter of this name takes a password, a key, a code or a card's details."""
    clauses = map(spaced, _CLAUSE_BREAK.split(name))
    return any(SECRET_NAME.search(each) and not NOT_SECRET_NAME.search(each) for each in clauses)


def _looks_like_token(value: str) -> bool:
    if " " in value.strip() and len(value) < 32:
        return False
    return len(value) >= (8 if re.search(r"\d", value) else 20 if value.islower() else 12)


def is_secret_in_url(name: str, value: str | None = None) -> bool:
    """Without a value, whether it may be one."""
    if is_secret_name(name) or _SECRET_IN_URL.search(words := spaced(name)):
        return True
    return bool(_MAYBE_SECRET_IN_URL.search(words)) and (value is None or _looks_like_token(value))


def mask_parameters(text: str, is_secret: Callable[[str, str], bool]) -> str:
    """The text with the chosen parameters of its URLs masked, also in a URL that another one carries."""

    def mask(match: re.Match[str]) -> str:
        level = [match]
        for _ in range(_ENCODINGS):
            carried: list[re.Match[str]] = []
            for each in level:
                value = unquote_plus(each[2])
                if is_secret(unquote_plus(each[1]), value):
                    return f"{match[1]}={MASK}"
                carried += _PARAMETER.finditer(value) if value != each[2] else ()
            level = carried
        return match[0]

    return _PARAMETER.sub(mask, text) if "=" in text else text


def _mask_user_info(match: re.Match[str]) -> str:
    """A user's name stays. Git hosts take a long token in its place."""
    user = MASK if len(match[1]) >= 20 and _looks_like_token(match[1]) else match[1]
    return f"{user}:{MASK}@" if match[2] else f"{user}@"


def _is_distinctive(value: str) -> bool:
    """Whether it would not turn up in ordinary text by chance, as a word or a date does."""
    if value.isalpha():
        return len(value) >= (16 if value[1:].islower() or value.isupper() else 10)
    return len(value) >= (8 if value.isdecimal() else 6) and not _DATE.fullmatch(value)


@dataclass(slots=True)
class _Known:
    """The secrets of one origin. Finding them takes the same time however many there are."""

    names: set[str] = field(default_factory=set)
    parameters: set[tuple[str, str]] = field(default_factory=set)
    values: dict[str, bool] = field(default_factory=dict)
    """Each spelling of each secret, and whether that secret is distinctive."""
    lengths: defaultdict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    """The lengths of the values that start with these characters."""

    def add(self, value: str) -> None:
        digits = re.sub(r"[ -]", "", value)
        groups = re.findall(r"\d{1,4}", digits) if digits.isdecimal() and len(digits) > 12 else [value]
        spellings = {value, " ".join(value.split()), *(mark.join(groups) for mark in ("", " ", "-"))}
        spellings |= {json.dumps(value, ensure_ascii=escape)[1:-1] for escape in (False, True)}
        for spelling in (each.strip() for each in spellings):
            if _SHORTEST <= len(spelling) <= _LONGEST and not _HAS_MASK.search(spelling):
                self.values[spelling] = _is_distinctive(value)
                self.lengths[spelling[:_SHORTEST]].add(len(spelling))

    def hide(self, text: str, *, words: bool) -> str:
        parts, done = [], 0
        for start in (match.start() for match in _START.finditer(text)) if self.values else ():
            if start < done or not (lengths := self.lengths.get(text[start : start + _SHORTEST])):
                continue
            for length in sorted(lengths, reverse=True):
                found = text[start : start + length]
                secret = self.values.get(found) or (words and found in self.values and not found.isdecimal())
                if secret and (_END.match(text, start + len(found)) or not found[-1].isalnum()):
                    parts += [text[done:start], MASK]
                    done = start + len(found)
                    break
        return "".join([*parts, text[done:]])


class Secrets:
    """The secrets that have been seen, by origin."""

    def __init__(self) -> None:
        self._known: defaultdict[str, _Known] = defaultdict(_Known)

    def learn_names(self, registration: Registration) -> None:
        """Note the fields that this tool marks as secret, whatever they are called."""
        names = self._known[registration.tool.origin].names
        names |= registration.passwords
        for _, part in _walk(registration.tool.input_schema):
            for name, schema in properties(part).items() if isinstance(part, dict) else ():
                if any(each in (("format", "password"), ("writeOnly", True)) for each in _marks(schema)):
                    names.add(name)

    def learn_input(self, input: object, origin: str = "") -> None:
        for name, part in _walk(input):
            for _, value in _walk(part) if self._is_secret(name, origin) else ():
                if type(value) in (str, int):
                    self.learn(str(value), origin, str(name))

    def learn(self, value: str, origin: str, name: str = "") -> None:
        """Note the value of a secret field."""
        if value and not _AMOUNT.fullmatch(value):
            self._known[origin].add(value)
            self._known[origin].parameters.add((name, value))

    def secret_fields(self, schema: object, origin: str) -> list[str]:
        parts = (part for _, part in _walk(schema) if isinstance(part, dict))
        return sorted({name for part in parts for name in properties(part) if self._is_secret(name, origin)})

    def url(self, url: str) -> str:
        return self.hide_in_urls(url, origin_of(url)) if "=" in url or "@" in url else url

    def repeats(self, text: str, origin: str) -> bool:
        """Whether the text holds a secret of that origin, outside of its field."""
        return origin in self._known and self._known[origin].hide(text, words=False) != text

    def hide(self, text: str, origin: str = "", *, words: bool = False) -> str:
        """Text of that origin, without its secrets. With `words`, also those that are ordinary words."""
        text = self.hide_in_urls(text, origin)
        return self._known[origin].hide(text, words=words) if origin in self._known else text

    def hide_all(self, text: str) -> str:
        """For a report that is about our secrets, and of no one origin."""
        for origin in self._known:
            text = self.hide(text, origin, words=True)
        return text

    def masked(self, value: Any, origin: str = "", depth: int = 0) -> Any:
        """A copy that JSON can hold, whatever was given."""
        if depth > MAX_DEPTH:
            return "…"
        if isinstance(value, dict):
            return {
                self.hide(str(name), origin): (
                    MASK if self._is_secret(name, origin) else self.masked(child, origin, depth + 1)
                )
                for name, child in value.items()
            }
        if isinstance(value, (list, tuple)):
            return [self.masked(child, origin, depth + 1) for child in value]
        if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
            return MASK if self.repeats(str(value), origin) else value
        return self.hide(str(value), origin)

    def refuse_masked(self, input: object, origin: str) -> None:
        """Text that we masked must never go to a site in place of what it stands for."""
        in_text = origin in self._known and bool(self._known[origin].values)
        for _, value in _walk(input):
            if isinstance(value, str) and (
                value.strip() == MASK
                or is_masked_url(value)
                or (in_text and _HAS_MASK.search(_RULE.sub("", value)))
            ):
                cause = f"The input holds {MASK}, which stands for a secret that you were not shown."
                raise Refusal(
                    Reason.INVALID_INPUT,
                    cause,
                    "Nothing ran. Leave that value out, or ask the person for it.",
                )

    def _is_secret(self, name: object, origin: str) -> bool:
        return is_secret_name(str(name)) or (origin in self._known and name in self._known[origin].names)

    def hide_in_urls(self, text: str, origin: str) -> str:
        """The text with only the secrets in its URLs masked."""
        known = self._known.get(origin)

        def is_secret(name: str, value: str) -> bool:
            return is_secret_in_url(name, value) or bool(
                known and ((name, value) in known.parameters or self.repeats(value, origin))
            )

        return mask_parameters(_USER_INFO.sub(_mask_user_info, text) if "@" in text else text, is_secret)


def is_masked_url(text: str) -> bool:
    if "@" in text and any(MASK in match[0] for match in _USER_INFO.finditer(text)):
        return True
    return "=" in text and any(unquote_plus(match[2]) == MASK for match in _PARAMETER.finditer(text))


def _walk(value: object, name: object = "", depth: int = 0) -> Iterator[tuple[object, object]]:
    yield name, value
    if depth < MAX_DEPTH and isinstance(value, (dict, list, tuple)):
        for key, child in value.items() if isinstance(value, dict) else (("", each) for each in value):
            yield from _walk(child, key, depth + 1)


def _marks(field: object) -> Iterator[tuple[object, object]]:
    """A field's keywords, with those of its alternatives and items but not of its own fields."""
    if isinstance(field, dict):
        yield from field.items()
        for key in ("anyOf", "oneOf", "allOf", "items"):
            yield from _marks(field.get(key))
    elif isinstance(field, list):
        for each in field:
            yield from _marks(each)
