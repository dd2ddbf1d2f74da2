"""db repair: finds the files of a crawl that are cut or lost, and rebuilds what the others allow.

It first checks everything and changes nothing. Then it repairs from the bottom up: the archive, each fetch list's
tables, the CrawlDB, the indexes. What it replaces goes to damaged/. A repair that is killed can be run again.
"""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial

from warcmill.archive.layout import COLLECTIONS, archive_segment
from warcmill.config.url_policy import key_fingerprint
from warcmill.crawldb.checks import bucket_ranges
from warcmill.crawldb.history import meant_for_version
from warcmill.crawldb.logs import COMPACTED
from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.pins import LOOP_LEASE, Pin, pinned
from warcmill.crawldb.schemas import SCOPE, URLS
from warcmill.crawldb.segments import SEGMENTS, next_stage
from warcmill.crawldb.stage_reports import forget_report
from warcmill.crawldb.update.merges import WHOLE_ROWS
from warcmill.errors import UsageError, WarcmillError
from warcmill.items.state import FOLDER as ITEMS
from warcmill.jobs.driver import Driver, Report, refuse_while_jobs_run
from warcmill.jobs.index import index
from warcmill.jobs.parse import parse
from warcmill.jobs.paths_files import rewrite_paths_files
from warcmill.jobs.refilter import refilter
from warcmill.jobs.repair import buckets, derived
from warcmill.jobs.repair.buckets import BucketCheck
from warcmill.jobs.repair.findings import Finding, keep_copies, quarantine
from warcmill.jobs.repair.lists import ListCheck, check_list, repair_list
from warcmill.jobs.repair.records import RecordCheck, check_records
from warcmill.jobs.repair.segments import SegmentCheck, check_segments
from warcmill.jobs.tables import update_tables
from warcmill.jobs.updatedb import updatedb
from warcmill.storage.lease import try_acquire

_TTL = 60


@dataclass
class _Damage:
    """All that the checks have found."""

    records: RecordCheck
    segments: SegmentCheck
    lists: list[ListCheck]  # those with findings
    buckets: list[BucketCheck]
    indexes: dict[str, Finding]
    items: list[Finding]
    paths_files: list[Finding]
    logs: list[Finding]

    @property
    def outdates_logs(self) -> bool:
        """Whether the compacted logs are damaged, or may no longer be copies of the applied segments' logs."""
        has_changes = self.segments.findings or any(not check.stored.is_pending for check in self.lists)
        return bool(self.logs or has_changes or self.records.head_is_lost)

    @property
    def lost_captures(self) -> int:
        return sum(check.lost_captures for check in self.buckets)

    @property
    def findings(self) -> list[Finding]:
        findings = [*self.records.findings, *self.segments.findings, *(f for one in self.lists for f in one.findings)]
        findings += [check.finding for check in self.buckets if check.finding]
        return [*dict.fromkeys(findings), *self.indexes.values(), *self.items, *self.paths_files, *self.logs]


def repair(driver: Driver, abandon: Sequence[str] = (), *, dry_run: bool = False, quick: bool = False) -> Report:
    """Checks and repairs a crawl. It gives up the pending segments in `abandon`; `quick` skips the archive."""
    store = driver.crawl.store
    refuse_while_jobs_run(store, "repair")
    if dry_run:
        damage = _check(driver, abandon, quick)
        return _report(damage, damage.lost_captures, [])
    lease = try_acquire(store, LOOP_LEASE, _TTL)
    if lease is None:
        raise WarcmillError("A crawl has just started here. Stop it, and run `warcmill db repair` again.")
    # The pin is never narrowed, so gc keeps every earlier version for the rebuilding.
    with lease.kept(), pinned(store) as pin:
        damage = _check(driver, abandon, quick)
        if not (damage.findings or damage.lost_captures):
            return _report(damage, 0, [])
        driver.start("repair")
        return driver.finish("repair", _report(damage, *_repair(driver, pin, damage)))


def _report(damage: _Damage, urls_due_again: int, warnings: list[str]) -> Report:
    return {
        "findings": list(map(asdict, damage.findings)),
        "abandoned": sorted({check.stored.segment.name for check in damage.lists if check.is_abandoned}),
        "urls_due_again": urls_due_again,
        "warnings": warnings,
    }


