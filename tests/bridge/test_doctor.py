import asyncio
import base64
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.browsers import stub, wrapper
from support.faces import CliFace, McpFace, mcp_client, webmcp

from pywebmcp import aio
from pywebmcp.bridge.doctor import examine_page

GOOD = 'tool("search")'
OLD = "navigator.modelContext?.provideContext?.({tools: []})"


def token(origin, days=30, **more):
    claim = {"origin": origin, "feature": "WebMCP", "expiry": int(time.time()) + days * 86400} | more
    payload = json.dumps(claim).encode()
    return base64.b64encode(b"\3" + bytes(64) + len(payload).to_bytes(4, "big") + payload).decode()


def meta(token):
    return f'<meta http-equiv="origin-trial" content="{token}">'


def empty_pages(site):
    """URLs with no tools, and the code that explains each."""
    site.respond("/old.js", body=OLD, Content_Type="text/javascript")
    site.tools(GOOD, "/frame")
    login = site.page("<h1>Sign in</h1><input type=password>", path="/login")
    article = '<script type="application/json">"navigator.modelContext"</script>'
    return {
        site.page("Hello", path="/plain"): "no_tools",
        site.respond("/article", body=article): "no_tools",
        site.tools(GOOD, "/insecure").replace("127.0.0.1", "rooms.test"): "insecure_context",
        site.page(script=GOOD, path="/policy", Permissions_Policy="tools=()"): "permissions_policy",
        site.page(script=GOOD, path="/cluster", Origin_Agent_Cluster="?0").replace("127.0.0.1", "a.localhost"): "origin_agent_cluster",
        site.page(f"<iframe src={site.other}/frame></iframe>", path="/framed"): "frame_not_allowed",
        site.respond("/inline", body=f"<script>{OLD}</script>"): "removed_api",
        site.respond("/external", body="<script src=/old.js></script>"): "removed_api",
        site.respond("/module", body="<script type=module>import '/old.js'</script>"): "removed_api",
        site.tools("document.modelContext.provideContext({})", "/thrown"): "removed_api",
        site.tools('tool("two words")', "/name"): "registration_failed",
        site.tools(f"missing(); {GOOD}", "/error"): "script_error",
        site.tools(f"{GOOD} }}", "/syntax"): "script_error",
        site.page("<form toolname=a></form>", path="/undescribed"): "form_incomplete",
        site.page("<form tooldescription=a></form>", path="/unnamed"): "form_incomplete",
        site.respond("/private", 302, Location=login): "sign_in_required",
        site.page("Who are you?", path="/401", status=401): "sign_in_required",
        site.respond("/bare401", 401): "sign_in_required",
        site.page("Oops", path="/500", status=500): "http_error",
        site.respond("/bare404", 404): "http_error",
        site.tools('tool("a", () => 1, {annotations: {debugging: true}})', "/debug"): "debugging_only",
        site.page(meta(token(site.url, -1)), path="/expired"): "trial_expired",
        site.page(path="/foreign", Origin_Trial=token("https://rooms.example:443")): "trial_wrong_origin",
    }  # fmt: skip


@pytest.fixture
def mapped(tmp_path):
    """A browser to which `rooms.test` is an ordinary host name."""
    return wrapper(tmp_path / "browser", "--host-resolver-rules=MAP rooms.test 127.0.0.1")


def all_at_once(executable, urls, look):
    async def run():
        async with aio.launch(browser=executable) as browser:
            return dict(zip(urls, await asyncio.gather(*(look(browser, url) for url in urls)), strict=True))

    return asyncio.run(run())


async def broken_links(browser, url):
    return [link.code for link in await examine_page(browser, url) if not link.ok]


def test_each_cause_is_told_apart(site, mapped):
    pages = empty_pages(site)
    assert all_at_once(mapped, pages, broken_links) == {url: [code] for url, code in pages.items()}


def test_a_page_with_tools_gets_only_real_faults(site, mapped):
    valid, expired = token(site.url), token(site.url, -1)
    noise = f"<iframe src={site.other}/ad></iframe><form><input type=password></form><script>ads()</script>"
    pages = {
        site.page(noise, f"{GOOD}; {OLD}", "/noisy"): [],
        site.page(meta(expired) + meta("junk"), GOOD, "/renewed", Origin_Trial=f"junk, {valid}"): [],
        site.page(meta(token(site.url, -1, feature="Other")), GOOD, "/other"): [],
        site.page("<h1>Sign in</h1><form toolname=a tooldescription=''><input type=password name=p></form>", path="/login"): [],
        site.page(script=GOOD, path="/expired", Origin_Trial=expired): ["trial_expired"],
        site.page(meta(token(site.other)), GOOD, "/foreign"): ["trial_wrong_origin"],
        site.page("<form toolname=a></form>", f"{GOOD}; {GOOD}", "/both"): ["registration_failed", "form_incomplete"],
    }  # fmt: skip
    assert all_at_once(mapped, pages, broken_links) == pages


def test_every_face_gives_the_same_explanation(browser, site):
    urls = [url for url, code in empty_pages(site).items() if code == "permissions_policy"]

    def through(face):
        face.open(urls[0])
        return face.why_empty()

    def through_mcp():
        with mcp_client() as client:
            return through(McpFace(client))

    with ThreadPoolExecutor() as pool:
        doctor = pool.submit(webmcp, "doctor", urls[0])
        others = [pool.submit(through, CliFace()), pool.submit(through_mcp)]
        diagnosis = browser.open(urls[0]).tools().diagnosis
    assert [diagnosis.code, *(each.result() for each in others)] == ["permissions_policy"] * 3
    assert doctor.result().returncode == 1
    assert doctor.result().stdout.endswith(f"FAIL WebMCP: {diagnosis.cause}\n     {diagnosis.remedy}\n")


def chain(*args):
    done = webmcp("doctor", "--json", *args)
    return done.returncode, [link["code"] or link["name"] for link in json.loads(done.stdout)]


def test_the_command_stops_at_the_broken_link(site, tmp_path):
    drop_flag = 'for flag; do shift; case $flag in *=WebMCP) ;; *) set -- "$@" "$flag" ;; esac; done'
    off, good, start = wrapper(tmp_path / "off", before=drop_flag), site.tools(GOOD), ["browser", "version"]
    expected = {
        (good,): (0, [*start, "page", "WebMCP", "tools"]),
        ("--browser", str(tmp_path / "absent")): (6, ["no_browser"]),
        ("--browser", stub(tmp_path / "old", 120)): (6, ["browser", "no_browser"]),
        ("--browser", off): (0, [*start, "polyfilled"]),
        ("--browser", off, good): (0, [*start, "page", "polyfilled", "tools"]),
        (site.respond("/down", None),): (6, [*start, "unreachable"]),
    }
    with ThreadPoolExecutor(3) as pool:
        assert dict(zip(expected, pool.map(lambda args: chain(*args), expected), strict=True)) == expected
