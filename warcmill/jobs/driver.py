"""What every stage works with: the crawl, the engine, and whoever watches its progress."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.manifest import CrawlDb, Manifest
from warcmill.crawldb.pins import Pin
from warcmill.crawldb.stage_reports import save_report
from warcmill.errors import StorageError, WarcmillError
from warcmill.parse.seeds import BadSeed
from warcmill.spark.engine import Engine
from warcmill.storage import Store
from warcmill.storage.lease import Lease, acquire, inspect_lease, live_leases

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Progress:
    """How far the running fetch has come."""

    pages: int = 0
    errors: int = 0
    bytes: int = 0
    hosts: int = 0  # those with URLs left
    waiting: int = 0  # URLs
    settled: int = 0  # URLs
    least_seconds_left: float = 0.0  # what the delay alone makes the longest queue take
    most_seconds_left: float = 0.0  # the time limit
    is_offline: bool = False


class Watcher:
    """Receives a job's progress and ignores it; the terminal overrides that. `progress` runs in another thread."""

    def __init__(self) -> None:
        self.stop = threading.Event()  # set it to end the run early, with everything fetched so far published

    def stage(self, name: str) -> None:
        pass

    def bad_seed(self, seed: BadSeed) -> None:
        pass

    def warning(self, message: str) -> None:
        pass

    def progress(self, progress: Progress) -> None:
        pass

    def outage(self, cause: str | None) -> None:
        """Our own network is down, or with None, is back."""

    def waiting(self, seconds: float) -> None:
        pass

    def stage_done(self, name: str, outcome: dict[str, Any]) -> None:
        pass

    def round_done(self, number: int, seconds: float, outcome: dict[str, Any]) -> None:
        pass


Report = dict[str, Any]


@dataclass
class Driver:
    """What a stage runs with: the crawl, the engine for its tasks, and a watcher."""

    crawl: Crawl
    engine: Engine
    watcher: Watcher = field(default_factory=Watcher)

    @cached_property
    def db(self) -> CrawlDb:
        return CrawlDb(self.crawl.store)

    def start(self, stage: str) -> None:
        """Logs that a stage begins, and tells the watcher."""
        log.info("%s started", stage)
        self.watcher.stage(stage)

    def read(self, pin: Pin) -> Manifest:
        """The newest version, whose files stay for as long as the pin does."""
        head = self.db.head()
        pin.protect(head.version)
        return head

    def commit(self, pin: Pin, change: Callable[[Manifest], Manifest | None]) -> Manifest | None:
        """As `CrawlDb.commit`, but only if the pin has kept what `change` read and wrote from being collected."""

        def pinned_change(head: Manifest) -> Manifest | None:
            pin.protect(head.version)
            successor = change(head)
            pin.check()
            return successor

        return self.db.commit(pinned_change)

    def finish(self, stage: str, report: Report) -> Report:
        save_report(self.crawl.store, stage, report, self.db.head().version)
        log.info("%s finished", stage)
        self.watcher.stage_done(stage, report)
        return report


MAX_WAIT = 1800
_TTL = 60


def only_job(driver: Driver, stage: str, max_wait: float = MAX_WAIT) -> AbstractContextManager[Lease]:
    """Waits for the lease that is named after the stage."""
    deadline = time.monotonic() + max_wait

    def has_waited_enough() -> bool:
        driver.watcher.stage(f"waiting for another {stage} job")
        return driver.watcher.stop.is_set() or time.monotonic() > deadline

    lease = acquire(driver.crawl.store, stage, _TTL, give_up=has_waited_enough)
    if lease is None:
        raise WarcmillError(f"Another {stage} job is at work on this crawl. Run `warcmill {stage}` when it has ended.")
    return lease.kept()


def refuse_while_jobs_run(store: Store, command: str, but: str = "") -> None:
    """For a command that replaces files which other jobs take to be unchanging. `but` is its own lease."""
    for name in live_leases(store):
        if name != but and (state := inspect_lease(store, name)):
            raise WarcmillError(
                f"A job is at work on this crawl ({state.holder}). Wait for it or stop it, and run the {command} "
                "again. A job whose machine has died counts as running for up to 12 minutes."
            )


def check_held(lease: Lease) -> None:
    """Raises if the lease is lost. Call it before the job publishes anything, as another may have taken over."""
    if not lease.held():
        raise StorageError(
            f"This job was out of touch with the storage for too long. Run `warcmill {lease.name}` again."
        )
