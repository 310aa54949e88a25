"""`ask`, `eval` and the chat panel with a real model behind llama.cpp. Run this with `scripts/test-model`.

The model is tiny, so these tests check what is sent and received, and never whether its choices are good.
"""

import json
import os
import re
import socket
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect, sync_playwright
from support.chromium import persons_browser
from support.faces import WEBMCP

from pywebmcp import Tool, sync
from pywebmcp.agent import resolve_model
from pywebmcp.agent.models import ContextFull
from pywebmcp.agent.step import step
from pywebmcp.examples.rooms import create_app
from pywebmcp.examples.serving import serve

PATIENCE = 900
CONTEXT = 4096
FIND = "Search for rooms with a capacity of 4."

pytestmark = [pytest.mark.slow, pytest.mark.timeout(2 * PATIENCE)]


@pytest.fixture(scope="module", autouse=True)
def llama_server(tmp_path_factory):
    """Serves the model, and names it in the variables that a user would set."""
    cache, log = Path(os.environ["TEST_APPS_CACHE"]), tmp_path_factory.mktemp("llama") / "server.log"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = {
        "--model": cache / "smollm2/model.gguf",
        "--chat-template-file": Path(__file__).with_name("tools.jinja"),
        "--host": "127.0.0.1",
        "--port": port,
        "--parallel": 1,
        "--ctx-size": CONTEXT,
        "--predict": 64,
        "--temp": 0,
        "--threads": 1,  # on a busy machine, more threads spend each token waiting for one another
        "--threads-batch": os.cpu_count(),
    }
    command = ["nice", "-n", "5", cache / "llama.cpp/bin/llama-server", "--offline", "--no-webui"]
    command += [str(word) for pair in options.items() for word in pair]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        try:
            lines = []
            while "server is listening" not in (line := server.stdout.readline()):
                assert line, "".join(lines)
                lines.append(line)
            with log.open("w") as file:
                copying = subprocess.Popen(["cat"], stdin=server.stdout, stdout=file)
            patch.setenv("WEBMCP_MODEL", "smollm2")
            patch.setenv("WEBMCP_BASE_URL", f"http://127.0.0.1:{port}/v1")
            patch.setenv("WEBMCP_MODEL_TIMEOUT", str(PATIENCE))
            yield log
        finally:
            server.kill()
    copying.wait()


@pytest.fixture(scope="module")
def rooms(llama_server):
    with serve(create_app()) as url:
        yield f"{url}/login?user=mina"


def webmcp(*args):
    done = subprocess.run([*WEBMCP, *args], stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
    print(done.stdout, done.stderr)
    return done


def take(text, tools):
    async def run():
        async with resolve_model() as model:
            return await step(model, [text], tools, settings={"max_tokens": 1})

    return sync.run(run())


def test_ask_runs_a_call_and_sends_its_result_back(rooms):
    done = webmcp("ask", FIND, "--url", rooms, "--no-fallback", "--max-steps", "2", "--json")
    run = json.loads(done.stdout)
    assert run["steps"], "The model made no call, so nothing was tested."
    assert run["steps"][0]["outcome"]["reason"] != "no_such_tool"
    # It read the result, and then either answered or called until the limit.
    assert run["answer"] or len(run["steps"]) == 2


def test_eval_judges_a_new_conversation_and_one_with_earlier_calls(rooms, tmp_path):
    asked = {"role": "user", "type": "message", "content": FIND}
    called = {"role": "model", "type": "functioncall", "name": "search_rooms", "arguments": {"capacity": 4}}
    found = {"role": "user", "type": "functionresponse", "name": "search_rooms", "response": {"rooms": []}}
    cases = [
        {"messages": [asked], "expectedCall": [{"functionName": "search_rooms"}]},
        {"messages": [asked, called, found], "expectedCall": None},
    ]
    (file := tmp_path / "evals.json").write_text(json.dumps(cases))
    done = webmcp("eval", file, "--url", rooms, "--runs", "1", "--junit", report := tmp_path / "report.xml")
    assert "Cases:" in done.stdout
    judged = list(ElementTree.parse(report).iter("testcase"))
    assert [each.find("error") for each in judged] == [None, None]


def test_the_chat_panel_runs_a_call_and_shows_the_reply(rooms):
    with persons_browser(native=True) as endpoint, sync_playwright() as playwright:
        page = playwright.chromium.connect_over_cdp(endpoint).new_context().new_page()
        replies = []
        page.on(
            "response",
            lambda got: got.request.method == "POST" and got.url.endswith("/chat") and replies.append(got),
        )
        page.goto(rooms)
        page.wait_for_function("async () => (await document.modelContext?.getTools())?.length")
        page.get_by_role("button", name="Assistant").click()
        page.get_by_role("textbox", name="Message").fill(FIND)
        page.keyboard.press("Enter")
        while len(replies) < 2:
            page.wait_for_event("response", timeout=PATIENCE * 1000)
            assert all(each.ok for each in replies)
            assert not replies or replies[0].json()["calls"], "The model made no call, so nothing was tested."
        first, second = (each.json() for each in replies[:2])
        print(first, second)
        expect(page.locator("summary").first).to_contain_text(re.compile("Done|Failed|Not run"))
        expect(page.locator("webmcp-chat")).to_contain_text(second["text"])
        assert second["text"] or second["calls"]
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/chat-real-model.png")


def test_the_server_takes_schemas_that_it_cannot_compile_and_a_cut_reply_says_so(llama_server):
    fields = {
        "unanchored": {"type": "string", "pattern": "[a-z]+"},
        "escape": {"type": "string", "pattern": r"^\d{4}$"},
        "long": {"type": "string", "maxLength": 5000},
        "anything": {"type": "array", "items": True},
    }
    turn = take("Say hello.", [Tool("send", "Sends.", "https://a.example", {"properties": fields})])
    assert "cut off" in turn.text
    assert "failed to parse grammar" not in llama_server.read_text()


def test_a_full_context_is_named():
    with pytest.raises(ContextFull, match="larger context"):
        take("room " * 2 * CONTEXT, [])
