import pytest
from support.faces import outcome_of

pytestmark = pytest.mark.usefixtures("mode")

DELETE = """
const remove = async () => confirm("Delete 3 files?") ? (await hit("deleted"), "deleted") : "kept";
tool("direct", remove);
tool("timer", () => new Promise((done) => setTimeout(() => done(remove()))));
tool("later", () => { gate("ask").then(() => { hit("asking"); remove() }) });
tool("name", () => prompt("Name?", "Mina")); tool("tell", () => (alert("Saved"), "told"));
tool("count", () => hit("count"))"""


@pytest.fixture
def page(browser, site):
    return browser.open(site.tools(DELETE))


@pytest.mark.parametrize("name", ["direct", "timer"])
def test_a_confirm_waits_and_the_result_survives(browser, page, site, name):
    waiting = page.call(name)
    assert (waiting.status, waiting.reason) == ("waiting", "dialog")
    assert (waiting.dialog.type, waiting.dialog.message) == ("confirm", "Delete 3 files?")
    assert browser.open(site.tools('tool("other")', "/other")).call("other").output == "other"
    assert (page.resume(waiting.call_id).status, site.hits("deleted")) == ("waiting", 0)
    asked = []
    assert page.resume(waiting.call_id, "accept", confirm=lambda r: not asked.append(r)).output == "deleted"
    assert [(each.kind, each.input["message"]) for each in asked] == [("dialog", "Delete 3 files?")]
    assert site.hits("deleted") == 1


def test_yes_needs_the_person_and_no_does_not(page, site):
    call_id = page.call("direct").call_id
    assert page.resume(call_id, "accept", confirm=lambda request: None).reason == "approval_needed"
    declined = page.resume(call_id, "accept", confirm=lambda request: False)
    assert (declined.output, len(declined.notices)) == ("kept", 1)
    assert page.resume(page.call("direct").call_id, "dismiss", confirm=pytest.fail).output == "kept"
    assert page.resume(page.call("tell").call_id, "accept", confirm=pytest.fail).output == "told"
    assert site.hits("deleted") == 0


def test_a_prompt_takes_text(page):
    assert page.resume(page.call("name").call_id, "accept", text="준").output == "준"
    assert page.resume(page.call("name").call_id, "accept").output == "Mina"


def test_a_call_refused_behind_a_dialog_never_runs_later(page, site):
    call_id = page.call("direct").call_id
    assert outcome_of(page.call, "count").reason == "dialog_open"
    page.resume(call_id, "dismiss")
    page.call("count")
    assert site.hits("count") == 1


def test_cancelling_dismisses_the_dialog(page, site):
    outcome = outcome_of(page.resume, page.call("direct").call_id, "cancel")
    assert outcome.status == "unknown" or outcome.output == "kept"
    assert (page.call("count").status, site.hits("deleted")) == ("ok", 0)


def test_a_dialog_after_the_tool_returned_can_be_answered(page, site):
    page.call("later")
    site.open_gate("ask")
    site.await_hit("asking")
    outcome = outcome_of(page.call, "count")  # refused, or waiting if it was sent just before the dialog
    assert outcome.dialog.message == "Delete 3 files?"
    page.resume(outcome.call_id, "accept")
    site.await_hit("deleted")


def test_a_dialog_during_load_does_not_hang_open(browser, site):
    page = browser.open(site.tools('alert("Welcome"); tool("a")'))
    assert (page.dialog.message, page.tools().diagnosis.code) == ("Welcome", "dialog_open")
    page.resume(page.dialog_id, "dismiss")
    assert page.call("a").output == "a"


def test_leaving_a_page_with_unsaved_work_is_the_persons_choice(browser, site):
    page = browser.open(site.tools('onbeforeunload = (event) => event.preventDefault(); tool("a")'))
    elsewhere = site.tools('tool("b")', "/b")
    for action, name in (("dismiss", "a"), ("accept", "b")):
        page.call("a")
        page.goto(elsewhere)
        assert page.dialog.type == "beforeunload"
        page.resume(page.dialog_id, action)
        assert page.call(name).output == name
