"""Reads a stored table and checks it against the manifest or receipt that names it, for `validate` and `db repair`."""

from collections.abc import Iterator
from itertools import zip_longest

import pyarrow as pa
import pyarrow.compute as pc

from warcmill.crawldb.buckets import Key, joined_keys, key_at
from warcmill.crawldb.logs import CompactedLog, segment_of_file
from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.parquet import conform, read_table
from warcmill.crawldb.schemas import CRAWLDB_TABLES, TableSpec
from warcmill.crawldb.segments import TableFile
from warcmill.crawldb.update.ranges import KeyRange
from warcmill.storage import Store
from warcmill.storage.damage import DamagedFile, MissingFile


def bucket_ranges(manifest: Manifest) -> Iterator[tuple[str, KeyRange]]:
    """Each bucket of a version, with its table's name and the keys that it may hold."""
    for name, buckets in manifest.tables.items():
        for bucket, following in zip_longest(buckets, buckets[1:]):
            yield name, KeyRange(bucket.first, following.first if following else None, bucket)


def read_bucket(store: Store, table: str, where: KeyRange, version: int) -> pa.Table:
    """The rows of a bucket. Raises DamagedFile unless they are as many as `version` says, sorted and in range."""
    assert where.old
    rows = _read(store, where.old.file, where.old.rows, f"version {version}")
    if problem := _key_problem(rows, CRAWLDB_TABLES[table], where.first, where.end):
        raise DamagedFile.at(store, where.old.file, problem)
    return rows


def read_segment_table(store: Store, file: TableFile) -> pa.Table:
    """The rows of a file that a receipt names. Raises DamagedFile unless they are as many as it says."""
    return _read(store, file.key, file.rows, "its receipt")


def check_compacted_log(store: Store, key: str) -> None:
    """Reads a compacted log and its own files. Raises DamagedFile unless they have as many rows as it says."""
    for file in CompactedLog.load(store, key).files:
        if not segment_of_file(file.key):
            _read(store, file.key, file.rows, "its compacted log")


def _read(store: Store, key: str, rows: int, named_by: str) -> pa.Table:
    try:
        table = read_table(store, key)
    except MissingFile:
        raise MissingFile.at(store, key, f"is missing, though {named_by} names it") from None
    if len(table) != rows:
        raise DamagedFile.at(store, key, f"has {len(table):,} rows, and {named_by} says {rows:,}")
    return table


def _key_problem(table: pa.Table, spec: TableSpec, first: Key, end: Key | None) -> str | None:
    if not len(table):
        return None
    needed = [name for name in spec.key if name != "prefix"]  # Most of scope's rows have none, and nor has format 1.
    if not set(needed) <= set(table.column_names):
        return f"is not a file of the table {spec.name}"
    if any(table[name].null_count for name in needed):
        return "has a row without a key"
    table = conform(table, pa.schema(map(spec.schema.field, spec.key)))
    keys = joined_keys(table, spec.key)
    if (row := pc.index(pc.less(keys[:-1], keys[1:]), False).as_py()) >= 0:
        fault = "holds this key twice" if keys[row] == keys[row + 1] else "is not sorted at"
        return f"{fault}: {' '.join(key_at(table, spec, row + 1))}"
    if key_at(table, spec, 0) < first or (end is not None and key_at(table, spec, len(table) - 1) >= end):
        return "holds keys that belong in another file"
    return None
