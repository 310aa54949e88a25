"""Requests to a second origin, the page's tokens, JSON as text, and what errors show."""

import json
from contextlib import closing

import pytest
from support.chromium import persons_browser
from support.faces import outcome_of
from support.site import Handler, Site, response

import pywebmcp
from pywebmcp.adapters.extension import export
from pywebmcp.adapters.loader import load_adapter

TOKEN = "tok/3n+Secret.99"
FILE = """
version: 1
url: SITE/
origins: [API/]
tools:
  local: {description: d, steps: [http: {url: API/me, token: {local_storage: auth, pick: user.token}}]}
  session: {description: d, steps: [http: {url: API/me, token: {session_storage: t, scheme: Token}}]}
  cookie: {description: d, steps: [http: {url: API/me, token: {cookie: t}, cookies: true}]}
  meta: {description: d, steps: [http: {url: API/me, token: {css: "meta[name=t]", header: X-Key}}]}
  bad: {description: d, steps: [http: {url: API/bad, token: {cookie: t}}]}
  moved: {description: d, steps: [http: API/moved]}
  follow: {description: d, steps: [{http: /next, as: next}, http: "${next.url}"]}
  save:
    description: d
    consequential: false
    parameters: {body: Text, more: {required: false}}
    steps:
      - http:
          method: POST
          url: API/hit/save
          form:
            body: !json [{text: $body, say: "> $body", more: $more, $ref: 1}]
            old: "${body|json}"
  find:
    description: d
    parameters: {title: Text, word: {format: password}}
    steps: [http: {url: /missing, query: {q: $title, w: $word, api_key: abc}}]
  click:
    description: d
    consequential: false
    parameters: {title: Text, password: Text}
    steps: [{click: {label: $title, text: $password}, timeout: 0.1}]
"""
KEEP = f"""localStorage.auth = JSON.stringify({{user: {{token: "{TOKEN}"}}}});
sessionStorage.t = JSON.stringify("{TOKEN}"); document.cookie = "t=" + encodeURIComponent("{TOKEN}")"""


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with closing(Site()) as site, closing(Site()) as api, pytest.MonkeyPatch.context() as patch:
        patch.setattr(Handler, "do_OPTIONS", Handler.do_GET, raising=False)
        cors = {
            "Access_Control_Allow_Origin": site.url,
            "Access_Control_Allow_Headers": "authorization, x-key",
            "Access_Control_Allow_Credentials": "true",
            "Content_Type": "application/json",
        }

        def echo(status):
            def answer(request):
                api.seen = request.headers
                said = {"sent": request.headers["Authorization"] or request.headers["X-Key"]}
                return response(200 if request.method == "OPTIONS" else status, json.dumps(said), **cors)

            return answer

        api.handle("/me", echo(200))
        api.handle("/bad", echo(500))
        api.respond("/hit/save", body="{}", **cors)
        api.respond("/moved", 302, Location=api.other + "/hit/away", **cors)
        site.respond("/next", body=json.dumps({"url": api.other + "/hit/away"}))
        site.page(f'<meta name=t content="{TOKEN}"><button disabled>Save it</button>', KEEP)
        site.page(script="localStorage.clear()", path="/out")
        site.api, site.file = api, tmp_path_factory.mktemp("requests") / "app.yaml"
        site.file.write_text(FILE.replace("SITE", site.url).replace("API", api.url))
        site.log = site.file.with_name("log")
        yield site


@pytest.fixture(scope="module")
def page(app):
    with pywebmcp.launch(adapter=app.file, log=app.log) as browser:
        yield browser.open(app.url)


@pytest.mark.parametrize(
    ("tool", "header", "scheme"),
    [
        ("local", "Authorization", "Bearer "),
        ("session", "Authorization", "Token "),
        ("cookie", "Authorization", "Bearer "),
        ("meta", "X-Key", ""),
    ],
)
def test_a_token_is_sent_and_never_shown(app, page, tool, header, scheme):
    assert page.call(tool).output == {"sent": scheme + "********"}
    assert app.api.seen[header] == scheme + TOKEN
    assert bool(app.api.seen["Cookie"]) == (tool == "cookie")
    assert "Secret" not in app.log.read_text()


def test_an_error_masks_the_token_and_a_missing_one_needs_a_sign_in(app, page):
    error = outcome_of(page.call, "bad").error
    assert f"GET {app.api.url}/bad was answered with HTTP 500" in error
    assert "Secret" not in error
    page.goto(app.url + "/out")
    outcome = outcome_of(page.call, "local")
    page.goto(app.url)
    assert (outcome.status, outcome.reason) == ("refused", "sign_in_required")


def test_nothing_goes_to_an_origin_that_is_not_named(app, page):
    assert "redirect" in outcome_of(page.call, "moved").error
    assert "under `origins`" in outcome_of(page.call, "follow").error
    assert not app.api.hits("away")


@pytest.mark.parametrize("config", ['origins = ["SITE"]', '[[rule]]\norigin = "API"\naction = "deny"'])
def test_the_persons_settings_come_first(app, tmp_path, config):
    (file := tmp_path / "config.toml").write_text(config.replace("SITE", app.url).replace("API", app.api.url))
    before = len(app.api.requests["/me"])
    with pywebmcp.launch(adapter=app.file, config=file) as browser:
        assert "person's settings" in outcome_of(browser.open(app.url).call, "local").error
    assert len(app.api.requests["/me"]) == before


def test_an_exported_extension_reaches_the_origin(app, tmp_path):
    export([load_adapter(app.file)], tmp_path / "out", skip=["click"])
    with (
        persons_browser(f"--load-extension={tmp_path / 'out'}") as endpoint,
        pywebmcp.connect(endpoint) as browser,
    ):
        assert browser.open(app.url).call("local").output == {"sent": "Bearer ********"}


def test_json_as_text(app, page):
    body = 'a "b" \\ $more\n한글'
    page.call("save", {"body": body})
    sent = app.api.requests["/hit/save"][-1]
    assert json.loads(sent["body"][0]) == [{"text": body, "say": f"> {body}", "$ref": 1}]
    assert sent["old"] == ["${body|json}"]


def test_errors_show_values_and_no_secrets(page):
    error = outcome_of(page.call, "find", {"title": "jam", "word": "p@ss w'ord"}).error
    assert "GET /missing?q=jam&w=********&api_key=******** was" in error
    error = outcome_of(page.call, "click", {"title": "Printer jams", "password": "x"}).error
    assert 'label "Printer jams", text "********" matches 0' in error
    error = outcome_of(page.call, "click", {"title": "Save it", "password": "it"}).error
    assert 'label "Save it", text "********" is disabled' in error


@pytest.mark.parametrize(
    ("good", "bad", "said"),
    [
        ("[API/]", "[https://api.example/v1]", "line 4.*not an origin"),
        ("[API/]", '["https://*.example"]', "line 4.*not an origin"),
        ("{cookie: t}", "{cookie: t, css: p}", "line 8.*exactly one"),
        ("text: $body", "text: $bdy", r"\$bdy is neither"),
    ],
)
def test_mistakes(tmp_path, good, bad, said):
    text = FILE.replace(good, bad).replace("SITE", "https://a.example").replace("API", "https://b.example")
    (file := tmp_path / "a.yaml").write_text(text)
    with pytest.raises(pywebmcp.ConfigError, match=said):
        load_adapter(file)
