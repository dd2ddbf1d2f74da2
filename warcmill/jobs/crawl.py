"""crawl: the stages in a loop, in one Spark session, until nothing is due or a limit is reached."""

import math
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass

from warcmill import clock
from warcmill.crawldb.crawl import Crawl, read_json, write_json
from warcmill.crawldb.generate.candidates import CONTINUOUS_HORIZON, HORIZON, next_due_of
from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.pausing import is_paused
from warcmill.crawldb.pins import LOOP_LEASE
from warcmill.crawldb.stage_reports import dedup_is_due
from warcmill.errors import StorageError, WarcmillError
from warcmill.jobs.dedup import dedup
from warcmill.jobs.driver import Driver, Report
from warcmill.jobs.fetch import check_browser, fetch
from warcmill.jobs.generate import generate
from warcmill.jobs.idle import loop_ttl, save_period, wait_for_work, wait_while_paused
from warcmill.jobs.index import index
from warcmill.jobs.inject import inject
from warcmill.jobs.parse import parse
from warcmill.jobs.recrawl import lift_back_off, make_all_due
from warcmill.jobs.updatedb import updatedb
from warcmill.storage.lease import acquire, inspect_lease

RUN = "control/run.json"


@dataclass
class _SavedRun:
    limits: list[float | bool | None]
    rounds_before: int
    pages_before: int
    seconds: float = 0.0
    finished: bool = False


class _Run:
    """One run of the loop and its limits. A run that did not end by itself is resumed by the same command."""

    def __init__(self, crawl: Crawl, head: Manifest, started: float, recrawl: bool) -> None:
        self._store, self._settings = crawl.store, crawl.settings
        limits = [self._settings.rounds, self._settings.max_pages, self._settings.max_time, recrawl]
        last = read_json(crawl.store, RUN)
        self.is_resumed = bool(last) and not last["finished"] and last["limits"] == limits
        self._stored = _SavedRun(**last) if self.is_resumed else _SavedRun(limits, head.rounds, head.pages)
        self._started = clock.steady() - (time.time() - started) - self._stored.seconds

    @property
    def deadline(self) -> float | None:
        """When --max-time runs out, by the system's clock as it is set now."""
        return self._settings.max_time and time.time() + self._settings.max_time - self._seconds()

    def _seconds(self) -> float:
        return clock.steady() - self._started

    def rounds(self, head: Manifest) -> int:
        return head.rounds - self._stored.rounds_before

    def discount_round(self) -> None:
        """One that was cut short is made up for when the run is taken up again."""
        self._stored.rounds_before += 1

    def pages(self, head: Manifest) -> int:
        return head.pages - self._stored.pages_before

    def pages_left(self, head: Manifest) -> int | None:
        return self._settings.max_pages and self._settings.max_pages - self.pages(head)

    def limit_reached(self, head: Manifest) -> str | None:
        if self._settings.rounds and self.rounds(head) >= self._settings.rounds:
            return "rounds"
        if self.deadline and time.time() >= self.deadline:
            return "max_time"
        return "max_pages" if (left := self.pages_left(head)) is not None and left <= 0 else None

    def save(self, *, finished: bool = False) -> None:
        self._stored.seconds, self._stored.finished = self._seconds(), finished
        write_json(self._store, RUN, asdict(self._stored))


def crawl_loop(
    driver: Driver, seeds: Sequence[str] = (), *, recrawl: bool = False, retry_failed: bool = False
) -> Report:
    """Runs rounds. The report's `ending` is nothing_due, stopped, or the name of the limit that was reached."""
    started = time.time()
    check_browser(driver.crawl.settings)
    with _only_loop(driver):
        if seeds:
            inject(driver, seeds)
        driver.crawl.save_settings()
        run = _Run(driver.crawl, driver.db.head(), started, recrawl)
        if recrawl and not run.is_resumed:
            make_all_due(driver)
        run.save()
        counters: Counter[str] = Counter()
        with _time_kept(run, save_period(driver.crawl)):
            ending = None
            while not ending:
                # Not before the pending segments are applied, since their failures would come after it.
                if retry_failed and not driver.db.head().pending:
                    lift_back_off(driver)
                    retry_failed = False
                ending = _next_round(driver, run, counters)
        _dedup_and_index(driver, at_end=True)
        run.save(finished=ending != "stopped")
    head = driver.db.head()
    report = {"ending": ending, "rounds": run.rounds(head), "pages": run.pages(head), "resumed": run.is_resumed}
    return driver.finish("crawl", report | {"seconds": round(time.time() - started, 2), "counters": dict(counters)})


