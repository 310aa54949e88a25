import os
import sys
from importlib import import_module
from types import SimpleNamespace

import click
import pytest

GIVEN = ["%SECRET%", "$SECRET", "~", "*"]


def arguments_of(program, monkeypatch):
    """What reaches the program's parser when Click takes its branch for Windows."""
    seen = []

    def make_context(name, args, **extra):
        seen.extend(args)
        raise click.exceptions.Exit

    monkeypatch.setattr(program, "make_context", make_context)
    with pytest.raises(SystemExit):
        program(prog_name="webmcp")
    return seen


@pytest.mark.parametrize("module", ["cli", "examples.rooms.__main__", "examples.shop.__main__"])
def test_arguments_are_not_expanded(module, monkeypatch):
    program = import_module(f"pywebmcp.{module}").main
    monkeypatch.setenv("SECRET", "hunter2")
    monkeypatch.setattr(sys, "argv", ["webmcp", *GIVEN])
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    assert "hunter2" in arguments_of(click.Command("plain"), monkeypatch)
    assert arguments_of(program, monkeypatch) == GIVEN
