"""What happened to one URL, or what keeps it out."""

import time
from collections.abc import Iterator
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from warcmill.config.url_policy import normaliser
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.generate.candidates import Candidates
from warcmill.crawldb.manifest import CrawlDb, Manifest
from warcmill.crawldb.parquet import read_table
from warcmill.crawldb.schemas import URLS
from warcmill.crawldb.segments import Segment, next_stage
from warcmill.errors import UsageError
from warcmill.parse.seeds.seed import BadSeed, parse_seed
from warcmill.reports import obstacles, standing
from warcmill.reports.lookup import Lookup, Row, first_row
from warcmill.reports.obstacles import Obstacle
from warcmill.reports.tables import connect, explaining_damage, plain, rows
from warcmill.storage import NotFound, Store
from warcmill.urls import host_key, host_of, registered_domain, resolve

LONGEST_PATH = 100

_HISTORY = """
    SELECT time, outcome, status, reason, redirect_to, segment FROM outcomes
    WHERE host_key = $key AND url = $url ORDER BY time
"""
_READING = "SELECT parse_error, next_page FROM pages WHERE host_key = $key AND url = $url ORDER BY time DESC LIMIT 1"
_PAGE_BEFORE = "SELECT url FROM pages WHERE host_key = $key AND next_page = $url ORDER BY time DESC, url LIMIT 1"
_LINKS_TO = "SELECT source, kind, segment FROM links WHERE target = $url ORDER BY kind = 'nofollow', source LIMIT 1"
_VERDICTS = "SELECT pattern, verdict, weight, detail FROM verdicts WHERE regexp_matches($url, pattern) ORDER BY weight"


@explaining_damage()
def explain(crawl: Crawl, spelling: str) -> dict[str, Any]:
    """The URL's row, or nulls if it has none, with its `history`, its `path` from a seed, and its `obstacles`."""
    head = CrawlDb(crawl.store).head()
    lookup = Lookup(crawl.store, head)
    keys = _keys(crawl, spelling)
    url = max(keys, key=lambda key: _interest(first_row(lookup.url(key))))
    found, host = lookup.url(url), host_of(url)
    row = first_row(found)
    with connect(crawl, ["outcomes", "pages"] if row else ["outcomes", "links"], head) as connection:
        connection.register("urls", found)
        for table in "hosts", "verdicts":
            connection.register(table, lookup.of_hosts(table, [host]))
        connection.register("scope", lookup.of_hosts("scope", [host, registered_domain(host)]))
        history = rows(connection, _HISTORY, {"key": host_key(host), "url": url})
        reading = _reading(connection, url) if row else dict.fromkeys(("parse_error", "next_page", "previous_page"))
        link = None if row else next(iter(rows(connection, _LINKS_TO, {"url": url})), None)
        in_the_way = [
            *([] if row else [_why_absent(head, link, history)]),
            *_obstacles(crawl, connection, url, row),
            *_pending(crawl.store, head, url),
        ]
        verdicts = rows(connection, _VERDICTS, {"url": url})
    referrer = row["referrer"] if row else link["source"] if link else None
    return plain(
        (row or dict.fromkeys(URLS.schema.names) | {"url": url, "referrer": referrer})
        | reading
        | {
            "next_visit": _next_visit(row, in_the_way),
            "obstacles": [obstacle._asdict() for obstacle in in_the_way],
            "path": _path(lookup, url, referrer),
            "history": history,
            "verdicts": verdicts,
            "priority": _priority(crawl, head, found) if row and not row["excluded_by"] else None,
        }
    )


def _reading(connection: duckdb.DuckDBPyConnection, url: str) -> Row:
    """What the parser made of its last capture, and which page names it as the next."""
    values = {"key": host_key(host_of(url)), "url": url}
    last = next(iter(rows(connection, _READING, values)), {"parse_error": None, "next_page": None})
    return last | {"previous_page": next((one["url"] for one in rows(connection, _PAGE_BEFORE, values)), None)}


