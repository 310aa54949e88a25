"""A browser together with a site whose pages load a polyfill, or none."""

import json
import subprocess
from pathlib import Path

from support.drivers import Chromium, Firefox
from support.site import Site

ROOT = Path(__file__).parents[2]
HARNESS = Path(__file__).with_name("behaviours.js")
BEHAVIOURS = {path.stem: path for path in sorted((ROOT / "tests/polyfill/behaviours").glob("*.js"))}
RUNNERS = ("native", "chromium", "firefox")
HEAD = '<!doctype html><meta charset=utf-8><link rel=icon href="data:,"><script src=/polyfill.js></script>'


def behaviour_names(file):
    script = f"{HARNESS.read_text()}\n{BEHAVIOURS[file].read_text()}\nconsole.log(JSON.stringify(behaviourNames()))"
    return json.loads(
        subprocess.run(["node"], input=script, stdout=subprocess.PIPE, text=True, check=True).stdout
    )


class Runner:
    """`/blank` is an empty page with the polyfill, and `/bare` one without. Both suit frames."""

    def __init__(self, name, polyfill):
        self.name = name
        self.site = Site()
        self.script("/polyfill.js", "" if name == "native" else polyfill)
        self.script("/harness.js", HARNESS.read_text())
        self.site.respond("/blank", body=f"{HEAD}<script src=/harness.js></script><body>")
        self.site.respond("/bare", body="<!doctype html><script src=/harness.js></script><body>")
        flags = ["--enable-blink-features=WebMCP"] if name == "native" else []
        self.driver = Firefox() if name == "firefox" else Chromium(*flags)
        self.evaluate = self.driver.evaluate

    def script(self, path, text):
        self.site.respond(path, body=text, Content_Type="text/javascript; charset=utf-8")

    def load(self, html="", **headers):
        """Open a page with this body. `evaluate(function, *args)` then runs in it."""
        self.driver.open(self.site.respond("/", body=f"{HEAD}<body>{html}", **headers))

    def observe(self, file, name, limit=15):
        self.script("/cases.js", BEHAVIOURS[file].read_text())
        scripts = "<script src=/harness.js></script><script src=/cases.js></script>"
        self.driver.open(self.site.respond("/", body=f"{HEAD}{scripts}<body>"))
        result = self.evaluate("runBehaviour", name, self.name, limit * 1000)
        # As text, because Python holds True equal to 1.
        return {
            key: json.dumps(result.get(key), sort_keys=True) for key in ("observed", "expected", "native")
        }

    def close(self):
        self.driver.close()
        self.site.close()
