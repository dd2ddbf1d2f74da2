"""One attempt at one fetch list: take its lease, go on from its last checkpoint, fetch, publish."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import gevent

from warcmill import clock
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.segments import FetchList, Receipt, Segment, load_receipt, receipt_key, table_key
from warcmill.errors import WarcmillError
from warcmill.fetch.fetcher import Ending, Fetcher
from warcmill.fetch.heartbeat import Eviction, Heartbeat, check_lease
from warcmill.fetch.lease_note import Handover
from warcmill.fetch.output.checkpoints import Checkpoints
from warcmill.fetch.output.publish import publish
from warcmill.fetch.output.recorder import Recorder
from warcmill.fetch.output.writer import ResultWriter
from warcmill.fetch.resume import load_frontier
from warcmill.fetch.task_group import TaskGroup
from warcmill.net.politeness.pacing import Pace
from warcmill.storage.damage import MissingFile
from warcmill.storage.lease import Lease, acquire

_log = logging.getLogger(__name__)


class EvictedError(WarcmillError):
    """The task's worker was told to end. Spark's next attempt goes on from the last checkpoint."""

    def __init__(self, message: str = "A fetch task was told to end, and saved its work. Run again to resume.") -> None:
        super().__init__(message)


@dataclass(frozen=True)
class FetchOrder:
    """What all tasks of one fetch job share."""

    crawl: Crawl
    stop_key: str  # once this exists, tasks requeue what is left and finish
    deadline: float | None = None
    pace: Pace = field(default_factory=Pace)


def fetch_list(order: FetchOrder, segment: Segment, listed: FetchList) -> Receipt | None:
    """Fetches one list and returns its receipt, or None if the job was stopped while it waited for its hosts."""
    store = order.crawl.store
    receipt = partial(load_receipt, store, listed.segment, "fetch", listed.partition)
    with Eviction() as eviction:

        def give_up() -> bool:
            return eviction.is_due() or store.exists(order.stop_key) or receipt() is not None

        lease = acquire(store, listed.lease, order.crawl.settings.fetch.lease, sleep=gevent.sleep, give_up=give_up)
        if lease is None:
            if eviction.is_due():
                raise EvictedError
            return receipt()
        # From a thread, since loading a long list and publishing keep the greenlets from running.
        with lease.kept():
            if finished := receipt():
                return finished
            if _wait_out_unnoted_pause(lease, lambda: eviction.is_due() or store.exists(order.stop_key)):
                return _fetch_and_publish(order, segment, listed, lease, eviction)
            if eviction.is_due():
                raise EvictedError
            return None


def _wait_out_unnoted_pause(lease: Lease, give_up: Callable[[], bool]) -> bool:
    """Returns whether the wait has ended. Until we write a note, a successor inherits the same duty."""
    if seconds := Handover.of(lease.previous_note).unnoted_pause:
        _log.info("%s: waiting %g s for the pauses that its last holder may not have noted", lease.name, seconds)
    end = clock.steady() + seconds
    while (left := end - clock.steady()) > 0:
        if give_up():
            return False
        gevent.sleep(min(left, 1))
    return True


def _fetch_and_publish(
    order: FetchOrder, segment: Segment, listed: FetchList, lease: Lease, eviction: Eviction
) -> Receipt:
    crawl, store = order.crawl, order.crawl.store
    checkpoints = Checkpoints(store, listed.segment, listed.partition)
    # Checkpoints are cleared only after the receipt. Fetching the list again would double its captures.
    if not checkpoints.committed and store.exists(table_key(segment.name, "outcomes", "fetch", listed.partition, 0)):
        raise MissingFile.at(store, receipt_key(segment.name, "fetch", listed.partition), "is missing")
    checkpoint = checkpoints.fence(crawl.settings.fetch.parse)
    if not checkpoint.last:
        clock.synchronise()
        with TaskGroup() as tasks:
            frontier = tasks.closing(load_frontier(crawl, listed, checkpoints))
            _log.info("%s: fetching %d URLs on %d hosts", lease.name, frontier.waiting, frontier.busy_hosts)
            heartbeat = Heartbeat(crawl, lease, eviction, order.stop_key, frontier.hosts)
            recorder = Recorder(crawl, segment, listed, checkpoint)
            writer = ResultWriter(crawl, recorder, checkpoints, heartbeat, tasks)
            ending = Fetcher(crawl, frontier, writer, heartbeat, tasks).run(order.deadline or math.inf, order.pace)
        heartbeat.finish()
        _log.info("%s: fetching has ended (%s)", lease.name, ending)
        if ending is Ending.EVICTED:
            raise EvictedError
    check_lease(lease)
    receipt = publish(crawl, segment, listed.partition, checkpoints)
    checkpoints.clear()
    return receipt
