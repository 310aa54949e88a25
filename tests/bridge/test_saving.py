"""A task is done once and saved. The site's own record judges each later call."""

import json
import re

import pytest
from support.faces import outcome_of

import pywebmcp

NOTES = """<h1>Notes</h1><p class=success id=done hidden></p><p class=error id=wrong hidden></p>
<label>Title <input id=title maxlength=40></label><label>Body <textarea id=body></textarea></label>
<label>Kind <select id=kind><option>Plain<option>Urgent</select></label><button id=add>%s</button>
<ul><li><span>Alpha</span> <button>Archive</button><li><span>Alpha 2</span> <button>Archive</button>
<li><span>Beta</span> <button>Archive</button></ul>
<script>
async function send(path, data, words) {
  const answer = await fetch(path, {method: 'POST', body: new URLSearchParams({json: JSON.stringify(data)})})
  const box = answer.ok ? done : wrong
  box.hidden = false
  box.textContent = answer.ok ? words : 'That failed.'
}
add.onclick = () => send('%s', [title.value, body.value, kind.value], `The note "${title.value}" was created.`)
for (const row of document.querySelectorAll('li'))
  row.lastElementChild.onclick = () => send('/hit/archive', row.firstChild.textContent, 'It is archived.')
</script>"""
SEARCH = """<form><input name=q aria-label=Words><button>Search</button></form><main><ul aria-label=Found id=found></ul></main>
<script>const q = new URLSearchParams(location.search).get('q')
for (const name of ['Red fox', 'Red hen', '흰 곰'].filter((each) => q && each.includes(q)))
  found.insertAdjacentHTML('beforeend', `<li><b class=name>${name}</b> <i class=size>${name.length}</i>`)</script>"""


def yes(request):
    return True


def nobody(request):
    return None


def ref(page, words, which=-1):
    return re.findall(r"\[(\w+)\]", page.read(words).output)[which]


def sent(site, name):
    return [json.loads(each["json"][0]) for each in site.requests[f"/hit/{name}"]]


