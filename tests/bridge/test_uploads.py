"""Local files reach a page only with the person's approval."""

import asyncio
import json
import re

import pytest
from support.faces import outcome_of

import pywebmcp

REPORT = """<p id=o></p><script>async function report({files}) {
  o.append((await Promise.all([...files].map(async (file) => `got ${file.name} ${await file.text()}`))).join())
}</script>"""
FIELD = REPORT + "<input type=file multiple aria-label=Attach onchange=report(this)>"
BUTTON = (
    REPORT
    + """<button onclick="const field = document.createElement('input'); field.type = 'file'
field.onchange = () => report(field); field.click()">Attach</button>"""
)


def yes(request):
    return True


def nobody(request):
    return None


def ref(page):
    return re.findall(r"\[(\w+)\]", page.read("Attach").output)[-1]


def shows(page, words):
    """The page reads a file in its own time."""
    return any(words in page.read().output for _ in range(200))


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "보고서 1.txt").write_text("내용", encoding="utf-8")
    return path


@pytest.mark.parametrize("html", [FIELD, BUTTON], ids=["field", "chooser"])
def test_a_file_is_sent_once_the_person_approves_its_path_and_origin(browser, site, file, html):
    page, asked = browser.open(site.page(html)), []
    assert outcome_of(page.act, "upload", ref(page), str(file), confirm=nobody).reason == "approval_needed"
    assert (
        outcome_of(page.act, "upload", ref(page), str(file), confirm=lambda request: False).reason
        == "declined"
    )
    assert "got" not in page.read().output
    page.act("upload", ref(page), str(file), confirm=lambda request: asked.append(request) or True)
    assert [(each.kind, each.origin, each.input) for each in asked] == [
        ("upload", site.url, {"files": [str(file)]})
    ]
    assert shows(page, "got 보고서 1.txt 내용")


def test_a_click_that_opens_a_chooser_says_so_and_upload_answers_it(browser, site, file):
    page = browser.open(site.page(BUTTON + "<button>Other</button>"))
    assert "No file chooser" in outcome_of(page.act, "upload", text=str(file), confirm=yes).cause
    assert "file chooser" in page.act("click", ref(page)).advice
    page.act("upload", text=str(file), confirm=yes)
    assert shows(page, "got 보고서")
    assert (
        "takes one file" in outcome_of(page.act, "upload", ref(page), f"{file}\r\n{file}", confirm=yes).cause
    )


def test_an_upload_that_only_loads_a_page_is_not_ok(browser, site, file):
    page = browser.open(site.page("<a href=/hit/next>Attach</a>"))
    assert outcome_of(page.act, "upload", ref(page), str(file), confirm=yes).reason == "not_kept"


def test_a_path_must_name_a_file_that_stays_the_same(browser, site, file):
    page = browser.open(site.page(FIELD))
    for path in file.parent, file.with_name("none"), "\0", " ":
        assert outcome_of(page.act, "upload", ref(page), str(path), confirm=yes).reason == "invalid_input"
    swap = outcome_of(
        page.act, "upload", ref(page), str(file), confirm=lambda request: file.write_text("more text") > 0
    )
    assert swap.reason == "approval_void"


def test_only_a_configured_folder_needs_no_approval(site, file, tmp_path):
    (allowed := tmp_path / "out").mkdir()
    (allowed / "a.txt").write_text("free")
    (allowed / "link.txt").symlink_to(file)
    config = tmp_path / "config.toml"
    config.write_text(f'upload_folders = ["out"]\n[[rule]]\naction = "allow"\norigin = "{site.url}"\n')
    with pywebmcp.launch(config=config) as browser:
        page = browser.open(site.page(FIELD))
        for path in file, allowed / "link.txt", allowed / ".." / file.name:
            assert outcome_of(page.act, "upload", ref(page), str(path)).reason == "approval_needed"
        page.act("upload", ref(page), str(allowed / "a.txt"))
        assert shows(page, "got a.txt free")


def test_a_form_tool_takes_a_file(browser, site, file):
    page = browser.open(
        site.page("""<form toolname=send tooldescription=Sends toolautosubmit onsubmit="event.preventDefault()
        event.respondWith(doc.files[0].text().then((text) => `${note.value} ${doc.files[0].name} ${text}`))">
        <input name=note><input type=file name=doc required toolparamdescription="The report"><button>Go</button></form>""")
    )
    schema = page.tool("send").input_schema
    assert schema["properties"]["doc"]["description"].startswith("The report. ")
    assert "doc" in schema["required"]
    given = {"note": "hi", "doc": str(file)}
    assert outcome_of(page.call, "send", given, confirm=nobody).reason == "approval_needed"
    assert page.call("send", given, confirm=yes).output == "hi 보고서 1.txt 내용"


def test_calls_at_the_same_time_send_their_own_files(site, tmp_path):
    tools = {"one": "a", "two": "a", "three": "a", "four": "b"}
    form = """<form toolname={} tooldescription=Sends toolautosubmit onsubmit="event.preventDefault()
    event.respondWith(this.doc.files[0].text())"><input type=file name=doc><button>Go</button></form>"""
    for name in tools:
        (tmp_path / name).write_text(name)

    async def send_all():
        async with pywebmcp.aio.launch(confirm=yes, native=False) as browser:
            page = await browser.open(site.page("".join(map(form.format, "ab"))))
            return await asyncio.gather(
                *(page.call(tools[name], {"doc": str(tmp_path / name)}) for name in tools)
            )

    assert [outcome.output for outcome in asyncio.run(send_all())] == [*tools]


@pytest.mark.parametrize("html", [FIELD.replace("multiple", "hidden"), BUTTON], ids=["field", "chooser"])
def test_an_adapter_takes_a_file(site, file, tmp_path, html):
    steps = [{"upload": {"css": "input, button", "value": "$file"}}, {"extract": "#o"}]
    tool = {
        "description": "Attach.",
        "consequential": False,
        "parameters": {"file": "A path."},
        "steps": steps,
    }
    (path := tmp_path / "a.json").write_text(
        json.dumps({"version": 1, "url": site.url, "tools": {"attach": tool}})
    )
    with pywebmcp.launch(adapter=path) as browser:
        page = browser.open(site.page(html))
        assert outcome_of(page.call, "attach", {"file": str(file)}).reason == "approval_needed"
        assert page.call("attach", {"file": str(file)}, confirm=yes).output == "got 보고서 1.txt 내용"
