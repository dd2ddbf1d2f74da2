"""The tasks of an export: the CrawlDB's pages are chosen, gathered by where they lie, and read as documents."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from warcmill.config.plugins import load_plugin
from warcmill.corpus.output import Output, Row
from warcmill.corpus.reading import PLACE_COLUMNS, places_in, read_places
from warcmill.corpus.record import Record
from warcmill.corpus.selection import Selection, main_language, split_signals
from warcmill.crawldb.buckets import Bucket
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.parquet import pack, read_table, unpack
from warcmill.parse import ParsedPage, is_html, parse_html
from warcmill.parse.documents import NEEDS_EXTRA, is_document
from warcmill.parse.documents.apart import read_document
from warcmill.parse.licence import find_licence
from warcmill.parse.main_text import main_text
from warcmill.records import CaptureLocation
from warcmill.robots import page_directives

_TEXT = pa.string()
COLUMNS = {
    "id": (_TEXT, "The WARC-Record-ID of the response"),
    "text": (_TEXT, "The page's text, one line for each paragraph"),
    "url": (_TEXT, "The normalised URL"),
    "date": (_TEXT, "When this content was captured"),
    "last_seen": (_TEXT, "When the URL was last requested, which is later than `date` after a revisit"),
    "title": (_TEXT, "The page's title"),
    "domain": (_TEXT, "The registered domain"),
    "language": (_TEXT, "The main language, in ISO 639-3"),
    "topic": (pa.float64(), "From 0 to 1, in a focused crawl"),
    "duplicate_cluster": (_TEXT, "The URL that stands for this page and its duplicates"),
    "duplicate_kind": (_TEXT, "exact, near, canonical, redirect or soft_404; null for a page that stands for itself"),
    "licence": (_TEXT, "The Creative Commons licence that the page claims, such as CC-BY-4.0"),
    "licence_url": (_TEXT, "That licence's address"),
    "signals": (pa.list_(_TEXT), "What the site says about use, such as `tdm-reservation=1` or `ai-train=no`"),
    "truncated": (_TEXT, "Why the body was cut short, if it was"),
    "warc_filename": (_TEXT, "The WARC file, relative to the crawl"),
    "warc_record_offset": (pa.int64(), "Where the response's gzip member starts"),
    "warc_record_length": (pa.int64(), "Its length"),
}
SCHEMA = pa.schema((name, kind) for name, (kind, _) in COLUMNS.items())

_URL_COLUMNS = [
    *("url", "host", "domain", "state", "kind", "mime", "language", "signals", "topic", "last_fetch"),
    *("duplicate_of", "duplicate_kind", *PLACE_COLUMNS),
]
# Neighbours in a file go to one task, which then reads few and long ranges.
_STRETCH_BYTES = 8 << 20
_BATCH_ROWS = 50_000

Counts = Counter[tuple[str, str]]  # by table of the data card, and row


@dataclass(frozen=True)
class Export:
    crawl: Crawl
    selection: Selection
    output: Output
    opted_out: frozenset[str]
    parts: int

    def choose(self, bucket: Bucket) -> Iterator[tuple[int, bytes | Counts]]:
        """A row's capture is the last response with a body, so revisits are resolved already."""
        table = read_table(self.crawl.store, bucket.file, _URL_COLUMNS)
        table = table.filter(pc.field("capture_file").is_valid() & pc.field("kind").is_null())
        counts: Counts = Counter()
        chosen = defaultdict(list)
        parse = self.crawl.settings.parse
        for number, row in enumerate(row for batch in table.to_batches(_BATCH_ROWS) for row in batch.to_pylist()):
            mime = row["mime"] or ""
            is_readable = mime in parse.plugins or is_html(mime) or (parse.documents and is_document(mime))
            if reason := self.selection.objection(row, self.opted_out, is_readable=is_readable):
                counts["dropped", reason] += 1
            else:
                stretch = zlib.crc32(row["capture_file"].encode()) + row["capture_offset"] // _STRETCH_BYTES
                chosen[stretch % self.parts].append(number)
        yield 0, counts
        yield from ((part, pack(table.take(numbers))) for part, numbers in chosen.items())

    def write(self, part: int, pieces: list[bytes | Counts]) -> Counts:
        counts: Counts = sum((piece for piece in pieces if isinstance(piece, Counter)), Counter())
        if tables := [unpack(piece) for piece in pieces if isinstance(piece, bytes)]:
            self.output.write("data", part, self._documents(pa.concat_tables(tables), counts), SCHEMA)
        return counts

    def _documents(self, table: pa.Table, counts: Counts) -> Iterator[Row]:
        rows = {CaptureLocation(*map(row.get, PLACE_COLUMNS)): row for row in table.to_pylist()}
        for place, record in read_places(self.crawl.store.open, places_in(table)):
            try:
                document = self._document(rows[place], record)
            except Exception:  # a plugin's, or another extractor's: one bad page costs one page
                document = "unreadable"
            if isinstance(document, str):
                counts["dropped", document] += 1
                continue
            counts.update({("total", "documents"): 1, ("total", "characters"): len(document["text"])})
            counts.update((name, document[name] or "none") for name in ("language", "domain", "licence"))
            counts.update(("signals", signal) for signal in document["signals"])
            yield document

    def _page(self, mime: str, record: Record) -> ParsedPage:
        parse = self.crawl.settings.parse
        if plugin := parse.plugins.get(mime):
            return load_plugin(plugin)(record.body, record.content_type)
        if is_document(mime):
            return read_document(mime, record.body, record.content_type, parse.timeout)
        return parse_html(record.body, record.content_type)

    def _document(self, row: dict[str, Any], record: Record) -> Row | str:
        """Or the reason to drop it."""
        selection, content_type = self.selection, record.content_type
        page = self._page(row["mime"], record)
        if page.parse_error and not page.text:
            return "no_reader" if page.parse_error == NEEDS_EXTRA else "unreadable"
        is_web_page = is_html(row["mime"]) and row["mime"] not in self.crawl.settings.parse.plugins
        # The CrawlDB has no signals for a page that the crawl's parser gave up on.
        directives = page_directives(self.crawl.settings.agent, record.headers.items(), page.metas)
        signals = row["signals"] or "; ".join(directives.labels())
        if reason := selection.objection_to_signals(signals):
            return reason
        licence = find_licence(record.body, content_type=content_type) if is_web_page else None
        if selection.licensed and not licence:
            return "unlicensed"
        is_whole = not is_web_page or selection.text == "full"
        text = (
            page.text if is_whole else main_text(record.body, selection.text == "thorough", content_type=content_type)
        )
        if len(text) < selection.min_length:
            return "too_short"
        return {
            "id": record.warc_headers["WARC-Record-ID"],
            "text": text.rstrip("\n"),
            "url": row["url"],
            "date": record.warc_headers["WARC-Date"],
            "last_seen": f"{row['last_fetch']:%Y-%m-%dT%H:%M:%SZ}",
            "title": page.title or None,
            "domain": row["domain"],
            "language": main_language(row["language"]),
            "topic": row["topic"] and round(row["topic"], 4),
            "duplicate_cluster": row["duplicate_of"] or row["url"],
            "duplicate_kind": row["duplicate_kind"],
            "licence": licence and licence.id,
            "licence_url": licence and licence.url,
            "signals": split_signals(signals),
            "truncated": record.warc_headers["WARC-Truncated"],
            "warc_filename": row["capture_file"],
            "warc_record_offset": row["capture_offset"],
            "warc_record_length": row["capture_length"],
        }
