"""Clocks that a test moves forward itself, so that it never sleeps until something expires."""

import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

from warcmill import clock
from warcmill.storage import lease


class ManualClock:
    """Counts the seconds that a test has let pass."""

    def __init__(self):
        self.elapsed = 0.0

    def advance(self, seconds):
        self.elapsed += seconds


class LaterStore(ManualClock):
    """A real store as a contender finds it `elapsed` seconds from now, if nobody writes meanwhile."""

    def __init__(self, store):
        super().__init__()
        self._store = store

    def now(self):
        return self._store.now() + self.elapsed

    def __getattr__(self, name):
        return getattr(self._store, name)


@contextmanager
def stopped_lease_clock():
    """The clock by which this process counts its leases' ttl stands still until it is advanced."""
    manual = ManualClock()
    with patch.object(lease, "clock", SimpleNamespace(steady=lambda: manual.elapsed)):
        yield manual


@contextmanager
def renewing_until(manual, seconds):
    """A kept lease's thread advances `manual` instead of waiting. Yields an event that is set at `seconds`."""
    reached = threading.Event()

    class SkippingEvent(threading.Event):
        def wait(self, timeout):
            if manual.elapsed < seconds:
                manual.advance(timeout)
                return self.is_set()
            reached.set()
            return super().wait()

    with patch.object(lease, "threading", SimpleNamespace(**vars(threading) | {"Event": SkippingEvent})):
        yield reached


@contextmanager
def shifted_wall_clock():
    """`time.time()` in this process runs ahead by what the clock has been advanced."""
    manual, true_time = ManualClock(), time.time
    try:
        with patch.object(time, "time", lambda: true_time() + manual.elapsed):
            yield manual
    finally:
        clock.synchronise()  # a fetch task has set it by the shifted time
