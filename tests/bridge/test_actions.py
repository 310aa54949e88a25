"""Reading and acting where no tool fits. The site's counters judge what was really sent."""

import base64
import json
import re
import tempfile

import pytest
from support.chromium import persons_browser
from support.faces import outcome_of, webmcp
from support.site import Site

import pywebmcp

SECRET = "hunter 2&한"
FORM = """<form id=f toolname=%s tooldescription=Pays action=/sent method=post %s>
<input name=amount aria-label=Amount value=5>
<select name=how aria-label=Bare onchange="form.submit()"><option>a<option>b</select>
<select name=when aria-label=Late onchange="setTimeout(() => form.requestSubmit(), 100)"><option>a<option>b</select>
<button id=go><span onclick="">Inner</span></button></form>
<label for=go onclick="">Label</label><button form=f>Outside</button>"""
WAYS = [
    ("click", "Inner", None),
    ("click", 'clickable "Label', None),
    ("click", "Outside", None),
    ("press", "Amount", "Enter"),
    ("press", "Outside", "Space"),
    ("select", "Bare", "b"),
    ("select", "Late", "b"),
]


def ref(page, words):
    return re.findall(r"\[(\w+)\]", page.read(words).output)[-1]


def act(page, action, words, text=None, **options):
    return outcome_of(page.act, action, ref(page, words), text, **options)


@pytest.fixture(scope="module")
def home():
    home = Site()
    home.page("<h1>Thanks</h1>", path="/sent")
    yield home
    home.close()


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("fallback") / "log.jsonl"


@pytest.fixture(scope="module")
def ruled(home, log):
    """Has nobody to ask. It may open only `home`, and must ask under that site's other name."""
    rule = '[[rule]]\naction = "%s"\norigin = "%s"\ntool = "%s"\n'
    rules = [("deny", home.url, "banned"), ("ask", home.url, "asked"), ("ask", home.other, "*")]
    config = log.with_name("config.toml")
    config.write_text(f'origins = ["{home.url}", "{home.other}"]\n' + "".join(rule % each for each in rules))
    with pywebmcp.launch(config=config, log=log) as browser:
        yield browser


def test_controls_get_real_input_and_the_answer_is_what_changed(browser, site):
    html = """<h1>Order</h1><p hidden>Unseen</p><label>Name <input value=old onkeyup="out.textContent=value"></label>
    <label><input type=checkbox> Gift</label><select aria-label=Size><option>S<option value=l>Large</select>
    <input type=date aria-label=Day><div style="height:3000px"></div><p id=out>Empty</p>
    <button onclick="out.textContent = event.isTrusted; this.remove()">Once</button>"""
    page = browser.open(site.page(html))
    first = page.read().output
    assert 'h1 "Order"' in first and "Unseen" not in first and page.read().output == first
    name, once = ref(page, "Name"), ref(page, "Once")
    assert page.act("type", name, "김 a").output == f'+ [{name}] textbox "Name" = 김 a\n+ 김 a\n- Empty'
    assert "checked" in act(page, "click", "Gift").output
    assert "*Large" in act(page, "select", "Size", "Large").output
    assert "= 2027-01-31" in act(page, "type", "Day", "2027-01-31").output
    assert act(page, "type", "Day", "tomorrow").reason == "invalid_input"
    assert "+ true" in page.act("click", once).output
    assert outcome_of(page.act, "click", once).reason == "stale_ref"
    page.goto(site.url)
    page.read()
    assert outcome_of(page.act, "click", name).reason == "stale_ref"


def test_a_field_named_like_a_member_of_its_form_hides_nothing(browser, site):
    page = browser.open(site.page("<form><input name=childNodes><input name=localName></form>"))
    assert re.findall(r'form|"\w+"', page.read().output) == ["form", '"childNodes"', '"localName"']


