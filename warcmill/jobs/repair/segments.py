"""Matches the segments' plans and receipts against the files that are there, and rebuilds those that are lost."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from warcmill.archive.layout import archive_segment, file_serial, split_key
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.segments import (
    SEGMENTS,
    FetchList,
    Receipt,
    Segment,
    Stage,
    TableFile,
    plan_key,
    read_receipt,
    receipt_key,
)
from warcmill.errors import UsageError
from warcmill.fetch.output.checkpoints import Checkpoints
from warcmill.jobs.repair.findings import Finding
from warcmill.storage import Store
from warcmill.storage.damage import DamagedFile, MissingFile

DERIVED = ("wat", "wet")
UNKNOWN_ROWS = -1

_TASK_FILE = re.compile(
    r"segments/[^/]+/(?P<table>\w+)/(?P<stage>fetch|parse)-(?P<partition>\d{5})(-\d+\.parquet|\.json)"
)


@dataclass
class StoredList:
    """What is stored of one fetch list."""

    segment: Segment
    listed: FetchList
    is_pending: bool
    fetched: Receipt | None = None  # None while it waits for fetch
    parsed: Receipt | None = None
    receipt_is_lost: bool = False  # `fetched` is rebuilt from the files' names
    unnamed: list[str] = field(default_factory=list)  # its files that no receipt names
    findings: list[Finding] = field(default_factory=list)


@dataclass
class SegmentCheck:
    """The lists of all segments, and what is wrong above the level of a list."""

    lists: list[StoredList] = field(default_factory=list)
    new_plans: list[Segment] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)  # segments that have been fetched, but that no manifest names
    strays: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def check_segments(
    crawl: Crawl, archive_keys: Iterable[str], pending: Collection[str], applied: Collection[str]
) -> SegmentCheck:
    """Checks every segment's plan and receipts, and changes nothing."""
    store, check = crawl.store, SegmentCheck()
    keys: dict[str, list[str]] = defaultdict(list, {name: [] for name in (*pending, *applied)})
    for entry in store.list(SEGMENTS):
        if entry.key.endswith("/segment.json") or _TASK_FILE.fullmatch(entry.key):
            keys[entry.key.split("/")[1]].append(entry.key)
    for key in archive_keys:
        keys[key.split("/")[3]].append(key)
    for name, own in sorted(keys.items()):
        segment = _plan(crawl, name, own, check)
        if name not in pending and name not in applied:
            if own == [plan_key(name)] and not any(_has_checkpoints(store, listed) for listed in segment.lists):
                continue  # generate died before its commit
            check.unknown.append(name)
            check.findings.append(Finding(f"{SEGMENTS}/{name}", "is in no version of the CrawlDB", "apply it"))
        _check_lists(store, segment, own, name not in applied, check)
    return check


def _plan(crawl: Crawl, name: str, keys: list[str], check: SegmentCheck) -> Segment:
    try:
        return Segment.load(crawl.store, name)
    except (DamagedFile, UsageError) as error:
        problem = error.problem if isinstance(error, DamagedFile) else "is missing"
    check.findings.append(Finding(plan_key(name), problem, "rebuild it, without the lists that were not fetched"))
    archives = list(filter(archive_segment, keys))
    # With no receipt or table to go by, each set of archive files counts as a list.
    partitions = {int(found["partition"]) for found in map(_TASK_FILE.fullmatch, keys) if found}
    partitions = partitions or {serial for serial in map(file_serial, archives) if serial is not None}
    lists = [FetchList(name, partition, 0, 0, [name]) for partition in sorted(partitions)]
    collection = archives[0].split("/")[1] if archives else crawl.settings.collection
    job = name.partition(".")[0]
    created = int(job) / 1000 if job.isdecimal() else 0
    check.new_plans.append(Segment(name, collection, created, max(partitions, default=0) + 1, lists))
    return check.new_plans[-1]


def _check_lists(store: Store, segment: Segment, keys: list[str], is_pending: bool, check: SegmentCheck) -> None:
    lists = {listed.partition: StoredList(segment, listed, is_pending) for listed in segment.lists}
    named = {plan_key(segment.name)}
    for stored in lists.values():
        _read_receipts(store, stored)
        for receipt in filter(None, (stored.fetched, stored.parsed)):
            named.update(receipt.archives, (file.key for file in receipt.tables))
    strays: list[str] = []
    for key in keys:
        if key not in named and "/receipts/" not in key:
            owner = lists.get(_partition_of(key, segment))
            (owner.unnamed if owner else strays).append(key)
    for stored in lists.values():
        if stored.fetched is None and not _waits_for_fetch(store, stored):
            _rebuild_receipt(stored)
        if stored.fetched:
            # What an unfinished parse has left is written again by the next.
            is_parsed = stored.fetched.parsed or stored.parsed is not None
            strays += [key for key in stored.unnamed if is_parsed or not _is_from_parsing(key)]
    check.lists += lists.values()
    check.strays += strays
    check.findings += [Finding(key, "is a stray file: no receipt names it", "move it to damaged/") for key in strays]


def _read_receipts(store: Store, stored: StoredList) -> None:
    def read(stage: Stage, action: str, *, is_due: bool) -> Receipt | None:
        try:
            return read_receipt(store, receipt_key(stored.segment.name, stage, stored.listed.partition))
        except DamagedFile as error:
            if not isinstance(error, MissingFile) or (is_due and not stored.is_pending):
                stored.findings.append(Finding.of(error, action))
            return None

    stored.fetched = read("fetch", "rebuild it from the list's files", is_due=True)
    stored.parsed = read("parse", "parse the list again", is_due=bool(stored.fetched and not stored.fetched.parsed))


def _waits_for_fetch(store: Store, stored: StoredList) -> bool:
    """A task clears its checkpoints only after its receipt, so files without either have lost that receipt."""
    return stored.is_pending and not stored.findings and (not stored.unnamed or _has_checkpoints(store, stored.listed))


def _has_checkpoints(store: Store, listed: FetchList) -> bool:
    with suppress(DamagedFile):
        return bool(Checkpoints(store, listed.segment, listed.partition).committed)
    return True


def _rebuild_receipt(stored: StoredList) -> None:
    matches = [found for found in map(_TASK_FILE.fullmatch, stored.unnamed) if found and found["stage"] == "fetch"]
    tables = [TableFile(found["table"], found.string, UNKNOWN_ROWS) for found in matches]
    archives = list(filter(archive_segment, stored.unnamed))
    parsed = any(file.table == "pages" for file in tables)
    archives = [key for key in archives if parsed or not _is_from_parsing(key)]
    stored.fetched = Receipt(stored.segment.name, stored.listed.partition, "fetch", parsed, {}, tables, archives)
    stored.receipt_is_lost = True
    stored.unnamed = sorted(set(stored.unnamed) - {*archives, *(file.key for file in tables)})
    if not any(finding.file == stored.fetched.key for finding in stored.findings):
        stored.findings.append(Finding(stored.fetched.key, "is missing", "rebuild it from the list's files"))


def _partition_of(key: str, segment: Segment) -> int:
    if found := _TASK_FILE.fullmatch(key):
        return int(found["partition"])
    serial = file_serial(key)
    return -1 if serial is None else serial % segment.partitions


def _is_from_parsing(key: str) -> bool:
    return "/parse-" in key or split_key(key)[0] in DERIVED
