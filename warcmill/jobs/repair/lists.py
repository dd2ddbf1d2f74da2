"""One task's part of a repair: checks the files of one fetch list, and mends them or gives the list up."""

import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import pyarrow as pa

from warcmill.archive.layout import split_key
from warcmill.archive.stored import stored_records
from warcmill.archive.warc_record import ERASED
from warcmill.crawldb.buckets import Bucket
from warcmill.crawldb.checks import read_segment_table
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.parquet import concat, read_table
from warcmill.crawldb.schemas import HOSTS, OUTCOMES, REQUESTS, SEGMENT_TABLES
from warcmill.crawldb.segments import Receipt, TableFile, receipt_key
from warcmill.fetch.lease_note import Handover, PauseLog
from warcmill.fetch.output.checkpoints import Checkpoints, Part
from warcmill.fetch.output.publish import TablePublisher, publish
from warcmill.fetch.parsing.task import parse_list
from warcmill.fetch.resume import listed_hosts, load_bloom_filter, load_hosts
from warcmill.jobs.repair import logs
from warcmill.jobs.repair.findings import Finding, keep_copies, quarantine
from warcmill.jobs.repair.segments import DERIVED, UNKNOWN_ROWS, StoredList
from warcmill.storage import Store
from warcmill.storage.damage import DamagedFile
from warcmill.storage.lease import inspect_lease

_PARSE_AGAIN = "parse the list's WARC files again"
_ACTIONS = {
    REQUESTS.name: "rebuild it from the archive, which has no failed requests",
    OUTCOMES.name: "rebuild it from the requests",
    HOSTS.name: "drop it, but keep the hosts' pauses",
}
_FROM_PARSING = ("parse_errors", "judged", "on_topic")
_COPY_BYTES = 8 << 20


@dataclass
class ListCheck:
    """What is wrong with one fetch list."""

    stored: StoredList
    findings: list[Finding]
    # Of each WARC file that has lost captures, how many bytes are left.
    sizes: dict[str, int] = field(default_factory=dict)
    bad_tables: set[str] = field(default_factory=set)
    needs_parse: bool = False
    is_abandoned: bool = False


def check_list(crawl: Crawl, quick: bool, stored: StoredList, sizes: dict[str, int]) -> ListCheck:
    """`sizes` are those of the segment's archive files. With `quick`, only a file that is too short is read."""
    check = ListCheck(stored, list(stored.findings))
    if stored.fetched is None:
        _check_unfinished(crawl.store, check)
        return check
    ends = _check_tables(crawl.store, check)
    archives = [key for receipt in (stored.fetched, stored.parsed) if receipt for key in receipt.archives]
    counts: dict[tuple[str, str], int] = {}
    for key in sorted({*archives, *ends}, key=lambda key: split_key(key)[0] in DERIVED):
        if not (quick and sizes.get(key, -1) >= ends.get(key, 0)):
            counts[split_key(key)] = _check_archive(crawl.store, key, ends.get(key, 0), counts, check)
    is_unparsed = not (stored.fetched.parsed or stored.parsed) and (stored.findings or not stored.is_pending)
    has_lost_pages = any(split_key(key)[0] == "warc" for key in check.sizes)
    # The pages go with the outcomes by their times, of which the archive has only whole seconds.
    has_new_times = {REQUESTS.name, OUTCOMES.name} <= check.bad_tables
    check.needs_parse |= bool(is_unparsed or has_lost_pages or has_new_times or check.bad_tables - set(_ACTIONS))
    return check


def _check_unfinished(store: Store, check: ListCheck) -> None:
    listed = check.stored.listed
    if damage := Checkpoints(store, listed.segment, listed.partition, salvage=True).damage:
        check.findings.append(Finding.of(damage, "go back to the checkpoint before it"))
    try:
        read_table(store, listed.key("urls"))
        read_table(store, listed.key("hosts"))
        if listed.follow_quota:
            load_bloom_filter(store, listed)
    except DamagedFile as error:
        check.findings.append(Finding.of(error, "abandon the list; what it has not fetched stays due"))
        check.is_abandoned = True


