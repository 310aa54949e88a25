"""A strict Content Security Policy, to show that tools and slots need no exception from one."""

from __future__ import annotations

import secrets
from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase

View = Callable[[HttpRequest], HttpResponseBase]


def content_security_policy(view: View) -> View:
    def respond(request: HttpRequest) -> HttpResponseBase:
        nonce = request.META["CSP_NONCE"] = secrets.token_urlsafe(16)
        response = view(request)
        response["Content-Security-Policy"] = (
            f"default-src 'self'; script-src 'self' 'nonce-{nonce}'; "
            "img-src 'self' data:; frame-ancestors 'none'"
        )
        return response

    return respond
