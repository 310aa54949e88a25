"""A framework that is too old."""

import pytest

from pywebmcp import ConfigError
from pywebmcp.site._versions import require_supported


@pytest.mark.parametrize(
    ("framework", "old", "new"),
    [("Flask", "2.3.3", "3.0.0"), ("Django", "4.1.13", "4.2"), ("FastAPI", "0.99.1", "0.115.0rc1")],
)
def test_an_old_framework_is_named_with_the_upgrade(framework, old, new, tmp_path, monkeypatch):
    def install(version):
        (folder := tmp_path / version / f"{framework}-{version}.dist-info").mkdir(parents=True)
        (folder / "METADATA").write_text(f"Name: {framework}\nVersion: {version}\n")
        monkeypatch.syspath_prepend(folder.parent)

    install(new)
    require_supported(framework)
    install(old)
    with pytest.raises(ConfigError, match=f"needs {framework} .* and {old} is installed. Upgrade it: pip"):
        require_supported(framework)
