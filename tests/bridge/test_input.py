"""The input engine, through `act` and through adapter steps. The page's own record judges what happened."""

import json
import re

import pytest
from support.faces import outcome_of

import pywebmcp

RECORD = "<p id=o></p><script>const say = (...words) => o.append(` ${words.join(':')}`)</script>"
SAVE = "<button onclick=\"say('saved', JSON.stringify(model))\">Save</button>"
# Like Lexical and Draft.js, it keeps its own copy of the text and draws that.
MODEL_EDITOR = f"""<div id=e contenteditable aria-label=Body style="white-space:pre-wrap;border:1px solid"></div>{SAVE}
<script>let model = ''
const put = (text) => {{ model = `${{getSelection()}}` ? text : model + text; e.textContent = model }}
e.addEventListener('beforeinput', (event) => {{ event.preventDefault(); put(event.data ?? '') }})
e.addEventListener('input', () => e.textContent = model)</script>"""
DEBOUNCED = f"""<div id=e contenteditable aria-label=Body style="border:1px solid"></div>{SAVE}
<script>let model = ''; e.oninput = () => setTimeout(() => model = e.textContent, 250)</script>"""
EDIT_CONTEXT = f"""<div id=e role=textbox aria-label=Body tabindex=0 style="border:1px solid;height:40px"></div>{SAVE}
<script>let model = ''; e.editContext = new EditContext()
e.editContext.ontextupdate = () => e.textContent = model = e.editContext.text</script>"""
# Like a code editor, it takes keys in a hidden field and draws ten lines.
CODE_EDITOR = f"""<div style="position:relative;height:200px;overflow:hidden;font:20px/20px monospace">
<textarea id=t aria-label=Body style="position:absolute;opacity:0;width:1px;height:1px"></textarea>
<div id=lines style="cursor:text;height:200px;white-space:pre"></div></div>{SAVE}
<script>let model = Array.from({{length: 400}}, (_, n) => `[line ${{n}}]`).join('\\n'), all = false
const draw = () => lines.replaceChildren(...model.split('\\n').slice(0, 10).map(
  (line) => Object.assign(document.createElement('div'), {{textContent: line || ' '}})))
t.onkeydown = (event) => {{ if (event.key != 'Control') all = event.ctrlKey && event.key == 'a' }}
t.oncopy = (event) => {{ event.preventDefault(); event.clipboardData.setData('text/plain', all ? model : '') }}
t.onpaste = (event) => {{ event.preventDefault(); model = (all ? '' : model) + event.clipboardData.getData('text'); draw() }}
draw()</script>"""
POINTER = """<div id=b tabindex=0 style="width:200px;height:100px">Box</div><script>
for (const type of ['mouseenter', 'click', 'dblclick', 'contextmenu'])
  b.addEventListener(type, (event) => say(type, event.isTrusted))</script>"""
HTML_DRAG = """<div id=a tabindex=0 draggable=true ondragstart="event.dataTransfer.setData('text', 'cargo')">From</div>
<div style="height:%dpx"></div><div tabindex=0 ondragover="event.preventDefault()"
ondrop="say('dropped', event.dataTransfer.getData('text'))">To</div>"""
POINTER_DRAG = """<div tabindex=0 onpointerdown="held = 1">From</div><div style="height:%dpx"></div>
<div tabindex=0 onpointermove="held += event.buttons" onpointerup="held > 1 && say('dropped', 'cargo')">To</div>
<style>div {user-select: none}</style><script>let held = 0</script>"""
SWAPPED = """<select aria-label=Day onchange="say(value)"><option value=0>none<option value=2>1<option value=1>2</select>"""


def ref(page, words):
    return re.findall(r"\[(\w+)\]", page.read(words).output)[-1]


def said(page):
    return " ".join(line for line in page.read().output.splitlines() if ":" in line)


@pytest.fixture
def open_page(browser, site):
    return lambda body: browser.open(site.page(RECORD + body))


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    """A browser with one adapter, whose tools are the steps under test."""
    body, save = {"label": "Body", "value": "$text"}, {"click": {"role": "button", "label": "Save"}}
    box, frame = {"text": "Box"}, {"frame": "iframe"}
    tools = {
        "write": [{"fill": body}, save],
        "point": [{"hover": box}, {"double_click": box}, {"right_click": box}],
        "move": [{"drag": {"text": "From", "to": {"text": "To"}}}],
        "choose": [{"select": {"label": "Day", "value": "$text"}}],
        "edit": [
            {"select_text": {"label": "Body", "value": "old"}},
            {"insert": "$text"},
            {"press": "Control+s"},
        ],
        "framed": [{"fill": body} | frame, save | frame, {"extract": "#o"} | frame],
        "popped": [{"click": "a"}, {"fill": body, "popup": True}, save | {"popup": True}, {"extract": "#o"}],
    }
    parameters = {"text": {"default": ""}}
    tools = {
        name: {"description": name, "consequential": False, "parameters": parameters, "steps": steps}
        for name, steps in tools.items()
    }
    path = tmp_path_factory.mktemp("input") / "steps.json"
    path.write_text(json.dumps({"version": 1, "match": "http://127.0.0.1:*/*", "tools": tools}))
    with pywebmcp.launch(adapter=path, timeout=20) as browser:
        yield browser


