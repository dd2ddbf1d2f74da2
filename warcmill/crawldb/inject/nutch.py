"""Nutch's CrawlDb dump as changes to ours: staged in chunks, then parsed and filtered by the tasks."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import tzinfo
from email.utils import formatdate
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa

from warcmill.config import url_policy
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.parquet import pack, unpack
from warcmill.crawldb.schemas import SCOPE, URLS
from warcmill.crawldb.scope import scope_of_origins
from warcmill.crawldb.segments import TableFile
from warcmill.crawldb.states import Outcome, State
from warcmill.crawldb.update import sightings
from warcmill.crawldb.update.ranges import write_changes
from warcmill.parse.seeds import BadSeed
from warcmill.parse.seeds.nutch_dump import Datum, parse_record, split_records
from warcmill.storage import Store
from warcmill.urls import origin_of, resolve

_DAY = 86_400
_MAX_INTERVAL = 3650 * _DAY
_MAX_SCORE = 1e30
_MAX_RETRIES = 100
# Not 0, which would make a seed of every URL and so let any redirect widen the scope.
_UNKNOWN_DEPTH = 1

_MEANINGS = {
    "db_unfetched": (State.UNFETCHED, None),
    "db_fetched": (State.FETCHED, Outcome.SUCCESS),
    "db_notmodified": (State.FETCHED, Outcome.NOT_MODIFIED),
    "db_duplicate": (State.FETCHED, Outcome.SUCCESS),
    "db_parse_failed": (State.FETCHED, Outcome.SUCCESS),
    "db_redir_temp": (State.REDIRECT, Outcome.REDIRECT),
    "db_redir_perm": (State.REDIRECT, Outcome.REDIRECT),
    "db_gone": (State.GONE, Outcome.GONE),
    "db_orphan": (State.GONE, Outcome.GONE),
}
_IN_COLUMNS = ("content-type", "etag", "fixedinterval", "nutch.protocol.code")
# As in `moved(12), lastModified=0: https://example.com/`.
_match_protocol_status = re.compile(
    r"(?P<name>\w+)\(\d+\), lastModified=(?P<modified>\d{1,13})(?:(?::|, args\[0\]=) ?(?P<argument>\S+?),?(?!\S))?"
).match


def _url_row(datum: Datum, normalise: Callable[[str], str], now: int) -> dict[str, Any]:
    known = {key.lower(): value for key, value in datum.metadata.items()}
    protocol = _match_protocol_status(known.get("_pst_", ""))
    state, outcome = _meaning(datum, protocol["name"] if protocol else "")
    target = resolve(protocol["argument"] or "") if protocol and state == State.REDIRECT else None
    modified = int(protocol["modified"]) if protocol else 0
    nutchs = {key for key in datum.metadata if key.lower() in _IN_COLUMNS or key[:1] == key[-1:] == "_"}
    own = {key: value for key, value in datum.metadata.items() if key not in nutchs}
    return {
        "url": normalise(datum.url),
        "state": state.value,
        "outcome": outcome and outcome.value,
        "reason": outcome and f"imported as {datum.status}",
        "depth": depth - 1 if (depth := _count(known.get("_depth_"), 10**9)) else _UNKNOWN_DEPTH,
        "chain": 0,
        # Our scores add up, which one that is not a number would spoil for good.
        "score": 0.0 if math.isnan(datum.score) else max(-_MAX_SCORE, min(datum.score, _MAX_SCORE)),
        "first_seen": now,
        "next_fetch": datum.fetch_time or now,
        "last_fetch": _last_fetch(datum, outcome, now),
        "last_change": datum.modified_time,
        "retries": min(datum.retries, _MAX_RETRIES),
        "interval": min(datum.interval, _MAX_INTERVAL) or None,
        "fixed_interval": "fixedinterval" in known or None,
        "status": _count(known.get("nutch.protocol.code"), 999),
        "redirect_to": target and normalise(target),
        "mime": _header(known.get("content-type", "").partition(";")[0].strip().lower()),
        "etag": _header(known.get("etag", "")),
        "last_modified": formatdate(modified / 1000, usegmt=True) if modified else None,
        "metadata": json.dumps(own, sort_keys=True) if own else None,
    }


def _meaning(datum: Datum, protocol_status: str) -> tuple[State, Outcome | None]:
    if datum.status == "db_gone" and protocol_status == "robots_denied":
        return State.DENIED, Outcome.DENIED
    if datum.status == "db_unfetched" and datum.retries:
        return State.UNFETCHED, Outcome.RETRY
    return _MEANINGS[datum.status]


def _last_fetch(datum: Datum, outcome: Outcome | None, now: int) -> int | None:
    """Nutch keeps only the due time, which it set one interval after the request, or one day after a failure."""
    if outcome in (None, Outcome.DENIED) or datum.fetch_time is None:
        return None
    time = datum.fetch_time - 1000 * (_DAY if outcome == Outcome.RETRY else datum.interval)
    return time if 0 < time <= now else None


def _count(text: str | None, most: int) -> int | None:
    return int(text) if text and re.fullmatch("[0-9]{1,10}", text) and int(text) <= most else None


def _header(value: str) -> str | None:
    return value if 0 < len(value) <= 256 and value.isascii() and value.isprintable() else None


CHUNK_RECORDS = 100_000
EXAMPLES = 100


class DumpFile(NamedTuple):
    """One file of a dump, in a folder or on S3."""

    store: Store
    key: str


class Chunk(NamedTuple):
    """A staged share of a dump's records, for one task."""

    file: str  # for messages
    key: str


@dataclass
class _Prepared:
    files: list[TableFile] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    bad: list[BadSeed] = field(default_factory=list)  # the first EXAMPLES of them


def stage(store: Store, folder: str, numbered: tuple[int, DumpFile]) -> list[Chunk]:
    """Splits a dump file into chunks in `folder`."""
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


def prepare(crawl: Crawl, zone: tzinfo | None, now: int, chunk: Chunk) -> _Prepared:
    """Parses and filters one chunk, and writes its change files."""
    normalise, rules = url_policy.normaliser(crawl.settings).normalise, crawl.url_rules()
    staged = unpack(crawl.store.read(chunk.key))
    prepared, rows = _Prepared(), []
    for line, text in zip(staged["line"].to_pylist(), staged["text"].to_pylist(), strict=True):
        for datum in parse_record(text, chunk.file, line, zone):
            if isinstance(datum, BadSeed):
                prepared.counts["bad_records"] += 1
                if len(prepared.bad) < EXAMPLES:
                    prepared.bad.append(datum)
            else:
                rows.append(_url_row(datum, normalise, now))
    if rows:
        rows = [row | {"excluded_by": rules.check(row["url"], depth=row["depth"])} for row in rows]
        urls = sightings.with_host_columns(pa.Table.from_pylist(rows, pa.schema(map(URLS.schema.field, rows[0]))))
        # Every imported host counts as a seed's, since the old crawl's own scope has let it in.
        tables = (
            (URLS, urls),
            (SCOPE, scope_of_origins({origin_of(row["url"]) for row in rows if not row["excluded_by"]})),
        )
        prepared.files = [write_changes(crawl.store, f"{chunk.key}.{spec.name}", spec, table) for spec, table in tables]
        prepared.counts.update(records=len(rows), excluded=len(rows) - urls["excluded_by"].null_count)
    return prepared
