"""A proxy on loopback that makes a real app misbehave."""

import re
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from urllib.parse import quote_plus

SERVER_ERROR = b"HTTP/1.1 500 Internal Server Error\r\nContent-Length: 5\r\nConnection: close\r\n\r\nError"


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 100
    fault = None  # "server error", "expired sign-in" or "sign-in expires before the write"
    renamed = {}  # noqa: RUF012  # old bytes to new bytes of the same length

    @classmethod
    @contextmanager
    def before(cls, app):
        with cls(("127.0.0.1", 0), Relay) as proxy:
            proxy.app, proxy.url = app, f"http://127.0.0.1:{proxy.server_address[1]}"
            threading.Thread(target=proxy.serve_forever, daemon=True).start()
            try:
                yield proxy
            finally:
                proxy.shutdown()


class Relay(socketserver.StreamRequestHandler):
    """Each connection carries one request, so only its first lines need to be read."""

    def handle(self):
        head = b""
        while (line := self.rfile.readline()).strip():
            head += line
        fault, writes = self.server.fault, not head.startswith(b"GET")
        if fault == "server error" and writes:
            length = re.search(rb"(?im)^content-length: (\d+)", head)
            self.rfile.read(int(length[1]) if length else 0)
            self.wfile.write(SERVER_ERROR)
            return
        dropped = [b"accept-encoding", b"if-none-match", b"if-modified-since"]
        if fault == "expired sign-in" or (fault == "sign-in expires before the write" and writes):
            dropped += [b"cookie", b"authorization"]
        head = re.sub(rb"(?im)^((?:host|origin|referer): \S*:)\d+", rb"\g<1>%d" % self.server.app.port, head)
        is_socket = b"upgrade: websocket" in head.lower()
        if not is_socket:
            head = re.sub(rb"(?im)^connection:.*\n", b"", head) + b"Connection: close\r\n"
        head = re.sub(rb"(?im)^(%s):.*\n" % b"|".join(dropped), b"", head)
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.app.port)) as app:
            app.sendall(head + b"\r\n")
            threading.Thread(target=self.send_rest, args=[app], daemon=True).start()
            if is_socket:
                while data := app.recv(65536):
                    self.wfile.write(data)
            else:
                self.wfile.write(self.changed(app.makefile("rb").read()))

    def send_rest(self, app):
        own, real = self.server.url, self.server.app.url
        with suppress(OSError, ValueError):
            while data := self.rfile.read1(65536):
                for encoded in (str, quote_plus):
                    data = data.replace(encoded(own).encode(), encoded(real).encode())
                app.sendall(data)
            app.shutdown(socket.SHUT_WR)

    def changed(self, answer):
        own = {self.server.app.url.encode(): self.server.url.encode()}
        for old, new in (own | self.server.renamed).items():
            answer = answer.replace(old, new)
        return answer.replace(b"\r\n", b"\r\nConnection: close\r\n", 1)
