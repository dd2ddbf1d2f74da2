"""Every request that one host got from us, and the terms under which we sent them."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from warcmill.config.units import parse_since
from warcmill.crawldb import optouts
from warcmill.crawldb.compaction import REQUESTED_HOST
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.manifest import CrawlDb, Manifest
from warcmill.crawldb.parquet import concat, conform, read_table
from warcmill.crawldb.schemas import HOSTS, REQUESTS, TableSpec
from warcmill.crawldb.segments import FetchList, load_receipts, load_segments
from warcmill.crawldb.states import IMPORTED_REQUEST
from warcmill.errors import UsageError
from warcmill.fetch.output.checkpoints import Checkpoints
from warcmill.records import Failure
from warcmill.reports.lookup import Lookup, Row, first_row
from warcmill.reports.tables import connect, plain, reporting_damage, rows
from warcmill.storage import NotFound, Store
from warcmill.storage.concurrent import concurrently
from warcmill.urls import host_key, parse_host

COLUMNS = ("started", "ended", "gap", "address", "status", "failure", "bytes", "url", "on_behalf_of")

# The URL says who got a request: where a robots.txt redirects to another host, the row is filed under the first.
# UNION drops the rows of a task that finished between our two looks.
_REQUESTS = f"""
    WITH filed AS (
        SELECT * EXCLUDE (segment) FROM requests WHERE host_key = $key
        UNION SELECT * EXCLUDE (segment) FROM requests
        WHERE purpose IN ('robots', 'certificate') AND contains(url, $host)
        UNION FROM staged
    )
    SELECT started, ended, address, status, failure, bytes, url, nullif(host, $host) AS on_behalf_of, purpose
    FROM filed
    WHERE started >= $since AND regexp_extract(url, '{REQUESTED_HOST}', 1) = $host
        AND detail IS DISTINCT FROM '{IMPORTED_REQUEST}'
    ORDER BY started, ended, purpose <> 'robots', url
"""
_SUBDOMAINS = """
    SELECT host FROM (SELECT host, host_key, started FROM requests UNION ALL SELECT host, host_key, started FROM staged)
    WHERE host_key > $key || '.' AND host_key < $key || '/' AND started >= $since
    GROUP BY host ORDER BY count(*) DESC, host LIMIT 20
"""


@reporting_damage()
def audit(crawl: Crawl, spelling: str, since: str | None = None) -> dict[str, Any]:
    """Report every request to a host, with the delay and the robots.txt that applied.

    `gap` is the seconds since the previous response, and `unsent` counts the attempts that sent nothing.
    `subdomains` are the busiest hosts below this one, whose requests are not listed.
    """
    host, store, settings = parse_host(spelling), crawl.store, crawl.settings
    if host is None:
        raise UsageError(f"{spelling!r} is not a host. Give a name such as www.example.com, or a URL on it.")
    start = parse_since(since) if since else None
    head = CrawlDb(store).head()
    staged = _staged(store, head, REQUESTS, host)  # before the receipts, so that no row can slip between the two
    with connect(crawl, ["requests"], head, host=host) as connection:
        connection.register("staged", staged)
        terms = {"key": host_key(host), "since": start or datetime.min}
        attempts = rows(connection, _REQUESTS, terms | {"host": host})
        subdomains = [row["host"] for row in rows(connection, _SUBDOMAINS, terms)]
    requests = _with_gaps([row for row in attempts if row["address"] and row["failure"] != Failure.PRIVATE_ADDRESS])
    known = _newest_row(store, head, host) or {"crawl_delay": None, "robots": []}
    site = settings.site(host)
    own_delay = settings.delay if site.delay is None else site.delay
    return plain(
        {
            "host": host,
            "since": start,
            "user_agent": settings.user_agent,
            "agent": settings.agent,
            "delay": max(own_delay, 0 if site.ignore_robots else known["crawl_delay"] or 0),
            "ignore_robots": site.ignore_robots,
            "ignore_nofollow": site.ignore_nofollow,
            "crawl_delay": known["crawl_delay"],
            "opted_out": optouts.covering(optouts.hosts(store), host),
            "smallest_gap": min((row["gap"] for row in requests[1:]), default=None),
            "unsent": len(attempts) - len(requests),
            "subdomains": subdomains,
            "robots": [file | {"body": file["body"].decode(errors="replace")} for file in known["robots"]],
            "requests": requests,
        }
    )


def staged_parts(store: Store, head: Manifest, spec: TableSpec) -> Iterator[pa.Table]:
    """Yield the parts of a table that running fetch tasks have checkpointed, which no receipt lists yet."""

    def checkpoints_of(listed: FetchList) -> Checkpoints | None:
        with suppress(NotFound):  # the task has just finished, and its receipt names the same rows
            return Checkpoints(store, listed.segment, listed.partition)
        return None

    lists = [listed for segment in load_segments(store, head.pending) for listed in segment.lists]
    for checkpoints in filter(None, concurrently(store, checkpoints_of, lists)):
        with suppress(NotFound):
            yield from map(checkpoints.read, checkpoints.files(spec.name))


def _with_gaps(requests: list[Row]) -> list[Row]:
    gaps = [None, *((after["started"] - before["ended"]).total_seconds() for before, after in pairwise(requests))]
    return [row | {"gap": gap} for row, gap in zip(requests, gaps, strict=False)]


def _newest_row(store: Store, head: Manifest, host: str) -> Row | None:
    tables = [Lookup(store, head).of_hosts("hosts", [host]), _staged(store, head, HOSTS, host)]
    key = host_key(host)
    for receipt in load_receipts(store, *head.pending):
        tables += [
            conform(read_table(store, one.key, hosts=(key, key)), HOSTS.schema) for one in receipt.files("hosts")
        ]
    return first_row(concat(tables, HOSTS.schema).filter(pc.field("host") == host).sort_by([("updated", "descending")]))


def _staged(store: Store, head: Manifest, spec: TableSpec, host: str) -> pa.Table:
    """The rows that may concern the host, from the checkpoints of tasks that have not finished."""
    concerns = pc.match_substring(pc.field("url" if spec is REQUESTS else "host"), host)
    return concat(
        (conform(part, spec.schema).filter(concerns) for part in staged_parts(store, head, spec)), spec.schema
    )
