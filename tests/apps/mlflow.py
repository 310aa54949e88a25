"""MLflow, a React app with no sign-in. Its REST API seeds it and reads its data."""

import json

from apps.server import CACHE, App

OFFLINE = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}


class MLflow(App):
    name = "mlflow"
    program = CACHE / "mlflow-env/bin/mlflow"
    sign_in_path = "/"

    def prepare(self):
        self.process_options["env"] |= OFFLINE
        # Its assistant would otherwise look for a model server on another port.
        (assistant := self.folder / ".mlflow/assistant").mkdir(parents=True)
        (assistant / "config.json").write_text(json.dumps({"providers": {"ollama": {"base_url": self.url}}}))
        return [
            "server",
            "--host=127.0.0.1",
            f"--port={self.port}",
            "--workers=1",
            "--backend-store-uri=sqlite:///db.sqlite3",
        ]

    def seed(self):
        self.api("experiments/create", name="Baseline")

    def sign_in(self, page):
        pass

    def api(self, path, **data):
        return self.request("POST", f"/api/2.0/mlflow/{path}", json=data)
