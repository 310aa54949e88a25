"""What Django REST Framework knows about one method of one of its views."""

# mypy: disable-error-code=import-untyped

from __future__ import annotations

import copy
import inspect
import json
import re
from contextlib import suppress
from typing import Any

from django.core.exceptions import FieldDoesNotExist
from django.db.models import IntegerField
from django.http import HttpRequest
from rest_framework import serializers
from rest_framework.exceptions import APIException, ErrorDetail
from rest_framework.request import clone_request
from rest_framework.schemas.openapi import AutoSchema
from rest_framework.utils.encoders import JSONEncoder

from pywebmcp.core.errors import ConfigError
from pywebmcp.core.tools import Json
from pywebmcp.site._call import log
from pywebmcp.site._routes.openapi import FORM, JSON, Operation
from pywebmcp.site._routes.tool import RouteResponse
from pywebmcp.site._tool import KEY
from pywebmcp.site.django._errors import problems

_VERBS = {"GET": "get", "POST": "create", "PUT": "replace", "PATCH": "update", "DELETE": "delete"}
_STANDARD = ("list", "retrieve", "create", "update", "partial_update", "destroy")
_ANY_TEXT = ["string", "number", "boolean"]


def _is_file(field: Any) -> bool:
    return isinstance(getattr(field, "child", field), serializers.FileField)


def _is_input(field: Any) -> bool:
    return not (field.read_only or _is_file(field) or isinstance(field, serializers.HiddenField))


def _field_schema(field: Any, partial: bool) -> Json:
    """DRF writes OpenAPI 3.0, which is not quite JSON Schema."""
    mapper = AutoSchema()
    if isinstance(field, serializers.Serializer):
        schema = _serializer_schema(field, partial)
    elif isinstance(field, serializers.ListSerializer):
        schema = {"type": "array", "items": _field_schema(field.child, partial)}
    elif isinstance(field, serializers.JSONField):
        schema = {}
    else:
        schema = mapper.map_field(field)
        mapper.map_field_validators(field, schema)
        schema.pop("pattern", None)  # Python's syntax may mean something else to a client
        if schema.get("format") == "int64":
            del schema["format"]
        if isinstance(field, serializers.PrimaryKeyRelatedField) and schema == {"type": "string"}:
            schema = {"type": ["string", "integer"]}
    notes = [str(field.help_text or "")]
    if isinstance(field, serializers.ChoiceField):
        named = [f"{value}: {label}" for value, label in field.choices.items() if str(label) != str(value)]
        notes.append(f"({', '.join(named)})" if named else "")
        if field.allow_blank and "enum" in schema and schema.get("type") == "string":
            schema["enum"] = [*dict.fromkeys([*schema["enum"], ""])]
    about: Json = {"description": text} if (text := " ".join(filter(None, notes))) else {}
    if field.label:
        about["title"] = str(field.label)
    if not partial and isinstance(field.default, str | int | float):
        about["default"] = field.default
    return ({"anyOf": [schema, {"type": "null"}]} if field.allow_null and schema else schema) | about


def _serializer_schema(serializer: Any, partial: bool) -> Json:
    fields = {name: each for name, each in serializer.fields.items() if _is_input(each)}
    required = [name for name, each in fields.items() if each.required and not partial]
    properties = {name: _field_schema(each, partial) for name, each in fields.items()}
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


def _is_from_validation(data: Any) -> bool:
    """DRF gives each message of a serializer or an exception a class of its own."""
    if isinstance(data, dict | list):
        return all(map(_is_from_validation, data.values() if isinstance(data, dict) else data))
    return isinstance(data, ErrorDetail)


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|\W+", "_", re.sub(r"(API)?View(Set)?$", "", name)).lower()


