"""When a loop runs dedup. It reads the whole crawl, so it waits until the crawl has grown enough."""

from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.manifest import CrawlDb, Manifest
from warcmill.crawldb.stage_reports import last_report

_FEWEST_PAGES_IN_A_RUN = 500
# Up to this size, dedup at a run's end is quick enough to follow any change.
_SMALL_CRAWL = 1_000_000
_LEAST_GROWTH_OF_A_LARGE_CRAWL = 1.05


def dedup_is_due(crawl: Crawl, *, at_end: bool) -> bool:
    if not crawl.settings.auto.dedup:
        return False
    db, last = CrawlDb(crawl.store), last_report(crawl.store, "dedup")
    pages = db.head().pages
    before = next(db.readable([last["version"]] if last else []), Manifest()).pages
    if at_end:
        return pages > before * (1 if pages < _SMALL_CRAWL else _LEAST_GROWTH_OF_A_LARGE_CRAWL)
    return pages >= max(_FEWEST_PAGES_IN_A_RUN, 2 * before)
