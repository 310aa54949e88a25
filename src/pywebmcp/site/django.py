"""The site SDK on Django, under WSGI or ASGI."""

from __future__ import annotations

import inspect
import json
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from html import unescape
from typing import Any, TypeVar
from urllib.parse import unquote

from asgiref.sync import async_to_sync
from django.core.exceptions import PermissionDenied, RequestDataTooBig, ValidationError
from django.core.serializers.json import DjangoJSONEncoder
from django.db import connections, transaction
from django.forms import BaseForm, BoundField
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import NoReverseMatch, ResolverMatch, URLPattern, get_script_prefix, reverse
from django.urls.resolvers import RoutePattern
from django.utils.html import strip_tags

from pywebmcp.core.errors import ConfigError
from pywebmcp.core.text import to_json
from pywebmcp.site._call import Caller, SiteAnswer, from_http_error
from pywebmcp.site._concurrency import Executor, ThreadExecutor, run_blocking, uncancelled
from pywebmcp.site._forms import tool_attributes
from pywebmcp.site._http import EnvironHeaders, SiteRequest, SiteResponse
from pywebmcp.site._oauth import METADATA, well_known_path
from pywebmcp.site._router import respond
from pywebmcp.site._site import Site, refuse_dependencies
from pywebmcp.site._tool import NAME, SiteTool
from pywebmcp.site.markup import Html, attributes, linked_data

__all__ = ["ToolFormMixin", "urls"]

R = TypeVar("R")


class _Django(Executor):
    def translate(self, error: Exception) -> SiteAnswer | None:
        if isinstance(error, ValidationError):
            return from_http_error(422, " ".join(error.messages))
        # Django shows the text of these two only to developers.
        if isinstance(error, PermissionDenied):
            return from_http_error(403, "")
        return from_http_error(404, "Not found.") if isinstance(error, Http404) else None


class _OnLoop(_Django):
    async def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        return await function(*args, **kwargs)


class _InThread(_Django, ThreadExecutor):
    def wait(self, work: Awaitable[R]) -> R:
        return async_to_sync(uncancelled)(work)  # under ASGI, a disconnect cancels the request


class _Atomic(_InThread):
    """`ATOMIC_REQUESTS` wraps the tool alone: an error rolls back, and success is committed first."""

    def __init__(self, aliases: list[str]) -> None:
        self._aliases = aliases

    async def call_tool(self, tool: SiteTool, caller: Caller, values: dict[str, Any]) -> str:
        with ExitStack() as stack:
            for alias in self._aliases:
                stack.enter_context(transaction.atomic(alias))
            earlier = {alias: _cause_of_rollback(alias) for alias in self._aliases}
            text = await super().call_tool(tool, caller, values)
            for alias in self._aliases:
                # The tool caught a database error, after which Django rolls back without a word.
                if (
                    transaction.get_rollback(alias)
                    and (cause := _cause_of_rollback(alias)) is not earlier[alias]
                ):
                    raise transaction.TransactionManagementError(
                        "The tool caught a database error, so its writes were rolled back. "
                        "Put the query that may fail in `with transaction.atomic():`."
                    ) from cause
            return text


def _cause_of_rollback(alias: str) -> Exception | None:
    return getattr(connections[alias], "rollback_exc", None)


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


async def _respond(site: Site, executor: Executor, native: HttpRequest, rest: str) -> HttpResponse:
    meta = native.META
    if _is_unread(native) and not meta.get("wsgi.input_terminated"):
        sent = SiteResponse(411, b"This server needs a Content-Length.")
    else:
        body, root = _body(native, site.max_body), meta.get("SCRIPT_NAME", "").rstrip("/")
        method, query, headers = str(native.method), meta.get("QUERY_STRING", ""), EnvironHeaders(meta)
        sent = await respond(SiteRequest(site, executor, native, method, rest, query, headers, body, root))
    return HttpResponse(sent.body, sent.content_type, sent.status, headers=sent.headers or None)


