"""A loopback server whose connections are handled by a function of the test's, byte for byte."""

import contextlib
import socket
import threading

from warcmill.cli.demo.listener import Listener


@contextlib.contextmanager
def raw_server(handle):
    """Yields the port. `handle(connection)` runs in a thread for each connection."""

    def run(connection):
        with connection, contextlib.suppress(OSError):
            connection.settimeout(20)
            handle(connection)

    server = socket.create_server(("127.0.0.1", 0))
    listener = Listener({server: lambda _: threading.Thread(target=run, args=server.accept()[:1], daemon=True).start()})
    with contextlib.closing(listener):
        yield server.getsockname()[1]


def read_request(connection):
    """Empty if the client closes instead."""
    request = b""
    while not request.endswith(b"\r\n\r\n") and (more := connection.recv(65536)):
        request += more
    return request


def closed_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
