"""The chat endpoint's streamed answer, on each framework. Only the model is fake."""

import json
from contextlib import contextmanager

import pytest
from fastapi import Depends, FastAPI
from httpx2 import Client
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel
from starlette.middleware.gzip import GZipMiddleware
from support.model import CONTEXT_FULL, Writing, call, cut_off

from pywebmcp.agent.chat import add_chat
from pywebmcp.examples.serving import serve
from pywebmcp.site import Site, SqliteStore
from pywebmcp.site.starlette import mount

ASKED = {"messages": [{"role": "user", "text": "Hi"}], "tools": [{"name": "t"}]}
ONE_FRAMEWORK = pytest.mark.parametrize("web", ["starlette"], indirect=True)


@pytest.fixture
def site(tmp_path):
    return Site(lambda request: "mina", store=SqliteStore(tmp_path / "keys"))


@contextmanager
def events(url):
    with (
        Client(trust_env=False, timeout=30, headers={"Accept": "text/event-stream"}) as client,
        client.stream("POST", f"{url}/webmcp/chat", json=ASKED) as response,
    ):
        lines = response.iter_lines()
        yield (json.loads(line[5:]) for line in lines if line.startswith("data:"))


def last_event(url):
    with events(url) as stream:
        return [*stream][-1]


def text_comes_early_and_leaving_ends_the_request(url, model):
    model.script(whole := Writing("한라"), left := Writing("Cedar"))
    with events(url) as stream:
        assert next(stream) == {"delta": "한라"}
        whole.write("실\n")
        assert next(stream) == {"delta": "실\n"}
        whole.end()
        assert [(each["text"], each["calls"]) for each in stream] == [("한라실\n", [])]
    with events(url) as stream:
        assert next(stream) == {"delta": "Cedar"}
    left.await_hang_up()


def test_on_each_framework(web, site, model):
    add_chat(site, model.name, base_url=model.url)
    app = web.serve(site, middleware=["django.middleware.gzip.GZipMiddleware"])
    text_comes_early_and_leaving_ends_the_request(app.url, model)


def test_behind_a_dependency_of_the_whole_app_and_compression(site, model):
    def session():
        yield

    app = FastAPI(dependencies=[Depends(session)])
    app.add_middleware(GZipMiddleware, minimum_size=1)
    add_chat(site, model.name, base_url=model.url)
    mount(app, site)
    with serve(app) as url:
        text_comes_early_and_leaving_ends_the_request(url, model)


@pytest.mark.slow
def test_leaving_before_the_first_word_ends_the_request(web, site, model):
    add_chat(site, model.name, base_url=model.url)
    model.script(silent := Writing())
    with events(web.serve(site).url):
        silent.await_request()
    silent.await_hang_up()


@ONE_FRAMEWORK
def test_how_a_stream_ends(web, site, model):
    add_chat(site, model.name, base_url=model.url)
    url, failing = web.serve(site).url, Writing("Cedar")
    failing.fail()
    loose = [{"id": id, "function": {"name": "t", "arguments": {"n": 1}}} for id in (None, "a", "a")]
    model.script(failing, CONTEXT_FULL, cut_off("Cedar is"), loose, cut_off(call("t", n=1)))
    failed, full, cut, repaired, cut_call = (last_event(url) for _ in range(5))
    assert [each["_meta"]["pywebmcp/reason"] for each in (failed, full)] == ["model_error", "too_large"]
    assert "Scripted" not in json.dumps(failed)
    assert (cut["text"], cut["cut"]) == ("Cedar is", True)
    assert [*{each["id"]: each["input"] for each in repaired["calls"]}.values()] == [{"n": 1}] * 3
    assert cut_call["calls"][0]["result"]["status"] == "refused"


@ONE_FRAMEWORK
@pytest.mark.parametrize("kind", ["server", "function"])
def test_a_model_that_cannot_stream_still_answers(web, site, model, kind, monkeypatch):
    monkeypatch.setattr(model, "streams", False)
    model.script(default="Hello")
    if kind == "server":
        add_chat(site, model.name, base_url=model.url)
    else:
        add_chat(site, lambda: FunctionModel(lambda messages, info: ModelResponse([TextPart("Hello")])))
    assert last_event(web.serve(site).url)["text"] == "Hello"


@ONE_FRAMEWORK
@pytest.mark.parametrize(("stream", "accept"), [(True, "*/*"), (False, "text/event-stream")])
def test_the_answer_is_json_unless_both_sides_want_events(web, site, model, stream, accept):
    add_chat(site, model.name, base_url=model.url, stream=stream)
    model.script("Hello")
    answer = web.serve(site).request("POST", "/webmcp/chat", headers={"Accept": accept}, json=ASKED).json()
    assert answer == {"text": "Hello", "calls": [], "owner": answer["owner"]}
    [request] = model.requests
    assert not request.get("stream") and "as plain text" in request["messages"][0]["content"]
