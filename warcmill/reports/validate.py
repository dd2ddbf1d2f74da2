"""Whether a crawl's files are whole and agree with each other. A fetch may be running meanwhile."""

import gzip
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import duckdb
import pyarrow as pa

from warcmill.archive import paths_files
from warcmill.archive.layout import archive_segment
from warcmill.config.url_policy import normaliser
from warcmill.crawldb.checks import bucket_ranges, check_compacted_log, read_bucket, read_segment_table
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.logs import Logs
from warcmill.crawldb.manifest import CrawlDb, Manifest
from warcmill.crawldb.segments import SEGMENTS, Receipt, Segment, imported_segments, load_receipts
from warcmill.crawldb.states import CAPTURE_LOST
from warcmill.errors import UsageError
from warcmill.reports.archive_check import CAPTURES, check_archive
from warcmill.reports.tables import connect
from warcmill.storage import NotFound, StorageError, Store
from warcmill.storage.damage import DamagedFile

MAX_PROBLEMS = 1000

_ACROSS_FILES = """
    SELECT printf('the record %s is stored %d times: %s', id, count(*), string_agg(DISTINCT file, ', '))
    FROM captures GROUP BY id HAVING count(*) > 1
    UNION ALL
    SELECT printf('%s is captured %d times in segment %s', url, count(DISTINCT id), split_part(file, '/', 4))
    FROM captures WHERE split_part(file, '/', 5) = 'warc' AND split_part(file, '/', 4) NOT IN (FROM imported)
    GROUP BY url, split_part(file, '/', 4) HAVING count(DISTINCT id) > 1
"""
# A revisit whose original `db repair` has given up for lost cannot be repaired, and has been reported.
_REVISITS = f"""
    SELECT printf('%s at offset %d: the revisit refers to %s, which is in no file', file, "offset", refers_to)
    FROM captures WHERE type = 'revisit' AND refers_to NOT IN (SELECT id FROM captures WHERE type = 'response')
        AND url NOT IN (SELECT url FROM requests WHERE detail = '{CAPTURE_LOST}')
"""
_LOCATIONS = """
    SELECT named.url, capture_file, capture_offset, captures.url
    FROM {table} named
    LEFT JOIN captures ON file = capture_file AND "offset" = capture_offset AND length = capture_length
    WHERE capture_file IS NOT NULL AND captures.url IS DISTINCT FROM named.url
        AND capture_file NOT IN (SELECT unnest($missing::TEXT[]))
"""


def validate(crawl: Crawl) -> dict[str, Any]:
    """Read every archive file and table, and report their totals and problems."""
    store = crawl.store
    # In this order, any file that is listed has its receipt read, or else belongs to a segment that is pending.
    sizes = {entry.key: entry.size for entry in store.list("crawl-data") if archive_segment(entry.key)}
    head = CrawlDb(store).head()
    receipts, receipt_problems = _receipts(store)
    named = {key for receipt in receipts for key in receipt.archives}
    missing = sorted(key for key in named - set(sizes) if not store.exists(key))
    settled = {key for key in sizes if key.split("/")[3] not in head.pending}
    problems = [
        *receipt_problems,
        *(f"{key} is missing, though a receipt names it" for key in missing),
        *(f"{key} is a stray file: no receipt names it" for key in sorted(settled - named)),
        *_check_paths_files(store, settled),
        *(table_problems := _check_tables(store, head, receipts)),
    ]
    sizes = {key: sizes.get(key, 0) for key in sorted(named.difference(missing))}
    records = 0
    with connect(crawl, ["urls", "requests"], head, Logs([], receipts)) as connection:
        connection.from_arrow(CAPTURES.empty_table()).create("captures")
        connection.register("imported", pa.table({"segment": pa.array(imported_segments(store), pa.string())}))
        for checked in check_archive(store, sizes):
            problems += checked.problems
            records += checked.records
            connection.from_arrow(checked.captures).insert_into("captures")
        for sql in [_ACROSS_FILES] if table_problems else [_ACROSS_FILES, _REVISITS]:
            problems += [problem for (problem,) in connection.sql(sql).limit(MAX_PROBLEMS).fetchall()]
        problems += [] if table_problems else _check_locations(crawl, connection, missing)
        [(responses, revisits)] = connection.sql(
            "SELECT count(*) FILTER (type = 'response'), count(*) FILTER (type = 'revisit') FROM captures"
        ).fetchall()
    counts = {"files": len(sizes), "bytes": sum(sizes.values()), "records": records, "responses": responses}
    counts |= {"revisits": revisits, "version": head.version, "urls": head.rows("urls")}
    return {"ok": not problems, **counts, "problems": problems[:MAX_PROBLEMS]}


def _receipts(store: Store) -> tuple[list[Receipt], list[str]]:
    """The receipts that can be read, and the problems of the others and of the segments' plans."""
    receipts: list[Receipt] = []
    problems: list[str] = []
    for name in store.folders(SEGMENTS):
        with _noting(problems):
            receipts += load_receipts(store, name)
        with _noting(problems), suppress(UsageError):  # a plan that was never committed has just been collected
            Segment.load(store, name)
    return receipts, problems


def _check_tables(store: Store, head: Manifest, receipts: list[Receipt]) -> list[str]:
    problems: list[str] = []
    for table, where in bucket_ranges(head):
        with _noting(problems):
            read_bucket(store, table, where, head.version)
    for file in (file for receipt in receipts for file in receipt.tables):
        with _noting(problems):
            read_segment_table(store, file)
    for key in head.compacted:
        with _noting(problems):
            check_compacted_log(store, key)
    return problems


@contextmanager
def _noting(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except DamagedFile as error:
        problems.append(f"{error.key} {error.problem}")


def _check_locations(crawl: Crawl, connection: duckdb.DuckDBPyConnection, missing: list[str]) -> list[str]:
    """A record has the URL as it was requested, which may be another spelling of the row's."""
    normalise = normaliser(crawl.settings).normalise
    problems: list[str] = []
    for table, words in ("urls", "the CrawlDB"), ("requests", "the request log"):
        result = connection.execute(_LOCATIONS.format(table=table), {"missing": missing})
        while len(problems) < MAX_PROBLEMS and (row := result.fetchone()):
            url, file, offset, found = row
            if found is None or normalise(found) != normalise(url):
                there = f"that of {found}" if found else "no such record"
                problems.append(
                    f"{file} at offset {offset}: {words} puts the capture of {url} here, but there is {there}"
                )
    return problems


def _check_paths_files(store: Store, files: set[str]) -> Iterator[str]:
    for collection in sorted({key.split("/")[1] for key in files}):
        for key, expected in paths_files(collection, files).items():
            try:
                listed = _lines(store.read(key))
            except NotFound:
                yield f"{key} is missing"
            except (OSError, EOFError, zlib.error) as error:
                yield f"{key} cannot be read ({error})"
            else:
                yield from _differences(store, key, listed, _lines(expected))


def _differences(store: Store, key: str, listed: list[str], expected: Iterable[str]) -> Iterator[str]:
    yield from (f"{key} does not list {path}" for path in sorted(set(expected) - set(listed)))
    for path in sorted(set(listed) - set(expected)):
        if not _is_there(store, path):
            yield f"{key} lists {path}, which is not there"
    if len(set(listed)) < len(listed):
        yield f"{key} lists a path twice"


def _is_there(store: Store, path: str) -> bool:
    try:
        return bool(store.list(path)) if path.endswith("/") else store.exists(path)
    except StorageError:  # a line that cannot be a key
        return False


def _lines(compressed: bytes) -> list[str]:
    return gzip.decompress(compressed).decode(errors="replace").split()
