"""The committed bundles of the page scripts."""

import subprocess
from pathlib import Path

from pywebmcp import js


def test_every_bundle_is_current(tmp_path):
    subprocess.run([Path(__file__).parents[1] / "scripts/build-js", tmp_path], check=True)
    built, committed = (
        {file.name: file.read_text() for file in folder.iterdir()}
        for folder in (tmp_path, js.path("injected").parent)
    )
    assert committed == built, "Run scripts/build-js."