def test_values_keep_their_column_and_an_old_price_is_marked(browser, site):
    html = "<table><tr><th>Paid<th>Owed<tr><td><td>5<tr><td>7<td></table><s>$10</s> $8"
    rows = [' row "Paid | Owed"', ' row "| 5"', ' row "7"']
    assert browser.open(site.page(html)).read().output.splitlines()[2:] == [*rows, 'struck "$10"', "$8"]


def test_frames_and_shadow_trees(browser, site):
    site.page("<input aria-label=Note><button onclick=hit('frame')>Framed</button>", path="/in")
    html = f"<div id=host></div><div style='height:2000px'></div><iframe src='{site.other}/in'></iframe>"
    script = "host.attachShadow({mode: 'closed'}).innerHTML = `<button onclick=hit('shadow')>Shaded</button>`"
    page = browser.open(site.page(html, script))
    assert [act(page, "click", words).status for words in ("Framed", "Shaded")] == ["ok", "ok"]
    assert (site.hits("frame"), site.hits("shadow")) == (1, 1)
    assert "= hi" in act(page, "type", "Note", "hi").output
    assert page.act("press", text="Backspace").output.endswith("= h")


def test_it_waits_for_an_element_or_says_what_is_in_the_way(browser, site, monkeypatch):
    html = """<button id=late disabled onclick=hit('late')>Late</button><button disabled>Never</button>
    <p style="position:relative"><button>Under</button><b style="position:absolute;inset:0">Cookies</b>"""
    page = browser.open(site.page(html, "setTimeout(() => late.disabled = false, 400)"))
    assert act(page, "click", "Late").status == "ok" and site.hits("late") == 1
    monkeypatch.setattr("pywebmcp.bridge.actions.actionability._READY_TIMEOUT", 0.1)
    assert "disabled" in act(page, "click", "Never").error
    assert "covered by: b Cookies" in act(page, "click", "Under").error


def test_navigation_tabs_dialogs_and_going_back(browser, site):
    site.page("<h1>Next</h1>", "tool('found')", path="/next")
    html = """<a href=/next>Onward</a> <a href=/none>Broken</a> <a href=/next target=_blank>Popup</a>
    <button onclick="textContent = confirm('Sure?')">Ask</button>"""
    page = browser.open(site.page(html))
    assert outcome_of(page.act, "back").reason == "no_history"
    moved = act(page, "click", "Onward")
    assert (moved.reason, moved.http_status, moved.changes.added[0].name) == ("navigated", 200, "found")
    assert 'h1 "Next"' in moved.output and "has tools" in moved.advice
    assert "Onward" in page.act("back").output
    asked = act(page, "click", "Ask")
    assert (asked.status, asked.dialog.message) == ("waiting", "Sure?")
    assert 'button "true"' in page.resume(asked.call_id, "accept").output
    opened = act(page, "click", "Popup")
    assert opened.new_tab and 'h1 "Next"' in opened.output
    broken = act(page, "click", "Broken")
    assert (broken.status, broken.http_status) == ("failed", 404)


def test_a_huge_page_is_paged_searched_and_scrolled(browser, site):
    rows = "".join(f"<li><a href=/{n}>Item {n}.</a></li>" for n in range(17_000))
    page = browser.open(site.page(f"<ul>{rows}</ul>", "onscroll = () => document.title = 'moved'"))
    first = page.read()
    offset = int(re.search(r"offset (\d+)", first.advice)[1])
    assert len(first.output) <= 12_000 and offset == len(first.output.splitlines())
    assert re.fullmatch(r'\d+: \[\w+\] link "Item 16999." /16999', page.read("item 16999.").output)
    assert "moved" in page.act("scroll", text="bottom").output


@pytest.mark.parametrize(("action", "words", "text"), WAYS)
def test_no_way_around_approval(ruled, home, action, words, text):
    page, sent = ruled.open(home.page(FORM % ("pay", ""))), home.requests["/sent"]
    sent.clear()
    refused = act(page, action, words, text)
    assert (refused.status, refused.reason, sent) == ("refused", "approval_needed", [])
    asked = []
    done = act(page, action, words, text, confirm=lambda request: asked.append(request) or True)
    assert (done.reason, len(sent)) == ("navigated", 1)
    assert [(each.tool, each.input["amount"]) for each in asked] == [("pay", "5")]
    page.close()


