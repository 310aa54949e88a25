"""Exit with 0 if pywebmcp finds a browser that is new enough; otherwise say what is wrong."""

import os
import re
import subprocess
import sys

from pywebmcp.browser.chromium.executable import OLDEST_VERSION, find_browsers
from pywebmcp.core.errors import BrowserError


def is_new_enough(browser: str) -> bool:
    version = subprocess.run([browser, "--version"], capture_output=True, text=True).stdout
    major = re.search(r"(\d+)\.\d+", version)
    return major is not None and int(major[1]) >= OLDEST_VERSION


try:
    browsers = list(find_browsers(os.environ.get("WEBMCP_BROWSER")))
except BrowserError as error:
    sys.exit(str(error))

if not any(map(is_new_enough, browsers)):
    sys.exit(f"{browsers[0]} is older than {OLDEST_VERSION}. Update it, or name another in WEBMCP_BROWSER.")
