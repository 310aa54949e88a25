"""A person's input, given as DevTools input, becomes the same steps as an agent's actions."""

import asyncio
import json

import pytest

from pywebmcp.bridge.person.steps import proposals
from pywebmcp.browser import input
from pywebmcp.core.keys import parse_chord
from pywebmcp.core.outcome import Refusal
from pywebmcp.sync import run, unwrap

NOTES = """<style>#more a {display: none} #more:hover a {display: inline}</style>
<div id=more><span id=menu>More</span> <a id=pin href=#>Pin</a></div>
<p class=success id=done hidden></p><p id=plain>Some words</p>
<label>Title <input id=title></label><label>Body <textarea id=body></textarea></label>
<label>Kind <select id=kind><option>Plain<option>Urgent</select></label>
<input type=checkbox id=shared><label for=shared id=share>Shared</label>
<div contenteditable aria-label=Notes id=notes></div><button id=add>Add</button>
<script>add.onclick = async () => {
  const json = JSON.stringify([title.value, body.value, kind.value, shared.checked, notes.innerText])
  add.remove()
  await fetch('/hit/add', {method: 'POST', body: new URLSearchParams({json})})
  Object.assign(done, {hidden: false, textContent: 'The note was created.'})
}</script>"""
BOARD = """<button id=card draggable=true>Card</button> <button id=open>Open</button> <a id=away href=/ target=_blank>Away</a>
<section id=bin aria-label=Bin style=height:60px></section><input id=pin aria-label='Card number'>
<input type=file id=file aria-label=Scan><input type=checkbox id=tick><button id=ask onclick="confirm('Sure?')">Ask</button>
<iframe title=Inner srcdoc='<button style=width:100%;height:140px>Inside</button>' id=inner></iframe>
<script>bin.ondragover = card.oncontextmenu = (event) => event.preventDefault()
bin.ondrop = () => fetch('/hit/drop', {method: 'POST'})</script>"""


