"""An OpenAPI operation as one flat object of arguments, and those arguments as a request."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import urlencode

from pywebmcp.core.errors import ConfigError
from pywebmcp.core.tools import Json
from pywebmcp.site._schema import inline

JSON, FORM = "application/json", "application/x-www-form-urlencoded"

HeaderSources = Mapping[str, Literal["argument", "supplied"]]
"""Who gives each header: the agent, or the page's own code or a proxy."""

# The browser, the page's login or a proxy sends these. No model may choose them.
_SUPPLIED_HEADER = re.compile(
    r"accept(-.*)?|authorization|content-(type|length)|cookie|host|origin|referer|user-agent|forwarded"
    r"|x-real-ip|(sec|proxy|webmcp|x-forwarded)-.*"
)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _fits_text(value: Any, schema: Json) -> bool:
    """As text, an object would pass for a string, and of a list only the last item would count."""
    if not isinstance(value, dict | list):
        return True
    return any(
        "type" not in each
        or "contentSchema" in each
        or (each["type"] == "object" and isinstance(value, dict))
        or (
            each["type"] == "array"
            and isinstance(value, list)
            and all(_fits_text(item, each.get("items", {})) for item in value)
        )
        for each in schema.get("anyOf", [schema])
    )


def _urlencoded(values: Json) -> bytes:
    lists = {name: value if isinstance(value, list) else [value] for name, value in values.items()}
    pairs = [(name, _text(each)) for name, items in lists.items() for each in items if each is not None]
    return urlencode(pairs).encode()


@dataclass(frozen=True, slots=True)
class RouteRequest:
    path: str
    """Within the app, and not percent-encoded."""
    query: bytes
    body: bytes
    headers: dict[str, str] = field(default_factory=dict)
    """Those that are arguments."""

    def identity(self) -> object:
        """Whatever the order of the body's members."""
        body: object = self.body
        with suppress(ValueError, RecursionError):
            body = json.loads(self.body)
        return [self.path, self.query, body, *sorted(self.headers.items())]


