"""Overlapping rounds: while one is fetched, the one before it is applied and the one after it is generated.

Generate leaves out the hosts and IP addresses of pending segments, so two rounds never share one.
"""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from typing import Any

from warcmill.crawldb.pausing import is_paused
from warcmill.crawldb.segments import load_segments
from warcmill.crawldb.stage_reports import dedup_is_due
from warcmill.jobs.driver import Driver, Progress, Report, Watcher
from warcmill.jobs.fetch import fetch
from warcmill.jobs.generate import MORE_URLS, Overlap, generate
from warcmill.jobs.run_limits import Run
from warcmill.net.politeness.pacing import Pace
from warcmill.spark.engine import Engine

# One is fetched, and the other waits for its slots or has just given them up.
_MAX_ROUNDS = 2
# Each round may take so much longer to generate than the one before, until it takes half the time limit.
_GROWTH = 1.5
# Beyond twice its spread, a short round has time for so many requests to a host.
_SPARE_TURNS = 10
# A larger dedup needs all the slots, so no round is generated ahead of it.
_MAX_PAGES_TO_DEDUP_BESIDE = 250_000

# Applies the named segments of a round that began at the given time.
Apply = Callable[[Driver, Sequence[str], float], object]


@dataclass(frozen=True)
class _Round:
    segments: list[str]
    started: float
    most_pages: int
    pace: Pace
    has_left_urls: bool
    fetching: Future[Report]


class _Quiet(Watcher):
    """Passes on all but the stages' names, and progress only while `is_shown`, since the terminal has one line."""

    def __init__(self, watcher: Watcher, is_shown: Callable[[], bool] = lambda: False) -> None:
        self.stop = watcher.stop
        self._watcher, self._is_shown = watcher, is_shown

    def progress(self, progress: Progress) -> None:
        if self._is_shown():
            self._watcher.progress(progress)

    def warning(self, message: str) -> None:
        self._watcher.warning(message)

    def outage(self, cause: str | None) -> None:
        self._watcher.outage(cause)

    def stage_done(self, name: str, outcome: dict[str, Any]) -> None:
        self._watcher.stage_done(name, outcome)

    def round_done(self, number: int, seconds: float, outcome: dict[str, Any]) -> None:
        self._watcher.round_done(number, seconds, outcome)


class OverlappingRounds:
    """Runs rounds for as long as enough is due on other hosts than those being fetched."""

    def __init__(self, driver: Driver, beside: Engine, run: Run, apply: Apply, tidy: Callable[[Driver], None]) -> None:
        """`beside` runs all jobs but fetch. `tidy` is called after a round, once the next has been generated."""
        self._driver, self._run, self._apply, self._tidy = driver, run, apply, tidy
        self._beside = replace(driver, engine=beside, watcher=_Quiet(driver.watcher))
        self._rounds: list[_Round] = []
        self._threads = ThreadPoolExecutor(_MAX_ROUNDS, "fetch")
        self._turn_began = 0.0  # when the oldest round under way got its slots

    def run(self, generated: Report, started: float) -> None:
        """Begins with the segments in generate's report, and returns when all that it started have been applied."""
        with self._threads:
            try:
                self._turn_began = started
                self._start(generated, started)
                self._turn_began = time.time()
                self._generate_ahead()
                while self._rounds:
                    wait([one.fetching for one in self._rounds], return_when=FIRST_COMPLETED)
                    now = time.time()
                    was_deep = now - self._turn_began >= self._rounds[0].pace.time_limit
                    self._turn_began = now
                    self._apply_finished()
                    # Hosts that use all their time do better together in one round than by turns in two.
                    if not was_deep or any(one.has_left_urls for one in self._rounds):
                        self._generate_ahead()
                    if self._rounds and not self._is_large_dedup_due():
                        self._tidy(self._beside)
            except BaseException:
                self._driver.watcher.stop.set()  # so that the other round stores its work and ends
                raise

    def _start(self, generated: Report, started: float) -> None:
        segments, pace = generated["segments"], self._pace(generated)
        lists = [listed for one in load_segments(self._driver.crawl.store, segments) for listed in one.lists]
        watcher = _Quiet(self._driver.watcher, lambda: self._oldest_fetching() == segments)
        driver = replace(self._driver, watcher=watcher)
        fetching = self._threads.submit(fetch, driver, segments, deadline=self._run.deadline, pace=pace)
        most_pages = sum(one.urls + one.follow_quota for one in lists)
        self._rounds.append(_Round(segments, started, most_pages, pace, bool(generated["more_due"]), fetching))

    def _pace(self, generated: Report) -> Pace:
        """A round whose size the look-ups have set is fetched at about their pace."""
        settings = self._driver.crawl.settings
        if generated["more_due"] == MORE_URLS or not self._run.limits_lookups:
            return Pace(0, settings.round_seconds)
        spread = min(_GROWTH * (time.time() - self._turn_began), settings.round_seconds / 2)
        return Pace(spread, min(2 * spread + _SPARE_TURNS * max(settings.delay, 1), settings.round_seconds))

    def _oldest_fetching(self) -> list[str] | None:
        return next((one.segments for one in self._rounds if not one.fetching.done()), None)

    def _apply_finished(self) -> None:
        for finished in [one for one in self._rounds if one.fetching.done()]:
            finished.fetching.result()
            self._apply(self._beside, finished.segments, finished.started)
            self._rounds = [one for one in self._rounds if one is not finished]

    def _generate_ahead(self) -> None:
        driver, run = self._beside, self._run
        if len(self._rounds) != _MAX_ROUNDS - 1 or driver.watcher.stop.is_set() or is_paused(driver.crawl.store):
            return
        head, started = driver.db.head(), time.time()
        pages_left = run.pages_left(head)
        if pages_left is not None:
            pages_left -= sum(one.most_pages for one in self._rounds)
        pace = self._rounds[0].pace
        needed_at = self._turn_began + pace.spread + driver.crawl.settings.delay
        # A full round with no spread gives no hint of its end, and may well last its time.
        seconds = needed_at - started if pace.spread else pace.time_limit / 4
        seconds = min(seconds, (run.deadline or math.inf) - needed_at)
        if run.limit_reached(head, len(self._rounds)) or (pages_left is not None and pages_left <= 0):
            return
        if (run.deadline and max(needed_at, started) >= run.deadline) or self._is_large_dedup_due():
            return
        overlap = Overlap(True, run.lookup_seconds(seconds), self._partitions())
        generated = generate(driver, pages_left, deadline=run.deadline, overlap=overlap)
        if generated["segments"]:
            self._start(generated, started)

    def _partitions(self) -> int:
        """Jobs that share the fetch tasks' slots get an eighth of them."""
        slots = self._driver.engine.slots
        return slots - slots // 8 if self._beside.engine is self._driver.engine else slots

    def _is_large_dedup_due(self) -> bool:
        is_large = self._beside.db.head().pages > _MAX_PAGES_TO_DEDUP_BESIDE
        return is_large and dedup_is_due(self._driver.crawl, at_end=False)
