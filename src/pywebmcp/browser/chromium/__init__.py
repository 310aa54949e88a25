"""Finding and running a Chromium browser, and the folders that it uses."""
