"""The tasks of an export: the CrawlDB's pages are chosen, gathered by where they lie, read, and written."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import quote

import orjson
import pyarrow as pa
import pyarrow.compute as pc

from warcmill.archive.bulk_reader import LOCATION_COLUMNS, read_locations
from warcmill.crawldb.buckets import Bucket
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.parquet import pack, unpack
from warcmill.jobs.export.chunks import Chunker
from warcmill.jobs.export.columns import HASHES, schema_of
from warcmill.jobs.export.documents import document_of
from warcmill.jobs.export.rights import SiteRights
from warcmill.jobs.export.selection import Selection
from warcmill.jobs.export.staging import StagedPart, signatures
from warcmill.jobs.export.tokens import TokenCounter
from warcmill.jobs.output import Output, Row
from warcmill.parse import is_html
from warcmill.parse.content import Section
from warcmill.parse.documents import is_document
from warcmill.records import CaptureLocation
from warcmill.spark.datasets import Part
from warcmill.spark.sql import Keep

DOMAINS = pa.schema({"domain": pa.string(), "documents": pa.int64()})
URL_COLUMNS = [
    *("url", "host", "domain", "state", "kind", "mime", "language", "signals", "topic", "last_fetch"),
    *("duplicate_of", "duplicate_kind", *LOCATION_COLUMNS),
]
# Neighbours in a file go to one task, which then reads few and long ranges.
_RANGE_BYTES = 8 << 20
_BATCH_ROWS = 50_000
_SAFE_IN_A_FRAGMENT = "/?:@!$&'*+,;="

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
    count_tokens: TokenCounter | None = None
    hashed_too: Sequence[str] = ()  # columns whose change also changes `content_hash`

    def choose(self, urls: Part) -> Iterator[tuple[int, bytes | Counts]]:
        """Selects pages from rows of URL_COLUMNS, and routes them to parts. A row's capture is never a revisit."""
        table = urls.load().filter(pc.field("capture_file").is_valid() & pc.field("kind").is_null())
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
                stretch = zlib.crc32(row["capture_file"].encode()) + row["capture_offset"] // _RANGE_BYTES
                chosen[stretch % self.parts].append(number)
        yield 0, counts
        yield from ((part, pack(table.take(numbers))) for part, numbers in chosen.items())

    def write(self, keep: Keep, part: int, pieces: list[bytes | Counts]) -> Written:
        counts: Counts = Counter()
        return self._publish(keep, part, self._documents(pieces, counts), counts)

    def stage(
        self, keep: Keep, folder: str, part: int, pieces: list[bytes | Counts]
    ) -> tuple[StagedPart, Part, Counts]:
        """Stages a part's documents, where texts are to be compared. Returns them, their signatures and the counts."""
        counts: Counts = Counter()
        staged = StagedPart(self.crawl.store, folder, part, schema_of(self.selection))
        documents = staged.storing(self._documents(pieces, counts))
        return staged, keep(signatures(part, documents, minhash=not self.selection.duplicates)), counts

    def sign(self, keep: Keep, part: int, pieces: list[bytes | Counts]) -> Part:
        """Only the signatures of a part's documents."""
        return keep(signatures(part, self._documents(pieces, Counter()), minhash=not self.selection.duplicates))

    def publish_staged(self, keep: Keep, task: tuple[StagedPart, Part | None]) -> Written:
        """Writes a staged part, with the `verdict` of the comparison on some of its documents' `number`s."""
        staged, marked = task
        verdicts = {row["number"]: row["verdict"] for row in (marked.load().to_pylist() if marked else ())}
        counts: Counts = Counter({("dropped", "duplicate_text"): list(verdicts.values()).count("duplicate_text")})
        documents = (
            document | {"change": verdicts.get(number)}
            for number, document in enumerate(staged.documents())
            if verdicts.get(number) != "duplicate_text"
        )
        return self._publish(keep, staged.part, documents, counts)

    def _publish(self, keep: Keep, part: int, documents: Iterable[Row], counts: Counts) -> Written:
        domains: Counter[str] = Counter()
        hashes: list[Row] = []
        schema = schema_of(self.selection)

        def rows() -> Iterator[Row]:
            for document in documents:
                hashes.append({name: document[name] for name in HASHES.names})
                if document.get("change") == "unchanged":
                    counts["dropped", "unchanged"] += 1
                    continue
                self._count(document, counts)
                domains[document["domain"] or "none"] += 1
                for row in self._rows(document):
                    counts.update({("total", "rows"): 1, ("total", "tokens"): row.get("tokens", 0)})
                    yield {name: row[name] for name in schema.names}

        self.output.write("data", part, rows(), schema)
        Output(self.output.store, "parquet").write("hashes", part, hashes, HASHES)
        return Written(counts, keep(pa.table([list(domains), list(domains.values())], schema=DOMAINS)))

    def _count(self, document: Row, counts: Counts) -> None:
        counts.update({("total", "documents"): 1, ("total", "characters"): len(document["text"])})
        counts.update((name, document.get(name) or "none") for name in ("language", "licence", "change"))
        counts.update(("signals", signal) for signal in document["signals"])
        counts["total", "unjudged"] += bool(self.selection.quality and not document["quality"])

    def _rows(self, document: Row) -> list[Row]:
        rows = self._chunks(document) if self.selection.chunk else [document]
        return [row | {"tokens": self.count_tokens(row["text"])} for row in rows] if self.count_tokens else rows

    def _chunks(self, document: Row) -> list[Row]:
        chunker = Chunker(self.selection.chunk, self.count_tokens or len, self.selection.text == "markdown")
        chunks = chunker.chunks([Section(**section) for section in document["sections"]])
        return [
            document
            | {
                "text": text,
                "chunk": number,
                "chunk_id": f"{document['document_id']}-{number}",
                "headings": headings,
                "anchor": anchor,
                "chunk_url": f"{document['url']}#{quote(anchor, _SAFE_IN_A_FRAGMENT)}" if anchor else document["url"],
            }
            for number, (headings, anchor, text) in enumerate(chunks)
        ]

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
                document = document_of(rows[place], record, self.crawl.settings, self.selection)
            except Exception:  # a plugin's, or another extractor's: one bad page costs one page
                document = "unreadable"
            if isinstance(document, str):
                counts["dropped", document] += 1
                continue
            if self.hashed_too:
                values = [document[name] for name in ("content_hash", *self.hashed_too)]
                document["content_hash"] = sha256(orjson.dumps(values)).hexdigest()
            yield document
