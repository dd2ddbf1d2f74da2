"""crawl: the stages in a loop, in one Spark session, until nothing is due or a limit is reached."""

import math
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from warcmill.crawldb.generate.candidates import CONTINUOUS_HORIZON, HORIZON, next_due_of
from warcmill.crawldb.pausing import is_paused
from warcmill.crawldb.pins import LOOP_LEASE
from warcmill.crawldb.stage_reports import dedup_is_due
from warcmill.errors import StorageError, WarcmillError
from warcmill.jobs.dedup import dedup
from warcmill.jobs.driver import Driver, Report
from warcmill.jobs.fetch import check_browser, fetch
from warcmill.jobs.generate import Overlap, generate
from warcmill.jobs.idle import loop_ttl, save_period, wait_for_work, wait_while_paused
from warcmill.jobs.index import index
from warcmill.jobs.inject import inject
from warcmill.jobs.overlap import OverlappingRounds
from warcmill.jobs.parse import parse
from warcmill.jobs.recrawl import lift_back_off, make_all_due
from warcmill.jobs.run_limits import Run
from warcmill.jobs.updatedb import updatedb
from warcmill.jobs.waiting import waiting_for
from warcmill.storage.lease import acquire, inspect_lease


def crawl_loop(
    driver: Driver, seeds: Sequence[str] = (), *, recrawl: bool = False, retry_failed: bool = False
) -> Report:
    """Runs rounds. The report's `ending` is nothing_due, stopped, or the name of the limit that was reached."""
    started = time.time()
    check_browser(driver.crawl.settings)
    with only_loop(driver):
        if seeds:
            inject(driver, seeds)
        driver.crawl.save_settings()
        run = Run(driver.crawl, driver.db.head(), started, recrawl)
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


def _next_round(driver: Driver, run: Run, counters: Counter[str]) -> str | None:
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
        beside = driver.engine.beside_fetch() if driver.crawl.settings.generate.overlap and not limit else None
        overlap = Overlap(lookup_seconds=run.lookup_seconds()) if beside else None
        generated = generate(driver, max_urls, requisites_only=bool(limit), deadline=run.deadline, overlap=overlap)
        if not generated["segments"]:
            return limit or (None if generated["pending_segments"] else _wait(driver, run, next_due_of(generated)))
        if beside and generated["more_due"]:
            apply, tidy = partial(_apply, run, counters), partial(_dedup_and_index, at_end=False)
            OverlappingRounds(driver, beside, run, apply, tidy).run(generated, started)
            tidy(driver)
            return None
    fetch(driver, every=True, deadline=run.deadline)
    run.last_round_seconds = time.time() - started
    if _apply(run, counters, driver, None, started):
        _dedup_and_index(driver, at_end=False)
    return None


def _apply(run: Run, counters: Counter[str], driver: Driver, segments: Sequence[str] | None, started: float) -> bool:
    """Ends a round: parses and applies those of its segments, or of all, that are ready. Returns whether any was."""

    def ready_for(stage: str) -> list[str]:
        return [name for name in waiting_for(stage, driver.crawl.store, driver.db.head()) if name in (segments or ())]

    if segments is None:
        parse(driver, every=True)
        applied = updatedb(driver, every=True)
    else:
        if unparsed := ready_for("parse"):
            parse(driver, unparsed)
        if not (fetched := ready_for("updatedb")):
            return False
        applied = updatedb(driver, fetched)
    if applied["segments"]:
        counters.update(applied["counters"])
        driver.watcher.round_done(run.rounds(driver.db.head()), time.time() - started, applied)
        if driver.watcher.stop.is_set():
            run.discount_round()
    return bool(applied["segments"])


def _wait(driver: Driver, run: Run, next_due: float) -> str | None:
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
def only_loop(driver: Driver) -> Iterator[None]:
    """The lease that a crawl, an import and a purge take turns with.

    A holder on another machine is watched: if it renews it is alive, and if not its lease runs out.
    """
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
            f"Another `warcmill crawl` is running on {store.location} "
            f"({state.holder if state else 'just started'}), or an import or purge. Wait for it or stop it. "
            "`warcmill inject` adds seeds to a running crawl."
        )
    with lease.kept():
        yield


@contextmanager
def _time_kept(run: Run, period: float) -> Iterator[None]:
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
