"""A model on an OpenAI-compatible server. Such servers take fewer schemas, and answer less strictly."""

from __future__ import annotations

from dataclasses import replace
from uuid import uuid4

from openai.types.chat import ChatCompletion
from pydantic_ai import JsonSchemaTransformer
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.openai import LenientChatCompletion, OpenAIChatModel

from pywebmcp.core.text import to_json
from pywebmcp.core.tools import Json

_COUNTS = ("minLength", "maxLength", "minItems", "maxItems")
_MAX_COUNT = 1000


class _GrammarSafe(JsonSchemaTransformer):
    """llama.cpp compiles all schemas into one grammar, so one keyword can spoil a whole request.

    Those keywords move into the description. The page's own schema still checks the call.
    """

    def transform(self, schema: Json) -> Json:
        hard = [key for key in _COUNTS if schema.get(key, 0) > _MAX_COUNT]
        if moved := {key: schema.pop(key) for key in ("pattern", *hard) if key in schema}:
            schema["description"] = f"{schema.get('description', '')} Must satisfy {to_json(moved)}".strip()
        for holder, keys in ((schema, ["items"]), (fields := schema.get("properties", {}), list(fields))):
            holder.update({key: {} for key in keys if holder.get(key) is True})
        return schema


class CompatibleModel(OpenAIChatModel):
    def customize_request_parameters(
        self, model_request_parameters: ModelRequestParameters
    ) -> ModelRequestParameters:
        parameters = super().customize_request_parameters(model_request_parameters)
        tools = [
            replace(tool, parameters_json_schema=_GrammarSafe(tool.parameters_json_schema).walk())
            for tool in parameters.function_tools
        ]
        return replace(parameters, function_tools=tools)

    def validate_completion(self, response: ChatCompletion) -> LenientChatCompletion:
        """Give each call an id of its own, a type, and its arguments as text."""
        body, ids = response.model_dump(warnings=False), set[str]()
        for choice in body.get("choices") or ():
            for call in (choice.get("message") or {}).get("tool_calls") or ():
                if not call.get("id") or call["id"] in ids:
                    call["id"] = f"call_{uuid4().hex}"
                ids.add(call["id"])
                call["type"] = call.get("type") or "function"
                if (function := call.get("function")) and not isinstance(function.get("arguments"), str):
                    given = function.get("arguments")
                    function["arguments"] = to_json({} if given is None else given)
        return LenientChatCompletion.model_validate(body)
