"""Real front-end libraries, as scripts that a test's site can serve."""

import subprocess
from functools import cache
from pathlib import Path

NODE_MODULES = Path(__file__).parents[2] / "node_modules"


@cache
def react_app(name):
    """The app in `react/NAME.jsx`, with React. It draws itself in the page's `<main>`."""
    source = Path(__file__).with_name("react") / f"{name}.jsx"
    command = [NODE_MODULES / ".bin/esbuild", source, "--bundle", "--minify", "--jsx=automatic"]
    return subprocess.check_output(command, encoding="utf-8")


@cache
def htmx():
    return (NODE_MODULES / "htmx.org/dist/htmx.min.js").read_text(encoding="utf-8")


def script_tag(site, source):
    """Serve the script, and return the tag that loads it."""
    site.respond("/bundle.js", body=source, Content_Type="text/javascript; charset=utf-8")
    return "<script src=/bundle.js></script>"
