import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("handler", ["wsgi", "asgi"])
def test_csrf_login_required_site_cache_and_atomic_requests(handler, tmp_path):
    command = [sys.executable, "-P", Path(__file__).parent / "apps/django_project.py", handler]
    assert json.loads(subprocess.check_output(command, cwd=tmp_path)) == {
        "jun": {"tools": 3, "statuses": [200, 409, 200, 409]},
        "mina": {"tools": 2, "statuses": [403, 403, 200, 409]},
        "None": {"tools": 0, "statuses": [401, 401, 401, 401]},
        "result": "bad_result",
        "caught": "server_error",
        "groups": ["jun add False", "jun add_async False", "mina add_async False"],
    }


@pytest.mark.timeout(180)
def test_published_routes_of_drf_and_ninja(tmp_path):
    tests = shutil.copy(Path(__file__).parent / "apps/django_api.py", tmp_path)
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", tests]
    command += ["-o", f"pythonpath={shlex.quote(str(Path(__file__).parents[1]))}"]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
