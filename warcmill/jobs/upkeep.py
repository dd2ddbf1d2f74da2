"""The dedup and index that `crawl` runs unasked. The shell loop learns of them from `warcmill status`."""

from warcmill.crawldb.growth import dedup_is_due
from warcmill.jobs.dedup import dedup
from warcmill.jobs.driver import Driver
from warcmill.jobs.index import index


def after_round(driver: Driver) -> None:
    _keep_up(driver, at_end=False)


def after_run(driver: Driver) -> None:
    _keep_up(driver, at_end=True)


def _keep_up(driver: Driver, *, at_end: bool) -> None:
    settings = driver.crawl.settings
    if not driver.watcher.stop.is_set() and dedup_is_due(driver.crawl, at_end=at_end):
        dedup(driver)
    if settings.auto.index and (at_end or settings.continuous):
        index(driver)
