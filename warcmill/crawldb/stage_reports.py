"""How each stage last ended. `warcmill status`, and so the shell loop, read it."""

import time
from typing import Any

from warcmill.crawldb.crawl import Crawl, read_json, write_json
from warcmill.crawldb.manifest import CrawlDb, Manifest
from warcmill.storage import Store

REPORTS = "reports"


def save_report(store: Store, stage: str, report: dict[str, Any], version: int) -> None:
    """Stores a stage's report in place of its last one."""
    write_json(store, f"{REPORTS}/{stage}.json", report | {"ended": time.time(), "version": version})


def last_report(store: Store, stage: str) -> dict[str, Any] | None:
    """A stage's last report, if it has run."""
    return read_json(store, f"{REPORTS}/{stage}.json")


def forget_report(store: Store, stage: str) -> None:
    """Deletes a stage's report, so that it counts as never run."""
    store.delete([f"{REPORTS}/{stage}.json"])


def last_reports(store: Store) -> dict[str, dict[str, Any]]:
    """The last report of each stage, the oldest first."""
    names = [entry.key.rpartition("/")[2] for entry in store.list(REPORTS)]
    stages = [name.removesuffix(".json") for name in names if name.endswith(".json")]
    found = {stage: report for stage in stages if (report := last_report(store, stage))}
    return dict(sorted(found.items(), key=lambda item: item[1]["ended"]))


_MIN_PAGES_IN_A_RUN = 500
# Up to this size, dedup at a run's end is quick enough to follow any change.
_SMALL_CRAWL = 1_000_000
_MIN_GROWTH_OF_A_LARGE_CRAWL = 1.05


def dedup_is_due(crawl: Crawl, *, at_end: bool) -> bool:
    """Whether the crawl has grown enough since the last dedup for the loop to run another."""
    if not crawl.settings.auto.dedup:
        return False
    db, last = CrawlDb(crawl.store), last_report(crawl.store, "dedup")
    pages = db.head().pages
    before = next(db.readable([last["version"]] if last else []), Manifest()).pages
    if at_end:
        return pages > before * (1 if pages < _SMALL_CRAWL else _MIN_GROWTH_OF_A_LARGE_CRAWL)
    return pages >= max(_MIN_PAGES_IN_A_RUN, 2 * before)
