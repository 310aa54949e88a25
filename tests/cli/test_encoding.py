import json
import os
import subprocess
import sys


def test_output_that_its_encoding_cannot_hold_is_escaped_as_json(site):
    url = site.tools('tool("say", () => "한라실 é 🙂")')
    command = [sys.executable, "-m", "pywebmcp", "call", "say", "--json", "--url", url]
    done = subprocess.run(
        command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True, check=True
    )
    assert json.loads(done.stdout.decode("cp1252"))["output"] == "한라실 é 🙂"
