"""Changing a table: the changes are routed to the key ranges that they touch, and each range is merged and rewritten.

Inject, updatedb, import and refilter all come this way. They differ in their files and in the merge.
"""

import uuid
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warcmill.config.settings import Settings
from warcmill.crawldb.buckets import Bucket, Key, between, joined_keys, key_at, range_numbers, split
from warcmill.crawldb.parquet import concat, conform, read_table, read_tables, write_table
from warcmill.crawldb.query import query
from warcmill.crawldb.schemas import CRAWLDB_TABLES, DOMAINS, HOSTS, URLS, TableSpec
from warcmill.crawldb.segments import TableFile
from warcmill.crawldb.states import is_untried
from warcmill.crawldb.update.merges import MergeRule
from warcmill.memory import task_memory
from warcmill.storage import Store

_SAMPLES_PER_BUCKET = 50
_MEMORY_PER_MERGED_ROW = 16 << 10
# A host's row holds its robots.txt and a domain's its hashes, so each weighs as much as many URLs.
_URLS_PER_HOST_ROW = 10


@dataclass(frozen=True)
class KeyRange:
    """The keys that one task rewrites, and the bucket that holds them now."""

    first: Key
    end: Key | None
    old: Bucket | None  # several ranges share a bucket that the changes would overfill


