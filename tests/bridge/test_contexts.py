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