@pytest.fixture
def open_scripted(scripted, site):
    yield lambda body: scripted.open(site.page(RECORD + body))
    for page in scripted.pages:
        page.close()


@pytest.mark.parametrize("editor", [MODEL_EDITOR, DEBOUNCED, EDIT_CONTEXT], ids=["model", "late", "context"])
def test_an_editor_saves_what_an_action_or_a_step_typed(open_page, open_scripted, editor):
    page = open_page(editor)
    page.act("type", ref(page, "Body"), "첫 글", then=[("type", ref(page, "Body"), '둘째 "글"')])
    assert 'saved:"둘째 \\"글\\""' in page.act("click", ref(page, "Save")).output
    page = open_scripted(editor)
    page.call("write", {"text": "한글 text"})
    assert 'saved:"한글 text"' in said(page)


def test_an_editor_that_draws_some_lines_is_read_whole_before_it_is_overwritten(open_page):
    page = open_page(CODE_EDITOR)
    editor = ref(page, "Body")
    assert "[line 399]" in page.read("399", ref=editor).output
    assert outcome_of(page.act, "type", editor, "x").reason == "text_unread"
    assert page.read(ref=editor).output.splitlines() == [f"[line {n}]" for n in range(400)]
    saved = page.act("type", editor, "if (a) {\n  b()\n}", then=[("click", ref(page, "Save"))])
    assert 'saved:"if (a) {\\n b()\\n}"' in saved.output


def test_text_for_the_editable_body_of_a_frame_lands_there(open_page):
    page = open_page(
        '<input aria-label=Title><iframe srcdoc="<body contenteditable aria-label=Body>"></iframe>'
    )
    page.act("type", ref(page, "Title"), "One", then=[("type", ref(page, "Body"), "Two\n셋")])
    assert page.read("Title").output.endswith("= One")
    assert "Two" in page.read().output
    assert "셋" in page.read().output


def test_long_text_brings_a_key_up(open_page):
    page = open_page('<textarea aria-label=Body onkeyup="say(`up`, value.length)"></textarea>')
    assert "up:300" in page.act("type", ref(page, "Body"), "x" * 300).output


@pytest.mark.parametrize(
    ("handler", "text", "kept"),
    [
        ("value = ''", "abc", False),
        ("value = value.replace('.', '')", "1.5", False),
        ("value = value.replace('-', '')", "-5", False),
        ("setTimeout(() => value = 'other', 200)", "abc", False),
        ("value = value.toUpperCase()", "abc", True),
        ("value = value.replace(/^(\\d{3})(\\d)/, '$1-$2')", "0105551", True),
    ],
)
def test_a_value_that_does_not_stick_is_never_ok(open_page, open_scripted, handler, text, kept):
    html = f'<input aria-label=Body oninput="{handler}">{SAVE}<script>let model</script>'
    page = open_page(html)
    typed = outcome_of(page.act, "type", ref(page, "Body"), text)
    assert (typed.status, typed.reason) == (("ok", "completed") if kept else ("failed", "not_kept"))
    page = open_scripted(html)
    assert outcome_of(page.call, "write", {"text": text}).status == ("ok" if kept else "failed")
    assert ("saved" in said(page)) is kept


def test_a_field_that_is_drawn_anew_while_it_is_typed_in_is_not_ok(open_page):
    page = open_page("<div oninput='this.innerHTML += ``'><input id=i aria-label=Body></div>")
    assert outcome_of(page.act, "type", ref(page, "Body"), "hello").reason == "not_kept"


def test_the_whole_pointer_is_the_browsers_own(open_page, open_scripted):
    events = "mouseenter:true click:true click:true dblclick:true contextmenu:true"
    page = open_page(POINTER)
    box = ref(page, "Box")
    assert events in page.act("hover", box, then=[("double_click", box), ("right_click", box)]).output
    page = open_scripted(POINTER)
    page.call("point")
    assert events in said(page)


@pytest.mark.parametrize("gap", [50, 3000])
@pytest.mark.parametrize("html", [HTML_DRAG, POINTER_DRAG], ids=["html", "pointer"])
def test_drag(open_page, open_scripted, html, gap):
    page = open_page(html % gap)
    assert "dropped:cargo" in page.act("drag", ref(page, "From"), ref(page, "To")).output
    page = open_scripted(html % gap)
    page.call("move")
    assert "dropped:cargo" in said(page)


def test_a_drag_passes_through_places(open_page):
    page = open_page("<script>onpointermove = (event) => event.buttons && say(event.x, event.y)</script>")
    drawn = page.act("drag", "300,300", "350,250 400,300 350,350").output
    assert "350:250 400:300" in drawn
    assert "350:350" in drawn


