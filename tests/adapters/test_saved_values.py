"""Where a saved tool's parameters go, and what is kept out of its file."""

import pytest

from pywebmcp.adapters.saving.values import Values

ROW = {"role": "row", "text": "draft", "exact": True}


@pytest.mark.parametrize(
    ("places", "chosen"),
    [
        ([{"role": "option", "label": "Draft"}], {"role": "option", "label": "$tag"}),
        ([{"role": "button", "label": "Save draft"}], {"role": "button", "label": "Save draft"}),
        ([{"role": "button", "label": 'Add "draft"'}], {"role": "button", "label": 'Add "$tag"'}),
        ([{"role": "option", "label": "New: draft"}], {"role": "option", "label": "New: $tag"}),
        (
            [{"label": "Edit"}, {"label": "Edit", "within": ROW}],
            {"label": "Edit", "within": ROW | {"text": "$tag"}},
        ),
    ],
)
def test_a_typed_value_goes_into_a_locator_only_where_it_picks_the_element(places, chosen):
    values = Values({"tag": "draft"})
    values.typed.add("tag")
    assert values.choose(places) == chosen


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("/#/new?project=beta", "/#/new?project=$project"),
        ("/#work", "/#work"),
        ("/#access_token=abc123&view=all", "/#view=all"),
        ("/new?_wpnonce=9f8e7d&t=eyJhbGci.eyJzdWIi.c2ln&page=2", "/new?page=2"),
    ],
)
def test_an_address_keeps_all_but_its_secrets(url, address):
    assert Values({"project": "beta"}).address(f"https://a.example{url}") == address


def test_a_search_with_a_hidden_value_does_not_become_an_address():
    values = Values({"q": "Red 7"})
    assert not values.has_unknown_values("/?q=Red+7&state=open&page=1", "")
    assert values.has_unknown_values("/?q=Red+7&ctx=a81Kx", "")


def test_a_value_in_a_writes_path_may_be_a_slug():
    assert Values({"name": "Big Plan"}).request_path("/p/big-plan/archive") == "/p/*/archive"
