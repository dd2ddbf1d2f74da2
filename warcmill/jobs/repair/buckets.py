"""One task's part of a repair: checks a bucket of the CrawlDB, or rebuilds it from an earlier version and the logs."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from warcmill.crawldb.buckets import Bucket, between
from warcmill.crawldb.checks import bucket_ranges, read_bucket
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.history import first_applied_after
from warcmill.crawldb.manifest import CrawlDb, Manifest
from warcmill.crawldb.parquet import concat, conform, read_columns, read_table
from warcmill.crawldb.schemas import CRAWLDB_TABLES, DOMAINS, HOSTS, OUTCOMES, SCOPE, SIGHTINGS, URLS, TableSpec
from warcmill.crawldb.scope import SEED_COLUMNS, scope_of
from warcmill.crawldb.segments import TableFile, load_receipts
from warcmill.crawldb.states import CAPTURE_LOST, State
from warcmill.crawldb.update import sightings
from warcmill.crawldb.update.merges import CHANGES
from warcmill.crawldb.update.ranges import KeyRange, TableUpdate, write_bucket, write_changes
from warcmill.jobs.repair.findings import Finding
from warcmill.jobs.repair.logs import is_lost, with_values
from warcmill.storage import Store
from warcmill.storage.damage import DamagedFile

_ACTIONS = {
    **dict.fromkeys((URLS.name, HOSTS.name, DOMAINS.name), "rebuild it from an earlier version and the segments"),
    SCOPE.name: "rebuild it from the seeds",
}
_OF_A_CAPTURE = (
    *("capture_file", "capture_offset", "capture_length", "capture_time", "digest", "etag", "last_modified"),
    *("fingerprint", "simhash", "duplicate_of", "duplicate_kind"),
)


_FROM_SIGHTINGS = [name for name in SIGHTINGS.schema.names if name in URLS.schema.names]


class BucketCheck(NamedTuple):
    """What is wrong with one bucket, if anything."""

    table: str
    where: KeyRange
    finding: Finding | None
    lost_captures: int


def check_bucket(store: Store, version: int, sizes: Mapping[str, int], table: str, where: KeyRange) -> BucketCheck:
    """Checks a bucket, and counts its lost captures. `sizes` are the WARC files', as far as they are whole."""
    try:
        rows = read_bucket(store, table, where, version)
    except DamagedFile as error:
        return BucketCheck(table, where, Finding.of(error, _ACTIONS.get(table, "drop it; dedup writes it again")), 0)
    lost = pc.sum(is_lost(rows, sizes, unlisted=True)).as_py() if table == URLS.name else 0
    return BucketCheck(table, where, None, lost or 0)


@dataclass(frozen=True)
class Rebuilder:
    """Rebuilds buckets of `head`, by applying to the newest whole predecessor the segments that came after it."""

    crawl: Crawl
    head: Manifest

    def rebuild(self, table: str, where: KeyRange) -> tuple[list[Bucket], int]:
        """The new buckets, and the version that they were built on."""
        store, spec = self.crawl.store, CRAWLDB_TABLES[table]
        update = TableUpdate(
            store, self.crawl.settings, table, CHANGES.get(table, CHANGES["urls"]), self.head.version + 1
        )
        if spec not in (URLS, HOSTS, DOMAINS):
            return update.write(where.first, spec.schema.empty_table()), self.head.version
        base, rows = self._last_whole(spec, where)
        names = first_applied_after(CrawlDb(store), base, self.head) | set(base.rolled_back)
        # One at a time, since a merge takes only the newest outcome of a URL. Hosts are never rolled back.
        for name in sorted(names if spec == HOSTS else names - set(self.head.rolled_back)):
            files = [file for receipt in load_receipts(store, name) for file in receipt.tables]
            changes = {one.name: _rows_within(store, files, one, where) for one in update.rule.inputs}
            if spec == URLS:
                changes[SIGHTINGS.name] = pa.concat_tables([changes[SIGHTINGS.name], _seeds(rows, changes)])
            if any(map(len, changes.values())):
                rows = update.merged(rows, changes)
        return update.write(where.first, rows), base.version

    def _last_whole(self, spec: TableSpec, where: KeyRange) -> tuple[Manifest, pa.Table]:
        for manifest in self._predecessors(follow_rollbacks=spec != HOSTS):
            overlapping = [
                old
                for table, old in bucket_ranges(manifest)
                if table == spec.name
                and (where.end is None or old.first < where.end)
                and (old.end is None or old.end > where.first)
            ]
            if where.old not in [old.old for old in overlapping]:
                with suppress(DamagedFile):
                    tables = (read_bucket(self.crawl.store, spec.name, old, manifest.version) for old in overlapping)
                    return manifest, concat(
                        (between(rows, spec, where.first, where.end) for rows in tables), spec.schema
                    )
        return Manifest(), spec.schema.empty_table()

    def _predecessors(self, *, follow_rollbacks: bool) -> Iterator[Manifest]:
        newest = self.head.version
        for manifest in CrawlDb(self.crawl.store).readable(range(newest, 0, -1)):
            if manifest.version <= newest:
                yield manifest
                if follow_rollbacks and manifest.operation == "rollback":
                    newest = manifest.summary["to"]


