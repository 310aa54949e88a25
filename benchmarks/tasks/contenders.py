"""One translator for each contender, from the neutral steps to its own calls. All run with their defaults."""

import json
import os
import re
import shlex
import time
from contextlib import ExitStack
from itertools import groupby

from benchmarks import peers, rpc, servers
from benchmarks.tasks.agent import Actions, Agent, Exchange, Node
from benchmarks.tasks.scripts import Script, Step

_RUN_SECONDS = 3600


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _aria_nodes(snapshot: str) -> list[Node]:
    """Both peers write `- role "name" [ref=e1]: text`."""
    nodes = []
    for role, name, rest in re.findall(r"""- '?(\w+)(?: "((?:[^"\\\n]|\\.)*)")?(.*)""", snapshot):
        ref = re.search(r"ref=(\w+)", rest)
        nodes.append(Node(ref[1] if ref else "", role, (name or rest.partition(": ")[2]).strip()))
    return nodes


class _McpAgent(Agent):
    def connect(self, stack: ExitStack, *command: str | os.PathLike[str]) -> None:
        self._client = stack.enter_context(rpc.connect(self.stage, command, _RUN_SECONDS))
        self._instructions = self._client.initialize().get("instructions", "")

    def definitions(self) -> str:
        return self._instructions + _compact(self._client.list_tools())

    def call(self, tool: str, /, **arguments: object) -> str:
        start = time.perf_counter()
        reply = "".join(part["text"] for part in self._client.call(tool, **arguments)["content"])
        self.exchanges.append(Exchange(tool + _compact(arguments), reply, time.perf_counter() - start))
        return reply


class Clicking(_McpAgent):
    name = "pywebmcp, clicking"

    def start(self, stack: ExitStack) -> None:
        # No peer asks a person before an upload or a write. Saved tools must not reach the person's folder.
        command = stack.enter_context(servers.Pywebmcp().command(self.stage))
        own_folder = f"XDG_CONFIG_HOME={self.stage.scratch}"
        self.connect(stack, "env", own_folder, *command, "--yes", "--storage-state", self.cookies)

    def _output(self, tool: str, /, **arguments: object) -> str:
        return str(json.loads(self.call(tool, **arguments).split("\n")[2]).get("output", ""))

    def open(self, url: str) -> str:
        return self._output("open_page", url=url)

    def act(self, actions: Actions) -> str:
        given = [
            {"action": step.action, "ref": node and node.ref, "text": step.text} for step, node in actions
        ]
        first, *then = [{key: value for key, value in each.items() if value} for each in given]
        return self._output("act_on_page", **first, **({"then": then} if then else {}))

    def read(self, wanted: Step | None) -> str:
        return self._output("read_page", **({"query": wanted.name} if wanted and not wanted.after else {}))

    def confirm(self, proof: str) -> bool:
        return proof in self._output("read_page", query=proof)

    def nodes(self, reply: str) -> list[Node]:
        line = r'^(?!- )(?:\+|\d+:)? *(?:\[(\w+)\] (\w+)(?: "(.*?)"(?!\S))?.*|(.*))$'
        return [Node(ref, role, name or text) for ref, role, name, text in re.findall(line, reply, re.M)]


class SavedTool(Clicking):
    name = "pywebmcp, saved tool"

    def practise(self, script: Script, url: str, values: dict[str, str]) -> None:
        super().do(script, url, values)
        name = script.task.do.__name__
        description = f"{name.replace('_', ' ').capitalize()} in {script.app.__name__}."
        self.call("save_page_tool", name=name, description=description, values=values)

    def do(self, script: Script, url: str, values: dict[str, str]) -> None:
        """Opening the page is counted, because that reply gives the tool's schema."""
        self.open(url)
        self.call("call_page_tool", name=script.task.do.__name__, input=values)


