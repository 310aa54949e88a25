"""Browser processes of ours. One that we drive has a DevTools pipe, and never outlives us."""

from __future__ import annotations

import asyncio
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO
from weakref import WeakSet

from pywebmcp.browser.cdp.connection import Connection
from pywebmcp.browser.cdp.pipe import Pipe
from pywebmcp.browser.chromium.executable import how_to_get_one
from pywebmcp.browser.chromium.profiles import Profile
from pywebmcp.core.errors import BrowserError

_EXIT_TIMEOUT = 5

_NO_SANDBOX = re.compile(rb"No usable sandbox|SUID sandbox helper binary|Failed to move to new namespace")
_APPARMOR_RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_APPARMOR_HELP = (
    "https://chromium.googlesource.com/chromium/src/+/main/docs/security/apparmor-userns-restrictions.md"
)

_FLAGS = (
    "--no-first-run",
    "--no-default-browser-check",
    "--hide-crash-restore-bubble",
    "--disable-search-engine-choice-screen",
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-client-side-phishing-detection",
    "--disable-component-extensions-with-background-pages",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-domain-reliability",
    "--disable-sync",
    "--metrics-recording-only",
    "--no-pings",
    # On Windows, Chrome and Edge would start a second process, which does not get our pipe.
    "--do-not-de-elevate",
    "--edge-skip-compat-layer-relaunch",
    # Nothing switches these three services off, so they get an address that is not on any network.
    "--component-updater=url-source=data:",
    "--gcm-checkin-url=data:,",
    '--gaia-config-contents={"urls":{"list_accounts_url":{"url":"data:,"}}}',
)
_FEATURES_OFF = (
    # These call the browser's maker.
    "AimEnabled",
    "AimServerRequestOnStartupEnabled",
    "AutofillServerCommunication",
    "MediaRouter",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "PreconnectToSearch",
    "Translate",
    # These start renderers that an agent has no use for.
    "WebUIOmniboxPopup",
    "WebUIOmniboxAimPopup",
    # This draws a thumbnail of each tab that goes to the background.
    "TabHoverCardImages",
)


def _plain_flags(profile: Profile) -> list[str]:
    # A spare renderer slows the first page and speeds later ones. A throwaway browser often has only one.
    off = [*_FEATURES_OFF, "SpareRendererForSitePerProcess"] if profile.throwaway else _FEATURES_OFF
    flags = [*_FLAGS, f"--disable-features={','.join(off)}", f"--user-data-dir={profile.folder}"]
    if profile.throwaway:
        flags += ["--password-store=basic", "--use-mock-keychain"]
    else:
        flags.append("--restore-last-session")  # the browser then keeps session cookies with the others
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")  # Chromium will not start as root with it
    return flags


def command_line(
    executable: str, profile: Profile, *, headless: bool, native: bool = True, window: Sequence[str] = ()
) -> list[str]:
    """`window` has the flags for a first window. Without them the browser starts with none."""
    flags = ["--remote-debugging-pipe=cbor", *(window or ["--no-startup-window"]), *_plain_flags(profile)]
    # Unlike --enable-features, a later flag of a launcher script cannot undo this one.
    flags.append(f"--{'enable' if native else 'disable'}-blink-features=WebMCP")
    if headless:
        flags += ["--headless", "--disable-gpu", "--mute-audio", "--window-size=1280,900"]
    return [executable, *flags]


def _stderr_tail(errors: IO[bytes]) -> str:
    errors.seek(max(0, errors.seek(0, os.SEEK_END) - 600))
    return " ".join(errors.read().decode(errors="replace").split())


def _check_sandbox(executable: str, errors: IO[bytes]) -> None:
    """Name the cause if AppArmor stopped the browser. A stack trace may push it out of the last lines."""
    errors.seek(0)
    if not _NO_SANDBOX.search(errors.read(65536)):
        return
    with suppress(OSError):
        if _APPARMOR_RESTRICTION.read_bytes().strip() == b"1":
            raise BrowserError(
                f"{executable} did not start, because AppArmor does not let it make the user namespace that "
                "its sandbox needs. Use Google Chrome's .deb package or the Chromium snap, which Ubuntu "
                "allows, and name it with --browser. Or give this browser an AppArmor profile with the rule "
                f"`userns`: see {_APPARMOR_HELP}"
            ) from None


class PlainBrowser:
    """A window for the user alone. A DevTools pipe or port would set `navigator.webdriver`."""

    def __init__(self, executable: str, profile: Profile, url: str) -> None:
        self._executable = executable
        self._profile = profile
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                [executable, *_plain_flags(profile), "--disable-background-mode", url],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=self._errors,
                start_new_session=True,  # a second interrupt would make it quit without saving
            )
        except OSError as error:
            self._errors.close()
            profile.release()
            raise BrowserError(f"{executable} would not start: {error}. {how_to_get_one()}") from error

    def wait(self) -> None:
        self._process.wait()

    def end(self) -> None:
        """Have it quit as from its menu, which saves the profile."""
        with self._errors:
            try:
                self._quit()
            finally:
                self._profile.release()

    def _quit(self) -> None:
        if code := self._process.poll():
            _check_sandbox(self._executable, self._errors)
            said = _stderr_tail(self._errors) or "nothing"
            raise BrowserError(f"{self._executable} ended with code {code}. It said: {said}. Try again.")
        if code is not None:
            return
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/pid", str(self._process.pid)], capture_output=True, check=False)
        else:
            self._process.send_signal(signal.SIGINT)
        try:
            self._process.wait(3 * _EXIT_TIMEOUT)
        except subprocess.TimeoutExpired:
            self._process.kill()
            raise BrowserError(
                "The browser would not quit, so the sign-in may be lost. Try again, and close the window."
            ) from None