def _rows_within(store: Store, files: Iterable[TableFile], spec: TableSpec, where: KeyRange) -> pa.Table:
    hosts = where.first[0] if where.first else "", where.end[0] if where.end else None
    tables = (read_table(store, file.key, hosts=hosts) for file in files if file.table == spec.name)
    return concat((between(rows, spec, where.first, where.end) for rows in tables), spec.schema)


def _seeds(known: pa.Table, changes: Mapping[str, pa.Table]) -> pa.Table:
    """Sightings for the listed URLs that nothing has brought. They were injected, and no log holds an inject."""
    outcomes = changes[OUTCOMES.name]
    rows = outcomes.filter(pc.invert(pc.or_(outcomes["followed"], pc.is_in(outcomes["url"], known["url"]))))
    seeds = rows.select(["url", "kind", "depth", "chain", "tunnel", "owner", "time"])
    return conform(sightings.with_host_columns(seeds.append_column("least_score", rows["score"])), SIGHTINGS.schema)


def salvage(store: Store, folder: str, since: float, key: str) -> list[TableFile]:
    """As changes, the rows of a bucket whose version is lost.

    What was fetched from `since` on is in segments that will be applied again, so those rows are made unfetched.
    """
    try:
        rows = conform(read_table(store, key), URLS.schema)
    except DamagedFile:
        return []
    is_recent = pc.greater_equal(rows["last_fetch"].cast(pa.int64()), since // 1 * 1000).fill_null(False)
    undone = conform(rows.filter(is_recent).select([*_FROM_SIGHTINGS, "first_seen"]), URLS.schema)
    undone = with_values(undone, undone["url"].is_valid(), {"state": State.UNFETCHED.value, "retries": 0})
    undone = undone.set_column(URLS.schema.get_field_index("next_fetch"), "next_fetch", undone["first_seen"])
    rows = pa.concat_tables([rows.filter(pc.invert(is_recent)), undone])
    return [write_changes(store, f"{folder}/salvaged-{key.rpartition('/')[2]}", URLS, rows)]


def scope_from(store: Store, folder: str, bucket: Bucket) -> TableFile:
    """As changes, the scope that the seeds in a bucket of urls give."""
    rows = read_columns(store, bucket.file, URLS.schema, SEED_COLUMNS)
    return write_changes(store, f"{folder}/scope-{bucket.file.rpartition('/')[2]}", SCOPE, scope_of(rows))


def forget_lost_captures(
    store: Store, version: int, sizes: Mapping[str, int], now: int, bucket: Bucket
) -> tuple[Bucket, int]:
    """The bucket of urls in which each page with a lost capture is due again, and how many those are."""
    rows = conform(read_table(store, bucket.file), URLS.schema)
    lost = is_lost(rows, sizes, unlisted=True)
    if not pc.any(lost).as_py():
        return bucket, 0
    due = pc.and_(lost, pc.equal(rows["state"], State.FETCHED.value))
    rows = with_values(rows, lost, dict.fromkeys(_OF_A_CAPTURE))
    rows = with_values(rows, due, {"state": State.UNFETCHED.value, "reason": CAPTURE_LOST, "next_fetch": now})
    return write_bucket(store, URLS, version, bucket.first, rows), pc.sum(due).as_py()
