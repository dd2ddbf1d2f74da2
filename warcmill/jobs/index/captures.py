"""The first pass: some fetch lists' captures become Parquet files of the columnar index and one sorted run of lines."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from warcmill.archive.index import zipnum
from warcmill.archive.index.cdxj import REVISIT, position_of
from warcmill.archive.index.columnar import cdxj_lines, index_table
from warcmill.archive.layout import table_key
from warcmill.archive.warc_record import digest_label
from warcmill.crawldb.parquet import read_tables
from warcmill.crawldb.query import query
from warcmill.crawldb.schemas import OUTCOMES, PAGES, REQUESTS, TableSpec
from warcmill.crawldb.segments import Receipt, TableFile, load_receipts
from warcmill.storage import Store

TASK_ROWS = 250_000
_ROW_GROUP_ROWS = 100_000
_NO_DICTIONARY = ("url_surtkey", "url", "url_path", "url_query", "content_digest", "warc_record_offset")

# Pages go by the CrawlDB's key and requests by the URL as sent. An outcome knows both.
_CAPTURES = """
    WITH answers AS (
        SELECT DISTINCT ON (o.capture_file, o.capture_offset) o.capture_file, o.capture_offset, p.charset, p.languages
        FROM outcomes o LEFT JOIN pages p USING (url, time) WHERE o.capture_file IS NOT NULL
    )
    SELECT
        url, started // 1000 * 1000 AS fetch_time, status AS fetch_status, redirect_to AS fetch_redirect,
        digest, mime = $revisit AS is_revisit,
        if(is_revisit, $revisit, coalesce(declared_mime, 'unk')) AS content_mime_type,
        if(is_revisit, NULL, nullif(mime, '')) AS content_mime_detected,
        charset AS content_charset, languages AS content_languages, truncated AS content_truncated,
        capture_file AS warc_filename, capture_offset AS warc_record_offset, capture_length AS warc_record_length,
        split_part(capture_file, '/', 4) AS warc_segment, split_part(capture_file, '/', 5) AS subset
    FROM requests LEFT JOIN answers USING (capture_file, capture_offset)
    WHERE capture_file IS NOT NULL AND block IS NULL  -- or replay would show a bot check in place of a good capture
"""
_READ = {
    OUTCOMES.name: ["url", "time", "capture_file", "capture_offset"],
    PAGES.name: ["url", "time", "charset", "languages"],
    REQUESTS.name: REQUESTS.schema.names,
}


@dataclass(frozen=True)
class Share:
    """One task's input."""

    name: str
    files: list[TableFile]


@dataclass(frozen=True)
class Run:
    """One task's sorted CDXJ lines, stored until they are merged into the shards."""

    key: str
    captures: int
    shards: set[int]  # the positions of the old shards that gain lines
    samples: list[bytes]  # a key and time for each block's worth of lines
    tables: list[str]  # the files that the task has added to the columnar index


def shares(store: Store, segments: Sequence[str]) -> Iterator[Share]:
    """Whole fetch lists, as many together as make a task. The same segments always give the same shares."""
    files: list[TableFile] = []
    rows = number = 0
    for listed in _tables_by_list(load_receipts(store, *segments)):
        own_rows = sum(file.rows for file in listed if file.table == REQUESTS.name)
        if rows and rows + own_rows > TASK_ROWS:
            yield Share(f"{segments[0]}-{number:05d}", files)
            files, rows, number = [], 0, number + 1
        files, rows = files + listed, rows + own_rows
    if rows:
        yield Share(f"{segments[0]}-{number:05d}", files)


def _tables_by_list(receipts: list[Receipt]) -> list[list[TableFile]]:
    by_list: dict[tuple[str, int], list[TableFile]] = defaultdict(list)
    for receipt in receipts:
        by_list[receipt.segment, receipt.partition] += [file for file in receipt.tables if file.table in _READ]
    return list(by_list.values())


def index_share(store: Store, collection: str, scratch: str, firsts: Sequence[bytes], share: Share) -> Run:
    """Writes a share's Parquet files and its run. `firsts` are where the old shards begin."""
    tables = {spec.name: _read(store, spec, share) for spec in (REQUESTS, OUTCOMES, PAGES)}
    captures = query(_CAPTURES, {"revisit": REVISIT}, **tables)
    digests = [digest and digest_label(digest).removeprefix("sha1:") for digest in captures["digest"].to_pylist()]
    captures = captures.append_column("content_digest", pa.array(digests, pa.string()))
    lines: list[bytes] = []
    written = []
    for subset in captures["subset"].unique().to_pylist():
        table = index_table(captures.filter(pc.equal(captures["subset"], subset)))
        written.append(table_key(collection, subset, share.name))
        _write_parquet(store, written[-1], table)
        lines += cdxj_lines(table)
    lines.sort()
    key = f"{scratch}/{collection}-{share.name}.cdxj.gz"
    store.write(key, zipnum.compress(lines), durable=False)
    ends = [*firsts[1:], None]
    shards = {index for index, first in enumerate(firsts) if zipnum.between(lines, first, ends[index])}
    return Run(key, len(lines), shards, [position_of(line) for line in lines[:: zipnum.BLOCK_LINES]], written)


def _read(store: Store, spec: TableSpec, share: Share) -> pa.Table:
    schema = pa.schema(map(spec.schema.field, _READ[spec.name]))
    keys = [file.key for file in share.files if file.table == spec.name]
    return read_tables(store, keys, schema)


def _write_parquet(store: Store, key: str, table: pa.Table) -> None:
    repeating = [name for name in table.column_names if name not in _NO_DICTIONARY]
    with store.writer(key) as sink:
        pq.write_table(table, sink, _ROW_GROUP_ROWS, compression="zstd", use_dictionary=repeating)
