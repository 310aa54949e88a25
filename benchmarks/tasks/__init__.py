"""Whole tasks in real apps, done by pywebmcp and by its peers: `python -m benchmarks.tasks`."""

import sys

from benchmarks.peers import ROOT

sys.path.append(str(ROOT / "tests"))  # the apps, the values and the checks are those of tests/apps