class Person:
    def __init__(self, page):
        self.page, self.tab = page, unwrap(page).tab
        self.recorder = run(unwrap(page).record())

    def evaluate(self, script, **more):
        asked = {"expression": script, "returnByValue": True, "awaitPromise": True} | more
        return run(self.tab.send("Runtime.evaluate", asked))["result"]

    def at(self, id):
        box = self.evaluate(f"document.getElementById('{id}').getBoundingClientRect().toJSON()")["value"]
        return input.Point(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def hover(self, id):
        run(input.move(self.tab, self.at(id)))
        self.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    def click(self, id, **how):
        run(input.click(self.tab, self.at(id), **how))

    def type(self, text, *keys):
        run(input.type_keys(self.tab, text))
        for key in keys:
            run(input.press(self.tab, parse_chord(key)))

    def answer(self, id, accept):
        async def click_and_answer(at):
            clicking = asyncio.ensure_future(input.click(self.tab, at))
            assert await unwrap(self.page).context.condition.until(lambda: self.tab.dialog, 30)
            self.tab.answer_dialog(accept=accept)
            await clicking

        run(click_and_answer(self.at(id)))

    def stop(self):
        return [str(step) for step in run(self.recorder.stop())]


def test_a_form_is_recorded_and_replays_with_other_values(browser, site, tmp_path):
    person = Person(browser.open(site.page(NOTES, path="/notes")))
    person.hover("menu")
    person.click("pin")
    person.click("plain")
    person.click("title")
    person.type("Jamz", "Backspace", "Tab")
    for text in "ㅎ", "하", "한":
        composing = {"text": text, "selectionStart": 1, "selectionEnd": 1}
        run(person.tab.send("Input.imeSetComposition", composing))
    run(input.insert_text(person.tab, "한"))
    person.type("", "Enter")
    person.type("two")
    person.click("title")
    person.type("s", "Tab", "Tab", "ArrowDown")
    person.click("share")
    person.click("notes")
    person.type("Rich")
    person.click("add")
    assert person.stop() == [
        'hover "More"',
        'click "Pin"',
        'type "Title" "Jams"',
        'type "Body" "한\\ntwo"',
        'select "Kind" "Urgent"',
        'click "Shared"',
        'type "Notes" "Rich"',
        'click "Add" (sent POST /hit/add)',
    ]
    values = {each.name: each.value for each in proposals(person.recorder.steps)}
    saved = person.page.save_tool("add_recorded", "Add a note.", values, path=tmp_path / "notes.yaml").output
    assert "sends: POST /hit/add" in saved
    assert "The note was created" in saved
    person.page.call("add_recorded", {"title": '"Q"', "body": "a\nb", "kind": "Plain", "notes": "글"})
    assert json.loads(site.requests["/hit/add"][1]["json"][0]) == ['"Q"', "a\nb", "Plain", True, "글"]


def test_other_input_is_recorded_and_a_pages_own_is_not(browser, site, tmp_path):
    person = Person(browser.open(site.page(BOARD)))
    person.evaluate(
        """tick.click(); pin.focus(); document.execCommand('insertText', false, 'x'); pin.value = ''
        card.dispatchEvent(new PointerEvent('pointerdown', {bubbles: true}))
        pin.dispatchEvent(new KeyboardEvent('keydown', {key: 'Enter', bubbles: true}))"""
    )
    person.click("open", times=2)
    person.click("card", button="right")
    run(input.drag(person.tab, person.at("card"), person.at("bin")))
    person.click("pin")
    person.type("4242424242424242", "Control+s")
    person.click("inner")
    (scan := tmp_path / "scan.txt").write_text("x")
    run(person.tab.send("Page.setInterceptFileChooserDialog", {"enabled": True}))
    person.click("file")
    field = person.evaluate("file", returnByValue=False)["objectId"]
    run(person.tab.send("DOM.setFileInputFiles", {"files": [str(scan)], "objectId": field}))
    person.answer("ask", False)
    person.answer("ask", True)
    person.click("away")
    assert run(unwrap(person.page).context.condition.until(lambda: unwrap(person.page).popups, 30))
    assert person.stop() == [
        'double_click "Open"',
        'right_click "Card"',
        'drag "Card" to "Bin" (sent POST /hit/drop)',
        'type "Card number" "********"',
        'press "Card number" "Control+s"',
        'click "Inside"',
        'upload "Scan" "scan.txt"',
        'click "Ask" (it opens a dialog, which the tool\'s caller will answer)',
        'click "Away" (cannot be saved: it opened another tab)',
    ]
    with pytest.raises(Refusal, match="Step 9 cannot be saved"):
        person.recorder.require_savable([])
    proposed = proposals(person.recorder.steps)
    assert [(each.name, each.required) for each in proposed] == [("card_number", True), ("file", True)]
    values = {each.name: each.value for each in proposed}
    person.page.save_tool("board", "Use the board.", values, skip=[9], path=tmp_path / "board.yaml")
    saved = (tmp_path / "board.yaml").read_text()
    assert "Inner" in saved
    assert "4242" not in saved


def test_the_task_starts_after_the_sign_in_and_outlives_its_tab(browser, site, tmp_path):
    site.page(
        "<form toolname=find tooldescription=Find><input id=q name=q aria-label=Words></form><main>Found</main>",
        path="/home",
    )
    form = "<form method=post action=/home><input id=user><input id=word type=password><button>In</button></form>"
    person = Person(browser.open(site.page(form, path="/door")))

    def enter(url):
        person.type("", "Enter")
        arrived = unwrap(person.page).context.condition.until
        assert run(arrived(lambda: person.tab.url.endswith(url) and not person.tab.loading, 30))

    person.click("user")
    person.type("mina", "Tab")
    person.type("hunter22")
    enter("/home")
    person.click("q")
    person.type("fox")
    enter("q=fox")
    person.page.close()
    assert person.stop() == ['type "Words" "fox"', 'press "Words" "Enter"']
    page = browser.open(f"{site.url}/home")
    run(run(unwrap(page).record()).take_over(person.recorder))
    saved = page.save_tool("find_recorded", "Search.", {"query": "fox"}, path=tmp_path / "find.yaml").output
    assert "navigate: /home" in saved
    assert "mina" not in saved
