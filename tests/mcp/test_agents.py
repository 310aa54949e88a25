"""Several agents that send one token."""

from itertools import count

import pytest
from support.faces import ERAS
from support.http_server import ANY_LOCAL_PORT, http_server, token

NUMBERS = count()


@pytest.fixture(scope="module")
def server():
    with http_server(*ANY_LOCAL_PORT, callers=12) as server:
        yield server


@pytest.fixture
def client(server):
    shared = token(next(NUMBERS))
    return lambda **options: server.client(shared, **options)


@pytest.fixture
def orders(site):
    script = 'tool("archive", () => "order N"); tool("onlyN")'
    return [site.tools(script.replace("N", n), f"/order/{n}") for n in "123"]


@pytest.mark.parametrize("era", [*ERAS, "auto"])
def test_each_agent_has_its_own_tab_news_and_mirrored_tools(client, orders, era):
    with client(mode=era) as first, client(mode=era) as second:
        tab = first("open_page", url=orders[0])["tab"]
        assert "new_tabs" not in second("open_page", url=orders[1])
        for n, agent in enumerate((first, second), 1):
            reply = agent.call("archive")
            assert (reply["output"], "new_tabs" in reply) == (f"order {n}", False)
            mirrored = {name.partition("__")[2]: name for name in agent.list_tools() if "__" in name}
            assert set(mirrored) == {"archive", f"only{n}"}
            assert agent(mirrored["archive"])["output"] == f"order {n}"
        assert [first("open_page", url=url)["tab"] for url in (orders[1], orders[2])] == [tab, tab]
        assert [agent.call("archive")["output"] for agent in (first, second)] == ["order 3", "order 2"]
        assert [each.get("other_agent") for each in first("manage_tabs")["tabs"]] == [None, True]
        first("manage_tabs", action="close")
        assert first.call("archive")["status"] == "refused"


def test_a_lone_session_that_connects_again_keeps_its_tab(client, orders):
    with client(mode="legacy") as agent:
        agent("open_page", url=orders[0])
    with client(mode="legacy") as agent:
        assert agent.call("archive")["output"] == "order 1"
        with client(mode="legacy") as other:
            assert other.call("archive")["reason"] == "no_page"


def test_a_lone_client_without_cookies_reuses_its_tab(client, orders):
    with client(mode="auto", cookies=False) as agent:
        assert len({agent("open_page", url=url)["tab"] for url in orders}) == 1
        assert agent.call("archive")["output"] == "order 3"


@pytest.mark.parametrize("era", [ERAS[1], "auto"])
def test_two_clients_without_cookies_must_name_their_tabs(client, orders, era):
    with client(mode=era, cookies=False) as first, client(mode=era, cookies=False) as second:
        tab = first("open_page", url=orders[0])["tab"]
        if era == "auto":  # each has announced itself, so a page that was used is kept too
            assert first.call("archive")["output"] == "order 1"
        second("open_page", url=orders[1])
        assert [first.call("archive")["reason"], first("read_page")["reason"]] == ["tab_needed"] * 2
        assert first("call_page_tool", name="archive", tab=tab)["output"] == "order 1"


def test_each_agent_gets_its_own_tab_at_the_servers_url(orders):
    with (
        http_server(orders[0], "--isolated", callers=1) as server,
        server.client(token(0), mode=ERAS[1]) as first,
        server.client(token(0), mode="legacy") as second,
    ):
        replies = [agent.call("archive") for agent in (first, second, first)]
        assert [(reply["output"], reply["tab"]) for reply in replies] == [
            ("order 1", tab) for tab in ("t1", "t2", "t1")
        ]