@pytest.mark.parametrize(
    ("tool", "reason"), [("banned", "denied"), ("asked", "approval_needed"), ("free", "navigated")]
)
def test_rules_for_a_form_that_submits_itself(ruled, home, tool, reason):
    home.requests["/sent"].clear()
    assert act(ruled.open(home.page(FORM % (tool, "toolautosubmit"))), "click", "Outside").reason == reason
    assert len(home.requests["/sent"]) == (tool == "free")


@pytest.mark.parametrize(("tool", "reason"), [("banned", "denied"), ("asked", "approval_needed")])
def test_a_field_of_a_guarded_tool_may_send_itself_so_it_needs_the_approval(ruled, home, tool, reason):
    html = f"""<form toolname={tool} tooldescription=Pays><input name=a aria-label=Amount oninput="hit('{tool}')">
    <label onclick=""><input type=checkbox name=b hidden onchange="hit('{tool}')">Monthly</label></form>"""
    page, asked = ruled.open(home.page(html)), []
    assert [act(page, "type", "Amount", "9").reason, act(page, "click", "Monthly").reason] == [reason] * 2
    assert home.hits(tool) == 0
    act(page, "type", "Amount", "9", confirm=lambda request: not asked.append(request))
    assert [(each.tool, each.input["text"]) for each in asked] == [("asked", "9")] * (tool == "asked")
    assert home.hits(tool) == len(asked)


@pytest.mark.usefixtures("mode")
def test_a_pending_call_needs_the_approval_and_hears_of_the_submission(browser, site):
    site.page("Thanks", path="/sent")
    page = browser.open(site.page(FORM % ("pay", "")))
    pending = page.call("pay", {"amount": "9"})
    assert act(page, "click", "Outside", confirm=lambda request: False).reason == "declined"
    for words in ("Bare", "Late"):
        assert act(page, "select", words, "b", confirm=lambda request: False).reason == "declined"
    assert not site.requests["/sent"]
    assert act(page, "click", "Outside").reason == "navigated"
    assert page.resume(pending.call_id).status == "ok"
    assert [each["amount"] for each in site.requests["/sent"]] == [["9"]]


def test_an_approval_is_void_once_the_values_change(browser, site):
    page = browser.open(
        site.page(FORM % ("pay", ""), "gate('g').then(() => { f.amount.value = 500; hit('set') })")
    )

    def approve(request):
        site.open_gate("g")
        site.await_hit("set")
        return True

    assert act(page, "click", "Outside", confirm=approve).reason == "approval_void"
    assert not site.requests["/sent"]


@pytest.mark.parametrize(("action", "words", "text"), [WAYS[0], WAYS[-1]])
def test_a_form_in_a_frames_shadow_tree_needs_approval(browser, site, action, words, text):
    script = f"host.attachShadow({{mode: 'closed'}}).innerHTML = `{FORM % ('pay', '')}`"
    site.page("<div id=host></div>", script, path="/in")
    page = browser.open(site.page(f"<iframe src='{site.other}/in'></iframe>"))
    assert act(page, action, words, text, confirm=lambda request: False).reason == "declined"
    assert not site.requests["/sent"]


def test_going_back_obeys_the_origin_rules(home, site, tmp_path):
    (config := tmp_path / "config.toml").write_text(f'origins = ["{home.url}"]')
    start = site.page(f"<a href='{home.page('Allowed', path='/later')}'>Onward</a>", "hit('shown')")
    with persons_browser(start) as endpoint:
        site.await_hit("shown")
        with pywebmcp.connect(endpoint) as person:
            act(person.attach(person.other_tabs()[0].id), "click", "Onward")
        with pywebmcp.connect(endpoint, config=config) as fenced:
            page = fenced.attach(fenced.other_tabs()[0].id)
            assert outcome_of(page.act, "back").reason == "origin_not_allowed"
            assert "Allowed" in page.read().output


