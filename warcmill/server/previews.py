"""Previews of taught rules. Anyone may ask for one, so they are limited."""

import operator
import threading
import weakref
from collections.abc import Callable
from typing import Any

from warcmill.errors import UsageError
from warcmill.worker import Worker

_SECONDS = 5.0  # of CPU
_MAX_WAITING = 3

Context = dict[str, Any]


class Previews:
    """Runs previews in a child process, one at a time and under a time limit."""

    def __init__(self) -> None:
        self._worker = Worker(_caller, _SECONDS)
        weakref.finalize(self, self._worker.stop)
        self._turn, self._places = threading.Lock(), threading.Semaphore(1 + _MAX_WAITING)

    def run(self, function: Callable[..., Context], *arguments: object) -> Context:
        if not self._places.acquire(blocking=False):
            raise UsageError("The server is busy with other previews. Try again in a moment.")
        try:
            with self._turn:
                result = self._worker.call(function, *arguments)
        finally:
            self._places.release()
        if isinstance(result, str):
            raise UsageError(f"There is no preview: {result}. `warcmill teach` has no time limit.")
        return result


def _caller() -> Callable[..., Context]:
    return operator.call
