"""A folder that stands in for S3, and an engine that stands in for Spark. Both count what the real ones would cost."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from warcmill.spark.engine import Combine, InlineEngine, Item, Piece, Result, Split
from warcmill.storage import Entry, Store

_PAGE = 1000  # keys in one listing or deletion
# As S3Store makes them for a small object. Opening asks for the size, and reading is another request.
_REQUESTS = {"open": 2} | dict.fromkeys(("read", "write", "create", "writer", "compose", "exists", "sweep", "now"), 1)


class MeteredStore:
    """Counts requests by who sends them: "driver", "tasks", or "background" for the driver's threads beside tasks.

    The driver's requests take `latency` seconds. Those of tasks take none, since a cluster runs tasks side by side.
    """

    def __init__(self, store: Store, latency: float = 0.0) -> None:
        self.requests: Counter[str] = Counter()
        self.keys_listed = 0
        self.unlink_seconds = 0.0  # which S3 does not take, and which a slow disk makes minutes of
        self.task_thread: threading.Thread | None = None
        self._store = store
        self._latency = latency
        self._lock = threading.Lock()

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._store, name)

        def metered(*arguments: Any, **options: Any) -> Any:
            self._send(_REQUESTS[name])
            return found(*arguments, **options)

        return metered if name in _REQUESTS else found

    def local_path(self, key: str) -> Path | None:
        """To the driver this is no folder. A task is told the truth, which spares it threads."""
        return self._store.local_path(key) if self._sender() == "tasks" else None

    def folders(self, prefix: str) -> Sequence[str]:
        return self._listed(self._store.folders(prefix))

    def list(self, prefix: str, start_after: str | None = None) -> Sequence[Entry]:
        return self._listed(self._store.list(prefix, start_after))

    def delete(self, keys: Iterable[str]) -> None:
        keys = [*keys]
        self._send(math.ceil(len(keys) / _PAGE))
        began = time.monotonic()
        self._store.delete(keys)
        self.unlink_seconds += (time.monotonic() - began) * (self._sender() == "driver")

    def _listed(self, found: Sequence[Item]) -> Sequence[Item]:
        self._send(max(1, math.ceil(len(found) / _PAGE)), len(found))
        return found

    def _sender(self) -> str:
        if self.task_thread is None:
            return "driver"
        return "tasks" if threading.current_thread() is self.task_thread else "background"

    def _send(self, requests: int, keys_listed: int = 0) -> None:
        sender = self._sender()
        with self._lock:
            self.requests[sender] += requests
            self.keys_listed += keys_listed
        if self._latency and sender != "tasks":
            time.sleep(requests * self._latency)


class MeteredEngine(InlineEngine):
    """Runs the tasks in this thread, and counts their time and their shuffles' pieces."""

    def __init__(self, store: MeteredStore, slots: int) -> None:
        super().__init__(slots)
        self.pieces = 0
        self.seconds = self.cpu_seconds = 0.0
        self._store = store

    def map(self, name: str, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        with self._running_tasks():
            return super().map(name, work, items)

    def shuffle(
        self, name: str, items: Sequence[Item], split: Split[Item, Piece], combine: Combine[Piece, Result], tasks: int
    ) -> dict[int, Result]:
        def counted(key: int, pieces: list[Piece]) -> Result:
            self.pieces += len(pieces)
            return combine(key, pieces)

        with self._running_tasks():
            return super().shuffle(name, items, split, counted, tasks)

    @contextmanager
    def _running_tasks(self) -> Iterator[None]:
        began, cpu = time.monotonic(), time.process_time()
        self._store.task_thread = threading.current_thread()
        try:
            yield
        finally:
            self._store.task_thread = None
            self.seconds += time.monotonic() - began
            self.cpu_seconds += time.process_time() - cpu
