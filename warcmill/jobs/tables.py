"""The crawl's tables in a job: reading them into a dataflow, and applying change files in one shuffle."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import pyarrow as pa

from warcmill.config.url_policy import key_rules
from warcmill.crawldb.buckets import Bucket, Key
from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.parquet import read_table
from warcmill.crawldb.pins import Pin
from warcmill.crawldb.query import query
from warcmill.crawldb.schemas import TableSpec
from warcmill.crawldb.segments import SEGMENTS, TableFile, load_receipts
from warcmill.crawldb.update.merges import CHANGES, MergeRule
from warcmill.crawldb.update.ranges import KeyRange, TableUpdate
from warcmill.jobs.driver import Driver, Report
from warcmill.spark.dataflow import Source
from warcmill.storage import Store

Tables = dict[str, list[Bucket]]


@dataclass
class _Plan:
    """The key ranges of all tables, numbered in one row."""

    updates: list[TableUpdate] = field(default_factory=list)
    ranges: list[list[KeyRange]] = field(default_factory=list)
    starts: list[int] = field(default_factory=lambda: [0])
    done: set[int] = field(default_factory=set)  # the ranges that an earlier try has rewritten

    def split(self, item: tuple[int, TableFile]) -> Iterator[tuple[int, tuple[str, bytes]]]:
        table, file = item
        for index, piece in self.updates[table].route([where.first for where in self.ranges[table]], file):
            if (number := self.starts[table] + index) not in self.done:
                yield number, piece

    def combine(self, number: int, pieces: list[tuple[str, bytes]]) -> list[Bucket]:
        table = bisect_right(self.starts, number) - 1
        return self.updates[table].rewrite(self.ranges[table][number - self.starts[table]], pieces)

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
        plan, items = self._plan(base)
        plan.done = {number for number, table, where in plan.numbered() if (table, where) in self._results}
        rewritten = {}
        if left := plan.starts[-1] - len(plan.done):
            needed = math.ceil(sum(file.rows / plan.updates[table].bucket_rows for table, file in items))
            tasks = min(left, max(engine.slots, needed))
            rewritten = engine.shuffle("update tables", items, plan.split, plan.combine, tasks)
        tables: Tables = base.tables | {update.table: [] for update in plan.updates}
        for number, table, where in plan.numbered():
            new = rewritten.get(number) or ([where.old] if where.old else [])
            tables[table] += self._results.setdefault((table, where), new)
        return tables

    def _plan(self, base: Manifest) -> tuple[_Plan, list[tuple[int, TableFile]]]:
        """The plan, and each change file with the number of the table that it goes to."""
        crawl, plan, items = self._driver.crawl, _Plan(), []
        for name, rule in self._rules.items():
            inputs = [spec.name for spec in rule.inputs]
            if own := [file for file in self._files if file.table in inputs and file.rows]:
                update = TableUpdate(crawl.store, crawl.settings, name, rule, base.version + 1)
                if name not in self._samples:
                    self._samples[name] = self._sample(update, [file for file in own if file.table == inputs[0]])
                items += [(len(plan.updates), file) for file in own]
                plan.updates.append(update)
                plan.ranges.append(update.plan(base.tables[name], self._samples[name]))
                plan.starts.append(plan.starts[-1] + len(plan.ranges[-1]))
        return plan, items

    def _sample(self, update: TableUpdate, new_rows: list[TableFile]) -> list[Key]:
        if sum(file.rows for file in new_rows) <= update.bucket_rows:
            return []
        samples = self._driver.engine.map(f"sample {update.table}", update.sample, new_rows)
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
        made_by = head.key_rules or key_rules(driver.crawl.settings)
        return head.successor(operation, report, tables=tables, key_rules=made_by) if tables != head.tables else None

    driver.commit(pin, add)


def applied_files(store: Store, head: Manifest) -> list[TableFile]:
    """The tables of the segments that are part of this version."""
    names = sorted(set(store.folders(SEGMENTS)) - {*head.pending, *head.rolled_back})
    return [file for name in names for receipt in load_receipts(store, name) for file in receipt.tables]


def sources(store: Store, spec: TableSpec, keys: Iterable[str], columns: Sequence[str], sql: str) -> list[Source]:
    """A source for each file, or one that is empty. `sql` reads its `columns` as `rows`, and may use $segment."""
    return [partial(_select, store, spec, key, columns, sql) for key in list(keys) or [""]]


def _select(store: Store, spec: TableSpec, key: str, columns: Sequence[str], sql: str) -> pa.Table:
    rows = read_table(store, key, columns) if key else spec.schema.empty_table().select(columns)
    segment = key.removeprefix(f"{SEGMENTS}/").partition("/")[0]
    return query(sql, {"segment": segment}, rows=rows)
