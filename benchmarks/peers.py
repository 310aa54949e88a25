"""Installs the peers under .cache/, each when it is first needed."""

import platform
import shutil
import subprocess
import sys
from functools import cache
from os import environ, pathsep
from pathlib import Path

import click

ROOT = Path(__file__).resolve().parent.parent
_CACHE = ROOT / ".cache" / "benchmarks"
_OLDEST_NODE = 22
_FIRST_RELEASE = "02d844a"

VERSIONS = {
    # Later releases name a tool by an id that Chromium 156 does not know.
    "chrome-devtools-mcp": "1.11.0",
    "@playwright/mcp": "0.0.88",
    "agent-browser": "0.41.2",
    "playwright": "1.66.1",
}


@cache
def node() -> Path:
    if found := shutil.which("node"):
        version = subprocess.check_output([found, "--version"], text=True)
        if int(version.lstrip("v").partition(".")[0]) >= _OLDEST_NODE:
            return Path(found)
    prefix = _CACHE / "node"
    if not prefix.exists():
        if not shutil.which("micromamba"):
            raise click.ClickException(
                f"The peers need Node {_OLDEST_NODE} or later. Install it, or micromamba."
            )
        _install(
            prefix, "micromamba", "create", "-qyp", prefix, "-c", "conda-forge", f"nodejs>={_OLDEST_NODE}"
        )
    return prefix / "bin" / "node"


def npm_package(name: str) -> Path:
    wanted = f"{name}@{VERSIONS[name]}"
    prefix = _CACHE / wanted.replace("/", "-")
    if not prefix.exists():
        options = ["--no-package-lock", "--no-audit", "--no-fund", "--no-update-notifier", "--ignore-scripts"]
        _install(prefix, "npm", "install", "--prefix", prefix, *options, wanted, first_on_path=node().parent)
    return prefix / "node_modules" / name


def agent_browser() -> Path:
    """The native program, which a global install also runs without its Node wrapper."""
    machine = "arm64" if platform.machine() in ("arm64", "aarch64") else "x64"
    program = npm_package("agent-browser") / "bin" / f"agent-browser-{sys.platform}-{machine}"
    program.chmod(0o755)
    return program


def playwright_python() -> Path:
    """A folder to put on PYTHONPATH."""
    wanted = f"playwright=={VERSIONS['playwright']}"
    target = _CACHE / wanted.replace("==", "@")
    if not target.exists():
        options = ["--quiet", "--disable-pip-version-check"]
        _install(target, sys.executable, "-m", "pip", "install", *options, "--target", target, wanted)
    return target


def first_release() -> Path:
    """The source of version 0.1.0, as a folder to put on PYTHONPATH."""
    target = _CACHE / "pywebmcp@0.1.0"
    if not target.exists():
        archive = subprocess.check_output(["git", "archive", f"{_FIRST_RELEASE}:src"], cwd=ROOT)
        target.mkdir(parents=True)
        subprocess.run(["tar", "-x", "-C", target], input=archive, check=True)
    return target


def _install(folder: Path, *command: str | Path, first_on_path: Path | None = None) -> None:
    click.echo(f"Installing {folder.relative_to(ROOT)}", err=True)
    path = f"{first_on_path}{pathsep}{environ['PATH']}" if first_on_path else environ["PATH"]
    try:
        subprocess.run(command, env={**environ, "PATH": path}, stdout=sys.stderr, check=True)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
