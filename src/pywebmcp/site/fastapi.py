"""Existing FastAPI routes as tools."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated, Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute, RouteContext, iter_route_contexts
from pydantic import Field, WithJsonSchema, create_model
from starlette.types import ASGIApp

from pywebmcp.core.errors import ConfigError
from pywebmcp.core.tools import Hints, Json
from pywebmcp.site.caller import Caller
from pywebmcp.site.openapi import Operation
from pywebmcp.site.schemas import portable
from pywebmcp.site.site import Site, _as_list
from pywebmcp.site.starlette import mount
from pywebmcp.site.subrequests import Subrequests
from pywebmcp.site.tools import KEY, Arguments, SiteTool

__all__ = ["mount", "publish"]

# With any of these, a response may differ from the schema that FastAPI declares for it.
_TRIMMINGS = ("include", "exclude", "exclude_unset", "exclude_defaults", "exclude_none")
_ABSENT = object()


class _RouteTool(SiteTool):
    """Checks which arguments are there. Their values are the route's to judge, with its own validators."""

    def __init__(self, operation: Operation, requests: Subrequests, **options: Any) -> None:
        async def call(caller: Caller) -> Any: ...

        super().__init__(call, **options)
        if KEY in operation.properties:
            raise ConfigError(f"{operation} must not declare {KEY}, which is added for it.")
        # The caller is passed under a name that no route's parameter can have.
        self.caller_names = [KEY]
        self.function = self._call
        self._requests = requests
        self._names = {f"p{n}": name for n, name in enumerate(operation.properties)}
        fields: dict[str, Any] = {
            field: (
                Annotated[Any, WithJsonSchema({}), Field(alias=name)],
                ... if name in operation.required else _ABSENT,
            )
            for field, name in self._names.items()
        }
        self._model = create_model(self.name, __base__=self._model, **fields)
        self.full_schema["properties"] = operation.properties | self.full_schema["properties"]
        if operation.required:
            self.full_schema["required"] = [
                name for name in operation.properties if name in operation.required
            ]
        self.input_schema = portable(self.full_schema)

    async def _call(self, /, **values: Any) -> Any:
        return await self._requests.send(values.pop(KEY), values)

    def read(self, input: bytes | str | Json) -> Arguments:
        """An argument that was left out stays out, as a PATCH needs."""
        arguments = super().read(input)
        given = {name: value for name, value in arguments.values.items() if value is not _ABSENT}
        return replace(arguments, values=given)


def _find(app: FastAPI, wanted: Callable[..., Any] | str) -> tuple[RouteContext, str]:
    routes = {
        f"{method} {route.path_format}": (route, method)
        for route in reversed([*iter_route_contexts(app.routes)])
        if isinstance(route.original_route, APIRoute) and route.include_in_schema
        for method in (route.methods or set()) - {"HEAD", "OPTIONS"}
    }
    found = [label for label, (route, _) in routes.items() if wanted in (label, route.endpoint)]
    if len(found) == 1:
        return routes[found[0]]
    raise ConfigError(
        f"{getattr(wanted, '__name__', wanted)!r} matches {len(found)} routes in the app's OpenAPI schema. "
        f"Include its router first, or name one of: {', '.join(sorted(found or routes))}."
    )


def publish(
    site: Site,
    app: FastAPI,
    route: Callable[..., Any] | str,
    *,
    name: str | None = None,
    description: str | None = None,
    title: str | None = None,
    read_only: bool | None = None,
    consequential: bool = False,
    untrusted: bool = False,
    public: bool = False,
    allow: Callable[[Caller], Any] | None = None,
    pages: str | Sequence[str] | None = None,
    refresh: str | Sequence[str] = (),
    through: ASGIApp | None = None,
) -> None:
    """Publish one route, given as its function or as in `"GET /rooms/{id}"`.

    The options are those of `Site.tool`, and a GET is `read_only` unless you say otherwise. `through`
    is what the server runs, if that wraps or mounts `app`: calls enter there.
    """
    found, method = _find(app, route)
    document = get_openapi(title=app.title, version=app.version, routes=[found])
    operation = Operation(document, str(found.path_format), method)
    if read_only is None:
        read_only = method == "GET" and not consequential
    tool = _RouteTool(
        operation,
        Subrequests(app, found, operation, site.prefix, through),
        name=name or found.name,
        description=description or operation.description or found.summary,
        title=title,
        hints=Hints(read_only, consequential, untrusted),
        public=public,
        allow=allow,
        pages=None if pages is None else _as_list(pages),
        refresh=_as_list(refresh),
    )
    trimmed = any(getattr(found, f"response_model_{option}") for option in _TRIMMINGS)
    if found.response_model and found.response_model_by_alias and not trimmed:
        tool.output_schema = portable(operation.output) or None
    site.add(tool)
