"""An export to a search engine. The index itself says what it holds, so an export that failed is mended by the next."""

import gzip
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from itertools import groupby

import orjson
import pyarrow as pa

from warcmill.errors import UsageError
from warcmill.jobs.driver import Driver, Report
from warcmill.jobs.export import check_extras, exporting, write_corpus
from warcmill.jobs.export.columns import HASHES, columns_of
from warcmill.jobs.export.search_index import Action, SearchIndex
from warcmill.jobs.export.selection import Selection
from warcmill.jobs.export.since import hashes_in
from warcmill.jobs.output import Output, Row
from warcmill.spark.datasets import Dataset, Part, resized
from warcmill.spark.sql import Keep
from warcmill.storage import Store, open_store

_TYPES = {"text": "text", "title": "text", "headings": "text", "date": "date", "last_seen": "date", "published": "date"}
_INDEXED = pa.schema(
    {"row_id": pa.string(), "url": pa.string(), "content_hash": pa.string(), "form": pa.string(), "chunks": pa.int64()}
)
_IDS = pa.schema({"row_id": pa.string()})
# A document counts as indexed only if all its chunks are there, of one text and in the form that is now asked for.
_WHOLE = """
    SELECT url, CASE
        WHEN min(content_hash) = max(content_hash) AND min(form) = '{form}' AND max(form) = '{form}'
            AND count(*) = min(chunks) THEN min(content_hash) ELSE ''
    END AS content_hash FROM indexed GROUP BY url
"""
_STALE = """
    SELECT row_id FROM indexed
    ANTI JOIN (SELECT url FROM earlier JOIN corpus USING (url, content_hash)) same USING (url)
    ANTI JOIN written USING (row_id)
"""
_GONE = "SELECT url FROM earlier ANTI JOIN corpus USING (url)"
_SEARCHED = ("title", "author", "published", "language", "licence", "signals")
_EXAMPLES = 5
_PART_BYTES = 16 << 20


@dataclass
class _Sent:
    counts: Counter[str] = field(default_factory=Counter)
    errors: list[str] = field(default_factory=list)
    ids: Part | None = None


def export_to_search(driver: Driver, index: SearchIndex, selection: Selection, *, overwrite: bool = False) -> Report:
    """Makes this crawl's documents in the index those of the selection. A URL has one document, whoever sent it."""
    if selection.since is not None:
        raise UsageError("An export to a search engine always sends only the changes. Leave out --since.")
    crawl, count_tokens, columns = driver.crawl, check_extras(selection), columns_of(selection)
    marks = {"crawl_id": _crawl_id(driver), "form": _short([selection.chunk, selection.tokenizer, list(columns)])}
    with exporting(driver) as (sql, head), index.connect() as connection:
        types = {name: _TYPES.get(name, "keyword") for name, (kind, _) in columns.items() if "string" in str(kind)}
        properties = {name: {"type": kind} for name, kind in (types | dict.fromkeys(marks, "keyword")).items()}
        connection.create_index({"properties": properties})
        connection.refresh()
        batches = connection.scroll({"term": {"crawl_id": marks["crawl_id"]}}, _INDEXED.names)
        tables = (pa.Table.from_pylist([row | {"row_id": row["_id"]} for row in rows], _INDEXED) for rows in batches)
        indexed = Dataset(_INDEXED, list(map(sql.keep, resized(tables, _PART_BYTES))))
        earlier = sql.select("export: indexed", _WHOLE.format_map(marks), indexed=indexed) if indexed.rows else None
        scratch = open_store(crawl.store.url(f"{sql.folder}/corpus"), crawl.settings.s3.endpoint)
        card = write_corpus(driver, sql, head, selection, Output(scratch, "jsonl"), count_tokens, earlier, _SEARCHED)
        corpus = Dataset(HASHES, list(hashes_in(scratch)))
        if earlier and not overwrite:
            gone = sql.select("export: gone", _GONE, earlier=earlier, corpus=corpus).rows
            if 2 * gone > earlier.rows:
                raise UsageError(
                    f"This would delete {gone:,} of the crawl's {earlier.rows:,} pages in {index.url}, so nothing was "
                    "changed. Check the filters. If it is meant, add --overwrite."
                )
        sent = driver.engine.map("export: send", partial(_send, index, scratch, marks, sql.keep), _by_task(scratch))
        if earlier:
            written = Dataset(_IDS, [one.ids for one in sent if one.ids])
            inputs = {"indexed": indexed, "earlier": earlier, "corpus": corpus, "written": written}
            sent += sql.run("export: delete", _STALE, partial(_delete, index), by=(), **inputs)
        connection.refresh()
    counts = sum((one.counts for one in sent), Counter[str]())
    errors = sorted(error for one in sent for error in one.errors)[:_EXAMPLES]
    return card | {
        "output": index.url,
        **{name: counts[name] for name in ("sent", "deleted", "failed")},
        "errors": errors,
    }


def _crawl_id(driver: Driver) -> str:
    """It holds when the crawl is moved."""
    return _short([version.created for version in driver.db.readable(driver.db.numbers()[:1])])


def _short(value: object) -> str:
    return sha256(orjson.dumps(value)).hexdigest()[:16]


def _by_task(scratch: Store) -> list[list[str]]:
    """A document's chunks may go on in its task's next file."""
    files = defaultdict(list)
    for entry in scratch.list("data"):
        files[entry.key.rpartition("-")[0]].append(entry.key)
    return list(files.values())


def _send(index: SearchIndex, scratch: Store, marks: Row, keep: Keep, keys: Sequence[str]) -> _Sent:
    urls: dict[str, str] = {}

    def actions() -> Iterator[Action]:
        for _, own in groupby(_rows(scratch, keys), lambda row: row["document_id"]):
            for row in (chunks := list(own)):
                urls[name := row.get("chunk_id") or row["document_id"]] = row["url"]
                lines = {"index": {"_id": name}}, row | marks | {"chunks": len(chunks)}
                yield name, b"".join(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE) for line in lines)

    sent = _tally(index, actions(), "sent", urls)
    sent.ids = keep(pa.table([list(urls)], schema=_IDS))
    return sent


def _rows(scratch: Store, keys: Sequence[str]) -> Iterator[Row]:
    for key in keys:
        with scratch.open(key) as stream, gzip.open(stream) as lines:
            yield from map(orjson.loads, lines)


def _delete(index: SearchIndex, tables: Iterator[pa.Table]) -> list[_Sent]:
    names = (name for table in tables for name in table["row_id"].to_pylist())
    return [_tally(index, ((name, orjson.dumps({"delete": {"_id": name}}) + b"\n") for name in names), "deleted", {})]


def _tally(index: SearchIndex, actions: Iterable[Action], done: str, urls: dict[str, str]) -> _Sent:
    sent = _Sent()
    with index.connect() as connection:
        for name, error in connection.bulk(actions):
            sent.counts["failed" if error else done] += 1
            if error and len(sent.errors) < _EXAMPLES:
                sent.errors.append(f"{urls.get(name, name)}: {error}")
    return sent