@dataclass(frozen=True)
class TableUpdate:
    """The steps that apply change files to one table: sample, plan, route and rewrite."""

    store: Store
    settings: Settings
    table: str
    rule: MergeRule
    version: int  # the version that the new files are meant for

    @property
    def spec(self) -> TableSpec:
        return CRAWLDB_TABLES[self.table]

    @property
    def bucket_rows(self) -> int:
        rows = self.settings.crawldb.bucket_rows
        return max(2, rows // _URLS_PER_HOST_ROW) if self.spec in (HOSTS, DOMAINS) else rows

    @property
    def _sample_step(self) -> int:
        return max(1, self.bucket_rows // _SAMPLES_PER_BUCKET)

    def sample(self, files: Sequence[TableFile]) -> list[Key]:
        schema = pa.schema(map(self.spec.schema.field, self.spec.key))
        keys = read_tables(self.store, (file.key for file in files), schema)
        # Each batch starts at another row, so that many small ones do not all offer their first.
        start = uuid.uuid5(uuid.NAMESPACE_URL, files[0].key).int % self._sample_step
        return [key_at(keys, self.spec, row) for row in range(start, len(keys), self._sample_step)]

    def plan(self, buckets: Sequence[Bucket], samples: Iterable[Key]) -> list[KeyRange]:
        """A range for each bucket, cut further where the changes alone are more than a task should hold."""
        firsts = [bucket.first for bucket in buckets] or [()]
        by_bucket: dict[int, list[Key]] = defaultdict(list)
        for key in sorted(samples):
            by_bucket[bisect_right(firsts, key) - 1].append(key)
        starts = [
            (cut, buckets[index] if buckets else None)
            for index, first in enumerate(firsts)
            for cut in (first, *_cuts(by_bucket[index], max(2, self.bucket_rows * 3 // 4 // self._sample_step)))
        ]
        ends = [*(first for first, _ in starts[1:]), None]
        return [KeyRange(first, end, old) for (first, old), end in zip(starts, ends, strict=True)]

    def route(self, firsts: Sequence[Key], files: Sequence[TableFile]) -> tuple[pa.Table, np.ndarray]:
        """The rows of some files of one input, and the number of the range that each falls in."""
        schema = next(spec.schema for spec in self.rule.inputs if spec.name == files[0].table)
        rows = read_tables(self.store, (file.key for file in files), schema)
        return rows, range_numbers(joined_keys(rows, self.spec.key), firsts)

    def rewrite(self, where: KeyRange, pieces: list[tuple[str, pa.Table]]) -> list[Bucket]:
        """The buckets that take the place of one range."""
        old = concat([read_table(self.store, where.old.file)] if where.old else [], self.spec.schema)
        old = between(old, self.spec, where.first, where.end)
        changes = {
            spec.name: concat((rows for table, rows in pieces if table == spec.name), spec.schema)
            for spec in self.rule.inputs
        }
        new = self.merged(old, changes)
        if where.old and where.old.first == where.first and where.old.rows == len(old) and new.equals(old):
            return [where.old]
        return self.write(where.first, new)

    def merged(self, old: pa.Table, changes: Mapping[str, pa.Table]) -> pa.Table:
        """The rows of one range with its changes, sorted. A merge makes copies, so a large one goes by slices."""
        spec, step = self.spec, task_memory() // _MEMORY_PER_MERGED_ROW
        if len(old) + sum(map(len, changes.values())) <= step:
            return self._merged_at_once(old, changes)
        changes = {name: _sort_by_key(rows, spec) for name, rows in changes.items()}
        cuts = {key_at(rows, spec, row) for rows in (old, *changes.values()) for row in range(step, len(rows), step)}
        slices = (
            self._merged_at_once(
                between(old, spec, first, end),
                {name: between(rows, spec, first, end) for name, rows in changes.items()},
            )
            for first, end in zip([(), *sorted(cuts)], [*sorted(cuts), None], strict=True)
        )
        return concat(slices, spec.schema)

    def _merged_at_once(self, old: pa.Table, changes: Mapping[str, pa.Table]) -> pa.Table:
        return _sort_by_key(conform(self.rule.merge(self.settings, old, changes), self.spec.schema), self.spec)

    def write(self, first: Key, new: pa.Table) -> list[Bucket]:
        """Stores the sorted rows of the range that begins at `first`."""
        buckets = split(new, self.spec, first, self.bucket_rows)
        return [write_bucket(self.store, self.spec, self.version, first, rows) for first, rows in buckets]


def revise(store: Store, spec: TableSpec, version: int, sql: str, values: Mapping[str, Any], bucket: Bucket) -> Bucket:
    """The bucket after `sql`, which reads it as `rows` and changes no key."""
    rows = concat([read_table(store, bucket.file)], spec.schema)
    new = _sort_by_key(conform(query(sql, values, rows=rows), spec.schema), spec)
    return bucket if new.equals(rows) else write_bucket(store, spec, version, bucket.first, new)


def write_bucket(store: Store, spec: TableSpec, version: int, first: Key, rows: pa.Table) -> Bucket:
    """Stores sorted rows in a new file, named for the version that it is meant for."""
    key = f"crawldb/{spec.name}/{version:08d}-{uuid.uuid4().hex[:16]}.parquet"
    due = None
    if spec == URLS:
        times = pc.if_else(is_untried(rows), 0, rows["next_fetch"].cast(pa.int64()))
        due = pc.min(times.filter(rows["excluded_by"].is_null())).as_py()
    return Bucket(first, key, len(rows), write_table(store, key, rows), due)


def write_changes(store: Store, key: str, spec: TableSpec, table: pa.Table) -> TableFile:
    """Stores a change file, sorted by key."""
    write_table(store, key, _sort_by_key(conform(table, spec.schema), spec))
    return TableFile(spec.name, key, len(table))


def _sort_by_key(table: pa.Table, spec: TableSpec) -> pa.Table:
    if not spec.key or not len(table):
        return table
    # Comparing a host's number is far quicker than comparing its name with itself, row after row.
    hosts = table["host_key"].combine_chunks().dictionary_encode()
    keys = table.select(spec.key).set_column(0, "host_key", pc.rank(hosts.dictionary).take(hosts.indices))
    keys = pa.table([keys[0], *(one.fill_null("") if one.null_count else one for one in keys.columns[1:])], spec.key)
    return table.take(pc.sort_indices(keys.combine_chunks(), [(column, "ascending") for column in spec.key]))


def _cuts(samples: list[Key], step: int) -> Iterator[Key]:
    """Keys about `step` samples apart, at a host's start where there is one. Every piece holds a sample."""
    previous = 0
    for position in range(step, len(samples), step):
        key, before = samples[position], samples[previous]
        if key != before:
            yield key if key[0] == before[0] else key[:1]
            previous = position
