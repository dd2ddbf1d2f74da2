"""The tasks of an export: the CrawlDB's pages are chosen, gathered by where they lie, and read as documents."""

import zlib
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

import mmh3
import pyarrow as pa
import pyarrow.compute as pc

from warcmill.archive.bulk_reader import LOCATION_COLUMNS, read_locations
from warcmill.archive.record import Record
from warcmill.config.plugins import load_plugin
from warcmill.crawldb.buckets import Bucket
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.parquet import pack, read_table, unpack
from warcmill.jobs.export.columns import SCHEMA
from warcmill.jobs.export.rights import SiteRights
from warcmill.jobs.export.selection import Selection, split_signals
from warcmill.jobs.output import Output, Row, in_batches
from warcmill.parse import ParsedPage, is_html
from warcmill.parse.blocks import block_of
from warcmill.parse.content import read_content
from warcmill.parse.documents import NEEDS_EXTRA, is_document
from warcmill.parse.documents.isolated import read_document
from warcmill.parse.html.licence import Licence, licence_in
from warcmill.parse.html.metadata import head_of
from warcmill.parse.html.text import PageText
from warcmill.parse.html.tree import markup_of, parse_tree, root_of
from warcmill.parse.language import identify_languages
from warcmill.parse.main_text import cross_checked
from warcmill.parse.robots import page_directives
from warcmill.parse.signatures.text import sign
from warcmill.records import CaptureLocation, Exchange
from warcmill.spark.datasets import Part, in_store
from warcmill.spark.sql import Keep
from warcmill.storage import Store
from warcmill.urls import host_of

SIGNATURES = pa.schema(
    {"url": pa.string(), "part": pa.int32(), "number": pa.int32(), "content": pa.binary(), "minhash": pa.binary()}
)
DOMAINS = pa.schema({"domain": pa.string(), "documents": pa.int64()})


@dataclass(frozen=True)
class StagedPart:
    """One task's documents, numbered from 0 and stored until it is known which repeat another's text."""

    store: Store
    folder: str
    part: int

    def write(self, documents: Iterable[Row]) -> Part:
        """Returns their signatures."""
        signatures: list[Row] = []
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        with self.store.writer(self._key) as sink, pa.ipc.new_stream(sink, SCHEMA, options=options) as out:
            for batch in in_batches(documents):
                out.write_table(pa.Table.from_pylist(batch, SCHEMA))
                signatures += [self._signature(number, row) for number, row in enumerate(batch, len(signatures))]
        return in_store(self.store, self.folder, pa.Table.from_pylist(signatures, SIGNATURES))

    def documents(self, without: Collection[int]) -> Iterator[Row]:
        with self.store.open(self._key) as stream:
            batches = pa.ipc.open_stream(stream, options=pa.ipc.IpcReadOptions(use_threads=False))
            rows = (row for batch in batches for row in batch.to_pylist())
            yield from (row for number, row in enumerate(rows) if number not in without)

    def _signature(self, number: int, document: Row) -> Row:
        signature = sign(document["text"])
        return {
            "url": document["url"],
            "part": self.part,
            "number": number,
            "content": mmh3.hash_bytes(document["text"].encode()),
            "minhash": signature and signature.minhash,
        }

    @property
    def _key(self) -> str:
        return f"{self.folder}/documents-{self.part:05d}.arrow"


_RUNNING_TEXT_BYTES = 60  # Shorter lines are headings, cells and code, which the model often mistakes.
_SAMPLES, _SAMPLE_BYTES = 20, 250