_pipes: WeakSet[socket.socket | IO[bytes]] = WeakSet()
"""Our ends of the pipes whose closing ends a browser."""


def _drop_pipes() -> None:
    """Drop a forked child's copies, which would keep the browser alive. Their numbers stay taken."""
    with open(os.devnull, "r+b") as nothing:
        for pipe in _pipes:
            with suppress(OSError, ValueError):  # it is closed already
                os.dup2(nothing.fileno(), pipe.fileno(), inheritable=False)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_drop_pipes)


class BrowserProcess:
    """A browser that we drive over a DevTools pipe."""

    def __init__(
        self, executable: str, profile: Profile, *, headless: bool, native: bool, window: Sequence[str] = ()
    ) -> None:
        self.executable = executable
        self.profile = profile
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._spawn(command_line(executable, profile, headless=headless, native=native, window=window))
        except OSError as error:
            self._clean_up()
            raise BrowserError(f"{executable} would not start: {error}. {how_to_get_one()}") from error

    def stderr_tail(self) -> str:
        return _stderr_tail(self._errors)

    def check_sandbox(self) -> None:
        """For a browser that did not start. Raises `BrowserError` if AppArmor stopped it."""
        _check_sandbox(self.executable, self._errors)

    def _clean_up(self) -> None:
        self._errors.close()
        self.profile.release()
        if self.profile.throwaway:
            shutil.rmtree(self.profile.folder, ignore_errors=True)

    if sys.platform == "win32":

        def _spawn(self, command: list[str]) -> None:
            from asyncio import windows_utils

            their_in, self._out = windows_utils.pipe(duplex=True, overlapped=(False, True))
            self._in, their_out = windows_utils.pipe(overlapped=(True, False))
            with windows_utils.PipeHandle(their_in), windows_utils.PipeHandle(their_out):
                for handle in (their_in, their_out):
                    os.set_handle_inheritable(handle, True)
                self._browser = subprocess.Popen(
                    [*command, f"--remote-debugging-io-pipes={their_in},{their_out}"],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=self._errors,
                    creationflags=subprocess.CREATE_NEW_PROCESS_GROUP,
                    startupinfo=subprocess.STARTUPINFO(
                        lpAttributeList={"handle_list": [their_in, their_out]}
                    ),
                )

        async def connect(self, connection: Connection) -> None:
            from asyncio.windows_utils import PipeHandle

            loop = asyncio.get_running_loop()
            out, _ = await loop.connect_write_pipe(asyncio.Protocol, PipeHandle(self._out))
            await loop.connect_read_pipe(lambda: Pipe(connection, out), PipeHandle(self._in))

        def end(self) -> None:
            """Wait until the browser has gone. Close its pipe first."""
            with suppress(subprocess.TimeoutExpired):
                self._browser.wait(_EXIT_TIMEOUT)
            self._browser.kill()
            self._browser.wait()  # its open files cannot be deleted
            self._clean_up()

    else:

        def _spawn(self, command: list[str]) -> None:
            folder, throwaway = str(self.profile.folder), self.profile.throwaway
            self._socket, theirs = socket.socketpair()
            with theirs:
                self._browser = subprocess.Popen(
                    # The pipe must be descriptors 3 and 4, which Popen cannot arrange. posix_spawn can,
                    # but it cannot start a session in Pythons built for an old glibc, such as conda's.
                    ["/bin/sh", "-c", 'exec "$@" 3<&0 4<&0 </dev/null', "sh", *command],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=self._errors,
                    # Chromium leaves files in TMPDIR when it is killed.
                    env=dict(os.environ, TMPDIR=folder) if throwaway and len(folder) < 60 else None,
                    # Its own session keeps Ctrl-C away until we have cancelled our calls.
                    start_new_session=True,
                )
            grace = ["0", folder] if throwaway else [str(10 * _EXIT_TIMEOUT), ""]
            self._reaper = subprocess.Popen(
                ["/bin/sh", str(Path(__file__).with_name("reaper.sh")), str(self._browser.pid), *grace],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={"PATH": os.defpath},
                start_new_session=True,
            )
            assert self._reaper.stdin
            _pipes.update((self._socket, self._reaper.stdin))

        async def connect(self, connection: Connection) -> None:
            await asyncio.get_running_loop().create_connection(lambda: Pipe(connection), sock=self._socket)

        def end(self) -> None:
            """Wait until the browser has gone. One with a persistent profile gets time to save it."""
            self._socket.close()
            assert self._reaper.stdin
            self._reaper.stdin.close()
            self._browser.wait()
            self._reaper.wait()
            self._clean_up()
