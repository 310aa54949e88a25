"""JupyterLab. Its data is the files in `files`. The password is its token."""

import json
import shutil

from apps.outline import find
from apps.server import CACHE, PASSWORD, App

LONG_FILE = "".join(f"price_{number} = {number * 7}\n" for number in range(1, 401))


class JupyterLab(App):
    name = "jupyterlab"
    program = CACHE / "python-env/bin/jupyter-lab"
    sign_in_path = "/login"

    def prepare(self):
        self.files = self.folder / "files"
        self.files.mkdir()
        settings = self.folder / ".jupyter/lab/user-settings/@jupyterlab/apputils-extension"
        settings.mkdir(parents=True)
        no_news = {"fetchNews": "false", "checkForUpdates": False}
        (settings / "notification.jupyterlab-settings").write_text(json.dumps(no_news))
        return [
            "--no-browser",
            "--allow-root",
            "--ip=127.0.0.1",
            f"--port={self.port}",
            f"--ServerApp.root_dir={self.files}",
            f"--IdentityProvider.token={PASSWORD}",
            "--LabApp.news_url=",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--LabApp.extension_manager=readonly",
        ]

    def seed(self):
        self.reset()

    def reset(self):
        for session in self.request("GET", "/api/sessions", params={"token": PASSWORD}):
            self.request("DELETE", f"/api/sessions/{session['id']}", params={"token": PASSWORD})
        for path in self.files.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        (self.files / "archive").mkdir()
        (self.files / "prices.py").write_text(LONG_FILE)
        for name in "notes.txt", "draft.txt", "report.txt":
            (self.files / name).write_text("Call the supplier.\n")

    def sign_in(self, page):
        page.act("type", find(page, r'\w+ "Password'), PASSWORD)
        page.act("click", find(page, 'button "Log in"'))
