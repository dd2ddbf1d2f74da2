"""A dump of Nutch's as change files: staged in chunks as it was read, then parsed and judged by the tasks."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import tzinfo
from itertools import islice
from typing import NamedTuple

import pyarrow as pa

from warcmill.config import url_policy
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.inject.nutch_rows import url_row
from warcmill.crawldb.parquet import pack, unpack
from warcmill.crawldb.schemas import SCOPE, TEXT, URLS
from warcmill.crawldb.segments import TableFile
from warcmill.crawldb.update import sightings
from warcmill.crawldb.update.ranges import write_changes
from warcmill.parse.seeds import BadSeed
from warcmill.parse.seeds.nutch_dump import parse_record, split_records
from warcmill.storage import Store

CHUNK_RECORDS = 100_000
EXAMPLES = 100


class DumpFile(NamedTuple):
    store: Store
    key: str


class Chunk(NamedTuple):
    file: str  # for messages
    key: str


@dataclass
class Prepared:
    files: list[TableFile] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    bad: list[BadSeed] = field(default_factory=list)  # the first EXAMPLES of them


def stage(store: Store, folder: str, numbered: tuple[int, DumpFile]) -> list[Chunk]:
    number, dump = numbered
    name = dump.store.url(dump.key)
    chunks: list[Chunk] = []
    with dump.store.open(dump.key) as stream:
        records = split_records(stream, name)
        while some := list(islice(records, CHUNK_RECORDS)):
            chunks.append(Chunk(name, f"{folder}/dump-{number:05d}-{len(chunks):05d}"))
            lines, texts = zip(*some, strict=True)
            table = pa.table({"line": lines, "text": pa.array(texts, pa.large_string())})
            store.write(chunks[-1].key, pack(table), durable=False)
    return chunks


def prepare(crawl: Crawl, zone: tzinfo | None, now: int, chunk: Chunk) -> Prepared:
    normalise, rules = url_policy.normaliser(crawl.settings).normalise, crawl.url_rules()
    staged = unpack(crawl.store.read(chunk.key))
    prepared, rows = Prepared(), []
    for line, text in zip(staged["line"].to_pylist(), staged["text"].to_pylist(), strict=True):
        for datum in parse_record(text, chunk.file, line, zone):
            if isinstance(datum, BadSeed):
                prepared.counts["bad_records"] += 1
                if len(prepared.bad) < EXAMPLES:
                    prepared.bad.append(datum)
            else:
                rows.append(url_row(datum, normalise, now))
    if rows:
        verdicts = pa.array([rules.check(row["url"]) for row in rows], TEXT)
        urls = pa.Table.from_pylist(rows, pa.schema(map(URLS.schema.field, rows[0])))
        urls = sightings.with_host_columns(urls.append_column("excluded_by", verdicts))
        # Every imported host counts as a seed's, since the old crawl's own scope has let it in.
        as_seeds = urls.drop_columns("depth").append_column("depth", pa.repeat(0, len(urls)))
        tables = (URLS, urls), (SCOPE, sightings.scope_of(as_seeds))
        prepared.files = [write_changes(crawl.store, f"{chunk.key}.{spec.name}", spec, table) for spec, table in tables]
        prepared.counts.update(records=len(rows), excluded=len(rows) - verdicts.null_count)
    return prepared
