import pytest

import pywebmcp

SUPPORTED = {
    "Browser": "add_cookies attach close cookies headless new_context open other_tabs pages take_notices version",
    "Page": "act call changes close closed diagnose dialog dialog_id goto http_status id read resume save_tool tool tools url",
}


@pytest.mark.parametrize("name", SUPPORTED)
def test_both_apis_have_the_supported_members(name):
    members = [each for each in dir(getattr(pywebmcp, name)) if not each.startswith("_")]
    assert members == SUPPORTED[name].split()
    assert set(members) <= set(dir(getattr(pywebmcp.aio, name)))
