"""Rebuilds a fetch list's tables: the requests from the archive, and the outcomes and redirects from the requests."""

import re
import time
from base64 import b32decode
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from hashlib import sha1
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from warcmill.archive import StoredRecord, read_capture
from warcmill.archive.layout import split_key
from warcmill.archive.stored import stored_records
from warcmill.config.url_policy import key_rules, normaliser
from warcmill.crawldb.buckets import Bucket, rows_of_hosts
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.parquet import to_rows
from warcmill.crawldb.query import query
from warcmill.crawldb.schemas import HOSTS, OUTCOMES, REQUESTS, TEXT, URLS
from warcmill.crawldb.states import CAPTURE_LOST, Outcome, outcome_of_status
from warcmill.fetch.fetch_item import FetchItem
from warcmill.fetch.host import Host
from warcmill.fetch.output.outlinks import Outlinks
from warcmill.fetch.output.parts import answer_columns
from warcmill.fetch.output.rows import Rows
from warcmill.fetch.parsing.found_links import FoundLinks
from warcmill.fetch.parsing.link_keys import LinkKeys
from warcmill.fetch.robots_chain import sitemap_links
from warcmill.parse.blocks import block_of
from warcmill.parse.robots import parse_robots
from warcmill.parse.robots.rights import TDMREP_PATH
from warcmill.records import LinkKind
from warcmill.storage import Store
from warcmill.storage.damage import DamagedFile
from warcmill.urls import host_key, host_of, registered_domain

_POSITION = ["depth", "chain", "score", "tunnel", "kind", "owner"]
# For a link that a task followed, and that the CrawlDB has yet to hear of.
_UNKNOWN_POSITION = {"depth": 1, "chain": 0, "score": 0.0, "tunnel": 0}
_REVISIT = "warc/revisit"
_SHA1 = re.compile("sha1:([A-Z2-7]{32})")


def capture_ends(rows: pa.Table) -> Counter[str]:
    """For each WARC file that the rows name, where the last of their captures ends."""
    sql = "SELECT capture_file, max(capture_offset + capture_length) FROM rows WHERE capture_file NOT NULL GROUP BY 1"
    return Counter(dict(zip(*query(sql, rows=rows).to_pydict().values(), strict=True)))


def is_lost(rows: pa.Table, sizes: Mapping[str, int], *, unlisted: bool) -> pa.ChunkedArray:
    """Whether each row's capture lies past the end of its file. `unlisted` holds for a file that has no size."""
    size = pa.array(sizes.values(), pa.int64()).take(pc.index_in(rows["capture_file"], pa.array(sizes.keys(), TEXT)))
    is_past = pc.greater(pc.add(rows["capture_offset"], rows["capture_length"]), size).fill_null(unlisted)
    return pc.and_(rows["capture_file"].is_valid(), is_past)


def with_values(rows: pa.Table, where: pa.ChunkedArray, values: Mapping[str, Any]) -> pa.Table:
    """The rows with some columns set where the mask is true."""
    for name, value in values.items():
        column = pc.if_else(where, pa.scalar(value, rows[name].type), rows[name])
        rows = rows.set_column(rows.schema.get_field_index(name), name, column)
    return rows


def without_lost_captures(
    requests: pa.Table, outcomes: pa.Table, sizes: Mapping[str, int]
) -> tuple[pa.Table, pa.Table]:
    """A request whose record is lost stays in the log. Its URL counts as not attempted, so it is fetched again."""
    nowhere = dict.fromkeys(("capture_file", "capture_offset", "capture_length"))
    undone = {"outcome": Outcome.NOT_ATTEMPTED.value, "reason": CAPTURE_LOST, "digest": None}
    # A lost 404 or redirect still says what there is to know of its URL.
    lost = is_lost(outcomes, sizes, unlisted=False)
    outcomes = with_values(outcomes, pc.and_(lost, pc.equal(outcomes["outcome"], Outcome.SUCCESS.value)), undone)
    return (
        with_values(requests, is_lost(requests, sizes, unlisted=False), nowhere | {"detail": CAPTURE_LOST}),
        with_values(outcomes, lost, nowhere),
    )


def requests_in(store: Store, keys: Iterable[str]) -> pa.Table:
    """A row of `requests` for each answer in the WARC files."""
    rows = [
        _request_row(key, record)
        for key in keys
        for record in stored_records(store, key)
        if record.type in ("response", "revisit")
    ]
    return pa.Table.from_pylist(rows, REQUESTS.schema)


def _request_row(key: str, record: StoredRecord) -> dict[str, Any]:
    exchange, subset = record.as_exchange(), split_key(key)[0]
    is_revisit = record.type == "revisit"
    block = block_of(exchange) if subset == "crawldiagnostics" and not is_revisit else None
    only_for_rendering = subset == "crawldiagnostics" and exchange.status == 200 and not (is_revisit or block)
    purpose = "tdmrep" if record.url.endswith(TDMREP_PATH) else "render" if only_for_rendering else "page"
    return {
        "url": record.url,
        "host": host_of(record.url),
        "host_key": host_key(host_of(record.url)),
        "purpose": "robots" if subset == "robotstxt" else purpose,
        "block": block,
        "address": exchange.address,
        "started": int(exchange.started * 1000),
        "ended": int(exchange.ended * 1000),
        "status": exchange.status or 304,  # such a revisit may have an empty block
        **answer_columns(exchange),
        "truncated": None if is_revisit else exchange.truncated,
        "mime": _REVISIT if is_revisit else record.mime,
        "digest": _payload_digest(record) if is_revisit else sha1(exchange.body).digest(),
        "capture_file": key,
        "capture_offset": record.offset,
        "capture_length": record.length,
    }


