"""Names and validation messages, in words for the person who fills in a form."""

from __future__ import annotations

import re
from enum import Enum
from typing import Any

from pywebmcp.site._lazy import is_lazy

# Pydantic's messages, which an agent gets as they are.
_PROBLEMS = {
    r"Field required": "Fill this in.",
    r"(?:Value error|Assertion failed), (.+)": r"\1",
    r"Input should be greater than or equal to (.+)": r"Enter \1 or more.",
    r"Input should be less than or equal to (.+)": r"Enter \1 or less.",
    r"Input should be greater than (.+)": r"Enter more than \1.",
    r"Input should be less than (.+)": r"Enter less than \1.",
    r"Input should be a multiple of (.+)": r"Enter a multiple of \1.",
    r"Input should be a valid integer.*": "Enter a whole number.",
    r"Input should be a (?:valid number|valid decimal|finite number).*": "Enter a number.",
    r"Input should be a valid datetime.*": "Enter a date and a time, such as 2030-01-31 09:30.",
    r"Input should be a valid date\b.*": "Enter a date, such as 2030-01-31.",
    r"Input should be in a valid time format.*": "Enter a time, such as 09:30.",
    r"Input should be a valid URL.*": "Enter a web address, such as https://example.com.",
    r"Input should be a valid (?:dictionary|list|array).*": "Enter this as JSON.",
    r"Input should be (?:'.*'|[-\d., ]+(?: or [-\d.]+)?|a valid boolean.*)": "Choose one of the options.",
    r"value is not a valid email address.*": "Enter an email address, such as name@example.com.",
    r"String should have (at (?:least|most) \d+ characters?)": r"Enter \1.",
    r"String should match pattern .*": "This does not have the expected format.",
    r"\w+ should have (at (?:least|most) \d+ items?) after validation.*": r"Give \1.",
}


def words(name: str) -> str:
    words = name.replace("_", " ").strip()
    return words[:1].upper() + words[1:]


def problem_in_words(problem: str) -> str:
    matches = ((re.fullmatch(pattern, problem, re.DOTALL), text) for pattern, text in _PROBLEMS.items())
    return next((match.expand(text) for match, text in matches if match), problem)


def member_label(member: Enum) -> Any:
    """The label of Django's choices, a value that is already written for people, or else the name."""
    if is_lazy(label := getattr(member, "label", None)) or isinstance(label, str):
        return label
    value, name = member.value, member.name
    if isinstance(value, str):
        is_abbreviation = value == name and len(name) <= 3
        if is_abbreviation or not value.isascii() or re.match(r"[A-Z].*[a-z]", value):
            return value
    return words(name.lower() if name.isupper() else name)
