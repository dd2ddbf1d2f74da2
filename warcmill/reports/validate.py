"""Whether a crawl's files are whole and agree with each other. A fetch may be running meanwhile."""

from typing import Any

import duckdb

from warcmill.archive import SUBSETS
from warcmill.config.url_policy import normaliser
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.manifest import CrawlDb
from warcmill.reports.archive_check import CAPTURES, check_archive
from warcmill.reports.paths_check import check_paths_files
from warcmill.reports.table_check import check_crawldb, check_logs
from warcmill.reports.tables import all_receipts, connect

MOST_PROBLEMS = 1000

_ACROSS_FILES = """
    SELECT printf('%s at offset %d: the revisit refers to %s, which is in no file', file, "offset", refers_to)
    FROM captures WHERE type = 'revisit' AND refers_to NOT IN (SELECT id FROM captures WHERE type = 'response')
    UNION ALL
    SELECT printf('the record %s is stored %d times: %s', id, count(*), string_agg(DISTINCT file, ', '))
    FROM captures GROUP BY id HAVING count(*) > 1
    UNION ALL
    SELECT printf('%s is captured %d times in segment %s', url, count(DISTINCT id), split_part(file, '/', 4))
    FROM captures WHERE split_part(file, '/', 5) = 'warc'
    GROUP BY url, split_part(file, '/', 4) HAVING count(DISTINCT id) > 1
"""
_LOCATIONS = """
    SELECT named.url, capture_file, capture_offset, captures.url
    FROM {table} named
    LEFT JOIN captures ON file = capture_file AND "offset" = capture_offset AND length = capture_length
    WHERE capture_file IS NOT NULL AND captures.url IS DISTINCT FROM named.url
        AND capture_file NOT IN (SELECT unnest($missing::TEXT[]))
"""


def validate(crawl: Crawl) -> dict[str, Any]:
    store = crawl.store
    # In this order, any file that is listed has its receipt read, or else belongs to a segment that is pending.
    sizes = {entry.key: entry.size for entry in store.list("crawl-data") if _is_in_archive(entry.key)}
    head = CrawlDb(store).head()
    receipts = all_receipts(store)
    named = {key for receipt in receipts for key in receipt.archives}
    missing = sorted(key for key in named - set(sizes) if not store.exists(key))
    settled = {key for key in sizes if key.split("/")[3] not in head.pending}
    problems = [
        *(f"{key} is missing, though a receipt names it" for key in missing),
        *(f"{key} is a stray file: no receipt names it" for key in sorted(settled - named)),
        *check_paths_files(store, settled),
        *(table_problems := [*check_crawldb(store, head), *check_logs(store, receipts)]),
    ]
    sizes = {key: sizes.get(key, 0) for key in sorted(named.difference(missing))}
    records = 0
    with connect(crawl, ["urls", "requests"], head, receipts) as connection:
        connection.from_arrow(CAPTURES.empty_table()).create("captures")
        for checked in check_archive(store, sizes):
            problems += checked.problems
            records += checked.records
            connection.from_arrow(checked.captures).insert_into("captures")
        problems += [problem for (problem,) in connection.sql(_ACROSS_FILES).limit(MOST_PROBLEMS).fetchall()]
        problems += [] if table_problems else _check_locations(crawl, connection, missing)
        [(responses, revisits)] = connection.sql(
            "SELECT count(*) FILTER (type = 'response'), count(*) FILTER (type = 'revisit') FROM captures"
        ).fetchall()
    counts = {"files": len(sizes), "bytes": sum(sizes.values()), "records": records, "responses": responses}
    counts |= {"revisits": revisits, "version": head.version, "urls": head.rows("urls")}
    return {"ok": not problems, **counts, "problems": problems[:MOST_PROBLEMS]}


def _is_in_archive(key: str) -> bool:
    parts = key.split("/")
    # File managers leave hidden files wherever they look.
    return len(parts) > 5 and parts[2] == "segments" and parts[4] in SUBSETS and not parts[-1].startswith(".")


def _check_locations(crawl: Crawl, connection: duckdb.DuckDBPyConnection, missing: list[str]) -> list[str]:
    """A record has the URL as it was requested, which may be another spelling of the row's."""
    normalise = normaliser(crawl.settings).normalise
    problems: list[str] = []
    for table, words in ("urls", "the CrawlDB"), ("requests", "the request log"):
        result = connection.execute(_LOCATIONS.format(table=table), {"missing": missing})
        while len(problems) < MOST_PROBLEMS and (row := result.fetchone()):
            url, file, offset, found = row
            if found is None or normalise(found) != normalise(url):
                there = f"that of {found}" if found else "no such record"
                problems.append(
                    f"{file} at offset {offset}: {words} puts the capture of {url} here, but there is {there}"
                )
    return problems
