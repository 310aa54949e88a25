"""The shop runs in its own process, because a process can configure Django only once."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest
from support.site import DEADLINE

COMMAND = [sys.executable, "-m", "pywebmcp.examples.shop", "--port", "0"]


class Shop:
    def __init__(self, url, database):
        self.url, self._database = url, database

    def sql(self, query):
        return self._database.execute(query).fetchall()

    def set_mug_stock(self, stock):
        self.sql(
            f"update shop_option set stock = {stock} where product_id = 'morning-mug' and name = '400 ml'"
        )

    @contextmanager
    def stalled(self):
        """Every write of the shop waits until the block ends, as on a slow server."""
        self.sql("begin immediate")
        try:
            yield
        finally:
            self.sql("commit")


@contextmanager
def running(folder):
    places = dict.fromkeys(["HOME", "TMPDIR", "XDG_STATE_HOME", "XDG_DATA_HOME"], str(folder))
    with subprocess.Popen(COMMAND, cwd=folder, env=os.environ | places, stdout=subprocess.PIPE) as process:
        try:
            yield process.stdout.readline().split()[-1].decode().rstrip("/")
        finally:
            process.send_signal(signal.SIGTERM)
    assert (process.returncode, list(folder.iterdir())) == (0, []), "the shop must leave no files"


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    with running(folder) as url:
        [file] = folder.glob("*/shop.sqlite3")
        with closing(sqlite3.connect(file, timeout=DEADLINE, isolation_level=None)) as database:
            yield Shop(url, database)


@pytest.fixture
def shop(server):
    for table in ("cartline", "order", "ticket"):
        server.sql(f"delete from shop_{table}")
    server.sql("update shop_option set stock = 12 where product_id = 'morning-mug'")
    server.set_mug_stock(3)
    return server
