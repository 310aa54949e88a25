"""The official conformance suite, against the HTTP server. docs/clients.md says which parts apply."""

import json
import re
import subprocess
from pathlib import Path

import httpx2
import pytest
from starlette.requests import Request
from starlette.responses import StreamingResponse
from support.http_server import http_server, token

from pywebmcp.examples.serving import serve

ROOT = Path(__file__).parents[2]
APPLY = ["server-initialize", "ping", "tools-list", "tools-call-error", "server-sse-multiple-streams"]


def with_token(url):
    """A proxy, since the suite cannot send a token. A foreign Host and any Origin pass through as they are."""

    async def app(scope, receive, send):
        request = Request(scope, receive)
        headers = dict(request.headers) | {"authorization": f"Bearer {token(0)}"}
        if headers["host"] == "{}:{}".format(*scope["server"]):
            del headers["host"]
        async with (
            httpx2.AsyncClient(trust_env=False, verify=False, timeout=None) as http,
            http.stream(request.method, url, headers=headers, content=await request.body()) as reply,
        ):
            await StreamingResponse(reply.aiter_raw(), reply.status_code, reply.headers)(scope, receive, send)

    return app


@pytest.fixture(scope="module")
def checks(tmp_path_factory):
    """The status of each check, by scenario."""
    folder = tmp_path_factory.mktemp("conformance")
    # It needs Node 22 to load as a module. As a bundle with two more globals, it runs on Node 18.
    source = ROOT / "node_modules/@modelcontextprotocol/conformance/dist/index.js"
    bundle = [
        ROOT / "node_modules/.bin/esbuild",
        source,
        "--bundle",
        "--platform=node",
        "--outfile=suite.cjs",
    ]
    bundle.append(
        "--banner:js=globalThis.File ??= require('buffer').File; globalThis.crypto ??= require('crypto');"
    )
    subprocess.run(bundle, cwd=folder, check=True, capture_output=True)
    with http_server("--isolated", callers=1) as server, serve(with_token(server.url)) as proxy:
        suite = ["node", "suite.cjs", "server", "--url", f"{proxy}/mcp", "--suite", "all", "-o", "results"]
        done = subprocess.run(suite, cwd=folder, capture_output=True, text=True, timeout=90)
    found = {
        re.fullmatch(r"server-(.+?)-\d{4}-\d\d-\d\dT.*", file.parent.name)[1]: {
            check["id"]: check["status"] for check in json.loads(file.read_text())
        }
        for file in folder.glob("results/*/checks.json")
    }
    assert found, done.stderr[-2000:]
    return found


def test_the_scenarios_that_apply_pass_and_the_docs_account_for_the_rest(checks):
    for scenario in APPLY:
        assert set(checks[scenario].values()) == {"SUCCESS"}, scenario
    assert checks["dns-rebinding-protection"]["localhost-host-rebinding-rejected"] == "SUCCESS"
    manual = (ROOT / "docs/clients.md").read_text(encoding="utf-8")
    assert [scenario for scenario in checks if f"`{scenario}`" not in manual] == [], checks
