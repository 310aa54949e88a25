"""Random forms, each called with random input. The native browser says what is right.

Two faults of Chromium 156 are kept out, and pinned in behaviours/forms.js instead: it rounds numbers to six
digits, and picks the wrong options of a multiple select that has groups.

FORM_SEED picks another set of forms.
"""

import os
import re
from collections import Counter
from html import escape
from random import Random

import pytest

SEED = int(os.environ.get("FORM_SEED", "1"))
FORMS, PER_PAGE, CALLS = 500, 50, 3

NAMES = [
    *["a", "b", "city", "이름", "날짜 선택", "user[email]", "x.y", 'q"uote', "1", "0", "😀", "A"],
    *[" a", "b\n", "\u3000city", "\xa0a", "", " ", "__proto__", "constructor", "toString"],
    *["elements", "action", "submit", "reset", "requestSubmit", "getAttribute", "hasAttribute", "matches"],
    *["isConnected", "getRootNode", "querySelectorAll", "toggleAttribute", "closest", "parentElement"],
    *["shadowRoot", "length", "form", "type", "contains", "childNodes"],
]
WORDS = [
    "Name",
    "예약자 이름",
    "  padded\n text ",
    "",
    " ",
    "a; b",
    "<&>",
    "\xa0kept\xa0",
    "\u3000넓은\u2003",
]
CHOICES = ["x", "y", "z", "", "서울", "two words", " x", "1", "2.5", "true", "on"]
TEXTS = ["hello", "안녕하세요", "", " ", "\n", "two\nlines", " padded ", "abc", "123", 5, 2.5, True]
NUMBERS = [0, 1, 2, 3, 4, 10, 50, -1, 0.5, 0.3, 1000, 2147483647, "3", "1e1", "", " 3", "abc"]
BOUNDS = ["0", "1", "2", "10", "100", "-5", "0.5", "0.3", ".5", "1e1", "1234567.5", "", "x", "+1", " 1", "5."]
STEPS = [
    "1",
    "2",
    "5",
    "0.1",
    "0.25",
    "0.001",
    "0.9999",
    "30",
    "59.9999",
    "60",
    "90",
    "any",
    "ANY",
    "0",
    "-1",
    "x",
]
PATTERNS = ["[a-z]+", r"\d{3}", "", "(", "[(]", "[가-힣]*", ".*"]
VALUES = {
    **dict.fromkeys(["text", "search", "tel", "password", "hidden", "textarea", "unknown"], TEXTS),
    "email": ["a@b.example", " a@b.example ", "a@b.example, c@d.example", "nope", "", " ", ","],
    "url": ["https://a.example/", " https://a.example/길 ", "nope", "", " "],
    "number": NUMBERS,
    "range": NUMBERS,
    "date": ["2027-01-02", "2028-02-29", "2027-02-29", "2027-1-2", ""],
    "time": ["09:30", "09:30:15", "09:30:15.250", "24:00", "9:30", ""],
    "datetime-local": ["2027-01-02T09:30", "2027-01-02 09:30:00", "2027-01-02T09:30:15", "2027-01-02", ""],
    "month": ["2027-01", "2027-12", "2027-13", ""],
    "week": ["2027-W01", "2026-W53", "2027-W53", "2027-W54", "2027-01", ""],
    "color": ["#ff8800", "#FF8800", "#f80", "red", "nope", ""],
    "checkbox": [True, False, True, False, 1, 0, 2, 0.5, "true", "FALSE", "1", "0", "2", "on", ""],
    **{kind: ["x"] for kind in ["file", "submit", "reset", "button", "image", "output"]},
}
JUNK = [None, {}, [], ["x"], [["x"]], [None], "junk", -7, False]


