"""The exceptions of Django, Django REST Framework and django-ninja, as answers."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any

from django.core import exceptions
from django.http import Http404

from pywebmcp.core.text import to_json
from pywebmcp.site._call import SiteAnswer, from_http_error
from pywebmcp.site._routes.tool import RouteError, describe_problems
from pywebmcp.site._tool import MAX_PROBLEMS


def _messages(detail: Any, place: tuple[object, ...]) -> Iterator[tuple[tuple[object, ...], str]]:
    if isinstance(detail, dict):
        for name, each in detail.items():
            whole = name in (exceptions.NON_FIELD_ERRORS, "non_field_errors")
            yield from _messages(each, place if whole else (*place, name))
    elif not isinstance(detail, list):
        yield place, str(detail)
    elif any(isinstance(each, dict | list) for each in detail):
        yield from _messages(dict(enumerate(detail)), place)
    elif detail:
        yield place, " ".join(map(str, detail))


def problems(detail: Any) -> dict[str, str]:
    """Errors by their place: `{"lines": [{}, {"count": ["Too many."]}]}` has one at `lines.1.count`."""
    found = islice(_messages(detail, ()), MAX_PROBLEMS)
    return {".".join(map(str, place)) or "input": message for place, message in found}


def _invalid(status: int, detail: Any) -> SiteAnswer:
    """It is `failed`, because the tool may have written something before it raised."""
    fields = problems(detail)
    if fields.keys() <= {"input"}:
        return from_http_error(status, fields.get("input", ""))
    return SiteAnswer("failed", "tool_error", status, describe_problems(fields), fields)


def answer_for(error: Any) -> SiteAnswer | None:
    if isinstance(error, RouteError):
        return error.answer
    if isinstance(error, exceptions.ValidationError):
        return _invalid(422, error.message_dict if hasattr(error, "error_dict") else error.messages)
    # Django shows the text of these only to developers.
    if isinstance(error, exceptions.PermissionDenied):
        return from_http_error(403, "")
    if isinstance(error, Http404):
        return from_http_error(404, "Not found.")
    if isinstance(error, exceptions.BadRequest):
        return from_http_error(400, "Bad request.")
    # A library that raised has been imported.
    if (drf := sys.modules.get("rest_framework.exceptions")) and isinstance(error, drf.APIException):
        if isinstance(error, drf.ValidationError):
            return _invalid(error.status_code, error.detail)
        detail = error.detail
        return from_http_error(error.status_code, str(detail) if isinstance(detail, str) else to_json(detail))
    if ninja := sys.modules.get("ninja.errors"):
        if isinstance(error, ninja.ValidationError):
            return _invalid(422, dict(map(_ninja_problem, error.errors)))
        if isinstance(error, ninja.HttpError):
            return from_http_error(error.status_code, str(error.message))
        if isinstance(error, ninja.AuthenticationError):  # no `HttpError` in older versions
            return from_http_error(401, "")
    return None


def _ninja_problem(error: Any) -> tuple[str, Any]:
    if not (isinstance(error, dict) and "msg" in error):
        return "input", error
    return ".".join(map(str, error.get("loc", ()))) or "input", error["msg"]
