from functools import partial

import mcp_types as types
import pytest
from support.faces import ERAS, mcp_client, parse_reply

YES = types.ElicitResult(action="accept", content={"approve": True})
NO = types.ElicitResult(action="decline")
FORM = """<form toolname=order tooldescription=Order action=/hit/order method=post>
<input name=dish><button>Send</button></form>"""
SCRIPT = """
const offer = () => tool("pay", async ({won}) => (await hit("pay"), won),
                         {annotations: {consequentialHint: true}});
const drop = offer();
gate("swap").then(() => { drop(); offer(); setTimeout(() => hit("swapped"), 20) });
tool("remove", async () => confirm("Delete?") ? (await hit("deleted"), "deleted") : "kept");
tool("slow", (input, {signal}) => { signal.onabort = () => hit("aborted"); hit("began"); return never() },
     {annotations: {consequentialHint: true}})"""


class Person:
    def __init__(self):
        self.asked, self.answer, self.meanwhile = [], NO, lambda: None

    async def __call__(self, context, params):
        self.asked.append(params.message)
        self.meanwhile()
        return self.answer


@pytest.fixture(scope="module", params=ERAS)
def server(request):
    with mcp_client(mode=request.param, elicitation_callback=(person := Person())) as client:
        client.person, client.era = person, request.param
        yield client


@pytest.fixture
def mcp(server, site):
    server.person.__init__()
    server("open_page", url=site.page(FORM, SCRIPT))
    yield server
    server.close_tabs()


def test_each_run_is_approved_with_its_origin_and_input(mcp, site):
    mcp.person.answer = YES
    [mirrored] = [name for name in mcp.list_tools() if name.endswith("__pay")]
    assert mcp.call("pay", won="5000")["output"] == "5000"
    assert mcp(mirrored, won="7000")["output"] == "7000"
    for question, won in zip(mcp.person.asked, ("5000", "7000"), strict=True):
        assert all(part in question for part in (site.url, "pay", won))
    assert site.hits("pay") == 2


def test_only_a_yes_approves(mcp, site):
    for answer, reason in (
        (NO, "declined"),
        (types.ElicitResult(action="accept", content={"approve": False}), "declined"),
        (types.ElicitResult(action="accept", content={}), "declined"),
        (types.ElicitResult(action="cancel"), "approval_needed"),
    ):
        mcp.person.answer = answer
        reply = mcp.call("pay", approve=True)
        assert (reply["status"], reply["reason"]) == ("refused", reason)
    assert mcp("call_page_tool", name="pay", confirm=True)["reason"] == "invalid_input"
    assert site.hits("pay") == 0


def test_an_approval_is_void_if_the_tool_changed_meanwhile(mcp, site):
    mcp.person.answer = YES
    mcp.person.meanwhile = lambda: (site.open_gate("swap"), site.await_hit("swapped"))
    assert (mcp.call("pay")["reason"], site.hits("pay")) == ("approval_void", 0)


def test_an_approved_call_can_be_cancelled(mcp, site):
    mcp.person.answer = YES
    call = mcp.start("call_page_tool", name="slow")
    site.await_hit("began")
    call.cancel()
    site.await_hit("aborted")


@pytest.mark.parametrize(
    ("answer", "status", "sent"), [(YES, "ok", 1), (NO, "refused", 0)], ids=["yes", "no"]
)
def test_a_filled_form_is_sent_on_approval(mcp, site, answer, status, sent):
    waiting = mcp.call("order", dish="비빔밥")
    assert (waiting["status"], waiting["form"], mcp.person.asked) == ("waiting", {"dish": "비빔밥"}, [])
    mcp.person.answer = answer
    assert (mcp("resume_call", call_id=waiting["call_id"])["status"], site.hits("order")) == (status, sent)
    assert "비빔밥" in mcp.person.asked[0]


def test_yes_to_a_dialog_is_the_persons(mcp, site):
    for mcp.person.answer, output in ((NO, "kept"), (YES, "deleted")):
        waiting = mcp.call("remove")
        assert (waiting["dialog"]["message"], site.hits("deleted")) == ("Delete?", 0)
        assert mcp("resume_call", call_id=waiting["call_id"], action="accept")["output"] == output
    assert (len(mcp.person.asked), site.hits("deleted")) == (2, 1)


def test_request_state_cannot_be_forged_moved_or_replayed(site):
    with mcp_client(site.page(FORM, SCRIPT), mode=ERAS[1], elicitation_callback=Person()) as mcp:

        def send(won, **options):
            call = partial(mcp.client.session.call_tool, allow_input_required=True, **options)
            return mcp.portal.call(call, "call_page_tool", {"name": "pay", "input": {"won": won}})

        def approve(won, state):
            result = send(won, request_state=state, input_responses={"approval": YES})
            return parse_reply(result.content[0].text)["reason"]

        state = send(1, input_responses={"approval": YES}).request_state
        assert approve(1, state + "x") == approve(999, state) == approve(1, state) == "approval_void"
        assert site.hits("pay") == 0
        state = send(1).request_state
        assert (approve(1, state), approve(1, state), site.hits("pay")) == ("completed", "approval_void", 1)


@pytest.mark.parametrize("era", ERAS)
def test_a_client_that_cannot_ask_is_told_how_the_person_can_allow_it(site, era):
    with mcp_client(site.page(FORM, SCRIPT), mode=era) as mcp:
        reply = mcp.call("pay")
        assert (reply["status"], reply["reason"], site.hits("pay")) == ("refused", "approval_needed", 0)
        assert "--yes" in reply["next"]
        call_id = mcp.call("remove")["call_id"]
        reply = mcp("resume_call", call_id=call_id, action="accept")
        assert (reply["status"], reply["reason"]) == ("waiting", "approval_needed")
        assert mcp("resume_call", call_id=call_id, action="dismiss")["output"] == "kept"
