"""One c-ares channel on the gevent hub."""

from collections.abc import Callable, Sequence
from typing import Any

import pycares

from warcmill.net.watchers import NO_SOCKET, READ, WRITE, Watchers

_TRIES = 5
_RECEIVE_BUFFER = 1 << 20  # for the answers that come while a busy machine keeps us waiting
_ARES_AI_NOSORT = 1 << 7  # sorting would connect a socket to every address


class Channel:
    """Sends DNS queries without blocking the other greenlets."""

    def __init__(self, servers: Sequence[str], timeout: float) -> None:
        self.asked = 0
        self.unanswered = 0
        self._timeout = timeout
        self._watchers = Watchers(self._act)
        self._ares = pycares.Channel(
            servers=servers,
            flags=pycares.ARES_FLAG_NOSEARCH | pycares.ARES_FLAG_NOALIASES | pycares.ARES_FLAG_EDNS,
            timeout=timeout / _TRIES,
            tries=_TRIES,
            socket_receive_buffer_size=_RECEIVE_BUFFER,
            sock_state_cb=lambda fd, read, write: self._watchers.watch(fd, READ * read | WRITE * write),
        )

    def ask(self, host: str, on_answer: Callable[[str, Any, int | None], None]) -> None:
        """Sends a query. `on_answer` gets the host, pycares's result and its error, perhaps before this returns."""

        def answered(found: Any, error: int | None) -> None:
            self.unanswered -= 1
            on_answer(host, found, error)

        self.asked += 1
        self.unanswered += 1
        self._ares.getaddrinfo(host, None, flags=_ARES_AI_NOSORT, callback=answered)
        self._set_timer()

    def close(self) -> None:
        # Cancelling closes the sockets here and now; pycares destroys the channel later, in a thread of its own.
        self._ares.cancel()
        self._watchers.close()
        self._ares.close()

    def _act(self, fd: int, events: int) -> None:
        self._ares.process_fd(fd if events & READ else NO_SOCKET, fd if events & WRITE else NO_SOCKET)
        self._set_timer()

    def _set_timer(self) -> None:
        if self.unanswered:
            self._watchers.wake_within(self._ares.timeout(self._timeout))
        else:
            self._watchers.stop_timer()
