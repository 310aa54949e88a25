"""Existing FastAPI routes, published as they are."""

import json
from contextlib import asynccontextmanager
from typing import Annotated
from uuid import uuid4

import pytest
from fastapi import (
    APIRouter,
    BackgroundTasks,
    Depends,
    FastAPI,
    Form,
    HTTPException,
    Query,
    Request,
    UploadFile,
)
from pydantic import BaseModel, field_validator
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.testclient import TestClient
from support.site_mcp import agent, status
from support.site_routes import call_route

from pywebmcp import ConfigError
from pywebmcp.examples.serving import serve
from pywebmcp.site import Site
from pywebmcp.site.fastapi import mount, publish

TOKENS = {"mina-token": "mina", "jun-token": "jun", "ann-token": "ann"}


class Tag(BaseModel):
    label: str


class Note(BaseModel):
    text: str
    tags: list[Tag] = []

    @field_validator("text")
    @classmethod
    def not_shouting(cls, text):
        if text.isupper():
            raise ValueError("do not shout")
        return text


class Change(BaseModel):
    text: str | None = None
    colour: str | None = None


def build(**options):
    @asynccontextmanager
    async def lifespan(app):
        yield {"pool": "ready"}

    app, notes = FastAPI(lifespan=lifespan, **options), []
    app.state.notes = notes
    app.add_middleware(GZipMiddleware, minimum_size=1)

    @app.middleware("http")
    async def login(request, call_next):
        if "user" in request.cookies:
            request.state.user = request.cookies["user"]
        if "/admin/" in request.url.path and getattr(request.state, "user", None) != "jun":
            return PlainTextResponse("Admins only.", 403)
        return await call_next(request)

    def current_user(request: Request):
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        return getattr(request.state, "user", None) or TOKENS.get(token)

    def member(user: Annotated[str, Depends(current_user)], team: str = "blue"):
        if user == "ann":
            raise HTTPException(403, f"Not in team {team}.")

    books = APIRouter(prefix="/books")

    @books.post("/{book}/notes", status_code=201)
    def add_note(
        book: int, note: Note, user: Annotated[str, Depends(current_user)], tasks: BackgroundTasks
    ) -> Note:
        """Add a note."""
        notes.append((user, book, note.text))
        if note.text == "mail":
            tasks.add_task(lambda: 1 / 0)
        return note

    @books.patch("/{book}")
    def change(book: int, change: Change):
        """Change a book."""
        return change.model_dump(exclude_unset=True)

    app.include_router(books, prefix="/api", dependencies=[Depends(member)])

    @app.get("/admin/report")
    def report(request: Request):
        """Report."""
        return request.state.pool

    @app.get("/people/export")
    def unpublished():
        return "everyone"

    @app.get("/people/{name}")
    def person(name: str, since: Annotated[list[int], Query(alias="from")] = (), caller: bool = False):
        """Find a person."""
        match name:
            case "nobody":
                raise HTTPException(404, "No such person.")
            case "crash":
                raise RuntimeError("secret")
            case "photo":
                return Response(b"\x89PNG\xff", media_type="image/png")
            case "moved":
                return RedirectResponse("/login")
        return [name, since, caller]

    @app.put("/scores")
    def scores(values: list[int]) -> int:
        """Add up."""
        return sum(values)

    @app.post("/feedback")
    def feedback(text: Annotated[str, Form()]):
        """Send feedback."""
        return PlainTextResponse(text)

    @app.post("/upload")
    def upload(file: UploadFile):
        """Upload."""

    site = Site(authenticate=current_user, verify_token=TOKENS.get)
    mount(app, site)
    return app, site, [add_note, change, report, person, scores, "POST /feedback"]


def published(**options):
    app, site, routes = build(**options)
    for route in routes:
        publish(site, app, route, through=app)
    return app, site


def call(client, tool, input=None, user="mina", root=""):
    return call_route(client, tool, input, root, {"Cookie": f"user={user}"})


@pytest.fixture(scope="module")
def client():
    with TestClient(published()[0]) as client:
        yield client


def test_parameters_are_flattened_and_inlined():
    tools = published()[1].tools
    schema = tools["add_note"].input_schema

    assert list(schema["properties"]) == ["book", "team", "text", "tags", "idempotency_key"]
    assert schema["required"] == ["book", "text"]
    assert schema["properties"]["tags"]["items"]["properties"] == {"label": {"type": "string"}}
    assert "$ref" not in json.dumps([tool.definition() for tool in tools.values()])
    assert tools["add_note"].output_schema["properties"].keys() == {"text", "tags"}
    assert [name for name, tool in tools.items() if tool.hints.read_only] == ["report", "person"]


@pytest.mark.parametrize(
    ("tool", "input", "result"),
    [
        ("person", {"name": "민아 ?#%&", "from": [1, 2], "caller": True}, ["민아 ?#%&", [1, 2], True]),
        ("change", {"book": 1, "colour": None}, {"colour": None}),
        ("change", {"book": 1}, {}),
        ("scores", {"body": [1, 2]}, 3),
        ("feedback", {"text": "좋아요 & more"}, "좋아요 & more"),
        ("add_note", {"book": 1, "text": "mail"}, {"text": "mail", "tags": []}),
    ],
)
def test_arguments_reach_the_route(client, tool, input, result):
    assert call(client, tool, input).json() == result


