"""While tasks fetch, a thread of the driver reads their leases' notes, and passes a wish to stop the other way."""

import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.pausing import is_paused
from warcmill.crawldb.segments import FetchList
from warcmill.errors import StorageError
from warcmill.fetch.lease_note import Handover, TaskProgress
from warcmill.jobs.driver import Progress, Watcher
from warcmill.storage.lease import inspect_lease

_TICK = 0.1
_LOCAL_PERIOD, _REMOTE_PERIOD = 0.5, 3.0


@contextmanager
def watched(
    crawl: Crawl, lists: Sequence[FetchList], watcher: Watcher, stop_key: str, deadline: float
) -> Iterator[None]:
    done = threading.Event()
    threading.Thread(target=_watch, args=(crawl, lists, watcher, stop_key, deadline, done), daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _watch(
    crawl: Crawl, lists: Sequence[FetchList], watcher: Watcher, stop_key: str, deadline: float, done: threading.Event
) -> None:
    store = crawl.store
    period = _LOCAL_PERIOD if store.local_path(stop_key) else _REMOTE_PERIOD
    tasks: dict[tuple[str, int], TaskProgress] = {}  # by segment and partition
    finished: set[tuple[str, int]] = set()
    next_look, stop_written, was_offline = 0.0, False, False
    while not done.wait(_TICK):
        with suppress(StorageError):  # the tasks meet the same trouble, and report it
            is_time_to_look = time.monotonic() >= next_look
            if not stop_written and (watcher.stop.is_set() or (is_time_to_look and is_paused(store))):
                store.write(stop_key, b"", durable=False)
                stop_written = True
            if is_time_to_look:
                running = (one for one in lists if (one.segment, one.partition) not in finished)
                for lease, partition in {(one.lease, one.partition) for one in running}:
                    if (state := inspect_lease(store, lease)) and state.note:
                        progress = TaskProgress.of(state.note)
                        tasks[progress.segment, partition] = progress
                        if Handover.of(state.note).clean:
                            finished.add((progress.segment, partition))
                cause = _outage_in(tasks)
                if not done.is_set() and bool(cause) != was_offline:
                    watcher.outage(cause)
                    was_offline = bool(cause)
                if not done.is_set():
                    watcher.progress(_sum_up(crawl, lists, tasks, deadline))
                next_look = time.monotonic() + period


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
