import pytest
from support.screen import screen

import pywebmcp


def test_a_display_that_refuses_the_browser_is_named_as_the_cause(tmp_path):
    with screen(cookie=tmp_path / "cookie"), pytest.MonkeyPatch.context() as patch:
        patch.delenv("XAUTHORITY")
        with pytest.raises(pywebmcp.BrowserError) as error, pywebmcp.launch(headless=False) as browser:
            browser.open("about:blank")
    assert "could not reach the display" in str(error.value)
    assert "XAUTHORITY is not set" in str(error.value)
    assert "install" not in str(error.value).lower()
