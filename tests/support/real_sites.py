"""The real software that the shipped adapters are for, each on loopback under a path prefix."""

import re
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from pywebmcp.examples.serving import serve


@contextmanager
def running(*arguments, **options):
    with subprocess.Popen([sys.executable, *map(str, arguments)], text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def django_admin(database):
    """Yields the admin's URL. `/enter/mina` signs in a superuser, `/enter/jun` one who may only view books."""
    script = Path(__file__).parents[1] / "third_party/admin_site/serve.py"
    with running(script, database, stdout=subprocess.PIPE) as process:
        yield f"http://127.0.0.1:{int(process.stdout.readline())}/staff/admin/"


@contextmanager
def python_docs():
    """Yields the URL of Debian's `python3.11-doc`."""
    files = StaticFiles(directory="/usr/share/doc/python3.11/html", html=True, follow_symlink=True)
    with serve(Starlette(routes=[Mount("/docs/3.11", files)])) as url:
        yield f"{url.rstrip('/')}/docs/3.11/"


@contextmanager
def datasette(folder):
    """Yields the URL of a Datasette with the database `city`, and `payroll`, which needs a sign-in."""
    with closing(sqlite3.connect(folder / "city.db")) as city, city:
        city.executescript("""
            create table trees (id integer primary key, species text, street text, height real);
            create virtual table trees_fts using fts5(species, street, content="trees");
            create table "bus stops/2024.v1" (id integer primary key, name text);
            insert into "bus stops/2024.v1" values (9007199254740993, 'Harbour');
        """)
        trees = [("Ginkgo", "세종대로", 12.5), ("Oak", "Mill & Main", 20), ("Ginkgo", "High Street", 8)]
        city.executemany("insert into trees values (null, ?, ?, ?)", trees)
        city.execute("insert into trees_fts(trees_fts) values ('rebuild')")
    with closing(sqlite3.connect(folder / "payroll.db")) as payroll:
        payroll.execute("create table pay (amount)")
    (folder / "metadata.json").write_text('{"databases": {"payroll": {"allow": {"id": "root"}}}}')
    options = [
        "city.db",
        "payroll.db",
        "-m",
        "metadata.json",
        "--port",
        "0",
        "--setting",
        "base_url",
        "/data/",
    ]
    with running(
        "-m", "datasette", *options, cwd=folder, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL
    ) as process:
        yield (
            next(found[0] for line in process.stderr if (found := re.search(r"http://\S+", line))) + "/data/"
        )
