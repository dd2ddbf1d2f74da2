"""Lets the gevent hub wait on the sockets and the timer of a C library that has no event loop of its own."""

import math
import time
from collections.abc import Callable
from typing import Any

import gevent

READ, WRITE = 1, 2  # gevent and libcurl use the same bits
NO_SOCKET = -1  # and so do c-ares and libcurl


class Watchers:
    """Calls `act(fd, events)` in the hub when a socket is ready, and `act(NO_SOCKET, 0)` when the time has come."""

    def __init__(self, act: Callable[[int, int], None]) -> None:
        self._act = act
        self._loop = gevent.get_hub().loop
        self._sockets: dict[int, Any] = {}
        self._timer: Any = None
        self._due = math.inf

    def watch(self, fd: int, events: int) -> None:
        """Watches a socket for these events. With none, forgets it."""
        if (watcher := self._sockets.pop(fd, None)) is not None:
            watcher.close()
        if events:
            watcher = self._sockets[fd] = self._loop.io(fd, events)
            watcher.start(self._on_ready, fd, pass_events=True)

    def wake_within(self, seconds: float) -> None:
        """Sets the timer. An earlier one stays, as a call too many costs less than a timer for each event."""
        due = time.monotonic() + seconds
        if due < self._due:
            self.stop_timer()
            self._due = due
            self._timer = self._loop.timer(seconds)
            self._timer.start(self._on_time, update=True)

    def stop_timer(self) -> None:
        if self._timer is not None:
            self._timer.close()
            self._timer, self._due = None, math.inf

    def close(self) -> None:
        self.stop_timer()
        for fd in list(self._sockets):
            self.watch(fd, 0)

    def _on_ready(self, events: int, fd: int) -> None:
        self._act(fd, events & (READ | WRITE))

    def _on_time(self) -> None:
        self.stop_timer()
        self._act(NO_SOCKET, 0)
