"""The first reading of an import's files, and the joins that find which of their captures the crawl lacks.

A capture's `key` is its URL, its second, its status and its body's digest, so it is known in whatever file it comes.
"""

from base64 import b32decode
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha1
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from warcmill.archive.bulk_reader import LOCATION_COLUMNS
from warcmill.archive.foreign import ForeignDamage
from warcmill.config.url_policy import normaliser
from warcmill.crawldb import optouts
from warcmill.crawldb.buckets import slices_by
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.manifest import Manifest
from warcmill.crawldb.schemas import REQUESTS
from warcmill.jobs.import_archives.captures import Capture, captures_of_file, seconds_of
from warcmill.jobs.input_files import Source
from warcmill.jobs.output import Row, in_batches
from warcmill.jobs.tables import applied_files, sources
from warcmill.records import Exchange
from warcmill.spark.datasets import Dataset, Part, resized
from warcmill.spark.sql import Keep, Sql, Tables
from warcmill.urls import host_of, resolve
from warcmill.urls.rules import OPTED_OUT

CAPTURES = pa.schema(
    {
        **dict.fromkeys(("file", "archive", "number", "time"), pa.int64()),  # `number` counts through the whole file
        "visit": pa.string(),  # the URL and the second
        "status": pa.int16(),  # Null for a revisit that takes its original's.
        "digest": pa.string(),  # Null for every revisit.
        "size": pa.int64(),
        "record_id": pa.string(),
        "names": pa.list_(pa.string()),  # its own, or those by which a revisit knows its original, the surest first
    }
)
_PART_BYTES = 16 << 20
_NO_BODY = sha1().hexdigest().upper()

_KEY = "concat_ws(' ', visit, status, digest) AS key"
_HELD_COLUMNS = ("url", "started", "status", "mime", "digest", *LOCATION_COLUMNS)
_HELD = f"""
    SELECT *, {_KEY} FROM (
        SELECT url, url || ' ' || started // 1000 AS visit, coalesce(mime = 'warc/revisit', false) AS is_revisit,
            if(is_revisit, 200, status) AS status, hex(digest) AS digest, capture_file, capture_offset, capture_length
        FROM rows WHERE capture_file NOT NULL
    )
"""
# An archive may have two records with one key, such as two redirects in a second. Then the crawl gets both.
_LACKING = """
    WITH records AS (
        SELECT *, row_number() OVER (PARTITION BY key, file, archive, record_id ORDER BY number) AS copy FROM captures
    ), counted AS (
        SELECT *, row_number() OVER (PARTITION BY key, file, archive ORDER BY number) AS nth FROM records WHERE copy = 1
    ), copies AS (
        SELECT *, row_number() OVER (PARTITION BY key, nth ORDER BY file, number) AS place FROM counted
    ), known AS (
        SELECT key, count(*) AS times FROM held SEMI JOIN captures USING (key) GROUP BY key
    )
    SELECT file, number, time, size, capture_file, capture_offset, capture_length
    FROM copies LEFT JOIN known USING (key) WHERE place = 1 AND nth > coalesce(times, 0)
"""
# The crawl's own records have other ids and may have other digests, so a name is first looked up in the files.
_WANTED = """
    SELECT file, number, preference, coalesce(key, name) AS name FROM referred
    LEFT JOIN (SELECT name, min(key) AS key FROM named GROUP BY name) keys USING (name)
"""
# A name that fits several bodies counts for none.
_ORIGINALS = """
    WITH found AS (
        SELECT *, row_number() OVER (PARTITION BY name ORDER BY status, capture_file, capture_offset) AS place,
            min(digest) OVER (PARTITION BY name) = max(digest) OVER (PARTITION BY name) AS is_clear
        FROM held SEMI JOIN wanted USING (name)
    ), ranked AS (
        SELECT *, row_number() OVER (PARTITION BY file, number ORDER BY preference) AS choice
        FROM wanted JOIN found USING (name) WHERE place = 1 AND is_clear
    )
    SELECT file, archive, number, time, visit, record_id, coalesce(r.status, o.status) AS status, o.digest,
        CAST(capture_length AS BIGINT) AS size, capture_file, capture_offset, capture_length
    FROM revisits r JOIN ranked o USING (file, number) WHERE choice = 1
"""
_BY_NAME = """
    SELECT * EXCLUDE (visit), unnest([key, visit, digest, url || ' ' || digest]) AS name FROM rows WHERE NOT is_revisit
"""
_NO_ORIGINAL = "NULL::STRING AS capture_file, NULL::BIGINT AS capture_offset, NULL::INTEGER AS capture_length"


@dataclass
class Survey:
    """What the first reading of a file has found."""

    parts: list[Part] = field(default_factory=list)  # of CAPTURES
    revisits: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    damage: str | None = None


class Lacking(NamedTuple):
    """Some captures of one file that the crawl lacks, in their order. A revisit has its original's location."""

    file: int
    captures: Part
    size: int  # of their bodies


def survey(crawl: Crawl, keep: Keep, numbered: tuple[int, Source]) -> Survey:
    """Lists a file's captures, up to any damage."""
    found = Survey()
    tables = (pa.Table.from_pylist(rows, CAPTURES) for rows in in_batches(_rows(crawl, *numbered, found)))
    found.parts = list(map(keep, resized(tables, _PART_BYTES)))
    return found


