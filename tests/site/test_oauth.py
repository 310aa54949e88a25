"""OAuth discovery for server MCP, with the official client and a provider made with Authlib."""

import asyncio
import runpy
from pathlib import Path

import httpx2
import pytest
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client
from starlette.applications import Starlette
from starlette.testclient import TestClient

from pywebmcp import ConfigError
from pywebmcp.site import Caller, Site
from pywebmcp.site.starlette import mount

provider = runpy.run_path(str(Path(__file__).with_name("apps") / "provider.py"))["provider"]
WELL_KNOWN = "/.well-known/oauth-protected-resource/webmcp/mcp"
UNDER_PREFIX = "/webmcp/oauth-protected-resource"
ISSUER = "https://id.example/realms/staff"


def nobody(token):
    return None


async def sign_in_and_call(url, tool):
    async with asyncio.TaskGroup() as tasks, httpx2.AsyncClient(trust_env=False, verify=False) as browser:

        async def open_url(address):
            tasks.create_task(browser.get(address, follow_redirects=True))

        async with (
            httpx2.AsyncClient(auth=BrowserAuth("Tests", open_url=open_url), trust_env=False) as http,
            Client(streamable_http_client(url, http_client=http)) as client,
        ):
            return (await client.call_tool(tool)).structured_content


def test_a_client_that_knows_only_the_address_signs_in(web):
    def verify(token):
        claims = identity.tokens.get(token)
        return claims and claims["aud"] == resource and claims["sub"]

    with provider("mina") as identity:
        site = Site(verify_token=verify, authorization_servers=[identity.issuer], scopes=["rooms"])

        @site.tool(read_only=True)
        def whoami(caller: Caller) -> str:
            """Say who is calling."""
            return caller.user

        resource = web.serve(site, root="/office").url + "/webmcp/mcp"
        assert asyncio.run(sign_in_and_call(resource, "whoami")) == {"result": "mina"}
        assert list(identity.tokens.values()) == [{"sub": "mina", "aud": resource, "scope": "rooms"}]


def test_the_metadata_and_the_challenge(web):
    app = web.serve(Site(verify_token=nobody, authorization_servers=ISSUER))
    for path in WELL_KNOWN, UNDER_PREFIX:
        assert app.request("GET", path).json() == {
            "resource": f"{app.url}/webmcp/mcp",
            "authorization_servers": [ISSUER],
            "bearer_methods_supported": ["header"],
        }
    refusal = app.request("POST", "/webmcp/mcp", headers={"Authorization": "Bearer old"}, json={})
    assert refusal.headers["www-authenticate"] == (
        f'Bearer realm="mcp", error="invalid_token", resource_metadata="{app.url}{UNDER_PREFIX}"'
    )


def test_there_is_no_metadata_without_a_provider(web):
    app = web.serve(Site(verify_token=nobody))
    assert [app.request("GET", path).status_code for path in (WELL_KNOWN, UNDER_PREFIX)] == [404, 404]


def test_behind_a_proxy_that_ends_tls_and_takes_a_prefix_off():
    mount(app := Starlette(), Site(verify_token=nobody, authorization_servers=ISSUER))
    found = TestClient(app, base_url="http://rooms.example", root_path="/api").get(UNDER_PREFIX).json()
    assert found["resource"] == "https://rooms.example/api/webmcp/mcp"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"authorization_servers": ISSUER, "verify_token": None}, "verify_token"),
        ({"authorization_servers": "id.example"}, "not an issuer"),
        ({"authorization_servers": "http://id.example"}, "not an issuer"),
        ({"authorization_servers": f"{ISSUER}/.well-known/openid-configuration"}, "not an issuer"),
        ({"authorization_servers": ISSUER, "scopes": ['a"b']}, "not an OAuth scope"),
        ({"scopes": "rooms"}, "authorization_servers"),
    ],
)
def test_mistakes_are_found_at_start_up(options, words):
    with pytest.raises(ConfigError, match=words):
        Site(**{"verify_token": nobody} | options)
