"""Scripts that drive one Python library each, in a process of their own so that its start is timed."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.workload import Workload


@contextmanager
def assignment() -> Iterator[tuple[str, Workload]]:
    """The browser and the workload from the command line. The samples are printed at the end."""
    browser, url, started, *works = sys.argv[1:]
    workload = Workload(url, works, float(started))
    yield browser, workload
    print(json.dumps(workload.samples))
