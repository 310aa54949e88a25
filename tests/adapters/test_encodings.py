"""Adapters on an EUC-KR site. What the server decodes is the judge."""

from functools import partial
from urllib.parse import parse_qs

import pytest
from support.faces import outcome_of
from support.site import response

import pywebmcp

WORDS = "녹차 a&b+%"
STEPS = {
    "query": "{http: {url: 'rows?kept=%C7%A5&typed=표&q=old', query: {q: $q}}}",
    "url": "{http: 'rows?kept=%C7%A5&typed=표&q=$q'}",
    "navigate": "{navigate: 'rows?kept=%C7%A5&typed=표&q=$q#$q'}",
    "form": "{http: {url: rows, method: POST, form: {kept: 표, typed: 표, q: $q}}, writes: false}",
    "link": "{extract: {css: '#raw', attribute: href}, as: to}, {http: {url: $to, query: {q: $q}}}",
    "part": "{extract: {css: '#raw', attribute: HREF, pattern: 'kept=([^&]+)'}, as: k},"
    " {http: 'rows?kept=$k&typed=$k&q=$q'}",
    "api": "{http: {url: 'api?q=$q', pick: q}}",
    "whole_api": "{http: 'api?q=$q'}",
    "chosen": "{navigate: 'api?q=$q', encoding: utf-8}",
}
TOOL = "  %s: {description: d, %s, parameters: {q: Words}, steps: [%s]}\n"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    tools = [TOOL % (name, "read_only: true", steps) for name, steps in STEPS.items()]
    tools.append(TOOL % ("may_write", "consequential: false", STEPS["api"]))
    path = tmp_path_factory.mktemp("encodings") / "tea.yaml"
    path.write_text("version: 1\nmatch: 'http://127.0.0.1:*/*'\ntools:\n" + "".join(tools), "utf-8")
    with pywebmcp.launch(adapter=path) as browser:
        yield browser


@pytest.fixture
def page(browser, site):
    html = "<a id=raw href='rows?kept=%C7%A5&typed=표'>표</a>".encode("euc-kr")
    site.routes["/"] = site.routes["/rows"] = 200, {"Content-Type": "text/html; charset=euc-kr"}, html
    site.handle(
        "/api", lambda r: response(body=f'{{"q": "{r.data["q"][0]}"}}', Content_Type="application/json")
    )
    page = browser.open(site.url)
    yield page
    page.close()


@pytest.fixture
def legacy(monkeypatch):
    monkeypatch.setattr("support.site.parse_qs", partial(parse_qs, encoding="euc-kr"))


@pytest.mark.parametrize("tool", ["query", "url", "navigate", "form", "link", "part"])
def test_text_is_sent_in_the_pages_encoding(page, site, legacy, tool):
    page.call(tool, {"q": WORDS})
    assert site.requests["/rows"] == [{"kept": ["표"], "typed": ["표"], "q": [WORDS]}]


def test_a_character_that_the_encoding_lacks_is_not_sent(page, site):
    outcome = outcome_of(page.call, "query", {"q": "🍵"})
    assert (outcome.status, "euc-kr" in outcome.error, site.requests["/rows"]) == ("refused", True, [])


def test_a_json_api_gets_utf8(page, site):
    assert page.call("api", {"q": WORDS}).output == WORDS
    assert len(site.requests["/api"]) == 1
    assert page.call("whole_api", {"q": WORDS}).output == {"q": WORDS}
    page.call("chosen", {"q": "🍵"})
    assert site.requests["/api"][-1] == {"q": ["🍵"]}


def test_a_json_api_that_answers_in_the_pages_encoding_gets_that(page, site, legacy):
    headers = {"Content-Type": "application/json; charset=euc-kr"}
    site.handle("/api", lambda r: (200, headers, f'{{"q": "{r.data["q"][0]}"}}'.encode("euc-kr", "replace")))
    assert "`encoding: euc-kr`" in outcome_of(page.call, "may_write", {"q": WORDS}).error
    assert len(site.requests["/api"]) == 1
    assert page.call("api", {"q": WORDS}).output == WORDS
