"""`submit_once` for Django's views."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from contextlib import ExitStack
from copy import deepcopy
from functools import partial, wraps
from typing import Any, TypeVar, cast

from django.contrib import messages
from django.db import connections, transaction
from django.http import HttpRequest, HttpResponse

from pywebmcp.core.errors import ConfigError
from pywebmcp.site._forms import FORM_KEY
from pywebmcp.site._site import Site
from pywebmcp.site._views import Recording, change_session, run_once, session_changes
from pywebmcp.site.django._executors import InThread

V = TypeVar("V", bound=Callable[..., Any])


def _unread_messages(request: HttpRequest) -> list[tuple[int, str, str]]:
    storage: Any = messages.get_messages(request)
    if not storage or storage.used:
        return []
    found = [(each.level, str(each.message), str(each.extra_tags or "")) for each in storage]
    # Reading them marks them as shown.
    storage.used, storage.added_new = False, True
    return found


def _record(request: Any, session_before: dict[str, Any], response: Any) -> Recording | None:
    if response.streaming:
        return None
    if hasattr(response, "render"):
        response.render()
    cookies = [("Set-Cookie", each.OutputString()) for each in response.cookies.values()]
    recording = Recording(response.status_code, [*response.items(), *cookies], response.content)
    recording.messages = _unread_messages(request)
    if hasattr(request, "session"):
        changes = session_changes(session_before, dict(request.session.items()))
        recording.session = request.session.serializer().dumps(changes).decode("latin-1")
    return recording


def _replay(request: Any, recording: Recording) -> HttpResponse:
    response = HttpResponse(recording.body, status=recording.status)
    for name, value in recording.headers:
        if name == "Set-Cookie":
            response.cookies.load(value)
        else:
            response[name] = value
    if recording.session:
        changes = request.session.serializer().loads(recording.session.encode("latin-1"))
        change_session(request.session, changes)
    unread = _unread_messages(request)
    for level, text, tags in recording.messages:
        if (level, text, tags) not in unread:
            messages.add_message(request, level, text, tags)
    return response


def submit_once(site: Site) -> Callable[[V], V]:
    """A view's decorator. A form with a `form_key` that is sent twice runs it once, and gets one answer."""

    def decorate(view: V) -> V:
        if inspect.iscoroutinefunction(view):
            raise ConfigError(f"submit_once needs a synchronous view. Write {view.__name__} without async.")
        # A repeat must wait outside any transaction, and get its answer only after the first has committed.
        exempt: set[str] = getattr(view, "_non_atomic_requests", set())
        databases = connections.settings.items()
        atomic = [alias for alias, each in databases if each["ATOMIC_REQUESTS"] and alias not in exempt]

        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            def run() -> Any:
                with ExitStack() as stack:
                    for alias in atomic:
                        stack.enter_context(transaction.atomic(alias))
                    return view(request, *args, **kwargs)

            if request.method == "POST" and request.POST.get(FORM_KEY):
                files = [
                    (name, each.name, each.size) for name, sent in request.FILES.lists() for each in sent
                ]
                submission = [request.get_full_path(), [*request.POST.lists()], files]
                session = getattr(request, "session", {})
                record = partial(_record, request, deepcopy(dict(session.items())))
                done = run_once(site, InThread(), request, session, submission, run, record)
                response = _replay(request, done) if isinstance(done, Recording) else done
            else:
                response = run()
            response.setdefault("Cache-Control", "no-store")  # so that Back gets a new key
            return response

        vars(guarded)["_non_atomic_requests"] = {*exempt, *atomic}
        return cast("V", guarded)

    return decorate
