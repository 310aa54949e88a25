"""The package works where users put it: away from the checkout, with only its declared dependencies."""

import os
import shutil
import subprocess
import sys

import pytest
from uv import find_uv_bin

UV = find_uv_bin()


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(pytestconfig, tmp_path):
    """A copy of the work tree, so that changes are tested before they are committed."""
    copy = tmp_path / "source"
    shutil.copytree(pytestconfig.rootpath / "src", copy / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(pytestconfig.rootpath / name, copy)
    return copy


def built_wheel(source):
    run(UV, "build", "--python", sys.executable, cwd=source)
    (wheel,) = source.glob("dist/*.whl")
    return wheel


def git_url(source):
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    run("git", "init", cwd=source)
    run("git", "add", ".", cwd=source)
    run("git", *author, "commit", "--message", "Snapshot", cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [built_wheel, git_url])
def test_the_demo_runs_from_an_installed_package(package, source, tmp_path, pytestconfig):
    venv = tmp_path / "venv"
    pins = pytestconfig.rootpath / "constraints.txt"
    run(UV, "venv", "--python", sys.executable, venv, cwd=tmp_path)
    run(UV, "pip", "install", "--python", venv, "--constraints", pins, package(source), cwd=tmp_path)
    shutil.rmtree(source)

    assert '{"name":"한라실","seats":6,"floor":3}' in run(venv / "bin/webmcp", "demo", cwd=tmp_path)
