"""A fetch task's contact with the outside: its lease, requests to stop, opt-outs, and the signals that evict it."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from itertools import count
from typing import Any, Self

import gevent
from gevent.event import Event

from warcmill.crawldb import optouts
from warcmill.crawldb.crawl import Crawl
from warcmill.errors import StorageError
from warcmill.fetch.host import Host
from warcmill.fetch.lease_note import Handover, PauseLog, TaskProgress
from warcmill.fetch.task_group import TaskGroup, in_thread
from warcmill.storage.lease import Lease, Note

_LOCAL_PERIOD, _REMOTE_PERIOD = 0.5, 5.0
_MIN_PERIOD = 0.25
# So many beats write their note at once. On S3 the others leave it for the lease's next renewal.
_FIRST_BEATS = 2
# On S3, so many pauses get a write of their own. On the wide web there are several a second.
_MAX_HURRIED_BEATS = 5
_LOG_PERIOD = 60.0
# Spark's daemon passes the end of its executor on to the workers as SIGHUP.
_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)
_FATAL_HANDLERS = (signal.SIG_DFL, signal.default_int_handler)
# Spark sets this in the environment of its Python workers.
WORKER_VARIABLE = "PYTHON_WORKER_FACTORY_SECRET"
_log = logging.getLogger(__name__)


class Eviction:
    """Notices that this process is about to die, or as Spark's worker has lost its parent, in time to flush.

    A signal that the program ignores or handles itself is left to it. In a driver, any other takes effect on exit.
    """

    def __enter__(self) -> Self:
        self._is_worker = WORKER_VARIABLE in os.environ
        self._parent = os.getppid()
        self._signal: int | None = None
        self._handlers: dict[int, Any] = {}
        if threading.current_thread() is threading.main_thread():
            fatal = [number for number in _SIGNALS if signal.getsignal(number) in _FATAL_HANDLERS]
            self._handlers = {number: signal.signal(number, self._on_signal) for number in fatal}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        if self._signal and not self._is_worker:
            signal.raise_signal(self._signal)

    def is_due(self) -> bool:
        return self._signal is not None or (self._is_worker and os.getppid() != self._parent)

    def _on_signal(self, number: int, _: object) -> None:
        self._signal = number


class Heartbeat:
    """Gives the lease a fresh note, and polls the store for a stop and for new opt-outs."""

    def __init__(
        self, crawl: Crawl, lease: Lease, eviction: Eviction, stop_key: str, hosts: Mapping[str, Host]
    ) -> None:
        self._store = store = crawl.store
        self.lease = lease
        self.pauses = PauseLog(crawl.settings.delay, Handover.of(lease.previous_note), hosts)
        self.asked_to_stop = store.exists(stop_key)
        self._optouts = optouts.Follower(store)
        self._eviction = eviction
        self._stop_key = stop_key
        self._is_local = bool(store.local_path(stop_key))
        self._period = min(_LOCAL_PERIOD if self._is_local else _REMOTE_PERIOD, lease.ttl / 6)
        self._logged = time.monotonic()
        self._hurry = Event()

    @property
    def opted_out(self) -> frozenset[str]:
        return self._optouts.hosts

    @property
    def is_evicted(self) -> bool:
        return self._eviction.is_due()

    def start(self, tasks: TaskGroup, progress: Callable[[], TaskProgress]) -> None:
        """Writes the first note before any request, so that a successor can tell that some may have gone out."""
        self._progress = progress
        self.lease.renew(self._note())
        if self.lease.failure:
            raise self.lease.failure
        tasks.spawn(self._beat_forever)

    def finish(self) -> None:
        """Writes the last note, once every result is committed."""
        self.lease.renew(self._note(clean=True))

    def note_pause(self, host: Host) -> None:
        """Renews the lease early if the host has asked for a pause that a successor must not miss."""
        if self.pauses.notice(host):
            self._hurry.set()

    def _note(self, *, clean: bool = False) -> Note:
        progress = self._progress()
        if clean or time.monotonic() - self._logged > _LOG_PERIOD:
            self._logged = time.monotonic()
            _log.info("%s: %a", self.lease.name, progress)
        return progress._asdict() | self.pauses.handover(clean=clean)._asdict()

    def _beat_forever(self) -> None:
        hurried_beats = 0
        for beat in count():
            gevent.sleep(_MIN_PERIOD)
            is_hurried = self._hurry.wait(max(0.01, self._period - _MIN_PERIOD))
            self._hurry.clear()
            hurried_beats += is_hurried
            if hurried_beats == _MAX_HURRIED_BEATS and not self._is_local:
                self.pauses.expect_many()
            self.lease.leave_note(self._note())
            in_thread(partial(self._beat, writes=is_hurried or self._is_local or beat < _FIRST_BEATS))

    def _beat(self, *, writes: bool) -> None:
        if writes or self.lease.failure:
            self.lease.renew()
        if not self.lease.held() or self.lease.failure:
            return
        try:
            self.asked_to_stop = self.asked_to_stop or self._store.exists(self._stop_key)
            self._optouts.refresh()
        except StorageError:
            return  # An outage that lasts ends the lease, and with it the task.


def check_lease(lease: Lease) -> None:
    """Raises StorageError if the lease has lapsed, since another task may then own the hosts."""
    if not lease.held():
        cause = f" ({lease.failure})" if lease.failure else ", perhaps because its process was frozen"
        raise StorageError(f"A fetch task could not renew its lease in time{cause}. Run the command again to resume.")
