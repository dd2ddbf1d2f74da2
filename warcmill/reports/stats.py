"""A crawl in numbers: in full for `stats`, and in brief for a run's closing summary."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import duckdb

from warcmill.archive import SUBSETS
from warcmill.crawldb import optouts
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.logs import Logs, archive_folders, archive_totals
from warcmill.crawldb.manifest import CrawlDb
from warcmill.crawldb.states import State
from warcmill.reports import standing
from warcmill.reports.shortfalls import blocks, shortfalls
from warcmill.reports.tables import connect, reporting_damage, rows
from warcmill.storage import Store
from warcmill.storage.concurrent import concurrently
from warcmill.urls.patterns import as_regex

_TALLIES = {
    "statuses": "SELECT status::TEXT FROM urls",
    "languages": "SELECT language FROM urls WHERE state = 'fetched' AND kind IS NULL",
    "mime_types": "SELECT mime FROM urls WHERE state = 'fetched' AND kind IS NULL",
    "signals": "SELECT unnest(string_split(signals, '; ')) FROM urls WHERE state = 'fetched' AND kind IS NULL",
    "kinds": "SELECT kind FROM urls WHERE state = 'fetched'",
    "missing_kinds": "SELECT kind FROM urls WHERE status BETWEEN 400 AND 428",
    "duplicates": "SELECT duplicate_kind FROM urls",
    "verdicts": "SELECT verdict FROM verdicts",
}
# Limits that generate applies afresh each time, so that no row names them.
_LIMITS = {"too_deep": "trap: too deep", "host_full": "trap: too many pages on one host"}
# Reading more would keep the user waiting for what `stats` can tell.
MAX_URLS_READ = 1_000_000


@reporting_damage()
def stats(crawl: Crawl) -> dict[str, Any]:
    """Count a crawl's URLs, responses, errors, hosts and files."""
    store = crawl.store
    head = CrawlDb(store).head()
    logs = Logs.load(store, head)
    counters = logs.counters()
    with connect(crawl, head.tables, head) as connection:
        standing.create_standings(connection, crawl)
        standings = standing.count_standings(connection)
        counts = standing.urls_by_standing(standings)
        excluded = Counter(_tally(connection, "SELECT excluded_by, urls FROM standings", "sum(urls)"))
        excluded += Counter({label: counts[name] for name, label in _LIMITS.items()})
        holds = _tally(connection, "SELECT DISTINCT hold, host FROM holds")
        return {
            "version": head.version,
            "rounds": head.rounds,
            "pending_segments": len(head.pending),
            "urls": head.rows("urls"),
            **{name: counters[name] for name in ("pages", "requests", "bytes")},
            "states": {state.value: 0 for state in State}
            | _tally(connection, "SELECT state, urls FROM standings", "sum(urls)"),
            "standings": counts,
            "next_due": min((one["due"] for name, one in standings.items() if _falls_due(name, one)), default=None),
            "excluded_by": dict(excluded.most_common()),
            "errors": errors_by_name(counters),
            "blocks": blocks(connection),
            **{name: _tally(connection, sql) for name, sql in _TALLIES.items()},
            "hosts": {
                "known": rows(connection, "SELECT count(DISTINCT host) AS hosts FROM standings")[0]["hosts"],
                "tried": rows(connection, "SELECT count(*) AS hosts FROM hosts WHERE requests > 0")[0]["hosts"],
                **{hold: holds.get(hold, 0) for hold in standing.HOLDS},
                "opted_out": len(optouts.hosts(store)),
            },
            "collections": _collections(store, logs),
            "crawldb_bytes": sum(bucket.bytes for buckets in head.tables.values() for bucket in buckets),
        }


@reporting_damage()
def counts_by(
    crawl: Crawl, by: Literal["host", "domain"], languages: Sequence[str], limit: int
) -> list[dict[str, Any]]:
    """Count the pages of each host or domain that was tried, the best first. `languages` are in ISO 639-3."""
    sql = f"""
        SELECT {by}, count(*) AS urls,
            count(*) FILTER (is_page) AS pages,
            if($has_languages, count(*) FILTER (is_page AND list_contains($languages::TEXT[], language)), NULL)
                AS in_language,
            count(duplicate_kind) FILTER (is_page) AS duplicates,
            count(*) FILTER (kind IS NULL AND (state = 'gone' OR retries > 0)) AS failed,
            mode(language) FILTER (is_page) AS language
        FROM (SELECT *, state = 'fetched' AND kind IS NULL AS is_page FROM urls)
        GROUP BY {by} HAVING bool_or(state <> 'unfetched' OR retries > 0)
        ORDER BY in_language DESC, pages DESC, urls DESC, {by} LIMIT $limit
    """
    values = {"languages": list(languages), "has_languages": bool(languages), "limit": limit or None}
    with connect(crawl, ["urls"]) as connection:
        return rows(connection, sql, values)


