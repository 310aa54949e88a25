"""What Linux knows of the processes that the soak started."""

import os
from contextlib import suppress
from pathlib import Path


def command(pid):
    """Empty once the process has ended."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_text(errors="replace")
    return ""


def descendants(pid):
    children = []
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with suppress(OSError):
                children += map(int, Path(f"/proc/{pid}/task/{thread}/children").read_text().split())
    return [each for child in children for each in (child, *descendants(child))]


def ours(word):
    """Our descendants with that word in their command, each before its own children."""
    return [pid for pid in descendants(os.getpid()) if word in command(pid)]


def naming(folder):
    """The crash handler detaches itself, but its command has our folder in it."""
    return [int(pid) for pid in os.listdir("/proc") if pid.isdecimal() and f"{folder}/" in command(pid)]


def footprint(pid):
    """Resident megabytes, and open descriptors."""
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6, len(os.listdir(f"/proc/{pid}/fd"))