def _payload_digest(record: StoredRecord) -> bytes | None:
    """An imported revisit may state none, or one of another kind."""
    label = _SHA1.fullmatch(record.header("WARC-Payload-Digest"))
    return b32decode(label[1]) if label else None


def outcomes_of(crawl: Crawl, requests: pa.Table, url_buckets: list[Bucket]) -> pa.Table:
    """A row of `outcomes` for each URL that got an answer. The others stay due."""
    normalise = normaliser(crawl.settings).normalise
    answers = requests.filter((pc.field("purpose") == "page") & pc.field("status").is_valid()).sort_by("started")
    positions = {}
    with suppress(DamagedFile):
        hosts = answers["host_key"].unique().to_pylist()
        known = rows_of_hosts(crawl.store, URLS, url_buckets, hosts, ["host_key", "url", *_POSITION])
        positions = {row["url"]: row for row in known.to_pylist()}
    rows = {}
    for answer in to_rows(answers):
        url, target = normalise(answer["url"]), answer["redirect_to"] and normalise(answer["redirect_to"])
        outcome = Outcome.NOT_MODIFIED if answer["mime"] == _REVISIT else outcome_of_status(answer["status"])
        rows[url] = (
            answer
            | positions.get(url, _UNKNOWN_POSITION)
            | {
                "url": url,
                "request_url": None if answer["url"] == url else answer["url"],
                "outcome": Outcome.BLOCKED.value if answer["block"] else outcome.value,
                "reason": f"http_{answer['status']}" if answer["status"] >= 400 else None,
                "time": answer["started"],
                "followed": url not in positions,
                "seen_before": False,
                "redirect_to": None if answer["block"] else target,
            }
        )
    return pa.Table.from_pylist(list(rows.values()), OUTCOMES.schema)


def hosts_after(store: Store, hosts: Mapping[str, Host], requests: pa.Table) -> pa.Table:
    """The rows of a list's hosts, each with the pause that its last answer in the archive calls for."""
    sql = "SELECT DISTINCT ON (host_key) * FROM rows WHERE capture_file NOT NULL ORDER BY host_key, ended DESC"
    rows = []
    for last in query(sql, rows=requests).to_pylist():
        if host := hosts.get(last["host_key"]):
            exchange = read_capture(store.read(last["capture_file"], last["capture_offset"], last["capture_length"]))
            host.count(requests=1)  # so that this row replaces the CrawlDB's
            host.rest_after(replace(exchange.as_exchange(), started=last["started"] / 1000, ended=last["ended"] / 1000))
            rows.append(host.row(time.time()))
    return pa.Table.from_pylist(rows, HOSTS.schema)


def counters_of(requests: pa.Table, outcomes: pa.Table) -> dict[str, int]:
    """The main counters of a receipt."""
    counters = Counter(requests=len(requests), bytes=pc.sum(requests["bytes"]).as_py() or 0)
    for outcome, kind in zip(outcomes["outcome"].to_pylist(), outcomes["kind"].to_pylist(), strict=True):
        counters[f"outcome:{outcome}"] += 1
        counters[f"{kind or 'page'}s"] += outcome in (Outcome.SUCCESS, Outcome.NOT_MODIFIED)
    return dict(+counters)


def links_without_parsing(crawl: Crawl, outcomes: pa.Table, hosts: pa.Table) -> dict[str, pa.Table]:
    """The table of the links that no page holds: redirects, and the sitemaps of robots.txt."""
    rows = Rows()
    for row in to_rows(outcomes.filter(pc.field("redirect_to") != pc.field("url"))):
        source = FetchItem(row["url"], *(row[name] for name in _POSITION))
        rows.add_links(Outlinks(source, row["time"], FoundLinks.of([row["redirect_to"]], LinkKind.REDIRECT)))
    if crawl.settings.discovery.sitemaps:
        for links in _sitemap_links(crawl, outcomes, hosts):
            rows.add_links(links)
    return rows.tables()


def _sitemap_links(crawl: Crawl, outcomes: pa.Table, hosts: pa.Table) -> Iterator[Outlinks]:
    sql = """
        SELECT host, depth, score, unnest(robots, recursive := true) FROM hosts JOIN (
            SELECT host_key, min(depth) AS depth, max(score) AS score FROM outcomes
            WHERE kind IS DISTINCT FROM 'requisite' GROUP BY host_key
        ) USING (host_key)
    """
    settings, keys = crawl.settings, LinkKeys(key_rules(crawl.settings))
    for file in query(sql, hosts=hosts, outcomes=outcomes).filter(pc.field("failures") == 0).to_pylist():
        source = FetchItem(f"{file['origin']}/robots.txt", file["depth"], 0, file["score"])
        source.owner = registered_domain(file["host"])
        found = sitemap_links(settings, keys, parse_robots(file["body"], settings.agent), file["origin"], source.url)
        yield Outlinks(source, file["fetched"], found, seen_before=True)
