"""FastAPI with a real database: dependencies, commits and rows. The database judges each write."""

# ruff: noqa: B008

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Annotated

import pytest
from fastapi import BackgroundTasks, Depends, FastAPI, Header, HTTPException, Request, Response, Security
from fastapi.security import SecurityScopes
from pydantic import BaseModel
from sqlmodel import Field, Session, SQLModel, create_engine, select
from starlette.middleware.sessions import SessionMiddleware
from starlette.testclient import TestClient
from support.site_mcp import agent, status
from support.site_routes import call_route
from typing_extensions import TypeAliasType

from pywebmcp import ConfigError
from pywebmcp.examples.serving import serve
from pywebmcp.site import Caller, Site, SqliteStore, ToolError
from pywebmcp.site.fastapi import mount, publish

KEY = "idempotency_key"
MINA = {"Cookie": "user=mina", "Sec-Fetch-Site": "same-origin"}


class Member(SQLModel, table=True):
    id: int | None = Field(default=None, primary_key=True)
    email: str = Field(unique=True)


class Team(BaseModel):
    members: list[Member]


def current_user(request: Request):
    return request.cookies.get("user") or request.headers.get("authorization", "").removeprefix("Bearer ")


def committing(request: Request):
    with Session(request.app.state.engine) as session:
        request.state.db = session
        yield session
        session.commit()


Db = Annotated[Session, Depends(committing)]
Me = Annotated[str, Depends(current_user)]


class Project:
    def __init__(self, folder, stack, **options):
        self.app = FastAPI(**options)
        self.engine = self.app.state.engine = create_engine(f"sqlite:///{folder}/db")
        stack.callback(self.engine.dispose)
        SQLModel.metadata.create_all(self.engine)
        self.site = Site(current_user, verify_token=str, store=SqliteStore(folder / "keys"))
        mount(self.app, self.site)
        self.client = TestClient(self.app, raise_server_exceptions=False)

    def call(self, tool, **input):
        return call_route(self.client, tool, input, headers=MINA)

    def submit(self, tool, **input):
        return self.client.post(f"/webmcp/form/{tool}", data=input, headers=MINA)

    def emails(self):
        with Session(self.engine) as session:
            return sorted(session.exec(select(Member.email)))


@pytest.fixture
def make(tmp_path):
    with ExitStack() as stack:
        yield lambda **options: Project(tmp_path, stack, **options)


@pytest.fixture
def project(make):
    return make()


def verdict(response):
    return tuple(response.json()["_meta"].values())


@pytest.mark.parametrize("read_only", [True, False])
@pytest.mark.parametrize(
    ("annotation", "default"),
    [
        (Me, None),
        (Me | None, None),
        (TypeAliasType("Outer", TypeAliasType("Inner", Me)), None),
        (str, Depends(current_user)),
        (None, Depends(current_user)),
        (Annotated[str, Security(current_user)], None),
    ],
)
def test_a_dependency_is_never_an_argument(project, annotation, default, read_only):
    seen = []

    def orders(user=default):
        """List the orders."""
        seen.append(user)

    orders.__annotations__ = {"user": annotation} if annotation else {}
    project.site.tool(read_only=read_only)(orders)
    assert project.site.tools["orders"].input_schema["properties"].keys() <= {KEY}
    assert verdict(project.call("orders", user="jun")) == ("refused", "invalid_input")
    project.call("orders")
    project.submit("orders", user="jun")
    project.app.dependency_overrides[current_user] = lambda: "a test"
    project.call("orders")
    assert seen == ["mina", "mina", "a test"]


def test_a_dependency_reads_headers_but_no_query(project):
    def scoped(scopes: SecurityScopes, tenant: str = "own"):
        return [*scopes.scopes, tenant]

    @project.site.tool(read_only=True)
    async def look(
        request: Request, x_team: Annotated[str, Header()], found=Security(scoped, scopes=["read"])
    ) -> list[str]:
        """Look."""
        return [request.cookies["user"], x_team, *found]

    sent = project.client.post("/webmcp/call/look?tenant=other", json={}, headers=MINA | {"X-Team": "blue"})
    assert sent.json() == ["mina", "blue", "read", "own"]
    assert "lacks a valid header x-team" in project.call("look").text


def test_a_dependency_that_needs_input_is_refused_at_start_up(project):
    def by_query(user_id: int): ...
    def by_caller(caller: Caller | None = None): ...

    for dependency, words in (by_query, "needs 'user_id'"), (by_caller, "choose who it is"):
        with pytest.raises(ConfigError, match=words):
            project.site.tool(name="a", description="A.")(lambda user=Depends(dependency): None)


def test_a_dependency_may_last_a_lifespan(project):
    def pool():
        yield "ready"

    project.site.tool(name="a", description="A.")(lambda pool=Depends(pool, scope="lifespan"): pool)
    with project.client:
        assert project.call("a").json() == "ready"


