"""A site's tools, and the settings that they share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, overload

from pywebmcp.core.errors import ConfigError
from pywebmcp.core.tools import Hints
from pywebmcp.site.caller import Caller
from pywebmcp.site.idempotency import SqliteStore, Store
from pywebmcp.site.tools import SiteTool

F = TypeVar("F", bound=Callable[..., Any])


def _user_id(user: Any) -> object:
    if isinstance(user, (str, int)):
        return user
    for name in ("pk", "id", "identity", "username"):
        if (value := user.get(name) if isinstance(user, Mapping) else getattr(user, name, None)) is not None:
            return value
    raise ConfigError(
        f"A {type(user).__name__} has no pk, id or username. Pass Site(user_id=...) to name users."
    )


def _as_list(value: str | Sequence[str]) -> list[str]:
    return [value] if isinstance(value, str) else list(value)


class Site:
    """Each function given here may be synchronous or a coroutine function, except `user_id`.

    `authenticate` is the app's own login: it takes the framework's request and returns the user, or
    None. `verify_token` does the same for a bearer token, and switches the server MCP endpoint on.
    `user_id` gives the lasting id under which a user's idempotency keys and log records are kept.
    """

    def __init__(
        self,
        authenticate: Callable[[Any], Any] | None = None,
        *,
        verify_token: Callable[[str], Any] | None = None,
        user_id: Callable[[Any], object] = _user_id,
        store: Store | None = None,
        prefix: str = "/webmcp",
        max_body: int = 1_000_000,
    ) -> None:
        self.authenticate = authenticate
        self.verify_token = verify_token
        self.user_id = user_id
        self.store = store or SqliteStore()
        self.prefix = "/" + prefix.strip("/")
        self.max_body = max_body
        self.tools: dict[str, SiteTool] = {}

    @overload
    def tool(self, function: F, /) -> F: ...

    @overload
    def tool(
        self,
        /,
        *,
        name: str | None = None,
        description: str | None = None,
        title: str | None = None,
        read_only: bool = False,
        consequential: bool = False,
        untrusted: bool = False,
        public: bool = False,
        allow: Callable[[Caller], Any] | None = None,
        pages: str | Sequence[str] | None = None,
        refresh: str | Sequence[str] = (),
    ) -> Callable[[F], F]: ...

    def tool(
        self,
        function: F | None = None,
        /,
        *,
        name: str | None = None,
        description: str | None = None,
        title: str | None = None,
        read_only: bool = False,
        consequential: bool = False,
        untrusted: bool = False,
        public: bool = False,
        allow: Callable[[Caller], Any] | None = None,
        pages: str | Sequence[str] | None = None,
        refresh: str | Sequence[str] = (),
    ) -> F | Callable[[F], F]:
        """Publish a function, which stays an ordinary function too.

        It needs a signed-in caller unless it is `public`, and one whom `allow` accepts. `pages` are
        path patterns that say where it is offered; they guard nothing. `refresh` names the regions
        of the page that a call puts out of date.
        """

        def publish(function: F) -> F:
            self.add(
                SiteTool(
                    function,
                    name=name,
                    description=description,
                    title=title,
                    hints=Hints(read_only, consequential, untrusted),
                    public=public,
                    allow=allow,
                    pages=None if pages is None else _as_list(pages),
                    refresh=_as_list(refresh),
                )
            )
            return function

        return publish(function) if function else publish

    def add(self, tool: SiteTool) -> None:
        if tool.name in self.tools:
            raise ConfigError(f"There is already a tool called {tool.name!r}. Pass name= to one of them.")
        self.tools[tool.name] = tool
