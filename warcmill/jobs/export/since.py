"""What an export with --since is compared with: an earlier export, or the crawl as it stood at a time."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from typing import Any

import pyarrow as pa

from warcmill.config.units import parse_since
from warcmill.crawldb.crawl import read_json
from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.parquet import conform, read_table
from warcmill.crawldb.schemas import OUTCOMES, PAGES, URLS
from warcmill.errors import UsageError
from warcmill.jobs.export.columns import HASHES
from warcmill.jobs.export.selection import Selection
from warcmill.jobs.output import Output
from warcmill.jobs.tables import applied_files, sources
from warcmill.spark.datasets import ROW_BYTES, Dataset, Part
from warcmill.spark.sql import Sql
from warcmill.storage import Store, open_store

_BYTES_OF_A_HASH = 50  # The least that a row takes in its file, since hashes do not compress.
_CAPTURE = ("mime", "capture_file", "capture_offset", "capture_length")
_OF_THE_URL = ("host", "domain", "kind", "duplicate_of", "duplicate_kind", "capture_file", "capture_offset")
# These outcomes set a URL's state, as in `transition`. A mark of dedup holds only for the capture that it was put on.
_PAGES_THEN = """
    WITH visits AS (
        SELECT url, outcome, time, mime, capture_file, capture_offset, capture_length,
            first_value(outcome) OVER (PARTITION BY url ORDER BY time DESC) AS last_outcome,
            row_number() OVER (PARTITION BY url, outcome ORDER BY time DESC) AS age
        FROM outcomes WHERE outcome IN ('success', 'not_modified', 'redirect', 'gone', 'denied')
    ), parsed AS (
        SELECT url, language, signals, topic, row_number() OVER (PARTITION BY url ORDER BY time DESC) AS age FROM pages
    )
    SELECT v.url, u.host, u.domain, 'fetched' AS state, u.kind, v.mime, p.language, p.signals, p.topic,
        v.time AS last_fetch, u.duplicate_of,
        CASE WHEN u.capture_file = v.capture_file AND u.capture_offset = v.capture_offset THEN u.duplicate_kind END
            AS duplicate_kind,
        v.capture_file, v.capture_offset, v.capture_length
    FROM visits v JOIN urls u ON u.url = v.url LEFT JOIN parsed p ON p.url = v.url AND p.age = 1
    WHERE v.outcome = 'success' AND v.age = 1 AND v.last_outcome IN ('success', 'not_modified')
"""


def baseline(selection: Selection, output: Output, endpoint: str | None) -> Dataset | datetime | None:
    """What --since names: an export's hashes, or a time. An export wins over a time that is written the same."""
    if (since := selection.since) is None:
        return None
    if not since or not (store := open_store(since, endpoint)).exists("card.json"):
        return _past_time(since)
    if store.location == output.store.location:
        raise UsageError(f"The export in {since} is needed for the comparison. Write the changes to another folder.")
    if not Output(store, output.format).is_complete():
        raise UsageError(f"The export in {since} was not finished. Name one that was, or run it again.")
    card, parts = read_json(store, "card.json"), list(hashes_in(store))
    if not parts and (card["documents"] or "unchanged" in card["dropped"]):
        raise UsageError(
            f"{since} has no hashes folder: an earlier release wrote it, or the folder was deleted. "
            f"Export once without --since, or compare with its time: --since {card['created']}."
        )
    if _cut_by(card["selection"]) != _cut_by(asdict(selection)):
        raise UsageError(
            f"The export in {since} was not cut into the same chunks, so its unchanged rows would not go with the new "
            "ones. Give the --chunk and --tokenizer that its README.md lists, or export everything without --since."
        )
    return Dataset(HASHES, parts)


def _cut_by(selection: dict[str, Any]) -> tuple[int, bool]:
    """The size of the chunks, and whether it is in tokens. Content hashes show every other difference in the text."""
    size = selection.get("chunk", 0)
    return size, bool(size and selection["tokenizer"])


def hashes_in(store: Store) -> Iterator[Part]:
    """They list the whole corpus of an export's day, even if it wrote only the changes."""
    for entry in store.list("hashes"):
        if entry.key.endswith(".parquet"):
            rows = 1 + entry.size // _BYTES_OF_A_HASH
            yield Part(partial(read_table, store, entry.key, HASHES.names), rows, rows * ROW_BYTES)


def _past_time(since: str) -> datetime:
    try:
        moment = parse_since(since)
    except UsageError:
        raise UsageError(
            f"--since {since} is neither a finished export nor a time. Name an export's folder, or write 2027-01-31, "
            "2027-01-31T09:00 or 30d."
        ) from None
    if moment > datetime.now(UTC).replace(tzinfo=None):
        raise UsageError(
            f"--since {since} is in the future. Times are in UTC, unless you add an offset such as +02:00."
        )
    return moment


def pages_at(sql: Sql, head: Manifest, moment: datetime) -> Dataset:
    """Rows like those of the urls table, for the pages that were served at that time, from the segments' logs."""
    files = applied_files(sql.store, head)
    until = f"FROM rows WHERE time <= {int(moment.replace(tzinfo=UTC).timestamp() * 1000)}"
    outcomes, pages = (
        sources(sql.store, spec, [file for file in files if file.table == spec.name], ["url", "time", *columns], until)
        for spec, columns in ((OUTCOMES, ("outcome", *_CAPTURE)), (PAGES, ("language", "signals", "topic")))
    )
    urls = sources(sql.store, URLS, head.tables["urls"], ["url", *_OF_THE_URL])
    rows = sql.select("export: pages then", _PAGES_THEN, outcomes=outcomes, pages=pages, urls=urls)
    return rows.map(partial(conform, schema=pa.schema(map(URLS.schema.field, rows.schema.names))))
