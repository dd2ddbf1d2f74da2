"""How the crawl loop waits. On S3 every look is a request that costs money, so the looks grow rarer as a wait lasts."""

import math
import time
from collections.abc import Callable

from warcmill import clock
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.pausing import is_paused
from warcmill.jobs.driver import Driver

_LOOK_PERIOD, _LONGEST_LOOK_PERIOD = 1.0, 15.0
_SHARE_OF_THE_WAIT = 0.1
_TTL, _IDLE_TTL = 12, 120
_SAVE_PERIOD, _MAX_SAVES = 5.0, 1000


def wait_for_work(driver: Driver, until: float) -> None:
    """Waits until this time, or until another driver changes the CrawlDB, as by bringing new seeds."""
    driver.watcher.waiting(max(0, until - time.time()))
    version = driver.db.head().version
    _wait_while(driver, lambda: driver.db.head().version == version, until + 0.01)


def wait_while_paused(driver: Driver, until: float | None) -> None:
    """Waits until the crawl is resumed, but not past this time."""

    def is_still_paused() -> bool:
        driver.watcher.stage("paused")
        return is_paused(driver.crawl.store)

    _wait_while(driver, is_still_paused, until or math.inf)


def loop_ttl(crawl: Crawl) -> float:
    """How long the loop's lease lasts. A short one lets another machine take over sooner, and is renewed more often."""
    if crawl.store.local_path(""):
        return min(crawl.settings.fetch.lease, _TTL)
    return _IDLE_TTL if crawl.settings.continuous else crawl.settings.fetch.lease


def save_period(crawl: Crawl) -> float:
    """How often the loop stores the time that it has used of --max-time."""
    return max(_SAVE_PERIOD, (crawl.settings.max_time or 0) / _MAX_SAVES)


def _wait_while(driver: Driver, holds: Callable[[], bool], until: float) -> None:
    began = clock.steady()
    end = began + until - time.time()
    longest = _LOOK_PERIOD if driver.crawl.store.local_path("") else _LONGEST_LOOK_PERIOD
    while (now := clock.steady()) < end and holds():
        period = min(max(_LOOK_PERIOD, (now - began) * _SHARE_OF_THE_WAIT), longest)
        if driver.watcher.stop.wait(min(period, end - now)):
            return
