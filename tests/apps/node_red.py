"""Node-RED, with one flow of three nodes. Its admin API seeds it and reads what was deployed."""

import json

from apps.outline import find
from apps.server import CACHE, PASSWORD, USER, App

MODULES = CACHE / "node-red/node_modules"
FLOW = [
    {"id": "orders", "type": "tab", "label": "Orders"},
    {"id": "start", "type": "inject", "z": "orders", "name": "Start", "x": 130, "y": 80, "wires": [["total"]], "props": [{"p": "payload"}], "payloadType": "date", "repeat": ""},
    {"id": "total", "type": "function", "z": "orders", "name": "Total", "x": 310, "y": 80, "wires": [[]], "func": "return msg;", "outputs": 1},
    {"id": "log", "type": "debug", "z": "orders", "name": "Log", "x": 310, "y": 200, "wires": [], "active": True, "tosidebar": True},
]  # fmt: skip


class NodeRed(App):
    name = "node-red"
    program = CACHE / "node-env/bin/node"
    sign_in_path = "/"

    def prepare(self):
        hashed = self.run(
            "--print", f"require({json.dumps(str(MODULES / 'bcryptjs'))}).hashSync('{PASSWORD}', 4)"
        )
        user = {"username": USER, "password": hashed.strip(), "permissions": "*"}
        settings = {
            "uiHost": "127.0.0.1",
            "uiPort": self.port,
            "flowFile": "flows.json",
            "adminAuth": {"type": "credentials", "users": [user]},
            "telemetry": {"enabled": False, "updateNotification": False},
            "externalModules": {"palette": {"allowInstall": False}},
            "editorTheme": {"tours": False, "palette": {"catalogues": []}},
        }
        (self.folder / "settings.js").write_text(f"module.exports = {json.dumps(settings)};")
        return [MODULES / "node-red/red.js", "--no-telemetry", "--userDir", self.folder]

    def seed(self):
        grant = {"client_id": "node-red-admin", "grant_type": "password", "scope": "*"}
        token = self.request("POST", "/auth/token", data=grant | {"username": USER, "password": PASSWORD})
        self.http.headers["Authorization"] = f"Bearer {token['access_token']}"
        self.reset()

    def reset(self):
        self.request("POST", "/flows", json=FLOW)

    def sign_in(self, page):
        page.act("type", find(page, 'textbox "Username'), USER)
        page.act("type", find(page, r'\w+ "Password'), PASSWORD)
        page.act("click", find(page, 'button "Login"'))
        find(page, 'link "Orders"')

    def nodes(self):
        """The deployed nodes and flows, by their ids."""
        return {node["id"]: node for node in self.request("GET", "/flows")}
