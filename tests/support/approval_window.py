"""A person's hands on the approval window. Use them inside `screen()`."""

import subprocess
import time

from support.screen import xdotool

TITLE = "An agent needs your approval"
_PACE = 0.8  # the window ignores input that comes sooner than a person could have read it
_ATTEMPTS = 15


def _search(*options):
    command = ["xdotool", "search", *options, "--onlyvisible", "--name", TITLE]
    return subprocess.run(command, capture_output=True, text=True, timeout=90).stdout.split()


def open_windows():
    return _search()


class Window:
    """The approval window, once it is on the screen."""

    def __init__(self):
        self.id = _search("--sync")[0]
        shell = subprocess.check_output(["xdotool", "getwindowgeometry", "--shell", self.id], text=True)
        size = dict(line.split("=") for line in shell.split())
        self._left, self._right = int(size["X"]), int(size["X"]) + int(size["WIDTH"])
        self._row = int(size["Y"]) + int(size["HEIGHT"]) - 38

    @property
    def is_open(self):
        return self.id in open_windows()

    def click(self, control, times=1):
        x = {"box": self._left + 90, "decline": self._right - 170, "approve": self._right - 65}[control]
        xdotool("mousemove", x, self._row, "click", "--repeat", times, "1")

    def _until_closed(self, *acts):
        for _ in range(_ATTEMPTS):
            for act in acts:
                if not self.is_open:
                    return
                act()
                time.sleep(_PACE)
        raise AssertionError("The approval window stayed open")

    def await_closed(self):
        self._until_closed(lambda: None)

    def approve(self):
        def start_over():
            xdotool("mousemove", self._left + 90, self._row - 100, "click", "1", "key", "x")

        self._until_closed(start_over, lambda: self.click("box"), lambda: self.click("approve"))

    def decline(self):
        self._until_closed(lambda: self.click("decline"))