class Generator(Random):
    def maybe(self, chance, name, values=("",)):
        return f' {name}="{escape(str(self.choice(values)))}"' if self.random() < chance else ""

    def identifier(self):
        return f"id{self.getrandbits(48)}"

    def attributes(self, name):
        return (
            self.maybe(0.97, "name", [name])
            + self.maybe(0.15, "required")
            + self.maybe(0.04, "disabled")
            + self.maybe(0.06, "readonly")
            + self.maybe(0.3, "toolparamdescription", WORDS)
            + self.maybe(0.15, "aria-description", WORDS)
            + self.maybe(0.1, self.choice(["aria-label", "title", "placeholder", "toolparamtitle"]), WORDS)
            + self.owner
        )

    def labelled(self, tag, attributes, content=""):
        id = self.identifier()
        html = f"<{tag} id={id}{attributes}>" + ("" if tag == "input" else f"{content}</{tag}>")
        if self.random() < 0.3:
            extra = self.choice(
                ["", "<b>bold</b>", "<!-- note -->", "<meter>7</meter>", "<i hidden>숨김</i>"]
            )
            html = f"<label>{escape(self.choice(WORDS))}{html}{extra}</label>"
        for _ in range(self.choice([0, 0, 1, 2])):
            html += f"<label for={id}>{escape(self.choice(WORDS))}</label>"
        return html

    def fieldset(self, html, chance):
        if self.random() > chance:
            return html
        more = self.maybe(0.6, "toolparamdescription", WORDS) + self.maybe(0.08, "disabled")
        return f"<fieldset{more}{self.maybe(0.1, 'name', NAMES)}><legend>Legend</legend>{html}</fieldset>"

    def single(self, name):
        kind = self.choice([*VALUES, "number", "number", "range", "text", "checkbox", "hidden"])
        values = VALUES[kind]
        attributes = self.attributes(name) + self.maybe(0.15, "pattern", PATTERNS)
        if kind in ("textarea", "output"):
            return self.labelled(kind, attributes, self.choice(["", "before"])), values
        bounds = BOUNDS if kind in ("number", "range") else values
        attributes += (
            self.maybe(1, "type", [kind, kind, kind.upper()])
            + self.maybe(0.3, "value", bounds)
            + self.maybe(0.3, "min", bounds)
            + self.maybe(0.2, "max", bounds)
            + self.maybe(0.4, "step", STEPS)
            + self.maybe(0.1, self.choice(["minlength", "maxlength"]), [2, 4])
            + self.maybe(0.2, "multiple")
            + self.maybe(0.3, "checked")
        )
        return self.labelled("input", attributes), values

    def picks(self, values, many):
        if not many:
            return [*values, *values, 1, 2.5, True]
        return [[], values, values[:1] * 2, *(self.sample(values, len(values) // 2) for _ in range(4))]

    def ticks(self, name):
        kind, values = self.choice(["radio", "checkbox"]), self.choices(CHOICES, k=self.randint(1, 4))
        html = ""
        for value in values:
            more = self.maybe(0.95, "value", [value]) + self.maybe(0.25, "checked")
            html += self.fieldset(self.labelled("input", f" type={kind}{self.attributes(name)}{more}"), 0.1)
        return self.fieldset(html, 0.5), self.picks(values, kind == "checkbox")

    def select(self, name):
        many, values = self.maybe(0.4, "multiple"), self.choices(CHOICES, k=self.randint(0, 4))
        html = ""
        for value in values:
            more = self.maybe(0.2, "selected") + self.maybe(0.1, "disabled") + self.maybe(0.1, "label", WORDS)
            stated = self.maybe(0.7, "value", [value])
            html += f"<option{stated}{more}>{escape(self.choice(WORDS) if stated else value)}</option>"
            if self.random() < 0.15 and not many and "optgroup" not in html:
                html = f"<optgroup label=Group{self.maybe(0.2, 'disabled')}>{html}</optgroup>"
        return self.labelled("select", self.attributes(name) + many, html), self.picks(values, many)

    def form(self, tool):
        inside, outside, fields = "", "", {}
        for name in self.choices(NAMES, k=self.randint(0, 6)):
            self.owner = self.maybe(0.1, "form", [tool])
            html, values = self.choice([self.single] * 4 + [self.ticks, self.select])(name)
            fields[name.strip(" \n\u3000")] = values
            if self.owner:
                outside += html
            else:
                inside = self.fieldset(inside + html, 0.1)
        self.owner = ""
        if self.random() < 0.7:
            more = self.maybe(0.3, "name", ["go"]) + self.maybe(0.1, "formnovalidate")
            inside += f"<button value=pressed{more}{self.maybe(0.1, 'disabled')}>Go</button>"
        more = self.maybe(1, "tooldescription", WORDS) + self.maybe(0.3, "tooltitle", WORDS)
        more += self.maybe(0.3, "novalidate")
        html = f"<form id={tool} toolname={tool} toolautosubmit{more}>{inside}</form>{outside}"
        return {
            "name": tool,
            "html": self.fieldset(html, 0.05),
            "inputs": [self.input(fields) for _ in range(CALLS)],
        }

    def input(self, fields):
        input = {
            name: self.choice(JUNK if self.random() < 0.04 else values)
            for name, values in fields.items()
            if self.random() < 0.5
        }
        return input | ({"unheard of": 1} if self.random() < 0.02 else {})


OBSERVE = """async (forms) => {
  const context = document.modelContext;
  addEventListener("submit", (event) => {
    event.preventDefault();
    event.respondWith([...new FormData(event.target, event.submitter)]);
  }, true);
  // All at once: Chromium misses a label outside the form that is parsed after its control.
  document.querySelector("div").innerHTML = forms.map((form) => form.html).join("");
  let tools = [];
  while (true) {
    const changed = new Promise((resolve) => { context.ontoolchange = resolve; });
    tools = await context.getTools();
    if (tools.length === forms.length) break;
    await changed;
  }
  return Promise.all(forms.map(async ({ name, inputs }) => {
    const tool = tools.find((each) => each.name === name);
    const outcomes = [];
    for (const input of inputs) {
      outcomes.push(await context.executeTool(tool, input).catch((error) => `Error: ${error.message}`));
    }
    // As text, so that the order of keys counts.
    return { listed: JSON.stringify([tool.title, tool.description, tool.inputSchema]), outcomes };
  }));
}"""


def observe(runner, forms):
    seen = []
    for start in range(0, len(forms), PER_PAGE):
        page = forms[start : start + PER_PAGE]
        # Hidden, which saves laying out the controls and their validation bubbles.
        runner.load("<div hidden></div>")
        seen += runner.evaluate(OBSERVE, page)
    return seen


@pytest.fixture(scope="module")
def forms():
    generator = Generator(SEED)
    return [generator.form(f"tool{number}") for number in range(FORMS)]


@pytest.fixture(scope="module")
def reference(runners, forms):
    return observe(runners("native"), forms)


def test_the_forms_reach_every_outcome(reference):
    outcomes = Counter(
        re.match(r"\[|Error: \w+", outcome)[0] for form in reference for outcome in form["outcomes"]
    )

    assert outcomes["["] > FORMS
    assert all(outcomes[f"Error: {word}"] > FORMS / 20 for word in ("Input", "Invalid", "Form"))


def test_schemas_submissions_and_refusals_equal_the_native_ones(runners, forms, reference):
    for form, ours, natives in zip(forms, observe(runners("chromium"), forms), reference, strict=True):
        assert ours == natives, form


def test_firefox_gives_the_same_schemas(runners, forms, reference):
    uncalled = [form | {"inputs": []} for form in forms]

    for form, ours, natives in zip(forms, observe(runners("firefox"), uncalled), reference, strict=True):
        assert ours["listed"] == natives["listed"], form
