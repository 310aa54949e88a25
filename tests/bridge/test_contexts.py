import pywebmcp


def test_contexts_share_a_process_and_nothing_else(browser, site):
    url = site.tools("""tool("set", ({to}) => { document.cookie = `who=${to}` }); tool("get", () => document.cookie);
        tool("pop", () => { open("/") })""")
    with browser.new_context() as first, browser.new_context() as second:
        one, two = first.open(url), second.open(url)
        one.call("set", {"to": "mina"})
        one.call("pop")
        assert [page.call("get").output for page in (*first.pages, two)] == ["who=mina", "who=mina", ""]
        assert (len(second.pages), browser.pages) == (1, [])
    assert browser.open(url).call("get").output == ""


def test_a_session_cookie_outlasts_the_last_tab(site):
    url = site.tools(
        'tool("set", () => { document.cookie = "who=mina" }); tool("get", () => document.cookie)'
    )
    with pywebmcp.launch(confirm=lambda request: True) as browser:
        page = browser.open(url)
        page.call("set")
        for _ in range(3):
            page.close()
            page = browser.open(url)
            assert (page.call("get").output, browser.pages) == ("who=mina", [page])
