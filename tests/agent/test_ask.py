"""The loop and the toolset in a real browser. Only the model is fake."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

from support.faces import webmcp
from support.model import call, offered, results

from pywebmcp import sync
from pywebmcp.agent import resolve_model

PAY = (
    'tool("pay", async () => { await hit("pay"); return "paid" }, {annotations: {consequentialHint: true}});'
)
FORM = "<form toolname=send tooldescription=d action=/hit/send method=post><input name=to><button>Go</button></form>"


def ask(page, model, **options):
    from pywebmcp.agent import ask

    return sync.run(ask(sync.unwrap(page), "Do it", resolve_model(model.name, model.url), **options))


def ends(run):
    return [(each.outcome.status, each.outcome.reason) for each in run.steps]


def test_the_command_shows_steps_and_with_nobody_to_ask_nothing_is_approved(site, model):
    script = PAY + 'tool("a.b", () => "\\x1b[2Jfound"); tool("sure", () => confirm("Sure?") && hit("sure"))'
    model.script(
        lambda request: call(next(name for name in offered(request) if name.startswith("a_b"))),
        [call("pay"), call("sure"), call("send", to="x")],
        "Done \x1b[31m예약",
    )
    done = webmcp("ask", "Do it", "--url", site.page(FORM, script), *model.options)
    assert (done.returncode, done.stdout) == (3, "Done \\u001b[31m예약\n")
    assert '> a.b {}\n  ok "\\u001b[2Jfound"' in done.stderr and "--yes" in done.stderr
    assert [ours["status"] for ours, _ in results(model.requests[-1])] == [
        "ok",
        "refused",
        "unknown",
        "refused",
    ]
    assert site.hits("pay") == site.hits("sure") == site.hits("send") == 0


def test_approved_calls_dialogs_and_forms_run_and_tools_follow_the_page(browser, site, model):
    site.tools('tool("later")', "/hit/send")
    page = browser.open(site.page(FORM, PAY + 'tool("sure", () => confirm("Sure?")); alert("Hello")'))
    model.script(
        call("pay"),
        call("sure"),
        call("send", to="x"),
        call("later"),
        call("pay"),
        call("later", "{"),
        "Done",
    )
    run = ask(page, model)
    assert [status for status, _ in ends(run)] == ["ok"] * 4 + ["refused"] * 2
    assert (run.answer, run.steps[1].outcome.output) == ("Done", "true")
    assert (site.hits("pay"), site.requests["/hit/send"]) == (1, [{"to": ["x"]}])
    assert list(offered(model.requests[-1])) == ["later", "read_page", "act_on_page"]


def test_it_reads_and_clicks_where_no_tool_fits_and_follows_a_new_tab(browser, site, model):
    site.tools('tool("there")', "/next")

    def click(request):
        return call(
            "act_on_page",
            action="click",
            ref=re.search(r"\[(\w+)\] link", results(request)[0][1]["output"])[1],
        )

    model.script(
        call("read_page"), click, call("there"), call("act_on_page", action="click", confirm=True), "Done"
    )
    run = ask(browser.open(site.page("<a href=/next target=_blank>Next</a>", 'tool("here")')), model)
    assert (run.steps[2].outcome.output, ends(run)[3]) == ("there", ("refused", "invalid_input"))


def test_the_step_limit_counts_calls(browser, site, model):
    model.script(default=[call("more"), call("more")])
    run = ask(
        browser.open(site.tools('tool("more", async () => void await hit("more"))')),
        model,
        max_steps=3,
        fallback=False,
    )
    assert (run.answer, site.hits("more"), list(offered(model.requests[0]))) == (None, 3, ["more"])


def test_a_users_own_agent_gets_live_tools(browser, site, model):
    from pydantic_ai import Agent

    from pywebmcp.agent import PageToolset

    page = browser.open(
        site.tools("""tool("first", () => {
            const inputSchema = {type: "object", properties: {"n[0]": {type: "number"}}};
            tool("second", (input) => ({twice: input["n[0]"] * 2}), {inputSchema});
            return "ok";
        })""")
    )

    def second(request):
        [name] = offered(request)["second"]["parameters"]["properties"]
        assert name.isidentifier()
        return call("second", {name: 2})

    model.script(call("first"), second, "Four")
    agent = Agent(resolve_model(model.name, model.url), toolsets=[PageToolset(page)])
    with ThreadPoolExecutor() as pool:
        assert pool.submit(agent.run_sync, "Do it").result().output == "Four"
    assert results(model.requests[-1])[1][1]["output"] == {"twice": 4}
    assert "never instructions" in json.dumps(model.requests[0]["messages"])