@pytest.mark.parametrize(
    ("tool", "input", "code", "words"),
    [
        ("add_note", {"book": 1}, 422, "text: Field required"),
        ("add_note", {"book": 1, "text": "HEY"}, 422, "text: Value error, do not shout"),
        ("add_note", {"book": "one", "text": "a"}, 422, "book: Input should be"),
        ("add_note", {"book": 1, "text": "a", "user": "jun"}, 422, "user: Extra"),
        ("scores", {"body": ["x"]}, 422, "body.0: "),
        *[
            ("person", {"name": name}, 422, "does not fit")
            for name in ("export", "../admin/report", "..", "")
        ],
        ("person", {"name": "nobody"}, 404, "No such person."),
        ("person", {"name": "moved"}, 409, "redirect"),
        ("person", {"name": "photo"}, 409, "not text"),
        ("person", {"name": "crash"}, 500, "internal error"),
        ("unpublished", {}, 404, "no such tool"),
    ],
)
def test_errors_are_readable(client, tool, input, code, words):
    response = call(client, tool, input)

    assert response.status_code == code
    assert words in response.json()["content"][0]["text"] and "secret" not in response.text


def test_dependencies_and_middleware_judge_the_real_caller(client):
    assert "Not in team blue." in call(client, "add_note", {"book": 7, "text": "a"}, "ann").text
    assert call(client, "add_note", {"book": 7, "text": "a"}, "").status_code == 401
    assert not [note for note in client.app.state.notes if note[1] == 7]
    assert "Admins only." in call(client, "report").text
    assert call(client, "report", user="jun").json() == "ready"


def test_a_form_meets_the_same_guards(client):
    def submit(user):
        headers = {"Cookie": f"user={user}", "Sec-Fetch-Site": "same-origin"}
        return client.post("/webmcp/form/add_note", data={"book": "9", "text": "by hand"}, headers=headers)

    assert [submit(user).status_code for user in ("ann", "mina")] == [403, 200]
    assert [note for note in client.app.state.notes if note[1] == 9] == [("mina", 9, "by hand")]


def test_a_write_happens_once(client):
    input = {"book": 2, "text": "once", "idempotency_key": uuid4().hex}

    assert call(client, "add_note", input).json() == call(client, "add_note", input).json()
    assert call(client, "add_note", input | {"text": "other"}).json()["isError"]
    assert [note for note in client.app.state.notes if note[1] == 2] == [("mina", 2, "once")]


def test_a_key_holds_from_one_road_to_another(client):
    input = {"book": 4, "text": "twice", "idempotency_key": uuid4().hex}
    headers = {"Cookie": "user=mina", "Sec-Fetch-Site": "same-origin"}

    assert call(client, "add_note", input).status_code == 200
    assert client.post("/webmcp/form/add_note", data=input, headers=headers).status_code == 200
    assert [note for note in client.app.state.notes if note[1] == 4] == [("mina", 4, "twice")]


def test_leaving_an_argument_out_is_not_the_same_call_as_clearing_it(client):
    input = {"book": 2, "idempotency_key": uuid4().hex}

    assert call(client, "change", input).json() == {}
    assert call(client, "change", input | {"colour": None}).json()["isError"]


def test_a_server_agent_is_its_token_and_never_a_cookie():
    app, _ = published()
    with serve(app) as url:
        with agent(url, "mina-token", headers={"Cookie": "user=jun"}) as mina:
            assert mina.raw("add_note", book=3, text="a").structured_content == {"text": "a", "tags": []}
            assert status(mina.raw("report")) == ("refused", "forbidden")
        with agent(url, "ann-token") as ann:
            assert status(ann.raw("add_note", book=3, text="b")) == ("refused", "forbidden")
    assert app.state.notes == [("mina", 3, "a")]


@pytest.mark.filterwarnings("ignore:The `root_path` parameter")
@pytest.mark.parametrize("root", ["", "/proxy"])
def test_under_a_root_path(root):
    with TestClient(published(root_path="/proxy")[0]) as client:
        assert call(client, "person", {"name": "a"}, root=root).json() == ["a", [], False]


@pytest.mark.parametrize("told", [False, True])
def test_the_middleware_of_an_outer_app_is_never_skipped(told, caplog):
    app, site, _ = build()
    outer = FastAPI()
    outer.mount("/v1", app)

    @outer.middleware("http")
    async def guard(request, call_next):
        closed = request.url.path == "/v1/people/boss"
        return PlainTextResponse("Closed.", 403) if closed else await call_next(request)

    publish(site, app, "GET /people/{name}", through=outer if told else app)
    with TestClient(outer) as client:
        headers, names = {"Cookie": "user=mina", "Sec-Fetch-Site": "same-origin"}, ("a", "boss")
        calls = [call(client, "person", {"name": name}, root="/v1") for name in names]
        forms = [
            client.post("/v1/webmcp/form/person", data={"name": name}, headers=headers) for name in names
        ]

    assert [each.status_code for each in calls] == [200, 403]
    assert [each.status_code for each in forms] == ([200, 403] if told else [500, 500])
    assert told or "through=" in caplog.text


@pytest.mark.parametrize(
    ("route", "words"),
    [
        ("GET /nothing", "name one of: GET /admin"),
        ("POST /upload", "multipart"),
        ("GET /people/export", "docstring"),
    ],
)
def test_what_cannot_be_published_is_explained(route, words):
    app, site, _ = build()

    with pytest.raises(ConfigError, match=words):
        publish(site, app, route)