@reporting_damage()
def counts_by_pattern(crawl: Crawl, limit: int) -> list[dict[str, Any]]:
    """Count what each URL pattern has cost and given, the dearest first. `rule` is for rules.exclude."""
    sql = """
        WITH learnt AS (SELECT host, unnest(patterns, recursive := true) FROM hosts),
        traps AS (SELECT host, unnest(traps).name AS trap, true AS is_held FROM hosts WHERE $learn),
        counted AS (
            SELECT host, url_pattern AS pattern, count(*) AS urls, count(last_fetch) AS requested,
                count(*) FILTER (state = 'fetched') AS pages,
                count(duplicate_kind) FILTER (state = 'fetched') AS duplicates,
                count(is_held) AS held,
                count(*) FILTER (state = 'unfetched' AND last_fetch IS NULL AND is_held IS NULL) AS waiting,
                min(url) AS example
            FROM urls LEFT JOIN traps USING (host, trap)
            WHERE kind IS NULL AND excluded_by IS NULL AND url_pattern IS NOT NULL
            GROUP BY host, url_pattern QUALIFY sum(requested) OVER (PARTITION BY host) > 0
        )
        SELECT counted.*, round((gain / requests)::DOUBLE, 2) AS novelty
        FROM counted LEFT JOIN learnt USING (host, pattern)
        ORDER BY requested DESC, urls DESC, host, pattern LIMIT $limit
    """
    with connect(crawl, ["urls", "hosts"]) as connection:
        found = rows(connection, sql, {"limit": limit or None, "learn": crawl.settings.traps.learn})
    return [row | {"rule": as_regex(row["host"], row["pattern"])} for row in found]


def errors_by_name(counters: dict[str, int]) -> dict[str, int]:
    """Pick the errors out of fetch counters, the commonest first."""
    ranked = Counter(counters).most_common()
    return {name.removeprefix("error:"): count for name, count in ranked if name.startswith("error:")}


def _falls_due(name: str, counted: dict[str, Any]) -> bool:
    return name in ("due", "retry", "later", *standing.HOLDS) and counted["due"] is not None


def _tally(connection: duckdb.DuckDBPyConnection, sql: str, total: str = "count(*)") -> dict[str, int]:
    """The values of a query's first column, the commonest first."""
    counted = f"SELECT name, {total}::BIGINT FROM ({sql}) AS t (name) WHERE name <> '' GROUP BY 1 ORDER BY 2 DESC, 1"
    return dict(connection.sql(counted).fetchall())


def _collections(store: Store, logs: Logs) -> dict[str, dict[str, dict[str, int]]]:
    listed = concurrently(store, partial(archive_totals, store), archive_folders(logs.receipts))
    totals = sum([*listed, *(Counter(log.archive) for log in logs.compacted)], Counter[str]())
    return {
        name: {subset: {unit: totals[f"{name}/{subset}/{unit}"] for unit in ("files", "bytes")} for subset in SUBSETS}
        for name in sorted({key.partition("/")[0] for key in totals})
    }


@reporting_damage()
def remaining_work(crawl: Crawl, *, however_large: bool = False) -> dict[str, Any]:
    """Count URLs by standing, with an example in `causes`. `standings` is None if the CrawlDB is too large."""
    head = CrawlDb(crawl.store).head()
    report = {"urls": head.rows("urls"), "pages": head.pages, "pending_segments": len(head.pending)}
    if report["urls"] > MAX_URLS_READ and not however_large:
        return report | {"standings": None, "causes": {}, "example": None, "excluded_by": {}, "shortfalls": None}
    with connect(crawl, standing.VIEWS, head) as connection:
        standing.create_standings(connection, crawl)
        # That of the host which `count_standings` gives as the example.
        causes = """
            SELECT standing, arg_max_null(cause, (urls, host)) FROM standings
            WHERE list_contains($holds, standing) GROUP BY ALL
        """
        example = rows(connection, "SELECT arg_min(url, depth) AS url FROM urls WHERE kind IS NULL")
        return report | {
            "standings": standing.count_standings(connection),
            "causes": dict(connection.execute(causes, {"holds": list(standing.HOLDS)}).fetchall()),
            "example": example[0]["url"],
            "excluded_by": _tally(connection, "SELECT excluded_by, urls FROM standings", "sum(urls)"),
            "shortfalls": shortfalls(crawl, head, connection),
        }
