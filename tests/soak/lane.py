"""One client and its browser: bursts of calls in several tabs, with faults thrown in."""

import asyncio
import os
import random
import signal
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from soak import clients, processes, work
from soak.ledger import Ledger
from soak.work import CALM, UPSETTING

TABS = 3
HANG = 90
GROWTH = {"MB": 8, "descriptors": 8}
CALLS_TO_A_KILL = 1500

FAULTS = {"cancel": 8, "vanish": 3, "navigate": 4, "close": 2, "crash": 2}
USABLE = {"completed", "navigated", "submitted", "tool_error", "invalid_input", "document_gone", "left"}
USABLE |= {"downloaded", "file_not_allowed"}


class Lane:
    def __init__(self, client, ledger, url, files):
        self.client, self.ledger, self.url, self.files = client, ledger, url, files
        self.total, self.begun = len(ledger.effects) - 1, 1  # call 0 was the task that is saved
        self.kills = range(min(CALLS_TO_A_KILL, self.total) // 2, self.total, CALLS_TO_A_KILL)
        self.faults, self.samples, self.seen = Counter(), [], {}

    async def work(self, rng):
        tab = None
        while self.begun < self.total:
            try:
                async with asyncio.timeout(HANG):
                    tab = tab or await self.client.open(self.url, None)
                    if tab and not await self.burst(tab, rng):
                        tab = await self.reopen(tab)
            except TimeoutError:
                self.ledger.violations.append(f"hang: {tab} was silent for {HANG} s near call {self.begun}")
                return
            if self.begun >= len(self.samples) * self.total / 40:
                self.samples.append(processes.footprint(self.client.pid))

    async def reopen(self, tab):
        if (opened := await self.client.open(self.url, tab)) != tab:
            await self.client.close(tab)
        return opened

    async def burst(self, tab, rng):
        """Returns whether the tab can go on as it is."""
        tools = rng.choices(list(CALM), CALM.values(), k=rng.choice([1, 2, 4, 8, 16, 24]))
        fault = rng.choices(list(FAULTS), FAULTS.values())[0] if rng.random() < 0.12 else None
        if rng.random() < (0.5 if fault else 0.1):
            tools = rng.sample(UPSETTING, rng.choice([1, 1, 2])) + tools[: rng.choice([0, 0, 3])]
        if self.kills and self.begun >= self.kills[0]:
            fault, self.kills = "kill", self.kills[1:]
        numbers = range(self.begun, min(self.begun + len(tools), self.total))
        self.begun = numbers.stop
        plan = [(n, tool, rng.choice(["accept", "dismiss"])) for n, tool in zip(numbers, tools, strict=False)]
        delay, pick = rng.random() ** 2 * 0.15, rng.random()
        if fault == "vanish":
            await self.vanish(tab, plan, delay)
        else:
            calls = [asyncio.create_task(self.call(self.client, tab, *each)) for each in plan]
            if fault:
                await asyncio.sleep(delay)
                await self.inflict(fault, tab, calls, pick)
            await self.finish(calls)
        self.faults[fault or "none"] += 1
        return fault != "close" and all(self.ledger.ends[number][2] in USABLE for number in numbers)

    async def finish(self, calls):
        for result in await asyncio.gather(*calls, return_exceptions=True):
            if isinstance(result, Exception):
                self.ledger.violations.append(f"a call raised {result!r}")

    async def vanish(self, tab, plan, delay):
        """A client makes its calls and is gone, with all of them unanswered or left waiting."""
        async with self.client.guest() as guest:
            calls = [asyncio.create_task(self.call(guest, tab, *each)) for each in plan]
            await asyncio.sleep(delay)
            for call in calls:
                call.cancel()
            await self.finish(calls)

    async def inflict(self, fault, tab, calls, pick):
        if fault == "cancel" and calls:
            calls[int(pick * len(calls))].cancel()
        elif fault == "navigate":
            await self.client.open(self.url, tab)
        elif fault == "close":
            await self.client.close(tab)
        elif fault in ("crash", "kill"):
            self.note_processes()
            pids = processes.ours("--type=renderer" if fault == "crash" else "--remote-debugging-pipe")
            with suppress(ProcessLookupError, IndexError):
                os.kill(pids[int(pick * len(pids)) if fault == "crash" else 0], signal.SIGKILL)

    async def call(self, client, tab, number, tool, answer):
        reply = {"status": "abandoned", "reason": "left"}
        try:
            latest = await work.begin(client, tab, tool, f"tok{number}x", self.files)
            while latest["status"] == "waiting":
                action = answer if latest["reason"] == "dialog" else "wait"
                self.faults["dialog"] += action != "wait"
                latest = await client.resume(tab, latest["call_id"], action)
            reply = latest
        finally:
            self.ledger.record(number, tool, reply)

    async def last_call(self):
        """The client will hang up on this one."""
        tab = await self.client.open(self.url, None)
        call = asyncio.create_task(self.call(self.client, tab, self.total, "pay_late", "accept"))
        await asyncio.sleep(0.03)
        self.faults["hang up"] += 1
        return call

    def note_processes(self):
        self.seen |= {pid: line for pid in processes.ours("") if (line := processes.command(pid))}

    def growth(self):
        """From the second quarter of the run, when all is warm, to the last.

        By the lower quartile of each: a leak raises that, and the sockets of open HTTP requests do not.
        """
        quarter = max(1, len(self.samples) // 4)
        for column, (unit, allowed) in enumerate(GROWTH.items()):
            series = [sample[column] for sample in self.samples]
            parts = series[quarter : 2 * quarter] or series, series[-quarter:]
            early, late = (sorted(part)[len(part) // 4] for part in parts)
            if late - early > allowed:
                self.ledger.violations.append(f"growth: from {early:.0f} to {late:.0f} {unit}")
            yield f"{early:.0f} to {late:.0f} {unit}"

    async def left_processes(self):
        deadline = time.monotonic() + 10
        strays = processes.naming(os.environ["TMPDIR"]) + processes.naming(os.environ["XDG_CONFIG_HOME"])
        self.seen |= {pid: line for pid in strays if (line := processes.command(pid))}
        while left := [pid for pid, line in self.seen.items() if processes.command(pid) == line]:
            if time.monotonic() > deadline:
                break
            await asyncio.sleep(0.1)
        return left


async def soak(face, calls, seed, folder, files):
    ledger = Ledger(calls)
    asyncio.get_running_loop().set_exception_handler(
        lambda loop, context: ledger.violations.append(f"unhandled: {context}")
    )
    async with await asyncio.start_server(ledger.serve, "127.0.0.1", 0) as site:
        url = f"http://127.0.0.1:{site.sockets[0].getsockname()[1]}/"
        ledger.record(0, "act_post", await work.save_task(url, "tok0x", files / "saved.yaml"))
        os.environ["WEBMCP_ADAPTER"] = f"{work.ADAPTER}={url}\n{files / 'saved.yaml'}"
        os.environ["WEBMCP_DOWNLOADS"] = str(files / "downloads")
        async with getattr(clients, face)() as client:
            lane = Lane(client, ledger, url, files)
            await asyncio.gather(*(lane.work(random.Random(f"{seed} {tab}")) for tab in range(TABS)))
            lane.note_processes()
            last = await asyncio.wait_for(lane.last_call(), HANG)
        await asyncio.wait_for(asyncio.gather(last, return_exceptions=True), HANG)
        if left := await lane.left_processes() + os.listdir(folder):
            ledger.violations.append(f"left behind: {left}")
        await asyncio.wait_for(asyncio.gather(*ledger.connections), HANG)
    ledger.audit(files / "downloads")
    if ledger.counts["ok completed"] < calls / 2:
        ledger.violations.append("fewer than half of the calls completed, so the run proves little")
    del lane.faults["none"]
    growth = ", ".join(lane.growth())
    return ledger.counts, ledger.successes, lane.faults, sum(ledger.effects), growth, ledger.violations


def run(face, native, calls, seed):
    """Needs a process of its own: it sets the environment, and measures and ends its descendants."""
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as folder:
        for name in [name for name in os.environ if name.startswith("WEBMCP_") and name != "WEBMCP_BROWSER"]:
            del os.environ[name]
        os.environ |= {f"XDG_{kind}_HOME": home for kind in ("CONFIG", "DATA", "STATE")}
        os.environ |= {"TMPDIR": folder, "WEBMCP_NATIVE": str(native), "WEBMCP_HEADLESS": "1"}
        tempfile.tempdir = folder
        return asyncio.run(soak(face, calls, f"{seed} {face} {native}", folder, Path(home)))
