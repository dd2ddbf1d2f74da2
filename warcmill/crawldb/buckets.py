"""A table is a row of buckets: sorted files, each holding the keys from its own `first` up to the next one's."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warcmill.crawldb.parquet import concat, read_table
from warcmill.crawldb.schemas import TableSpec
from warcmill.storage import Store

# The values of a table's key columns. A shorter one sorts before all that start with it, so (host_key,) is where a
# host begins and () is where the table begins.
Key = tuple[str, ...]


@dataclass(frozen=True)
class Bucket:
    """One Parquet file of a table, as a manifest lists it."""

    first: Key
    file: str
    rows: int
    bytes: int
    due: int | None = None  # urls only: the earliest next_fetch, in milliseconds; 0 if a URL has never been tried


def key_at(table: pa.Table, spec: TableSpec, row: int) -> Key:
    """The key of one row."""
    return tuple(table[column][row].as_py() or "" for column in spec.key)


def position_of(table: pa.Table, spec: TableSpec, key: Key, start: int = 0) -> int:
    """The first row of a sorted table that is not before `key`."""
    return bisect_left(range(len(table)), key, start, key=lambda row: key_at(table, spec, row))


def between(table: pa.Table, spec: TableSpec, first: Key, end: Key | None) -> pa.Table:
    """The rows of a sorted table from `first` to before `end`."""
    start = position_of(table, spec, first)
    return table[start : None if end is None else position_of(table, spec, end, start)]


def slices_by_range(table: pa.Table, spec: TableSpec, firsts: Sequence[Key]) -> Iterator[tuple[int, pa.Table]]:
    """A table cut at `firsts`: the number of each range that has rows, with those rows."""
    return slices_by(table, range_numbers(joined_keys(table, spec.key), firsts))


def joined_keys(table: pa.Table, columns: Sequence[str]) -> pa.ChunkedArray:
    """Each row's key as one string. No key holds a NUL, so these sort as the tuples do."""
    return pc.binary_join_element_wise(*(table[column] for column in columns), "\0", null_handling="replace")


def range_numbers(keys: pa.ChunkedArray, firsts: Sequence[Key]) -> np.ndarray:
    """For each of the joined keys, the number of the range that holds it. The ranges begin at `firsts`."""
    if len(firsts) == 1:
        return np.zeros(len(keys), np.int64)
    return np.searchsorted(np.array(["\0".join(first) for first in firsts], object), keys.to_numpy(), "right") - 1


def slices_by(table: pa.Table, numbers: np.ndarray) -> Iterator[tuple[int, pa.Table]]:
    """Each of the rows' `numbers` once, with the rows that have it, in their order."""
    if np.any(numbers[1:] < numbers[:-1]):
        order = np.argsort(numbers, kind="stable")
        table, numbers = table.take(order), numbers[order]
    for start, end in pairwise([*np.flatnonzero(np.diff(numbers, prepend=-1)).tolist(), len(table)]):
        yield int(numbers[start]), table[start:end]


def split(table: pa.Table, spec: TableSpec, first: Key, max_rows: int) -> Iterator[tuple[Key, pa.Table]]:
    """A sorted table as buckets of at most `max_rows`, cut between hosts unless one host would not fit."""
    while len(table) > max_rows:
        # Well below the limit, so that the next few rows do not split the bucket again.
        wanted = max(1, min(max_rows * 3 // 4, len(table) // 2))
        key = key_at(table, spec, wanted)
        cut = position_of(table, spec, key[:1])
        if cut > 0:
            key = key[:1]
        else:
            cut = wanted
        yield first, table[:cut]
        first, table = key, table[cut:]
    yield first, table


def host_ranges(buckets: Sequence[Bucket]) -> list[list[Bucket]]:
    """The buckets in runs that share no host, so that one task sees all of a host's URLs."""
    starts = [index for index, bucket in enumerate(buckets) if len(bucket.first) < 2]
    return [list(buckets[start:end]) for start, end in pairwise([*starts, len(buckets)])]


def buckets_of_hosts(buckets: Sequence[Bucket], host_keys: Iterable[str]) -> list[Bucket]:
    """The buckets that may hold rows of these hosts."""
    firsts = [bucket.first for bucket in buckets]
    wanted: set[int] = set()
    for host_key in host_keys if buckets else ():
        wanted.update(range(bisect_right(firsts, (host_key,)) - 1, bisect_left(firsts, (host_key + "\0",))))
    return [buckets[index] for index in sorted(wanted)]


def rows_of_hosts(
    store: Store, spec: TableSpec, buckets: Sequence[Bucket], host_keys: list[str], columns: Sequence[str] | None = None
) -> pa.Table:
    """Reads the rows of these hosts from a table."""
    wanted = pa.array(host_keys, pa.string())
    tables = (
        read_table(store, bucket.file, columns, hosts=(min(host_keys), max(host_keys)))
        for bucket in buckets_of_hosts(buckets, host_keys)
    )
    schema = pa.schema(map(spec.schema.field, columns or spec.schema.names))
    return concat((table.filter(pc.is_in(table["host_key"], wanted)) for table in tables), schema)
