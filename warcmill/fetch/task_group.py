"""The greenlets of one task, and a way to make blocking calls from them."""

import gc
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any, Self, TypeVar

import gevent
from gevent.event import Event
from gevent.pool import Group

T = TypeVar("T")
_MAX_WAIT = 0.2
# Rows pile up between checkpoints, and the collector would walk them again and again.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


class TaskGroup:
    """A set of greenlets. The first to fail fails the task, and none outlives the `with` block."""

    def __init__(self) -> None:
        self._resources = ExitStack()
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
        self._resources.close()

    def closing(self, resource: T) -> T:
        """Returns the resource, and closes it after the greenlets that may use it have ended."""
        return self._resources.enter_context(closing(resource))  # type: ignore[type-var]

    def spawn(self, work: Callable[..., object], *arguments: Any) -> gevent.Greenlet:
        return self._group.spawn(self._guarded, work, *arguments)

    def notify(self) -> None:
        """Ends the main greenlet's `wait`."""
        self._news.set()

    def wait(self, seconds: float = _MAX_WAIT) -> None:
        """Lets the others run until `notify`, and raises the error of any that failed. Only the main greenlet waits."""
        if seconds > 0:
            self._news.clear()
            self._news.wait(min(seconds, _MAX_WAIT))
        else:
            gevent.sleep(0)
        if self._error:
            raise self._error

    def wait_until(self, done: Callable[[], bool]) -> None:
        self.wait(0)
        while not done():
            self.wait()

    def _guarded(self, work: Callable[..., object], *arguments: Any) -> None:
        try:
            work(*arguments)
        except Exception as error:
            self._error = self._error or error
            self.notify()


def in_thread(work: Callable[[], T]) -> T:
    """Runs a blocking call, such as one to storage, without holding up the other greenlets."""

    def caught() -> T | Exception:
        try:
            return work()
        except Exception as error:  # gevent would print it before raising it
            return error

    result = gevent.get_hub().threadpool.apply(caught)
    if isinstance(result, Exception):
        raise result
    return result
