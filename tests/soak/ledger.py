"""The site and its ledger. Each call carries a token, and each effect is counted under that token."""

import asyncio
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

from soak.work import ACTIONS, STEPPED

PAGE = Path(__file__).with_name("page.html").read_text()
TOKEN = re.compile(r"tok(\d+)x")


class Ledger:
    def __init__(self, calls):
        # Made at full size, so that the ledger does not show as growth of the process.
        self.effects = bytearray(calls)
        self.ends = [None] * calls
        self._kinds = {}
        self.counts = Counter()
        self.successes = Counter()
        self._listed = bytearray(calls)
        self.violations = []
        self.connections = set()

    async def serve(self, reader, writer):
        self.connections.add(asyncio.current_task())
        with suppress(OSError, asyncio.IncompleteReadError):
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).decode()
                length = re.search(r"content-length: (\d+)", head, re.IGNORECASE)
                body = (await reader.readexactly(int(length[1]))).decode() if length else ""
                writer.write(self._respond(head.split()[1], body).encode())
        writer.close()
        self.connections.remove(asyncio.current_task())

    def _respond(self, path, body):
        found = TOKEN.search(path + body)
        token = found[0] if found else ""
        if found and path.startswith(("/effect", "/submit", "/download")):
            self.effects[int(found[1])] += 1
        is_page = not path.startswith(("/effect", "/download"))
        text = PAGE.replace("RECEIPT", f"Receipt {token}") if is_page else token
        status = f"303 See Other\r\nLocation: /?{token}" if path.startswith("/submit") else "200 OK"
        if path.startswith("/download"):
            status += f"\r\nContent-Disposition: attachment; filename={token}.html"
        return f"HTTP/1.1 {status}\r\nContent-Type: text/html\r\nContent-Length: {len(text)}\r\n\r\n{text}"

    def record(self, number, tool, reply):
        status, reason = reply["status"], reply["reason"]
        self.ends[number] = self._kinds.setdefault(end := (tool, status, reason), end)
        self.counts[f"{status} {reason}"] += 1
        self.successes[tool] += status == "ok"
        said = {int(each) for each in TOKEN.findall(f"{reply.get('output')} {reply.get('error')}")}
        # An action gives what changed, and a step that fails quotes its field. Other calls change those too.
        quotes_page = tool in ACTIONS or (tool in STEPPED and status != "ok")
        if quotes_page:
            said &= {number}
        is_unread = tool in ACTIONS and reply.get("output") is None  # the page was leaving
        if said - {number} or (reason == "completed" and not said and not is_unread):
            self.violations.append(f"wrong answer: call {number} to {tool} got {reply}")
        if reason == "timeout":  # every tool of the page ends well within it
            self.violations.append(f"hang: call {number} to {tool} got {reply}")
        if status == "ok" and not self.effects[number]:
            self.violations.append(f"ok before any effect: call {number} to {tool} got {reply}")
        for file in reply.get("downloads") or ():
            self._check_file(file)

    def _check_file(self, file):
        """Any outcome of a tab may list its download, but only one."""
        path, found = Path(file["path"]), TOKEN.search(file["name"])
        if not (found and path.is_file() and path.read_text() == found[0]) or self._listed[int(found[1])]:
            self.violations.append(f"wrong file, or listed twice: {file}")
        else:
            self._listed[int(found[1])] = 1

    def audit(self, downloads):
        """Run when the browser has gone, so that a late effect counts too."""
        files = {path.read_text() for path in downloads.rglob("*.html")}
        for number, (effects, end) in enumerate(zip(self.effects, self.ends, strict=True)):
            if end is None or effects not in {"ok": (1,), "refused": (0,)}.get(end[1], (0, 1)):
                self.violations.append(f"call {number} ended as {end} with {effects} effects")
            elif end[0].endswith("download") and end[1] == "ok" and f"tok{number}x" not in files:
                self.violations.append(f"call {number} ended as {end} with no file")