def test_a_position_is_in_an_element_or_in_the_screenshot(open_page):
    page = open_page("""<canvas tabindex=0 aria-label=Map width=201 height=101
        style="position:absolute;left:100px;top:50px" onclick="say(event.offsetX, event.offsetY)"></canvas>
        <iframe style="position:absolute;left:400px;top:50px;border:0"
        srcdoc="<body style='margin:0;height:99px' onclick='parent.say2(event.x, event.y)'>"></iframe>
        <script>say2 = say</script>""")
    area = ref(page, "Map")
    clicks = page.act(
        "click", f"{area}@10,20", then=[("click", each) for each in (f"{area}@50%,10%", "130,90", "405,56")]
    )
    assert "10:20 100:10 30:40 5:6" in clicks.output
    assert "outside the screenshot" in outcome_of(page.act, "click", "9000,5").cause
    assert "no position" in outcome_of(page.act, "type", f"{area}@1,1", "x").cause


def test_a_click_by_position_or_a_double_click_needs_the_same_approval(open_page):
    page = open_page(
        '<button style="position:fixed;inset:0 auto auto 0" onclick="say(`gone`)">Delete account</button>'
    )
    button = ref(page, "Delete")
    for step in ("click", "5,5"), ("double_click", button), ("drag", button, button):
        assert outcome_of(page.act, *step, confirm=lambda request: None).reason == "approval_needed"
    assert "gone" not in page.read().output


def test_selecting_inserting_and_a_chord(open_page, open_scripted):
    html = """<textarea aria-label=Body onkeydown="if (event.ctrlKey && event.code == 'KeyS')
        { event.preventDefault(); say('saved', value) }">an old text</textarea>"""
    page = open_page(html)
    steps = [("insert", None, "new"), {"action": "press", "text": "Control+s"}]
    assert "saved:an new text" in page.act("select_text", ref(page, "Body"), "old", then=steps).output
    page = open_scripted(html)
    page.call("edit", {"text": "새"})
    assert "saved:an 새 text" in said(page)


def test_a_chord_pastes_only_what_an_action_copied(open_page):
    page = open_page("""<p>Copy <b>these words</b> here</p><input aria-label=Body>
        <button onclick="navigator.clipboard.writeText('private').then(() => say('it', 'is copied'))">Own</button>""")
    assert "is copied" in page.act("click", ref(page, "Own")).output + page.read().output
    field = ref(page, "Body")
    page.act("press", field, "Control+v", then=[("press", field, key) for key in ("Meta+V", "ctrl+shift+v")])
    assert outcome_of(page.act, "press", field, "Shift+Insert").reason == "invalid_input"
    assert "private" not in page.read().output
    page = open_page("<p>Copy <b>these words</b> here</p><input aria-label=Body>")
    steps = [("press", None, "Control+c"), ("press", ref(page, "Body"), "Control+v")]
    assert "= Copy these" in page.act("select_text", None, "Copy these", then=steps).output


def test_an_action_and_a_step_choose_the_same_option(open_page, open_scripted):
    page, other = (
        open_page(SWAPPED.replace("say(", "say('day', ")),
        open_scripted(SWAPPED.replace("say(", "say('day', ")),
    )
    assert "label=1 | label=2" in page.read().output
    for text in "1", "label=1":
        page.act("select", ref(page, "Day"), text)
        other.call("choose", {"text": text})
    assert "day:1 day:2" in said(page)
    assert "day:1 day:2" in said(other)


def test_several_actions_stop_at_the_first_that_is_not_ok(open_page, site):
    page = open_page("""<input aria-label=One><input aria-label=Two maxlength=2>
        <button onclick="fetch('/counted', {method: 'POST'})">Send</button>""")
    site.respond("/counted", body="{}")
    one, two, send = (ref(page, words) for words in ("One", "Two", "Send"))
    stopped = outcome_of(page.act, "type", one, "a", then=[("type", two, "long"), ("click", send)])
    assert stopped.status == "refused"
    assert "action 2 of 3" in " ".join(stopped.notices)
    assert "= a" in stopped.output
    assert outcome_of(page.act, "click", send, then=[("type", two, "long")]).status == "failed"
    assert "Action 2" in outcome_of(page.act, "type", one, "b", then=[("fly",)]).cause
    assert page.read("One").output.endswith("= a")


def test_steps_reach_a_frame_and_a_popup(open_scripted, site):
    inner = site.page(RECORD + DEBOUNCED, path="/inner")
    page = open_scripted(f'<iframe src="{inner}"></iframe>')
    assert page.call("framed", {"text": "안"}).output == 'saved:"안"'
    popup = site.page(
        "<input id=i aria-label=Body><button onclick='opener.o.append(i.value); window.close()'>Save</button>",
        path="/popup",
    )
    page = open_scripted(f'<a href="{popup}" target=_blank rel=opener>Add</a>')
    assert page.call("popped", {"text": "밖"}).output == "밖"
