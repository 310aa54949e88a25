"""The site SDK on Django, under WSGI or ASGI."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable
from copy import copy
from html import unescape
from typing import Any
from urllib.parse import unquote

from django.core.serializers.json import DjangoJSONEncoder
from django.db import connections, transaction
from django.forms import BaseForm, BoundField, Textarea
from django.http import HttpRequest, HttpResponseBase
from django.urls import NoReverseMatch, ResolverMatch, URLPattern, get_script_prefix, reverse
from django.urls.resolvers import RoutePattern
from django.utils.html import strip_tags

from pywebmcp.core.text import to_json
from pywebmcp.site._concurrency import Executor, run_blocking
from pywebmcp.site._forms import ToolForm, as_typed
from pywebmcp.site._http import SiteResponse
from pywebmcp.site._oauth import METADATA, well_known_path
from pywebmcp.site._router import respond
from pywebmcp.site._site import Site, refuse_dependencies
from pywebmcp.site._tool import SiteTool
from pywebmcp.site._versions import require_supported
from pywebmcp.site.django._executors import Atomic, InThread, OnLoop
from pywebmcp.site.django._language import page_language
from pywebmcp.site.django._once import submit_once
from pywebmcp.site.django._publish import publish
from pywebmcp.site.django._requests import lacks_length, read_request, to_django, to_django_stream
from pywebmcp.site.django._tool import DjangoTool, current_request, pass_cookies_on
from pywebmcp.site.markup import Html, linked_data

__all__ = ["ToolFormMixin", "publish", "submit_once", "urls"]

require_supported("Django")


async def _respond(site: Site, executor: Executor, native: HttpRequest, rest: str) -> HttpResponseBase:
    if lacks_length(native):
        return to_django(SiteResponse(411, b"This server needs a Content-Length."))
    request, token = read_request(site, executor, native, rest), current_request.set(native)
    try:
        with page_language(request):
            sent = await respond(request)
            return to_django_stream(sent, native) if sent.stream else pass_cookies_on(native, to_django(sent))
    finally:
        current_request.reset(token)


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


def urls(site: Site, *, in_process: bool = False) -> list[URLPattern]:
    """The patterns to add to the root `urlpatterns`.

    A page calls a published route at its own address. Server MCP and forms cannot, so they get such tools
    only with `in_process`. Their calls then pass Django's middleware, but no reverse proxy.
    """

    def prepare(tool: SiteTool) -> None:
        refuse_dependencies(tool)
        if in_process and isinstance(tool, DjangoTool):
            tool.call_through_middleware()

    site.prepare_tools(prepare)
    atomic = [alias for alias, settings in connections.settings.items() if settings["ATOMIC_REQUESTS"]]
    in_thread, on_loop = Atomic(atomic) if atomic else InThread(), OnLoop()

    def view(native: HttpRequest, rest: str) -> HttpResponseBase:
        return run_blocking(_respond(site, in_thread, native, rest))

    async def async_view(native: HttpRequest, rest: str) -> HttpResponseBase:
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


class ToolFormMixin(ToolForm, BaseForm):
    """Makes an existing Django form a tool.

    Put it before `Form` or `ModelForm`, and write `<form method="post" {{ form.tool_attrs }}>`.
    """

    @property
    def tool_errors(self) -> Html:
        """JSON-LD that tells an agent what was wrong. Empty for a form with no errors."""
        errors = {self.add_prefix(name): list(messages) for name, messages in self.errors.items()}
        return linked_data(self.tool_name, "error", to_json(errors)) if errors else Html()

    @classmethod
    def tool_result(cls, result: object) -> Html:
        """JSON-LD that gives an agent this result, for the page that follows a valid submission."""
        return linked_data(cls.tool_name, "result", json.dumps(result, cls=DjangoJSONEncoder))

    data: Any

    def full_clean(self) -> None:
        data = copy(self.data)
        for name, field in self.fields.items():
            if isinstance(field.widget, Textarea) and isinstance(
                text := data.get(self.add_prefix(name)), str
            ):
                data[self.add_prefix(name)] = as_typed(text)
                self.data = data
        super().full_clean()

    def __getitem__(self, name: str) -> BoundField:
        # Here, so that fields which a form adds in its own `__init__` are covered too.
        bound: Any = super().__getitem__(name)
        # A description would make a hidden field the agent's to write.
        if bound.help_text and not bound.is_hidden:
            words = " ".join(unescape(strip_tags(str(bound.help_text))).split())
            bound.field.widget.attrs.setdefault("toolparamdescription", words)
        return bound  # type: ignore[no-any-return]
