"""updatedb: what the segments found, into a new version of the CrawlDB."""

from collections.abc import Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from warcmill.crawldb.history import collect_garbage
from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.parquet import read_tables
from warcmill.crawldb.pins import pinned
from warcmill.crawldb.schemas import PAGES
from warcmill.crawldb.segments import Receipt, TableFile, batched, load_receipts, load_segments, total_counters
from warcmill.jobs.compact import Compactor
from warcmill.jobs.driver import Driver, Report
from warcmill.jobs.paths_files import write_paths_files
from warcmill.jobs.tables import ReusableUpdate, Tables
from warcmill.jobs.waiting import waiting_for
from warcmill.records import ON_TOPIC
from warcmill.storage import Store
from warcmill.urls import host_of, registered_domain


def updatedb(driver: Driver, named: Sequence[str] = (), *, every: bool = False) -> Report:
    """Applies the named segments, or else the oldest or `every` one that waits, compacts logs and collects garbage."""
    store = driver.crawl.store
    driver.start("updatedb")
    update, compact = ReusableUpdate(driver), Compactor(driver)
    with pinned(store) as pin:

        def apply(head: Manifest) -> Manifest | None:
            names = waiting_for("updatedb", store, head, named)[: None if named or every else 1]
            if not names:
                return None
            # A driver may have died right after its last task, and this is the last chance to see to these.
            write_paths_files(store, load_segments(store, names))
            receipts = load_receipts(store, *names)
            tables = update(head, [file for receipt in receipts for file in receipt.tables])
            report = _report(names, receipts, head, tables) | _harvest(driver, receipts)
            new = head.successor(
                "updatedb",
                report,
                tables=tables,
                applied=names,
                pending=[name for name in head.pending if name not in names],
                rolled_back=[name for name in head.rolled_back if name not in names],
                rounds=head.rounds + 1,
                pages=head.pages + report["counters"].get("pages", 0),
            )
            return compact(new)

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


def _harvest(driver: Driver, receipts: Sequence[Receipt]) -> Report:
    counters = total_counters(receipts)
    if not counters["judged"]:
        return {}
    files = [file for receipt in receipts for file in receipt.files("pages")]
    batches = list(batched(files, driver.crawl.settings.crawldb.bucket_rows))
    domains = driver.engine.map("count on-topic domains", partial(_on_topic_domains, driver.crawl.store), batches)
    return {"harvest_rate": counters["on_topic"] / counters["judged"], "on_topic_domains": len(set().union(*domains))}


def _on_topic_domains(store: Store, files: list[TableFile]) -> set[str]:
    schema = pa.schema(map(PAGES.schema.field, ("host_key", "url", "topic")))
    pages = read_tables(store, (file.key for file in files), schema).filter(pc.field("topic") >= ON_TOPIC)
    one_a_host = pages.group_by("host_key", use_threads=False).aggregate([("url", "min")])["url_min"]
    return {registered_domain(host_of(url)) for url in one_a_host.to_pylist()}
