"""`webmcp adapter new` on pages made to be awkward. Drafts are run unedited."""

from types import SimpleNamespace

import pytest
from support.faces import outcome_of, webmcp
from support.site import Site

import pywebmcp
from pywebmcp.adapters.draft import draft_adapter
from pywebmcp.adapters.loader import load_adapter
from pywebmcp.bridge.scan import survey_forms
from pywebmcp.sync import run, unwrap

FORMS = r"""
<h2>도서 검색</h2>
<form action=/found><label>제목 <input name=title></label><button>검색</button></form>
<h2>도서 검색</h2>
<form action=/found2><label>저자 <input name=저자></label><button>검색</button></form>

<form action="/booked?nonce=SECRET-ACTION" method=post>
  <input type=hidden name=csrf value=TOKEN>
  <label>Guest <input name=ctl$guest required maxlength=20 pattern="[A-Z][a-z]+" placeholder=Ann></label>
  <label>Email <input type=email name=action value=SECRET@mine.example required></label>
  <label>Notes <textarea name=id>SECRET-NOTE</textarea></label>
  <label>Seats <input type=number name=seats min=2 max=8 required></label>
  <label>Room <select name=room><option value=1>Blue<option value=2>no<option value=3 disabled>Shut</select></label>
  <fieldset><legend>Extras</legend>
    <label><input type=checkbox name=extra value=tea checked> Tea</label>
    <label><input type=checkbox name=extra value=tv> Screen</label></fieldset>
  <label><input type=checkbox name=remind checked> Remind me</label>
  <label>New password <input type=password name=pw autocomplete=new-password></label>
  <input type=file name=plan><input name=trap hidden>
  <button name=do value=preview>Preview</button><button name=do value=book>Book room</button>
</form>

<form action=/in method=post><input name=user><input type=password name=p><button>Sign in</button></form>
<form action=/pay method=post><input name=who><input name=cardNumber><button>Pay</button></form>
<form action=/row/1 method=post><button>Delete</button></form><form action=/row/2 method=post><button>Delete</button></form>
<form action=OTHER/away><input name=q><button>Search the web</button></form>
<form action=/unsubscribe><input name=list><button>Leave list</button></form>

<form id='odd$id{{x}}' action=/odd aria-label="Odd &#x2028;tools: {} &#x1b;[2J &#x85;evil: 1">
  <label>x: $HOME # ${y} <select name='a"$b'><option>$x<option>{{x}}<option>!!python/none ''<option>007</select></label>
  <button>Go</button></form>

<form id=live><label>Fruit <input name=fruit></label>
  <label><input type=radio name=size value=s checked>Small</label><label><input type=radio name=size value=l>Large</label>
  <button>Find fruit</button></form>
<div><input aria-label="New task"><button id=add>Add task</button></div>
<p id=shown></p>
"""
ODD = "odd_tools_2_j_evil"
SCRIPT = """
live.addEventListener("submit", async (event) => {
  event.preventDefault();
  await fetch("/hit/find");
  shown.textContent = `Found ${live.fruit.value} in size ${live.size.value}`;
});
add.onclick = async () => { await hit("add"); shown.textContent = `Added ${add.previousSibling.value}`; };
"""


def serve_forms(site, token):
    html = FORMS.replace("TOKEN", token).replace("OTHER", site.other)
    return site.page(f"<main>{html}</main>", SCRIPT, "/forms")


@pytest.fixture(scope="module")
def drafted(tmp_path_factory):
    site, file = Site(), tmp_path_factory.mktemp("draft") / "new folder/도서.yaml"
    url = serve_forms(site, "SECRET-TOKEN")
    for path in ("/found", "/booked", "/odd"):
        site.page(f"<nav>Menu</nav><main>Answer of {path}</main>", path=path)
    done = webmcp("adapter", "new", f"{url}?access_token=SECRET-URL&title=SECRET-SEARCH", "-o", str(file))
    assert done.returncode == 0, done.stderr
    asked = {path for path, requests in site.requests.items() if requests}
    with pywebmcp.launch(adapter=str(file), confirm=lambda request: True) as browser:
        adapter, page = load_adapter(file), browser.open(url)
        yield SimpleNamespace(site=site, file=file, adapter=adapter, said=done.stderr, asked=asked, page=page)
    site.close()


