"""The only way to the network: every request is made in a turn that the scheduler has given its host."""

from collections.abc import Callable
from typing import TypeVar

from gevent.event import AsyncResult

from warcmill import clock
from warcmill.fetch.host import Host
from warcmill.fetch.task_group import TaskGroup
from warcmill.net.politeness.workbench import Workbench

T = TypeVar("T")


class Scheduler:
    """Runs each host's work in a greenlet, when the host's delay and its IP address's delay have passed.

    A turn sends at most one request. A host has at most one turn running, and one piece of work waiting for the next.
    """

    def __init__(
        self, address_delay: float, tasks: TaskGroup, after_turn: Callable[[Host], None] = lambda _: None
    ) -> None:
        self._tasks = tasks
        self._after_turn = after_turn
        self._bench = Workbench(address_delay)
        self._hosts: dict[str, Host] = {}
        self._work: dict[Host, Callable[[Host], None]] = {}
        self._callers: dict[Host, AsyncResult] = {}  # those whose work has not started
        self._is_closed = False

    @property
    def in_flight(self) -> int:
        """The number of turns that are running."""
        return self._bench.in_flight

    @property
    def active_addresses(self) -> int:
        """The number of IP addresses on which a turn is running or waiting."""
        return self._bench.active_addresses

    def add(self, host: Host, address_free_at: float = 0, not_before: float = 0) -> None:
        """Registers a host, once, before it is given work."""
        self._hosts[host.key] = host
        self._bench.add(host.key, host.address, max(host.next_request, not_before))
        self._bench.hold_address(host.address, address_free_at)

    def submit(self, host: Host, work: Callable[[Host], None]) -> None:
        """Sets the work for the host's next turn."""
        self._work[host] = work
        self._bench.wake(host.key)
        self._tasks.notify()

    def cancel(self, host: Host) -> None:
        """Drops the work that waits for the host's next turn."""
        self._work.pop(host, None)

    def call(self, host: Host, work: Callable[[], T]) -> T | None:
        """Waits for the host's next turn, and returns what `work` returns in it, or None once the scheduler is closed.

        Work that has started is finished even if the caller is killed, so that no request goes unrecorded.
        """
        if self._is_closed:
            return None
        result = self._callers[host] = AsyncResult()

        def run(_: Host) -> None:
            del self._callers[host]
            try:
                result.set(work())
            except Exception as error:
                result.set_exception(error)
                raise

        self.submit(host, run)
        try:
            return result.get()
        finally:
            if self._callers.pop(host, None) is not None:
                self.cancel(host)

    def close(self) -> None:
        """Drops all waiting work. Running turns go on."""
        self._is_closed = True
        self._work.clear()
        for result in self._callers.values():
            result.set(None)

    def next_time(self) -> float | None:
        """When the next turn is due, which may be past. None if no host is waiting."""
        return self._bench.next_time()

    def start_turn(self, now: float) -> None:
        """Starts the turn that has been due longest, if any is due."""
        if key := self._bench.take(now):
            self._tasks.spawn(self._run_turn, self._hosts[key])

    def may_send(self, host: Host) -> bool:
        """Whether the host's request may go out, now that it is connected. If so, its IP address's delay starts."""
        may_send = self._bench.ready(host.key, clock.now())
        if self._bench.has_neighbours(host.key):
            self._tasks.notify()
        return may_send

    def _run_turn(self, host: Host) -> None:
        try:
            if work := self._work.pop(host, None):
                work(host)
            self._after_turn(host)
        finally:
            self._bench.finish(host.key, host.next_request, host in self._work)
            self._tasks.notify()
