"""A thread that waits on sockets and can be stopped at once."""

import selectors
import socket
import threading
from collections.abc import Callable, Mapping


class Listener:
    """Calls a socket's handler whenever it can be read. Owns the sockets."""

    def __init__(self, handlers: Mapping[socket.socket, Callable[[socket.socket], None]]) -> None:
        self._stop, self._stopped = socket.socketpair()
        self._sockets = [*handlers, self._stop, self._stopped]
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._stopped, selectors.EVENT_READ)
        for sock, handler in handlers.items():
            sock.setblocking(False)
            self._selector.register(sock, selectors.EVENT_READ, handler)
        self._thread = threading.Thread(target=self._run, name="loopback-listener", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.send(b"x")
        self._thread.join()
        self._selector.close()
        for sock in self._sockets:
            sock.close()

    def _run(self) -> None:
        while True:
            for key, _ in self._selector.select():
                if key.fileobj is self._stopped:
                    return
                try:
                    key.data(key.fileobj)
                except OSError:
                    continue  # that client has gone; the others are still served