class Operation:
    """A route's parameters and body. A header is an argument only if `headers` says so."""

    def __init__(self, document: Json, path: str, method: str, headers: HeaderSources) -> None:
        self.path, self.method = path, method
        self._definitions = document.get("components", {}).get("schemas", {})
        operation = document["paths"][path][method.lower()]
        self.description: str = operation.get("description", "")
        self.properties: dict[str, Json] = {}
        self.required: set[str] = set()
        self.places: dict[str, dict[str, str]] = {"path": {}, "query": {}, "body": {}, "header": {}}
        """For each place, the name that each argument has there."""
        self._found: list[tuple[str, str, Json, bool]] = []
        self.media_type = ""
        self._whole_body = self._body_required = False

        for each in operation.get("parameters", ()):
            if each["in"] in ("path", "query"):
                schema = self._inline(each["schema"])
                self._found.append((each["in"], each["name"], schema, each.get("required", False)))
        self._add_headers(operation.get("parameters", ()), headers)
        if body := operation.get("requestBody"):
            self._add_body(body)
        self._name_arguments()
        successes = [each for status, each in operation["responses"].items() if str(status).startswith("2")]
        content = successes[0].get("content", {}) if len(successes) == 1 else {}
        self.output = self._inline(content.get(JSON, {}).get("schema", {}))

    def __str__(self) -> str:
        return f"{self.method} {self.path}"

    def _inline(self, schema: Json) -> Json:
        return inline(schema | {"$defs": self._definitions})

    def _name_arguments(self) -> None:
        """`PUT /tags/{name}` with a `name` in its body too has the arguments `name` and `body_name`."""
        names = {name for _, name, _, _ in self._found}
        for place, name, schema, required in sorted(
            self._found, key=lambda each: [*self.places].index(each[0])
        ):
            argument = plain = name.replace("-", "_") if place == "header" else name
            while argument in self.properties or (argument != plain and argument in names):
                argument = f"{place}_{argument}"
            if argument != plain:
                note = f"{schema.get('description', '')} (The {name!r} in the request's {place}.)"
                schema = schema | {"description": note.strip()}
            self.properties[argument] = schema
            self.places[place][argument] = name
            if required:
                self.required.add(argument)

    def _add_headers(self, parameters: Iterable[Json], headers: HeaderSources) -> None:
        declared = {each["name"].lower(): each for each in parameters if each["in"] == "header"}
        sources = {name.lower(): source for name, source in headers.items()}
        for name, each in declared.items():
            if each.get("required") and name not in sources and not _SUPPLIED_HEADER.fullmatch(name):
                raise ConfigError(
                    f"{self} needs the header {name!r}, which a browser does not send by itself. Pass "
                    f"headers={{{name!r}: 'argument'}} to let the agent choose it, or "
                    f"headers={{{name!r}: 'supplied'}} if your page or your proxy adds it."
                )
        for name, source in sources.items():
            if source == "supplied":
                continue
            if source != "argument" or _SUPPLIED_HEADER.fullmatch(name):
                raise ConfigError(f"The header {name!r} of {self} cannot be {source!r}. Use 'supplied'.")
            each = declared.get(name, {"schema": {"type": "string"}})
            self._found.append(("header", name, self._inline(each["schema"]), each.get("required", False)))

    def _add_body(self, body: Json) -> None:
        if self.method == "GET":
            raise ConfigError(f"{self} takes a body, which a browser cannot send with GET. Use @site.tool.")
        self.media_type, content = next(iter(body["content"].items()))
        if self.media_type not in (JSON, FORM):
            raise ConfigError(f"{self} takes {self.media_type}, which a tool cannot send. Use @site.tool.")
        schema, self._body_required = self._inline(content["schema"]), body.get("required", False)
        self._whole_body = "properties" not in schema
        if self._whole_body:
            self._found.append(("body", "body", schema, self._body_required))
        for name, member in schema.get("properties", {}).items():
            required = self._body_required and name in schema.get("required", ())
            self._found.append(("body", name, member, required))

    def _given(self, place: str, values: Json) -> Json:
        return {name: values[argument] for argument, name in self.places[place].items() if argument in values}

    def misfits(self, values: Json) -> list[str]:
        """The arguments whose wrong type the route could not see, since it gets them as text."""
        places = ["path", "query", "header", *(["body"] if self.media_type == FORM else [])]
        return [
            name
            for place in places
            for name, value in values.items()
            if name in self.places[place]
            and (
                (place == "path" and value is None)
                or (place == "header" and not (_text(value).isascii() and _text(value).isprintable()))
                or not _fits_text(value, self.properties[name])
            )
        ]

    def request(self, values: Json) -> RouteRequest:
        path = self.path.format_map({name: _text(each) for name, each in self._given("path", values).items()})
        given = self._given("header", values)
        headers = {name: _text(each).strip() for name, each in given.items() if each is not None}
        return RouteRequest(path, _urlencoded(self._given("query", values)), self._body(values), headers)

    def _body(self, values: Json) -> bytes:
        given = self._given("body", values)
        if not given and not self._body_required:
            return b""
        if self.media_type == FORM:
            return _urlencoded(given)
        return json.dumps(given["body"] if self._whole_body else given).encode()

    def argument_at(self, location: Iterable[object]) -> str:
        """The argument that a validation error's location, such as `("query", "limit")`, stands for."""
        place, *rest = map(str, location)
        if place == "body" and self._whole_body:
            rest.insert(0, "body")
        if place not in self.places or not rest:
            return ".".join([place, *rest])
        arguments = {name: argument for argument, name in self.places[place].items()}
        if place == "header":
            rest[0] = rest[0].lower()
        return ".".join([arguments.get(rest[0], rest[0]), *rest[1:]])
