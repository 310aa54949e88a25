"""Help and the options' bounds, as a newcomer meets them."""

import re

import click
import pytest
from click.testing import CliRunner

from pywebmcp.cli import COMMANDS, main


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_defaults_and_no_raw_ranges(name):
    command = main.get_command(None, name)
    context = click.Context(command)
    for option in command.params:
        if isinstance(option, click.Option):
            text = " ".join(option.get_help_record(context))
            assert not re.search(r"x[<>]|RANGE", text)
            if type(option.default) in (int, float, str) and option.default:
                assert "[default: " in text


@pytest.mark.parametrize(
    ("name", "option", "taken", "refused"),
    [
        ("check", "max_pages", ["1", "10000"], ["0", "10001", "1.5"]),
        ("check", "max_probes", ["1"], ["0", "many"]),
        ("check", "settle", ["0", "600"], ["-0.1", "600.1", "nan"]),
        ("eval", "runs", ["1", "1000"], ["0", "1001"]),
        ("eval", "pass_rate", ["0", "1"], ["1.01", "nan"]),
        ("inspect", "port", ["0", "65535"], ["-1", "65536"]),
        ("open", "idle", ["0.1", "10000000"], ["0", "10000001", "nan", "inf"]),
    ],
)
def test_numbers_at_and_past_their_bounds(name, option, taken, refused):
    [kind] = [each.type for each in main.get_command(None, name).params if each.name == option]
    assert [kind.convert(text, None, None) for text in taken] == list(map(float, taken))
    for text in refused:
        with pytest.raises(click.BadParameter, match=r"Give a (whole )?number"):
            kind.convert(text, None, None)


def test_a_browsers_name_has_up_to_40_characters(monkeypatch):
    monkeypatch.setattr("pywebmcp.cli.commands.page.peek", lambda *args: None)
    monkeypatch.setattr("signal.signal", lambda *args: None)
    assert [CliRunner().invoke(main, ["close", "--name", "n" * n]).exit_code for n in (40, 41)] == [0, 2]
