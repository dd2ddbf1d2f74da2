"""One task's part of a purge: a fetch list's archive files and tables, or a bucket of the CrawlDB."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from warcmill.archive.erasing import without
from warcmill.archive.layout import split_key
from warcmill.archive.stored import stored_members
from warcmill.crawldb.buckets import Bucket
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.optouts import covering
from warcmill.crawldb.parquet import conform, read_table, write_table
from warcmill.crawldb.schemas import CRAWLDB_TABLES, REQUESTS, URLS
from warcmill.crawldb.segments import Receipt, TableFile
from warcmill.crawldb.update.ranges import write_bucket
from warcmill.jobs.purge.targets import Targets, covered
from warcmill.jobs.repair.logs import with_values
from warcmill.storage import Store
from warcmill.urls import host_key, host_of

_EXAMPLES = 5
_URL_COLUMNS = dict.fromkeys(("requests", "outcomes", "pages", "sightings"), "url") | {"links": "source"}


class Found(NamedTuple):
    """What one fetch list holds of the targets."""

    receipts: list[Receipt]
    captures: Counter[str]  # by host
    files: list[str]  # of the archive, WAT and WET included
    examples: list[str]
    redirects: set[str]  # where single URLs lead, which may be the page that was meant


def find(crawl: Crawl, targets: Targets, receipts: list[Receipt]) -> Found | None:
    """None if the list has nothing to purge. A receipt that counts too many rows shows an unfinished purge."""
    covers, is_touched = targets.test(crawl), False
    gone: list[dict[str, str]] = []
    redirects: set[str] = set()
    for file in (file for receipt in receipts for file in receipt.tables if file.table in ("requests", "outcomes")):
        is_log = file.table == REQUESTS.name
        rows = read_table(crawl.store, file.key, ["url", *(["host", "capture_file"] if is_log else ["redirect_to"])])
        own = rows.filter(covered(rows["url"], covers))
        is_touched |= bool(len(own)) or len(rows) != file.rows
        if is_log:
            gone += own.drop_null().to_pylist()
        else:
            leading = (row for row in own.drop_null().to_pylist() if not covering(targets.hosts, host_of(row["url"])))
            redirects.update(row["redirect_to"] for row in leading if not covers(row["redirect_to"]))
    sources = {split_key(row["capture_file"]) for row in gone}
    sources |= {(subset, name) for own, name in sources if own == "warc" for subset in ("wat", "wet")}
    files = [key for receipt in receipts for key in receipt.archives if split_key(key) in sources]
    captures, examples = Counter(row["host"] for row in gone), sorted({row["url"] for row in gone})[:_EXAMPLES]
    return Found(receipts, captures, files, examples, redirects) if is_touched else None


def purge_list(crawl: Crawl, targets: Targets, found: Found) -> None:
    """The request log goes last and its receipt after it, since those are how `find` knows what is left to do."""
    store, covers = crawl.store, targets.test(crawl)
    for key in found.files:
        with store.writer(key, large=True) as sink:
            sink.writelines(without(stored_members(store, key), covers))
    for receipt in sorted(found.receipts, key=lambda receipt: receipt.stage == "fetch"):
        in_turn = sorted(receipt.tables, key=lambda file: file.table == REQUESTS.name)
        left = {file: _purge_table(store, targets, covers, file) for file in in_turn}
        store.write(receipt.key, replace(receipt, tables=[left[file] for file in receipt.tables]).encode())


def _purge_table(store: Store, targets: Targets, covers: Callable[[str], bool], file: TableFile) -> TableFile:
    rows = read_table(store, file.key)
    left = _without_rows(rows, _URL_COLUMNS.get(file.table), targets, covers)
    if len(left) < len(rows):
        write_table(store, file.key, left)
    return replace(file, rows=len(left))


def purge_bucket(crawl: Crawl, targets: Targets, version: int, task: tuple[str, Bucket]) -> Bucket:
    """The bucket without the targets' rows. A page that was marked as the duplicate of one now stands for itself."""
    (name, bucket), covers = task, targets.test(crawl)
    spec = CRAWLDB_TABLES[name]
    rows = conform(read_table(crawl.store, bucket.file), spec.schema)
    left = _without_rows(rows, "url" if spec is URLS else None, targets, covers)
    if spec is URLS:
        left = with_values(left, covered(left["duplicate_of"], covers), {"duplicate_of": None, "duplicate_kind": None})
    return bucket if left.equals(rows) else write_bucket(crawl.store, spec, version, bucket.first, left)


def _without_rows(rows: pa.Table, column: str | None, targets: Targets, covers: Callable[[str], bool]) -> pa.Table:
    """By the URL in `column`, or else by host."""
    if column:
        return rows.filter(pc.invert(covered(rows[column], covers)))
    if "host_key" not in rows.column_names:
        return rows
    # Reversing a host's key gives the host.
    return rows.filter(pc.invert(covered(rows["host_key"], lambda key: bool(covering(targets.hosts, host_key(key))))))
