"""Django's requests and responses, as the core's."""

from __future__ import annotations

from django.core.exceptions import RequestDataTooBig
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse

from pywebmcp.site._concurrency import Executor, blocking_stream
from pywebmcp.site._http import EnvironHeaders, SiteRequest, SiteResponse
from pywebmcp.site._site import Site


def _is_unread(request: HttpRequest) -> bool:
    """Under WSGI, Django takes a chunked body for an empty one."""
    meta = request.META
    return "HTTP_TRANSFER_ENCODING" in meta and "wsgi.input" in meta and not meta.get("CONTENT_LENGTH")


def _body(request: HttpRequest, limit: int) -> bytes | None:
    if _is_unread(request):
        body: bytes = request.META["wsgi.input"].read(limit + 1)
        return body if len(body) <= limit else None
    declared = request.META.get("CONTENT_LENGTH") or "0"
    try:
        if not declared.isdecimal() or int(declared) > limit:
            return None
        return body if len(body := request.body) <= limit else None
    except RequestDataTooBig:
        return None


def lacks_length(request: HttpRequest) -> bool:
    return _is_unread(request) and not request.META.get("wsgi.input_terminated")


def read_request(site: Site, executor: Executor, native: HttpRequest, rest: str) -> SiteRequest:
    meta = native.META
    body, root = _body(native, site.max_body), meta.get("SCRIPT_NAME", "").rstrip("/")
    method, query, headers = str(native.method), meta.get("QUERY_STRING", ""), EnvironHeaders(meta)
    return SiteRequest(site, executor, native, method, rest, query, headers, body, root)


def to_django_stream(sent: SiteResponse, native: HttpRequest) -> StreamingHttpResponse:
    """Django would collect a stream that is not of its server's kind before it sent any."""
    assert sent.stream
    content = sent.stream if isinstance(native, ASGIRequest) else blocking_stream(sent.stream)
    return StreamingHttpResponse(content, sent.content_type, sent.status, headers=sent.headers)


def to_django(sent: SiteResponse) -> HttpResponse:
    return HttpResponse(sent.body, sent.content_type, sent.status, headers=sent.headers or None)
