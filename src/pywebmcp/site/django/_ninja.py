"""What django-ninja knows about one of its operations."""

from __future__ import annotations

import inspect
import json
from typing import Any

from django.http import HttpRequest
from ninja.openapi.schema import OpenAPISchema
from ninja.responses import NinjaJSONEncoder

from pywebmcp.core.tools import Json
from pywebmcp.site._routes.openapi import Operation
from pywebmcp.site._routes.tool import RouteResponse


class _Schema(OpenAPISchema):
    def get_paths(self) -> Json:
        return {}  # only one operation is wanted


class NinjaView:
    def __init__(self, operation: Any) -> None:
        self._operation = operation
        self.name: str = operation.view_func.__name__
        self.description = inspect.cleandoc(str(operation.description or operation.summary))

    def document(self, request: HttpRequest | None) -> tuple[Json, Json]:
        schema = _Schema(self._operation.api, "")
        described = [schema.operation_details(self._operation), schema.schemas]
        operation, schemas = json.loads(json.dumps(described, cls=NinjaJSONEncoder))  # with no lazy text
        return operation, schemas

    def output(self) -> Json:
        own = self._operation
        if own.exclude_unset or own.exclude_defaults or own.exclude_none:
            return {}
        operation, schemas = self.document(None)
        paths = {"": {"get": {"responses": operation["responses"]}}}
        return Operation({"paths": paths, "components": {"schemas": schemas}}, "", "GET", {}).output

    def problems(self, reply: RouteResponse, content: Any, operation: Operation) -> None:
        return None

    def location(self, location: list[Any]) -> list[Any]:
        place, *rest = location
        # The only body parameter is the whole body, but its errors start with its name.
        if place == "body" and any(
            getattr(each, "__read_from_single_attr__", None) for each in self._operation.models
        ):
            rest = rest[1:]
        return ["body" if place == "form" else place, *rest]
