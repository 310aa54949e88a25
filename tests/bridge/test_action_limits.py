"""The fallback's stated limits from both sides. What an outline leaves out, it says in that place."""

import re

import pytest
from support.faces import outcome_of

NEST = """let at = box;
for (let level = 3; level <= %d; level++) at = at.appendChild(document.createElement("span"));
at.append("Deep");"""


def ref(page, words):
    return re.findall(r"\[(\w+)\]", page.read(words).output)[-1]


@pytest.mark.parametrize(
    ("levels", "shown"), [(1000, "Deep"), (1001, "(left out: nested deeper than 1,000 levels)")]
)
def test_levels(browser, site, levels, shown):
    page = browser.open(site.page("<p>Before</p><div id=box></div><p>After</p>", NEST % levels))
    assert page.read().output.splitlines()[1:] == ["Before", shown, "After"]


def test_lines(browser, site):
    """The title comes before the document's own lines."""
    rows = f"<div style='content-visibility: auto; margin-top: 500vh'>{'a<br>' * 99_998}</div>"
    page = browser.open(
        site.page(
            f"{rows}<p>b</p><p>Last</p><p hidden id=more>More</p>",
            "tool('add', add); function add() { more.hidden = false }",
        )
    )
    assert page.read(offset=100_000).output == "Last"
    page.call("add")
    assert page.read(offset=100_000).output == "Last\n(left out: the rest, past 100,000 lines)"


def test_frames(browser, site):
    frames = "".join(f"<iframe srcdoc='Frame {number}.'></iframe>" for number in range(1, 102))
    lines = [line.strip() for line in browser.open(site.page(f"{frames}After")).read().output.splitlines()]
    assert sum(line.startswith("Frame ") for line in lines) == 100
    assert (lines[-4], *lines[-2:]) == ("Frame 100.", "(left out: past 100 frames)", "After")


def test_pictures_and_long_addresses(browser, site):
    html = f"""<a href=/{"a" * 199}>Fits</a><a href=/{"a" * 200}>Long</a><canvas></canvas>
    <svg><style>a {{}}</style><text y=20>Sales</text><a href=/q1><text y=40>Q1</text></a></svg>"""
    assert re.sub(r"\[\w+\] | fill=.*", "", browser.open(site.page(html)).read().output).splitlines()[1:] == [
        f'link "Fits" /{"a" * 199}',
        'link "Long" (left out: a long address)',
        "canvas size=300x150 (left out: what it shows)",
        "img size=300x150",
        ' img "Sales" text',
        ' link "Q1" /q1',
    ]


@pytest.mark.parametrize("extra", [0, 1])
def test_what_changed(browser, site, extra):
    """Each line counts with its `+ ` and its end."""
    added = f"<p>{'a' * 997}" * 5 + f"<p>{'b' * (997 + extra)}"
    page = browser.open(
        site.page(f"<button onclick=\"out.innerHTML = '{added}'\">Go</button><div id=out></div>")
    )
    outcome = page.act("click", ref(page, "Go"))
    assert len(outcome.output.splitlines()) == 6 - extra
    assert ("Read the page for the rest" in outcome.advice) == bool(extra)


def test_typed_text(browser, site):
    script = """let keys = 0; onkeydown = () => keys++; tool('count', () => [keys, box.value.length])"""
    page = browser.open(site.page("<textarea id=box aria-label=Box></textarea>", script))
    box = ref(page, "Box")
    for length in (200, 201, 100_000):
        page.act("type", box, ("word " * length)[:length])
        assert page.call("count").output == [200, length]
    assert "100,000" in outcome_of(page.act, "type", box, "a" * 100_001).error
    assert page.call("count").output == [200, 100_000]
