"""Exit with 0 if pywebmcp finds a browser that is new enough; otherwise say what is wrong."""

import os
import re
import subprocess
import sys

from pywebmcp.browser.find import OLDEST_VERSION, find_browser
from pywebmcp.core.errors import BrowserError

try:
    browser = find_browser(os.environ.get("WEBMCP_BROWSER"))
except BrowserError as error:
    sys.exit(str(error))

version = subprocess.run([browser, "--version"], capture_output=True, text=True).stdout
major = re.search(r"(\d+)\.\d+", version)
if not major or int(major[1]) < OLDEST_VERSION:
    sys.exit(f"{browser} is older than {OLDEST_VERSION}. Update it, or name another in WEBMCP_BROWSER.")
