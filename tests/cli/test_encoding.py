import json
import os
import subprocess

from support.faces import WEBMCP, webmcp

WINDOWS = {"PYTHONIOENCODING": "cp1252"}


def test_pipes_carry_utf_8_whatever_the_code_page(site):
    url, piped = site.tools('tool("say", ({text}) => text)'), '\ufeff{"text": "한라실 é 🙂"}'
    done = webmcp(
        "call", "say", "--input", "-", "--json", "--url", url, input=piped, env=os.environ | WINDOWS
    )
    assert json.loads(done.stdout)["output"] == "한라실 é 🙂"
    assert "한라실 é 🙂" in done.stdout


def test_piped_text_in_another_encoding_is_refused():
    done = subprocess.run(
        [*WEBMCP, "act", "type", "a1", "-"], input="한라실".encode("cp949"), capture_output=True
    )
    assert (done.returncode, b"not UTF-8" in done.stderr) == (2, True)
