"""The syntax of `pages=`."""

import re

import pytest

from pywebmcp import ConfigError
from pywebmcp.site import Site


def tool_on(pages):
    (site := Site()).tool(name="t", description="A tool.", pages=pages)(lambda: None)
    return site.tools["t"]


@pytest.mark.parametrize(
    ("pattern", "path", "other"),
    [
        ("/tickets/", "/tickets/", "/tickets"),
        ("", "/", "/a"),
        ("tickets/<int:id>/", "/tickets/7/", "/tickets/new/"),
        ("<slug:name>", "/a-b", "/a.b"),
        ("^tickets/(?P<id>[0-9]+)/$", "/tickets/7/", "/old/tickets/7/"),
        ("/<any(en, ko):lang>/files/<path:name>", "/ko/files/a/b.txt", "/de/files/a"),
        ("/<int(signed=True):n>/<own:name>", "/-1/민아", "/-1/a/b"),
        ("/tickets/{id}", "/tickets/7", "/tickets/7/edit"),
        ("/tickets/{id:int}/{rest:path}", "/tickets/7/", "/tickets/x/"),
        ("/tickets/:id", "/tickets/7", "/tickets/"),
        ("/tickets/*", "/tickets/7/edit", "/tickets"),
        ("*/<int:id>/*.pdf", "/a/7/b.pdf", "/a/x/b.pdf"),
    ],
)
def test_a_pattern_matches_its_pages(pattern, path, other):
    assert [*map(tool_on(pattern).is_on, (path, other))] == [True, False]


@pytest.mark.parametrize(
    ("pattern", "advice"),
    [
        ("https://shop.example/cart", "no scheme or host"),
        ("/cart?step=2", "no query"),
        ("/tickets/<int:id", "Write a variable"),
        ("/%EC%98%88", "no percent-encoding"),
        ("helpdesk:view", "not the name of a route"),
        (r"tickets/(\d+)/$", "Start a regular expression"),
        ("^tickets/(", "not a regular expression"),
        (re.compile("/a"), "Give a string"),
    ],
)
def test_a_pattern_that_can_never_match_is_an_error(pattern, advice):
    with pytest.raises(ConfigError, match=f"can never match.*{advice}"):
        tool_on(pattern)