def test_names_come_from_labels_and_writers_are_consequential(drafted):
    tools = drafted.adapter.file.tools
    assert {name: tool.is_consequential for name, tool in tools.items()} == {
        "search_doseo": False,
        "search_doseo_2": False,
        "book_room": True,
        "leave_list": True,
        ODD: True,
        "find_fruit": False,
        "add_task": True,
    }
    assert tools["search_doseo"].description.startswith("도서 검색.")
    assert tools["search_doseo_2"].parameters["jeoja"].description == "저자"


def test_nothing_is_submitted_and_nothing_of_the_persons_is_kept(drafted):
    assert drafted.asked == {"/forms"}
    assert "SECRET" not in drafted.adapter.text


def test_what_is_left_out_is_said(drafted):
    for words in (
        '"Sign in": it is of no use without a password',
        '"Pay": it is of no use without a password or card',
        '"Delete": the page repeats it',
        '"Search the web": it is sent to another site',
        '"New password" of book_room',
        '"plan" of book_room: it takes a file',
    ):
        assert words in drafted.said


def test_parameters_have_their_controls_constraints(drafted):
    schema = drafted.adapter.input_schema("book_room")
    given = schema["properties"]
    assert list(given) == ["guest", "email", "notes", "seats", "room", "extras", "remind_me"]
    assert schema["required"] == ["guest", "seats"]
    assert (given["guest"]["maxLength"], given["guest"]["pattern"]) == (20, "^(?:[A-Z][a-z]+)$")
    assert given["seats"] == {"type": "integer", "description": "Seats", "minimum": 2, "maximum": 8}
    assert given["room"]["enum"] == ["Blue", "no"]
    assert drafted.adapter.file.tools["book_room"].examples[0].input == {"guest": "Ann", "seats": 2}


def test_a_post_has_a_fresh_token_and_keeps_what_is_not_given(drafted):
    serve_forms(drafted.site, "fresh")
    input = {"guest": "Bo", "seats": 3, "room": "no", "extras": ["tv"], "remind_me": False}
    assert drafted.page.call("book_room", input).output == "Answer of /booked"
    (sent,) = drafted.site.requests["/booked"]
    assert {key: each for key, each in sent.items() if each != [""]} == {
        "csrf": ["fresh"],
        "ctl$guest": ["Bo"],
        "action": ["SECRET@mine.example"],
        "id": ["SECRET-NOTE"],
        "seats": ["3"],
        "room": ["2"],
        "extra": ["tv"],
        "do": ["book"],
    }


def test_page_text_stays_text(drafted):
    assert all(line.isprintable() for line in drafted.adapter.text.split("\n"))
    ((name, schema),) = drafted.adapter.input_schema(ODD)["properties"].items()
    assert schema["enum"] == ["$x", "{{x}}", "!!python/none ''", "007"]
    for choice in schema["enum"]:
        drafted.page.call(ODD, {name: choice})
        assert drafted.site.requests["/odd"][-1] == {'a"$b': [choice]}


def test_script_driven_forms_use_the_page(drafted):
    found = drafted.page.call("find_fruit", {"fruit": "배", "size": "l"})
    assert "Found 배 in size l" in found.output
    assert "Added milk" in drafted.page.call("add_task", {"new_task": "milk"}).output
    assert drafted.site.hits("add") == 1


def test_a_renamed_field_is_drift(drafted):
    assert drafted.page.call("search_doseo", {"title": "토지"}).output == "Answer of /found"
    drafted.site.page(FORMS.replace("name=title", "name=heading"), path="/forms")
    outcome = outcome_of(drafted.page.call, "search_doseo", {"title": "토지"})
    serve_forms(drafted.site, "again")
    assert outcome.status == "refused"
    assert "title" in outcome.error


def draft_of(browser, url):
    return draft_adapter(run(survey_forms(unwrap(browser.open(url)))))