def test_origin_rules(ruled, home, site):
    html = f"""<a href="{site.url}">Away</a> <a href="file:///none">File</a> <a href="javascript:hit('js')">Code</a>
    <iframe src="{site.page("Private")}"></iframe><button onclick="hit('plain')">Plain</button>"""
    page = ruled.open(home.page(html))
    assert "Private" not in page.read().output
    reasons = [act(page, "click", words).reason for words in ("Away", "File", "Code")]
    assert reasons == ["origin_not_allowed", "url_not_allowed", "url_not_allowed"]
    assert act(page, "press", "Code", "Enter").reason == "url_not_allowed"
    page.goto(home.other)
    assert act(page, "click", "Plain").reason == "approval_needed"
    assert not (site.requests or home.hits("js") or home.hits("plain"))


def test_passwords_are_never_read_out(ruled, home, log):
    html = """<form action=/sent><input id=a name=word type=password aria-label=Phrase><button>Send</button></form>
    <input id=b type=password value=zq aria-label=Early><p id=echo></p>
    <button onclick="a.type = 'text'; echo.textContent = a.value; alert(a.value)">Show</button>"""
    page = ruled.open(home.page(html, "b.type = 'text'"))
    said = [act(page, "type", "Phrase", SECRET), act(page, "click", "Show")]
    said += [
        page.resume(said[-1].call_id, "accept"),
        page.read(),
        page.read("hunter"),
        act(page, "click", "Send"),
    ]
    assert home.requests["/sent"][-1] == {"word": [SECRET]}
    assert not re.search("hunter|= zq", json.dumps([each.as_json() for each in said]) + log.read_text())


def test_no_screenshot_of_a_password_that_the_page_prints(ruled, home):
    html = """<input id=a type=password value=open-sesame><button onclick="a.type = 'text'">Show</button>
    <button onclick="document.body.append(a.value)">Print</button>"""
    page = ruled.open(home.page(html))
    act(page, "click", "Show")
    assert page.read(screenshot=True).images
    act(page, "click", "Print")
    refused = outcome_of(page.read, screenshot=True)
    assert (refused.reason, refused.images) == ("password_shown", ())


def test_over_mcp(mcp, site):
    opened = mcp("open_page", url=site.page("<input aria-label=Name value=old>"))
    assert "read_page" in opened["next"]
    [name] = re.findall(r"\[(\w+)\]", mcp("read_page")["output"])
    assert mcp("act_on_page", action="type", ref=name, text="")["output"] == f'+ [{name}] textbox "Name"'
    assert mcp("act_on_page", action="click")["reason"] == "invalid_input"
    [image] = mcp("read_page", screenshot=True)["images"]
    assert base64.b64decode(image["data"]).startswith(b"\xff\xd8")


def test_on_the_command_line(site, tmp_path, monkeypatch):
    url = site.page("<input aria-label=Name>", "tool('any')")
    assert webmcp("read", url, "--screenshot", str(tmp_path / "page.jpg")).returncode == 0
    assert (tmp_path / "page.jpg").read_bytes().startswith(b"\xff\xd8")
    with tempfile.TemporaryDirectory(dir="/tmp") as runtime:  # pytest's paths are too long for a socket
        monkeypatch.setenv("XDG_RUNTIME_DIR", runtime)
        webmcp("open", url, "--headless", "--isolated")
        try:
            [name] = re.findall(r"\[(\w+)\]", webmcp("read").stdout)
            assert "= Mina" in webmcp("act", "type", name, "-", input="Mina\n").stdout
            assert webmcp("act", "press", "Backspace").stdout.endswith("= Min\n")
            assert webmcp("act", "click", "zz9").returncode == 3
        finally:
            webmcp("close")
