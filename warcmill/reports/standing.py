"""Gives each URL a standing: whether it will be fetched and, if not, why. It mirrors generate's conditions."""

from collections.abc import Iterator
from typing import Any

import duckdb
import pyarrow as pa

from warcmill.config.settings import Settings
from warcmill.crawldb import optouts
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.generate.bounds import bound_values, with_bounds
from warcmill.crawldb.generate.domain_budgets import budget_values
from warcmill.crawldb.query import sql_file
from warcmill.crawldb.schemas import TEXT
from warcmill.crawldb.scope import Scope, is_in_scope
from warcmill.crawldb.sites import site_table
from warcmill.net.guard import AddressGuard
from warcmill.net.politeness.backoff import PATIENCE
from warcmill.reports.tables import plain, rows

# Each URL has the first of these that holds for it.
STANDINGS = {
    "excluded": "kept out by a rule or trap",
    "out_of_scope": "out of scope",
    "opted_out": "on hosts that opted out",
    "too_deep": "too deep",
    "off_topic": "too far from any page on topic",
    "low_score": "below generate.min_score",
    "trap": "held back as learnt traps",
    "host_full": "past their host's limit of pages",
    "over_budget": "on new hosts of domains that are over their budget",
    "blocked": "blocked by the site",
    "private_address": "on private IP addresses",
    "no_dns": "on hosts with no IP address in DNS",
    "set_aside": "on hosts skipped for too long a Crawl-delay",
    "robots_deferred": "waiting for a readable robots.txt",
    "host_paused": "on paused hosts",
    "due": "due now",
    "retry": "waiting for a retry",
    "later": "due later",
}
# The standings that hold back a whole host or origin for a time.
HOLDS = ("private_address", "no_dns", "set_aside", "robots_deferred", "host_paused")
# The tables of the CrawlDB that decide a standing.
VIEWS = ("urls", "hosts", "scope", "domains")

_HOLDS = """
    CREATE TEMP TABLE holds AS
    WITH paced AS (
        SELECT *, coalesce(site_delay, $delay) AS own_delay, if(ignore_robots, NULL, crawl_delay) AS asked_delay
        FROM hosts LEFT JOIN sites USING (host)
    )
    SELECT host, NULL::TEXT AS origin, 'private_address' AS hold, addresses_expire AS until,
        array_to_string(addresses, ', ') AS cause
    FROM hosts WHERE host IN (FROM private_hosts)
    UNION ALL
    SELECT host, NULL, if(len(addresses) = 0, 'no_dns', 'host_paused'), next_request, last_failure FROM paced
    WHERE len(addresses) = 0 OR epoch(next_request) > epoch(now()) + greatest(asked_delay, own_delay, $patience)
    UNION ALL
    SELECT host, NULL, 'set_aside', min(file.expires), printf('Crawl-delay: %g', any_value(crawl_delay))
    FROM paced, unnest(robots) AS files (file)
    WHERE asked_delay > greatest($max_crawl_delay, own_delay) AND file.failures = 0 GROUP BY host
    UNION ALL
    SELECT host, file.origin, 'robots_deferred', file.expires, file.failure
    FROM hosts, unnest(robots) AS files (file) WHERE file.failures > 0
        -- A bare name's HTTPS origin holds nothing back once its seeds have gone on to HTTP.
        AND file.origin NOT IN (SELECT origin FROM groups GROUP BY origin HAVING bool_and(fell_back))
"""
# Grouped first, so that the joins below work on hosts and not on URLs.
_GROUPS = """
    SELECT host, domain, array_to_string(string_split(url, '/')[:3], '/') AS origin, state, excluded_by,
        referrer IS NULL AS is_seed, last_fetch IS NULL AS is_new, is_free, too_deep, off_topic, low_score,
        needs_budget, reason IS NOT DISTINCT FROM 'no_https' OR reason IS NOT DISTINCT FROM 'only_www' AS fell_back,
        url IN (FROM outside) OR host IN (FROM hosts_outside) AS out_of_scope, trap, block,
        next_fetch <= now()::TIMESTAMP OR is_new AND next_fetch = first_seen AS is_due,
        retries > 0 AND state <> 'gone' AS has_failed,
        count(*) AS urls, min(next_fetch) AS next_fetch
    FROM bounded GROUP BY ALL
"""
_WANTED = """
    SELECT url, next_fetch FROM bounded
    WHERE state = 'fetched' AND excluded_by IS NULL
        AND (is_free OR NOT (too_deep OR off_topic OR low_score
            OR url IN (FROM outside) OR host IN (FROM hosts_outside)))
"""
_STANDINGS = """
    CREATE TEMP TABLE standings AS
    WITH held AS (
        SELECT groups.host, groups.origin, arg_min(hold, list_position($holds, hold)) AS hold,
            arg_min_null(cause, list_position($holds, hold)) AS cause, max(until) AS until
        FROM groups JOIN holds ON groups.host = holds.host AND coalesce(holds.origin = groups.origin, true)
        GROUP BY ALL
    )
    SELECT host, state, excluded_by, coalesce(block, cause, trap) AS cause, is_seed, urls,
        greatest(next_fetch, until) AS due,
        CASE
            WHEN excluded_by IS NOT NULL THEN 'excluded'
            WHEN NOT is_free AND out_of_scope THEN 'out_of_scope'
            WHEN host IN (FROM opted_out) THEN 'opted_out'
            WHEN NOT is_free AND too_deep THEN 'too_deep'
            WHEN NOT is_free AND off_topic THEN 'off_topic'
            WHEN NOT is_free AND low_score THEN 'low_score'
            WHEN $learn AND trap IS NOT NULL
                AND host || ' ' || trap IN (SELECT host || ' ' || unnest(traps).name FROM hosts) THEN 'trap'
            WHEN is_new AND host IN (
                SELECT host FROM hosts LEFT JOIN sites USING (host)
                WHERE urls_tried >= coalesce(site_max_pages, $max_pages_per_host)
            ) THEN 'host_full'
            WHEN needs_budget AND domain IN (SELECT domain FROM spent_budgets)
                AND host NOT IN (SELECT host FROM hosts WHERE requests > 0) THEN 'over_budget'
            WHEN block IS NOT NULL AND NOT is_due THEN 'blocked'
            WHEN is_due THEN coalesce(hold, 'due')
            WHEN has_failed THEN 'retry'
            ELSE 'later'
        END AS standing
    FROM groups LEFT JOIN held USING (host, origin)
"""


