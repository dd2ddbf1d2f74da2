"""The crawl's tables in a job: reading them as datasets, and applying change files in one shuffle."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa

from warcmill.crawldb.buckets import Bucket, Key, slices_by
from warcmill.crawldb.logs import LOG_TABLES, Logs, segment_of_file
from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.parquet import pack, read_table, unpack
from warcmill.crawldb.pins import Pin
from warcmill.crawldb.query import query
from warcmill.crawldb.schemas import TableSpec
from warcmill.crawldb.segments import TableFile, batched
from warcmill.crawldb.update.merges import CHANGES, MergeRule
from warcmill.crawldb.update.ranges import KeyRange, TableUpdate
from warcmill.jobs.driver import Driver, Report
from warcmill.spark.datasets import ROW_BYTES, Dataset, Part
from warcmill.storage import Store

Tables = dict[str, list[Bucket]]

_Batch = tuple[int, list[TableFile]]  # files of one input, with the number of the table that they go to
_Piece = tuple[str, bytes]  # the input's name, and its rows with the number of their range
_RANGE = "_range"


@dataclass
class _Plan:
    """The key ranges of all tables, numbered in one row and dealt out to `tasks` tasks in turn."""

    updates: list[TableUpdate] = field(default_factory=list)
    ranges: list[list[KeyRange]] = field(default_factory=list)
    starts: list[int] = field(default_factory=lambda: [0])
    done: set[int] = field(default_factory=set)  # the ranges that an earlier try has rewritten
    tasks: int = 1

    def split(self, batch: _Batch) -> Iterator[tuple[int, _Piece]]:
        """One piece for each task, however many files the batch has and however many ranges the task."""
        table, files = batch
        rows, numbers = self.updates[table].route([where.first for where in self.ranges[table]], files)
        numbers += self.starts[table]
        order = np.lexsort((numbers, numbers % self.tasks))
        order = order[~np.isin(numbers[order], list(self.done))]
        rows = rows.append_column(_RANGE, [numbers]).take(order)
        for task, own in slices_by(rows, numbers[order] % self.tasks):
            yield task, (files[0].table, pack(own))

    def combine(self, _task: int, pieces: list[_Piece]) -> dict[int, list[Bucket]]:
        changes = defaultdict(list)
        for name, data in pieces:
            rows = unpack(data)
            for number, own in slices_by(rows.drop_columns(_RANGE), rows[_RANGE].to_numpy()):
                changes[number].append((name, own))
        return {number: self._rewrite(number, changes.pop(number)) for number in sorted(changes)}

    def _rewrite(self, number: int, changes: list[tuple[str, pa.Table]]) -> list[Bucket]:
        table = bisect_right(self.starts, number) - 1
        return self.updates[table].rewrite(self.ranges[table][number - self.starts[table]], changes)

    def numbered(self) -> Iterator[tuple[int, str, KeyRange]]:
        for update, ranges, start in zip(self.updates, self.ranges, self.starts, strict=False):
            yield from ((number, update.table, where) for number, where in enumerate(ranges, start))


def update_tables(
    driver: Driver, base: Manifest, files: Sequence[TableFile], rules: Mapping[str, MergeRule] = CHANGES
) -> Tables:
    """The tables of `base` with the changes in `files`. Buckets that no change falls into stay as they are."""
    return ReusableUpdate(driver, rules)(base, files)


class ReusableUpdate:
    """Applies change files in a commit that may be retried. A retry rewrites only the buckets that a rival did."""

    def __init__(self, driver: Driver, rules: Mapping[str, MergeRule] = CHANGES) -> None:
        self._driver = driver
        self._rules = rules
        self._files: Sequence[TableFile] = ()
        self._samples: dict[str, list[Key]] = {}
        self._results: dict[tuple[str, KeyRange], list[Bucket]] = {}

    def __call__(self, base: Manifest, files: Sequence[TableFile]) -> Tables:
        if files != self._files:
            self._files, self._samples, self._results = files, {}, {}
        engine = self._driver.engine
        plan, batches = self._plan(base)
        plan.done = {number for number, table, where in plan.numbered() if (table, where) in self._results}
        rewritten: dict[int, list[Bucket]] = {}
        if left := plan.starts[-1] - len(plan.done):
            needed = sum(file.rows / plan.updates[table].bucket_rows for table, files in batches for file in files)
            plan.tasks = min(left, max(engine.slots, math.ceil(needed)))
            for buckets in engine.shuffle("update tables", batches, plan.split, plan.combine, plan.tasks).values():
                rewritten |= buckets
        tables: Tables = base.tables | {update.table: [] for update in plan.updates}
        for number, table, where in plan.numbered():
            new = rewritten.get(number) or ([where.old] if where.old else [])
            tables[table] += self._results.setdefault((table, where), new)
        return tables

    def _plan(self, base: Manifest) -> tuple[_Plan, list[_Batch]]:
        crawl, plan, batches = self._driver.crawl, _Plan(), []
        for name, rule in self._rules.items():
            inputs = [[file for file in self._files if file.table == spec.name and file.rows] for spec in rule.inputs]
            if any(inputs):
                update = TableUpdate(crawl.store, crawl.settings, name, rule, base.version + 1)
                if name not in self._samples:
                    self._samples[name] = self._sample(update, inputs[0])
                batches += [(len(plan.updates), one) for files in inputs for one in batched(files, update.bucket_rows)]
                plan.updates.append(update)
                plan.ranges.append(update.plan(base.tables[name], self._samples[name]))
                plan.starts.append(plan.starts[-1] + len(plan.ranges[-1]))
        return plan, batches

    def _sample(self, update: TableUpdate, new_rows: list[TableFile]) -> list[Key]:
        if sum(file.rows for file in new_rows) <= update.bucket_rows:
            return []
        batches = list(batched(new_rows, update.bucket_rows))
        samples = self._driver.engine.map(f"sample {update.table}", update.sample, batches)
        return [key for keys in samples for key in keys]


def add_urls(
    driver: Driver,
    pin: Pin,
    operation: str,
    report: Report,
    files: Sequence[TableFile],
    rules: Mapping[str, MergeRule] = CHANGES,
) -> None:
    """Commits URLs that come from outside the crawl, and sets the report's `new_urls`."""
    update = ReusableUpdate(driver, rules)

    def add(head: Manifest) -> Manifest | None:
        tables = update(head, files)
        report["new_urls"] = sum(bucket.rows for bucket in tables["urls"]) - head.rows("urls")
        rules = driver.crawl.rules()
        if head.rows("urls") and rules != head.rules():
            rules = head.rules() | {"filter_rules": ""}  # The URLs are under two sets of rules until a refilter.
        return head.successor(operation, report, tables=tables, **rules) if tables != head.tables else None

    driver.commit(pin, add)


