"""What fetch would have left of a segment, with no request made."""

import math
import time
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from benchmarks.synthetic.rows import captures, join, words
from warcmill.archive import file_key
from warcmill.crawldb.buckets import Bucket, rows_of_hosts
from warcmill.crawldb.crawl import read_json, write_json
from warcmill.crawldb.manifest import CrawlDb
from warcmill.crawldb.parquet import concat, conform, read_table
from warcmill.crawldb.query import query
from warcmill.crawldb.schemas import HOSTS, OUTCOMES, PAGES, SIGHTINGS, URLS
from warcmill.crawldb.segments import FetchList, Receipt, Segment, TableFile, table_key
from warcmill.crawldb.update.ranges import write_changes
from warcmill.storage import Store

_LINKS = "benchmark/links"
_FILE_ROWS = 250_000


def sightings_of(rng: Generator, rows: pa.Table) -> pa.Table:
    """A link for each row: half to its URL, half to a new one beside it."""
    urls = rows["url"].combine_chunks()
    targets = pc.if_else(rng.random(len(rows)) < 0.5, urls, join(urls, "-", words(rng, len(rows))))
    kept = {name: rows[name] for name in ("host", "domain", "host_key", "depth", "chain", "score", "referrer")}
    return conform(pa.table(kept | {"url": targets, "time": _now(len(rows))}), SIGHTINGS.schema)


def write_links(store: Store, sightings: pa.Table) -> None:
    """Assigned so that every file reaches every bucket, as those of real tasks do."""
    count = max(2, math.ceil(len(sightings) / _FILE_ROWS))
    shares = (sightings.take(np.arange(number, len(sightings), count)) for number in range(count))
    files = [write_changes(store, f"{_LINKS}/{n}.parquet", SIGHTINGS, share) for n, share in enumerate(shares)]
    write_json(store, f"{_LINKS}.json", [(file.key, file.rows) for file in files])


def pretend_fetched(store: Store) -> None:
    """Every URL of the pending segment succeeds, and the links that were built with the CrawlDB are found."""
    links = [TableFile(SIGHTINGS.name, key, rows) for key, rows in read_json(store, f"{_LINKS}.json")]
    [name] = CrawlDb(store).head().pending
    lists = Segment.load(store, name).lists
    for number, listed in enumerate(lists):
        urls, hosts = read_table(store, listed.key("urls")), read_table(store, listed.key("hosts"))
        write_results(store, listed, urls, hosts, links[number :: len(lists)])


def pretend_small_round(store: Store, host_count: int, pages_each: int) -> list[str]:
    """A fetched segment of hosts drawn at random, whose links stay on those hosts. Returns their keys."""
    rng, db = np.random.default_rng(3), CrawlDb(store)
    head = db.head()
    hosts = _draw_hosts(rng, store, head.tables["hosts"], host_count, pages_each)
    keys = hosts["host_key"].to_pylist()
    sql = "FROM rows QUALIFY row_number() OVER (PARTITION BY host_key ORDER BY hash(url)) <= $each"
    columns = ["url", "host", "domain", "host_key", "depth", "chain", "score", "referrer"]
    urls = query(sql, {"each": pages_each}, rows=rows_of_hosts(store, URLS, head.tables["urls"], keys, columns))
    name = f"{round(time.time() * 1000)}.0"
    listed = FetchList(name, 0, len(urls), len(hosts), [name])
    found = sightings_of(rng, pa.concat_tables([urls] * 5))
    links = write_changes(store, table_key(name, SIGHTINGS.name, "fetch", 0, 0), SIGHTINGS, found)
    Segment(name, "main", time.time(), 1, [listed]).save(store)
    write_results(store, listed, urls, hosts, [links])
    db.commit(lambda newest: newest.successor("generate", {}, pending=[name]))
    return keys


def _draw_hosts(rng: Generator, store: Store, buckets: Sequence[Bucket], count: int, pages_each: int) -> pa.Table:
    hosts = concat((read_table(store, bucket.file) for bucket in buckets), HOSTS.schema)
    pages = hosts["pages"].to_numpy()
    fitting = np.flatnonzero((pages >= pages_each) & (pages < pages.max()))
    return hosts.take(rng.permutation(fitting)[:count])


def write_results(store: Store, listed: FetchList, urls: pa.Table, hosts: pa.Table, links: list[TableFile]) -> Receipt:
    """Stores the tables and the receipt of a list whose URLs all succeed. Its WARC file is empty."""
    count, segment, partition = len(urls), listed.segment, listed.partition
    same = {"outcome": "success", "status": 200, "followed": False, "charset": "UTF-8"}
    same |= {"language": "eng", "languages": "eng"}
    warc = file_key("main", segment, "warc", f"WARCMILL-{partition:05d}")
    store.write(warc, b"")
    results = pa.table(
        {name: urls[name] for name in ("url", "host_key", "depth", "chain", "score")}
        | {name: pa.repeat(value, count) for name, value in same.items()}
        | captures(np.random.default_rng([4, partition]), pa.repeat(warc, count), count)
        | {"time": _now(count)}
    )
    hosts = hosts.drop_columns("requests").append_column("requests", pc.add(hosts["requests"], 1))
    files = [
        write_changes(store, key, spec, table.slice(start, _FILE_ROWS))
        for spec, table in ((OUTCOMES, results), (PAGES, results), (HOSTS, hosts))
        for start in range(0, len(table), _FILE_ROWS)
        for key in [table_key(segment, spec.name, "fetch", partition, start // _FILE_ROWS)]
    ]
    receipt = Receipt(segment, partition, "fetch", True, {"pages": count}, files + links, [warc])
    receipt.save(store)
    return receipt


def _now(count: int) -> np.ndarray:
    return np.full(count, round(time.time() * 1000))
