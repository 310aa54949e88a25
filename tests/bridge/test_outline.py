"""What the outline shows of a page, and what it leaves out."""

import re

import pytest

ON = "<script>const on = (id, type) => document.getElementById(id).addEventListener(type, () => {})</script>"
ICON = "display:inline-block;width:16px;height:16px"


@pytest.fixture
def open_page(browser, site):
    return lambda body: browser.open(site.page(ON + body))


def outline(page):
    """The lines below the title, with each ref as `@`."""
    return re.sub(r"\[[a-z]+\d+\]", "@", page.read().output).splitlines()[1:]


def ref(page, words):
    return re.search(r"\[(\w+)\]", page.read(words).output)[1]


CASES = {
    "listeners": (
        "<p id=a>One</p><p id=b>Two</p><p id=c>Three</p><p draggable=true>Four</p><p id=d>Five</p><p>Six</p>"
        "<script>on('a', 'mousedown'); on('b', 'mouseenter'); c.ondblclick = () => {}; on('d', 'drop')</script>",
        ['@ clickable "One"', '@ clickable "Two" reacts to hover', '@ clickable "Three"',
         '@ clickable "Four" draggable', '@ clickable "Five" takes drops', "Six"],
    ),
    "delegated rows": (
        "<ul id=a><li>One<li>Two</ul><ul><li>Three</ul><script>on('a', 'click')</script>",
        ['@ item "One"', '@ item "Two"', 'item "Three"'],
    ),
    "a listener on the whole app": (
        "<div id=a style='height:100vh'><p>Text</p><ul><li>One<li>Two</ul></div><script>on('a', 'click')</script>",
        ["Text", 'item "One"', 'item "Two"'],
    ),
    "two controls under one pointer": (
        "<div style='cursor:pointer'><b id=a>Yes</b> <b id=b>No</b></div>"
        "<script>on('a', 'click'); on('b', 'click')</script>",
        ["@ clickable", ' @ clickable "Yes"', ' @ clickable "No"'],
    ),
    "icons": (
        f"<div onclick=''>Mail <span style='{ICON};background:url(/trash.png)'></span></div>"
        f"<button><i class='fa fa-star'></i></button><div onclick='' style='{ICON};background:red'></div>",
        ["@ clickable", " Mail", " @ clickable (icon: trash.png)", "@ button (icon: fa-star)",
         "@ clickable (color: #ff0000)"],
    ),
    "shapes": (
        "<svg width=200 height=100><circle id=a cx=30 cy=40 r=10 fill=red /><line x2=50 y2=20 stroke=blue /></svg>"
        "<script>on('a', 'click')</script>",
        ["@ img size=200x100", " @ clickable circle fill=red center=30,40 size=20x20",
         " @ img line stroke=blue from=0,0 to=50,20"],
    ),
    "exact values": (
        "<input aria-label=A value='one two'><input aria-label=B value='one '>"
        "<div contenteditable aria-label=C><p>one</p><p>two</p></div>",
        ['@ textbox "A" = one two', '@ textbox "B" = "one "', r'@ textbox "C" = "one\ntwo"'],
    ),
    "an editor that draws its text elsewhere": (
        "<div style='position:relative'><div style='cursor:text'>print(1)</div>"
        "<textarea aria-label=Code style='position:absolute;opacity:0'></textarea></div>",
        ['@ textbox "Code" = print(1)'],
    ),
    "a hidden file field": ("<input type=file name=photo hidden>", ['@ file "photo" hidden']),
    "counted rows": (
        "<table aria-rowcount=500><tr><td>One<tr><td>Two</table>",
        ["@ table (partly drawn: 2 of 500 rows; scroll it for the rest)", ' row "One"', ' row "Two"'],
    ),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_the_outline_shows(open_page, case):
    body, lines = CASES[case]
    assert outline(open_page(body)) == lines


@pytest.mark.parametrize(("rows", "partial"), [(8, True), (100, False)])
def test_a_list_that_scrolls_past_its_rows_says_so(open_page, rows, partial):
    inner = "<div style='height:20px'>Row</div>" * rows
    page = open_page(
        f"<div style='height:100px;overflow:auto'><div style='height:2000px'>{inner}</div></div>"
    )
    assert ("partly drawn" in outline(page)[0]) == partial


@pytest.mark.parametrize(
    ("name", "shown"), [("is-selected", "class=selected"), ("starred", "(its class or icon changed)")]
)
def test_a_change_of_class_is_a_change(open_page, name, shown):
    page = open_page(f"<p onclick=\"this.className = '{name}'\">Label</p>")
    label = ref(page, "Label")
    assert page.act("click", label).output == f'+ [{label}] clickable "Label" {shown}'
    assert page.act("click", label).advice.startswith("No text, value or state")


def test_a_region_is_read_by_itself(open_page):
    page = open_page("<p>Outside</p><form aria-label='Save a draft'><button>Save</button></form>")
    assert page.read(ref=ref(page, "Save")).output.endswith('] button "Save"')
    region = page.read(ref=ref(page, "form")).output
    assert "button" in region and "Outside" not in region


@pytest.mark.parametrize("seen", [True, False])
def test_a_header_that_was_seen_is_not_repeated(browser, site, seen):
    header = "<header><a href=/one>One</a><a href=/two>Two</a><a href=/three>Three</a></header>"
    second = site.page(f"{header}<p>Second</p>", path="/second")
    page = browser.open(site.page(f"{header}<a href='{second}'>Next</a>"))
    if seen:
        page.read()
    output = page.act("click", ref(page, "Next")).output
    assert "Second" in output and ("Three" not in output) == seen
    assert "Three" in page.read(ref=re.search(r"\[(\w+)\] banner", output)[1]).output


def test_a_password_after_a_line_break_stays_hidden(open_page):
    page = open_page("<input type=password value=hunter2x9><textarea>Mine is\nhunter2x9</textarea>")
    assert outline(page)[-1] == r'@ textbox = "Mine is\n********"'


def test_a_later_read_equals_a_first_one(open_page):
    """Only the lines that differ are sent again, and a link's address is resolved once."""
    changes = [
        "list.append(list.firstChild.cloneNode(true))",
        "list.lastChild.remove()",
        "document.styleSheets[0].insertRule('li:first-child {display: none}')",
        "field.value = 'set'",
        "history.pushState(null, '', '/deep/')",
    ]
    page = open_page(
        "<style></style><ul id=list><li>Same<li>Same</ul><input id=field aria-label=Field><a href=next>Next</a>"
        f"<script>const changes = [{', '.join(f'() => {each}' for each in changes)}]</script>"
        "<button onclick='changes.shift()()'>Change</button>"
    )
    button, same = ref(page, "Change"), 'item "Same"'
    for items, value, folder in [
        (3, "", ""),
        (2, "", ""),
        (1, "", ""),
        (1, " = set", ""),
        (1, " = set", "/deep"),
    ]:
        page.act("click", button)
        rest = [f'@ textbox "Field"{value}', f'@ link "Next" {folder}/next', '@ button "Change"']
        assert outline(page) == [same] * items + rest