def add_member_tool(project):
    def member(user: Me):
        if user == "ann":
            raise HTTPException(403, "Not a member.")

    @project.site.tool
    def add(email: str, db: Db, _: Annotated[None, Depends(member)]) -> str:
        """Add a member."""
        db.add(Member(email=email))
        if email == "error":
            raise ToolError("No.")
        return 5 if email == "bad" else "added"


def test_a_tool_is_ok_only_if_its_dependency_commits(project):
    add_member_tool(project)
    assert [project.call("add", email="a", **{KEY: "1"}).json() for _ in "12"] == ["added"] * 2
    for _ in "12":
        assert verdict(project.call("add", email="a", **{KEY: "2"})) == ("failed", "server_error")
    assert verdict(project.call("add", email="error")) == ("failed", "tool_error")
    assert verdict(project.call("add", email="bad")) == ("failed", "bad_result")
    assert project.emails() == ["a"]


def test_dependencies_judge_a_server_agent_by_its_token(project):
    add_member_tool(project)
    with serve(project.app) as url:
        with agent(url, "ann", headers={"Cookie": "user=mina"}) as ann:
            assert status(ann.raw("add", email="ann")) == ("refused", "forbidden")
        with agent(url, "mina") as mina:
            assert [status(mina.raw("add", email="a"))[0] for _ in "12"] == ["ok", "failed"]
    assert project.emails() == ["a"]


def test_a_dependency_of_the_whole_app_commits_before_the_answer(make):
    project = make(dependencies=[Depends(committing)])

    @project.site.tool
    def add(email: str, caller: Caller) -> str:
        """Add a member."""
        caller.request.state.db.add(Member(email=email))
        return "added"

    assert [project.call("add", email="a", **{KEY: "1"}).json() for _ in "12"] == ["added"] * 2
    assert project.submit("add", email="a", **{KEY: "2"}).status_code == 500
    for key in "233":
        assert verdict(project.call("add", email="a", **{KEY: key})) == ("failed", "server_error")
    assert project.emails() == ["a"]


def test_the_log_says_failed_if_the_commit_of_the_whole_app_fails(make, caplog):
    project = make(dependencies=[Depends(committing)])

    @project.site.tool
    def add(email: str, caller: Caller) -> None:
        """Add a member."""
        caller.request.state.db.add(Member(email=email))

    with caplog.at_level("INFO", "pywebmcp.site"):
        for _ in "12":
            project.call("add", email="a")
    assert [each.webmcp["status"] for each in caplog.records if hasattr(each, "webmcp")] == ["ok", "failed"]


def test_a_route_is_ok_only_if_its_dependency_commits(project):
    @project.app.middleware("http")
    async def passing(request, call_next):
        return await call_next(request)

    @project.app.post("/members")
    def add(email: str, db: Db, tasks: BackgroundTasks) -> str:
        """Add a member."""
        db.add(Member(email=email))
        if email == "mail":
            tasks.add_task(lambda: 1 / 0)
        return "added"

    publish(project.site, project.app, add, through=project.app)
    assert project.call("add", email="a").json() == "added"
    for email in "a", "mail":
        assert verdict(project.call("add", email=email)) == ("failed", "server_error")
        assert project.submit("add", email=email).status_code == 500
    assert project.emails() == ["a"]


@pytest.mark.parametrize(
    ("returns", "wrap"),
    [
        (Member, lambda row: row),
        (Member | None, lambda row: row),
        (dict[str, list[Member]], lambda row: {"rows": [row]}),
        (list[Member], lambda row: [row]),
        (Iterable[Member], lambda row: [row]),
        (Team, lambda row: Team(members=[row])),
    ],
)
def test_a_row_that_a_commit_expired_is_loaded_or_an_error(project, returns, wrap):
    def add(db, email):
        db.add(row := Member(email=email))
        db.commit()
        return wrap(row)

    @project.site.tool
    def still_open(db: Db) -> returns:
        """Add a member."""
        return add(db, "a")

    @project.site.tool
    def closed() -> returns:
        """Add a member."""
        with Session(project.engine) as db:
            return add(db, "b")

    assert '"email":"a"' in project.call("still_open").text
    assert verdict(project.call("closed")) == ("failed", "bad_result")
    assert project.emails() == ["a", "b"]


def test_a_route_never_passes_on_an_empty_row(project):
    @project.app.post("/members")
    def add(db: Db) -> Member:
        """Add a member."""
        db.add(row := Member(email="a"))
        db.commit()
        return row

    publish(project.site, project.app, add)
    answer = project.call("add")
    assert answer.json() == {"id": 1, "email": "a"} or verdict(answer) == ("failed", "bad_result")
    assert project.emails() == ["a"]