def _check_tables(store: Store, check: ListCheck) -> dict[str, int]:
    """Returns where the last capture of each WARC file ends, according to the tables."""
    stored, ends = check.stored, Counter[str]()
    assert stored.fetched
    for receipt in filter(None, (stored.fetched, stored.parsed)):
        for number, file in enumerate(receipt.tables):
            try:
                rows = read_table(store, file.key) if file.rows == UNKNOWN_ROWS else read_segment_table(store, file)
            except DamagedFile as error:
                check.findings.append(Finding.of(error, _ACTIONS.get(file.table, _PARSE_AGAIN)))
                check.bad_tables.add(file.table)
                continue
            receipt.tables[number] = replace(file, rows=len(rows))
            if "capture_file" in rows.column_names:
                ends |= logs.capture_ends(rows)
    if stored.receipt_is_lost and stored.fetched.archives:
        check.bad_tables |= {name for name in (REQUESTS.name, OUTCOMES.name) if not stored.fetched.files(name)}
    return dict(ends)


def _check_archive(store: Store, key: str, end: int, counts: dict[tuple[str, str], int], check: ListCheck) -> int:
    """Returns the number of its records. `counts` has that of the WARC file that a WAT file describes."""
    subset, name = split_key(key)
    last_of_capture = "response" if subset == "robotstxt" else "metadata"
    count = whole = read = 0
    problem = None
    try:
        for record in stored_records(store, key):
            if record.type == "warcinfo" and record.offset:
                raise DamagedFile.at(store, key, f"starts again at offset {record.offset}")
            count, read = count + 1, record.offset + record.length
            whole = read if record.type == last_of_capture or record.url == ERASED else whole
    except DamagedFile as error:
        problem = error.problem
    if subset in DERIVED:
        if problem or not count or (subset == "wat" and count <= counts.get(("warc", name), 0)):
            check.findings.append(Finding(key, problem or "is cut", _PARSE_AGAIN))
            check.needs_parse = True
    elif problem or not whole or whole < max(read, end):
        action = f"keep its first {whole:,} bytes, and fetch the rest again" if whole else "fetch its pages again"
        check.findings.append(Finding(key, problem or "is cut", action))
        check.sizes[key] = whole
    return count


def repair_list(crawl: Crawl, url_buckets: list[Bucket], check: ListCheck) -> None:
    """Leaves the list whole. If this is killed, another check finds what is left to do."""
    stored = check.stored
    if stored.fetched is None:
        _mend_unfinished(crawl, check)
        return
    store, old = crawl.store, stored.fetched
    old_keys = {key for one in (old, stored.parsed) if one for key in (*one.archives, *(f.key for f in one.tables))}
    keep_copies(store, [finding.file for finding in check.findings])
    for key, size in check.sizes.items():
        # These may hold the only text that is left of the lost pages.
        keep_copies(store, [other for other in old_keys if _is_derived_from(other, key)])
        _truncate(store, key, size)
    receipt = _rewritten(crawl, url_buckets, check)
    if check.needs_parse:
        store.delete([receipt_key(old.segment, "parse", old.partition)])
    store.write(receipt.key, receipt.encode())
    parsed = parse_list(crawl, stored.segment, receipt) if check.needs_parse else stored.parsed
    kept = {key for one in (receipt, parsed) if one for key in (*one.archives, *(file.key for file in one.tables))}
    store.delete((old_keys | set(stored.unnamed if check.needs_parse else ())) - kept)