def applied_files(store: Store, head: Manifest) -> list[TableFile]:
    """The logs of the segments that are part of this version. `segment_of_file` tells a file's segment."""
    logs = Logs.load(store, head, applied_only=True)
    return [file for table in LOG_TABLES for file in logs.files(table)]


def sources(
    store: Store, spec: TableSpec, files: Iterable[Bucket | TableFile], columns: Sequence[str], sql: str = "FROM rows"
) -> Dataset:
    """A table with a part for each file. `sql` reads a file's `columns` as `rows`. A log has `segment` too."""
    keys = ((file.file if isinstance(file, Bucket) else file.key, file.rows) for file in files if file.rows)
    parts = [Part(partial(_select, store, spec, key, columns, sql), rows, rows * ROW_BYTES) for key, rows in keys]
    return Dataset(_select(store, spec, "", columns, sql).schema, parts)


def _select(store: Store, spec: TableSpec, key: str, columns: Sequence[str], sql: str) -> pa.Table:
    rows = (
        read_table(store, key, columns)
        if key
        else spec.schema.empty_table().select([c for c in columns if c != "segment"])
    )
    if "segment" in columns and "segment" not in rows.column_names:
        rows = rows.append_column("segment", pa.repeat(segment_of_file(key) or "", len(rows)))
    return query(sql, rows=rows)
