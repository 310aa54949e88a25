"""A site's tools, and the settings that they share."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar, Unpack, overload
from uuid import UUID

from pydantic import PydanticUserError

from pywebmcp.core.errors import ConfigError
from pywebmcp.site._forms import SUBMIT, initial_texts, render_form
from pywebmcp.site._stores import SqliteStore, Store
from pywebmcp.site._tool import SiteTool, ToolOptions
from pywebmcp.site.headers import is_loopback, secure_origins
from pywebmcp.site.markup import Html

F = TypeVar("F", bound=Callable[..., Any])


def _user_id(user: Any) -> object:
    if isinstance(user, (str, int, UUID)):
        return user
    for name in ("pk", "id", "identity", "username"):
        with suppress(NotImplementedError):  # Starlette's users inherit an `identity` that raises it
            value = user.get(name) if isinstance(user, Mapping) else getattr(user, name, None)
            if value is not None:
                return value
    if hasattr(user, "get_id") and (value := user.get_id()) is not None:  # all that Flask-Login asks for
        return value
    raise ConfigError(
        f"A {type(user).__name__} has no pk, id or username. Pass Site(user_id=...) to name users."
    )


_ISSUER = re.compile(r"(https?)://([\w.-]+|\[[\da-f:]+\])(:\d+)?(/[^\s?#]*)?", re.ASCII)


def _issuers(given: str | Sequence[str]) -> list[str]:
    """They stay as they are written, because a client compares them letter by letter with the provider's."""
    issuers = [given] if isinstance(given, str) else list(given)
    for issuer in issuers:
        match = _ISSUER.fullmatch(issuer)
        if not match or "/.well-known/" in issuer or (match[1] == "http" and not is_loopback(match[2])):
            raise ConfigError(
                f"{issuer!r} is not an issuer. Copy the value of `issuer` from your provider's metadata, "
                "such as https://id.example. Only loopback hosts may use http."
            )
    return issuers


def _scopes(given: str | Sequence[str]) -> list[str]:
    scopes = given.split() if isinstance(given, str) else list(given)
    for scope in scopes:
        if not re.fullmatch(r"[!#-\[\]-~]+", scope):
            raise ConfigError(f"{scope!r} is not an OAuth scope. Write it in ASCII, with no space or quote.")
    return scopes


def refuse_dependencies(tool: SiteTool) -> None:
    """Raise if the tool uses `Depends`. Every framework but FastAPI calls this."""
    if tool.dependencies:
        raise ConfigError(
            f"The tool {tool.name!r} takes {tool.dependencies[0].name!r}, which only FastAPI can supply. "
            "Take a parameter `caller: Caller`, and read caller.user or caller.request."
        )


