"""What a function's signature and docstring become. No framework takes part in that."""

import subprocess
import sys
from datetime import date
from enum import StrEnum
from typing import Annotated, Literal

import jsonschema_rs
import pytest
from pydantic import BaseModel, Field

from pywebmcp import ConfigError
from pywebmcp.site import Caller, Site


class Size(StrEnum):
    SMALL = "s"
    LARGE = "l"


class Part(BaseModel):
    title: str
    size: Size = Size.SMALL
    parts: list["Part"] = []


def define(function, **options):
    site = Site()
    assert site.tool(**options)(function) is function
    return next(iter(site.tools.values())).definition()


def test_schemas_are_inlined_and_portable():
    def order(
        part: Part,
        day: date,
        caller: Caller,
        json: Annotated[int, Field(ge=1, description="How many")] = 1,
        schema: Literal["a", "b"] | None = None,
    ) -> list[Part]:
        """Order a part."""

    tool = define(order, consequential=True)
    schema, properties = tool["inputSchema"], tool["inputSchema"]["properties"]
    assert not any(word in str(tool) for word in ("$ref", "$defs", "'format'"))
    assert list(properties) == ["part", "day", "json", "schema", "idempotency_key"]
    assert schema["required"] == ["part", "day"]
    assert properties["json"] == {"type": "integer", "minimum": 1, "default": 1, "description": "How many"}
    assert "YYYY-MM-DD" in properties["day"]["description"]
    assert tool["outputSchema"]["items"]["properties"]["title"] == {"type": "string"}
    assert tool["annotations"]["consequentialHint"]
    assert jsonschema_rs.is_valid(schema, {"part": {"title": "a", "parts": [{"title": "b"}]}, "day": ""})
    assert not jsonschema_rs.is_valid(schema, {"part": {"title": "a", "size": "m"}, "day": ""})
    assert "idempotency_key" not in str(define(order, read_only=True))


@pytest.mark.parametrize(
    "section",
    [
        "Args:\n    seats (int): How many\n        people.\n    day: When.\n\nReturns:\n    seats: Not this.",
        "Parameters\n----------\nseats : int\n    How many\n    people.\nday\n    When.\n\nReturns\n-------\nlist",
        ":param int seats: How many\n    people.\n:param day: When.\n:returns: Rooms.",
    ],
    ids=["google", "numpy", "sphinx"],
)
def test_docstrings(section):
    def find(seats: int, day: str, floor: int): ...

    find.__doc__ = f"Find\nrooms.\n\n예약하지 않습니다.\n\n{section}"
    tool = define(find, read_only=True)
    assert tool["description"] == "Find rooms.\n\n예약하지 않습니다."
    notes = [each.get("description") for each in tool["inputSchema"]["properties"].values()]
    assert notes == ["How many people.", "When.", None]


def takes_key(idempotency_key: str): ...
def takes_any(*values: int): ...
def takes_socket(value: subprocess.Popen): ...
def takes_unknown(value: "Missing"): ...  # noqa: F821
def yields():
    yield


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (lambda: 1, {"description": None}, "docstring"),
        (lambda: 1, {"name": "a b"}, "needs a name"),
        (lambda: 1, {"read_only": True, "consequential": True}, "both"),
        (lambda seats: 1, {}, "'seats' by name, with a type"),
        (lambda: 1, {"alow": print}, "no option 'alow'"),
        (lambda: 1, {"name": "x" * 129}, "needs a name"),
        (takes_key, {}, "added for it"),
        (takes_any, {}, "'values' by name"),
        (takes_socket, {}, "'tool' has a type"),
        (takes_unknown, {}, "'tool' has a type.*Missing"),
        (yields, {}, "not yield"),
    ],
)
def test_mistakes_are_named_at_start_up(function, options, message):
    with pytest.raises(ConfigError, match=message):
        define(function, **{"name": "tool", "description": "A tool."} | options)


def test_a_name_is_used_once():
    publish = Site().tool(name="x" * 128, description="A tool.")
    publish(lambda: 1)
    with pytest.raises(ConfigError, match="already"):
        publish(lambda: 2)


def test_a_site_loads_no_browser_or_mcp_code():
    code = (
        "import sys, pywebmcp.site.starlette, pywebmcp.site.flask, pywebmcp.site.django; print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "pywebmcp.site._site" in loaded
    assert not loaded & {"mcp", "redis", "websockets", "pywebmcp.browser", "pywebmcp.bridge", "pywebmcp.mcp"}


def test_a_flask_login_user_needs_only_get_id():
    class User:
        def get_id(self):
            return "7"

    assert Site().user_id(User()) == "7"
