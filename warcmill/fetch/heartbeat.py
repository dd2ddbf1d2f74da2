"""A task's line to the rest of the crawl: it renews the lease, reports progress, and hears of stops and opt-outs."""

import time
from collections.abc import Callable
from functools import partial

import gevent
from gevent.event import Event

from warcmill.crawldb import optouts
from warcmill.errors import StorageError
from warcmill.fetch.task_group import TaskGroup, in_thread
from warcmill.storage import Store
from warcmill.storage.lease import Lease, Note

_LOCAL_PERIOD, _REMOTE_PERIOD = 0.5, 5.0
_SHORTEST_PERIOD = 0.25
_OPTOUT_PERIOD = 10.0


class Heartbeat:
    def __init__(self, store: Store, lease: Lease, stop_key: str) -> None:
        self.asked_to_stop = store.exists(stop_key)
        self.opted_out = optouts.hosts(store)
        self._store = store
        self._lease = lease
        self._stop_key = stop_key
        self._period = min(_LOCAL_PERIOD if store.local_path(stop_key) else _REMOTE_PERIOD, lease.ttl / 6)
        self._optouts_read = time.monotonic()
        self._hurry = Event()

    def start(self, crew: TaskGroup, note: Callable[[], Note]) -> None:
        # A successor must be able to tell that requests may have gone out, so this note precedes the first.
        self._lease.renew(note())
        if self._lease.failure:
            raise self._lease.failure
        crew.spawn(self._beat_forever, note)

    def hurry(self) -> None:
        """The note holds something that a successor must not miss."""
        self._hurry.set()

    def _beat_forever(self, note: Callable[[], Note]) -> None:
        while True:
            gevent.sleep(_SHORTEST_PERIOD)
            self._hurry.wait(max(0.01, self._period - _SHORTEST_PERIOD))
            self._hurry.clear()
            in_thread(partial(self._beat, note()))

    def _beat(self, note: Note) -> None:
        if not self._lease.renew(note) or self._lease.failure:
            return
        try:
            self.asked_to_stop = self.asked_to_stop or self._store.exists(self._stop_key)
            if time.monotonic() - self._optouts_read > _OPTOUT_PERIOD:
                self.opted_out = optouts.hosts(self._store)
                self._optouts_read = time.monotonic()
        except StorageError:
            return  # An outage that lasts ends the lease, and with it the task.


def check_lease(lease: Lease) -> None:
    if not lease.held():
        cause = f" ({lease.failure})" if lease.failure else ", perhaps because its process was frozen"
        raise StorageError(f"A fetch task could not renew its lease in time{cause}. Run the command again to resume.")