class Site:
    """The tools of one web app, and the settings that they share.

    Each function given here may be synchronous or a coroutine function, except `user_id`.

    `authenticate` is the app's own login: it takes the framework's request and returns the user, or
    None. `verify_token` does the same for a bearer token, and switches the server MCP endpoint on.
    `user_id` gives the lasting id under which a user's idempotency keys and log records are kept.
    `layout(request, title, content)` returns the whole page, as text, around a form's result or error.
    `exposed_to` lists the other origins whose frames may use the page tools.
    `allowed_origins` lists the other origins whose pages may load tools.js, list the tools and call them.
    `authorization_servers` names the OAuth issuers of the tokens that `verify_token` accepts, and `scopes`
    says what an MCP client should ask them for.
    """

    def __init__(
        self,
        authenticate: Callable[[Any], Any] | None = None,
        *,
        verify_token: Callable[[str], Any] | None = None,
        authorization_servers: str | Sequence[str] = (),
        scopes: str | Sequence[str] = (),
        user_id: Callable[[Any], object] = _user_id,
        store: Store | None = None,
        layout: Callable[[Any, str, Html], Any] | None = None,
        exposed_to: str | Sequence[str] = (),
        allowed_origins: str | Sequence[str] = (),
        prefix: str = "/webmcp",
        max_body: int = 1_000_000,
    ) -> None:
        if not prefix.strip("/"):
            raise ConfigError("The prefix would take over the whole site. Give a path such as '/webmcp'.")
        if authorization_servers and not verify_token:
            raise ConfigError(
                "Nothing would check the tokens of these authorization_servers. Pass verify_token= too."
            )
        if scopes and not authorization_servers:
            raise ConfigError("A client needs a provider to ask for scopes. Pass authorization_servers= too.")
        self.authenticate = authenticate
        self.verify_token = verify_token
        self.authorization_servers = _issuers(authorization_servers)
        self.scopes = _scopes(scopes)
        self.user_id = user_id
        self.store = store or SqliteStore()
        self.layout = layout
        self.exposed_to = secure_origins(exposed_to)
        self.allowed_origins = secure_origins(allowed_origins)
        self.prefix = "/" + prefix.strip("/")
        self.max_body = max_body
        self.tools: dict[str, SiteTool] = {}
        self.routes: dict[str, Callable[..., Awaitable[Any]]] = {}
        """More handlers of a `SiteRequest`, such as the chat's, by the first part of the path."""
        self.root_finders: list[Callable[[], str]] = []
        """One for each mount. It gives the path before the prefix in the current request, or ""."""
        self._preparers: list[Callable[[SiteTool], None]] = []

    @overload
    def tool(self, function: F, /) -> F: ...

    @overload
    def tool(self, /, **options: Unpack[ToolOptions]) -> Callable[[F], F]: ...

    def tool(self, function: F | None = None, /, **options: Unpack[ToolOptions]) -> F | Callable[[F], F]:
        """Publish a function, which stays an ordinary function too.

        It needs a signed-in caller unless it is `public`, and one whom `allow` accepts. `pages` are
        path patterns that say where it is offered; they guard nothing. `refresh` names the regions
        of the page that a call puts out of date.
        """

        def publish(function: F) -> F:
            try:
                tool = SiteTool(function, options)
            except (NameError, PydanticUserError) as error:
                name = options.get("name") or function.__name__
                raise ConfigError(
                    f"The tool {name!r} has a type with no JSON schema. Use plain "
                    f"types, dataclasses or Pydantic models, defined at the top of a module. {error}"
                ) from error
            self.add(tool)
            return function

        return publish(function) if function else publish

    def form(
        self,
        tool: str | Callable[..., Any],
        values: Mapping[str, object] | None = None,
        autosubmit: bool = False,
        submit: str = "Submit",
        root: str | None = None,
    ) -> Html:
        """A tool, or its name, as a form. Make it for each response: it holds a new idempotency key.

        `submit` is the button's text. `root` is the path under which the whole app is served. By default it
        comes from the current request.
        """
        found = next((each for each in self.tools.values() if tool in (each.name, each.function)), None)
        if not found:
            raise ConfigError(f"{tool!r} is not a tool of this site. It has: {', '.join(self.tools)}.")
        if found.needs_script:
            raise ConfigError(
                f"A form's post would not pass what guards the route of {found.name!r}. "
                "Allow that with mount(..., through=...) on FastAPI, or urls(..., in_process=True) on Django."
            )
        texts = initial_texts(found, values or {}) | {SUBMIT: [str(submit)]}
        action = self.form_action(found) if root is None else self._action_under(root, found)
        return render_form(found, action, texts, autosubmit=autosubmit)

    def tool_at(self, path: str) -> SiteTool | None:
        """The tool that a path such as `call/NAME` or `form/NAME` names."""
        return self.tools.get(path.partition("/")[2])

    def form_action(self, tool: SiteTool, default_root: str = "") -> str:
        roots = (find() for find in self.root_finders)
        return self._action_under(next(filter(None, roots), default_root), tool)

    def _action_under(self, root: str, tool: SiteTool) -> str:
        return f"{root.rstrip('/')}{self.prefix}/form/{tool.name}"

    def add(self, tool: SiteTool) -> None:
        if tool.name in self.tools:
            raise ConfigError(f"There is already a tool called {tool.name!r}. Pass name= to one of them.")
        for prepare in self._preparers:
            prepare(tool)
        self.tools[tool.name] = tool

    def prepare_tools(self, prepare: Callable[[SiteTool], None]) -> None:
        """For a framework's `mount`: call `prepare` with each tool, also with those declared later."""
        for tool in self.tools.values():
            prepare(tool)
        self._preparers.append(prepare)
