"""Exit with 0 if pywebmcp finds a browser that is new enough; otherwise say what is wrong."""

import re
import subprocess
import sys

from pywebmcp.browser.find import find_browser
from pywebmcp.core.errors import BrowserError

OLDEST = 150

try:
    browser = find_browser()
except BrowserError as error:
    sys.exit(str(error))

version = subprocess.run([browser, "--version"], capture_output=True, text=True).stdout
major = re.search(r"(\d+)\.\d+", version)
if not major or int(major[1]) < OLDEST:
    sys.exit(f"{browser} is not version {OLDEST} or later. Update it, or name another in WEBMCP_BROWSER.")