def _check(driver: Driver, abandon: Sequence[str], quick: bool) -> _Damage:
    crawl, store, engine = driver.crawl, driver.crawl.store, driver.engine
    driver.watcher.stage("checking every file")
    records = check_records(store)
    head = records.head
    sizes = {entry.key: entry.size for entry in store.list("crawl-data") if archive_segment(entry.key)}
    known = {name for manifest in records.versions for name in (*manifest.pending, *manifest.applied)}
    applied = known - set(head.pending)
    segments = check_segments(crawl, sizes, head.pending, applied)
    paths_files = list(derived.check_paths_files(store, sizes, [k for k in sizes if archive_segment(k) in applied]))

    by_segment: dict[str | None, dict[str, int]] = defaultdict(dict)
    for key, size in sizes.items():
        by_segment[archive_segment(key)][key] = size
    tasks = [(stored, by_segment[stored.segment.name]) for stored in segments.lists]
    lists = engine.map("repair: check lists", lambda task: check_list(crawl, quick, *task), tasks)
    sizes |= {key: size for check in lists for key, size in check.sizes.items()} | dict.fromkeys(segments.strays, 0)
    check = partial(buckets.check_bucket, store, head.version, sizes)
    checked = engine.map("repair: check buckets", lambda task: check(*task), list(bucket_ranges(head)))

    _abandon(lists, abandon, [*head.pending, *segments.unknown], any(one.lost_captures for one in checked))
    lists = [one for one in lists if one.findings or one.needs_parse]
    indexes = derived.check_indexes(store)
    logs = list(filter(None, engine.map("repair: check logs", partial(derived.check_log, store), head.compacted)))
    return _Damage(records, segments, lists, checked, indexes, derived.check_items(store), paths_files, logs)


def _abandon(lists: list[ListCheck], named: Sequence[str], pending: list[str], captures_are_lost: bool) -> None:
    """A list that waits may ask on condition for a page whose capture is lost, so then all are abandoned."""
    names = {word.rstrip("/").rpartition("/")[2] for word in named}
    if unknown := sorted(names - set(pending)):
        raise UsageError(f"Segment {unknown[0]} is not pending. `warcmill status` lists those that are.")
    for check in lists:
        name = check.stored.segment.name
        if check.stored.fetched is None and not check.is_abandoned and (captures_are_lost or name in names):
            problem = "is to be given up" if name in names else "may count on captures that are lost"
            check.findings.append(
                Finding(f"{SEGMENTS}/{name}", problem, "abandon it; what it has not fetched stays due")
            )
            check.is_abandoned = True
    for name in names - {check.stored.segment.name for check in lists if check.is_abandoned}:
        for check in [check for check in lists if check.stored.segment.name == name][:1]:
            check.findings.append(Finding(f"{SEGMENTS}/{name}", "has been fetched in full", "apply it"))


def _repair(driver: Driver, pin: Pin, damage: _Damage) -> tuple[int, list[str]]:
    """Returns how many URLs are due again, and warnings of what could not be rebuilt."""
    crawl, store, head = driver.crawl, driver.crawl.store, damage.records.head
    # The indexes and the compacted logs go first: once the lists are repaired, nothing shows that they are stale.
    changed = {check.stored.segment.collection for check in damage.lists if check.sizes or check.bad_tables}
    stale = {*damage.indexes, *changed.intersection(store.folders(COLLECTIONS))}
    for collection in stale:
        derived.drop_index(store, collection)
    if damage.outdates_logs:
        store.delete(entry.key for entry in store.list(COMPACTED))
    if damage.items:
        store.delete(entry.key for entry in store.list(ITEMS))

    for segment in damage.segments.new_plans:
        segment.save(store)
    quarantine(store, damage.segments.strays)
    driver.engine.map("repair: fix lists", partial(repair_list, crawl, head.tables[URLS.name]), damage.lists)
    rewrite_paths_files(store, {stored.segment.collection for stored in damage.segments.lists})

    missed = _rebuild_crawldb(driver, pin, damage)
    parse(driver, every=True)
    for name in driver.db.head().pending:
        if next_stage(store, name) == "updatedb":
            updatedb(driver, [name])
    if "refilter" in missed and key_fingerprint(crawl.settings) == head.key_rules:
        refilter(driver)
    due_again = _make_lost_captures_due(driver)
    if stale:
        index(driver)
    return due_again, _warnings(missed, head.rows(URLS.name) - driver.db.head().rows(URLS.name))


