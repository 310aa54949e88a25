"""The log knows `--yes` by the identity of `approve_all`, so no face may wrap that function."""

import json
import tempfile

import pytest
from support.faces import mcp_client, webmcp
from support.http_server import http_server, token


def one_shot(url, *options):
    webmcp("call", "pay", "--url", url, "--yes", *options)


def background(url, *options):
    try:
        webmcp("open", url, "--headless", *options)
        webmcp("call", "pay", "--yes")
    finally:
        webmcp("close")


def stdio(url, *options):
    with mcp_client(url, "--yes", *options) as mcp:
        mcp.call("pay")


def http(url, *options):
    with http_server(url, "--yes", *options, callers=1) as server, server.client(token(0)) as mcp:
        mcp.call("pay")


@pytest.mark.parametrize("face", [one_shot, background, stdio, http])
def test_the_log_names_the_option(face, site, tmp_path, monkeypatch):
    url = site.tools('tool("pay", () => "paid", {annotations: {consequentialHint: true}})')
    with tempfile.TemporaryDirectory(dir="/tmp") as runtime:  # pytest's paths are too long for a socket
        monkeypatch.setenv("XDG_RUNTIME_DIR", runtime)
        face(url, "--isolated", "--log", str(tmp_path / "log"))
    lines = map(json.loads, (tmp_path / "log").read_text().splitlines())
    assert [line["by"] for line in lines if "by" in line] == ["yes"]
