"""Reading a storage-state file, and how its option combines with a profile."""

import json

import pytest

from pywebmcp import ConfigError
from pywebmcp.bridge.settings import load_settings
from pywebmcp.config.storage_state import read_storage_state

COOKIE = {"name": "session", "value": "s3cret", "domain": "rooms.example"}


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ('{"cookies": [\n{"value": "s3cret",}]}', "line 2: this is not JSON"),
        ("", "line 1: this is not JSON"),
        ([COOKIE], 'not an object with "cookies"'),
        ({"name": "s3cret"}, 'not an object with "cookies"'),
        ({"cookies": [COOKIE | {"domain": ""}]}, 'at cookies[0]: Give the cookie a "domain"'),
        ({"cookies": [COOKIE | {"expires": 1.9e12}]}, "at cookies[0].expires: Give seconds"),
        ({"cookies": [COOKIE | {"sameSite": "s3cret"}]}, "at cookies[0].sameSite"),
        (
            {"origins": [{"origin": "file:///s3cret", "localStorage": []}]},
            "at origins[0].origin: Give an origin",
        ),
        (
            {"origins": [{"origin": "https://a.example", "localStorage": {"a": "s3cret"}}]},
            "at origins[0].localStorage",
        ),
    ],
)
def test_a_mistake_is_named_without_its_value(tmp_path, content, said):
    (file := tmp_path / "state.json").write_text(content if isinstance(content, str) else json.dumps(content))
    with pytest.raises(ConfigError) as error:
        read_storage_state(file)
    assert said in str(error.value) and "s3cret" not in str(error.value)


def test_the_higher_of_a_profile_and_a_storage_state_wins():
    def chosen(options, **environ):
        settings = load_settings(options, persistent=True, environ=environ)
        return settings.profile, settings.storage_state and settings.storage_state.path.name

    assert chosen({"storage_state": "a.json"}, WEBMCP_PROFILE="work") == (None, "a.json")
    assert chosen({"profile": "work"}, WEBMCP_STORAGE_STATE="a.json") == ("work", None)
    assert chosen({}, WEBMCP_STORAGE_STATE="a.json") == (None, "a.json")
    with pytest.raises(ConfigError, match="Give only one"):
        chosen({"profile": "work", "storage_state": "a.json"})
