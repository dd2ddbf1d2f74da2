"""The front page's figures."""

import math
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import duckdb

from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.manifest import CrawlDb
from warcmill.crawldb.parquet import concat, conform
from warcmill.crawldb.schemas import REQUESTS
from warcmill.reports import standing
from warcmill.reports.audit import staged_parts
from warcmill.reports.stats import stats
from warcmill.reports.tables import connect, plain, reporting_damage, rows

WINDOWS = {"hour": 3600, "day": 86_400, "week": 7 * 86_400, "all": math.inf}

_BARS = 80
_STEPS = (0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 3 * 3600, 6 * 3600, 86_400)
_HOSTS_SHOWN = 8
# However many people look, the figures take at most about a tenth of our time from the crawl.
_KEPT_FACTOR = 10

# As in the fetcher's counters, what is missing is an error only if it is a page.
_LOG = """
    CREATE TEMP VIEW log AS
    SELECT host, epoch(started) AS second, purpose = 'page' AND status = 200 AS is_page,
        failure IS NOT NULL OR status >= 500 OR status = 429
            OR (status >= 400 AND purpose = 'page' AND url NOT IN (SELECT url FROM urls WHERE kind IS NOT NULL))
            AS is_error
    FROM (SELECT * EXCLUDE (segment) FROM requests UNION ALL BY NAME FROM staged)
"""
_TIMELINE = """
    SELECT floor((second - $start) / $step)::INT AS bar, count(*) AS requests,
        count(*) FILTER (is_page) AS pages, count(*) FILTER (is_error) AS errors
    FROM log GROUP BY ALL
"""
_BUSIEST = """
    SELECT host, count(*) AS requests, count(*) FILTER (is_page) AS pages, count(*) FILTER (is_error) AS errors
    FROM log WHERE second >= $start GROUP BY ALL ORDER BY requests DESC, host LIMIT $limit
"""
_STALLED = """
    SELECT host, any_value(hold) AS hold, any_value(cause) AS cause, max(until) AS until, any_value(urls) AS urls
    FROM holds JOIN (SELECT host, sum(urls)::BIGINT AS urls FROM standings GROUP BY host) USING (host)
    GROUP BY host ORDER BY urls DESC, host LIMIT $limit
"""


class Overview:
    """Caches the figures for a while, since they read whole tables."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[str, tuple[float, dict[str, Any]]] = {}

    def totals(self, crawl: Crawl) -> dict[str, Any]:
        with self._lock:
            return self._recent("stats", lambda: stats(crawl))

    def figures(self, crawl: Crawl, window: str) -> dict[str, Any]:
        totals = self.totals(crawl)
        with self._lock:
            return {"stats": totals} | self._recent(window, lambda: _activity(crawl, WINDOWS[window]))

    def _recent(self, name: str, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        started = time.monotonic()
        if name not in self._kept or self._kept[name][0] < started:
            figures = compute()
            self._kept[name] = started + (time.monotonic() - started) * _KEPT_FACTOR, figures
        return self._kept[name][1]


@reporting_damage()
def _activity(crawl: Crawl, window: float) -> dict[str, Any]:
    head = CrawlDb(crawl.store).head()
    with connect(crawl, ["requests", *standing.VIEWS], head) as connection:
        # After the receipts: a task that ends in between is missed this once, and never counted twice.
        staged = (conform(part, REQUESTS.schema) for part in staged_parts(crawl.store, head, REQUESTS))
        connection.register("staged", concat(staged, REQUESTS.schema))
        connection.execute(_LOG)
        standing.create_standings(connection, crawl)
        [(first, last)] = connection.sql("SELECT min(second), max(second) FROM log").fetchall()
        start = max(first, last - window) if first else 0
        return {
            "timeline": _timeline(connection, start, last) if first else [],
            "busiest": rows(connection, _BUSIEST, {"start": start, "limit": _HOSTS_SHOWN}),
            "stalled": plain(rows(connection, _STALLED, {"limit": _HOSTS_SHOWN})),
        }


def _timeline(connection: duckdb.DuckDBPyConnection, start: float, end: float) -> list[dict[str, Any]]:
    """Even steps, each with its rates a second and the pages up to its end."""
    least = (end - start) / _BARS
    step = next((step for step in _STEPS if step >= least), math.ceil(least / 86_400) * 86_400)
    start = start // step * step
    counted = {row["bar"]: row for row in rows(connection, _TIMELINE, {"start": start, "step": step})}
    total = sum(row["pages"] for bar, row in counted.items() if bar < 0)
    timeline = []
    for bar in range(max(counted) + 1):
        row = counted.get(bar, {"requests": 0, "pages": 0, "errors": 0})
        total += row["pages"]
        rates = {name: row[name] / step for name in ("requests", "errors")}
        timeline.append({"time": datetime.fromtimestamp(start + bar * step, UTC), "total": total} | rates)
    return timeline
