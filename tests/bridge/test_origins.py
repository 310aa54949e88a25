import pytest
from support.faces import outcome_of
from support.site import Site

import pywebmcp


@pytest.fixture(scope="module")
def home():
    home = Site()
    yield home
    home.close()


@pytest.fixture(scope="module")
def fenced(private_home, home):
    """May open only `home`, under either of its names."""
    (config := private_home / "origins.toml").write_text(f'origins = ["{home.url}", "{home.other}"]')
    with pywebmcp.launch(config=config, confirm=lambda request: True) as browser:
        yield browser


@pytest.fixture
def outside(fenced, site):
    yield site.tools('tool("outside")')
    for page in fenced.pages:
        page.close()
    assert not site.requests


def test_opening_and_redirects(fenced, home, site, outside):
    home.respond("/hop", 302, Location=outside)
    for url in (
        outside,
        f"{home.url}@{outside[7:]}",
        home.respond("/away", 302, Location=f"{home.other}/hop"),
    ):
        with pytest.raises(pywebmcp.PageError) as caught:
            fenced.open(url)
        assert (caught.value.reason, str(caught.value).split()[0]) == ("origin_not_allowed", site.url)
    home.tools('tool("inside")')
    assert fenced.open(home.respond("/stay", 302, Location=home.other)).call("inside").output == "inside"


@pytest.mark.parametrize(
    "leave",
    [
        "location = OUT",
        "location = '/hop'",
        "open(OUT)",
        "open('/hop')",
        "open(OUT, '_blank', 'noopener')",
        "document.links[0].click()",
        "document.forms[0].submit()",
        "document.forms[0].target = '_blank'; document.forms[0].submit()",
    ],
)
def test_a_script_cannot_leave(fenced, home, site, outside, leave):
    home.respond("/hop", 307, Location=outside)
    html = f"<a href={outside} target=_blank>Out</a><form method=post action={outside}></form>"
    page = fenced.open(home.page(html, f'const OUT = "{outside}"; tool("leave", () => {{ {leave} }})'))
    outcome = outcome_of(page.call, "leave")
    assert "not among" in str(outcome.as_json()), outcome
    assert [tool.name for tool in page.tools()] == ["leave"]


def test_a_blank_popup_cannot_be_sent_away(fenced, home, outside):
    script = f'let popup; tool("open", () => {{ popup = open() }}); tool("send", () => {{ popup.location = "{outside}" }})'
    page = fenced.open(home.tools(script))
    page.call("open")
    page.call("send")
    assert fenced.pages[-1].tools().diagnosis.code == "blank"


@pytest.mark.parametrize("redirected", [False, True])
def test_a_form_cannot_leave(fenced, home, outside, redirected):
    action = home.respond(f"/post/{redirected}", 303, Location=outside) if redirected else outside
    form = f"<form toolname=send tooldescription=Send toolautosubmit method=post action={action}><button>Go</button></form>"
    outcome = outcome_of(fenced.open(home.page(form)).call, "send")
    assert "not among" in outcome.error
    assert len(home.requests[f"/post/{redirected}"]) == redirected
    assert outcome.status != "refused" or not redirected


def test_frames_stay_empty_at_any_depth(fenced, home, site, outside):
    frames = f"<iframe allow=tools src={outside}></iframe><iframe allow=tools src={site.other}></iframe>"
    frames += f"<object data={outside}></object>"
    home.page(frames, 'tool("inner")', "/inner")
    page = fenced.open(
        home.page(f"{frames}<iframe allow=tools src={home.other}/inner></iframe>", 'tool("top")')
    )
    assert page.call("inner").output == "inner"
    assert [tool.name for tool in page.tools()] == ["top", "inner"]


def test_loading_ahead_cannot_leave(fenced, home, outside):
    ahead = f'[{{"urls": ["{outside}"]}}]'
    rules = f'<script type=speculationrules>{{"prefetch": {ahead}, "prerender": {ahead}}}</script>'
    page = fenced.open(home.page(rules, f'tool("leave", () => {{ location = "{outside}" }})'))
    outcome_of(page.call, "leave")
    assert page.url == f"{home.url}/"


@pytest.mark.parametrize(
    "url",
    [
        "file://{file}",
        " FILE:{file}",
        "{file}",
        "chrome://version",
        "about:version",
        "javascript:hit('ran')",
        "java\nscript:hit('ran')",
        "data:text/html,hello",
        "view-source:{site}",
        "blob:{site}/1",
    ],
)
def test_only_web_pages_open(browser, site, tmp_path, url):
    (file := tmp_path / "page.html").write_text("private")
    page = browser.open(site.tools('tool("a")'))
    for go in (browser.open, page.goto):
        with pytest.raises(pywebmcp.PageError) as caught:
            go(url.format(file=file, site=site.url))
        assert caught.value.reason == "url_not_allowed"
    assert (page.call("a").output, len(site.requests["/"]), site.hits("ran")) == ("a", 1, 0)


def test_a_redirect_to_a_file_is_not_followed(browser, site, tmp_path):
    (file := tmp_path / "page.html").write_text("private")
    with pytest.raises(pywebmcp.PageError, match="UNSAFE_REDIRECT"):
        browser.open(site.respond("/", 302, Location=file.as_uri()))