def held_captures(crawl: Crawl, head: Manifest) -> Dataset:
    """The captures that the crawl has, whether it fetched or imported them."""
    files = [file for file in applied_files(crawl.store, head) if file.table == REQUESTS.name]
    return sources(crawl.store, REQUESTS, files, _HELD_COLUMNS, _HELD)


def lacking_responses(captures: Dataset, held: Dataset, keep: Keep, sql: Sql) -> tuple[int, list[Lacking]]:
    """How many of the captures have a body, and those of them that the crawl lacks."""
    responses = sql.convert("import: responses", captures, f"SELECT *, {_NO_ORIGINAL} FROM rows WHERE digest NOT NULL")
    return responses.rows, _lacking(responses, held, keep, sql)


def lacking_revisits(captures: Dataset, held: Dataset, keep: Keep, sql: Sql) -> tuple[int, list[Lacking]]:
    """How many of the revisits have their original in the crawl, and those of them that it lacks."""
    revisits = sql.convert("import: revisits", captures, "FROM rows WHERE digest IS NULL")
    references = "SELECT file, number, unnest(names) AS name, generate_subscripts(names, 1) AS preference FROM rows"
    named = captures.map_sql(f"SELECT unnest(names) AS name, {_KEY} FROM rows WHERE digest NOT NULL")
    wanted = sql.select("import: references", _WANTED, referred=revisits.map_sql(references), named=named)
    originals = held.map_sql(_BY_NAME, growth=4)
    resolved = sql.select("import: originals", _ORIGINALS, revisits=revisits, wanted=wanted, held=originals)
    return resolved.rows, _lacking(resolved, held, keep, sql)


def _lacking(captures: Dataset, held: Dataset, keep: Keep, sql: Sql) -> list[Lacking]:
    keyed = captures.map_sql(f"SELECT *, {_KEY} FROM rows")
    work = partial(_by_file, keep)
    return sql.run("import: lacking", _LACKING, work, by=["file", "number"], captures=keyed, held=held)


def _by_file(keep: Keep, tables: Tables) -> Iterator[Lacking]:
    for table in tables:
        for file, own in slices_by(table, table["file"].to_numpy()):
            yield Lacking(file, keep(own), pc.sum(own["size"]).as_py())


def _rows(crawl: Crawl, file: int, source: Source, found: Survey) -> Iterator[Row]:
    hosts_out, rules, normalise = optouts.hosts(crawl.store), crawl.url_rules(), normaliser(crawl.settings).normalise
    time = 0
    try:
        for number, (archive, capture) in enumerate(captures_of_file(crawl.settings, source)):
            if (exchange := capture.exchange()) is None:
                found.left_out["unreadable"] += 1
            elif optouts.covering(hosts_out, host_of(exchange.url)) or (
                rules.check(normalise(exchange.url)) == OPTED_OUT
            ):
                found.left_out["opted_out"] += 1
            else:
                found.revisits += capture.is_revisit
                # Most dates are whole seconds, and the order within one decides which capture is the newest.
                dated = int(exchange.started * 1000)
                time = min(time + 1, dated + 999) if dated == time // 1000 * 1000 else dated
                yield {"file": file, "archive": archive, "number": number, "time": time} | _identity(capture, exchange)
    except ForeignDamage as error:
        found.damage = str(error)


def _identity(capture: Capture, exchange: Exchange) -> Row:
    return {
        "visit": _visit(exchange.url, exchange.started),
        "status": exchange.status if capture.has_own_head else None,
        "digest": None if capture.is_revisit else sha1(exchange.body).hexdigest().upper(),
        "size": len(exchange.body),
        "record_id": capture.answer.warc_headers.get("WARC-Record-ID", "").encode(errors="replace"),
        "names": [name.encode(errors="replace") for name in _names(capture, exchange.url) if name],
    }


def _names(capture: Capture, own_url: str) -> list[str | None]:
    headers = capture.answer.warc_headers
    digest = _as_hex(headers.get("WARC-Payload-Digest", ""))
    if not capture.is_revisit:
        return [headers["WARC-Record-ID"], digest, digest and f"{own_url} {digest}"]
    url = resolve(headers.get("WARC-Refers-To-Target-URI", "").strip("<>")) or own_url
    date = seconds_of(headers.get("WARC-Refers-To-Date", ""))
    if not capture.has_own_head:
        # Another URL's head would be wrong, and Heritrix used to give a 304 the digest of its own empty body.
        digest = f"{url} {digest}" if digest not in ("", _NO_BODY) else ""
    return [headers["WARC-Refers-To"], digest, _visit(url, date) if date else None]


def _visit(url: str, date: float) -> str:
    return f"{url} {int(date)}"


def _as_hex(label: str) -> str:
    """A SHA-1 as DuckDB's `hex` writes it. Any other digest stays as it is."""
    algorithm, _, value = label.upper().partition(":")
    if algorithm not in ("SHA1", "SHA-1"):
        return label
    with suppress(ValueError):
        return b32decode(value).hex().upper() if len(value) == 32 else value
    return label
