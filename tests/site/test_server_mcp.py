"""The server MCP endpoint, with the official client, on every framework."""

import asyncio
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated
from uuid import uuid4

import flask
import pytest
from mcp.shared.exceptions import MCPError
from pydantic import BaseModel, Field
from support.faces import ERAS
from support.site_mcp import agent, status

from pywebmcp.site import Caller, Site, ToolError

LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


class Room(BaseModel):
    name: str


def verify(token):
    if token == "broken":
        raise RuntimeError("secret")
    return {"mina-token": "mina", "jun-token": "jun"}.get(token)


@pytest.fixture(scope="module")
def app(module_web):
    site = Site(authenticate=module_web.authenticate, verify_token=verify)
    booked, meeting = [], threading.Barrier(2)

    @site.tool(read_only=True, pages="/rooms")
    def rooms(capacity: Annotated[int, Field(ge=1)]) -> list[Room]:
        """List rooms."""
        return [Room(name="한라실")]

    @site.tool(consequential=True, allow=lambda caller: caller.user == "jun")
    async def book(name: str) -> Room:
        """Book a room."""
        await asyncio.sleep(0)
        if name == "taken":
            raise ToolError("That room is taken.")
        if name == "crash":
            raise RuntimeError("secret")
        booked.append(name)
        return Room(name=name)

    @site.tool(read_only=True, public=True)
    def whoami(caller: Caller):
        """Say who is calling."""
        with pytest.raises(RuntimeError):  # Django's ORM refuses to run beside a loop
            asyncio.get_running_loop()
        request = flask.request if module_web.name == "flask" else caller.request
        return {"user": caller.user, "via": caller.via, "team": request.headers["x-team"]}

    @site.tool(read_only=True)
    def meet(caller: Caller) -> str:
        """Wait for a second caller."""
        meeting.wait(20)
        return caller.user

    app = module_web.serve(site, root="/office")
    app.booked = booked
    return app


@pytest.mark.parametrize("era", ERAS)
def test_tools_results_and_errors(app, era):
    with agent(app.url, "jun-token", era) as jun:
        assert (jun.client.protocol_version == "2026-07-28") == (era != "legacy")
        tools = jun.list_tools()
        hints = {
            name: (t.annotations.read_only_hint, t.annotations.destructive_hint) for name, t in tools.items()
        }
        assert (hints["rooms"], hints["book"]) == ((True, False), (False, True))
        assert tools["rooms"].output_schema["properties"]["result"]["type"] == "array"
        assert tools["book"].output_schema["required"] == ["name"]

        found = jun.raw("rooms", capacity=4, wait_for_previous=True)  # as Gemini CLI sends it
        assert found.structured_content == {"result": [{"name": "한라실"}]}
        assert found.content[0].text == '[{"name":"한라실"}]'

        key = uuid4().hex
        for _ in range(2):
            assert jun.raw("book", name=key, idempotency_key=key).structured_content == {"name": key}
        assert app.booked.count(key) == 1

        for tool, input, expected, words in [
            ("rooms", {"capacity": "4"}, ("refused", "invalid_input"), "capacity"),
            ("book", {"name": "taken"}, ("failed", "tool_error"), "That room is taken."),
            ("book", {"name": "crash"}, ("failed", "server_error"), "internal error"),
        ]:
            result = jun.raw(tool, **input)
            assert result.is_error and status(result) == expected
            assert words in result.content[0].text and "secret" not in result.content[0].text

        with pytest.raises(MCPError, match="Unknown tool: nothing") as unknown:
            jun.raw("nothing")
        assert unknown.value.code == -32602


@pytest.mark.parametrize("era", ERAS)
def test_the_token_names_the_caller_whatever_the_cookie_says(app, era):
    with agent(app.url, "mina-token", era, {"Cookie": "user=jun", "X-Team": "blue"}) as mina:
        assert set(mina.list_tools()) == {"rooms", "whoami", "meet"}
        assert mina.raw("whoami").structured_content == {
            "user": "mina",
            "via": "server_agent",
            "team": "blue",
        }
        assert status(mina.raw("book", name="hers")) == ("refused", "forbidden")
    assert "hers" not in app.booked


def test_calls_run_side_by_side(app):
    def meet(user):
        with agent(app.url, f"{user}-token") as client:
            return client.raw("meet").structured_content["result"]

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(meet, ["mina", "jun"])) == ["mina", "jun"]


def test_the_door(app):
    def post(user=None, method="POST", body=None, **headers):
        headers = {
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
        } | headers
        content = {"json": LIST} if body is None else {"content": body}
        return app.request(method, "/webmcp/mcp", user, headers, **content)

    token = {"Authorization": "bearer mina-token"}
    listed = post(**token)
    assert (listed.status_code, listed.headers["cache-control"]) == (200, "no-store")
    assert "mcp-session-id" not in listed.headers

    for refusal, challenge in [
        (post("mina"), 'Bearer realm="mcp"'),
        (post(Authorization="Basic mina-token"), 'Bearer realm="mcp"'),
        (post("mina", Authorization="Bearer old"), 'Bearer realm="mcp", error="invalid_token"'),
    ]:
        assert (refusal.status_code, refusal.headers["www-authenticate"]) == (401, challenge)
    broken = post(Authorization="Bearer broken")
    assert broken.status_code == 500 and "secret" not in broken.text

    assert post(Origin=app.origin, **token).status_code == 200
    for origin in ("https://other.example", "http://127.0.0.1:1", "null"):
        assert post(Origin=origin, **token).status_code == 403
    assert post(method="GET", body=b"", **token).status_code == 405
    assert post(body=b"{", **token).json()["error"]["code"] == -32700
    assert post(body=b"[" * 50_000, **token).status_code == 400


def test_it_is_off_without_a_verifier(web):
    app = web.serve(Site(authenticate=web.authenticate))

    assert (
        app.request("POST", "/webmcp/mcp", "mina", {"Authorization": "Bearer x"}, json=LIST).status_code
        == 404
    )


def test_the_mcp_sdk_is_not_loaded_before_it_is_used():
    code = "import sys, pywebmcp.site.starlette; sys.exit('mcp' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