def _next_round(driver: Driver, run: _Run, counters: Counter[str]) -> str | None:
    """Runs one round, or waits. Returns why the run ends, if it does."""
    started, head = time.time(), driver.db.head()
    if driver.watcher.stop.is_set():
        return "stopped"
    if is_paused(driver.crawl.store):
        wait_while_paused(driver, run.deadline)
        return "max_time" if run.deadline and time.time() >= run.deadline else None
    if not head.pending:
        limit = run.limit_reached(head)
        # The last pages still need their images.
        if limit and not (limit == "max_pages" and driver.crawl.settings.requisites):
            return limit
        max_urls = None if limit else run.pages_left(head)
        generated = generate(driver, max_urls, requisites_only=bool(limit), deadline=run.deadline)
        if not generated["segments"]:
            return limit or (None if generated["pending_segments"] else _wait(driver, run, next_due_of(generated)))
    fetch(driver, every=True, deadline=run.deadline)
    parse(driver, every=True)
    applied = updatedb(driver, every=True)
    if applied["segments"]:
        counters.update(applied["counters"])
        driver.watcher.round_done(run.rounds(driver.db.head()), time.time() - started, applied)
        if driver.watcher.stop.is_set():
            run.discount_round()
        _dedup_and_index(driver, at_end=False)
    return None


def _wait(driver: Driver, run: _Run, next_due: float) -> str | None:
    """Waits until something falls due, or until another driver brings new seeds."""
    if driver.crawl.settings.continuous:
        next_due = min(next_due, time.time() + CONTINUOUS_HORIZON, run.deadline or math.inf)
    elif next_due - time.time() > HORIZON:
        return "nothing_due"
    elif run.deadline and next_due >= run.deadline:
        return "max_time"
    wait_for_work(driver, next_due)
    return None


@contextmanager
def _only_loop(driver: Driver) -> Iterator[None]:
    """A holder on another machine is watched: if it renews it is alive, and if not its lease runs out."""
    store = driver.crawl.store
    first = inspect_lease(store, LOOP_LEASE)

    def holder_is_alive() -> bool:
        driver.watcher.stage("checking on another crawl loop")
        state = inspect_lease(store, LOOP_LEASE)
        return driver.watcher.stop.is_set() or bool(state and (not first or state.renewed != first.renewed))

    lease = acquire(store, LOOP_LEASE, loop_ttl(driver.crawl), give_up=holder_is_alive)
    if lease is None:
        state = inspect_lease(store, LOOP_LEASE)
        raise WarcmillError(
            f"Another `warcmill crawl` is running on {store.location} ({state.holder if state else 'just started'}). "
            "Wait for it or stop it. `warcmill inject` adds seeds to a running crawl."
        )
    with lease.kept():
        yield


@contextmanager
def _time_kept(run: _Run, period: float) -> Iterator[None]:
    """So that a kill in mid-round does not give --max-time that round's time back."""
    done = threading.Event()

    def save_regularly() -> None:
        while run.deadline and not done.wait(period):
            with suppress(StorageError):
                run.save()

    thread = threading.Thread(target=save_regularly, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _dedup_and_index(driver: Driver, *, at_end: bool) -> None:
    settings = driver.crawl.settings
    if not driver.watcher.stop.is_set() and dedup_is_due(driver.crawl, at_end=at_end):
        dedup(driver)
    if settings.auto.index and (at_end or settings.continuous):
        index(driver)
