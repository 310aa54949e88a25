"""A framework that is too old."""

import runpy
from importlib import import_module

import pytest

from pywebmcp import ConfigError


@pytest.mark.parametrize(
    ("framework", "old", "new"),
    [
        ("Flask", "2.3.3", "3.0.0"),
        ("Django", "4.1.13", "4.2"),
        ("FastAPI", "0.99.1", "0.115.0rc1"),
        ("Starlette", "0.37.1", "1.0"),
    ],
)
def test_the_import_names_an_old_framework_and_the_upgrade(framework, old, new, tmp_path, monkeypatch):
    module = import_module(f"pywebmcp.site.{framework.lower()}")

    def import_with(version):
        (folder := tmp_path / version / f"{framework}-{version}.dist-info").mkdir(parents=True)
        (folder / "METADATA").write_text(f"Name: {framework}\nVersion: {version}\n")
        monkeypatch.syspath_prepend(folder.parent)
        runpy.run_path(module.__file__)

    import_with(new)
    with pytest.raises(ConfigError, match=f"needs {framework} .* and {old} is installed. Upgrade it: pip"):
        import_with(old)