def _priority(crawl: Crawl, head: Manifest, row: pa.Table) -> dict[str, float] | None:
    candidates = Candidates(crawl.store, crawl.settings, int(time.time() * 1000), head.tables, frozenset(), [])
    return candidates.priority_of(row)


def _keys(crawl: Crawl, spelling: str) -> list[str]:
    """With no scheme given, either may be meant."""
    normalise = normaliser(crawl.settings).normalise
    if url := resolve(spelling):
        return [normalise(url)]
    seed = parse_seed(spelling)
    if isinstance(seed, BadSeed):
        raise UsageError(f"{spelling!r} is not a URL: {seed.reason}. Give one such as https://example.com/page.")
    guesses = [seed.url, resolve(seed.url.replace("https", "http", 1)) if seed.bare else None]
    return [normalise(url) for url in guesses if url]


def _interest(row: Row | None) -> int:
    return 0 if row is None else 1 if row["state"] == "redirect" else 2


def _why_absent(head: Manifest, link: Row | None, history: list[Row]) -> Obstacle:
    followable = [link] if link and link["kind"] != "nofollow" else []
    for segment in (seen["segment"] for seen in [*history, *followable]):
        if segment in head.pending:
            return Obstacle("pending", f"Found in segment {segment}, which updatedb has not applied yet.")
    if history or followable:
        return Obstacle("removed", "It was seen, but a rollback or refilter has taken it out of the CrawlDB.")
    if link:
        return Obstacle("nofollow", f"Every link to it is marked nofollow, such as the one on {link['source']}")
    return Obstacle("never_seen", "Never seen: it is no seed, and no fetched page links to it.")


def _obstacles(crawl: Crawl, connection: duckdb.DuckDBPyConnection, url: str, row: Row | None) -> Iterator[Obstacle]:
    settings = crawl.settings
    standing.judge(connection, crawl)
    host = next(iter(rows(connection, "FROM hosts")), None)
    bounded = next(iter(standing.bounded_rows(connection, settings)), None)
    yield from obstacles.by_rules(crawl, url, row)
    yield from obstacles.by_bounds(settings, url, bounded, rows(connection, "SELECT host_key, kind FROM scope"))
    yield from obstacles.by_host_limit(settings, row, host)
    yield from obstacles.by_robots(settings, url, row, host)
    yield from obstacles.by_holds(settings, url, rows(connection, "FROM holds"))


def _pending(store: Store, head: Manifest, url: str) -> Iterator[Obstacle]:
    key = host_key(host_of(url))
    for name in head.pending:
        for listed in Segment.load(store, name).lists:
            try:
                urls = read_table(store, listed.key("urls"), ["host_key", "url"], hosts=(key, key))
            except NotFound:  # applied and cleared away a moment ago
                continue
            if own := urls.filter(pc.field("host_key") == key)["url"].to_pylist():
                subject = "It is" if url in own else "Its host is"
                yield Obstacle("pending", f"{subject} in segment {name}, which waits for {next_stage(store, name)}.")


def _next_visit(row: Row | None, in_the_way: list[Obstacle]) -> str | None:
    """None if no visit will come as things stand."""
    if not row or not row["next_fetch"]:
        return None
    passing = ("pending", "denied", *standing.HOLDS)
    if any(obstacle.kind not in passing for obstacle in in_the_way):
        return None
    return max([plain(row["next_fetch"]), *(obstacle.until for obstacle in in_the_way if obstacle.until)])


def _path(lookup: Lookup, url: str, referrer: str | None) -> list[str]:
    """From the seed, or as far back as LONGEST_PATH, to the URL."""
    path = [url]
    while referrer and referrer not in path and len(path) < LONGEST_PATH:
        path.insert(0, referrer)
        row = first_row(lookup.url(referrer, ("url", "referrer")))
        referrer = row["referrer"] if row else None
    return path
