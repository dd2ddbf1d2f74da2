"""The crawl's stored tables as sources for a dataflow."""

from collections.abc import Iterable, Sequence
from functools import partial

import pyarrow as pa

from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.parquet import read_table
from warcmill.crawldb.query import query
from warcmill.crawldb.schemas import TableSpec
from warcmill.crawldb.segments import SEGMENTS, TableFile, load_receipts
from warcmill.spark.dataflow import Source
from warcmill.storage import Store


def applied_files(store: Store, head: Manifest) -> list[TableFile]:
    """The tables of the segments that are part of this version."""
    names = sorted(set(store.folders(SEGMENTS)) - {*head.pending, *head.rolled_back})
    return [file for name in names for receipt in load_receipts(store, name) for file in receipt.tables]


def sources(store: Store, spec: TableSpec, keys: Iterable[str], columns: Sequence[str], sql: str) -> list[Source]:
    """`sql` reads each file's `columns` as `rows`, and may use $segment. With no files there is one empty source."""
    return [partial(_select, store, spec, key, columns, sql) for key in list(keys) or [""]]


def _select(store: Store, spec: TableSpec, key: str, columns: Sequence[str], sql: str) -> pa.Table:
    rows = read_table(store, key, columns) if key else spec.schema.empty_table().select(columns)
    segment = key.removeprefix(f"{SEGMENTS}/").partition("/")[0]
    return query(sql, {"segment": segment}, rows=rows)