class DrfView:
    def __init__(self, callback: Any, wanted: str, body: Any, query: Any) -> None:
        self._callback, self._wanted, self._body, self._query = callback, wanted, body, query
        self._method, _, path = wanted.partition(" ")
        self._action = (getattr(callback, "actions", None) or {}).get(self._method.lower())
        view = self._view()
        self._is_list = self._method == "GET" and (
            self._action == "list" if self._action else hasattr(view, "list")
        )
        self._is_extra = self._action not in (None, *_STANDARD)
        model = getattr(getattr(view, "queryset", None), "model", None)
        self._model = model or getattr(
            getattr(getattr(view, "serializer_class", None), "Meta", None), "model", None
        )

        thing = _words(getattr(view, "basename", None) or type(view).__name__)
        verb = self._action if self._is_extra else "list" if self._is_list else _VERBS[self._method]
        self.name = f"{verb}_{thing}"
        # Not `getdoc`, which would find the docstrings of DRF's own classes.
        handler = getattr(view, self._action or self._method.lower())
        own = inspect.cleandoc(handler.__doc__ or "")
        summary = f"{self.name.replace('_', ' ').capitalize()} ({self._method} {path})."
        self.description = own or f"{summary}\n\n{inspect.cleandoc(type(view).__doc__ or '')}".strip()

        accepted = [each.media_type for each in view.parser_classes]
        self._media_type = next((each for each in (JSON, FORM) if each in accepted), "")
        declared = getattr(body or getattr(view, "serializer_class", None), "_declared_fields", {})
        needs_file = any(_is_file(each) and each.required for each in declared.values())
        if self._has_body and (not self._media_type or (needs_file and self._method != "PATCH")):
            raise ConfigError(f"{wanted} takes a file or a format that a tool cannot send. Use @site.tool.")
        if self._has_body and KEY in declared and _is_input(declared[KEY]):
            raise ConfigError(f"{wanted} must not declare {KEY}, which is added for it. Use @site.tool.")

    @property
    def _has_body(self) -> bool:
        return self._method in ("POST", "PUT", "PATCH") or self._body is not None

    def _view(self) -> Any:
        view = self._callback.cls(**self._callback.initkwargs)
        view.args, view.kwargs, view.format_kwarg, view.request = (), {}, None, None
        if self._action:
            view.action_map = self._callback.actions
        return view

    def _view_for(self, native: HttpRequest | None) -> Any:
        """The view as it would be for this user. Nothing of it runs but its login and its serializer."""
        view, reading = self._view(), copy.copy(native) if native else HttpRequest()
        reading.method = "GET"
        request = view.initialize_request(reading)
        with suppress(APIException):
            request.user  # noqa: B018
        view.request = clone_request(request, self._method)
        if self._action:
            view.action = self._action
        return view

    def _serializer(self, view: Any) -> Any:
        context = {"request": view.request, "view": view, "format": None}
        if self._body:
            return self._body(context=context)
        own = "serializer_class" in self._callback.initkwargs
        chosen = getattr(view, "serializer_class", None)
        with suppress(Exception):  # it may need the URL's values, or a user who has the right
            chosen = view.get_serializer_class()
        # An action such as `close` inherits the serializer of its viewset, and seldom reads it.
        if not chosen or (self._is_extra and not own and chosen is self._callback.cls.serializer_class):
            return None
        with suppress(Exception):
            return view.get_serializer()
        return chosen(context=context)

    def _request_body(self, view: Any) -> Json:
        schema: Json = {"type": "object", "description": "The request's fields, if it takes any."}
        try:
            if (serializer := self._serializer(view)) is not None:
                schema = _field_schema(serializer, partial=self._method == "PATCH")
        except Exception:
            log.exception("The serializer of %s gave no fields. Pass body= to publish.", self._wanted)
        return {"required": "properties" in schema, "content": {self._media_type: {"schema": schema}}}

    def _parameters(self, view: Any) -> list[Json]:
        found: list[Json] = []
        if self._is_list:
            for each in (
                *(kind() for kind in getattr(view, "filter_backends", ())),
                getattr(view, "paginator", None),
            ):
                found += _list_parameters(each, view) if each else ()
        if self._query:
            schema = _serializer_schema(self._query(context={"request": view.request, "view": view}), False)
            found += (
                {"in": "query", "name": name, "schema": each, "required": name in schema.get("required", ())}
                for name, each in schema["properties"].items()
            )
        if self._model and (lookup := getattr(view, "lookup_field", None)):
            with suppress(FieldDoesNotExist):
                meta = self._model._meta
                if isinstance(meta.pk if lookup == "pk" else meta.get_field(lookup), IntegerField):
                    name = view.lookup_url_kwarg or lookup
                    found.append({"in": "path", "name": name, "schema": {"type": "integer"}})
        return [*{(each["in"], each["name"]): each for each in found}.values()]

    def document(self, request: HttpRequest | None) -> tuple[Json, Json]:
        view = self._view_for(request)
        operation: Json = {"parameters": self._parameters(view)}
        if self._has_body:
            operation["requestBody"] = self._request_body(view)
        return json.loads(json.dumps(operation, cls=JSONEncoder)), {}  # with no lazy text or decimal

    def output(self) -> Json:
        return {}  # a serializer does not know the type of a method field, or what a view adds

    def problems(self, reply: RouteResponse, content: Any, operation: Operation) -> dict[str, str]:
        # Any other answer, such as {"sent": [1], "errors": [2]}, is the view's own, and may follow a write.
        if not (reply.status == 400 and isinstance(content, dict) and _is_from_validation(reply.data)):
            return {}
        names = {
            name: argument
            for place in ("query", "body")
            for argument, name in operation.places[place].items()
        }
        if isinstance(content.get("detail"), str) and "detail" not in names:  # not about a field
            return {}
        return problems({names.get(name, name): each for name, each in content.items()})

    def location(self, location: list[Any]) -> list[Any]:
        return location


def _list_parameters(source: Any, view: Any) -> list[Json]:
    """The query parameters of a paginator or a filter backend."""
    if hasattr(source, "get_filterset_class"):  # django-filter, which no longer describes its own
        queryset = getattr(view, "queryset", None)
        with suppress(Exception):
            queryset = view.get_queryset() if queryset is None else queryset
        filters = getattr(source.get_filterset_class(view, queryset), "base_filters", {})
        return [
            {"in": "query", "name": f"{name}_{suffix}" if suffix else name, "schema": {"type": _ANY_TEXT}}
            for name, each in filters.items()
            for suffix in getattr(each.extra.get("widget", each.field_class.widget), "suffixes", [""])
        ]
    return [
        each | {"schema": each["schema"] | {"description": str(each.get("description", ""))}}
        for each in getattr(source, "get_schema_operation_parameters", lambda view: [])(view)
    ]
