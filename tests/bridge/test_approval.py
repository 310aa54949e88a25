import pytest
from support.faces import outcome_of

import pywebmcp

SHOP = """
const count = (name) => async (input) => (await fetch(`/hit/${name}?input=${JSON.stringify(input)}`), name);
const risky = {annotations: {consequentialHint: true}};
let drop = tool("pay", count("pay"), risky);
tool("refund", count("refund"), risky); tool("note", count("note"));
const read = (name, execute) => tool(name, execute, {annotations: {readOnlyHint: true}});
read("look", count("look")); read("peek", count("peek"));
read("remove", () => drop());
read("register_again", () => { drop(); tool("pay", count("pay"), risky) });
read("describe_anew", () => { drop(); tool("pay", count("pay"), {...risky, description: "Pays more"}) });
read("unrelated", () => { tool("extra") });
"""
RULES = """rule = [
  {action = "allow", origin = "http://localhost:*", tool = "*"},
  {action = "deny", origin = "http://localhost:*", tool = "ref*"},
  {action = "ask", origin = "http://localhost:*", tool = "peek"},
]"""


@pytest.fixture(scope="module")
def unattended(private_home):
    """Nobody to ask, and rules that cover only `site.other`."""
    (config := private_home / "rules.toml").write_text(RULES)
    with pywebmcp.launch(config=config) as browser:
        yield browser


@pytest.fixture
def page(unattended, site):
    page = unattended.open(site.tools(SHOP))
    yield page
    page.close()


def test_with_nobody_to_ask_it_is_refused_with_the_way_to_allow_it(page, site):
    outcome = outcome_of(page.call, "pay", {"confirm": True, "approved": True})
    assert (outcome.status, outcome.reason) == ("refused", "approval_needed")
    assert all(way in outcome.error for way in ("--yes", "confirm=", "rules.toml"))
    assert (page.call("look").status, site.hits("pay")) == ("ok", 0)


@pytest.mark.parametrize("answer", [False, "no", 1])
def test_only_true_approves(page, site, answer):
    outcome = outcome_of(page.call, "pay", confirm=lambda request: answer)
    assert (outcome.status, outcome.reason) == ("refused", "declined")
    assert (page.call("look").status, site.hits("pay")) == ("ok", 0)


def test_an_approval_covers_one_call(page, site):
    asked = []

    def first_only(request):
        asked.append((request.origin, request.tool, request.input, site.hits("pay")))
        return len(asked) == 1

    statuses = [outcome_of(page.call, "pay", {"won": 5}, confirm=first_only).status for _ in range(2)]
    assert (statuses, site.hits("pay")) == (["ok", "refused"], 1)
    assert asked == [(site.url, "pay", {"won": 5}, 0), (site.url, "pay", {"won": 5}, 1)]


@pytest.mark.parametrize("change", ["remove", "register_again", "describe_anew", "reload", "move", "close"])
def test_an_approval_is_void_after_a_change(page, site, change):
    def approve(request):
        if change in ("reload", "move"):
            page.goto(site.url if change == "reload" else site.other)
        elif change == "close":
            page.close()
        else:
            page.call(change)
        return True

    outcome = outcome_of(page.call, "pay", confirm=approve)
    assert (outcome.status, outcome.reason, site.hits("pay")) == ("refused", "approval_void", 0)


def test_another_tools_change_leaves_it_standing(page, site):
    page.call("pay", confirm=lambda request: page.call("unrelated").status == "ok")
    assert site.hits("pay") == 1


def test_input_changed_meanwhile_never_runs(page, site):
    input = {"won": 5, "to": ["mina"]}
    assert page.call("pay", input, confirm=lambda request: not input.update(won=500)).status == "ok"
    for change in (lambda request: input["to"].append("joon"), lambda request: request.input.update(won=9)):
        outcome = outcome_of(
            page.call, "pay", input, confirm=lambda request, change=change: not change(request)
        )
        assert outcome.reason == "approval_void"
    assert site.requests["/hit/pay"] == [{"input": ['{"won":5,"to":["mina"]}']}]


def test_a_confirm_that_raises_runs_nothing(page, site):
    with pytest.raises(ZeroDivisionError):
        page.call("pay", confirm=lambda request: 1 / 0)
    assert (page.call("look").status, site.hits("pay")) == ("ok", 0)


def test_the_strictest_rule_wins(page, site):
    page.goto(site.other)
    assert page.call("pay", confirm=pytest.fail).status == "ok"
    assert outcome_of(page.call, "refund", confirm=pytest.fail).reason == "denied"
    assert outcome_of(page.call, "peek").reason == "approval_needed"
    assert page.call("peek", confirm=lambda request: True).status == "ok"
    assert [site.hits(name) for name in ("pay", "refund", "peek")] == [1, 0, 1]


def test_a_frames_tool_is_judged_by_its_own_origin_and_name(page, site):
    frame = site.tools(SHOP, "/frame")
    site.page(f'<iframe allow=tools src="{frame}"></iframe>', SHOP)
    page.goto(site.other)
    name = next(tool.name for tool in page.tools() if tool.origin == site.url and tool.name.startswith("pay"))
    assert (outcome_of(page.call, name).reason, site.hits("pay")) == ("approval_needed", 0)


def test_where_the_hint_is_dropped_all_but_read_only_tools_are_asked(unattended, page, site):
    drops_hint = unattended.version.startswith("Chrome/150.")
    assert page.call("look").status == "ok"
    expected = ("refused", 0) if drops_hint else ("ok", 1)
    assert (outcome_of(page.call, "note").status, site.hits("note")) == expected
