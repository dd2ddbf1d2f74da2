"""A task's greenlets. The first to fail fails the task, and none outlives it into the worker's next task."""

import gc
from collections.abc import Callable
from typing import Any, Self, TypeVar

import gevent
from gevent.event import Event
from gevent.pool import Group

T = TypeVar("T")
_LONGEST_NAP = 0.2
# Rows pile up between checkpoints, and the collector would walk them again and again.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


class TaskGroup:
    def __init__(self) -> None:
        self._group = Group()
        self._error: Exception | None = None
        self._news = Event()
        gevent.config.track_greenlet_tree = False  # it costs a stack walk for each request

    def __enter__(self) -> Self:
        self._thresholds = gc.get_threshold()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        return self

    def __exit__(self, *_: object) -> None:
        self._group.kill()
        gc.set_threshold(*self._thresholds)

    def spawn(self, work: Callable[..., object], *arguments: Any) -> gevent.Greenlet:
        return self._group.spawn(self._guarded, work, *arguments)

    def notify(self) -> None:
        """End the main greenlet's nap."""
        self._news.set()

    def nap(self, seconds: float = _LONGEST_NAP) -> None:
        """For the main greenlet: let the others run until there is news, and raise the error of any that failed."""
        if seconds > 0:
            self._news.clear()
            self._news.wait(min(seconds, _LONGEST_NAP))
        else:
            gevent.sleep(0)
        if self._error:
            raise self._error

    def nap_until(self, done: Callable[[], bool]) -> None:
        self.nap(0)
        while not done():
            self.nap()

    def _guarded(self, work: Callable[..., object], *arguments: Any) -> None:
        try:
            work(*arguments)
        except Exception as error:
            self._error = self._error or error
            self.notify()


def in_thread(work: Callable[[], T]) -> T:
    """Run blocking storage calls without holding up the requests."""

    def caught() -> T | Exception:
        try:
            return work()
        except Exception as error:  # gevent would print it before raising it
            return error

    result = gevent.get_hub().threadpool.apply(caught)
    if isinstance(result, Exception):
        raise result
    return result