@pytest.fixture
def own(tmp_path, monkeypatch):
    """A browser of its own, since a saved tool stays in it."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    with pywebmcp.launch(timeout=30) as browser:
        yield browser


def add_note(browser, site):
    page = browser.open(site.page(NOTES % ("Add", "/hit/add")))
    steps = [
        ("type", ref(page, "Body"), "Costs $5"),
        ("select", ref(page, "Kind"), "Urgent"),
        ("click", ref(page, "Add")),
    ]
    page.act(
        "type",
        ref(page, "Title"),
        "Typo",
        then=[("type", ref(page, "Title"), "Printer jams"), *steps],
        confirm=yes,
    )
    return page


def test_a_saved_write_works_in_a_new_browser_or_fails_loudly(own, site, tmp_path):
    path = tmp_path / "notes.yaml"
    path.write_text(
        f"# Mine\r\nversion: 1\r\nurl: {site.url}\r\ntools:\r\n  # Old\r\n  old:\r\n    description: Old.\r\n"
        "    steps: [{extract: h1}]  # kept\r\n# The end\r\n",
        newline="",
    )
    saved = add_note(own, site).save_tool(
        "add", "Add a note.", {"title": "Printer jams", "kind": "Urgent"}, path=path
    )
    text = path.read_text()
    assert all(words in text for words in ("# Mine", "# Old", "# kept", "# The end", "sends: POST /hit/add"))
    assert "Typo" not in text
    assert "Costs $5" in " ".join(saved.notices)
    assert len(sent(site, "add")) == 1
    with pywebmcp.launch(adapter=path, confirm=yes, timeout=30) as browser:
        page = browser.open(site.page("<p>Another page", path="/other"))
        tool = page.tool("add")
        assert tool.hints.consequential
        assert tool.input_schema["properties"]["kind"]["enum"] == ["Plain", "Urgent"]
        assert tool.input_schema["properties"]["title"]["maxLength"] == 40
        page.call("add", {"title": '"따옴표" $x', "kind": "Plain"})
        assert sent(site, "add")[-1] == ['"따옴표" $x', "Costs $5", "Plain"]
        site.page(NOTES % ("Add", "/hit/elsewhere"))
        moved = outcome_of(page.call, "add", {"title": "b", "kind": "Plain"})
        assert (moved.status, "Step 5 (click)" in moved.error) == ("failed", True)


def test_a_parameter_picks_the_row_and_never_a_similar_one(own, site):
    page = own.open(site.page(NOTES % ("Add", "/hit/add")))
    page.act("click", ref(page, "Archive"))
    assert "in no step" in outcome_of(page.save_tool, "archive", "Archive.", {"name": "Gamma"}).cause
    page.save_tool("archive", "Archive a note.", {"name": "Beta"})
    page.call("archive", {"name": "Alpha"}, confirm=yes)
    assert sent(site, "archive") == ["Beta", "Alpha"]


def test_a_link_that_needed_approval_is_not_followed_again(own, site):
    page = own.open(site.page("<a href=/hit/pay>Pay now</a>"))
    page.act("click", ref(page, "Pay"), confirm=yes)
    assert "read_only" not in page.save_tool("pay", "Pay.").output
    assert site.hits("pay") == 1


def test_a_search_becomes_one_navigation_and_gives_records(own, site):
    page = own.open(site.page(SEARCH))
    page.act("type", ref(page, "Words"), "Red", then=[("press", None, "Enter")])
    saved = page.save_tool("find", "Find animals.", {"words": "Red"}, result=ref(page, "main"))
    assert "navigate: /?q=$words" in saved.output
    assert "fill" not in saved.output
    assert page.call("find", {"words": "곰"}).output == [{"name": "흰 곰", "size": "3", "text": "흰 곰 3"}]
    assert page.call("find", {"words": "none"}).output == []
    assert len(own.pages) == 1


def test_no_rows_is_told_from_a_changed_page(own, site):
    removes = (
        "<script>if (q && !found.children.length) found.outerHTML = `<p>Nothing matches “${q}”.`</script>"
    )
    page = own.open(site.page(SEARCH + removes))
    page.act("type", ref(page, "Words"), "Red", then=[("press", None, "Enter")])
    saved = page.save_tool("find", "Find animals.", {"words": "Red"}, result=ref(page, "main"))
    assert "text: Nothing matches" in saved.output
    assert page.call("find", {"words": "none"}).output == []
    site.page("<main><ul aria-label=Found></ul></main>")
    assert outcome_of(page.call, "find", {"words": "Red"}, timeout=1).is_error


def test_a_value_that_is_in_the_address_by_chance_stays_there(own, site):
    page = own.open(site.page(NOTES % ("Add", "/hit/add"), path="/books/7"))
    page.act("type", ref(page, "Title"), "7", then=[("click", ref(page, "Add"))])
    saved = page.save_tool("add", "Add.", {"title": "7", "shelf": "books"}).output
    assert "navigate: /$shelf/7" in saved
    assert "text: was created" in saved


def test_a_toggle_is_never_switched_the_other_way(own, site):
    star = """<button aria-pressed=%s onclick="this.ariaPressed = this.ariaPressed != 'true'; send()">Star</button>
    <script>const send = () => fetch('/hit/star', {method: 'POST'})</script>"""
    page = own.open(site.page(star % "false"))
    page.act("click", ref(page, "Star"))
    page.save_tool("star", "Star it.")
    page.call("star", confirm=yes)
    site.page(star % "true")
    assert outcome_of(page.call, "star", confirm=yes, timeout=1).is_error
    assert site.hits("star") == 2


def test_each_call_starts_afresh_in_an_app_that_routes_by_fragment(own, site):
    app = """<div role=dialog id=notice><button onclick="notice.remove(); document.cookie = 'seen=1'">Got it</button></div>
    <input aria-label=Name id=field oninput="fetch('/missing')"><button id=add>Add</button>
    <script>if (document.cookie.includes('seen')) notice.remove()
    onbeforeunload = () => { setTimeout(() => history.replaceState(null, '', '#/new')) }  // a router at work
    add.onclick = () => { add.remove(); fetch('/hit/add', {method: 'POST', body: field.value}) }</script>"""
    site.respond("/missing", 404)
    page = own.open(site.page(app) + "#/new")
    page.act(
        "click", ref(page, "Got it"), then=[("type", ref(page, "Name"), "a"), ("click", ref(page, "Add"))]
    )
    page.save_tool("add", "Add.", {"name": "a"})
    site.delay("/", 0.2, body=app)
    page.call("add", {"name": "b"}, confirm=yes)
    assert site.hits("add") == 2


def test_a_write_to_indexed_db_is_not_repeated(own, site):
    page = own.open(
        site.page("""<button id=add hidden>Add</button><script>const opening = indexedDB.open('notes')
        opening.onupgradeneeded = () => opening.result.createObjectStore('all', {autoIncrement: true})
        opening.onsuccess = () => { add.hidden = false; hit('ready') }
        add.onclick = () => { const writing = opening.result.transaction('all', 'readwrite')
          writing.objectStore('all').add(1); writing.oncomplete = () => hit('stored') }</script>""")
    )
    site.await_hit("ready")
    page.act("click", ref(page, "Add"))
    site.await_hit("stored")
    assert "read_only" not in page.save_tool("add", "Add.").output


def test_a_tool_is_kept_for_later_runs_only_with_approval(own, site, tmp_path):
    folder, asked = tmp_path / "config" / "pywebmcp" / "adapters", []
    add_note(own, site).save_tool("first", "Add.", {"title": "Printer jams"}, confirm=nobody)
    assert not folder.exists()
    page = add_note(own, site)
    page.save_tool(
        "second", "Add.", {"title": "Printer jams"}, confirm=lambda request: asked.append(request) or True
    )
    assert asked[0].kind == "save"
    assert "navigate" in str(asked[0])
    assert {"first", "second"} == {tool.name for tool in page.tools()}
    page = add_note(own, site)
    assert outcome_of(page.save_tool, "second", "Another.", confirm=lambda request: False).status == "refused"
    assert page.tool("second").description == "Add."
    with pywebmcp.launch() as browser:
        assert [tool.name for tool in browser.open(site.url).tools()] == ["second"]


def test_a_sign_in_and_a_secret_are_not_saved(own, site):
    site.page(
        "<input aria-label=Card><button onclick=\"hit('checked')\">Check</button>",
        path="/home",
    )
    page = own.open(
        site.page(
            "<form action=/home method=post><input aria-label=User><input type=password aria-label=Password><button>Go"
        )
    )
    page.act(
        "type",
        ref(page, "User"),
        "mina",
        then=[("type", ref(page, "Password"), "hunter2-x"), ("press", None, "Enter")],
    )
    page.act("type", ref(page, "Card"), "4242424242424242", then=[("click", ref(page, "Check"))], confirm=yes)
    assert "never saved" in outcome_of(page.save_tool, "check", "Check.").cause
    text = page.save_tool("check", "Check.", {"card": "4242424242424242"}).output
    assert "navigate: /home" in text
    assert page.tool("check").input_schema["properties"]["card"]["format"] == "password"
    assert not re.search("mina|hunter|4242", text)


def test_a_value_picks_its_own_column_and_a_name_with_any_total(own, site):
    rows = [("Al", "Jo"), ("Cy", "Bob"), ("Bob", "Jo")]
    cells = "".join(f"<tr><td>{a}<td>{b}<td><button onclick=\"hit('{a}')\">Mark</button>" for a, b in rows)
    folders = "".join(
        f"<button onclick=\"hit('{a}')\">{a} (3)</button>" for a in ("Spam", "Homework", "Home")
    )
    page = own.open(site.page(f"<table>{cells}</table>{folders}"))
    page.act(
        "click",
        re.search(r'\[(\w+)\] button "Mark', page.read().output)[1],
        then=[("click", ref(page, "Spam"))],
    )
    page.save_tool("mark", "Mark.", {"name": "Al", "folder": "Spam"})
    page.call("mark", {"name": "Bob", "folder": "Home"}, confirm=yes)
    assert [site.hits(each) for each in ("Bob", "Cy", "Home", "Homework")] == [1, 0, 1, 0]


def test_a_repair_does_not_keep_the_write_that_failed(own, site):
    page = add_note(own, site)
    page.save_tool("add", "Add a note.", {"title": "Printer jams"})
    site.respond("/hit/add", 500)
    assert outcome_of(page.call, "add", {"title": "Second"}, confirm=yes).status == "failed"
    site.respond("/hit/add", 200)
    page.act("click", ref(page, "Add"), confirm=yes)
    assert page.save_tool("add", "Add a note.").output.count("click:") == 1


def test_finishing_a_failed_call_by_hand_repairs_the_tool(own, site, tmp_path):
    path = tmp_path / "notes.yaml"
    page = add_note(own, site)
    page.save_tool("add", "Add a note.", {"title": "Printer jams"}, path=path)
    path.write_text(path.read_text().replace("- click:", "- timeout: 0.3\n        click:"))
    site.page(NOTES % ("Create", "/hit/add"))
    broken = outcome_of(page.call, "add", {"title": "Second"}, confirm=yes)
    assert (broken.status, "Step 5 (click)" in broken.error) == ("failed", True)
    page.act("click", ref(page, "Create"), confirm=yes)
    page.save_tool("add", "Add a note.", path=path)
    page.call("add", {"title": "Third"}, confirm=yes)
    assert [each[0] for each in sent(site, "add")] == ["Printer jams", "Second", "Third"]
