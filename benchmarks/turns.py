"""One turn of one contender: a fresh process and browser do the chosen works and return the samples."""

import json
import subprocess
import sys
import time
from functools import partial

from benchmarks import peers, rpc
from benchmarks.servers import Server
from benchmarks.stage import WEBMCP, Stage
from benchmarks.workload import Samples, Workload
from pywebmcp.browser.chromium.process import command_line
from pywebmcp.browser.chromium.profiles import Profile


def mcp_server(server: Server, stage: Stage) -> Samples:
    # Memory is read after all the works, so that it does not depend on which rows were chosen.
    works = {"warm", "navigate", "large"} if "memory" in stage.works else stage.works
    with server.command(stage) as command:
        workload = Workload(stage.url, works, started := time.monotonic(), server.check)
        with rpc.connect(stage, command) as client:
            client.initialize()
            tools = client.list_tools()
            ready = 1000 * (time.monotonic() - started)
            for call in workload:
                workload.finish(call, server.call(client, call))
            daemons = [int(file.read_text()) for file in stage.scratch.glob("*.pid")]
            memory = _megabytes([client.pid, *daemons])
    listed = json.dumps(tools, ensure_ascii=False, separators=(",", ":")).encode()
    return {**workload.samples, "ready": [ready], "memory": [memory], "list": [len(listed)]}


def pywebmcp_command(stage: Stage) -> Samples:
    workload = Workload(stage.url, (), time.monotonic())
    (call,) = workload
    fields = [f"{name}={value}" for name, value in call.input.items()]
    options = [f"--url={call.url}", "--json", "--browser", stage.browser]
    workload.finish(call, json.loads(stage.run(WEBMCP, "call", call.tool, *fields, *options))["output"])
    return workload.samples


def agent_browser_command(stage: Stage) -> Samples:
    # Closing is timed too, as our one command also ends with no browser left.
    with stage.agent_browser() as program:
        workload = Workload(stage.url, (), time.monotonic())
        (call,) = workload
        stage.run(program, "open", str(call.url))
        printed = stage.run(
            program, "webmcp", "invoke", call.tool, "--params", json.dumps(call.input), "--json"
        )
    workload.finish(call, json.loads(printed)["data"]["output"])
    return workload.samples


def pywebmcp_open(stage: Stage) -> Samples:
    run = partial(stage.run, WEBMCP, env={"XDG_RUNTIME_DIR": str(stage.scratch)})
    workload = Workload(stage.url, stage.works, time.monotonic())
    try:
        for call in workload:
            if call.url:
                run("open", call.url, "--headless", "--isolated", "--browser", stage.browser)
            fields = [f"{name}={value}" for name, value in call.input.items()]
            workload.finish(call, json.loads(run("call", call.tool, *fields, "--json"))["output"])
    finally:
        run("close")
    return workload.samples


def agent_browser_open(stage: Stage) -> Samples:
    with stage.agent_browser() as program:
        workload = Workload(stage.url, stage.works, time.monotonic())
        for call in workload:
            if call.url:
                stage.run(program, "open", call.url)
            printed = stage.run(
                program, "webmcp", "invoke", call.tool, "--params", json.dumps(call.input), "--json"
            )
            workload.finish(call, json.loads(printed)["data"]["output"])
    return workload.samples


def python_driver(module: str, stage: Stage, **env: str) -> Samples:
    path = f"{peers.ROOT}:{peers.playwright_python()}" if "playwright" in module else str(peers.ROOT)
    arguments = [stage.browser, stage.url, str(time.monotonic()), *stage.works]
    printed = stage.run(
        sys.executable, "-m", f"benchmarks.drivers.{module}", *arguments, env={"PYTHONPATH": path, **env}
    )
    samples: Samples = json.loads(printed)
    return samples


def bare_pipe(road: str, stage: Stage) -> Samples:
    # With other flags than ours, the floor would measure the flags.
    command = command_line(stage.browser, Profile(stage.scratch / "profile", throwaway=True), headless=True)
    (stage.scratch / "command.json").write_text(json.dumps(command))
    return python_driver("pipe", stage, FLOOR_ROAD=road)


def _megabytes(roots: list[int]) -> float:
    """The resident memory of these processes and their descendants, without the browser."""
    listing = subprocess.check_output(
        ["ps", "-Aww", "-o", "pid=,ppid=,rss=,args="], text=True, errors="replace"
    )
    rows = [line.split(None, 3) for line in listing.splitlines() if "--user-data-dir" not in line]
    family = set(roots)
    while children := {int(row[0]) for row in rows if int(row[1]) in family} - family:
        family |= children
    return sum(int(row[2]) for row in rows if int(row[0]) in family) * 1024 / 1e6
