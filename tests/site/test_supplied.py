"""What the server supplies is never an argument, however it is spelled."""

from dataclasses import InitVar, dataclass, field
from functools import partial, update_wrapper
from typing import Annotated, Any, Generic, NamedTuple, NewType, NotRequired, Optional, TypeVar

import flask
import pytest
from django.contrib.sessions.backends.base import SessionBase
from django.http import HttpRequest
from fastapi import Cookie, Depends, FastAPI, Header, Request, Security
from fastapi.security import HTTPBasicCredentials
from flask.sessions import SecureCookieSession
from pydantic import BaseModel, ConfigDict, RootModel, SkipValidation
from starlette.authentication import SimpleUser
from typing_extensions import TypeAliasType, TypedDict

from pywebmcp import ConfigError
from pywebmcp.site import Caller, Site
from pywebmcp.site.fastapi import publish

T = TypeVar("T")
Maybe = TypeAliasType("Maybe", T | None, type_params=(T,))
Many = TypeAliasType("Many", list[T], type_params=(T,))
REQUIRED = object()


def tool(annotation, default=REQUIRED, record=None):
    def note(who):
        """Note who called."""
        record.append(who.user)

    note.__annotations__ = {"who": annotation}
    note.__defaults__ = None if default is REQUIRED else (default,)
    return note


def test_each_spelling_of_the_caller_is_filled_in(web):
    spellings = [
        Caller | None,
        Optional["Caller"],
        "None | Caller",
        Annotated[Caller, "a note"],
        Annotated[Caller | None, "a note"],
        Annotated[Caller, "a note"] | None,
        SkipValidation[Caller],
        TypeAliasType("Who", Caller | None),
        TypeAliasType("Quoted", "Caller | None"),
        Maybe[Caller],
        NewType("Who", Caller),
    ]
    site, record = Site(web.authenticate), []
    for n, each in enumerate(spellings):
        site.tool(name=f"t{n}", read_only=True)(tool(each, None, record))
    app = web.serve(site)

    for name, each in site.tools.items():
        assert each.input_schema["properties"] == {}
        chosen = {"who": {"user": "jun", "request": None, "via": "person"}}
        assert [app.call(name, input, "mina").status_code for input in (chosen, {})] == [422, 200]
    assert record == ["mina"] * len(spellings)


class Staff(Caller): ...


class Order(BaseModel):
    lines: list["Line"]


class Line(BaseModel):
    by: Caller | None = None


class Box(BaseModel, Generic[T]):
    content: T


class Open(BaseModel):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Caller]


@dataclass
class Note:
    by: "Caller"


@dataclass
class Started:
    by: InitVar[Caller]


class Row(TypedDict):
    by: NotRequired[Caller]


class Pair(NamedTuple):
    by: Caller


class Filter(BaseModel):
    user: Annotated[int, Depends(int)]


class FilterByDefault(BaseModel):
    user: int = Depends(int)


class FromHeader(BaseModel):
    user: Annotated[str, Header()]


class FromQuotedHeader(BaseModel):
    user: "Annotated[str, Header()]"


class FromCookie(BaseModel):
    user: str = Cookie()


@dataclass
class Scoped:
    user: int = field(default=Security(int))


@dataclass
class LoginUser:
    id: int
    is_authenticated = property(lambda self: True)


HIDDEN = [
    Staff,
    Staff | None,
    Caller | str,
    list[Caller],
    dict[str, tuple[int, Caller]],
    Many[Caller],
    TypeVar("Bound", bound=Caller),
    Order,
    Box[Caller],
    RootModel[Caller],
    Open,
    Note,
    Started,
    Row,
    Pair,
    list[Annotated[int, Depends(int)]],
    Annotated[int, Depends(int)] | str,
    Annotated[int, Depends],
    Filter,
    FilterByDefault,
    FromHeader,
    FromQuotedHeader,
    FromCookie,
    Scoped,
    list[Request],
    SimpleUser,
    HTTPBasicCredentials,
    SkipValidation[flask.Request],
    flask.Request | None,
    SecureCookieSession,
    HttpRequest,
    SessionBase,
    LoginUser,
]


@pytest.mark.parametrize(
    ("annotation", "default"),
    [
        *[(each, REQUIRED) for each in HIDDEN],
        (dict, flask.session),
        (Any, flask.request),
        (Any, Caller(None, None, "person")),
    ],
    ids=range(len(HIDDEN) + 3),
)
def test_any_other_spelling_is_refused_at_start_up(annotation, default):
    with pytest.raises(ConfigError, match="in its parameter 'who'"):
        Site().tool(tool(annotation, default))


def test_a_bound_value_cannot_be_replaced():
    function = tool(int)
    with pytest.raises(ConfigError, match="partial"):
        Site().tool(update_wrapper(partial(function, who=1), function))


def test_plain_data_with_such_a_name_is_an_argument():
    class Session(BaseModel):
        is_authenticated: bool = False

    site = Site()
    site.tool(read_only=True)(tool(Session, Session()))
    assert list(site.tools["note"].input_schema["properties"]) == ["who"]


@pytest.mark.parametrize("web", ["starlette", "flask", "django-wsgi"], indirect=True)
def test_only_fastapi_takes_dependencies(web):
    before, after = Site(), Site()
    before.tool(tool(Annotated[int, Depends(int)]))
    with pytest.raises(ConfigError, match="only FastAPI"):
        web.serve(before)
    web.serve(after)
    with pytest.raises(ConfigError, match="only FastAPI"):
        after.tool(tool(int, Depends(int)))
    assert not after.tools


@pytest.mark.parametrize("annotation", [Caller | None, Line, Annotated[Caller, Depends()]])
def test_a_route_that_would_read_a_caller_is_not_published(annotation):
    app = FastAPI()
    route = app.post("/notes")(tool(annotation))
    with pytest.raises(ConfigError, match="choose who it is"):
        publish(Site(), app, route)