def _rewritten(crawl: Crawl, url_buckets: list[Bucket], check: ListCheck) -> Receipt:
    """The fetch's receipt, over new tables where the old ones are damaged or name lost captures."""
    store, old = crawl.store, check.stored.fetched
    assert old
    archives = [key for key in old.archives if check.sizes.get(key) != 0]
    captures = [key for key in archives if split_key(key)[0] not in DERIVED]
    load = partial(_load, store, old)
    requests = logs.requests_in(store, captures) if REQUESTS.name in check.bad_tables else load(REQUESTS.name)
    if OUTCOMES.name in check.bad_tables:
        outcomes = logs.outcomes_of(crawl, requests, url_buckets)
    else:
        outcomes = load(OUTCOMES.name)
    tables, replaced = TablePublisher(crawl, old.segment, "fetch", old.partition), set(check.bad_tables)
    if check.sizes or replaced & {REQUESTS.name, OUTCOMES.name}:
        requests, outcomes = logs.without_lost_captures(requests, outcomes, check.sizes)
        tables.add(REQUESTS.name, requests)
        tables.add(OUTCOMES.name, outcomes)
        replaced |= {REQUESTS.name, OUTCOMES.name}
    if HOSTS.name in check.bad_tables and check.stored.is_pending:
        with suppress(DamagedFile):
            tables.add(HOSTS.name, logs.hosts_after(store, listed_hosts(crawl, check.stored.listed), requests))
    counters = logs.counters_of(requests, outcomes) if check.stored.receipt_is_lost else old.counters
    if check.needs_parse:
        hosts = HOSTS.schema.empty_table() if HOSTS.name in check.bad_tables else load(HOSTS.name)
        for name, links in logs.links_without_parsing(crawl, outcomes, hosts).items():
            tables.add(name, links)
        tables.count_for_domains(HOSTS.name, hosts)
        tables.finish()
        replaced |= set(SEGMENT_TABLES) - set(_ACTIONS)
        counters = {name: count for name, count in counters.items() if name not in _FROM_PARSING}
    files: list[TableFile] = [file for file in old.tables if file.table not in replaced] + tables.files
    parsed = old.parsed and not check.needs_parse
    return Receipt(old.segment, old.partition, "fetch", parsed, counters, files, archives if parsed else captures)


def _load(store: Store, receipt: Receipt, table: str) -> pa.Table:
    return concat((read_table(store, file.key) for file in receipt.files(table)), SEGMENT_TABLES[table].schema)


def _is_derived_from(key: str, source: str) -> bool:
    subset, name = split_key(key)
    return subset in DERIVED and split_key(source) == ("warc", name)


def _truncate(store: Store, key: str, size: int) -> None:
    """Records stay at their offsets, since their ids and the CrawlDB's rows depend on those."""
    if size:
        with store.open(key) as source, store.writer(key) as sink:
            for start in range(0, size, _COPY_BYTES):
                sink.write(source.read(min(_COPY_BYTES, size - start)))


def _mend_unfinished(crawl: Crawl, check: ListCheck) -> None:
    store, listed = crawl.store, check.stored.listed
    checkpoints = Checkpoints(store, listed.segment, listed.partition, salvage=True)
    checkpoints.drop_damaged()
    quarantine(store, check.stored.unnamed)  # of a publishing that broke off, and may hold more than is kept
    if check.is_abandoned:
        last = checkpoints.fence(parses=True)
        with suppress(DamagedFile):
            if len(paused := _paused_hosts(crawl, check.stored)):
                checkpoints.commit(Part(last, {}, {HOSTS.name: paused}))
        publish(crawl, check.stored.segment, listed.partition, checkpoints)
        checkpoints.clear()


def _paused_hosts(crawl: Crawl, stored: StoredList) -> pa.Table:
    """The rows of the hosts whose pause only the lease's note knows of."""
    lease = inspect_lease(crawl.store, stored.listed.lease)
    handover, hosts = Handover.of(lease.note if lease else None), load_hosts(crawl, stored.listed)[0]
    for host in hosts.values() if handover.unnoted_pause else ():
        host.inherit_pause(0, time.time() + handover.unnoted_pause, 0)
    pauses = PauseLog(crawl.settings.delay, handover, hosts)
    return pa.Table.from_pylist([host.row(time.time()) for host in pauses.inherited], HOSTS.schema)