def language_share(text: str, language: str | None) -> float | None:
    """The share of a text's bytes that is in `language`, by evenly spaced samples. None if it is unknown."""
    lines = text.encode(errors="replace").split(b"\n")
    paragraphs = [line for line in lines if len(line) >= _RUNNING_TEXT_BYTES] or [b" ".join(lines)]
    # A long paragraph is cut up, since a text without line breaks may still change its language.
    passages = [piece for paragraph in paragraphs for piece in _pieces(paragraph)]
    ends = list(accumulate(map(len, passages)))
    if not language or not ends:
        return None
    hits = Counter(bisect(ends, (place + 0.5) * ends[-1] / _SAMPLES) for place in range(_SAMPLES))
    votes: Counter[str] = Counter()
    for number, count in hits.items():
        if found := identify_languages(passages[number]):
            votes[found[0].code] += count
    return round(votes[language] / votes.total(), 2) if votes else None


def _pieces(paragraph: bytes) -> list[bytes]:
    """Of equal length, so that none is a stub."""
    count = -(-len(paragraph) // _SAMPLE_BYTES)
    return [paragraph[len(paragraph) * n // count : len(paragraph) * (n + 1) // count] for n in range(count)]


_URL_COLUMNS = [
    *("url", "host", "domain", "state", "kind", "mime", "language", "signals", "topic", "last_fetch"),
    *("duplicate_of", "duplicate_kind", *LOCATION_COLUMNS),
]
# Neighbours in a file go to one task, which then reads few and long ranges.
_CHUNK_BYTES = 8 << 20
_BATCH_ROWS = 50_000

Counts = Counter[tuple[str, str]]  # by table of the data card, and row


class Written(NamedTuple):
    """What a task adds to the data card."""

    counts: Counts
    domains: Part | None = None


@dataclass(frozen=True)
class Export:
    """The tasks of one export."""

    crawl: Crawl
    selection: Selection
    output: Output
    opted_out: frozenset[str]
    parts: int
    hosts: Sequence[Bucket] = ()  # of the hosts table, if the selection needs it

    def choose(self, bucket: Bucket) -> Iterator[tuple[int, bytes | Counts]]:
        """Selects a bucket's pages, and routes them to parts. A row's capture is never a revisit."""
        table = read_table(self.crawl.store, bucket.file, _URL_COLUMNS)
        table = table.filter(pc.field("capture_file").is_valid() & pc.field("kind").is_null())
        counts: Counts = Counter()
        chosen = defaultdict(list)
        parse = self.crawl.settings.parse
        rights = SiteRights(self.crawl, self.hosts, table["host"].unique().to_pylist()) if self.hosts else None
        for number, row in enumerate(row for batch in table.to_batches(_BATCH_ROWS) for row in batch.to_pylist()):
            mime = row["mime"] or ""
            is_readable = mime in parse.plugins or is_html(mime) or (parse.documents and is_document(mime))
            is_banned = bool(rights and rights.forbids_training(row["url"], row["signals"]))
            if reason := self.selection.drop_reason(row, self.opted_out, is_readable=is_readable, is_banned=is_banned):
                counts["dropped", reason] += 1
            else:
                chunk = zlib.crc32(row["capture_file"].encode()) + row["capture_offset"] // _CHUNK_BYTES
                chosen[chunk % self.parts].append(number)
        yield 0, counts
        yield from ((part, pack(table.take(numbers))) for part, numbers in chosen.items())

    def write(self, keep: Keep, part: int, pieces: list[bytes | Counts]) -> Written:
        counts: Counts = Counter()
        return self._publish(keep, part, self._documents(pieces, counts), counts)

    def stage(self, folder: str, part: int, pieces: list[bytes | Counts]) -> tuple[StagedPart, Part, Counts]:
        """Stages a part's documents, where texts are to be compared. Returns them, their signatures and the counts."""
        counts: Counts = Counter()
        staged = StagedPart(self.crawl.store, folder, part)
        return staged, staged.write(self._documents(pieces, counts)), counts

    def publish_staged(self, keep: Keep, task: tuple[StagedPart, Part | None]) -> Written:
        """Writes a staged part, without the documents of these numbers."""
        staged, numbers = task
        repeated = set(numbers.load()["number"].to_pylist() if numbers else ())
        counts: Counts = Counter({("dropped", "duplicate_text"): len(repeated)})
        return self._publish(keep, staged.part, staged.documents(without=repeated), counts)

    def _publish(self, keep: Keep, part: int, documents: Iterable[Row], counts: Counts) -> Written:
        domains: Counter[str] = Counter()

        def counted(document: Row) -> Row:
            counts.update({("total", "documents"): 1, ("total", "characters"): len(document["text"])})
            counts.update((name, document[name] or "none") for name in ("language", "licence"))
            counts.update(("signals", signal) for signal in document["signals"])
            domains[document["domain"] or "none"] += 1
            return document

        self.output.write("data", part, map(counted, documents), SCHEMA)
        return Written(counts, keep(pa.table([list(domains), list(domains.values())], schema=DOMAINS)))

    def _documents(self, pieces: list[bytes | Counts], counts: Counts) -> Iterator[Row]:
        """Adds the pages that are dropped, here or by `choose`, to `counts`."""
        rows: dict[CaptureLocation, Row] = {}
        for piece in pieces:
            if isinstance(piece, Counter):
                counts.update(piece)
            else:
                rows |= {CaptureLocation(*map(row.get, LOCATION_COLUMNS)): row for row in unpack(piece).to_pylist()}
        for place, record in read_locations(self.crawl.store.open, sorted(rows)):
            try:
                document = self._document(rows[place], record)
            except Exception:  # a plugin's, or another extractor's: one bad page costs one page
                document = "unreadable"
            if isinstance(document, str):
                counts["dropped", document] += 1
            else:
                yield document

    def _read(self, mime: str, record: Record) -> tuple[ParsedPage, Licence | None]:
        """A page, with the text that is to be exported."""
        parse = self.crawl.settings.parse
        if plugin := parse.plugins.get(mime):
            return load_plugin(plugin)(record.body, record.content_type), None
        if is_document(mime):
            return read_document(mime, record.body, record.content_type, parse.timeout), None
        tree = parse_tree(markup := markup_of(record.body, record.content_type))
        page, licence = head_of(root_of(tree)), licence_in(tree)
        if self.selection.text == "full":
            page.text = PageText(root_of(tree)).whole(page.title)[0]
        else:
            page.text = read_content(tree, record.url).text
        if self.selection.text == "thorough":
            page.text = cross_checked(page.text, markup)
        return page, licence

    def _document(self, row: dict[str, Any], record: Record) -> Row | str:
        """A page's document, or the reason to drop it."""
        selection = self.selection
        response = Exchange(row["url"], "", 0, 0, status=200, headers=record.headers.items(), body=record.body)
        if self.crawl.settings.site(host_of(row["url"])).detect_blocks and block_of(response):
            return "blocked"
        page, licence = self._read(row["mime"], record)
        if page.parse_error and not page.text:
            return "no_reader" if page.parse_error == NEEDS_EXTRA else "unreadable"
        # The CrawlDB has no signals for a page that the crawl's parser gave up on.
        directives = page_directives(self.crawl.settings.agent, record.headers.items(), page.metas)
        signals = row["signals"] or "; ".join(directives.labels())
        if reason := selection.signal_drop_reason(signals):
            return reason
        if selection.licensed and not licence:
            return "unlicensed"
        text = page.text
        if len(text) < selection.min_length:
            return "too_short"
        language = row["language"]
        share = language_share(text, language)
        if (share or 0) < selection.min_language_share:
            return "mixed_language"
        return {
            "id": record.warc_headers["WARC-Record-ID"],
            "text": text.rstrip("\n"),
            "url": row["url"],
            "date": record.warc_headers["WARC-Date"],
            "last_seen": f"{row['last_fetch']:%Y-%m-%dT%H:%M:%SZ}",
            "title": page.title or None,
            "domain": row["domain"],
            "language": language,
            "language_share": share,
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
