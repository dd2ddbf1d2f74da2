"""Applies change files to the CrawlDB's tables in one shuffle."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from warcmill.config.url_policy import key_rules
from warcmill.crawldb.buckets import Bucket
from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.merges import CHANGES, MergeRule
from warcmill.crawldb.pins import Pin
from warcmill.crawldb.segments import TableFile
from warcmill.crawldb.updates import KeyRange, TableUpdate
from warcmill.jobs.driver import Driver, Report

Tables = dict[str, list[Bucket]]


@dataclass
class _Plan:
    """The key ranges of all tables, numbered in one row."""

    updates: list[TableUpdate] = field(default_factory=list)
    ranges: list[list[KeyRange]] = field(default_factory=list)
    starts: list[int] = field(default_factory=lambda: [0])

    def split(self, item: tuple[int, TableFile]) -> Iterator[tuple[int, tuple[str, bytes]]]:
        table, file = item
        for index, piece in self.updates[table].route([where.first for where in self.ranges[table]], file):
            yield self.starts[table] + index, piece

    def combine(self, number: int, pieces: list[tuple[str, bytes]]) -> list[Bucket]:
        table = bisect_right(self.starts, number) - 1
        return self.updates[table].rewrite(self.ranges[table][number - self.starts[table]], pieces)


def update_tables(
    driver: Driver, base: Manifest, files: Sequence[TableFile], rules: Mapping[str, MergeRule] = CHANGES
) -> Tables:
    """The tables of `base` with the changes in `files`. Buckets that no change falls into stay as they are."""
    crawl, engine = driver.crawl, driver.engine
    plan, items = _Plan(), []
    for name, rule in rules.items():
        if own := [file for file in files if file.table in [spec.name for spec in rule.inputs] and file.rows]:
            update = TableUpdate(crawl.store, crawl.settings, name, rule, base.version + 1)
            new_rows = [file for file in own if file.table == rule.inputs[0].name]
            may_overfill = sum(file.rows for file in new_rows) > update.bucket_rows
            samples = engine.map(f"sample {name}", update.sample, new_rows) if may_overfill else []
            items += [(len(plan.updates), file) for file in own]
            plan.updates.append(update)
            plan.ranges.append(update.plan(base.tables[name], (key for keys in samples for key in keys)))
            plan.starts.append(plan.starts[-1] + len(plan.ranges[-1]))
    if not items:
        return base.tables
    needed = math.ceil(sum(file.rows / plan.updates[table].bucket_rows for table, file in items))
    tasks = min(plan.starts[-1], max(engine.slots, needed))
    rewritten = engine.shuffle("update tables", items, plan.split, plan.combine, tasks)
    tables = dict(base.tables)
    for update, ranges, start in zip(plan.updates, plan.ranges, plan.starts, strict=False):
        tables[update.table] = [
            bucket
            for number, where in enumerate(ranges, start)
            for bucket in rewritten.get(number) or ([where.old] if where.old else [])
        ]
    return tables


class ReusableUpdate:
    """For a commit that may be tried again: a rival that only generated has not made the result stale."""

    def __init__(self, driver: Driver, rules: Mapping[str, MergeRule] = CHANGES) -> None:
        self._driver = driver
        self._rules = rules
        self._last: tuple[Tables, Sequence[TableFile], Tables] | None = None

    def __call__(self, base: Manifest, files: Sequence[TableFile]) -> Tables:
        if self._last is None or self._last[:2] != (base.tables, files):
            self._last = base.tables, files, update_tables(self._driver, base, files, self._rules)
        return self._last[2]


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
