"""Real crawls of a loopback web, with the tasks run in this process so that a test needs no JVM."""

from collections import Counter

import pyarrow as pa
from warcio.archiveiterator import ArchiveIterator

from warcmill.config import sources
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.manifest import CrawlDb
from warcmill.crawldb.parquet import concat, read_table, to_rows
from warcmill.crawldb.schemas import CRAWLDB_TABLES, SEGMENT_TABLES
from warcmill.crawldb.segments import SEGMENTS, load_receipts
from warcmill.jobs.crawl import crawl_loop
from warcmill.jobs.driver import Driver
from warcmill.spark.engine import InlineEngine as _InlineEngine


class InlineEngine(_InlineEngine):
    slots = 2

    def __init__(self):
        super().__init__(self.slots)


def loopback_choices(web):
    """Without the extras that a test must ask for: sitemaps, tdmrep.json, and the dedup and index at a crawl's end."""
    extras = dict.fromkeys(("discovery.sitemaps", "discovery.tdmrep", "auto.dedup", "auto.index"), False)
    return {"allow_private": True, "delay": 0, "dns.servers": [web.dns_server]} | extras


def loopback_flags(web):
    return ["--allow-private", "--set", f"dns.servers={web.dns_server}"]


def open_driver(location, web, choices=None, engine=None):
    """`choices` are settings by dotted name, over those that keep the crawl on `web`."""
    given = sources.checked(loopback_choices(web) | (choices or {}), "the test")
    crawl = Crawl.open(str(location), given, create=True)
    crawl.check_settings()
    return Driver(crawl, engine or InlineEngine())


def run_crawl(location, web, choices=None, seeds=None, **options):
    """Returns the stored crawl, with the loop's report."""
    driver = open_driver(location, web, choices)
    return Stored(driver.crawl.store, crawl_loop(driver, web.seeds if seeds is None else seeds, **options))


class Stored:
    """A crawl as a reader finds it."""

    def __init__(self, store, report=None):
        self.store, self.report = store, report

    @property
    def head(self):
        return CrawlDb(self.store).head()

    def table(self, name) -> pa.Table:
        if name in CRAWLDB_TABLES:
            keys, schema = [bucket.file for bucket in self.head.tables[name]], CRAWLDB_TABLES[name].schema
        else:
            receipts = [r for segment in self.store.folders(SEGMENTS) for r in load_receipts(self.store, segment)]
            keys, schema = [file.key for r in receipts for file in r.files(name)], SEGMENT_TABLES[name].schema
        return concat((read_table(self.store, key) for key in keys), schema)

    def rows(self, name):
        return to_rows(self.table(name))

    def urls(self):
        return {row["url"]: row for row in self.rows("urls")}

    def hosts(self):
        return {row["host"]: row for row in self.rows("hosts")}

    def records(self, subset, kind):
        """(WARC headers, payload) of each record of one type, read by warcio with its digest checks on."""
        for entry in self.store.list("crawl-data"):
            if f"/{subset}/" in entry.key:
                with self.store.open(entry.key) as stream:
                    for record in ArchiveIterator(stream, check_digests="raise"):
                        if record.rec_type == kind:
                            yield dict(record.rec_headers.headers), record.raw_stream.read()

    def captured(self, subset="warc"):
        """How often each URL's page is in WARC, WAT or WET."""
        kind = {"wat": "metadata", "wet": "conversion"}.get(subset, "response")
        return Counter(
            headers["WARC-Target-URI"]
            for headers, payload in self.records(subset, kind)
            if subset != "wat" or b'"HTTP-Response-Metadata"' in payload
        )