def test_what_is_written_to_a_cookie_is_kept(project):
    project.app.add_middleware(SessionMiddleware, secret_key="tests")

    def renew(response: Response):
        response.set_cookie("renewed", "yes")

    @project.app.post("/cart")
    def add(item: str, request: Request) -> None:
        """Add to the cart."""
        request.session["cart"] = [item]

    @project.app.get("/cart")
    def cart(request: Request):
        return [request.session.get("cart"), request.cookies.get("renewed")]

    publish(project.site, project.app, add, through=project.app)
    project.site.tool(name="look", description="Look.")(lambda _=Depends(renew): None)
    project.submit("add", item="tea")
    project.call("look")
    assert project.client.get("/cart").json() == [["tea"], "yes"]


def test_a_name_in_two_places_is_two_arguments(project):
    class Change(BaseModel):
        email: str
        body_email: int = 0

    @project.app.put("/members/{email}")
    def rename(email: str, change: Change, db: Db) -> None:
        """Change an address."""
        db.exec(select(Member).where(Member.email == email)).one().email = change.email

    @project.app.put("/lists")
    def fill(body: str, values: list[int]):
        """Fill a list."""
        return [body, values]

    class Rename(BaseModel):
        name: str

    @project.app.put("/tags/{name}")
    def tag(name: str, change: Rename):
        """Rename a tag."""
        return [name, change.name]

    for route in rename, fill, tag:
        publish(project.site, project.app, route)
    with Session(project.engine) as db, db.begin():
        db.add(Member(email="red"))

    assert "body_body_email: Field required" in project.call("rename", email="red").text
    assert "body_body_email: Input should" in project.call("rename", email="red", body_body_email=1).text
    project.call("rename", email="red", body_body_email="blue")
    assert project.emails() == ["blue"]
    assert project.call("fill", body="a", body_body=[1]).json() == ["a", [1]]
    assert project.call("tag", name="red", body_name="blue").json() == ["red", "blue"]


def member_of(db: Db, x_email: Annotated[str, Header()]):
    if not (member := db.exec(select(Member).where(Member.email == x_email)).first()):
        raise HTTPException(401)
    return member


def test_authenticate_shares_its_dependencies_with_the_tool(project, tmp_path):
    app, site = FastAPI(), Site(member_of, store=SqliteStore(tmp_path / "login"))
    app.state.engine = project.engine
    with Session(project.engine) as session:
        session.add_all([Member(email="mina"), Member(email="jun")])
        session.commit()

    @site.tool
    def rename(email: str, caller: Caller, db: Db) -> bool:
        """Rename."""
        caller.user.email = email
        return caller.user in db

    @site.tool(read_only=True)
    def who(caller: Caller) -> str:
        """Who."""
        return caller.user.email

    @site.tool(public=True)
    def knock(caller: Caller, db: Db) -> bool:
        """Knock."""
        return caller.user is None

    @app.post("/ping", summary="Ping")
    def ping(member: Annotated[Member, Depends(member_of)]):
        return member.email

    publish(site, app, ping, headers={"X-Email": "supplied"}, allow=lambda caller: caller.user.email == "min")
    mount(app, site)
    client = TestClient(app)

    def call(tool, user, **input):
        return call_route(client, tool, input, headers={"X-Email": user} if user else {})

    assert [call("rename", user, email="x").status_code for user in ("", "nobody")] == [401, 401]
    assert verdict(call("rename", "mina", email="jun")) == ("failed", "server_error")  # at the commit
    assert call("rename", "mina", email="min").json() is True
    assert project.emails() == ["jun", "min"]
    assert (call("who", "min").json(), call("ping", "min").json()) == ("min", "min")
    assert call("ping", "jun").status_code == 403
    assert [each["name"] for each in client.get("/webmcp/tools").json()["tools"]] == ["knock"]
    assert [call("knock", user).json() for user in ("", "nobody", "min")] == [True, True, False]
    app.dependency_overrides[member_of] = lambda: Member(id=9, email="stand-in")
    assert call("who", "").json() == "stand-in"
    assert project.engine.pool.checkedout() == 0


def test_a_required_header_is_an_argument_or_an_error(project):
    app, site = FastAPI(), Site(current_user)

    @app.get("/version", summary="Version")
    def version(if_match: Annotated[int, Header()], user_agent: Annotated[str, Header()]):
        return if_match

    for headers in None, {"If-Match": "supplied", "Authorization": "argument"}:
        with pytest.raises(ConfigError, match="header"):
            publish(site, app, version, headers=headers)
    publish(site, app, version, headers={"If-Match": "argument"})
    mount(app, site, through=app)
    client = TestClient(app)
    assert call_route(client, "version", {"if_match": 7}, headers=MINA).json() == 7
    for wrong in "a\r\nb: c", "seven":
        assert "if_match: " in call_route(client, "version", {"if_match": wrong}, headers=MINA).text
    assert client.post("/webmcp/form/version", data={"if_match": 7}, headers=MINA).status_code == 200
