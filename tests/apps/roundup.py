"""Roundup's classic issue tracker, whose pages are plain forms. Its data is read from its database."""

from apps.outline import find
from apps.server import CACHE, PASSWORD, App


class Roundup(App):
    name = "roundup"
    program = CACHE / "python-env/bin/python"
    sign_in_path = "/shop/"
    database = "shop/db/db"

    def admin(self, *arguments):
        return self.run(self.program.with_name("roundup-admin"), "-i", "shop", *arguments).strip()

    def prepare(self):
        options = (
            f"tracker_web={self.url}/shop/,mail_domain=example.com,mail_host=127.0.0.1,mail_debug=mail.log"
        )
        self.admin("install", "classic", "sqlite", options)
        self.admin("initialise", PASSWORD)
        (self.folder / "serve.py").write_text(SERVER.format(port=self.port))
        return ["serve.py"]

    def seed(self):
        self.admin("create", "issue", "title=Printer jams", "priority=bug")

    def sign_in(self, page):
        page.act("type", find(page, "textbox", after="Login"), "admin")
        page.act("type", find(page, "textbox.* password"), PASSWORD)
        page.act("click", find(page, 'button "Login"'))


SERVER = """
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIServer, make_server
from wsgiref.util import shift_path_info
from roundup.cgi.wsgi_handler import RequestDispatcher

class Server(ThreadingMixIn, WSGIServer):  # a browser's idle connection would block a single thread
    daemon_threads = True

tracker = RequestDispatcher("shop")
make_server("127.0.0.1", {port}, lambda environ, start: shift_path_info(environ) and tracker(environ, start), Server).serve_forever()
"""
