"""updatedb: what the segments found, into a new version of the CrawlDB."""

from collections.abc import Sequence

from warcmill.crawldb.history import collect_garbage
from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.pins import pinned
from warcmill.crawldb.segments import Receipt, Segment, load_receipts, total_counters
from warcmill.jobs.driver import Driver, Report
from warcmill.jobs.harvest import harvest
from warcmill.jobs.paths_files import write_paths_files
from warcmill.jobs.table_updates import ReusableUpdate, Tables
from warcmill.jobs.waiting import waiting_for


def updatedb(driver: Driver, named: Sequence[str] = (), *, every: bool = False) -> Report:
    store = driver.crawl.store
    driver.watcher.stage("updatedb")
    update = ReusableUpdate(driver)
    with pinned(store) as pin:

        def apply(head: Manifest) -> Manifest | None:
            names = waiting_for("updatedb", store, head, named)[: None if named or every else 1]
            if not names:
                return None
            # A driver may have died right after its last task, and this is the last chance to see to these.
            write_paths_files(store, [Segment.load(store, name) for name in names])
            receipts = [receipt for name in names for receipt in load_receipts(store, name)]
            tables = update(head, [file for receipt in receipts for file in receipt.tables])
            report = _report(names, receipts, head, tables) | harvest(driver, receipts)
            return head.successor(
                "updatedb",
                report,
                tables=tables,
                applied=names,
                pending=[name for name in head.pending if name not in names],
                rolled_back=[name for name in head.rolled_back if name not in names],
                rounds=head.rounds + 1,
                pages=head.pages + report["counters"].get("pages", 0),
            )

        committed = driver.commit(pin, apply)
    collect_garbage(store, driver.crawl.settings.crawldb.keep_versions, wait=False)
    if committed:
        return driver.finish("updatedb", committed.summary)
    head = driver.db.head()
    return driver.finish("updatedb", _report([], [], head, head.tables))


def _report(names: list[str], receipts: list[Receipt], before: Manifest, tables: Tables) -> Report:
    urls = sum(bucket.rows for bucket in tables["urls"])
    return {
        "segments": names,
        "counters": dict(total_counters(receipts)),
        "urls": urls,
        "new_urls": urls - before.rows("urls"),
        "buckets": len(tables["urls"]),
        "buckets_written": len(set(tables["urls"]) - set(before.tables["urls"])),
    }
