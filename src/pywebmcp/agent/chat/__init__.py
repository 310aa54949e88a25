"""The endpoint of `<webmcp-chat>`. It relays to the model and runs no tool."""

from __future__ import annotations

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from pywebmcp import js
from pywebmcp.agent.chat.quota import claim
from pywebmcp.agent.chat.relay import ChatRequest, for_panel
from pywebmcp.agent.chat.stream import EVENTS, as_events
from pywebmcp.agent.models import ContextFull, ModelError, request_timeout, require_extra, resolve_model
from pywebmcp.core.errors import ConfigError
from pywebmcp.core.text import to_json
from pywebmcp.core.tools import Json
from pywebmcp.site._call import CROSS_SITE, Caller, SiteAnswer, refused
from pywebmcp.site._concurrency import Executor
from pywebmcp.site._execute import answer_for_error, identify, user_digest
from pywebmcp.site._http import JSON, SiteRequest, SiteResponse, answer_as_json, method_not_allowed
from pywebmcp.site._router import static
from pywebmcp.site._site import Site

if TYPE_CHECKING:
    from pydantic_ai.models import Model

log = logging.getLogger("pywebmcp.chat")

MAX_BODY = 500_000
_DAY = 24 * 3600

_FILES = {
    "chat/panel.js": js.path("panel"),
    "chat/panel.css": Path(js.__file__).with_name("chat") / "panel.css",
}
_SIGN_IN = refused("sign_in_required", 401, "Sign in to use the assistant.")
_FORBIDDEN = refused("forbidden", 403, "The assistant is not available to you.")
_TOO_LARGE = refused("too_large", 413, "This conversation is too long. Start a new chat.")
_MALFORMED = refused("invalid_input", 422, "This conversation cannot be read. Start a new chat.")
_OTHER_USER = refused("other_user", 409, "Someone else has signed in since this chat began, so it has ended.")
_NO_ANSWER = SiteAnswer(
    "failed", "model_error", 502, "The assistant could not answer. Try again in a moment."
)


def _failure(executor: Executor, error: Exception) -> SiteAnswer:
    if not isinstance(error, ModelError):
        return answer_for_error(executor, error, "chat")
    log.error("The chat's model gave no answer", exc_info=error)
    return _TOO_LARGE if isinstance(error, ContextFull) else _NO_ANSWER


def _rate_limited(wait: int) -> SiteResponse:
    when = f"{wait} s" if wait <= 60 else f"{wait // 3600} h {wait % 3600 // 60} min"
    response = answer_as_json(
        refused("rate_limited", 429, f"You have reached the limit. Try again in {when}.")
    )
    response.headers["Retry-After"] = str(wait)
    return response


def add_chat(
    site: Site,
    model: str | Callable[[], Model] | None = None,
    *,
    base_url: str | None = None,
    instructions: str = "",
    allow: Callable[[Caller], Any] | None = None,
    per_minute: int = 30,
    per_day: int = 500,
    max_tokens: int = 4096,
    timeout: float | None = None,
    stream: bool = True,
) -> None:
    """Serve the chat panel and its endpoint under the site's prefix, on whichever framework mounts it.

    `model` is a name, as for `resolve_model`, or a function that makes a Pydantic AI model: each request
    gets its own, since Flask and Django give each its own event loop. The limits count requests to the
    model, for each user. `stream=False` is for a model that refuses to stream.
    """
    require_extra()
    if not site.authenticate:
        raise ConfigError(
            "The chat spends your model's key, so it needs a login. Pass Site(authenticate=...)."
        )
    if min(per_minute, per_day, max_tokens) < 1:
        raise ConfigError("per_minute, per_day and max_tokens must each be 1 or more.")
    if site.store.ttl < _DAY:
        raise ConfigError(f"The site's store would forget the daily count. Give it a ttl of {_DAY} or more.")
    if not (model is None or isinstance(model, str) or callable(model)):
        raise ConfigError("Give the model's name, or a function that makes it, such as lambda: MyModel(...).")
    make = model if callable(model) else lambda: resolve_model(model, base_url)
    timeout = request_timeout(timeout)
    make()  # a wrong name or a missing key shows at start-up

    async def respond(request: SiteRequest) -> SiteResponse:
        if file := _FILES.get(request.path):
            return static(request, file)
        if request.path != "chat":
            return SiteResponse(404)
        if request.method not in ("GET", "POST"):
            return method_not_allowed("GET, POST")
        try:
            answer = await checked(request)
        except Exception as error:
            answer = _failure(request.executor, error)
        if isinstance(answer, SiteAnswer):
            return answer_as_json(answer)
        return (
            answer if isinstance(answer, SiteResponse) else SiteResponse(200, to_json(answer).encode(), JSON)
        )

    async def checked(request: SiteRequest) -> SiteAnswer | SiteResponse | Json:
        executor, posted = request.executor, request.method == "POST"
        if request.is_cross_site or (posted and request.media_type != JSON):
            return CROSS_SITE
        if (user := await identify(executor, site.authenticate, request.native)) is None:
            return _SIGN_IN
        if allow and not await executor.call(allow, Caller(user, request.native, "page_agent")):
            return _FORBIDDEN
        owner = user_digest(site, user)
        if not posted:
            return {"owner": owner}
        if len(body := request.body or b"") > MAX_BODY:
            return _TOO_LARGE
        try:
            asked = ChatRequest.model_validate_json(body)
        except ValidationError:
            return _MALFORMED
        if asked.owner not in ("", owner):
            return _OTHER_USER
        for limit, seconds in (per_minute, 60), (per_day, _DAY):
            if wait := await executor.call(claim, site.store, owner, limit, seconds):
                return _rate_limited(wait)
        model = await executor.call(make)
        if stream and EVENTS in request.header("accept"):
            return as_events(partial(relay_or_fail, executor, model, asked, owner))
        reply: Json = await executor.call(relay, model, asked, owner)
        return reply

    async def relay_or_fail(
        executor: Executor, model: Model, asked: ChatRequest, owner: str, on_text: Callable[[str], None]
    ) -> Json:
        """The HTTP status has been sent, so an error becomes the answer."""
        try:
            return await relay(model, asked, owner, on_text)
        except Exception as error:
            return _failure(executor, error).as_error()

    async def relay(
        model: Model, asked: ChatRequest, owner: str, on_text: Callable[[str], None] | None = None
    ) -> Json:
        from pywebmcp.agent.step import step

        async with model:
            history, tools = asked.history(), asked.offered()
            turn = await step(
                model,
                history,
                tools,
                instructions=instructions,
                unsent=asked.unsent,
                settings={"max_tokens": max_tokens},
                timeout=timeout,
                markdown=asked.markdown,
                on_text=on_text,
            )
        return for_panel(turn) | {"owner": owner}

    site.routes["chat"] = respond
