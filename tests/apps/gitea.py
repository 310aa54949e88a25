"""Gitea, with the repository mina/shop. Its REST API seeds it and reads its data."""

import os
import shutil

from apps.outline import find
from apps.server import CACHE, PASSWORD, USER, App

SETTINGS = """\
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/db.sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
"""
# The API has no projects.
BOARD = [
    "insert into project (title, repo_id, owner_id, creator_id, type, is_closed) values ('Repairs', 1, 0, 1, 2, 0)",
    "insert into project_board (title, `default`, sorting, project_id, creator_id) values ('To do', 1, 0, 1, 1), ('Done', 0, 1, 1, 1)",
    "insert into project_issue (issue_id, project_id, project_board_id) values (1, 1, 1)",
]


class Gitea(App):
    name = "gitea"
    program = CACHE / "gitea-env/bin/gitea"
    sign_in_path = "/user/login"

    def prepare(self):
        settings = self.folder / "app.ini"
        settings.write_text(SETTINGS.format(folder=self.folder, port=self.port))
        if os.geteuid() == 0:  # Gitea must not run as root.
            for path in self.folder, settings:
                shutil.chown(path, "nobody")
            self.process_options |= {"user": "nobody", "group": 65534, "extra_groups": []}
            self.process_options["env"]["USER"] = "nobody"
        where = ["--work-path", self.folder, "--config", settings]
        self.run(*where, "migrate")
        account = ["--username", USER, "--password", PASSWORD, "--email", "mina@example.com"]
        self.run(*where, "admin", "user", "create", "--admin", "--must-change-password=false", *account)
        return [*where, "web"]

    def seed(self):
        token = {"name": "tests", "scopes": ["all"]}
        token = self.request("POST", f"/api/v1/users/{USER}/tokens", json=token, auth=(USER, PASSWORD))
        self.http.headers["Authorization"] = f"token {token['sha1']}"
        self.request("POST", "/api/v1/user/repos", json={"name": "shop", "auto_init": True})
        for label in "bug", "question":
            self.repository("labels", "POST", json={"name": label, "color": "#cc3333"})
        for milestone in "Spring", "Autumn":
            self.repository("milestones", "POST", json={"title": milestone})
        self.repository("issues", "POST", json={"title": "Printer jams", "body": "It jams on page two."})
        for statement in BOARD:
            self.rows(statement)

    def sign_in(self, page):
        page.act("type", find(page, 'textbox "Username'), USER)
        page.act("type", find(page, r'\w+ "Password'), PASSWORD)
        page.act("click", find(page, 'button "Sign In"'))

    def repository(self, path, method="GET", **options):
        return self.request(method, f"/api/v1/repos/{USER}/shop/{path}", **options)
