"""The declarations from which every interface derives."""

import inspect

import pytest

from pywebmcp.bridge.page import Page
from pywebmcp.bridge.session import Session
from pywebmcp.core.fixed_tools import FIXED_TOOLS

PASSED_ON = {"save_page_tool": Page.save_tool, "read_page": Page.read, "act_on_page": Page.act}
ONLY_IN_MCP = {"resume_call": {"offset", "filter", "tab"}}


@pytest.mark.parametrize("name", FIXED_TOOLS)
def test_a_session_takes_every_argument_of_a_fixed_tool(name):
    methods = filter(None, (getattr(Session, name), PASSED_ON.get(name)))
    taken = {parameter for method in methods for parameter in inspect.signature(method).parameters}
    assert FIXED_TOOLS[name]["inputSchema"]["properties"].keys() - taken == ONLY_IN_MCP.get(name, set())
