"""While tasks fetch, one thread of the driver reads their leases' notes, and another passes on a wish to stop."""

import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.pausing import is_paused
from warcmill.crawldb.segments import FetchList
from warcmill.errors import StorageError
from warcmill.fetch.lease_note import TaskProgress
from warcmill.jobs.driver import Progress, Watcher
from warcmill.storage import Store
from warcmill.storage.lease import RENEWALS_IN_TTL, NoteReader

_TICK = 0.1
_LOCAL_PERIOD, _REMOTE_PERIOD = 0.5, 3.0


@contextmanager
def watched(
    crawl: Crawl, lists: Sequence[FetchList], watcher: Watcher, stop_key: str, deadline: float
) -> Iterator[None]:
    done = threading.Event()
    threading.Thread(target=_show_progress, args=(crawl, lists, watcher, deadline, done), daemon=True).start()
    try:
        with stop_passed_on(crawl.store, watcher, stop_key, on_pause=True):
            yield
    finally:
        done.set()


@contextmanager
def stop_passed_on(store: Store, watcher: Watcher, stop_key: str, *, on_pause: bool) -> Iterator[None]:
    """Writes `stop_key` for the block's tasks when the run is stopped, and with `on_pause` when it is paused."""
    done = threading.Event()
    threading.Thread(target=_pass_on_stop, args=(store, watcher, stop_key, on_pause, done), daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _pass_on_stop(store: Store, watcher: Watcher, stop_key: str, on_pause: bool, done: threading.Event) -> None:
    period, next_look = _LOCAL_PERIOD if store.local_path("") else _REMOTE_PERIOD, 0.0
    while not done.wait(_TICK):
        if is_time_to_look := time.monotonic() >= next_look:
            next_look = time.monotonic() + period
        with suppress(StorageError):  # the tasks meet the same trouble, and report it
            if watcher.stop.is_set() or (on_pause and is_time_to_look and is_paused(store)):
                store.write(stop_key, b"", durable=False)
                return


def _show_progress(
    crawl: Crawl, lists: Sequence[FetchList], watcher: Watcher, deadline: float, done: threading.Event
) -> None:
    partitions = {one.lease: one.partition for one in lists}
    notes = NoteReader(crawl.store, partitions)
    tasks: dict[tuple[str, int], TaskProgress] = {}  # by segment and partition
    started, pause, was_offline = time.monotonic(), _TICK, False
    while not done.wait(pause):
        with suppress(StorageError):
            for lease, note in notes.new_notes(done.is_set).items():
                progress = TaskProgress.of(note)
                tasks[progress.segment, partitions[lease]] = progress
        cause = _outage_in(tasks)
        if not done.is_set() and bool(cause) != was_offline:
            watcher.outage(cause)
            was_offline = bool(cause)
        if not done.is_set():
            watcher.progress(_sum_up(crawl, lists, tasks, deadline))
        pause = _LOCAL_PERIOD if crawl.store.local_path("") else _remote_pause(crawl, time.monotonic() - started)


def _remote_pause(crawl: Crawl, seconds_so_far: float) -> float:
    """Each look costs a listing, and only a task's first notes come sooner than its lease's renewals."""
    return min(max(_REMOTE_PERIOD, seconds_so_far / 3), crawl.settings.fetch.lease / RENEWALS_IN_TTL)


def _outage_in(tasks: dict[tuple[str, int], TaskProgress]) -> str | None:
    return next(filter(None, (task.outage for task in tasks.values())), None)


def _sum_up(
    crawl: Crawl, lists: Sequence[FetchList], tasks: dict[tuple[str, int], TaskProgress], deadline: float
) -> Progress:
    total: Counter[str] = Counter()
    longest_queue = 0
    for listed in lists:
        task = tasks.get((listed.segment, listed.partition)) or TaskProgress(listed.segment, listed.hosts, listed.urls)
        total.update(task.counters, hosts=task.hosts, waiting=task.waiting)
        longest_queue = max(longest_queue, task.longest_queue)
    return Progress(
        total["pages"],
        total["errors"],
        total["bytes"],
        total["hosts"],
        total["waiting"],
        settled=sum(count for name, count in total.items() if name.startswith("outcome:")),
        least_seconds_left=longest_queue * crawl.settings.delay,
        most_seconds_left=max(0, deadline - time.time()),
        is_offline=bool(_outage_in(tasks)),
    )