READS = [
    "<form action=/a><input name=title><button>Search</button>",
    "<form action=/b><select name=state><option>Open</select><button>Apply filters</button>",
    "<form action=/c role=search><input name=wort><button>Suchen</button>",
    "<form action=/d><input type=search name=key><button>Get</button>",
    "<form action=/e><input name=q>",
    "<form action=/book/search><input name=author><input name=year><button>Go</button>",
]
MAY_WRITE = [
    "<form action=/f><input name=id><button>Go</button>",
    "<form action=/delete/7><input name=q><button>OK</button>",
    "<form action=/g><input name=email><button>Stop these emails</button>",
    "<form action=/h><input name=q><button>Archive</button>",
    "<form action=/i><input name=query><button>Submit</button>",
    "<form action=/j><input type=hidden name=action value=delete><input name=who><button>Find</button>",
    "<form action=/k><input name=old><input name=new><button>Find and replace</button>",
    "<form action=/l><button>Empty the cart</button>",
    "<form action=/m><button>Clear search history</button>",
    "<form action=/n role=search><input name=text><button>Archive all matches</button>",
]


def test_only_a_search_or_a_filter_is_read_only(browser, site):
    forms = [*READS, *MAY_WRITE, "<form action=/logout><button>Bye</button>"]
    draft = draft_of(browser, site.page("</form>".join(forms)))
    hints = [(tool.get("read_only"), tool.get("consequential")) for tool in draft.tools.values()]
    assert hints == [(True, None)] * len(READS) + [(None, True)] * len(MAY_WRITE)
    assert draft.left_out == ['Left out the form "Bye": it would sign you out.']


@pytest.mark.parametrize("extra", [0, 1])
def test_limits(browser, site, extra):
    fields = "".join(f"<input name=f{number}>" for number in range(499 + extra))
    options = "".join(f"<option>o{number}" for number in range(60 + extra))
    forms = [f"<form><select name=pick>{options}</select>{fields}<button>Big</button></form>"]
    forms += [f"<form><input name=n{number}><button>Go</button></form>" for number in range(49 + extra)]
    draft = draft_of(browser, site.page("".join(forms) + "<iframe></iframe>" * extra))
    parameters = draft.tools["big"]["parameters"]
    assert (len(draft.tools), len(parameters), "enum" in parameters["pick"]) == (50, 500, not extra)
    past = [
        "Left out the last 1 of the fields of big: a draft takes 500.",
        "Left out the last 1 of the forms: a draft takes 50.",
        "Forms in frames are not read: give the frame's own URL.",
    ]
    assert draft.left_out == past * extra


def test_a_form_that_is_drawn_after_the_load(browser, site):
    script = "setTimeout(() => document.body.innerHTML = '<form><input name=q></form>', 300)"
    assert list(draft_of(browser, site.page(script=script)).tools) == ["search"]
    with pytest.raises(pywebmcp.WebMCPError, match="has no form"):
        draft_of(browser, site.page(script=script.replace("300", "60_000")))


def test_a_file_is_replaced_only_with_force(site, tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_text("mine")
    url = site.page("<form action=/s><input name=q></form>")
    refused = webmcp("adapter", "new", url, "-o", str(file))
    assert (refused.returncode, file.read_text()) == (2, "mine")
    assert "--force" in refused.stderr
    assert webmcp("adapter", "new", url, "-o", str(file), "--force").returncode == 0
    assert list(load_adapter(file).file.tools) == ["search"]


def test_a_sign_in_wall_is_explained_and_a_profile_gets_past_it(site, tmp_path):
    file = tmp_path / "inside.yaml"
    site.page(
        "<h1>Sign in</h1><form method=post><input name=u><input type=password name=p></form>", path="/login"
    )
    walled = webmcp("adapter", "new", site.respond("/wall", 302, Location="/login"), "-o", str(file))
    assert (walled.returncode, file.exists()) == (6, False)
    assert "webmcp login" in walled.stderr
    with pywebmcp.launch(profile="drafting") as browser:
        browser.open(site.page(path="/enter", Set_Cookie="user=mina; Max-Age=600"))
    members = (
        "if (document.cookie) document.write('<form><input name=q><button>Find members</button></form>')"
    )
    done = webmcp("adapter", "new", site.page(script=members), "--profile", "drafting")
    assert "find_members:" in done.stdout, done.stderr