def create_standings(connection: duckdb.DuckDBPyConnection, crawl: Crawl) -> None:
    """Create the tables `holds` (by host), `spent_budgets` (by domain) and `standings` (by group of URLs) from `VIEWS`.

    A hold stays after its `until`, since only the next attempt shows whether its cause has gone.
    """
    settings = crawl.settings
    _register_scope(connection, settings)
    connection.register("sites", site_table(settings, _column(connection, "SELECT host FROM hosts")))
    connection.execute(f"CREATE TEMP TABLE groups AS {with_bounds(_GROUPS)}", bound_values(settings))
    connection.register("private_hosts", _private_hosts(connection, settings))
    pace = {"delay": settings.delay, "patience": PATIENCE, "max_crawl_delay": settings.fetch.max_crawl_delay}
    connection.execute(_HOLDS, pace)
    connection.register("opted_out", _opted_out(connection, optouts.hosts(crawl.store)))
    spent = f"CREATE TEMP TABLE spent_budgets AS FROM ({sql_file('generate/domain_budgets')}) WHERE room = 0"
    connection.execute(spent, budget_values(settings))
    limits = {"learn": settings.traps.learn, "max_pages_per_host": settings.traps.max_pages_per_host}
    connection.execute(_STANDINGS, limits | {"holds": list(HOLDS)})


def create_wanted(connection: duckdb.DuckDBPyConnection, settings: Settings) -> None:
    """Create the table `wanted`, the fetched URLs that the settings still allow, from the views urls and scope."""
    _register_scope(connection, settings)
    connection.execute(f"CREATE TEMP TABLE wanted AS {with_bounds(_WANTED)}", bound_values(settings))


def bounded_rows(connection: duckdb.DuckDBPyConnection, settings: Settings) -> list[dict[str, Any]]:
    """Return the rows of the view urls, with columns that say which limits each is past."""
    return rows(connection, with_bounds("FROM bounded"), bound_values(settings))


def count_standings(connection: duckdb.DuckDBPyConnection) -> dict[str, dict[str, Any]]:
    """Return, for each standing in use, its counts of URLs, seeds and hosts, its largest host and first due time."""
    sql = """
        SELECT standing, sum(urls)::BIGINT AS urls, sum(if(is_seed, urls, 0))::BIGINT AS seeds,
            count(DISTINCT host) AS hosts, arg_max(host, (urls, host)) AS example, min(due) AS due
        FROM standings GROUP BY ALL
    """
    found = {row.pop("standing"): plain(row) for row in rows(connection, sql)}
    return {name: found[name] for name in STANDINGS if name in found}


def urls_by_standing(counted: dict[str, dict[str, Any]]) -> dict[str, int]:
    """Return the number of URLs for every standing, zeros included."""
    return {name: counted[name]["urls"] if name in counted else 0 for name in STANDINGS}


def _register_scope(connection: duckdb.DuckDBPyConnection, settings: Settings) -> None:
    """Make `hosts_outside` the hosts that are out of scope, and `outside` such URLs of hosts that are partly in it."""
    is_open = settings.scope == "any"
    scope = Scope(settings, connection.sql("FROM scope" + " LIMIT 0" * is_open).to_arrow_table())
    hosts = () if is_open else _column(connection, "SELECT DISTINCT host FROM urls")
    prefixes = {host: own for host in hosts if "" not in (own := scope.prefixes(host))}
    connection.register("hosts_outside", _names([host for host, own in prefixes.items() if not own]))
    outside = []
    if partial := [host for host, own in prefixes.items() if own]:
        connection.register("partial", _names(partial))
        doubtful = connection.sql("SELECT host, url, kind FROM urls SEMI JOIN partial USING (host)").fetchall()
        outside = [url for host, url, kind in doubtful if not is_in_scope(settings, prefixes[host], url, kind)]
    connection.register("outside", _names(outside))


def _column(connection: duckdb.DuckDBPyConnection, sql: str) -> Iterator[str]:
    """The query runs only if its values are asked for."""
    yield from connection.sql(sql).to_arrow_table()[0].to_pylist()


def _private_hosts(connection: duckdb.DuckDBPyConnection, settings: Settings) -> pa.Table:
    guard = AddressGuard(settings.allow_private, settings.allow_ranges)
    once = rows(connection, "SELECT host, addresses FROM hosts WHERE last_failure = 'private_address'")
    return _names([row["host"] for row in once if not any(map(guard.allows, row["addresses"]))])


def _opted_out(connection: duckdb.DuckDBPyConnection, names: frozenset[str]) -> pa.Table:
    hosts = connection.sql("SELECT DISTINCT host FROM groups").fetchall() if names else []
    return _names([host for (host,) in hosts if optouts.covering(names, host)])


def _names(hosts: list[str]) -> pa.Table:
    return pa.table({"host": pa.array(hosts, TEXT)})
