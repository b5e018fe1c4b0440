"""A model hub and a SOCKS proxy on loopback, with the faults of real ones."""

import re
import select
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer
from zlib import crc32

COMMIT = "c" * 40


class Hub(ThreadingHTTPServer):
    """It serves `files` for any model and revision, and has no /api/."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Request)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.honours_range = True
        self.token = ""
        self.content_type = "application/octet-stream"
        self.budget = 10**9  # the bytes after which each answer breaks off
        self.longest_answer = 10**9
        self.sent = 0
        self.paths = []


class _Request(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_headers()

    def do_GET(self):
        hub = self.server
        body = self.send_headers()[: min(hub.longest_answer, hub.budget - hub.sent)]
        hub.sent += len(body)
        with suppress(ConnectionError):
            self.wfile.write(body)

    def send_headers(self):
        hub = self.server
        hub.paths.append(self.path)
        content = hub.files.get(re.sub(r".*/resolve/[^/]+/", "", self.path))
        if hub.token and self.headers["Authorization"] != f"Bearer {hub.token}":
            return self.refuse(401)
        if content is None:
            return self.refuse(404)
        body = content
        if hub.honours_range and (wanted := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers["Range"] or "")):
            first = int(wanted[1])
            body = content[first : int(wanted[2] or len(content)) + 1]
            if not body:
                return self.refuse(416)
            self.send_response(206)
            self.send_header("Content-Range", f"bytes {first}-{first + len(body) - 1}/{len(content)}")
        else:
            self.send_response(200)
        self.send_header("Content-Type", hub.content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", f'"{crc32(content)}"')
        self.end_headers()
        return body

    def refuse(self, status):
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()
        return b""

    def log_message(self, *arguments):
        pass


class SocksProxy(ThreadingTCPServer):
    """SOCKS 5, which leads to one hub, whatever is asked for."""

    daemon_threads = True

    def __init__(self, hub):
        super().__init__(("127.0.0.1", 0), _Tunnel)
        self.address = f"socks5://127.0.0.1:{self.server_address[1]}"
        self.hub = hub
        self.tunnels = 0


class _Tunnel(StreamRequestHandler):
    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])  # the ways to sign in
        self.wfile.write(b"\5\0")
        self.rfile.read(10)  # a request for an IPv4 address and a port
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        self.server.tunnels += 1
        with socket.create_connection(self.server.hub.server_address) as hub, suppress(ConnectionError):
            other_end = {hub: self.connection, self.connection: hub}
            while True:
                source = select.select(list(other_end), [], [])[0][0]
                if not (chunk := source.recv(1 << 16)):
                    return
                other_end[source].sendall(chunk)


@contextmanager
def running(server):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
