"""The process that started this program: a shell, or an MCP client.

On Windows that is seldom the direct parent. `webmcp.exe` and a virtual environment's `python.exe` are
launchers, which each start the next program and wait for it.
"""

from __future__ import annotations

import os
import sys

if sys.platform == "win32":
    import _winapi
    import ctypes
    from contextlib import suppress
    from ctypes import wintypes

    _QUERY_LIMITED_INFORMATION = 0x1000
    _MAX_PATH = 32768

    def _parent_of(process: int) -> int:
        basics = (ctypes.c_size_t * 6)()  # PROCESS_BASIC_INFORMATION, which ends with the parent's id
        ctypes.windll.ntdll.NtQueryInformationProcess(
            wintypes.HANDLE(process), 0, basics, ctypes.sizeof(basics), None
        )
        return int(basics[5])

    def _is_launcher(process: int) -> bool:
        program, size = ctypes.create_unicode_buffer(_MAX_PATH), wintypes.DWORD(_MAX_PATH)
        ctypes.windll.kernel32.QueryFullProcessImageNameW(
            wintypes.HANDLE(process), 0, program, ctypes.byref(size)
        )
        launchers = [sys.argv[0], f"{sys.argv[0]}.exe"]
        if sys.prefix != sys.base_prefix:
            launchers.append(sys.executable)
        return any(os.path.isfile(each) and os.path.samefile(each, program.value) for each in launchers)

    class Parent:
        """Windows goes on giving the id of a parent that has ended, so this holds the processes open."""

        def __init__(self) -> None:
            self._processes: list[int] = []
            self.id = _parent_of(_winapi.GetCurrentProcess())
            with suppress(OSError):  # one with more rights than ours cannot be watched
                while _is_launcher(process := self._watch(self.id)):
                    self.id = _parent_of(process)

        def _watch(self, id: int) -> int:
            process = _winapi.OpenProcess(_winapi.SYNCHRONIZE | _QUERY_LIMITED_INFORMATION, False, id)
            self._processes.append(process)
            return process

        def has_gone(self) -> bool:
            return any(
                _winapi.WaitForSingleObject(each, 0) == _winapi.WAIT_OBJECT_0 for each in self._processes
            )

else:

    class Parent:
        def __init__(self) -> None:
            self.id = os.getppid()

        def has_gone(self) -> bool:
            return os.getppid() != self.id