def _needs_no_thread(site: Site, rest: str) -> bool:
    tool = site.tool_at(rest)
    if not (tool and tool.is_async and tool.hints.read_only and rest.startswith("call/")):
        return False
    return all(inspect.iscoroutinefunction(each) for each in (site.authenticate, tool.allow) if each)


def _root(site: Site, view: Callable[..., Any]) -> str:
    """The path before the prefix. It has the script name, and what `include` and `i18n_patterns` add."""
    try:
        return unquote(reverse(view, args=["form"])).removesuffix(f"{site.prefix}/form")
    except NoReverseMatch:  # the patterns are in a namespace
        return get_script_prefix().rstrip("/")


def urls(site: Site) -> list[URLPattern]:
    """The patterns to add to the root `urlpatterns`."""
    site.prepare_tools(refuse_dependencies)
    atomic = [alias for alias, settings in connections.settings.items() if settings["ATOMIC_REQUESTS"]]
    in_thread, on_loop = _Atomic(atomic) if atomic else _InThread(), _OnLoop()

    def view(native: HttpRequest, rest: str) -> HttpResponse:
        return run_blocking(_respond(site, in_thread, native, rest))

    async def async_view(native: HttpRequest, rest: str) -> HttpResponse:
        return await _respond(site, on_loop, native, rest)

    class Pattern(URLPattern):
        """Chooses the view for each request, since tools may be declared after the patterns are made."""

        def resolve(self, path: str) -> ResolverMatch | None:
            match = super().resolve(path)
            if match and not atomic and _needs_no_thread(site, match.kwargs["rest"]):
                match.func = async_view
            return match

    # The core checks the login itself, and refuses cross-site requests by their origin, with no token.
    for each in view, async_view:
        vars(each).update(csrf_exempt=True, login_required=False)
    for alias in atomic:
        view = transaction.non_atomic_requests(alias)(view)
    route = RoutePattern(f"{site.prefix[1:]}/<path:rest>", name="webmcp", is_endpoint=True)
    site.root_finders.append(lambda: _root(site, view))
    metadata = URLPattern(RoutePattern(well_known_path(site)[1:], is_endpoint=True), view, {"rest": METADATA})
    return [Pattern(route, view, name="webmcp"), *([metadata] if site.authorization_servers else [])]


class ToolFormMixin(BaseForm):
    """Makes an existing Django form a tool.

    Put it before `Form` or `ModelForm`, and write `<form method="post" {{ form.tool_attrs }}>`.
    """

    tool_name = ""
    tool_description = ""
    tool_title: str | None = None
    tool_autosubmit = False
    tool_consequential = False

    @property
    def tool_attrs(self) -> Html:
        if not (NAME.fullmatch(self.tool_name) and self.tool_description):
            raise ConfigError(
                f"{type(self).__name__} needs a tool_description, and a tool_name of letters, digits, "
                "'_', '.' or '-'."
            )
        return attributes(
            tool_attributes(
                self.tool_name,
                self.tool_description,
                self.tool_title,
                autosubmit=self.tool_autosubmit,
                consequential=self.tool_consequential,
            )
        )

    @property
    def tool_errors(self) -> Html:
        """JSON-LD that tells an agent what was wrong. Empty for a form with no errors."""
        errors = {self.add_prefix(name): list(messages) for name, messages in self.errors.items()}
        return linked_data(self.tool_name, "error", to_json(errors)) if errors else Html()

    @classmethod
    def tool_result(cls, result: object) -> Html:
        """JSON-LD that gives an agent this result, for the page that follows a valid submission."""
        return linked_data(cls.tool_name, "result", json.dumps(result, cls=DjangoJSONEncoder))

    def __getitem__(self, name: str) -> BoundField:
        # Here, so that fields which a form adds in its own `__init__` are covered too.
        bound: Any = super().__getitem__(name)
        # A description would make a hidden field the agent's to write.
        if bound.help_text and not bound.is_hidden:
            words = " ".join(unescape(strip_tags(str(bound.help_text))).split())
            bound.field.widget.attrs.setdefault("toolparamdescription", words)
        return bound  # type: ignore[no-any-return]
