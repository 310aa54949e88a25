"""Start one seeded app, and keep it running until Ctrl-C. Its data is thrown away at the end."""

import argparse
import signal
import sys
from contextlib import suppress

from apps.gitea import Gitea
from apps.jupyterlab import JupyterLab
from apps.mlflow import MLflow
from apps.node_red import NodeRed
from apps.roundup import Roundup
from apps.server import PASSWORD, USER
from apps.wagtail import Wagtail

APPS = {app.name: app for app in (Gitea, Wagtail, JupyterLab, NodeRed, Roundup, MLflow)}

parser = argparse.ArgumentParser(prog="scripts/test-apps serve", description=__doc__)
parser.add_argument("app", choices=APPS)
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
with suppress(KeyboardInterrupt), APPS[parser.parse_args().app].running() as app:
    print(
        f"url: {app.url}{app.sign_in_path}\nuser: {USER}\npassword: {PASSWORD}\ndata: {app.folder}",
        flush=True,
    )
    app.process.wait()
