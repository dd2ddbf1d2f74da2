"""parse: WAT, WET and links for the lists that were fetched with `fetch.parse` off."""

from collections.abc import Sequence

from warcmill.crawldb.segments import load_segments, receipts_by_segment, total_counters, unparsed
from warcmill.fetch.parsing.task import parse_list
from warcmill.jobs.driver import Driver, Report
from warcmill.jobs.paths_files import write_paths_files
from warcmill.jobs.waiting import waiting_for


def parse(driver: Driver, named: Sequence[str] = (), *, every: bool = False) -> Report:
    """Parses the named segments, or else the oldest or `every` one that waits."""
    crawl, store = driver.crawl, driver.crawl.store
    driver.start("parse")
    names = waiting_for("parse", store, driver.db.head(), named)[: None if named or every else 1]
    segments, fetched = load_segments(store, names), receipts_by_segment(store, names)
    tasks = [(segment, receipt) for segment in segments for receipt in unparsed(fetched[segment.name])]
    receipts = driver.engine.map("parse", lambda task: parse_list(crawl, *task), tasks)
    write_paths_files(store, segments)
    return driver.finish("parse", {"segments": names, "counters": dict(total_counters(receipts))})
