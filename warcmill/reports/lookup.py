"""Single rows of the CrawlDB, from only the files that can hold them."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from warcmill.crawldb.buckets import buckets_of_hosts
from warcmill.crawldb.manifest import CrawlDb, Manifest
from warcmill.crawldb.parquet import concat, conform, read_table
from warcmill.crawldb.schemas import CRAWLDB_TABLES, URLS
from warcmill.storage import Store
from warcmill.urls import host_key, host_of

Row = dict[str, Any]


class Lookup:
    """Finds rows by URL or host in one version of the CrawlDB."""

    def __init__(self, store: Store, head: Manifest) -> None:
        self._head = head
        self._firsts = [bucket.first for bucket in head.tables["urls"]]
        # A path back to a seed mostly stays on one host.
        self._read = lru_cache(maxsize=2)(partial(_rows_of_host, store))

    def url(self, url: str, columns: tuple[str, ...] | None = None) -> pa.Table:
        """Return a URL's row, or an empty table."""
        key = host_key(host_of(url))
        if not self._firsts:
            return URLS.schema.empty_table()
        bucket = self._head.tables["urls"][bisect_right(self._firsts, (key, url)) - 1]
        return conform(self._read(bucket.file, key, columns).filter(pc.field("url") == url), URLS.schema)

    def of_hosts(self, table: str, hosts: Sequence[str]) -> pa.Table:
        """Return the rows of `table` that belong to these hosts."""
        schema, buckets = CRAWLDB_TABLES[table].schema, self._head.tables.get(table, [])
        places = [
            (bucket.file, key) for key in set(map(host_key, hosts)) for bucket in buckets_of_hosts(buckets, [key])
        ]
        return concat((conform(self._read(file, key, None), schema) for file, key in places), schema)


def first_row(table: pa.Table) -> Row | None:
    """Return a table's first row, or None."""
    return table[:1].to_pylist()[0] if len(table) else None


def _rows_of_host(store: Store, file: str, key: str, columns: tuple[str, ...] | None) -> pa.Table:
    table = read_table(store, file, columns and ["host_key", *columns], hosts=(key, key))
    return table.filter(pc.field("host_key") == key)


def optout_warnings(store: Store, hosts: Sequence[str]) -> list[str]:
    """Return a sentence for each opt-out that covers no known URL, and so may be misspelt."""
    buckets = CrawlDb(store).head().tables["urls"]
    firsts = [bucket.first for bucket in buckets]

    def is_known(key: str) -> bool:
        own = buckets[max(0, bisect_right(firsts, (key,)) - 1) : bisect_right(firsts, (f"{key}/",))]  # "/" follows "."
        tables = (read_table(store, bucket.file, ["host_key"], hosts=(key, f"{key}/")) for bucket in own)
        return any(one == key or one.startswith(f"{key}.") for table in tables for one in table[0].unique().to_pylist())

    return [
        f"{host} covers no host that the crawl knows. Check its spelling, and give the whole name, as in example.com."
        for host in hosts
        if buckets and not is_known(host_key(host))
    ]