def _rebuild_crawldb(driver: Driver, pin: Pin, damage: _Damage) -> set[str]:
    """Commits a version with whole buckets, if one is needed. Returns the operations that rebuilt URLs have missed."""
    crawl, store, engine, head = driver.crawl, driver.crawl.store, driver.engine, damage.records.head
    broken = [check for check in damage.buckets if check.finding]
    if damage.outdates_logs:
        head = replace(head, compacted=[], uncompacted=[])
    if not (broken or damage.records.head_is_lost or damage.segments.unknown or head != damage.records.head):
        damage.records.fix(crawl)
        return set()
    orphans = [entry.key for entry in store.list("crawldb/urls") if meant_for_version(entry.key) > head.version]
    keep_copies(store, [check.finding.file for check in broken if check.finding])
    rebuilder = buckets.Rebuilder(crawl, head)
    results = engine.map("repair: rebuild", lambda check: rebuilder.rebuild(check.table, check.where), broken)
    rebuilt = {check.where.old: new for check, (new, _) in zip(broken, results, strict=True)}
    tables = {name: [new for old in row for new in rebuilt.get(old, [old])] for name, row in head.tables.items()}
    pending = sorted({*head.pending, *damage.segments.unknown})
    if damage.records.head_is_lost:
        since = min((one.segment.created for one in damage.segments.lists if one.is_pending), default=time.time())
        found = engine.map("repair: salvage", partial(buckets.salvage, store, pin.folder, since), orphans)
        tables = update_tables(driver, replace(head, tables=tables), [f for files in found for f in files], WHOLE_ROWS)
    if damage.records.head_is_lost or any(check.table == SCOPE.name for check in broken):
        scopes = engine.map("repair: scope", partial(buckets.scope_from, store, pin.folder), tables[URLS.name])
        tables = update_tables(driver, replace(head, tables=tables), scopes)

    damage.records.fix(crawl)
    _commit(driver, head, tables=tables, pending=pending, compacted=head.compacted, uncompacted=head.uncompacted)
    forget_report(store, "dedup")  # so that the next crawl runs it, for the marks that the logs do not hold
    bases = [base for check, (_, base) in zip(broken, results, strict=True) if check.table == URLS.name]
    return {version.operation for version in damage.records.versions if version.version > min(bases, default=math.inf)}


def _warnings(missed: set[str], lost_rows: int) -> list[str]:
    warnings = []
    if missed & {"inject", "import"}:
        warnings.append(
            "No log holds an inject or an import. Run yours again, to bring back the seeds' metadata and intervals"
            + (f", and the {lost_rows:,} URLs that are missing." if lost_rows > 0 else ".")
        )
    return warnings + ["The rebuilt URLs have no rank. Run `warcmill rank` again."] * ("rank" in missed)


def _make_lost_captures_due(driver: Driver) -> int:
    store, head = driver.crawl.store, driver.db.head()
    sizes = {entry.key: entry.size for entry in store.list("crawl-data") if archive_segment(entry.key)}
    forget = partial(buckets.forget_lost_captures, store, head.version + 1, sizes, int(time.time()) * 1000)
    results = driver.engine.map("repair: lost captures", forget, head.tables[URLS.name])
    if (urls := [bucket for bucket, _ in results]) != head.tables[URLS.name]:
        _commit(driver, head, tables=head.tables | {URLS.name: urls})
    return sum(count for _, count in results)


def _commit(driver: Driver, base: Manifest, **changes: object) -> None:
    def change(head: Manifest) -> Manifest:
        if head.version != base.version:
            raise WarcmillError("Another job changed the CrawlDB during the repair. Run `warcmill db repair` again.")
        return head.successor("repair", {}, **changes)

    driver.db.commit(change)