class PlaywrightMcp(_McpAgent):
    name = "Playwright MCP"
    roles = {"select": "combobox", "date": "textbox", "file": "button"}  # noqa: RUF012

    def start(self, stack: ExitStack) -> None:
        command = stack.enter_context(servers.PlaywrightMcp().command(self.stage))
        (self.stage.scratch / "playwright.json").write_text("{}")  # clicks need no WebMCP
        self.connect(stack, *command, "--storage-state", self.cookies)

    def open(self, url: str) -> str:
        return self.call("browser_navigate", url=url)

    def act(self, actions: Actions) -> str:
        for fills, group in groupby(actions, lambda each: each[0].action in ("type", "select")):
            # A disabled control has no ref, but a selector for it saves a read.
            targets = [
                (step, node and (node.ref or f'role={node.role}[name="{node.name}"]')) for step, node in group
            ]
            if fills:
                fields = [
                    {"target": target, "name": step.name, "type": self.roles.get(step.role, step.role)}
                    | {"value": step.text}
                    for step, target in targets
                ]
                reply = self.call("browser_fill_form", fields=fields)
                continue
            for step, target in targets:
                if step.action == "press":
                    reply = self.call("browser_press_key", key=step.text)
                else:
                    reply = self.call("browser_click", target=target)
                if step.action == "upload":
                    reply = self.call("browser_file_upload", paths=[step.text])
        return reply

    def read(self, wanted: Step | None) -> str:
        if wanted:
            return self.call("browser_find", text=wanted.after or wanted.name)
        return self.call("browser_snapshot")

    def confirm(self, proof: str) -> bool:
        return bool(self.call("browser_wait_for", text=proof))

    def nodes(self, reply: str) -> list[Node]:
        """A control with no name has its words in the line below. Among changes, `-` marks what went."""
        nodes = _aria_nodes(re.sub(r"(?m)^- +- .*", "", reply))
        return [
            node._replace(name=below.name) if not node.name and below.role in ("strong", "img") else node
            for node, below in zip(nodes, [*nodes[1:], Node("", "", "")], strict=False)
        ]


class AgentBrowser(Agent):
    """Its command line, whose skill is a fifth of the size of its default MCP tools.

    Only a read has a reply that matters, so commands are kept until the next read and sent as one batch.
    """

    name = "agent-browser"
    roles = {"select": "combobox", "date": "spinbutton", "file": "button"}  # noqa: RUF012

    def start(self, stack: ExitStack) -> None:
        self._program = stack.enter_context(self.stage.agent_browser())
        self._kept: list[list[str]] = []
        self._send("state", "load", str(self.cookies))

    def _run(self, *arguments: str) -> str:
        stays = {"AGENT_BROWSER_IDLE_TIMEOUT_MS": str(_RUN_SECONDS * 1000)}
        return self.stage.run(self._program, *arguments, env=stays)

    def _send(self, *command: str) -> str:
        kept, self._kept, start = self._kept, [], time.perf_counter()
        arguments = ["batch", "--bail", *map(shlex.join, [*kept, command])] if kept else command
        reply = self._run(*arguments)
        # Counted as `a && b`, which needs fewer quotes.
        call = " && ".join(shlex.join(["agent-browser", *each]) for each in [*kept, command])
        self.exchanges.append(Exchange(call, reply, time.perf_counter() - start))
        return reply

    def definitions(self) -> str:
        stub = peers.npm_package("agent-browser") / "skills/agent-browser/SKILL.md"
        return stub.read_text() + self._run("skills", "get", "core")

    def open(self, url: str) -> str:
        self._kept.append(["open", url])
        return ""

    def leave(self) -> None:
        self._send("open", "about:blank")

    def act(self, actions: Actions) -> str:
        for step, node in actions:
            verb = "fill" if step.action == "type" else step.action
            if node and step.role == "date":  # `fill` and `keyboard type` leave a date field empty
                year, month, day = step.text.split("-")
                self._kept += [["click", f"@{node.ref}"], *(["press", key] for key in month + day + year)]
            else:
                self._kept.append([verb, *([f"@{node.ref}"] if node else []), *filter(None, [step.text])])
            if step.loads:
                self._kept.append(["wait", "--load", "load"])
        return ""

    def read(self, wanted: Step | None) -> str:
        return self._send("snapshot", "-i", "--delta", *([] if wanted else ["--full"]))

    def confirm(self, proof: str) -> bool:
        return bool(self._send("wait", "--text", proof))

    def nodes(self, reply: str) -> list[Node]:
        if delta := re.search(r"^\{.*", reply, re.M | re.S):
            reply = "\n".join(json.loads(delta[0])["treeChange"]["lines"])
        nodes = _aria_nodes(reply)  # a date field shows only its month, day and year
        return [each._replace(name="Due Date") if each.role == "spinbutton" else each for each in nodes]


CONTENDERS = [Clicking, SavedTool, PlaywrightMcp, AgentBrowser]
