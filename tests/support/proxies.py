"""An HTTP proxy and a SOCKS5 proxy on loopback. Each asks for a password, and leads only to one port there."""

import base64
import select
import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer
from urllib.parse import quote

USER, PASSWORD = "ops", "p@ss/word"


class _Tunnel(StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        with suppress(OSError, ValueError):
            if host := self.greet():
                self.server.asked.append(host)
                with socket.create_connection(("127.0.0.1", self.server.target)) as far:
                    other = {far: self.request, self.request: far}
                    while True:
                        ready = select.select(other, [], [])[0][0]
                        if not (data := ready.recv(65536)):
                            break
                        other[ready].sendall(data)


class _Http(_Tunnel):
    def greet(self):
        lines = list(iter(lambda: self.rfile.readline().decode().strip(), ""))
        secret = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        if not any(line.endswith(f": Basic {secret}") for line in lines):
            self.wfile.write(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")
            return None
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return lines[0].split()[1].rpartition(":")[0]


class _Socks(_Tunnel):
    def greet(self):
        def counted():
            return self.rfile.read(self.rfile.read(1)[0])

        self.rfile.read(1)  # the version
        counted()  # the ways to sign in that the client knows
        self.wfile.write(b"\5\2")
        self.rfile.read(1)
        accepted = (counted().decode(), counted().decode()) == (USER, PASSWORD)
        self.wfile.write(b"\1\0" if accepted else b"\1\1")
        if not accepted:
            return None
        host = counted().decode() if self.rfile.read(4)[3] == 3 else socket.inet_ntoa(self.rfile.read(4))
        self.rfile.read(2)
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        return host


@contextmanager
def proxy(scheme, target):
    """`url` holds the password, and `asked` the hosts that clients wanted."""
    with ThreadingTCPServer(("127.0.0.1", 0), _Socks if scheme == "socks5" else _Http) as server:
        server.daemon_threads, server.target, server.asked = True, target, []
        server.url = f"{scheme}://{USER}:{quote(PASSWORD, safe='')}@127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
